//! Rows of 64 numbers, and square tiles of them.

pub(super) use crate::chains::fixed::{Fixed, Number};
use fearless_simd::{f32x16, prelude::*};

/// The units in one word of state bits, and the numbers in one row.
pub(super) const WIDTH: usize = 64;

/// Aligned, because a load that straddles two cache lines costs two.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Row<T>(pub [T; WIDTH]);

pub(super) type Tile<T> = [Row<T>; WIDTH];

impl<T: Number> Row<T> {
    #[inline(always)]
    pub fn zero() -> Self {
        Self([T::default(); WIDTH])
    }

    /// Up to 64 numbers, and zeros after them.
    pub fn padded(numbers: &[T]) -> Self {
        let mut row = Self::zero();
        row.0[..numbers.len()].copy_from_slice(numbers);
        row
    }

    #[inline(always)]
    pub fn merge(&mut self, other: &Self, combine: impl Fn(T, T) -> T) {
        for (own, &other) in self.0.iter_mut().zip(&other.0) {
            *own = combine(*own, other);
        }
    }

    #[inline(always)]
    pub fn floats<S: Simd>(&self, simd: S) -> [f32x16<S>; 4] {
        let mut floats = [0.0; WIDTH];
        for (float, number) in floats.iter_mut().zip(&self.0) {
            *float = number.float();
        }
        [
            f32x16::from_slice(simd, &floats[..16]),
            f32x16::from_slice(simd, &floats[16..32]),
            f32x16::from_slice(simd, &floats[32..48]),
            f32x16::from_slice(simd, &floats[48..]),
        ]
    }
}

impl<W: Fixed> Row<W> {
    /// Takes the nearest words to `gain` times up to 64 weights.
    #[inline(always)]
    pub fn round(&mut self, weights: &[f32], gain: f32) {
        for (word, weight) in self.0.iter_mut().zip(weights) {
            *word = W::nearest(weight * gain);
        }
    }
}

/// Six perfect shuffles transpose a tile, and each of them vectorises.
#[inline(always)]
pub(super) fn transpose<T: Number>(from: &Tile<T>, to: &mut Tile<T>, spare: &mut Tile<T>) {
    shuffle(from, spare);
    shuffle(spare, to);
    for _ in 0..2 {
        shuffle(to, spare);
        shuffle(spare, to);
    }
}

#[inline(always)]
fn shuffle<T: Number>(from: &Tile<T>, to: &mut Tile<T>) {
    const HALF: usize = WIDTH / 2;
    for row in 0..HALF {
        let (first, second) = (from[row].0, from[row + HALF].0);
        let mut mixed = [T::default(); 2 * WIDTH];
        for column in 0..WIDTH {
            mixed[2 * column] = first[column];
            mixed[2 * column + 1] = second[column];
        }
        to[2 * row].0.copy_from_slice(&mixed[..WIDTH]);
        to[2 * row + 1].0.copy_from_slice(&mixed[WIDTH..]);
    }
}
