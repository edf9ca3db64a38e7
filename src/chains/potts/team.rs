//! Sixteen chains, one in each lane, and how a unit takes its next state in all of them.

use super::TEAM;
use super::model::{Fields, Model, Tables};
use crate::chains::fixed::Word;
use crate::chains::noise::Noise;
use crate::machine::Graph;
use crate::vector::decay;
use crate::{UNKNOWN, seed};
use fearless_simd::{f32x16, prelude::*};
use rand::RngExt;
use std::ops::Range;

pub(super) struct Team {
    /// Each unit's state in each chain.
    pub cells: Vec<[u8; TEAM]>,
    /// The chains in which each unit is clamped.
    held: Vec<u16>,
    noise: Noise,
}

impl Team {
    pub fn new(graph: &Graph, seed: u64, index: usize) -> Self {
        let mut random = seed::stream(!seed, index as u64);
        let counts = graph.units().iter().map(|unit| unit.state_count() as u8);
        Self {
            cells: counts
                .map(|count| std::array::from_fn(|_| random.random_range(0..count)))
                .collect(),
            held: vec![0; graph.units().len()],
            noise: Noise::new(seed, index),
        }
    }

    pub fn state(&self, lane: usize) -> impl Iterator<Item = u8> {
        self.cells.iter().map(move |cells| cells[lane])
    }

    /// Takes the known cells of sixteen rows, and clamps them if `hold`.
    pub fn write<'a>(&mut self, rows: impl Iterator<Item = &'a [u8]>, hold: bool) {
        self.held.fill(0);
        for (lane, row) in rows.take(TEAM).enumerate() {
            for ((cells, held), &cell) in self.cells.iter_mut().zip(&mut self.held).zip(row) {
                if cell != UNKNOWN {
                    cells[lane] = cell;
                    *held |= u16::from(hold) << lane;
                }
            }
        }
    }

    /// Updates the free units of one panel by the heat-bath rule.
    #[inline(always)]
    pub fn update<S: Simd, W: Word>(
        &mut self,
        simd: S,
        (model, tables): (&Model<W>, &Tables<W>),
        place: usize,
        beta: f64,
        fields: &mut Fields,
    ) {
        let (graph, panel) = (&*model.graph, &tables.panels[place]);
        if self.held[panel.units.clone()].iter().all(|&held| held == u16::MAX) {
            return;
        }
        tables.fields(graph, place, &self.cells, fields);
        let mut flow = self.noise.open(simd);
        for unit in panel.units.clone() {
            let (slots, mut pair) = (graph.slots(unit), [[0.0; TEAM]; 2]);
            let gains = state_gains(fields, &slots, panel.slots.start, &mut pair);
            let next = if beta.is_finite() {
                let total = weigh(simd, gains, &model.base[slots], beta, tables.size);
                let (mut left, mut next) = (flow.uniform() * total, f32x16::splat(simd, 0.0));
                for weights in &gains[..gains.len() - 1] {
                    left -= f32x16::from_slice(simd, weights);
                    next = left.simd_gt(0.0).select(next + 1.0, next);
                }
                next.to_int::<fearless_simd::i32x16<S>>().to_array().map(|state| state as u8)
            } else {
                downhill(gains, self.cells[unit], 1e-6 * tables.step * W::LARGEST)
            };
            match self.held[unit] {
                0 => self.cells[unit] = next,
                held => (0..TEAM)
                    .filter(|lane| held >> lane & 1 == 0)
                    .for_each(|lane| self.cells[unit][lane] = next[lane]),
            }
        }
        self.noise.close(flow);
    }

    /// Writes each slot's chance of being 1, given the other units, for as many chains as `rates` holds.
    #[inline(always)]
    pub fn conditionals<S: Simd, W: Word>(
        &self,
        simd: S,
        (model, tables): (&Model<W>, &Tables<W>),
        rates: &mut [f32],
    ) {
        let (graph, fields) = (&*model.graph, &mut [[0.0; TEAM]; _]);
        for (place, panel) in tables.panels.iter().enumerate() {
            tables.fields(graph, place, &self.cells, fields);
            for unit in panel.units.clone() {
                let (slots, mut pair) = (graph.slots(unit), [[0.0; TEAM]; 2]);
                let gains = state_gains(fields, &slots, panel.slots.start, &mut pair);
                let totals =
                    weigh(simd, gains, &model.base[slots.clone()], 1.0, tables.size).to_array();
                for (lane, rates) in rates.chunks_exact_mut(graph.slot_count()).enumerate() {
                    for (rate, state) in
                        rates[slots.clone()].iter_mut().zip(gains.len() - slots.len()..)
                    {
                        *rate = match self.held[unit] >> lane & 1 {
                            0 => gains[state][lane] / totals[lane],
                            _ => f32::from(usize::from(self.cells[unit][lane]) == state),
                        };
                    }
                }
            }
        }
    }
}

/// What each state of a unit gains. A binary unit's two are put in `pair`.
#[inline(always)]
fn state_gains<'a>(
    fields: &'a mut Fields,
    slots: &Range<usize>,
    first_slot: usize,
    pair: &'a mut [[f32; TEAM]; 2],
) -> &'a mut [[f32; TEAM]] {
    match &mut fields[slots.start - first_slot..slots.end - first_slot] {
        [field] => {
            *pair = [field.map(|field| -field), *field];
            pair
        }
        fields => fields,
    }
}

/// Replaces each state's gain by its weight over the largest, and gives their total.
#[inline(always)]
fn weigh<S: Simd>(
    simd: S,
    gains: &mut [[f32; TEAM]],
    base: &[f32],
    beta: f64,
    size: f64,
) -> f32x16<S> {
    let (own, rest) = ((beta * size).min(1e25) as f32, (1.0 - beta).max(-1e25) as f32);
    let pair = [-base[0], base[0]];
    let mut top = f32x16::splat(simd, f32::MIN);
    for (gains, base) in gains.iter_mut().zip(if base.len() == 1 { &pair } else { base }) {
        let log_weights = f32x16::from_slice(simd, gains).mul_add(own, rest * base);
        top = top.max(log_weights);
        log_weights.store_slice(gains);
    }
    let mut total = f32x16::splat(simd, 0.0);
    for gains in gains {
        let weights = decay(simd, top - f32x16::from_slice(simd, gains));
        total += weights;
        weights.store_slice(gains);
    }
    total
}

/// Zero temperature: the best state, unless the present one is within `slack` of it.
fn downhill(gains: &[[f32; TEAM]], mut states: [u8; TEAM], slack: f32) -> [u8; TEAM] {
    for (lane, state) in states.iter_mut().enumerate() {
        let mut best = gains[usize::from(*state)][lane] + slack;
        for (other, gains) in (0..).zip(gains) {
            if gains[lane] > best {
                (best, *state) = (gains[lane], other);
            }
        }
    }
    states
}
