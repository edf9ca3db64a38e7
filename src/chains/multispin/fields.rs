//! Local fields in 64 lanes, as sums over a unit's links.

use super::incidence::{Incidence, broken};
use super::word::Word;
use crate::chains::BATCH;
use fearless_simd::{mask32x16, prelude::*};
use std::hint::black_box;
use std::ops::Range;

/// So many units' states stay in a core's own cache.
const CACHED_UNITS: usize = 100_000;

/// A field is `scale · (baseline + Σ step)`, over the links whose other units multiply to +1. So a
/// step is twice a weight, and the baseline is the bias minus the weights.
pub(super) struct Fields<W> {
    pub scale: f64,
    /// The largest local field that each unit can have, over `scale`.
    pub bounds: Vec<f32>,
    pub largest_field: f32,
    pub baselines: Vec<W>,
    pub pair_steps: Vec<W>,
    pub product_steps: Vec<W>,
    /// What each clause adds to the field of the only unit that can satisfy it, if that unit must
    /// be off and if it must be on.
    pub clause_steps: Vec<[W; 2]>,
}

impl<W: Word> Fields<W> {
    /// `Σ x · field` over the units, in each lane. For integer words it is exact.
    #[inline(always)]
    pub fn field_sums<S: Simd>(
        &self,
        simd: S,
        incidence: &Incidence,
        masks: &[u64],
    ) -> [f64; BATCH] {
        // So many 16-bit numbers add up exactly in f32.
        const UNITS_AT_ONCE: usize = 512;
        let mut totals = [0.0; BATCH];
        for first in (0..masks.len()).step_by(UNITS_AT_ONCE) {
            let mut sums = 0f32.splat(simd);
            for unit in first..masks.len().min(first + UNITS_AT_ONCE) {
                let fields = W::floats(self.at(simd, incidence, masks, unit));
                for (quarter, (sum, field)) in sums.iter_mut().zip(fields).enumerate() {
                    *sum += mask32x16::from_bitmask(simd, masks[unit] >> (16 * quarter))
                        .select(field, -field);
                }
            }
            for (lane, total) in totals.iter_mut().enumerate() {
                *total += f64::from(sums[lane / 16][lane % 16]);
            }
        }
        totals.map(|total| total * self.scale)
    }

    /// One unit's field in all 64 lanes.
    #[inline(always)]
    pub fn at<S: Simd>(
        &self,
        simd: S,
        incidence: &Incidence,
        masks: &[u64],
        unit: usize,
    ) -> W::Sums<S> {
        let mut field = self.baselines[unit].splat(simd);
        let links = incidence.pairs.span(unit);
        for (&other, step) in
            incidence.pairs.indices()[links.clone()].iter().zip(&self.pair_steps[links])
        {
            field = step.add_to(simd, field, masks[other as usize]);
        }
        for link in incidence.products.span_or_empty(unit) {
            let lanes = incidence.others_positive(link, unit, masks);
            field = self.product_steps[link].add_to(simd, field, lanes);
        }
        for (&clause, &state) in incidence.clauses_of(unit) {
            let lanes = broken(&incidence.graph.clauses()[clause as usize], unit, masks);
            field = self.clause_steps[clause as usize][usize::from(state & 1)]
                .add_to(simd, field, lanes);
        }
        field
    }
}

/// Where a sweep gets its fields.
pub(super) trait FieldSource<W: Word> {
    /// One unit's field in all 64 lanes.
    fn field<S: Simd>(&self, simd: S, masks: &[u64], unit: usize) -> W::Sums<S>;

    /// Loads what the next units will need into the cache.
    #[inline(always)]
    fn prefetch(&self, _masks: &[u64], _units: Range<usize>) {}

    /// Records a unit's new states, if the source keeps a copy.
    #[inline(always)]
    fn set_state<S: Simd>(&mut self, _: S, _unit: usize, _mask: u64) {}
}

impl<W: Word> FieldSource<W> for (&Fields<W>, &Incidence) {
    #[inline(always)]
    fn field<S: Simd>(&self, simd: S, masks: &[u64], unit: usize) -> W::Sums<S> {
        self.0.at(simd, self.1, masks, unit)
    }

    /// One tight loop lets many cache misses overlap.
    #[inline(always)]
    fn prefetch(&self, masks: &[u64], units: Range<usize>) {
        if masks.len() > CACHED_UNITS {
            let links = self.1.pairs.span_of(units);
            let neighbours = self.1.pairs.indices()[links].iter();
            black_box(neighbours.fold(0, |all, &other| all ^ masks[other as usize]));
        }
    }
}
