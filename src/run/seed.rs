//! Independent random streams from one seed.

use rand::{Rng, SeedableRng};
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};

/// The generator for everything outside the vector kernels.
pub(crate) type Random = Xoshiro256PlusPlus;

/// A seed for the part of a job that `label` names.
pub(crate) fn derive(seed: u64, label: u64) -> u64 {
    let mix = |value| SplitMix64::seed_from_u64(value).next_u64();
    mix(mix(seed) ^ label)
}

/// The stream for the part of a job that `label` names.
pub(crate) fn stream(seed: u64, label: u64) -> Random {
    Random::seed_from_u64(derive(seed, label))
}
