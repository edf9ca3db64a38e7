//! The conditionals of one categorical unit, or of a run of binary ones, over all rows.

use crate::learn::imputation::Imputation;
use crate::machine::{Block, Graph};
use crate::vector::{Aligned, exp_neg, logistic};
use crate::{Machine, States};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use std::ops::Range;

/// So many rows' conditionals are worked out side by side.
const LANES: usize = 16;
const BINARY_WIDTH: usize = 32;

/// Complete rows, each as the slots by which it differs from the usual row, of the commonest states.
pub(super) struct SparseRows {
    usual: Vec<u8>,
    states: States,
    weights: Vec<f32>,
    unusual: Vec<u16>,
    /// Where each row's part of that list begins.
    starts: Vec<usize>,
}

impl SparseRows {
    pub fn new(graph: &Graph, means: &[f64], imputation: &Imputation) -> Self {
        let commonest = |unit: usize| {
            let gains = crate::machine::state_log_weights(&means[graph.slots(unit)]);
            (0..gains.len()).max_by(|&a, &b| gains[a].total_cmp(&gains[b])).unwrap_or(0) as u8
        };
        let usual: Vec<u8> = (0..graph.units().len()).map(commonest).collect();
        let (mut unusual, mut starts) = (Vec::new(), vec![0]);
        for row in imputation.rows.rows() {
            let differing = (0..row.len()).filter(|&unit| row[unit] != usual[unit]);
            unusual.extend(differing.map(|unit| graph.active(unit, row[unit]).0 as u16));
            starts.push(unusual.len());
        }
        Self {
            usual,
            states: imputation.rows.clone(),
            weights: crate::vector::singles(&imputation.weights),
            unusual,
            starts,
        }
    }

    #[inline(always)]
    fn unusual(&self, row: usize) -> &[u16] {
        &self.unusual[self.starts[row]..self.starts[row + 1]]
    }
}

/// One categorical unit or up to [`BINARY_WIDTH`] binary ones, with a column for each of their slots.
pub(super) struct Conditionals {
    units: Range<usize>,
    slots: Range<usize>,
    width: usize,
    /// A row for each slot, and last one for the biases: the weights, and the slopes in them.
    weights: Aligned<f32>,
    slopes: Aligned<f32>,
    /// Listed pairs: the term, the column and the other slot.
    edges: Vec<[u32; 3]>,
    /// Products of more: the term, the column, the other slots, and the slope.
    products: Vec<(usize, usize, Vec<u32>, f64)>,
}

impl Conditionals {
    pub fn all(graph: &Graph) -> Vec<Self> {
        let (mut groups, mut places) = (Vec::<Self>::new(), Vec::new());
        let units = graph.units();
        for run in units
            .chunk_by(|a, b| !a.is_categorical() && !b.is_categorical())
            .flat_map(|run| run.chunks(BINARY_WIDTH))
        {
            let units = places.len()..places.len() + run.len();
            let slots = graph.slots(units.start).start..graph.slots(units.end - 1).end;
            let width = [8, 24, 32, 64]
                .into_iter()
                .find(|&width| width >= slots.len())
                .expect("a unit has at most 64 states");
            let [weights, slopes] =
                [(); 2].map(|()| Aligned::new((graph.slot_count() + 1) * width));
            places.resize(units.end, groups.len());
            groups.push(Self {
                units,
                slots,
                width,
                weights,
                slopes,
                edges: Vec::new(),
                products: Vec::new(),
            });
        }
        for (block, mut terms) in graph
            .numbered_blocks()
            .filter(|(block, _)| matches!(block, Block::Edges(_) | Block::Products(_)))
        {
            block.for_each_term(|slots| {
                let term = terms.next().unwrap_or_default();
                for &slot in slots {
                    let own = &mut groups[places[graph.unit_of(slot)]];
                    let column = slot as usize - own.slots.start;
                    match slots.iter().copied().filter(|&other| other != slot).collect::<Vec<_>>() {
                        other if other.len() == 1 => {
                            own.edges.push([term as u32, column as u32, other[0]])
                        }
                        others => own.products.push((term, column, others, 0.0)),
                    }
                }
            });
        }
        groups
    }

    pub fn work(&self, rows: &SparseRows) -> f64 {
        let per_row = 3 * self.width + 10 * self.products.len();
        (rows.unusual.len() * (8 + self.width) / 16
            + rows.weights.len() * per_row
            + 4 * self.weights.len()) as f64
    }

