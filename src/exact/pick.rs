//! Particular states from the enumeration: independent draws, and the lowest.

use super::landscape::Landscape;
use super::mixed::Listing;
use super::plan::Plan;
use crate::statistics::largest;
use crate::vector::widest;
use crate::{Error, Machine, Observer, Result, States, seed};
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rayon::prelude::*;

impl Plan {
    /// Independent draws at temperature 1 of all units, given `row`.
    pub fn draw(
        &self,
        machine: &Machine,
        row: &[u8],
        count: usize,
        seed: u64,
        observer: &dyn Observer,
    ) -> Result<States> {
        if self.mixed.is_some() {
            return Listing { plan: self, machine, row }.draw(count, seed, observer);
        }
        let landscape = Landscape::new(self, machine, row);
        let weights_of = |page: u64| {
            let mut weights = vec![0.0; landscape.page_len()];
            let log_scale = widest(
                #[inline(always)]
                || landscape.weights(page, &mut weights),
            );
            (log_scale, weights)
        };
        let mass = |page: u64| {
            if observer.stops("summing states", 0.0, None) {
                return Err(Error::Interrupted);
            }
            let (log_scale, weights) = weights_of(page);
            Ok((log_scale, weights.iter().sum::<f64>()))
        };
        let masses: Vec<_> =
            (0..landscape.pages).into_par_iter().map(mass).collect::<Result<_>>()?;
        let top = masses.iter().map(|mass| mass.0).fold(f64::MIN, f64::max);
        let pages = chooser(masses.iter().map(|(log_scale, sum)| (log_scale - top).exp() * sum));

        let mut random = seed::stream(seed, 0);
        let mut places = vec![Vec::new(); masses.len()];
        (0..count).for_each(|place| places[random.sample(&pages)].push(place));
        let mut states = States::filled(count, row.len(), 0);
        for (page, places) in (0..).zip(places).filter(|(_, places)| !places.is_empty()) {
            let within = chooser(weights_of(page).1);
            for place in places {
                let number = landscape.first_state(page) + random.sample(&within) as u64;
                let draw = |field: f64| random.random_bool(0.5 + 0.5 * field.tanh());
                self.spell_out(&landscape, row, number, draw, states.row_mut(place));
            }
        }
        Ok(states)
    }

    /// A state of the lowest energy, given `row`. Of states that differ only by rounding, it is
    /// the first, so that the choice does not depend on the scale of the weights.
    pub fn ground_state(&self, machine: &Machine, row: &[u8]) -> Vec<u8> {
        if self.mixed.is_some() {
            return self.lowest_states(machine, row, 1).remove(0);
        }
        let landscape = Landscape::new(self, machine, row);
        let harmonies = |page: u64| {
            let mut values = vec![0.0; landscape.page_len()];
            widest(
                #[inline(always)]
                || landscape.best_harmonies(page, &mut values),
            );
            values
        };
        let tops: Vec<f64> =
            (0..landscape.pages).into_par_iter().map(|page| largest(&harmonies(page))).collect();
        let slack = machine.energy_rounding();
        let enough = largest(&tops) - slack;
        let first =
            |values: &[f64]| values.iter().position(|&value| value >= enough).unwrap_or(0) as u64;
        let page = first(&tops);
        let mut state = vec![0; row.len()];
        let number = landscape.first_state(page) + first(&harmonies(page));
        self.spell_out(&landscape, row, number, |field| field > slack, &mut state);
        state
    }

    /// The `count` lowest states, given `row`, from the best up. Summed units are always at their best.
    pub fn lowest_states(&self, machine: &Machine, row: &[u8], count: usize) -> Vec<Vec<u8>> {
        if self.mixed.is_some() {
            return Listing { plan: self, machine, row }.lowest_states(count);
        }
        if count == 1 {
            return vec![self.ground_state(machine, row)];
        }
        let landscape = Landscape::new(self, machine, row);
        let (mut values, mut best, mut bar) =
            (vec![0.0; landscape.page_len()], Vec::new(), f64::MIN);
        let by_harmony = |a: &(f64, u64), b: &(f64, u64)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        for page in 0..landscape.pages {
            widest(
                #[inline(always)]
                || landscape.best_harmonies(page, &mut values),
            );
            let numbered = values.iter().copied().zip(landscape.first_state(page)..);
            best.extend(numbered.filter(|&(value, _)| value > bar));
            if best.len() > 2 * count {
                bar = best.select_nth_unstable_by(count - 1, by_harmony).1.0;
                best.truncate(count);
            }
        }
        best.sort_unstable_by(by_harmony);
        let spelled = |&(_, number): &(f64, u64)| {
            let mut state = vec![0; row.len()];
            self.spell_out(&landscape, row, number, |field| field > 0.0, &mut state);
            state
        };
        best.iter().take(count).map(spelled).collect()
    }

    fn spell_out(
        &self,
        landscape: &Landscape,
        row: &[u8],
        number: u64,
        mut is_on: impl FnMut(f64) -> bool,
        state: &mut [u8],
    ) {
        state.copy_from_slice(row);
        for (bit, &unit) in self.listed.iter().enumerate() {
            state[unit] = u8::from(number >> bit & 1 == 0);
        }
        for (&unit, field) in self.summed.iter().zip(landscape.fields_at(number)) {
            state[unit] = u8::from(is_on(field));
        }
    }
}

fn chooser(weights: impl IntoIterator<Item = f64>) -> WeightedIndex<f64> {
    WeightedIndex::new(weights).expect("the largest weight is at least 1")
}
