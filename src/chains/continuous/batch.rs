//! The states of 64 chains, slot by slot, and their fields.

use super::laws;
use super::model::{Model, Site};
use crate::chains::BATCH;
use crate::chains::rng::RngState;
use crate::machine::{Kind, MAX_STATES};
use crate::vector::Aligned;
use crate::{States, UNKNOWN};
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use fearless_simd::{dispatch, f32x16, mask32x16, prelude::*};
use itertools::Itertools;
use std::ops::Range;

/// The vectors in a batch.
pub(super) const QUARTERS: usize = BATCH / 16;

pub(super) struct Batch {
    /// A lane for each chain in each slot.
    pub values: Aligned<f32>,
    pub fields: Aligned<f32>,
    /// The lanes in which each unit is not clamped.
    pub free: Vec<u64>,
    /// The version of the weights and the group whose fields are up to date.
    pub fresh: Option<(u64, usize)>,
    pub rng_state: RngState,
}

/// Room for any unit's fields.
pub(super) type Scratch<S> = [f32x16<S>; MAX_STATES];

#[inline(always)]
pub(super) fn lanes(numbers: &[f32], slot: usize) -> &[f32] {
    &numbers[slot * BATCH..][..BATCH]
}

#[inline(always)]
pub(super) fn lanes_mut(numbers: &mut [f32], slot: usize) -> &mut [f32] {
    &mut numbers[slot * BATCH..][..BATCH]
}

#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, lanes: &[f32], quarter: usize) -> f32x16<S> {
    f32x16::from_slice(simd, &lanes[16 * quarter..][..16])
}

#[inline(always)]
pub(super) fn store<S: Simd>(vector: f32x16<S>, lanes: &mut [f32], quarter: usize) {
    vector.store_slice(&mut lanes[16 * quarter..][..16]);
}

#[inline(always)]
pub(super) fn mask<S: Simd>(simd: S, lanes: u64, quarter: usize) -> mask32x16<S> {
    mask32x16::from_bitmask(simd, lanes >> (16 * quarter) & 0xffff)
}

impl Batch {
    /// Its states are yet to be drawn.
    pub fn new(model: &Model, rng_state: RngState) -> Self {
        let [values, fields] = [0; 2].map(|_| Aligned::new(BATCH * model.deviations.len()));
        Self { values, fields, free: vec![u64::MAX; model.sites.len()], fresh: None, rng_state }
    }

    /// Takes the known cells of the rows from number `first` on, which repeat.
    pub fn write(&mut self, model: &Model, rows: &States, first: usize, clamp: bool) {
        let picked = (first..first + BATCH).map(|row| row % rows.len());
        let picked = picked.map(|row| (rows.row(row), rows.number_bits(row))).collect_vec();
        let mut places = rows.numeric_columns().iter().enumerate().peekable();
        for (unit, site) in model.sites.iter().enumerate() {
            let place = places.next_if(|(_, column)| **column == unit).map(|(place, _)| place);
            let scale = model.deviations[site.slots.start].recip();
            let values = &mut self.values[BATCH * site.slots.start..BATCH * site.slots.end];
            let mut known = 0;
            for (lane, (cells, numbers)) in picked.iter().enumerate() {
                match (cells[unit], site.kind) {
                    (UNKNOWN, _) => continue,
                    (cell, Kind::Binary) => values[lane] = 2.0 * f32::from(cell) - 1.0,
                    (cell, Kind::Categorical | Kind::Ordered) => {
                        for (state, slot) in (0..).zip(values.chunks_mut(BATCH)) {
                            slot[lane] = f32::from(state == cell);
                        }
                    }
                    _ => {
                        let bits = numbers[place.expect("a numeric unit needs a number")];
                        values[lane] = ((f64::from_bits(bits) - site.centre) * scale) as f32;
                    }
                }
                known |= 1 << lane;
            }
            self.free[unit] = if clamp { !known } else { u64::MAX };
            self.fresh = self.fresh.filter(|_| known == 0);
        }
    }

    /// One unit's [number](crate::machine::Conditional) in one chain.
    pub fn number(&self, model: &Model, site: &Site, lane: usize) -> f64 {
        let value = |slot| f64::from(self.values[slot * BATCH + lane]);
        match site.kind {
            Kind::Binary => f64::from(value(site.slots.start) > 0.0),
            Kind::Categorical | Kind::Ordered => {
                site.slots.clone().position(|slot| value(slot) > 0.0).unwrap_or(0) as f64
            }
            _ => site.centre + value(site.slots.start) * model.deviations[site.slots.start],
        }
    }

