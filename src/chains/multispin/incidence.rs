//! For each unit, the terms and clauses that enter its local field.

use crate::machine::{Adjacency, Block, Graph, Literal};
use std::ops::Range;
use std::sync::Arc;

/// Each unit's links: one for each pair, product and clause that it is in.
pub(super) struct Incidence {
    pub graph: Arc<Graph>,
    /// The unit at the other end, with the term.
    pub pairs: Adjacency<u32>,
    /// The term, and where all its units lie in `members`. Without such terms, it has no rows.
    pub products: Adjacency<Range<u32>>,
    members: Vec<u32>,
    /// The clause, and the state in which this unit satisfies it. Without clauses, it has no rows.
    pub clauses: Adjacency<u8>,
}

impl Incidence {
    pub fn new(graph: &Arc<Graph>) -> Self {
        let (units, mut products, mut clauses) =
            (graph.units().len(), Adjacency::default(), Adjacency::default());
        let long_terms = || {
            graph.numbered_blocks().flat_map(|(block, terms)| match block {
                Block::Products(products) => terms.zip(&products[..]),
                _ => terms.zip(&[][..]),
            })
        };
        let members: Vec<u32> = long_terms().flat_map(|(_, members)| members).copied().collect();
        if !members.is_empty() {
            products = Adjacency::new(units, |entries| {
                let mut span = 0..0;
                for (term, members) in long_terms() {
                    span = span.end..span.end + members.len() as u32;
                    for &unit in members {
                        entries.push(unit as usize, term as u32, span.clone());
                    }
                }
            });
        }
        if !graph.clauses().is_empty() {
            clauses = Adjacency::new(units, |entries| {
                for (number, clause) in (0..).zip(graph.clauses()) {
                    for literal in clause {
                        entries.push(literal.unit as usize, number, literal.state);
                    }
                }
            });
        }
        let pairs = Adjacency::of_pairs(graph, |term| term as u32);
        Self { graph: graph.clone(), pairs, products, members, clauses }
    }

    pub fn unit_count(&self) -> usize {
        self.pairs.row_count()
    }

    /// A unit's clauses, each with the state in which the unit satisfies it.
    #[inline(always)]
    pub fn clauses_of(&self, unit: usize) -> impl Iterator<Item = (&u32, &u8)> {
        let links = self.clauses.span_or_empty(unit);
        self.clauses.indices()[links.clone()].iter().zip(&self.clauses.values()[links])
    }

    /// The lanes in which the other units of `unit`'s product link multiply to +1.
    #[inline(always)]
    pub fn others_positive(&self, link: usize, unit: usize, masks: &[u64]) -> u64 {
        let span = &self.products.values()[link];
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

/// The lanes in which no literal holds, apart from that of unit `ignored`.
#[inline(always)]
pub(super) fn broken(clause: &[Literal], ignored: usize, masks: &[u64]) -> u64 {
    let mut lanes = u64::MAX;
    // A long clause is nearly always settled by its first few literals.
    for literals in clause.chunks(8) {
        for literal in literals {
            let fails = masks[literal.unit as usize] ^ u64::from(literal.state).wrapping_neg();
            lanes &= fails | u64::from(literal.unit as usize == ignored).wrapping_neg();
        }
        if lanes == 0 {
            break;
        }
    }
    lanes
}
