//! The best distinct states that a search has seen.

use super::limits::{Candidate, Limits};
use crate::Machine;
use std::collections::HashSet;

/// The most work that goes into the neighbours of the best states.
const NEIGHBOUR_WORK: usize = 1_000_000_000;

/// What a search leaves.
#[derive(Default)]
pub(super) struct Harvest {
    /// Distinct states, from the best down.
    pub states: Vec<Candidate>,
    /// What each independent run reached by itself.
    pub run_energies: Vec<f64>,
}

impl Harvest {
    /// Keeps the best `keep` of the old states and these; of equals, the newer.
    pub fn gather(&mut self, mut states: Vec<Candidate>, keep: usize, limits: &Limits) {
        states.append(&mut self.states);
        states.sort_by_key(|found| limits.rank(found.energy));
        let mut seen = HashSet::new();
        self.states =
            states.iter().filter(|found| seen.insert(&found.state)).take(keep).cloned().collect();
    }

    /// Adds states that are a flip away from kept ones, which no cold chain ends in.
    pub fn add_neighbours(&mut self, machine: &Machine, keep: usize, limits: &Limits) {
        let mut explored = HashSet::new();
        let affordable =
            NEIGHBOUR_WORK / (machine.weights().len() + 4 * keep * machine.units().len() + 1);
        while let Some(found) = self
            .states
            .iter()
            .find(|found| !explored.contains(&found.state))
            .filter(|_| keep > 1 && explored.len() <= affordable)
        {
            explored.insert(found.state.clone());
            let mut flips = machine.moves_from(&found.state);
            flips.sort_by(|a, b| a.0.total_cmp(&b.0));
            let flipped = |&(cost, unit, cell): &(f64, usize, u8)| {
                let mut state = found.state.clone();
                state[unit] = cell;
                Candidate { state, energy: found.energy + cost }
            };
            let mut neighbours: Vec<Candidate> = flips.iter().take(keep).map(flipped).collect();
            // Old states come first among equals, so that a plateau is not wandered for ever.
            std::mem::swap(&mut neighbours, &mut self.states);
            self.gather(neighbours, keep, limits);
        }
    }

    pub fn hits(&self, limits: &Limits) -> usize {
        self.run_energies
            .iter()
            .filter(|&&energy| !limits.is_lower(self.states[0].energy, energy))
            .count()
    }
}
