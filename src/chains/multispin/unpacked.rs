//! Sixteen-bit fields for processors without mask registers. Each state is unpacked once into a
//! 16-bit mask, so that a link is one `and` and one addition.

use super::fields::{FieldSource, Fields};
use super::incidence::Incidence;
use fearless_simd::{Level, dispatch, i16x32, mask16x32, prelude::*};

/// With more units the unpacked states leave the cache; with fewer links for each, unpacking costs
/// more than it saves.
const MAX_UNITS: usize = 3500;
const LEAST_LINKS: usize = 6;

/// A unit's states in 64 lanes, as all bits or none.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Unpacked([[i16; 32]; 2]);

pub(super) fn suits(incidence: &Incidence, level: Level) -> bool {
    fn has_masks<S: Simd>(_: S) -> bool {
        S::f32s::LEN >= 16
    }
    let units = incidence.unit_count();
    units <= MAX_UNITS
        && incidence.pairs.indices().len() >= LEAST_LINKS * units
        && incidence.graph.is_pairwise()
        && !dispatch!(level, simd => has_masks(simd))
}

#[inline(always)]
fn unpack<S: Simd>(simd: S, mask: u64) -> Unpacked {
    let (low, high) =
        (mask16x32::from_bitmask(simd, mask), mask16x32::from_bitmask(simd, mask >> 32));
    Unpacked([low.to_vector().to_array(), high.to_vector().to_array()])
}

#[inline(always)]
pub(super) fn unpack_all<S: Simd>(simd: S, masks: &[u64]) -> Vec<Unpacked> {
    let mut states = vec![Unpacked([[0; 32]; 2]); masks.len()];
    for (state, &mask) in states.iter_mut().zip(masks) {
        *state = unpack(simd, mask);
    }
    states
}

pub(super) struct UnpackedFields<'a> {
    pub fields: &'a Fields<i16>,
    pub incidence: &'a Incidence,
    pub states: &'a mut [Unpacked],
}

impl FieldSource<i16> for UnpackedFields<'_> {
    #[inline(always)]
    fn field<S: Simd>(&self, simd: S, _: &[u64], unit: usize) -> [i16x32<S>; 2] {
        let [mut low, mut high] = [i16x32::splat(simd, self.fields.baselines[unit]); 2];
        let links = self.incidence.pairs.span(unit);
        for (&other, &step) in
            self.incidence.pairs.indices()[links.clone()].iter().zip(&self.fields.pair_steps[links])
        {
            let (Unpacked([first, second]), step) =
                (&self.states[other as usize], i16x32::splat(simd, step));
            low += i16x32::from_slice(simd, first) & step;
            high += i16x32::from_slice(simd, second) & step;
        }
        [low, high]
    }

    #[inline(always)]
    fn set_state<S: Simd>(&mut self, simd: S, unit: usize, mask: u64) {
        self.states[unit] = unpack(simd, mask);
    }
}
