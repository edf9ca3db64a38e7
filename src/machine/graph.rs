//! Which terms a machine has, apart from their weights.

use super::layout::SlotLayout;
use super::{Literal, Unit};
use crate::{Error, Result};
use std::collections::HashSet;
use std::ops::Range;

/// The most units that a machine may have.
pub const MAX_UNITS: usize = 10_000_000;
/// The most terms that a machine may have.
pub const MAX_TERMS: usize = 200_000_000;
/// A unit with its name, its bias and its place in the layout.
const BYTES_PER_UNIT: f64 = 120.0;

/// Terms of one shape. Each is a product of [slots](Graph::slots) of different units, named in
/// rising order. A run of slots holds whole units.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Block {
    /// Every pair within a run of binary units: (0, 1), (0, 2), …, (1, 2), ….
    Within(Range<u32>),
    /// Every pair between a run of slots and a later run, as a matrix with a row for each slot
    /// of the first.
    Between(Range<u32>, Range<u32>),
    /// Listed pairs.
    Edges(Vec<[u32; 2]>),
    /// Listed products of three or more slots.
    Products(Vec<Vec<u32>>),
}

impl Block {
    /// The number of terms.
    pub fn term_count(&self) -> usize {
        match self {
            Self::Within(run) => run.len() * run.len().saturating_sub(1) / 2,
            Self::Between(rows, columns) => rows.len() * columns.len(),
            Self::Edges(edges) => edges.len(),
            Self::Products(products) => products.len(),
        }
    }

    /// Visits the slots of each term, in the order of the weights.
    #[inline(always)]
    pub fn for_each_term(&self, mut visit: impl FnMut(&[u32])) {
        match self {
            Self::Within(run) => {
                for i in run.clone() {
                    for j in i + 1..run.end {
                        visit(&[i, j]);
                    }
                }
            }
            Self::Between(rows, columns) => {
                for i in rows.clone() {
                    for j in columns.clone() {
                        visit(&[i, j]);
                    }
                }
            }
            Self::Edges(edges) => {
                for edge in edges {
                    visit(edge);
                }
            }
            Self::Products(products) => {
                for product in products {
                    visit(product);
                }
            }
        }
    }

    fn fits(&self, layout: &SlotLayout, slots: u32) -> bool {
        let is_border = |slot: u32| slot == slots || layout.start(layout.unit_of(slot)) == slot;
        let inside = |run: &Range<u32>| {
            run.start <= run.end && run.end <= slots && is_border(run.start) && is_border(run.end)
        };
        let rising = |term: &[u32]| {
            term.iter().all(|&slot| slot < slots)
                && term.is_sorted_by(|&a, &b| layout.unit_of(a) < layout.unit_of(b))
        };
        match self {
            Self::Within(run) => inside(run) && !run.clone().any(|slot| layout.is_indicator(slot)),
            Self::Between(rows, columns) => {
                inside(rows) && inside(columns) && rows.end <= columns.start
            }
            Self::Edges(edges) => edges.iter().all(|edge| rising(edge)),
            Self::Products(products) => products.iter().all(|term| term.len() > 2 && rising(term)),
        }
    }
}

/// Units and terms. Terms are numbered: first each slot's bias, then each block in turn.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Graph {
    units: Vec<Unit>,
    pub(super) layout: SlotLayout,
    blocks: Vec<Block>,
    clauses: Vec<Vec<Literal>>,
}

impl Graph {
    /// Checks the limits on size, that names differ, and that blocks name real units.
    pub fn new(units: Vec<Unit>, mut blocks: Vec<Block>) -> Result<Self> {
        blocks.retain(|block| block.term_count() > 0);
        let layout = SlotLayout::new(&units);
        if !blocks.iter().all(|block| block.fits(&layout, layout.start(units.len()))) {
            return Err(Error::invalid(
                "a term must name different units that exist, in rising order",
            ));
        }
        let graph = Self { units, layout, blocks, clauses: Vec::new() };
        Self::check_size(graph.units.len(), graph.term_count())?;
        if !graph.is_pairwise() {
            graph.check_discrete("a machine with terms of three or more units")?;
        }
        // Names in strictly rising order, as numbered ones are, need no hashing to prove them
        // unique.
        if graph.units.is_sorted_by(|a, b| (a.name.len(), &a.name) < (b.name.len(), &b.name)) {
            return Ok(graph);
        }
        let mut names = HashSet::with_capacity(graph.units.len());
        match graph.units.iter().find(|unit| !names.insert(unit.name.as_str())) {
            Some(unit) => {
                Err(Error::invalid(format!("two units are named {:?}; rename one", unit.name)))
            }
            None => Ok(graph),
        }
    }