    /// Visits each bias and pair term of these units' slots, with its place in the tables.
    #[inline(always)]
    fn for_each_cell(&self, graph: &Graph, mut visit: impl FnMut(usize, usize)) {
        let place = |own: usize, other: usize| other * self.width + own - self.slots.start;
        self.slots.clone().for_each(|slot| visit(slot, place(slot, graph.slot_count())));
        self.edges.iter().for_each(|&[term, column, other]| {
            visit(term as usize, other as usize * self.width + column as usize)
        });
        graph.for_each_dense_row(
            #[inline(always)]
            |row, columns, first| {
                if self.slots.contains(&row) {
                    columns
                        .clone()
                        .zip(first..)
                        .for_each(|(other, term)| visit(term, place(row, other)));
                }
                for own in self.slots.start.max(columns.start)..self.slots.end.min(columns.end) {
                    visit(first + own - columns.start, place(own, row));
                }
            },
        );
    }

    /// Adds the slopes that [`evaluate`](Self::evaluate) found.
    pub fn add_gradient(&self, graph: &Graph, gradient: &mut [f64]) {
        let slopes = &self.slopes[..];
        self.for_each_cell(graph, |term, cell| gradient[term] += f64::from(slopes[cell]));
        self.products.iter().for_each(|(term, .., slope)| gradient[*term] += slope);
    }

    /// Gives the weighted sum of the log conditionals, and keeps its slopes.
    pub fn evaluate(&mut self, machine: &Machine, rows: &SparseRows) -> f64 {
        let mut table = std::mem::replace(&mut self.weights, Aligned::new(0));
        let cells = &mut table[..];
        cells.fill(0.0);
        self.for_each_cell(machine.graph(), |term, cell| {
            cells[cell] += machine.weights()[term] as f32
        });
        self.weights = table;
        self.slopes.fill(0.0);
        self.products.iter_mut().for_each(|product| product.3 = 0.0);
        dispatch!(Level::new(), simd => match self.width {
            8 => self.pass::<_, 8>(simd, machine, rows),
            24 => self.pass::<_, 24>(simd, machine, rows),
            32 => self.pass::<_, 32>(simd, machine, rows),
            _ => self.pass::<_, 64>(simd, machine, rows),
        })
    }

    #[inline(always)]
    fn pass<S: Simd, const WIDTH: usize>(
        &mut self,
        simd: S,
        machine: &Machine,
        rows: &SparseRows,
    ) -> f64 {
        let graph = machine.graph();
        let (weights, slopes) =
            (self.weights.as_chunks_mut::<WIDTH>().0, self.slopes.as_chunks_mut::<WIDTH>().0);
        let usual_fields = measure_from_usual(graph, &rows.usual, weights);
        let categorical = graph.state_of(self.slots.start as u32).is_some();
        let (mut log_sum, mut totals) = (0.0, [0.0; WIDTH]);
        for first in (0..rows.weights.len()).step_by(LANES) {
            let group = first..rows.weights.len().min(first + LANES);
            let mut fields = [[0.0; WIDTH]; LANES];
            for (fields, row) in fields.iter_mut().zip(group.clone()) {
                let mut sums = usual_fields;
                for &slot in rows.unusual(row) {
                    let weights = &weights[usize::from(slot)];
                    sums = std::array::from_fn(|column| sums[column] + weights[column]);
                }
                *fields = sums;
                for (term, column, others, _) in &self.products {
                    fields[*column] += (machine.weights()[*term]
                        * graph.feature(others, rows.states.row(row)))
                        as f32;
                }
            }
            for (residuals, row) in fields.iter_mut().zip(group.clone()).filter(|_| !categorical) {
                let states = &rows.states.row(row)[self.units.clone()];
                log_sum += binary_residuals(simd, residuals, states, rows.weights[row]);
            }
            if categorical {
                let states = group.clone().map(|row| rows.states.row(row)[self.units.start]);
                log_sum += categorical_residuals(
                    simd,
                    &mut fields,
                    self.slots.len(),
                    states,
                    &rows.weights[group.clone()],
                );
            }
            let mut part = [0.0; WIDTH];
            for (&residuals, row) in fields.iter().zip(group) {
                part = std::array::from_fn(|column| part[column] + residuals[column]);
                for &slot in rows.unusual(row) {
                    let slopes = &mut slopes[usize::from(slot)];
                    *slopes = std::array::from_fn(|column| slopes[column] + residuals[column]);
                }
                for (_, column, others, slope) in &mut self.products {
                    *slope +=
                        f64::from(residuals[*column]) * graph.feature(others, rows.states.row(row));
                }
            }
            totals.iter_mut().zip(part).for_each(|(total, part)| *total += f64::from(part));
        }
        restore_usual(graph, &rows.usual, totals.map(|total| total as f32), slopes);
        log_sum
    }
}