    pub fn has_free(&self, units: &[usize]) -> bool {
        units.iter().any(|&unit| self.free[unit] != 0)
    }

    /// Brings a group's fields up to date.
    pub fn refresh(&mut self, model: &Model, group: usize) {
        if self.fresh.replace((model.version, group)) == Some((model.version, group)) {
            return;
        }
        let slots =
            model.groups[group].units.iter().flat_map(|&unit| model.sites[unit].slots.clone());
        if model.dense.is_empty() {
            return dispatch!(model.level, simd => for slot in slots {
                self.sum_links(simd, model, slot, |_| true);
            });
        }
        slots.for_each(|slot| lanes_mut(&mut self.fields, slot).fill(model.weights[slot]));
        let span = |slots: &Range<usize>| BATCH * slots.start..BATCH * slots.end;
        for (below, dense) in model.dense.iter().enumerate() {
            let (rows, columns) = (&dense.rows, &dense.columns);
            let weights = &model.weights[dense.terms.clone()];
            let weights = MatRef::from_row_major_slice(weights, rows.len(), columns.len());
            let (own, other, weights) = match group.checked_sub(below) {
                Some(0) => (rows, columns, weights.transpose()),
                Some(1) => (columns, rows, weights),
                _ => continue,
            };
            let fields =
                MatMut::from_column_major_slice_mut(&mut self.fields[span(own)], BATCH, own.len());
            let values =
                MatRef::from_column_major_slice(&self.values[span(other)], BATCH, other.len());
            matmul(fields, Accum::Add, values, weights, 1.0, Par::Seq);
        }
    }

    /// Sets a slot's field to its bias and the pull of the neighbours that `count`.
    #[inline(always)]
    pub fn sum_links<S: Simd>(
        &mut self,
        simd: S,
        model: &Model,
        slot: usize,
        count: impl Fn(usize) -> bool,
    ) {
        let (mut sums, values) =
            ([f32x16::splat(simd, model.weights[slot]); QUARTERS], &*self.values);
        for (other, term) in model.links().row(slot) {
            if count(other as usize) {
                let (values, weight) =
                    (lanes(values, other as usize), model.weights[term as usize]);
                for (quarter, sum) in sums.iter_mut().enumerate() {
                    *sum = load(simd, values, quarter).mul_add(weight, *sum);
                }
            }
        }
        for (quarter, sum) in sums.into_iter().enumerate() {
            store(sum, lanes_mut(&mut self.fields, slot), quarter);
        }
    }

    /// Loads some of a unit's fields as they are at β, between the reference's and the machine's.
    #[inline(always)]
    pub fn temper<S: Simd>(
        &self,
        simd: S,
        model: &Model,
        (site, quarter): (&Site, usize),
        beta: f32,
        scratch: &mut Scratch<S>,
    ) {
        for (field, slot) in scratch.iter_mut().zip(site.slots.clone()) {
            let reference = (1.0 - beta).max(0.0) * model.reference[slot];
            *field = load(simd, lanes(&self.fields, slot), quarter).mul_add(beta, reference);
        }
    }

    /// Hands `emit` the lanes of each slot of a group. Where a unit is free and `is_averaged`, they
    /// are its conditional means.
    pub fn for_each_mean(
        &mut self,
        model: &Model,
        group: usize,
        is_averaged: bool,
        mut emit: impl FnMut(usize, &[f32]),
    ) {
        let units = &model.groups[group].units;
        if is_averaged && self.has_free(units) {
            self.refresh(model, group);
        }
        let mut means = [[0.0; BATCH]; MAX_STATES];
        dispatch!(model.level, simd => {
            let mut scratch = [f32x16::splat(simd, 0.0); MAX_STATES];
            for &unit in units {
                let (site, free) = (&model.sites[unit], self.free[unit]);
                if !is_averaged || free == 0 {
                    site.slots.clone().for_each(|slot| emit(slot, lanes(&self.values, slot)));
                    continue;
                }
                for quarter in 0..QUARTERS {
                    self.temper(simd, model, (site, quarter), 1.0, &mut scratch);
                    laws::means(simd, site.kind, &mut scratch[..site.slots.len()], site.precision);
                    for (place, slot) in site.slots.clone().enumerate() {
                        let held = load(simd, lanes(&self.values, slot), quarter);
                        let mean = mask(simd, free, quarter).select(scratch[place], held);
                        store(mean, &mut means[place], quarter);
                    }
                }
                site.slots.clone().zip(&means).for_each(|(slot, means)| emit(slot, means));
            }
        });
    }
}
