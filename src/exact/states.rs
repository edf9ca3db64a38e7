//! Exact samples, and the lowest states.

use super::categorical::CategoricalSum;
use super::expansion::WalshExpansion;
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
        if self.categorical_work.is_some() {
            return CategoricalSum { plan: self, machine, row }.draw(count, seed, observer);
        }
        let expansion = WalshExpansion::new(self, machine, row);
        let weights_of = |page: u64| {
            let mut weights = vec![0.0; expansion.page_len()];
            let log_scale = widest(
                #[inline(always)]
                || expansion.weights(page, &mut weights),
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
            (0..expansion.pages).into_par_iter().map(mass).collect::<Result<_>>()?;
        let top = masses.iter().map(|mass| mass.0).fold(f64::MIN, f64::max);
        let pages =
            weighted_index(masses.iter().map(|(log_scale, sum)| (log_scale - top).exp() * sum));

        let mut random = seed::stream(seed, 0);
        let mut places = vec![Vec::new(); masses.len()];
        (0..count).for_each(|place| places[random.sample(&pages)].push(place));
        let mut states = States::filled(count, row.len(), 0);
        for (page, places) in (0..).zip(places).filter(|(_, places)| !places.is_empty()) {
            let within = weighted_index(weights_of(page).1);
            for place in places {
                let number = expansion.first_state(page) + random.sample(&within) as u64;
                let draw = |field: f64| random.random_bool(0.5 + 0.5 * field.tanh());
                self.decode(&expansion, row, number, draw, states.row_mut(place));
            }
        }
        Ok(states)
    }

    /// A state of the lowest energy, given `row`. Of states that differ only by rounding, it is
    /// the first, so that the choice does not depend on the scale of the weights.
    pub fn ground_state(&self, machine: &Machine, row: &[u8]) -> Vec<u8> {
        if self.categorical_work.is_some() {
            return self.lowest_states(machine, row, 1).remove(0);
        }
        let expansion = WalshExpansion::new(self, machine, row);
        let negative_energies = |page: u64| {
            let mut values = vec![0.0; expansion.page_len()];
            widest(
                #[inline(always)]
                || expansion.best_negative_energies(page, &mut values),
            );
            values
        };
        let top = |page| largest(&negative_energies(page));
        let tops: Vec<f64> = (0..expansion.pages).into_par_iter().map(top).collect();
        let tolerance = machine.energy_rounding();
        let enough = largest(&tops) - tolerance;
        let first =
            |values: &[f64]| values.iter().position(|&value| value >= enough).unwrap_or(0) as u64;
        let page = first(&tops);
        let mut state = vec![0; row.len()];
        let number = expansion.first_state(page) + first(&negative_energies(page));
        self.decode(&expansion, row, number, |field| field > tolerance, &mut state);
        state
    }

    /// The `count` lowest states given `row`, best first, each with its summed units at their best.
    pub fn lowest_states(&self, machine: &Machine, row: &[u8], count: usize) -> Vec<Vec<u8>> {
        if self.categorical_work.is_some() {
            return CategoricalSum { plan: self, machine, row }.lowest_states(count);
        }
        if count == 1 {
            return vec![self.ground_state(machine, row)];
        }
        let expansion = WalshExpansion::new(self, machine, row);
        let (mut values, mut best, mut cutoff) =
            (vec![0.0; expansion.page_len()], Vec::new(), f64::MIN);
        let by_energy = |a: &(f64, u64), b: &(f64, u64)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        for page in 0..expansion.pages {
            widest(
                #[inline(always)]
                || expansion.best_negative_energies(page, &mut values),
            );
            let numbered = values.iter().copied().zip(expansion.first_state(page)..);
            best.extend(numbered.filter(|&(value, _)| value > cutoff));
            if best.len() > 2 * count {
                cutoff = best.select_nth_unstable_by(count - 1, by_energy).1.0;
                best.truncate(count);
            }
        }
        best.sort_unstable_by(by_energy);
        let decoded = |&(_, number): &(f64, u64)| {
            let mut state = vec![0; row.len()];
            self.decode(&expansion, row, number, |field| field > 0.0, &mut state);
            state
        };
        best.iter().take(count).map(decoded).collect()
    }

    fn decode(
        &self,
        expansion: &WalshExpansion,
        row: &[u8],
        number: u64,
        mut is_on: impl FnMut(f64) -> bool,
        state: &mut [u8],
    ) {
        state.copy_from_slice(row);
        for (bit, &unit) in self.enumerated.iter().enumerate() {
            state[unit] = u8::from(number >> bit & 1 == 0);
        }
        for (&unit, field) in self.summed.iter().zip(expansion.fields_at(number)) {
            state[unit] = u8::from(is_on(field));
        }
    }
}

fn weighted_index(weights: impl IntoIterator<Item = f64>) -> WeightedIndex<f64> {
    WeightedIndex::new(weights).expect("the largest weight is at least 1")
}
