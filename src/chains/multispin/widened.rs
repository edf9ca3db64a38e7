//! Sixteen-bit fields without mask registers. With each state widened to a whole word once, a link is
//! an `and` and an addition, and no mask has to be unpacked for it.

use super::fields::{Fields, Source};
use super::wiring::Wiring;
use fearless_simd::{Level, dispatch, i16x32, mask16x32, prelude::*};

/// Past this many units, the words leave the cache; below this many links each, widening costs more
/// than it saves.
const MAX_UNITS: usize = 3500;
const LEAST_LINKS: usize = 6;

/// A unit's states in 64 lanes, as all bits or none.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Wide([[i16; 32]; 2]);

pub(super) fn suits(wiring: &Wiring, level: Level) -> bool {
    fn has_masks<S: Simd>(_: S) -> bool {
        S::f32s::LEN >= 16
    }
    let units = wiring.unit_count();
    units <= MAX_UNITS
        && wiring.pairs.indices().len() >= LEAST_LINKS * units
        && wiring.graph.is_pairwise()
        && !dispatch!(level, simd => has_masks(simd))
}

#[inline(always)]
fn widen<S: Simd>(simd: S, mask: u64) -> Wide {
    let (low, high) =
        (mask16x32::from_bitmask(simd, mask), mask16x32::from_bitmask(simd, mask >> 32));
    Wide([low.to_vector().to_array(), high.to_vector().to_array()])
}

#[inline(always)]
pub(super) fn widen_all<S: Simd>(simd: S, masks: &[u64]) -> Vec<Wide> {
    let mut states = vec![Wide([[0; 32]; 2]); masks.len()];
    for (state, &mask) in states.iter_mut().zip(masks) {
        *state = widen(simd, mask);
    }
    states
}

pub(super) struct Widened<'a> {
    pub fields: &'a Fields<i16>,
    pub wiring: &'a Wiring,
    pub states: &'a mut [Wide],
}

impl Source<i16> for Widened<'_> {
    #[inline(always)]
    fn field<S: Simd>(&self, simd: S, _: &[u64], unit: usize) -> [i16x32<S>; 2] {
        let [mut low, mut high] = [i16x32::splat(simd, self.fields.rests[unit]); 2];
        let links = self.wiring.pairs.span(unit);
        for (&other, &step) in
            self.wiring.pairs.indices()[links.clone()].iter().zip(&self.fields.pair_steps[links])
        {
            let (Wide([first, second]), step) =
                (&self.states[other as usize], i16x32::splat(simd, step));
            low += i16x32::from_slice(simd, first) & step;
            high += i16x32::from_slice(simd, second) & step;
        }
        [low, high]
    }

    #[inline(always)]
    fn note<S: Simd>(&mut self, simd: S, unit: usize, mask: u64) {
        self.states[unit] = widen(simd, mask);
    }
}