/// Turns each slot's weights into what its state adds over the usual one; gives the usual fields.
#[inline(always)]
fn measure_from_usual<const WIDTH: usize>(
    graph: &Graph,
    usual: &[u8],
    weights: &mut [[f32; WIDTH]],
) -> [f32; WIDTH] {
    let mut fields = weights[graph.slot_count()];
    for (unit, &state) in usual.iter().enumerate() {
        let (slot, value) = graph.active(unit, state);
        let own = weights[slot].map(|weight| value as f32 * weight);
        fields = std::array::from_fn(|column| fields[column] + own[column]);
        match &mut weights[graph.slots(unit)] {
            [row] => *row = own.map(|weight| -2.0 * weight),
            rows => rows
                .iter_mut()
                .for_each(|row| *row = std::array::from_fn(|column| row[column] - own[column])),
        }
    }
    fields
}

/// The same change for slopes, the other way, given the sum of all rows' residuals.
#[inline(always)]
fn restore_usual<const WIDTH: usize>(
    graph: &Graph,
    usual: &[u8],
    totals: [f32; WIDTH],
    slopes: &mut [[f32; WIDTH]],
) {
    slopes[graph.slot_count()] = totals;
    for (unit, &state) in usual.iter().enumerate() {
        let ((slot, value), slots) = (graph.active(unit, state), graph.slots(unit));
        let times = if slots.len() == 1 { 2.0 } else { 1.0 };
        let less = |left: [f32; WIDTH], row: &[f32; WIDTH]| {
            std::array::from_fn(|column| left[column] - times * row[column])
        };
        slopes[slot] = slopes[slots].iter().fold(totals, less).map(|slope| value as f32 * slope);
    }
}

/// Replaces one row's fields by its weighted values less their conditional means, and gives the
/// weighted sum of the log conditionals.
#[inline(always)]
fn binary_residuals<S: Simd, const WIDTH: usize>(
    simd: S,
    fields: &mut [f32; WIDTH],
    states: &[u8],
    weight: f32,
) -> f64 {
    // log σ(a) = min(a, 0) − log(1 + e^(−|a|)), and all the logs are taken as one.
    let (mut spins, mut padded) = ([0.0; BINARY_WIDTH], [0.0; BINARY_WIDTH]);
    spins.iter_mut().zip(states).for_each(|(spin, &state)| *spin = 2.0 * f32::from(state) - 1.0);
    padded.iter_mut().zip(&*fields).for_each(|(padded, field)| *padded = *field);
    let (mut sums, mut excess) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 1.0));
    for (fields, spins) in
        padded.chunks_exact_mut(16).zip(spins.chunks_exact(16)).take(WIDTH.div_ceil(16))
    {
        let spins = f32x16::from_slice(simd, spins);
        let agreement = f32x16::from_slice(simd, fields) * spins * 2.0;
        sums += agreement.min(0.0);
        excess = excess.mul_add(exp_neg(simd, agreement.abs()) * spins.abs(), excess);
        (logistic(simd, -agreement) * spins * (2.0 * weight)).store_slice(fields);
    }
    fields.iter_mut().zip(padded).for_each(|(field, residual)| *field = residual);
    let [a, b, c, d] =
        [0, 4, 8, 12].map(|first| excess.to_array()[first..first + 4].iter().product::<f32>());
    f64::from(weight) * f64::from(sums.reduce_sum() - ((a * b) * (c * d)).ln())
}

/// The same for one categorical unit, in up to sixteen rows at once.
#[inline(always)]
fn categorical_residuals<S: Simd, const WIDTH: usize>(
    simd: S,
    fields: &mut [[f32; WIDTH]; LANES],
    count: usize,
    states: impl Iterator<Item = u8>,
    weights: &[f32],
) -> f64 {
    let (mut across, mut tops) = ([[0.0; LANES]; WIDTH], f32x16::splat(simd, f32::MIN));
    let across = &mut across[..count.min(WIDTH)];
    for (column, across) in across.iter_mut().enumerate() {
        *across = std::array::from_fn(|lane| fields[lane][column]);
        tops = tops.max(f32x16::from_slice(simd, across));
    }
    let mut totals = f32x16::splat(simd, 0.0);
    for across in &mut *across {
        let odds = exp_neg(simd, tops - f32x16::from_slice(simd, across));
        totals += odds;
        odds.store_slice(across);
    }
    let (mut log_sum, tops, totals) = (0.0, tops.to_array(), totals.to_array());
    for (lane, (state, &weight)) in states.zip(weights).enumerate() {
        let (fields, state) = (&mut fields[lane], usize::from(state));
        log_sum += f64::from(weight * (fields[state] - tops[lane] - totals[lane].ln()));
        let share = -weight / totals[lane];
        fields.iter_mut().zip(&*across).for_each(|(field, odds)| *field = share * odds[lane]);
        fields[state] += weight;
    }
    log_sum
}
