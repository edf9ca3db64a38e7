//! Enumeration with categorical units. States are numbered in mixed radix, and at each the
//! remaining units are summed out in closed form.

use super::enumeration::Enumeration;
use super::sums::{Means, PARTS, ScaledSums, closed_form};
use crate::machine::{state_at, state_log_weights};
use crate::statistics::{largest, relative_weights};
use crate::{Error, Machine, Observer, Result, States, seed};
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rayon::prelude::*;

/// A plan with the weights of one machine and the clamps of one row.
pub(super) struct CategoricalSum<'a> {
    pub plan: &'a Enumeration,
    pub machine: &'a Machine,
    pub row: &'a [u8],
}

impl CategoricalSum<'_> {
    /// The row, with the enumerated units in the state of this number.
    fn row(&self, mut number: u64) -> Vec<u8> {
        let mut row = self.row.to_vec();
        for &unit in &self.plan.enumerated {
            let count = self.machine.units()[unit].state_count() as u64;
            (row[unit], number) = ((number % count) as u8, number / count);
        }
        row
    }

    fn count(&self) -> u64 {
        self.plan.states as u64
    }

    fn check_stop(&self, number: u64, observer: &dyn Observer) -> Result<()> {
        let fraction = number as f64 / self.plan.states;
        match number % 256 == 255 && observer.stops("summing states", fraction, None) {
            true => Err(Error::Interrupted),
            false => Ok(()),
        }
    }

    /// Log Z and, if `with_terms`, the means.
    pub fn sums(&self, with_terms: bool, observer: &dyn Observer) -> Result<Means> {
        let graph = self.machine.graph();
        let length = 1 + if with_terms { graph.term_count() } else { 0 };
        let parts = (self.count() / 64).clamp(1, PARTS);
        let sum_part = |part: u64| {
            let mut scaled = ScaledSums::new(length);
            for number in part * self.count() / parts..(part + 1) * self.count() / parts {
                self.check_stop(number, observer)?;
                let means = closed_form(self.machine, &self.row(number));
                let weight = scaled.rescale(means.log_z);
                scaled.sums[0] += weight;
                if with_terms {
                    graph.add_mean_products(&means.slots, weight, &mut scaled.sums[1..]);
                }
            }
            Ok(scaled)
        };
        let (log_z, terms) =
            ScaledSums::total((0..parts).into_par_iter().map(sum_part).collect::<Result<_>>()?);
        let slots = terms.iter().take(graph.slot_count()).copied().collect();
        Ok(Means { log_z, slots, couplings: terms.into_iter().enumerate().collect() })
    }

    pub fn draw(&self, count: usize, seed: u64, observer: &dyn Observer) -> Result<States> {
        let log_weight = |number| {
            self.check_stop(number, observer)
                .map(|()| closed_form(self.machine, &self.row(number)).log_z)
        };
        let logs: Vec<f64> =
            (0..self.count()).into_par_iter().map(log_weight).collect::<Result<_>>()?;
        let enumerated =
            WeightedIndex::new(relative_weights(&logs)).expect("the largest weight is 1");
        let mut random = seed::stream(seed, 0);
        let mut order: Vec<(usize, usize)> =
            (0..count).map(|place| (random.sample(&enumerated), place)).collect();
        order.sort_unstable();
        let mut states = States::filled(count, self.row.len(), 0);
        let is_discrete = |unit: &&usize| !self.machine.units()[**unit].kind().is_numeric();
        for (turn, alike) in order.chunk_by(|a, b| a.0 == b.0).enumerate() {
            let fraction = alike[0].0 as f64 / self.plan.states;
            if turn % 256 == 255 && observer.stops("drawing states", fraction, None) {
                return Err(Error::Interrupted);
            }
            let mut row = self.row(alike[0].0 as u64);
            let means = closed_form(self.machine, &row).slots;
            for &(_, place) in alike {
                for &unit in self.plan.summed.iter().filter(is_discrete) {
                    row[unit] = state_at(&means[self.machine.graph().slots(unit)], random.random());
                }
                states.row_mut(place).copy_from_slice(&row);
            }
        }
        Ok(states)
    }

    /// An enumerated state with the summed units at their best, and its energy.
    fn completed(&self, number: u64) -> (f64, Vec<u8>) {
        let (graph, mut row) = (self.machine.graph(), self.row(number));
        let (mut energy, fields) = self.machine.mean_fields(&graph.known_values(&row));
        for &unit in &self.plan.summed {
            let gains = state_log_weights(&fields[graph.slots(unit)]);
            let best = largest(&gains);
            row[unit] = gains.iter().position(|&gain| gain == best).unwrap_or(0) as u8;
            energy -= best;
        }
        (energy, row)
    }

    pub fn lowest_states(&self, count: usize) -> Vec<Vec<u8>> {
        // Of states that differ only by rounding, the first come first.
        let grain = (4.0 * self.machine.energy_rounding()).max(f64::MIN_POSITIVE);
        let rank = |number| ((self.completed(number).0 / grain).round() as i64, number);
        let mut ranks: Vec<_> = (0..self.count()).into_par_iter().map(rank).collect();
        ranks.sort_unstable();
        ranks.iter().take(count).map(|&(_, number)| self.completed(number).1).collect()
    }
}
