//! The partition function of each count of units that are on, even of counts that no chain visits.
//!
//! Past the reach of enumeration it is found by sequential Monte Carlo, as polymers are grown
//! (Rosenbluth and Rosenbluth 1955): states gain one unit at a time, drawn by its odds, and the sum of
//! those odds estimates the ratio of two neighbouring partition functions.

use crate::exact::{Plan, all_free};
use crate::machine::Adjacency;
use crate::statistics::{largest, log_mean_exp, relative_weights, resample};
use crate::vector::{exp_neg_f64, widest};
use crate::{Machine, Result, Silent, seed};
use itertools::Itertools;
use rand::RngExt;

/// The work up to which states are enumerated: 22 units.
const ENUMERATED: f64 = 1e7;
/// The states that grow side by side hold about so many pairs of units in all, within these limits.
const PAIRS: usize = 8_000_000;
const STATES: (usize, usize) = (16, 512);
/// At each count, a state redraws so many of its units, which sets the copies of one state apart.
const SWAPS: usize = 2;
/// Taken from the log odds of a unit that cannot be drawn again.
const TAKEN: f64 = 1e6;

/// For each count, the log of the sum of `exp(−E)` over its states, up to one constant. The machine's
/// own population weights are left out.
pub(super) fn logs(machine: &Machine) -> Result<Vec<f64>> {
    let (machine, free) = (&machine.clone().without_population(), all_free(machine.graph()));
    if let Some(plan) = Plan::enumerating_all(machine.graph(), &free, ENUMERATED) {
        let chances = plan.count_chances(machine, &free, &Silent)?;
        return Ok(chances.iter().map(|chance| chance.max(1e-300).ln()).collect());
    }
    let couplings = Adjacency::of_pairs(machine.graph(), |term| 4.0 * machine.weights()[term]);
    let [up, down] = <[_; 2]>::from(rayon::join(
        || grown(machine, &couplings, 0),
        || grown(machine, &couplings, 1),
    ));
    // Growth that misses a well comes out too low.
    Ok(up.iter().zip(down.iter().rev()).map(|(up, down)| up.max(*down)).collect())
}

#[derive(Clone)]
struct Growing {
    flipped: Vec<usize>,
    /// Those of flipping each other unit.
    log_odds: Vec<f64>,
}

impl Growing {
    /// Flips a unit, or with a `sign` of −1 flips it back.
    fn flip(&mut self, couplings: &Adjacency<f64>, unit: usize, sign: f64) {
        self.log_odds[unit] -= sign * TAKEN;
        couplings.row(unit).for_each(|(other, own)| self.log_odds[other as usize] += sign * own);
    }

    /// A unit drawn by its odds, and the log of the sum of all odds.
    fn draw(&self, odds: &mut [f64], random: &mut seed::Random) -> (usize, f64) {
        let top = largest(&self.log_odds);
        widest(
            #[inline(always)]
            || {
                odds.iter_mut()
                    .zip(&self.log_odds)
                    .for_each(|(own, log)| *own = exp_neg_f64(top - log))
            },
        );
        (resample(odds, 1, random.random())[0], top + odds.iter().sum::<f64>().ln())
    }
}

/// The log sums of the states that differ in 0, 1, 2, … units from the one in which all are `first`.
fn grown(machine: &Machine, couplings: &Adjacency<f64>, first: u8) -> Vec<f64> {
    let (start, mut random) = (vec![first; machine.units().len()], seed::stream(0, first.into()));
    let log_odds = machine.moves_from(&start).iter().map(|(change, ..)| -change).collect();
    let count = (PAIRS / start.len().pow(2)).clamp(STATES.0, STATES.1);
    let mut states = vec![Growing { flipped: Vec::new(), log_odds }; count];
    let (mut sums, mut odds) = (vec![-machine.energy(&start)], vec![0.0; start.len()]);
    for size in 0..start.len() {
        let mut propose = |state: &mut Growing| {
            for _ in 0..SWAPS.min(size) {
                let place = random.random_range(0..size);
                state.flip(couplings, state.flipped[place], -1.0);
                state.flipped[place] = state.draw(&mut odds, &mut random).0;
                state.flip(couplings, state.flipped[place], 1.0);
            }
            state.draw(&mut odds, &mut random)
        };
        let (next, log_totals): (Vec<_>, Vec<_>) = states.iter_mut().map(&mut propose).unzip();
        // A state of the next size is reached from each of its flipped units.
        sums.push(sums[size] + log_mean_exp(&log_totals) - ((size + 1) as f64).ln());
        let child = |parent: usize| {
            let mut state = states[parent].clone();
            state.flipped.push(next[parent]);
            state.flip(couplings, next[parent], 1.0);
            state
        };
        let parents = resample(&relative_weights(&log_totals), count, random.random());
        states = parents.into_iter().map(child).collect_vec();
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::Graph;
    use crate::testing::{assert_close, spins, weighted};

    #[test]
    fn growth_from_either_end_gives_the_sums_of_enumeration() {
        let machine = weighted(Graph::complete(spins(16)).unwrap(), 0.3, 1);
        let log_z = crate::exact::means(&machine, &Silent).unwrap().log_z;
        let mut exact = logs(&machine).unwrap().iter().map(|log| log + log_z).collect_vec();
        let couplings = Adjacency::of_pairs(machine.graph(), |term| 4.0 * machine.weights()[term]);
        for first in 0..2 {
            assert_close(&grown(&machine, &couplings, first), &exact, 0.4, "log sums");
            exact.reverse();
        }
    }
}
