//! The weights, and each panel's table of them in fixed point.

use super::TEAM;
use super::wiring::{self, NEGATED, NO_TERM, Panel, Strip};
use crate::Machine;
use crate::chains::ReferenceDistribution;
use crate::chains::fixed::Word;
use crate::machine::{Graph, MAX_STATES};
use crate::vector::Aligned;
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;
use std::sync::Arc;

/// A number for each slot of a panel, in each chain of a team.
pub(super) type Fields = [[f32; TEAM]; MAX_STATES];

pub(super) struct Model<W> {
    pub graph: Arc<Graph>,
    pub weights: Vec<f64>,
    pub offset: f64,
    pub base: Vec<f32>,
    pub strips: Vec<Strip>,
    /// Made by the first sweep, since chains that only count terms need none.
    pub tables: Option<Tables<W>>,
    /// Counts changes of weights, from 1.
    pub edition: u64,
    pub level: Level,
    pub sweep_work: f64,
}

/// A field is `size · (bias + step · Σ row)`, with a row for the state of each source.
pub(super) struct Tables<W> {
    pub panels: Vec<Panel>,
    rows: Vec<Aligned<W>>,
    /// The weights over `size`, which keeps f32 in range, and last a zero.
    scaled: Vec<f32>,
    pub size: f64,
    pub step: f32,
    pub edition: u64,
}

impl<W: Word> Model<W> {
    pub fn new(machine: &Machine, base: Option<&ReferenceDistribution>, level: Level) -> Self {
        let graph = machine.graph();
        Self {
            graph: graph.clone(),
            weights: machine.weights().to_vec(),
            offset: machine.offset(),
            base: base.map_or(vec![0.0; graph.slot_count()], |base| {
                crate::vector::singles(base.biases())
            }),
            strips: wiring::strips(graph),
            tables: None,
            edition: 1,
            level,
            sweep_work: super::sweep_work(graph),
        }
    }

    /// Brings the tables up to date with the weights.
    pub fn prepare(&mut self) {
        let tables = self.tables.get_or_insert_with(|| Tables::new(&self.graph));
        if tables.edition != self.edition {
            tables.edition = self.edition;
            tables.load(&self.graph, &self.weights, self.level);
        }
    }
}

/// The numbers in a row: whole vectors, and whole cache lines where that costs little.
fn stride<W>(panel: &Panel) -> usize {
    match panel.slots.len() {
        ..=8 => 8,
        9..=24 if size_of::<W>() > 2 => 24,
        9..=32 => 32,
        _ => 64,
    }
}

impl<W: Word> Tables<W> {
    fn new(graph: &Graph) -> Self {
        let panels = wiring::panels(graph);
        let rows =
            panels.iter().map(|panel| Aligned::new(panel.rows * stride::<W>(panel))).collect();
        Self { panels, rows, scaled: Vec::new(), size: 1.0, step: 1.0, edition: 0 }
    }

    fn load(&mut self, graph: &Graph, weights: &[f64], level: Level) {
        let Self { panels, rows, scaled, size, step, .. } = self;
        let larger = |top: f64, weight: &f64| if weight.abs() > top { weight.abs() } else { top };
        *size = weights.iter().fold(f64::MIN_POSITIVE, larger);
        let shrink = size.recip();
        scaled.clear();
        scaled.extend(weights.iter().map(|weight| (weight * shrink) as f32).chain([0.0]));
        let reach =
            panels.par_iter().map(|panel| reach(graph, panel, scaled)).reduce(|| 1e-20, f32::max);
        // A power of two keeps ties between small multiples of one weight.
        let room = W::LARGEST - (graph.units().len() as f32).min(W::LARGEST / 2.0);
        *step = (reach / room).log2().ceil().exp2();
        let gain = step.recip();
        panels.par_iter().zip(rows).for_each(|(panel, rows)| {
            let cells = panel.cells.chunks_exact(panel.slots.len());
            dispatch!(level, _ => for (row, cells) in rows.chunks_exact_mut(stride::<W>(panel)).zip(cells) {
                row.iter_mut().zip(cells).for_each(|(word, &cell)| *word = W::nearest(gain * weight_in(cell, scaled)));
            });
        });
    }

