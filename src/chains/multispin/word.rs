//! The number types in which 64 lanes add up a field.

use fearless_simd::{
    f32x8, f32x16, f64x8, i8x64, i16x32, mask8x64, mask16x32, mask32x16, mask64x8, prelude::*,
};

/// Integer sums wrap: only the finished field has to fit.
pub(super) trait Word: Copy + Send + Sync {
    /// One number for each of 64 lanes.
    type Sums<S: Simd>: Copy;
    /// The rounding error of a field, as a share of the unit's largest.
    const ROUNDING: f32;

    fn from_f64(value: f64) -> Self;
    fn splat<S: Simd>(self, simd: S) -> Self::Sums<S>;
    /// Adds this number in the lanes of `mask`.
    fn add_to<S: Simd>(self, simd: S, sums: Self::Sums<S>, mask: u64) -> Self::Sums<S>;
    fn floats<S: Simd>(sums: Self::Sums<S>) -> [f32x16<S>; 4];
}

impl Word for i8 {
    type Sums<S: Simd> = i8x64<S>;
    const ROUNDING: f32 = 0.0;

    fn from_f64(value: f64) -> Self {
        value.round() as i64 as i8
    }

    #[inline(always)]
    fn splat<S: Simd>(self, simd: S) -> i8x64<S> {
        i8x64::splat(simd, self)
    }

    #[inline(always)]
    fn add_to<S: Simd>(self, simd: S, sums: i8x64<S>, mask: u64) -> i8x64<S> {
        sums + mask8x64::from_bitmask(simd, mask).select(self.splat(simd), 0i8.splat(simd))
    }

    #[inline(always)]
    fn floats<S: Simd>(sums: i8x64<S>) -> [f32x16<S>; 4] {
        i16::floats(sums.widen().into())
    }
}

impl Word for i16 {
    type Sums<S: Simd> = [i16x32<S>; 2];
    const ROUNDING: f32 = 0.0;

    fn from_f64(value: f64) -> Self {
        value.round() as i64 as i16
    }

    #[inline(always)]
    fn splat<S: Simd>(self, simd: S) -> Self::Sums<S> {
        [i16x32::splat(simd, self); 2]
    }

    #[inline(always)]
    fn add_to<S: Simd>(self, simd: S, mut sums: Self::Sums<S>, mask: u64) -> Self::Sums<S> {
        for (half, sum) in sums.iter_mut().enumerate() {
            let lanes = mask16x32::from_bitmask(simd, mask >> (32 * half));
            *sum += lanes.select(i16x32::splat(simd, self), i16x32::splat(simd, 0));
        }
        sums
    }

    #[inline(always)]
    fn floats<S: Simd>([low, high]: Self::Sums<S>) -> [f32x16<S>; 4] {
        let ((a, b), (c, d)) = (low.widen(), high.widen());
        [a.to_float(), b.to_float(), c.to_float(), d.to_float()]
    }
}

#[derive(Clone, Copy)]
#[repr(align(32))]
struct Eight([f32; 8]);

/// Each byte's bits as numbers. Without mask registers, one multiply-add then serves eight lanes.
static EIGHTS: [Eight; 256] = {
    let mut table = [Eight([0.0; 8]); 256];
    let mut entry = 0;
    while entry < 256 * 8 {
        table[entry / 8].0[entry % 8] = ((entry / 8) >> (entry % 8) & 1) as f32;
        entry += 1;
    }
    table
};

impl Word for f32 {
    type Sums<S: Simd> = [f32x16<S>; 4];
    const ROUNDING: f32 = 4.0 * f32::EPSILON;

    fn from_f64(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn splat<S: Simd>(self, simd: S) -> Self::Sums<S> {
        [f32x16::splat(simd, self); 4]
    }

    #[inline(always)]
    fn add_to<S: Simd>(self, simd: S, mut sums: Self::Sums<S>, mask: u64) -> Self::Sums<S> {
        for (quarter, sum) in sums.iter_mut().enumerate() {
            let lanes = mask >> (16 * quarter);
            *sum = if S::f32s::LEN >= 16 {
                mask32x16::from_bitmask(simd, lanes).select(*sum + self, *sum)
            } else {
                let low = f32x8::from_slice(simd, &EIGHTS[usize::from(lanes as u8)].0);
                let high = f32x8::from_slice(simd, &EIGHTS[usize::from((lanes >> 8) as u8)].0);
                low.combine(high).mul_add(self, *sum)
            };
        }
        sums
    }

    #[inline(always)]
    fn floats<S: Simd>(sums: Self::Sums<S>) -> [f32x16<S>; 4] {
        sums
    }
}

impl Word for f64 {
    type Sums<S: Simd> = [f64x8<S>; 8];
    const ROUNDING: f32 = 4.0 * f64::EPSILON as f32;

    fn from_f64(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn splat<S: Simd>(self, simd: S) -> Self::Sums<S> {
        [f64x8::splat(simd, self); 8]
    }

    #[inline(always)]
    fn add_to<S: Simd>(self, simd: S, mut sums: Self::Sums<S>, mask: u64) -> Self::Sums<S> {
        for (eighth, sum) in sums.iter_mut().enumerate() {
            *sum = mask64x8::from_bitmask(simd, mask >> (8 * eighth)).select(*sum + self, *sum);
        }
        sums
    }

    #[inline(always)]
    fn floats<S: Simd>([a, b, c, d, e, f, g, h]: Self::Sums<S>) -> [f32x16<S>; 4] {
        [a.narrow(b), c.narrow(d), e.narrow(f), g.narrow(h)]
    }
}
