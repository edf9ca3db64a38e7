//! The weights, and for each independent set a table of them in fixed point.

use super::GROUP;
use super::partition::{self, DenseRows, IndependentSet, NEGATED, NO_TERM};
use crate::Machine;
use crate::chains::ReferenceDistribution;
use crate::chains::fixed::Fixed;
use crate::machine::{Graph, MAX_STATES};
use crate::vector::Aligned;
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;
use std::sync::Arc;

/// Each unit's state in each chain of a replica group.
type Cells = [[u8; GROUP]];
/// A number for each slot of an independent set, in each chain of a replica group.
pub(super) type SetFields = [[f32; GROUP]; MAX_STATES];

pub(super) struct PottsModel<W> {
    pub graph: Arc<Graph>,
    pub weights: Vec<f64>,
    pub offset: f64,
    pub reference: Vec<f32>,
    pub dense_rows: Vec<DenseRows>,
    /// Made by the first sweep, since chains that only sum terms need none.
    pub tables: Option<WeightTables<W>>,
    /// Counts changes of weights, from 1.
    pub version: u64,
    pub level: Level,
    pub sweep_work: f64,
}

/// A field is `size · (bias + step · Σ row)`, with a row for the state of each source.
pub(super) struct WeightTables<W> {
    pub sets: Vec<IndependentSet>,
    rows: Vec<Aligned<W>>,
    /// The weights over `size`, which keeps f32 in range, and last a zero.
    scaled: Vec<f32>,
    pub size: f64,
    pub step: f32,
    pub version: u64,
}

impl<W: Fixed> PottsModel<W> {
    pub fn new(machine: &Machine, reference: Option<&ReferenceDistribution>, level: Level) -> Self {
        let graph = machine.graph();
        Self {
            graph: graph.clone(),
            weights: machine.weights().to_vec(),
            offset: machine.offset(),
            reference: reference.map_or(vec![0.0; graph.slot_count()], |reference| {
                crate::vector::singles(reference.biases())
            }),
            dense_rows: partition::dense_rows(graph),
            tables: None,
            version: 1,
            level,
            sweep_work: super::sweep_work(graph),
        }
    }

    /// Brings the tables up to date with the weights.
    pub fn prepare(&mut self) {
        let tables = self.tables.get_or_insert_with(|| WeightTables::new(&self.graph));
        if tables.version != self.version {
            tables.version = self.version;
            tables.load(&self.graph, &self.weights, self.level);
        }
    }
}

/// The numbers in a row: whole vectors, and whole cache lines where that costs little.
fn stride<W>(set: &IndependentSet) -> usize {
    match set.slots.len() {
        ..=8 => 8,
        9..=24 if size_of::<W>() > 2 => 24,
        9..=32 => 32,
        _ => 64,
    }
}

impl<W: Fixed> WeightTables<W> {
    fn new(graph: &Graph) -> Self {
        let sets = partition::sets(graph);
        let rows = sets.iter().map(|set| Aligned::new(set.rows * stride::<W>(set))).collect();
        Self { sets, rows, scaled: Vec::new(), size: 1.0, step: 1.0, version: 0 }
    }

    fn load(&mut self, graph: &Graph, weights: &[f64], level: Level) {
        let Self { sets, rows, scaled, size, step, .. } = self;
        let larger = |top: f64, weight: &f64| if weight.abs() > top { weight.abs() } else { top };
        *size = weights.iter().fold(f64::MIN_POSITIVE, larger);
        let shrink = size.recip();
        scaled.clear();
        scaled.extend(weights.iter().map(|weight| (weight * shrink) as f32).chain([0.0]));
        let largest_field =
            sets.par_iter().map(|set| largest_field(graph, set, scaled)).reduce(|| 1e-20, f32::max);
        // A power of two keeps ties between small multiples of one weight.
        let room = W::LARGEST - (graph.units().len() as f32).min(W::LARGEST / 2.0);
        *step = (largest_field / room).log2().ceil().exp2();
        let gain = step.recip();
        sets.par_iter().zip(rows).for_each(|(set, rows)| {
            let cells = set.cells.chunks_exact(set.slots.len());
            dispatch!(level, _ => for (row, cells) in rows.chunks_exact_mut(stride::<W>(set)).zip(cells) {
                row.iter_mut().zip(cells).for_each(|(word, &cell)| *word = W::nearest(gain * weight_in(cell, scaled)));
            });
        });
    }

