//! Each chain's `[E_reference, E]`, cached until the states or the weights change.

use super::BATCH;

#[derive(Default)]
pub(super) struct Energies {
    /// The version of the weights that the pairs are valid for.
    version: Option<u64>,
    pairs: Vec<[f64; 2]>,
}

impl Energies {
    pub fn forget(&mut self) {
        self.version = None;
    }

    /// Those of the first `count` chains, for a version of the weights.
    pub fn get(
        &mut self,
        version: u64,
        count: usize,
        work_out: impl FnOnce() -> Vec<[f64; 2]>,
    ) -> &[[f64; 2]] {
        if self.version != Some(version) {
            *self = Self { version: Some(version), pairs: work_out() };
        }
        &self.pairs[..count]
    }
}

/// `−(1 − β)·E_reference − β·E` for each chain, at its batch's β.
pub(super) fn tempered_log_weights(energies: &[[f64; 2]], betas: &[f64]) -> Vec<f64> {
    let mut log_weights = Vec::with_capacity(energies.len());
    for (pairs, beta) in energies.chunks(BATCH).zip(betas.iter().cycle()) {
        log_weights
            .extend(pairs.iter().map(|[reference, own]| (beta - 1.0) * reference - beta * own));
    }
    log_weights
}
