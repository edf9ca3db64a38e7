//! From 64 log odds to 64 next states.
//!
//! Both rules are put the same way: a unit follows its field, except with a chance that falls as
//! the field grows. Only that small chance is computed, so it keeps its precision.

use super::noise::Flow;
use crate::vector::decay;
use fearless_simd::{f32x16, prelude::*};

/// How a unit takes its next state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Rule {
    /// It is drawn afresh, given the others.
    HeatBath,
    /// It flips with probability `min(1, exp(−β ΔE))`. This searches faster, but in a fixed order
    /// it is no sampler where a flip costs nothing. Machines with categorical units use the heat bath.
    Metropolis,
}

impl Rule {
    /// The next states, given where fields point up and where the draw defies them.
    #[inline(always)]
    pub(super) fn apply(self, state: u64, upward: u64, defiant: u64) -> u64 {
        match self {
            Self::HeatBath => upward ^ defiant,
            Self::Metropolis => upward ^ (defiant & !(state ^ upward)),
        }
    }

    #[inline(always)]
    pub(super) fn draw<S: Simd>(
        self,
        simd: S,
        log_odds: [f32x16<S>; 4],
        state: u64,
        noise: &mut Flow<S>,
    ) -> u64 {
        let normaliser = if self == Self::HeatBath { 1.0 } else { 0.0 };
        let (mut upward, mut defiant) = (0, 0);
        for (quarter, log_odds) in log_odds.iter().enumerate() {
            let odds = decay(simd, log_odds.abs());
            let draw = noise.uniform() * odds.mul_add(normaliser, 1.0);
            upward |= log_odds.simd_gt(0.0).to_bitmask() << (16 * quarter);
            defiant |= draw.simd_lt(odds).to_bitmask() << (16 * quarter);
        }
        self.apply(state, upward, defiant)
    }
}

/// Zero temperature: follow the field, and stay where it is within `slack` of zero.
#[inline(always)]
pub(super) fn downhill<S: Simd>(fields: [f32x16<S>; 4], slack: f32, mut state: u64) -> u64 {
    for (quarter, field) in fields.iter().enumerate() {
        state |= field.simd_gt(slack).to_bitmask() << (16 * quarter);
        state &= !(field.simd_lt(-slack).to_bitmask() << (16 * quarter));
    }
    state
}
