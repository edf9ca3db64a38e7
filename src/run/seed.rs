//! Independent random streams from one seed.

use rand::rngs::SysRng;
use rand::{Rng, SeedableRng, TryRng};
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

/// A seed from the system, so that forked processes get different ones. It has 48 bits, which any
/// reader of JSON keeps whole.
pub(crate) fn fresh() -> u64 {
    SysRng.try_next_u64().expect("the system has random numbers") >> 16
}
