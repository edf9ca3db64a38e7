//! A smaller machine in which units are held, or move together in blocks. Energies are unchanged.

use crate::machine::{Builder, Literal, Origin, Spelling, Unit};
use crate::{Machine, Result, UNKNOWN};

/// The block of a unit that is held.
const HELD: u32 = u32::MAX;

pub(super) struct Folding {
    /// Each unit's block.
    blocks: Vec<u32>,
    /// Each unit's state when its block is on, or for good if it is held.
    states: Vec<u8>,
    count: usize,
}

impl Folding {
    /// Blocks of binary units, numbered from 0, which are all on in `state`.
    pub fn into_blocks(blocks: Vec<u32>, count: usize, state: &[u8]) -> Self {
        Self { blocks, states: state.to_vec(), count }
    }

    /// Holds the known cells of a row, and leaves each other unit a block of its own.
    pub fn holding(row: &[u8]) -> Self {
        let mut next = 0..;
        let blocks = row
            .iter()
            .map(|&cell| if cell == UNKNOWN { next.next().unwrap_or(HELD) } else { HELD })
            .collect();
        Self {
            blocks,
            states: row.iter().map(|&cell| if cell == UNKNOWN { 1 } else { cell }).collect(),
            count: next.start as usize,
        }
    }

    pub fn fold(&self, machine: &Machine) -> Result<Machine> {
        let (graph, mut units) = (machine.graph(), Unit::numbered(self.count, &Spelling::spins()));
        for (unit, &block) in machine.units().iter().zip(&self.blocks) {
            if block != HELD && unit.is_categorical() {
                units[block as usize].spelling = unit.spelling.clone();
            }
        }
        let (mut builder, mut members) = (Builder::new(units), Vec::new());
        builder.add_offset(machine.offset());
        graph.for_each_term(|term, slots| {
            let mut weight = machine.weights()[term];
            members.clear();
            for &slot in slots {
                let (block, state) = (self.blocks[graph.unit_of(slot)], graph.state_of(slot));
                if block == HELD || state.is_none() {
                    weight *= graph.feature(&[slot], &self.states);
                }
                members.extend(
                    (block != HELD).then(|| builder.slot(block as usize, state.unwrap_or(0))),
                );
            }
            builder.add(&members, weight);
        });
        for (clause, &cost) in machine.graph().clauses().iter().zip(machine.clause_costs()) {
            let folded = |literal: &Literal| {
                let unit = literal.unit as usize;
                Literal {
                    unit: self.blocks[unit],
                    state: u8::from(literal.state == self.states[unit]),
                }
            };
            let (held, open): (Vec<_>, Vec<_>) =
                clause.iter().map(folded).partition(|literal| literal.unit == HELD);
            if held.iter().all(|literal| literal.state == 0) {
                builder.add_clause(&open, cost);
            }
        }
        let mut folded = builder.build()?;
        folded.origin = Origin { hard_cost: machine.origin.hard_cost, ..Origin::default() };
        Ok(folded)
    }

    /// The cells of the units that are not held, where each is its own block.
    pub fn project(&self, row: &[u8]) -> Vec<u8> {
        row.iter()
            .zip(&self.blocks)
            .filter(|&(_, &block)| block != HELD)
            .map(|(&cell, _)| cell)
            .collect()
    }

    pub fn unfold(&self, folded: &[u8]) -> Vec<u8> {
        let state = |(&block, &state): (&u32, &u8)| {
            if block == HELD { state } else { state ^ folded[block as usize] ^ 1 }
        };
        self.blocks.iter().zip(&self.states).map(state).collect()
    }
}
