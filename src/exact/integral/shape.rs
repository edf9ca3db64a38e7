//! What integrating out a row's free Gaussian units does to a graph, whatever its weights.

use super::cholesky::components;
use crate::machine::{Adjacency, Block, Builder, Graph, Kind, Spelling, Unit};
use itertools::{Itertools, iproduct};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// Chains take at least this work for each term, so an integral that takes less is always made.
const WORK_PER_TERM: f64 = 2000.0;

/// Gaussian units that are linked to no other free ones.
#[derive(Clone, Debug)]
pub(super) struct Group {
    /// Their places in the order of elimination.
    pub places: Range<usize>,
    /// The kept slots that they are linked to, in rising order. The integral links every two.
    pub neighbours: Vec<u32>,
}

/// The free Gaussian units, and the other free ones, which are *kept*.
#[derive(Clone, Debug)]
pub(crate) struct Shape {
    /// The terms that join two free units, with their slots.
    pub(super) pairs: Vec<(usize, [u32; 2])>,
    /// The Gaussian units' slots, in the order of elimination, and each slot's place there.
    pub(super) gaussians: Vec<u32>,
    pub(super) places: Vec<Option<u32>>,
    /// The first place that each is linked to, or its own.
    pub(super) firsts: Vec<usize>,
    pub(super) groups: Vec<Group>,
    /// The kept units, and what each is in the reduced machine.
    pub(super) kept: Vec<usize>,
    pub(super) units: Vec<Unit>,
    /// Each kept slot as a sum of multiples of the reduced machine's.
    pub(super) parts: Adjacency<f64>,
}

impl Shape {
    /// For the units that are NaN in a row. A binomial unit becomes a categorical one, unless it may
    /// be `summed` in closed form. Where two rectified units are linked, directly or through Gaussian
    /// ones, there is no shape, since their integral has no such form.
    pub(super) fn new(graph: &Graph, row: &[f64], summed: bool) -> Option<Self> {
        let kind = |slot: u32| graph.units()[graph.unit_of(slot)].kind();
        let (real, kept): (Vec<usize>, Vec<usize>) = (0..row.len())
            .filter(|&unit| row[unit].is_nan())
            .partition(|&unit| graph.units()[unit].kind() == Kind::Real);
        let real = real.iter().map(|&unit| graph.slots(unit).start as u32).collect_vec();
        let (pairs, slots) = (free_pairs(graph, row), graph.slot_count());
        let (mut is_tied, mut is_real) = (vec![!summed; slots], vec![false; slots]);
        real.iter().for_each(|&slot| is_real[slot as usize] = true);
        for &(_, pair) in pairs.iter().filter(|(_, pair)| kind(pair[0]).is_numeric()) {
            if pair.map(kind) == [Kind::Rectified; 2] {
                return None;
            } else if kind(pair[1]).is_numeric() {
                pair.iter().for_each(|&slot| is_tied[slot as usize] = true);
            }
        }
        let [links, outer] = [true, false].map(|to_real| {
            Adjacency::new(slots, |entries| {
                for (a, b) in pairs.iter().flat_map(|&(_, [a, b])| [(a, b), (b, a)]) {
                    if is_real[a as usize] && is_real[b as usize] == to_real {
                        entries.push(a as usize, b, ());
                    }
                }
            })
        });

        // Components with the same neighbours, as a layer's units are, make one group.
        let mut alike = BTreeMap::<Vec<u32>, Vec<u32>>::new();
        for members in components(&links, &real) {
            let neighbours = members.iter().flat_map(|&slot| outer.neighbours(slot as usize));
            alike
                .entry(neighbours.copied().sorted().dedup().collect())
                .or_default()
                .extend(members);
        }
        let (mut gaussians, mut groups, mut places) = (Vec::new(), Vec::new(), vec![None; slots]);
        for (neighbours, members) in alike {
            if neighbours.iter().filter(|&&slot| kind(slot) == Kind::Rectified).count() > 1 {
                return None;
            }
            groups.push(Group {
                places: gaussians.len()..gaussians.len() + members.len(),
                neighbours,
            });
            gaussians.extend(members);
        }
        (0..).zip(&gaussians).for_each(|(place, &slot)| places[slot as usize] = Some(place));
        let first = |(place, &slot): (u32, &u32)| {
            let others = links.neighbours(slot as usize).iter();
            others.filter_map(|&other| places[other as usize]).fold(place, u32::min) as usize
        };
        let firsts = (0..).zip(&gaussians).map(first).collect();

        let reduced = |&unit: &usize| {
            let mut own = graph.units()[unit].clone();
            if let (Kind::Binomial(trials), true) = (own.kind(), is_tied[graph.slots(unit).start]) {
                let counts = (0..=trials).map(|count| count.to_string());
                own.spelling = Spelling::categorical(counts).expect("each count can be a state");
            }
            own
        };
        let units = kept.iter().map(reduced).collect_vec();
        let parts = Adjacency::new(slots, |entries| {
            let mut next = 0..;
            for (&unit, own) in kept.iter().zip(&units) {
                let old = graph.slots(unit);
                for (state, new) in (0..own.slot_count()).zip(&mut next) {
                    match old.len() == own.slot_count() {
                        true => entries.push(old.start + state, new, 1.0),
                        false => entries.push(old.start, new, state as f64),
                    }
                }
            }
        });
        Some(Self { pairs, gaussians, places, firsts, groups, kept, units, parts })
    }

