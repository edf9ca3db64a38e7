//! Contraction: a smaller machine in which units are clamped, or merged into blocks that flip as one.

use crate::machine::{Builder, Literal, Spelling, Unit};
use crate::{Machine, Result, UNKNOWN};

/// The block of a unit that is clamped.
const CLAMPED: u32 = u32::MAX;

pub(in crate::anneal) struct Contraction {
    /// Each unit's block.
    blocks: Vec<u32>,
    /// Each unit's state when its block is on, or the state that it is clamped in.
    states: Vec<u8>,
    count: usize,
}

impl Contraction {
    /// Blocks of binary units, numbered from 0, which are all on in `state`.
    pub fn of_blocks(blocks: Vec<u32>, count: usize, state: &[u8]) -> Self {
        Self { blocks, states: state.to_vec(), count }
    }

    /// Clamps the known cells of a row, and makes each other unit a block of its own.
    pub fn clamping(row: &[u8]) -> Self {
        let mut next = 0..;
        let blocks = row
            .iter()
            .map(|&cell| if cell == UNKNOWN { next.next().unwrap_or(CLAMPED) } else { CLAMPED })
            .collect();
        Self {
            blocks,
            states: row.iter().map(|&cell| if cell == UNKNOWN { 1 } else { cell }).collect(),
            count: next.start as usize,
        }
    }

    /// The machine that has a unit for each block.
    pub fn contract(&self, machine: &Machine) -> Result<Machine> {
        let (graph, mut units) = (machine.graph(), Unit::numbered(self.count, &Spelling::spins()));
        for (unit, &block) in machine.units().iter().zip(&self.blocks) {
            if block != CLAMPED && unit.is_categorical() {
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
                if block == CLAMPED || state.is_none() {
                    weight *= graph.feature(&[slot], &self.states);
                }
                members.extend(
                    (block != CLAMPED).then(|| builder.slot(block as usize, state.unwrap_or(0))),
                );
            }
            builder.add(&members, weight);
        });
        for (clause, &cost) in machine.graph().clauses().iter().zip(machine.clause_costs()) {
            let contracted = |literal: &Literal| {
                let unit = literal.unit as usize;
                Literal {
                    unit: self.blocks[unit],
                    state: u8::from(literal.state == self.states[unit]),
                }
            };
            let (clamped, open): (Vec<_>, Vec<_>) =
                clause.iter().map(contracted).partition(|literal| literal.unit == CLAMPED);
            if clamped.iter().all(|literal| literal.state == 0) {
                builder.add_clause(&open, cost);
            }
        }
        super::stand_in(builder, machine)
    }

    /// The cells of the units that are not clamped, where each is its own block.
    pub fn project(&self, row: &[u8]) -> Vec<u8> {
        let cells = row.iter().zip(&self.blocks);
        cells.filter(|&(_, &block)| block != CLAMPED).map(|(&cell, _)| cell).collect()
    }

    /// The state of all the units, from a state of the blocks.
    pub fn lift(&self, contracted: &[u8]) -> Vec<u8> {
        let state = |(&block, &state): (&u32, &u8)| {
            if block == CLAMPED { state } else { state ^ contracted[block as usize] ^ 1 }
        };
        self.blocks.iter().zip(&self.states).map(state).collect()
    }
}
