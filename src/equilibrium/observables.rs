//! What is watched in chains to tell whether they mix.

use crate::machine::Graph;
use crate::{States, seed};
use rand::RngExt;
use std::borrow::Cow;

/// The most pairs of units that are watched.
const MOST_PAIRS: usize = 1024;

/// Makes each numeric unit a binary one, which is on above the mean of some states.
pub(super) struct Cuts(Vec<(usize, f64)>);

impl Cuts {
    pub fn new(states: &States) -> Self {
        let cut = |&unit: &usize| {
            let numbers = (0..states.len()).map(|row| states.number(row, unit));
            (unit, numbers.sum::<f64>() / states.len() as f64)
        };
        Self(states.numeric_columns().iter().map(cut).collect())
    }

    pub fn applied<'a>(&self, states: &'a States) -> Cow<'a, States> {
        let mut bytes = Cow::Borrowed(states);
        for (row, &(unit, cut)) in itertools::iproduct!(0..states.len(), &self.0) {
            bytes.to_mut().row_mut(row)[unit] = u8::from(states.number(row, unit) > cut);
        }
        bytes
    }
}

/// Yes-or-no facts about a state: whether each slot is 1, and whether some pairs of units agree.
///
/// A global flip makes every unit of a stuck chain look mixed, but leaves agreements as they were.
/// Half of the pairs are coupled ones, for the same reason where parts of a machine flip.
pub(super) struct Observables<'a> {
    graph: &'a Graph,
    pairs: Vec<[u32; 2]>,
}

impl<'a> Observables<'a> {
    pub fn new(graph: &'a Graph, random: &mut seed::Random) -> Self {
        let (units, mut links) = (graph.units().len() as u32, 0);
        let half = graph.units().len().min(MOST_PAIRS / 2);
        let mut pairs: Vec<[u32; 2]> =
            (0..half).map(|_| [0, 1].map(|_| random.random_range(0..units))).collect();
        graph.for_each_link(|_| links += 1usize);
        let mut picks = rand::seq::index::sample(random, links, half.min(links)).into_vec();
        picks.sort_unstable();
        graph.for_each_link(|link| {
            links -= 1;
            pairs.extend(picks.pop_if(|pick| *pick == links).map(|_| [link[0], link[1]]));
        });
        Self { graph, pairs }
    }

    pub fn count(&self) -> usize {
        self.graph.slot_count() + self.pairs.len()
    }

    /// The places of the agreements among them.
    pub fn pairs(&self) -> std::ops::Range<usize> {
        self.graph.slot_count()..self.count()
    }

    /// Adds 1 to the count of each fact that holds in a state.
    pub fn tally(&self, state: &[u8], counts: &mut [u8]) {
        let (slots, pairs) = counts.split_at_mut(self.graph.slot_count());
        if self.graph.is_binary() {
            slots.iter_mut().zip(state).for_each(|(count, cell)| *count += cell);
        } else {
            for (unit, &cell) in state.iter().enumerate() {
                let (slot, value) = self.graph.active(unit, cell);
                slots[slot] += u8::from(value > 0.0);
            }
        }
        for (count, &[a, b]) in pairs.iter_mut().zip(&self.pairs) {
            *count += u8::from(state[a as usize] == state[b as usize]);
        }
    }
}
