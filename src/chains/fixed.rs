//! Weights in fixed point, whose sums never round.

pub(super) trait Number: Copy + Default + Send + Sync + 'static {
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn float(self) -> f32;
}

/// A weight in fixed point. Sums wrap and never round, so a field can be kept up to date for ever.
pub(super) trait Word: Number {
    const LARGEST: f32;
    fn nearest(value: f32) -> Self;
}

macro_rules! whole_number {
    ($type:ty) => {
        impl Number for $type {
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }

            #[inline(always)]
            fn float(self) -> f32 {
                self as f32
            }
        }
    };
}
whole_number!(i16);
whole_number!(i32);

impl Number for f32 {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self + other
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        self - other
    }

    #[inline(always)]
    fn float(self) -> f32 {
        self
    }
}

// Adding 1.5·2²³, or 1.5·2⁵², leaves the nearest whole number in the low bits; `as` would not
// vectorise.
impl Word for i16 {
    const LARGEST: f32 = 32_700.0;

    #[inline(always)]
    fn nearest(value: f32) -> Self {
        (value + 12_582_912.0).to_bits() as i16
    }
}

impl Word for i32 {
    const LARGEST: f32 = 2.1e9;

    #[inline(always)]
    fn nearest(value: f32) -> Self {
        (f64::from(value) + 6_755_399_441_055_744.0).to_bits() as i32
    }
}
