//! From a unit's field in 64 lanes to its next state.

use super::fields::Fields;
use super::word::Word;
use crate::chains::Rule;
use crate::chains::noise::Flow;
use crate::chains::rule::downhill;
use fearless_simd::{i8x64, prelude::*, u8x16, u8x64};

/// One way to choose a unit's next state.
pub(super) trait Decide<W: Word> {
    fn next<S: Simd>(
        &self,
        simd: S,
        unit: usize,
        field: W::Multispin<S>,
        state: u64,
        noise: &mut Flow<S>,
    ) -> u64;
}

/// The chance of defying each byte-sized field. Sixteen random bits nearly always settle a draw;
/// where they cannot, sixteen more are drawn.
pub(super) struct ByTable {
    rule: Rule,
    pub beta: f64,
    chances: [u32; 128],
    /// The chances' first and second bytes.
    high: [u8; 64],
    low: [u8; 64],
    /// Larger fields are looked up as this one, whose chance bounds theirs.
    last: u8,
}

/// A table of this many entries takes one instruction.
const SHORT: u8 = 16;

impl ByTable {
    pub fn new<W>(rule: Rule, beta: f64, fields: &Fields<W>) -> Self {
        let mut chances = [0; 128];
        let (ratio, mut odds) = ((-2.0 * beta * fields.scale).exp(), 1.0);
        for bits in &mut chances[..=fields.widest_reach.round().min(127.0) as usize] {
            let chance = if rule == Rule::HeatBath { odds / (1.0 + odds) } else { odds };
            *bits = (chance * 4_294_967_296.0) as u32;
            if *bits == 0 {
                break;
            }
            odds *= ratio;
        }
        let high = std::array::from_fn(|size| (chances[size] >> 24) as u8);
        let low = std::array::from_fn(|size| (chances[size] >> 16) as u8);
        let last = if high[usize::from(SHORT - 1)] < 2 { SHORT - 1 } else { 63 };
        Self { rule, beta, chances, high, low, last }
    }

    #[inline(always)]
    fn look_up<S: Simd>(&self, simd: S, bytes: &[u8; 64], places: u8x64<S>) -> u8x64<S> {
        match self.last < SHORT {
            true => u8x64::block_splat(u8x16::from_slice(simd, &bytes[..16]))
                .swizzle_dyn_within_blocks(places),
            false => u8x64::from_slice(simd, bytes).swizzle_dyn(places),
        }
    }

    /// Which of the `doubtful` lanes defy their fields, given each lane's size and four random bytes.
    #[cold]
    fn settle(&self, mut doubtful: u64, sizes: [u8; 64], draws: [[u8; 64]; 4]) -> u64 {
        let mut defiant = 0;
        while doubtful != 0 {
            let lane = doubtful.trailing_zeros() as usize;
            let draw = u32::from_be_bytes(draws.each_ref().map(|bytes| bytes[lane]));
            defiant |= u64::from(draw < self.chances[usize::from(sizes[lane])]) << lane;
            doubtful &= doubtful - 1;
        }
        defiant
    }
}

impl Decide<i8> for ByTable {
    #[inline(always)]
    fn next<S: Simd>(
        &self,
        simd: S,
        _: usize,
        field: i8x64<S>,
        state: u64,
        noise: &mut Flow<S>,
    ) -> u64 {
        let sizes: u8x64<S> = field.abs().bitcast();
        let places = sizes.min(self.last);
        let (high, low) =
            (self.look_up(simd, &self.high, places), self.look_up(simd, &self.low, places));
        let (first, second): (u8x64<S>, u8x64<S>) =
            (noise.bits().bitcast(), noise.bits().bitcast());
        let level = first.simd_eq(high);
        let within = first.simd_le(high) & (!level | second.simd_le(low));
        let doubtful =
            (within & ((level & second.simd_eq(low)) | places.simd_eq(self.last))).to_bitmask();
        let mut defiant = within.to_bitmask();
        if doubtful != 0 {
            let (third, fourth): (u8x64<S>, u8x64<S>) =
                (noise.bits().bitcast(), noise.bits().bitcast());
            let draws = [first.to_array(), second.to_array(), third.to_array(), fourth.to_array()];
            defiant = (defiant & !doubtful) | self.settle(doubtful, sizes.to_array(), draws);
        }
        self.rule.apply(state, field.simd_gt(0).to_bitmask(), defiant)
    }
}

/// The chance of defying any field, worked out in each lane.
pub(super) struct ByExponential<'a> {
    rule: Rule,
    gain: f32,
    base: Option<&'a [f64]>,
    base_gain: f64,
}

impl<'a> ByExponential<'a> {
    pub fn new(rule: Rule, beta: f64, scale: f64, base: Option<&'a [f64]>) -> Self {
        let gain = (2.0 * beta * scale).min(f32::MAX.into()) as f32;
        Self { rule, gain, base, base_gain: 2.0 * (1.0 - beta) }
    }
}

impl<W: Word> Decide<W> for ByExponential<'_> {
    #[inline(always)]
    fn next<S: Simd>(
        &self,
        simd: S,
        unit: usize,
        field: W::Multispin<S>,
        state: u64,
        noise: &mut Flow<S>,
    ) -> u64 {
        let pull = self.base.map_or(0.0, |base| (self.base_gain * base[unit]) as f32);
        let mut log_odds = W::floats(field);
        for quarter in &mut log_odds {
            *quarter = quarter.mul_add(self.gain, pull);
        }
        self.rule.draw(simd, log_odds, state, noise)
    }
}

/// Zero temperature: follow the field, and stay where there is none.
pub(super) struct Downhill<'a> {
    pub reaches: &'a [f32],
}

impl<W: Word> Decide<W> for Downhill<'_> {
    #[inline(always)]
    fn next<S: Simd>(
        &self,
        _: S,
        unit: usize,
        field: W::Multispin<S>,
        state: u64,
        _: &mut Flow<S>,
    ) -> u64 {
        downhill(W::floats(field), W::ROUNDING * self.reaches[unit], state)
    }
}
