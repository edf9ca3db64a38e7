//! The elite pool: the best distinct states that a search has seen.

use super::Candidate;
use super::search::Search;
use crate::Machine;
use std::collections::HashSet;

/// The most work that goes into the neighbours of the best states.
const NEIGHBOUR_WORK: usize = 1_000_000_000;

pub(super) struct ElitePool {
    capacity: usize,
    /// Distinct states, from the best down.
    pub states: Vec<Candidate>,
    /// What each independent run reached by itself.
    pub run_energies: Vec<f64>,
}

impl ElitePool {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, states: Vec::new(), run_energies: Vec::new() }
    }

    /// Keeps the best of the old states and these; of equals, the newer.
    pub fn add(&mut self, states: Vec<Candidate>, search: &Search) {
        self.add_by(states, |found| search.rank(found.energy));
    }

    /// The same, by another measure of energy.
    pub fn add_by<K: Ord>(&mut self, mut states: Vec<Candidate>, key: impl Fn(&Candidate) -> K) {
        states.append(&mut self.states);
        states.sort_by_cached_key(key);
        let mut seen = HashSet::new();
        let distinct = states.iter().filter(|found| seen.insert(&found.state));
        self.states = distinct.take(self.capacity).cloned().collect();
    }

    /// Adds states that are one flip from kept ones. Solvers end in local minima, but the next best
    /// states need not be any.
    pub fn add_neighbours(&mut self, machine: &Machine, search: &Search) {
        let (keep, mut explored) = (self.capacity, HashSet::new());
        let affordable =
            NEIGHBOUR_WORK / (machine.weights().len() + 4 * keep * machine.units().len() + 1);
        while keep > 1
            && explored.len() <= affordable
            && let Some(found) = self.states.iter().find(|found| !explored.contains(&found.state))
        {
            explored.insert(found.state.clone());
            let mut flips = machine.moves_from(&found.state);
            flips.sort_by(|a, b| a.0.total_cmp(&b.0));
            let flipped = |&(cost, unit, cell): &(f64, usize, u8)| {
                let mut state = found.state.clone();
                state[unit] = cell;
                Candidate { state, energy: found.energy + cost }
            };
            let neighbours = flips.iter().take(keep).map(flipped).collect();
            // Old states win ties here, so that a plateau is not wandered for ever.
            let old = std::mem::replace(&mut self.states, neighbours);
            self.add(old, search);
        }
    }

    /// The number of runs that reached the best energy.
    pub fn hits(&self, search: &Search) -> usize {
        let best = self.states[0].energy;
        self.run_energies.iter().filter(|&&energy| !search.is_lower(best, energy)).count()
    }
}