    /// Writes a panel's fields, over `size`, given each unit's states in a team.
    #[inline(always)]
    pub fn fields(&self, graph: &Graph, place: usize, cells: &[[u8; TEAM]], fields: &mut Fields) {
        let panel = &self.panels[place];
        match stride::<W>(panel) {
            8 => self.add_up::<8>(place, cells, fields),
            24 => self.add_up::<24>(place, cells, fields),
            32 => self.add_up::<32>(place, cells, fields),
            _ => self.add_up::<64>(place, cells, fields),
        }
        for (fields, bias) in fields.iter_mut().zip(&self.scaled[panel.slots.clone()]) {
            *fields = fields.map(|sum| sum * self.step + bias);
        }
        for (column, term, others) in &panel.others {
            let features = features(graph, others, cells);
            crate::vector::add_multiple(&mut fields[*column], self.scaled[*term], &features);
        }
    }

    #[inline(always)]
    fn add_up<const WIDTH: usize>(&self, place: usize, cells: &[[u8; TEAM]], fields: &mut Fields) {
        // So many chains' sums stay in registers.
        const ABREAST: usize = 4;
        let (panel, rows) = (&self.panels[place], self.rows[place].as_chunks::<WIDTH>().0);
        let mut all = [[W::default(); WIDTH]; TEAM];
        for (group, all) in all.as_chunks_mut::<ABREAST>().0.iter_mut().enumerate() {
            let mut sums = [[W::default(); WIDTH]; ABREAST];
            for &[unit, first] in &panel.sources {
                let states = &cells[unit as usize].as_chunks::<ABREAST>().0[group];
                for (sums, &state) in sums.iter_mut().zip(states) {
                    let row = &rows[first as usize + usize::from(state)];
                    *sums = std::array::from_fn(|column| sums[column].plus(row[column]));
                }
            }
            *all = sums;
        }
        for (column, fields) in fields.iter_mut().enumerate().take(panel.slots.len().min(WIDTH)) {
            *fields = std::array::from_fn(|lane| all[lane][column].float());
        }
    }
}

#[inline(always)]
fn weight_in(cell: u32, scaled: &[f32]) -> f32 {
    let weight = scaled[((cell & NO_TERM) as usize).min(scaled.len() - 1)];
    f32::from_bits(weight.to_bits() ^ (cell & NEGATED))
}

/// The largest sum of rows that a slot of the panel can have.
fn reach(graph: &Graph, panel: &Panel, scaled: &[f32]) -> f32 {
    let (width, mut reaches) = (panel.slots.len(), [0f32; MAX_STATES]);
    for &[unit, first] in &panel.sources {
        let mut tops = [0u32; MAX_STATES];
        let rows = panel.cells[first as usize * width..].chunks_exact(width);
        for cells in rows.take(graph.units()[unit as usize].state_count()) {
            for (top, &cell) in tops.iter_mut().zip(cells) {
                *top = (*top).max(weight_in(cell, scaled).abs().to_bits());
            }
        }
        reaches.iter_mut().zip(tops).for_each(|(reach, top)| *reach += f32::from_bits(top));
    }
    reaches.into_iter().fold(0.0, f32::max)
}

/// The product of some slots in each chain of a team.
#[inline(always)]
pub(super) fn features(graph: &Graph, slots: &[u32], cells: &[[u8; TEAM]]) -> [f32; TEAM] {
    let mut features = [1.0; TEAM];
    for &slot in slots {
        let (one, otherwise) = graph.state_of(slot).map_or((1, -1.0), |state| (state, 0.0));
        for (feature, &cell) in features.iter_mut().zip(&cells[graph.unit_of(slot)]) {
            *feature *= if cell == one { 1.0 } else { otherwise };
        }
    }
    features
}
