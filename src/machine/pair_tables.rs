//! A machine's pair terms, gathered by units instead of slots.

use super::Machine;
use itertools::Itertools;
use std::collections::BTreeMap;

/// What each pair of two units' states takes from the energy.
pub(crate) struct PairTable {
    /// The lower number first.
    pub units: [usize; 2],
    /// A row for each state of the first unit.
    pub gains: Vec<f64>,
}

impl Machine {
    /// A table for each coupled pair of units, in rising order.
    pub(crate) fn pair_tables(&self) -> Vec<PairTable> {
        let (graph, units) = (self.graph(), self.units());
        let values = |slot: u32| match graph.state_of(slot) {
            Some(state) => [(usize::from(state), 1.0), (0, 0.0)].into_iter().take(1),
            None => [(0, -1.0), (1, 1.0)].into_iter().take(2),
        };
        let mut tables = BTreeMap::new();
        graph.for_each_term(|term, slots| {
            let &[a, b] = slots else { return };
            let [i, j] = [a, b].map(|slot| graph.unit_of(slot));
            let width = units[j].state_count();
            let table =
                tables.entry([i, j]).or_insert_with(|| vec![0.0; units[i].state_count() * width]);
            for ((row, x), (column, y)) in values(a).cartesian_product(values(b)) {
                table[row * width + column] += x * y * self.weights()[term];
            }
        });
        tables.into_iter().map(|(units, gains)| PairTable { units, gains }).collect()
    }
}
