//! The parameters of a posterior, each of which stands for some of a machine's weights.

use crate::machine::{Graph, Kind};
use crate::{Error, Machine, Result, Table};
use itertools::Itertools;
use std::collections::HashMap;

/// A weight of binary units, an ordered unit's threshold, or a weight of ordered units' scores.
pub(super) struct Parameter {
    pub units: Vec<u32>,
    /// The state of a threshold.
    pub state: Option<u8>,
    /// Its terms, which no other parameter has, each with its weight where the parameter is 1.
    pub terms: Vec<(usize, f64)>,
}

impl Parameter {
    /// Refuses any other kind of unit.
    pub fn check_kinds(graph: &Graph) -> Result<()> {
        let is_taken = |kind| matches!(kind, Kind::Binary | Kind::Ordered);
        let Some(unit) = graph.units().iter().find(|unit| !is_taken(unit.kind())) else {
            return Ok(());
        };
        let (name, kind) = (&unit.name, unit.kind());
        Err(Error::invalid(format!(
            "a posterior takes binary and ordered units, and {name:?} is {kind}; leave it out"
        )))
    }

    /// All of a graph's, or all but its biases. An ordered unit has a threshold for each state above its
    /// lowest, and in a coupling it counts in standard deviations of its score in the table.
    pub fn all(graph: &Graph, table: &Table, no_biases: bool) -> Vec<Self> {
        let mut scores = vec![1.0; graph.slot_count()];
        for (unit, counts) in graph.visible().into_iter().zip(table.counts()) {
            // Half a count gives a spread even to a column that shows one state.
            let total = counts.iter().sum::<f64>() + 0.5 * counts.len() as f64;
            let shares = counts.iter().map(|count| (count + 0.5) / total).collect_vec();
            if let Some(own) = graph.units()[unit].spelling.standard_scores(&shares) {
                scores[graph.slots(unit)].copy_from_slice(&own);
            }
        }
        let (mut all, mut places) = (Vec::new(), HashMap::new());
        graph.for_each_term(|term, slots| {
            let units = slots.iter().map(|&slot| graph.unit_of(slot) as u32).collect_vec();
            let (state, weight) = match *slots {
                [slot] if no_biases || graph.state_of(slot) == Some(0) => return,
                [slot] => (graph.state_of(slot), 1.0),
                _ => (None, slots.iter().map(|&slot| scores[slot as usize]).product()),
            };
            let place = *places.entry((units.clone(), state)).or_insert(all.len());
            all.extend((place == all.len()).then_some(Self { units, state, terms: Vec::new() }));
            all[place].terms.push((term, weight));
        });
        all
    }

    /// The slope along it, from those along each weight.
    pub fn slope(&self, slopes: &[f64]) -> f64 {
        self.terms.iter().map(|&(term, weight)| weight * slopes[term]).sum()
    }

    pub fn value(&self, machine: &Machine) -> f64 {
        let squares: f64 = self.terms.iter().map(|(_, weight)| weight * weight).sum();
        self.slope(machine.weights()) / squares
    }

    pub fn set(&self, machine: &mut Machine, value: f64) {
        self.terms.iter().for_each(|&(term, weight)| machine.weights_mut()[term] = weight * value);
    }
}
