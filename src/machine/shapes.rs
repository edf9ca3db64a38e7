//! The usual graphs: complete, of higher order, and layered.

use super::layout::SlotLayout;
use super::{Block, Graph, MAX_TERMS, Unit};
use crate::{Error, Result};
use itertools::Itertools;
use std::collections::HashSet;
use std::ops::Range;

/// The most slots, summed over terms of order 3 and more, that [`Graph::up_to_order`] makes.
const MAX_MEMBERS: usize = 60_000_000;
const FEWER_TERMS: &str = "lower the order, or keep fewer columns";

/// The blocks that join every two of the units. With categorical units there is one for each unit,
/// since a unit's slots are not joined to each other.
pub(super) fn all_pairs(layout: &SlotLayout, units: usize) -> Vec<Block> {
    let end = layout.start(units);
    let to_later = |unit| {
        Block::Between(layout.start(unit)..layout.start(unit + 1), layout.start(unit + 1)..end)
    };
    if layout.is_binary() {
        vec![Block::Within(0..end)]
    } else {
        (0..units).map(to_later).collect()
    }
}

impl Graph {
    /// All pairs of the units.
    pub fn complete(units: Vec<Unit>) -> Result<Self> {
        let blocks = all_pairs(&SlotLayout::new(&units), units.len());
        Self::new(units, blocks)
    }

    /// All terms of up to `order` of the units.
    pub fn up_to_order(units: Vec<Unit>, order: usize) -> Result<Self> {
        // Past this order, any units that there are make too many terms.
        let (count, order) = (units.len(), order.min(units.len()));
        let mut of_order = vec![0.0; order.min(64) + 1];
        of_order[0] = 1.0;
        for unit in &units {
            for size in (1..of_order.len()).rev() {
                of_order[size] += of_order[size - 1] * unit.slot_count() as f64;
            }
        }
        let terms: f64 = of_order[1..].iter().sum();
        let members: f64 = (3..of_order.len()).map(|size| size as f64 * of_order[size]).sum();
        if terms > MAX_TERMS as f64 || members > MAX_MEMBERS as f64 {
            let terms = if terms < 1e15 {
                format!("{terms:.0}")
            } else {
                format!("over {:.0e}", terms.min(1e308) / 2.0)
            };
            return Err(Error::invalid(format!(
                "{count} units have {terms} terms up to order {order}, which do not fit in memory; {FEWER_TERMS}"
            )));
        }
        let products: f64 = of_order.iter().skip(3).sum();
        crate::memory::check(80.0 * products + 4.0 * members, "this machine", FEWER_TERMS)?;
        let layout = SlotLayout::new(&units);
        let mut blocks = if order > 1 { all_pairs(&layout, count) } else { Vec::new() };
        let slots = |unit: usize| layout.start(unit)..layout.start(unit + 1);
        let products = (3..=order)
            .flat_map(|size| (0..count).map(slots).combinations(size))
            .flat_map(|members| members.into_iter().multi_cartesian_product());
        blocks.push(Block::Products(products.collect()));
        Self::new(units, blocks)
    }

    /// Hidden layers of the given sizes above the visible units, each linked to all of the
    /// layer below. One layer makes a restricted machine; more make a deep one.
    pub fn layered(mut units: Vec<Unit>, layers: &[usize]) -> Result<Self> {
        let total = layers.iter().fold(units.len(), |sum, &size| sum.saturating_add(size));
        Self::check_size(total, 0)?;
        let taken: HashSet<String> = units.iter().map(|unit| unit.name.clone()).collect();
        let mut names =
            (1..).map(|number| format!("h{number}")).filter(|name| !taken.contains(name));
        let mut below = 0..units.iter().map(Unit::slot_count).sum::<usize>() as u32;
        let mut blocks = Vec::new();
        for &size in layers {
            units.extend(names.by_ref().take(size).map(Unit::hidden));
            let layer = below.end..below.end + size as u32;
            blocks.push(Block::Between(below, layer.clone()));
            below = layer;
        }
        Self::new(units, blocks)
    }

    /// Whether no term or clause joins more than two units.
    pub fn is_pairwise(&self) -> bool {
        self.clauses().is_empty()
            && !self.blocks().iter().any(|block| matches!(block, Block::Products(_)))
    }

    /// Whether there are hidden units, and every coupling joins one of them to a visible unit.
    pub fn is_restricted(&self) -> bool {
        let mut restricted = !self.hidden().is_empty() && self.clauses().is_empty();
        let is_hidden = |slot: u32| self.units()[self.unit_of(slot)].hidden;
        self.for_each_term(|_, slots| {
            restricted &= match *slots {
                [_] => true,
                [a, b] => is_hidden(a) != is_hidden(b),
                _ => false,
            }
        });
        restricted
    }

    /// The units of each layer, if the graph is a stack of fully connected layers.
    pub fn layers(&self) -> Option<Vec<Range<usize>>> {
        let Some(Block::Between(bottom, _)) = self.blocks().first() else { return None };
        let mut layers = Vec::from_iter(Some(0..bottom.end));
        for block in self.blocks() {
            match block {
                Block::Between(below, above)
                    if layers.last() == Some(below) && above.start == below.end =>
                {
                    layers.push(above.clone());
                }
                _ => return None,
            }
        }
        (layers.last()?.end as usize == self.slot_count() && self.clauses().is_empty())
            .then(|| layers.iter().map(|run| self.units_of(run)).collect())
    }

    pub(crate) fn is_deep(&self) -> bool {
        self.layers().is_some_and(|layers| layers.len() > 2)
    }

    /// Visits the units of the terms after the biases; in a dense block, once for each two units.
    pub(crate) fn for_each_link(&self, mut visit: impl FnMut(&[u32])) {
        let units = |run| self.units_of(run).start as u32..self.units_of(run).end as u32;
        let mut members = Vec::new();
        for block in self.blocks() {
            match block {
                Block::Within(run) => Block::Within(units(run)).for_each_term(&mut visit),
                Block::Between(rows, columns) => {
                    Block::Between(units(rows), units(columns)).for_each_term(&mut visit)
                }
                listed => listed.for_each_term(|slots| {
                    members.clear();
                    members.extend(slots.iter().map(|&slot| self.unit_of(slot) as u32));
                    visit(&members);
                }),
            }
        }
    }

    /// The units of a dense block's run of slots.
    pub(crate) fn units_of(&self, run: &Range<u32>) -> Range<usize> {
        self.unit_of(run.start)..self.unit_of(run.end - 1) + 1
    }
}
