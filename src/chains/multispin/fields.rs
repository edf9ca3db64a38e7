//! Weights in the narrowest words that hold them, and the fields that they add up to.

use super::wiring::{Wiring, failing};
use super::word::Word;
use crate::chains::BATCH;
use fearless_simd::{mask32x16, prelude::*};
use std::hint::black_box;
use std::ops::Range;

/// So many units' states stay in a core's own cache.
const CACHED_UNITS: usize = 100_000;

/// A field is `rest + Σ step` over the links whose other units multiply to +1.
pub(super) struct Fields<W> {
    /// The size of 1 in these words.
    pub scale: f64,
    /// The largest field that each unit can have, in these words.
    pub reaches: Vec<f32>,
    pub widest_reach: f32,
    pub rests: Vec<W>,
    pub pair_steps: Vec<W>,
    pub product_steps: Vec<W>,
    /// The pull of each clause that only one literal can save, toward off and toward on.
    pub clause_steps: Vec<[W; 2]>,
}

impl<W: Word> Fields<W> {
    /// `Σ x · field` over the units in each lane, which in whole words is exact.
    #[inline(always)]
    pub fn alignments<S: Simd>(&self, simd: S, wiring: &Wiring, masks: &[u64]) -> [f64; BATCH] {
        // So many 16-bit numbers add up exactly in f32.
        const UNITS_AT_ONCE: usize = 512;
        let mut totals = [0.0; BATCH];
        for first in (0..masks.len()).step_by(UNITS_AT_ONCE) {
            let mut sums = 0f32.splat(simd);
            for unit in first..masks.len().min(first + UNITS_AT_ONCE) {
                let fields = W::floats(self.at(simd, wiring, masks, unit));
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
        wiring: &Wiring,
        masks: &[u64],
        unit: usize,
    ) -> W::Multispin<S> {
        let mut field = self.rests[unit].splat(simd);
        let links = wiring.pairs.span(unit);
        for (&other, step) in
            wiring.pairs.indices()[links.clone()].iter().zip(&self.pair_steps[links])
        {
            field = step.add_to(simd, field, masks[other as usize]);
        }
        for link in wiring.products.span_or_empty(unit) {
            let lanes = wiring.others_positive(link, unit, masks);
            field = self.product_steps[link].add_to(simd, field, lanes);
        }
        for (&clause, &state) in wiring.clauses_of(unit) {
            let lanes = failing(&wiring.graph.clauses()[clause as usize], unit, masks);
            field = self.clause_steps[clause as usize][usize::from(state & 1)]
                .add_to(simd, field, lanes);
        }
        field
    }
}

/// Where a sweep gets its fields.
pub(super) trait Source<W: Word> {
    /// One unit's field in all 64 lanes.
    fn field<S: Simd>(&self, simd: S, masks: &[u64], unit: usize) -> W::Multispin<S>;

    /// Hears which units are next.
    #[inline(always)]
    fn approach(&self, _masks: &[u64], _units: Range<usize>) {}

    /// Hears of a unit's new states.
    #[inline(always)]
    fn note<S: Simd>(&mut self, _: S, _unit: usize, _mask: u64) {}
}

impl<W: Word> Source<W> for (&Fields<W>, &Wiring) {
    #[inline(always)]
    fn field<S: Simd>(&self, simd: S, masks: &[u64], unit: usize) -> W::Multispin<S> {
        self.0.at(simd, self.1, masks, unit)
    }

    /// Reads their neighbours in one tight loop, in which many trips to memory overlap.
    #[inline(always)]
    fn approach(&self, masks: &[u64], units: Range<usize>) {
        if masks.len() > CACHED_UNITS {
            let links = self.1.pairs.span_of(units);
            let neighbours = self.1.pairs.indices()[links].iter();
            black_box(neighbours.fold(0, |all, &other| all ^ masks[other as usize]));
        }
    }
}
