//! Sums over a batch's units, which are energies and log weights, and over chains, for the terms.

use super::batch::{Batch, QUARTERS, lanes, load, mask};
use super::laws;
use super::model::Model;
use crate::chains::BATCH;
use crate::machine::{Kind, MAX_STATES};
use crate::vector::single_dot;
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use fearless_simd::{dispatch, f32x16, prelude::*};
use itertools::izip;
use rayon::prelude::*;

/// The rows of a dense block that one thread takes at a time.
const BAND: usize = 256;

impl Batch {
    /// Each chain's log weight at β or, unless it `is_marginal`, its energy's part of that: with
    /// no multiplicities, and no unit summed out.
    pub fn log_weights(&mut self, model: &Model, beta: f64, is_marginal: bool) -> [f64; BATCH] {
        let (mut sums, beta) = ([-beta * model.offset; BATCH], beta as f32);
        for (number, group) in model.groups.iter().enumerate() {
            if group.is_summed_out {
                self.refresh(model, number);
            } else if self.fresh.is_some_and(|(_, fresh)| fresh == number) {
                self.fresh = None;
            }
            dispatch!(model.level, simd => {
                let mut scratch = [f32x16::splat(simd, 0.0); MAX_STATES];
                for &unit in &group.units {
                    let site = &model.sites[unit];
                    // Each coupling counts at one of its ends, and at a summed-out end if it has one.
                    for slot in site.slots.clone().filter(|_| !group.is_summed_out) {
                        match model.dense.is_empty() {
                            true => self.sum_links(simd, model, slot, |other| other < slot && !model.is_summed_out[other]),
                            false => self.fields[slot * BATCH..][..BATCH].fill(model.weights[slot]),
                        }
                    }
                    let open = if is_marginal && group.is_summed_out { self.free[unit] } else { 0 };
                    self.add_log_weights(model, (unit, open), beta, &mut scratch, &mut sums);
                    if is_marginal && !site.log_multiplicities.is_empty() {
                        for (lane, &count) in lanes(&self.values, site.slots.start).iter().enumerate() {
                            let ways = site.log_multiplicities.get(count as usize).filter(|_| open >> lane & 1 == 0);
                            sums[lane] += f64::from(*ways.unwrap_or(&0.0));
                        }
                    }
                }
            });
        }
        sums
    }

    /// Adds what a unit gains from its fields, or its log partition function in the lanes that are `open`.
    #[inline(always)]
    fn add_log_weights<S: Simd>(
        &self,
        model: &Model,
        (unit, open): (usize, u64),
        beta: f32,
        scratch: &mut [f32x16<S>; MAX_STATES],
        sums: &mut [f64; BATCH],
    ) {
        let (site, simd) = (&model.sites[unit], scratch[0].simd);
        let (first, precision) = (site.slots.start, beta.max(1.0) * site.precision);
        let log_deviation = if open == 0 { 0.0 } else { model.deviations[first].ln() };
        for quarter in 0..QUARTERS {
            self.temper(simd, model, (site, quarter), beta, scratch);
            let mut part = f32x16::splat(simd, 0.0);
            for (field, slot) in scratch.iter().zip(site.slots.clone()) {
                let value = load(simd, lanes(&self.values, slot), quarter);
                part = value.mul_add(-0.5 * precision, *field).mul_add(value, part);
            }
            if open != 0 {
                if site.kind == Kind::Real && beta < 1.0 {
                    // The log partition function is quadratic in the field, and is to be linear in β.
                    let field = load(simd, lanes(&self.fields, first), quarter);
                    let of_reference = (1.0 - beta) * model.reference[first].powi(2);
                    scratch[0] = (field * field).mul_add(beta, of_reference).sqrt();
                }
                let whole =
                    laws::means(simd, site.kind, &mut scratch[..site.slots.len()], precision);
                part = mask(simd, open, quarter).select(whole + log_deviation as f32, part);
            }
            for (sum, part) in sums[16 * quarter..][..16].iter_mut().zip(part.to_array()) {
                *sum += f64::from(part);
            }
        }
    }
}

/// Each slot's values in some chains, in the machine's own units, and those times the chains' weights.
#[derive(Default)]
pub(super) struct Columns {
    plain: Vec<f32>,
    weighted: Vec<f32>,
}

impl Columns {
    /// Adds the terms' sums, and those of `−x²/2` for any precisions after them. A stack's top layer
    /// counts by its conditional means, if it is hidden.
    pub fn add_sums(
        &mut self,
        model: &Model,
        batches: &mut [Batch],
        weights: &[f32],
        sums: &mut [f32],
    ) {
        let (count, slots, graph) = (weights.len(), model.deviations.len(), &model.graph);
        let Self { plain, weighted } = self;
        plain.resize(count * slots, 0.0);
        weighted.resize(count * slots, 0.0);
        for (batch, first, weights) in izip!(batches, (0..).step_by(BATCH), weights.chunks(BATCH)) {
            for (number, group) in model.groups.iter().enumerate() {
                let is_top = number > 0 && number == model.dense.len();
                let is_averaged =
                    is_top && group.units.iter().all(|&unit| graph.units()[unit].hidden);
                batch.for_each_mean(model, number, is_averaged, |slot, values| {
                    let (at, deviation) = (slot * count + first, model.deviations[slot] as f32);
                    let places = plain[at..].iter_mut().zip(&mut weighted[at..]);
                    for ((plain, weighted), (value, weight)) in
                        places.zip(values.iter().zip(weights))
                    {
                        *plain = value * deviation;
                        *weighted = value * deviation * weight;
                    }
                });
            }
        }
        let [plain, weighted] = [plain, weighted].map(|numbers| &numbers[..]);
        let of = |slot: usize| slot * count..(slot + 1) * count;
        let (terms, squares) = sums.split_at_mut(model.weights.len());
        dispatch!(model.level, simd => {
            for (slot, sum) in terms[..slots].iter_mut().enumerate() {
                *sum += single_dot(simd, &plain[of(slot)], weights);
            }
            for (sum, slot) in squares.iter_mut().zip(graph.real_visible().map(|unit| graph.slots(unit).start)) {
                *sum -= 0.5 * single_dot(simd, &plain[of(slot)], &weighted[of(slot)]);
            }
        });
        if model.dense.is_empty() {
            return graph.for_each_run(|slot, others, run| {
                dispatch!(model.level, simd => {
                    for (sum, other) in terms[run].iter_mut().zip(others) {
                        *sum += single_dot(simd, &plain[of(other)], &weighted[of(slot)]);
                    }
                })
            });
        }
        let [plain, weighted] =
            [plain, weighted].map(|own| MatRef::from_column_major_slice(own, count, slots));
        for dense in &model.dense {
            let columns = plain.subcols(dense.columns.start, dense.columns.len());
            let bands = terms[dense.terms.clone()].par_chunks_mut(BAND * columns.ncols());
            bands.enumerate().for_each(|(band, sums)| {
                let rows =
                    weighted.subcols(dense.rows.start + band * BAND, sums.len() / columns.ncols());
                let sums = MatMut::from_row_major_slice_mut(sums, rows.ncols(), columns.ncols());
                matmul(sums, Accum::Add, rows.transpose(), columns, 1.0, Par::Seq);
            });
        }
    }
}
