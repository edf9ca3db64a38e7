//! Weights in fixed point, whose sums never round.

use std::ops::{Add, Sub};

pub(super) trait Number: Copy + Default + Send + Sync + 'static {
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn float(self) -> f32;
}

/// A weight in fixed point. Sums wrap and never round, so a field can be kept up to date for ever.
pub(super) trait Fixed: Number {
    const LARGEST: f32;
    fn nearest(value: f32) -> Self;
}

macro_rules! number {
    ($type:ty, $plus:ident, $minus:ident) => {
        impl Number for $type {
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.$plus(other)
            }

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.$minus(other)
            }

            #[inline(always)]
            fn float(self) -> f32 {
                self as f32
            }
        }
    };
}
number!(i16, wrapping_add, wrapping_sub);
number!(i32, wrapping_add, wrapping_sub);
number!(f32, add, sub);

// Adding 1.5·2²³, or 1.5·2⁵², leaves the nearest whole number in the low bits; `as` would not
// vectorise.
impl Fixed for i16 {
    const LARGEST: f32 = 32_700.0;

    #[inline(always)]
    fn nearest(value: f32) -> Self {
        (value + 12_582_912.0).to_bits() as i16
    }
}

impl Fixed for i32 {
    const LARGEST: f32 = 2.1e9;

    #[inline(always)]
    fn nearest(value: f32) -> Self {
        (f64::from(value) + 6_755_399_441_055_744.0).to_bits() as i32
    }
}