    /// Refuses a size past [`MAX_UNITS`] or [`MAX_TERMS`], or units that memory cannot hold,
    /// before anything is allocated for it.
    pub fn check_size(units: usize, terms: usize) -> Result<()> {
        for (count, limit, what) in [(units, MAX_UNITS, "units"), (terms, MAX_TERMS, "terms")] {
            if count > limit {
                return Err(Error::invalid(format!(
                    "{count} {what} is more than the {limit} that a machine can hold in memory"
                )));
            }
        }
        let remedy = "use a smaller one, or a computer with more";
        crate::memory::check(BYTES_PER_UNIT * units as f64, "this machine", remedy)
    }

    /// The units.
    pub fn units(&self) -> &[Unit] {
        &self.units
    }

    /// The terms after the biases.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// Its clauses, which are not among the numbered terms and are never learned.
    pub fn clauses(&self) -> &[Vec<Literal>] {
        &self.clauses
    }

    pub(super) fn set_clauses(&mut self, clauses: Vec<Vec<Literal>>) -> Result<()> {
        if !clauses.is_empty() && !self.is_binary() {
            self.check_discrete("a machine with clauses")?;
            return Err(Error::invalid("a machine with categorical units cannot have clauses"));
        }
        let sound =
            |literal: &Literal| (literal.unit as usize) < self.units.len() && literal.state < 2;
        if !clauses.iter().all(|clause| {
            !clause.is_empty()
                && clause.iter().all(sound)
                && clause.is_sorted_by(|a, b| a.unit < b.unit)
        }) {
            return Err(Error::invalid(
                "a clause must name different units that exist, in rising order",
            ));
        }
        self.clauses = clauses;
        Ok(())
    }

    /// Each block with the numbers of its terms.
    pub(crate) fn numbered_blocks(&self) -> impl Iterator<Item = (&Block, Range<usize>)> {
        self.blocks.iter().scan(self.slot_count(), |next, block| {
            let first = *next;
            *next += block.term_count();
            Some((block, first..*next))
        })
    }

    /// The number of terms, biases included.
    pub fn term_count(&self) -> usize {
        self.blocks.iter().map(Block::term_count).fold(self.slot_count(), usize::saturating_add)
    }

    /// A measure of the memory and work that it takes, in pairs: a product or a clause counts once
    /// for each of its members.
    pub(crate) fn size(&self) -> usize {
        let of_block = |block: &Block| match block {
            Block::Products(products) => products.iter().map(Vec::len).sum(),
            pairs => pairs.term_count(),
        };
        self.blocks.iter().map(of_block).chain(self.clauses.iter().map(Vec::len)).sum()
    }

    /// Visits the number and the slots of each term, biases included.
    #[inline(always)]
    pub fn for_each_term(&self, mut visit: impl FnMut(usize, &[u32])) {
        let mut term = self.slot_count();
        for slot in 0..term {
            visit(slot, &[slot as u32]);
        }
        for block in &self.blocks {
            block.for_each_term(
                #[inline(always)]
                |slots| {
                    visit(term, slots);
                    term += 1;
                },
            );
        }
    }

    /// The numbers of the visible units.
    pub fn visible(&self) -> Vec<usize> {
        (0..self.units.len()).filter(|&unit| !self.units[unit].hidden).collect()
    }

    /// The numbers of the hidden units.
    pub fn hidden(&self) -> Vec<usize> {
        (0..self.units.len()).filter(|&unit| self.units[unit].hidden).collect()
    }
}
