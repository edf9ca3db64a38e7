//! Each visible unit's distribution given the others, where the hidden units sum out one by one.

use crate::machine::Kind;
use crate::statistics::relative_weights;
use crate::vector::dot;
use crate::{Machine, Table};
use itertools::Itertools;

/// A real unit is summed over a grid, which reaches so many of its deviations beyond its data. A step
/// of one deviation is exact to eight digits, and only a very long grid takes longer ones.
const MARGIN: f64 = 4.0;
const MOST_STEPS: f64 = 200.0;
/// The work of one hidden unit's log partition function.
const WORK_PER_SUM: f64 = 25.0;

pub(super) struct HiddenLayer<'a> {
    machine: &'a Machine,
    visible: Vec<usize>,
    /// The hidden units that each visible unit is linked to, each with a weight for each of its slots.
    links: Vec<Vec<(usize, Vec<f64>)>>,
    /// The numbers that each visible unit is tried at.
    candidates: Vec<Vec<f64>>,
}

impl<'a> HiddenLayer<'a> {
    /// Nothing unless there are only pair terms, and hidden units of one slot that are not linked.
    pub fn of(machine: &'a Machine, table: &Table) -> Option<Self> {
        let (graph, units) = (machine.graph(), machine.units());
        let is_plain = graph.clauses().is_empty() && machine.factors().is_empty();
        let mut suits = is_plain && !units.iter().any(|unit| unit.hidden && unit.is_categorical());
        let mut links: Vec<Vec<(usize, usize, f64)>> = vec![Vec::new(); units.len()];
        graph.for_each_term(|term, slots| {
            let &[a, b] = slots else {
                suits &= slots.len() == 1;
                return;
            };
            for (own, other) in [(a, b), (b, a)] {
                let (unit, hidden) = (graph.unit_of(own), graph.unit_of(other));
                if units[hidden].hidden {
                    suits &= !units[unit].hidden;
                    let place = own as usize - graph.slots(unit).start;
                    links[unit].push((hidden, place, machine.weights()[term]));
                }
            }
        });
        let visible = graph.visible();
        let of_column = |(column, &unit): (usize, &usize)| -> Option<Vec<f64>> {
            match units[unit].kind() {
                Kind::Real => {
                    let deviation = machine.potential(unit).precision.sqrt().recip();
                    let seen = (0..table.rows().len()).map(|row| table.rows().number(row, column));
                    let centre = machine.potential(unit).centre;
                    let [low, high] =
                        seen.fold([centre; 2], |[low, high], own| [own.min(low), own.max(high)]);
                    let (first, span) =
                        (low - MARGIN * deviation, high - low + 2.0 * MARGIN * deviation);
                    let steps = (span / deviation).ceil().min(MOST_STEPS);
                    Some(
                        (0..=steps as usize)
                            .map(|step| first + span * step as f64 / steps)
                            .collect(),
                    )
                }
                kind if kind.is_numeric() => None,
                _ => Some((0..units[unit].state_count()).map(|state| state as f64).collect()),
            }
        };
        let candidates = visible.iter().enumerate().map(of_column).collect::<Option<Vec<_>>>()?;
        let gathered = |&unit: &usize| {
            let mut gathered: Vec<(usize, Vec<f64>)> = Vec::new();
            for &(hidden, place, weight) in links[unit].iter().sorted_by_key(|own| own.0) {
                if gathered.last().is_none_or(|last| last.0 != hidden) {
                    gathered.push((hidden, vec![0.0; graph.slots(unit).len()]));
                }
                let last = gathered.len() - 1;
                gathered[last].1[place] += weight;
            }
            gathered
        };
        let links = visible.iter().map(gathered).collect_vec();
        suits.then_some(Self { machine, visible, links, candidates })
    }

    pub fn work_per_row(&self) -> f64 {
        let sums = self.links.iter().zip(&self.candidates).map(|(a, b)| (a.len() + 1) * b.len());
        WORK_PER_SUM * sums.sum::<usize>() as f64
    }

    /// Each visible unit's [chances](crate::evaluate::Chances), given the others' numbers.
    pub fn chances(&self, numbers: &[f64]) -> Vec<Vec<f64>> {
        let (machine, graph) = (self.machine, self.machine.graph());
        let mut all = vec![f64::NAN; machine.units().len()];
        self.visible.iter().zip(numbers).for_each(|(&unit, &number)| all[unit] = number);
        let values = machine.slot_values(&all);
        let (_, fields) = machine.mean_fields(&values);
        let of_column = |(column, &unit): (usize, &usize)| {
            let (own, slots) = (machine.conditional(unit), graph.slots(unit));
            let mut change = vec![0.0; slots.len()];
            let log_weight = |&number: &f64| {
                own.write_slots(number, &mut change);
                change.iter_mut().zip(&values[slots.clone()]).for_each(|(new, old)| *new -= old);
                let of_hidden = self.links[column].iter().map(|(hidden, weights)| {
                    let field = fields[graph.slots(*hidden).start] + dot(weights, &change);
                    machine.conditional(*hidden).cumulants(field)[0]
                });
                let summed = of_hidden.sum::<f64>();
                own.log_measure(number) + dot(&fields[slots.clone()], &change) + summed
            };
            let weights =
                relative_weights(&self.candidates[column].iter().map(log_weight).collect_vec());
            let total: f64 = weights.iter().sum();
            match machine.units()[unit].kind() {
                Kind::Binary => vec![weights[1] / total],
                Kind::Real => vec![dot(&weights, &self.candidates[column]) / total],
                _ => weights.iter().map(|weight| weight / total).collect(),
            }
        };
        self.visible.iter().enumerate().map(of_column).collect()
    }
}
