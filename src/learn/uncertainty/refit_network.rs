//! The errors of a network's edges and nodes, from their spread over refits.

use crate::Machine;
use crate::machine::{NetworkErrors, PairError, Scores, node_sums};
use crate::statistics::{mean, variance};
use crate::vector::dot;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// One refit's network, standardised by its own rows.
#[derive(Serialize, Deserialize)]
pub(super) struct RefitNetwork {
    /// The [coordinates](Scores::coordinates) of each pair that has several terms.
    tables: BTreeMap<[u32; 2], Vec<f64>>,
    /// The sums over each unit's signed edges.
    nodes: Vec<[f64; 2]>,
}

impl RefitNetwork {
    pub fn of(machine: &Machine) -> Self {
        let scores = Scores::of(machine);
        let tables = machine.coupling_tables(&scores).into_iter();
        let signed = machine.edges().into_iter().filter(|edge| edge.is_signed);
        Self {
            tables: tables.map(|(pair, table)| (pair, scores.coordinates(pair, table))).collect(),
            nodes: node_sums(machine.units().len(), signed),
        }
    }

    /// Each unit's strength and expected influence. A refit has the noise of the fit, whose `pairs`
    /// these are, and as much again of its own.
    fn measures(&self, fitted: &Machine, scores: &Scores, pairs: &[PairError]) -> Vec<[f64; 2]> {
        let mut nodes = self.nodes.clone();
        for (&units, table) in self.tables.iter().filter(|own| !scores.is_signed(*own.0)) {
            let noise = match pairs.binary_search_by_key(&units, |own| own.units) {
                Ok(at) => PairError { floor: 2.0 * pairs[at].floor, ..pairs[at] },
                Err(_) => PairError { units, error: 0.0, floor: 0.0, kept: 1.0 },
            };
            let [a, b] = units.map(|unit| unit as usize);
            let size = scores.figure(table, &noise)[0] * fitted.spread(a) * fitted.spread(b);
            nodes[a][0] += size;
            nodes[b][0] += size;
        }
        nodes
    }
}

/// `over_spread` has each term's error over its spread, which adds what the prior may have cost it.
pub(super) fn errors(
    fitted: &Machine,
    refits: &[&RefitNetwork],
    over_spread: Option<&[f64]>,
) -> NetworkErrors {
    let (scores, count) = (Scores::of(fitted), refits.len() as f64);
    let variance_of = |values: Vec<f64>| variance(&values) * count / (count - 1.0);
    let mut ratios = BTreeMap::<_, Vec<f64>>::new();
    fitted.graph().for_each_term(|term, slots| {
        if let &[a, b] = slots
            && let (pair, _, 2..) = scores.place([a, b])
        {
            ratios.entry(pair).or_default().push(over_spread.map_or(1.0, |all| all[term]));
        }
    });
    let known = fitted.origin.network.as_ref().map_or(&[][..], |network| &network.pairs);
    let of_pair = |(units, own): ([u32; 2], Vec<f64>)| {
        // A refit that chose its own graph may lack the pair.
        let spread = |of: &dyn Fn(&[f64]) -> f64| {
            let tables = refits.iter().map(|refit| refit.tables.get(&units));
            variance_of(tables.map(|table| table.map_or(0.0, |table| of(table))).collect())
        };
        let direction = scores.direction(units, &own);
        let error = spread(&|table| dot(table, &direction)).sqrt();
        let floor = (0..own.len()).map(|cell| spread(&|table| table[cell])).sum();
        // Refits without the fit's own prior keep another share of a table.
        let place = known.binary_search_by_key(&units, |own| own.units).ok();
        let kept = place.filter(|_| over_spread.is_some()).map_or(1.0, |at| known[at].kept);
        PairError { units, error: error * mean(&ratios[&units]) / kept.sqrt(), floor, kept }
    };
    let pairs = RefitNetwork::of(fitted).tables.into_iter().map(of_pair).collect_vec();
    let measures = refits.iter().map(|refit| refit.measures(fitted, &scores, &pairs)).collect_vec();
    let of_unit = |unit: usize| {
        [0, 1].map(|part| variance_of(measures.iter().map(|own| own[unit][part]).collect()).sqrt())
    };
    NetworkErrors { nodes: (0..fitted.units().len()).map(of_unit).collect(), pairs }
}