    /// Writes a set's local fields, over `size`, given each unit's states in a replica group.
    #[inline(always)]
    pub fn fields(&self, graph: &Graph, place: usize, cells: &Cells, fields: &mut SetFields) {
        let set = &self.sets[place];
        match stride::<W>(set) {
            8 => self.add_up::<8>(place, cells, fields),
            24 => self.add_up::<24>(place, cells, fields),
            32 => self.add_up::<32>(place, cells, fields),
            _ => self.add_up::<64>(place, cells, fields),
        }
        for (fields, bias) in fields.iter_mut().zip(&self.scaled[set.slots.clone()]) {
            *fields = fields.map(|sum| sum * self.step + bias);
        }
        for (column, term, others) in &set.others {
            let features = features(graph, others, cells);
            crate::vector::add_multiple(&mut fields[*column], self.scaled[*term], &features);
        }
    }

    #[inline(always)]
    fn add_up<const WIDTH: usize>(&self, place: usize, cells: &Cells, fields: &mut SetFields) {
        // So many chains' sums stay in registers.
        const UNROLLED: usize = 4;
        let (set, rows) = (&self.sets[place], self.rows[place].as_chunks::<WIDTH>().0);
        let mut all = [[W::default(); WIDTH]; GROUP];
        for (quarter, all) in all.as_chunks_mut::<UNROLLED>().0.iter_mut().enumerate() {
            let mut sums = [[W::default(); WIDTH]; UNROLLED];
            for &[unit, first] in &set.sources {
                let states = &cells[unit as usize].as_chunks::<UNROLLED>().0[quarter];
                for (sums, &state) in sums.iter_mut().zip(states) {
                    let row = &rows[first as usize + usize::from(state)];
                    *sums = std::array::from_fn(|column| sums[column].plus(row[column]));
                }
            }
            *all = sums;
        }
        for (column, fields) in fields.iter_mut().enumerate().take(set.slots.len().min(WIDTH)) {
            *fields = std::array::from_fn(|lane| all[lane][column].float());
        }
    }
}

#[inline(always)]
fn weight_in(cell: u32, scaled: &[f32]) -> f32 {
    let weight = scaled[((cell & NO_TERM) as usize).min(scaled.len() - 1)];
    f32::from_bits(weight.to_bits() ^ (cell & NEGATED))
}

/// The largest local field, less the bias, that a slot of the set can have.
fn largest_field(graph: &Graph, set: &IndependentSet, scaled: &[f32]) -> f32 {
    let (width, mut bounds) = (set.slots.len(), [0f32; MAX_STATES]);
    for &[unit, first] in &set.sources {
        let mut tops = [0u32; MAX_STATES];
        let rows = set.cells[first as usize * width..].chunks_exact(width);
        for cells in rows.take(graph.units()[unit as usize].state_count()) {
            for (top, &cell) in tops.iter_mut().zip(cells) {
                *top = (*top).max(weight_in(cell, scaled).abs().to_bits());
            }
        }
        bounds.iter_mut().zip(tops).for_each(|(bound, top)| *bound += f32::from_bits(top));
    }
    bounds.into_iter().fold(0.0, f32::max)
}

/// The product of some slots in each chain of a replica group.
#[inline(always)]
pub(super) fn features(graph: &Graph, slots: &[u32], cells: &Cells) -> [f32; GROUP] {
    let mut features = [1.0; GROUP];
    for &slot in slots {
        let (one, otherwise) = graph.state_of(slot).map_or((1, -1.0), |state| (state, 0.0));
        for (feature, &cell) in features.iter_mut().zip(&cells[graph.unit_of(slot)]) {
            *feature *= if cell == one { 1.0 } else { otherwise };
        }
    }
    features
}
