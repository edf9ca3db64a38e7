//! From a unit's field in 64 lanes to its next state.

use super::fields::Fields;
use super::word::Word;
use crate::chains::Rule;
use crate::chains::rng::VectorRng;
use crate::chains::rule::greedy;
use fearless_simd::{i8x64, prelude::*, u8x16, u8x64};

/// One way to choose a unit's next state.
pub(super) trait Update<W: Word> {
    fn next<S: Simd>(
        &self,
        simd: S,
        unit: usize,
        field: W::Sums<S>,
        state: u64,
        rng: &mut VectorRng<S>,
    ) -> u64;
}

/// For byte-sized fields: a table of the probability of opposing each, in 32 bits. The first 16
/// random bits nearly always decide the comparison, and 16 more are drawn only on a tie.
pub(super) struct TableUpdate {
    rule: Rule,
    pub beta: f64,
    chances: [u32; 128],
    /// The probabilities' first and second bytes.
    high: [u8; 64],
    low: [u8; 64],
    /// Larger fields are looked up as this one, whose probability bounds theirs, and count as ties.
    last: u8,
}

/// A table of this many entries is one byte shuffle.
const SHORT: u8 = 16;

impl TableUpdate {
    pub fn new<W>(rule: Rule, beta: f64, fields: &Fields<W>) -> Self {
        let mut chances = [0; 128];
        let (ratio, mut odds) = ((-2.0 * beta * fields.scale).exp(), 1.0);
        for bits in &mut chances[..=fields.largest_field.round().min(127.0) as usize] {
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

    /// Which `tied` lanes oppose their fields, given each lane's |field| and four random bytes.
    #[cold]
    fn break_ties(&self, mut tied: u64, sizes: [u8; 64], draws: [[u8; 64]; 4]) -> u64 {
        let mut opposed = 0;
        while tied != 0 {
            let lane = tied.trailing_zeros() as usize;
            let draw = u32::from_be_bytes(draws.each_ref().map(|bytes| bytes[lane]));
            opposed |= u64::from(draw < self.chances[usize::from(sizes[lane])]) << lane;
            tied &= tied - 1;
        }
        opposed
    }
}

impl Update<i8> for TableUpdate {
    #[inline(always)]
    fn next<S: Simd>(
        &self,
        simd: S,
        _: usize,
        field: i8x64<S>,
        state: u64,
        rng: &mut VectorRng<S>,
    ) -> u64 {
        let sizes: u8x64<S> = field.abs().bitcast();
        let places = sizes.min(self.last);
        let (high, low) =
            (self.look_up(simd, &self.high, places), self.look_up(simd, &self.low, places));
        let (first, second): (u8x64<S>, u8x64<S>) = (rng.bits().bitcast(), rng.bits().bitcast());
        let level = first.simd_eq(high);
        let within = first.simd_le(high) & (!level | second.simd_le(low));
        let tied =
            (within & ((level & second.simd_eq(low)) | places.simd_eq(self.last))).to_bitmask();
        let mut opposed = within.to_bitmask();
        if tied != 0 {
            let (third, fourth): (u8x64<S>, u8x64<S>) =
                (rng.bits().bitcast(), rng.bits().bitcast());
            let draws = [first.to_array(), second.to_array(), third.to_array(), fourth.to_array()];
            opposed = (opposed & !tied) | self.break_ties(tied, sizes.to_array(), draws);
        }
        self.rule.apply(state, field.simd_gt(0).to_bitmask(), opposed)
    }
}

/// For any field: the exponential is computed in each lane.
pub(super) struct ExpUpdate<'a> {
    rule: Rule,
    gain: f32,
    reference: Option<&'a [f64]>,
    reference_gain: f64,
}

impl<'a> ExpUpdate<'a> {
    pub fn new(rule: Rule, beta: f64, scale: f64, reference: Option<&'a [f64]>) -> Self {
        let gain = (2.0 * beta * scale).min(f32::MAX.into()) as f32;
        Self { rule, gain, reference, reference_gain: 2.0 * (1.0 - beta) }
    }
}

impl<W: Word> Update<W> for ExpUpdate<'_> {
    #[inline(always)]
    fn next<S: Simd>(
        &self,
        simd: S,
        unit: usize,
        field: W::Sums<S>,
        state: u64,
        rng: &mut VectorRng<S>,
    ) -> u64 {
        let shift =
            self.reference.map_or(0.0, |reference| (self.reference_gain * reference[unit]) as f32);
        let mut log_odds = W::floats(field);
        for quarter in &mut log_odds {
            *quarter = quarter.mul_add(self.gain, shift);
        }
        self.rule.draw(simd, log_odds, state, rng)
    }
}

/// Zero temperature: align with the field, unless it is zero.
pub(super) struct GreedyUpdate<'a> {
    pub bounds: &'a [f32],
}

impl<W: Word> Update<W> for GreedyUpdate<'_> {
    #[inline(always)]
    fn next<S: Simd>(
        &self,
        _: S,
        unit: usize,
        field: W::Sums<S>,
        state: u64,
        _: &mut VectorRng<S>,
    ) -> u64 {
        greedy(W::floats(field), W::ROUNDING * self.bounds[unit], state)
    }
}
