//! Every term and clause as a list of factors, which is all that kernels know of a graph.

use crate::machine::{Adjacency, Graph, Literal};

/// A code is a kind, in its top two bits, and a number.
pub(super) const NUMBER: u32 = (1 << 30) - 1;
pub(super) const NONE: u32 = u32::MAX;

/// The kinds of factor: a slot as ±1, as 1 where its bit is set, and as 1 where its bit is clear.
pub(super) const SPIN: u32 = 0;
pub(super) const SET: u32 = 1 << 30;
pub(super) const CLEAR: u32 = 2 << 30;
/// A link is a pair's other factor or, with this kind, the number of a longer term.
pub(super) const PRODUCT: u32 = 3 << 30;

/// Lists of numbers, end to end.
pub(super) struct Lists {
    /// Where each list begins, and last where they all end.
    pub starts: Vec<u32>,
    pub items: Vec<u32>,
}

impl Lists {
    /// The graph's terms and then its clauses, each as the product that is 1 where it is broken.
    pub fn terms_of(graph: &Graph) -> Self {
        let mut terms = Self { starts: vec![0], items: Vec::new() };
        graph.for_each_term(|_, slots| {
            terms.push(slots.iter().map(|&slot| graph.state_of(slot).map_or(SPIN, |_| SET) | slot));
        });
        for clause in graph.clauses() {
            let factor = |&Literal { unit, state }| [SET, CLEAR][usize::from(state)] | unit;
            terms.push(clause.iter().map(factor));
        }
        terms
    }

    fn push(&mut self, items: impl Iterator<Item = u32>) {
        self.items.extend(items);
        self.starts.push(self.items.len() as u32);
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn get(&self, list: usize) -> &[u32] {
        &self.items[self.starts[list] as usize..self.starts[list + 1] as usize]
    }

    /// For each of so many slots, the terms that it is a factor of, apart from its bias.
    pub fn by_slot(&self, slots: usize) -> Adjacency {
        Adjacency::new(slots, |entries| {
            for term in slots..self.len() {
                for &factor in self.get(term) {
                    entries.push(slot_of(factor), term as u32, ());
                }
            }
        })
    }

    /// Gives the factors' slots new numbers, and puts each term's lowest first.
    pub fn renumber(&mut self, places: &[u32]) {
        self.items
            .iter_mut()
            .for_each(|factor| *factor = *factor & !NUMBER | places[slot_of(*factor)]);
        for ends in self.starts.windows(2) {
            self.items[ends[0] as usize..ends[1] as usize]
                .sort_unstable_by_key(|&factor| slot_of(factor));
        }
    }
}

pub(super) fn slot_of(factor: u32) -> usize {
    (factor & NUMBER) as usize
}
