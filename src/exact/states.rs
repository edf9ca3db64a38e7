//! Exact samples, and the lowest states.

use super::categorical::CategoricalSum;
use super::enumeration::Enumeration;
use super::expansion::WalshExpansion;
use super::walsh::sign;
use crate::statistics::largest;
use crate::vector::widest;
use crate::{Error, Machine, Observer, Result, States, seed};
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rayon::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The weights of up to so many states, 64 MB, are kept for the draws and not worked out again.
const MOST_KEPT: f64 = (1 << 23) as f64;
/// Up to this work, all pages draw from one random stream; past it, each from its own, in parallel.
const SERIAL_WORK: f64 = (1 << 25) as f64;
/// The observer is asked once in so many draws.
const DRAWS_AT_ONCE: usize = 256;

impl Enumeration {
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
        let advance = |stage, done: &AtomicUsize, step: usize, all: usize| {
            let done = done.fetch_add(step, Ordering::Relaxed);
            match observer.stops(stage, done as f64 / all as f64, None) {
                true => Err(Error::Interrupted),
                false => Ok(()),
            }
        };
        let weights_of = |page: u64| {
            let mut weights = vec![0.0; expansion.page_len()];
            let log_scale = widest(
                #[inline(always)]
                || expansion.weights(page, &mut weights),
            );
            (log_scale, weights)
        };
        let (summed, drawn) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let sum_page = |page: u64| {
            advance("summing states", &summed, 1, expansion.pages as usize)?;
            let (log_scale, weights) = weights_of(page);
            let mass = (log_scale, weights.iter().sum::<f64>());
            Ok((mass, (self.states <= MOST_KEPT).then_some(weights)))
        };
        let (masses, kept): (Vec<_>, Vec<_>) =
            (0..expansion.pages).into_par_iter().map(sum_page).collect::<Result<_>>()?;
        let top = masses.iter().map(|mass| mass.0).fold(f64::MIN, f64::max);
        let pages =
            weighted_index(masses.iter().map(|(log_scale, sum)| (log_scale - top).exp() * sum));

        let mut random = seed::stream(seed, 0);
        let mut cells = vec![0; count * row.len()];
        let mut rows: Vec<Vec<&mut [u8]>> = masses.iter().map(|_| Vec::new()).collect();
        cells.chunks_mut(row.len().max(1)).for_each(|own| rows[random.sample(&pages)].push(own));
        let draw_page = |page: usize, rows: &mut [&mut [u8]], random: &mut seed::Random| {
            let mut within = None;
            for rows in rows.chunks_mut(DRAWS_AT_ONCE) {
                advance("drawing states", &drawn, rows.len(), count)?;
                let within = &*within.get_or_insert_with(|| {
                    weighted_index(kept[page].clone().unwrap_or_else(|| weights_of(page as u64).1))
                });
                for state in rows {
                    let number = expansion.first_state(page as u64) + random.sample(within) as u64;
                    let draw = |field: f64| random.random_bool(0.5 + 0.5 * field.tanh());
                    widest(
                        #[inline(always)]
                        || self.decode(&expansion, row, number, draw, state),
                    );
                }
            }
            Ok(())
        };
        if self.work() <= SERIAL_WORK {
            (0..).zip(&mut rows).try_for_each(|(page, rows)| draw_page(page, rows, &mut random))?;
        } else {
            rows.par_iter_mut().enumerate().try_for_each(|(page, rows)| {
                draw_page(page, rows, &mut seed::stream(seed, 1 + page as u64))
            })?;
        }
        Ok(States::new(count, row.len(), cells))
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

    #[inline(always)]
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
        for (&unit, polynomial) in self.summed.iter().zip(&expansion.fields) {
            let mut field = 0.0;
            for &(mask, weight) in polynomial {
                field += weight * sign(mask, number);
            }
            state[unit] = u8::from(is_on(field));
        }
    }
}

fn weighted_index(weights: impl IntoIterator<Item = f64>) -> WeightedIndex<f64> {
    WeightedIndex::new(weights).expect("the largest weight is at least 1")
}
