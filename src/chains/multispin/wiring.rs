//! For each unit, the terms that feed its field.

use crate::machine::{Block, Graph, Literal};
use std::ops::Range;
use std::sync::Arc;

/// Each unit's links: first its pairs, in one list for all units, and apart from them its products.
pub(super) struct Wiring {
    pub graph: Arc<Graph>,
    pair_starts: Vec<usize>,
    /// The unit at the other end of each pair link.
    pub neighbours: Vec<u32>,
    /// The term behind each pair link.
    pub pair_terms: Vec<u32>,
    /// Empty when the graph has no products.
    product_starts: Vec<usize>,
    /// The term behind each product link.
    pub product_terms: Vec<u32>,
    /// Where each product link's units lie in `members`; the link's own unit is among them.
    product_spans: Vec<Range<u32>>,
    members: Vec<u32>,
    /// Each unit's clauses, with the state that it needs in each; empty when the graph has none.
    clause_links: Vec<Vec<(u32, u8)>>,
}

impl Wiring {
    pub fn new(graph: &Arc<Graph>) -> Self {
        let pair_starts = starts(graph, |order| order == 2);
        let has_products = graph.blocks().iter().any(|block| matches!(block, Block::Products(_)));
        let product_starts =
            if has_products { starts(graph, |order| order > 2) } else { Vec::new() };
        let [pairs, products] =
            [&pair_starts, &product_starts].map(|starts| *starts.last().unwrap_or(&0));
        let (mut next_pair, mut next_product) = (pair_starts.clone(), product_starts.clone());
        let mut wiring = Self {
            graph: graph.clone(),
            pair_starts,
            neighbours: vec![0; pairs],
            pair_terms: vec![0; pairs],
            product_starts,
            product_terms: vec![0; products],
            product_spans: vec![0..0; products],
            members: Vec::new(),
            clause_links: vec![
                Vec::new();
                if graph.clauses().is_empty() { 0 } else { graph.units().len() }
            ],
        };
        graph.for_each_term(|term, units| match *units {
            [_] => {}
            [a, b] => {
                for (unit, other) in [(a, b), (b, a)] {
                    let link = &mut next_pair[unit as usize];
                    wiring.neighbours[*link] = other;
                    wiring.pair_terms[*link] = term as u32;
                    *link += 1;
                }
            }
            _ => {
                let first = wiring.members.len() as u32;
                wiring.members.extend(units);
                for &unit in units {
                    let link = &mut next_product[unit as usize];
                    wiring.product_spans[*link] = first..wiring.members.len() as u32;
                    wiring.product_terms[*link] = term as u32;
                    *link += 1;
                }
            }
        });
        for (number, clause) in (0..).zip(graph.clauses()) {
            clause.iter().for_each(|literal| {
                wiring.clause_links[literal.unit as usize].push((number, literal.state))
            });
        }
        wiring
    }

    pub fn unit_count(&self) -> usize {
        self.pair_starts.len() - 1
    }

    #[inline(always)]
    pub fn pair_links(&self, unit: usize) -> Range<usize> {
        self.pair_starts[unit]..self.pair_starts[unit + 1]
    }

    #[inline(always)]
    pub fn product_links(&self, unit: usize) -> Range<usize> {
        match self.product_starts.get(unit..unit + 2) {
            Some(&[start, end]) => start..end,
            _ => 0..0,
        }
    }

    #[inline(always)]
    pub fn clause_links(&self, unit: usize) -> &[(u32, u8)] {
        self.clause_links.get(unit).map_or(&[], Vec::as_slice)
    }

    /// The lanes in which the other units of `unit`'s product link multiply to +1.
    #[inline(always)]
    pub fn others_positive(&self, link: usize, unit: usize, masks: &[u64]) -> u64 {
        let span = &self.product_spans[link];
        positive(&self.members[span.start as usize..span.end as usize], masks) ^ !masks[unit]
    }
}

/// The lanes in which the units multiply to +1.
#[inline(always)]
pub(super) fn positive(units: &[u32], masks: &[u64]) -> u64 {
    let mut lanes = u64::MAX;
    for &unit in units {
        lanes ^= !masks[unit as usize];
    }
    lanes
}

/// The lanes in which no literal holds, except perhaps that of unit `spared`.
#[inline(always)]
pub(super) fn failing(clause: &[Literal], spared: usize, masks: &[u64]) -> u64 {
    let mut lanes = u64::MAX;
    // A long clause is nearly always settled by its first few literals.
    for literals in clause.chunks(8) {
        for literal in literals {
            let fails = masks[literal.unit as usize] ^ u64::from(literal.state).wrapping_neg();
            lanes &= fails | u64::from(literal.unit as usize == spared).wrapping_neg();
        }
        if lanes == 0 {
            break;
        }
    }
    lanes
}

fn starts(graph: &Graph, counts: impl Fn(usize) -> bool) -> Vec<usize> {
    let mut starts = vec![0; graph.units().len() + 1];
    graph.for_each_term(|_, units| {
        if counts(units.len()) {
            units.iter().for_each(|&unit| starts[unit as usize + 1] += 1);
        }
    });
    for unit in 1..starts.len() {
        starts[unit] += starts[unit - 1];
    }
    starts
}