    /// One whose reduced machine is discrete, for chains to run on. There is none if that machine
    /// would be empty, or far larger than the original.
    pub fn for_chains(graph: &Graph, row: &[f64], limit: f64) -> Option<Self> {
        /// Up to so many terms, and so many times as many, jumps between wells are worth the cost.
        const TERMS: f64 = 2.5e6;
        const GROWTH: f64 = 4.0;
        Self::new(graph, row, false).filter(|shape| {
            !shape.units.is_empty()
                && !shape.units.iter().any(|unit| unit.kind().is_numeric())
                && shape.reduced_terms() <= TERMS.max(GROWTH * shape.pairs.len() as f64)
                && shape.is_within(limit)
        })
    }

    /// The group of the Gaussian unit in a place.
    pub(super) fn group_of(&self, place: usize) -> usize {
        self.groups.partition_point(|group| group.places.end <= place)
    }

    /// The places of a pair's slots, if they are Gaussian.
    pub(super) fn places_of(&self, pair: [u32; 2]) -> [Option<usize>; 2] {
        pair.map(|slot| self.places[slot as usize].map(|place| place as usize))
    }

    /// Adds a coupling of two kept slots to the reduced machine.
    pub(super) fn couple(&self, reduced: &mut Builder, pair: [u32; 2], weight: f64) {
        let [a, b] = pair.map(|slot| self.parts.row(slot as usize));
        for ((a, left), (b, right)) in iproduct!(a, b) {
            reduced.add(&[a, b], weight * left * right);
        }
    }

    /// The graph that the reduced machine has for any weights, unless it is too large.
    pub(super) fn reduced_graph(&self) -> Option<Arc<Graph>> {
        let mut reduced = Builder::new(self.units.clone());
        let cliques = self.groups.iter().flat_map(|own| own.neighbours.iter().array_combinations());
        let pairs = self.pairs.iter().map(|&(_, pair)| pair).chain(cliques.map(|[&a, &b]| [a, b]));
        pairs.for_each(|pair| self.couple(&mut reduced, pair, 0.0));
        Some(reduced.build().ok()?.graph().clone())
    }

    /// The number of the reduced machine's couplings, at most.
    fn reduced_terms(&self) -> f64 {
        let width = |slot: &u32| self.parts.span(*slot as usize).len() as f64;
        let own = self.pairs.iter().map(|(_, [a, b])| width(a) * width(b));
        let clique = |group: &Group| group.neighbours.iter().map(width).sum::<f64>().powi(2) / 2.0;
        own.chain(self.groups.iter().map(clique)).sum()
    }

    /// What a reduction costs, and the bytes that it takes.
    pub(super) fn work_and_bytes(&self) -> (f64, f64) {
        let terms = self.reduced_terms();
        let (mut work, mut bytes) = (30.0 * terms, 50.0 * terms);
        for Group { places, neighbours } in &self.groups {
            for place in places.clone() {
                let width = (place - self.firsts[place] + 1 + neighbours.len()) as f64;
                (work, bytes) = (work + 20.0 + width * width / 4.0, bytes + 16.0 * width);
            }
        }
        (work, bytes)
    }

    pub(super) fn is_within(&self, limit: f64) -> bool {
        let (work, bytes) = self.work_and_bytes();
        let terms = self.pairs.len() + self.gaussians.len() + self.parts.indices().len();
        work <= limit.max(WORK_PER_TERM * terms as f64)
            && (bytes < 1e7 || crate::memory::fits(bytes))
    }
}

/// The terms of two free units. A dense block's rows of clamped units are passed over.
fn free_pairs(graph: &Graph, row: &[f64]) -> Vec<(usize, [u32; 2])> {
    let slots = 0..graph.slot_count() as u32;
    let is_free = slots.map(|slot| row[graph.unit_of(slot)].is_nan()).collect_vec();
    let mut pairs = Vec::new();
    graph.for_each_dense_row(|slot, columns, first| {
        if is_free[slot] {
            let free = (first..).zip(columns).filter(|&(_, other)| is_free[other]);
            pairs.extend(free.map(|(term, other)| (term, [slot as u32, other as u32])));
        }
    });
    for (block, terms) in graph.numbered_blocks() {
        if let Block::Edges(edges) = block {
            let all = terms.zip(edges.iter().copied());
            pairs.extend(all.filter(|(_, pair)| pair.iter().all(|&slot| is_free[slot as usize])));
        }
    }
    pairs
}
