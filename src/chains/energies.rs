//! Each chain's base energy and energy, kept until the states or the weights change.

use super::BATCH;

#[derive(Default)]
pub(super) struct Energies {
    /// The edition of the weights that gave the pairs, while they hold.
    edition: Option<u64>,
    pairs: Vec<[f64; 2]>,
}

impl Energies {
    pub fn forget(&mut self) {
        self.edition = None;
    }

    /// Those of the first `count` chains, for an edition of the weights.
    pub fn get(
        &mut self,
        edition: u64,
        count: usize,
        work_out: impl FnOnce() -> Vec<[f64; 2]>,
    ) -> &[[f64; 2]] {
        if self.edition != Some(edition) {
            *self = Self { edition: Some(edition), pairs: work_out() };
        }
        &self.pairs[..count]
    }
}

/// Log weights, from each chain's base energy and energy and each batch's β.
pub(super) fn heated(energies: &[[f64; 2]], betas: &[f64]) -> Vec<f64> {
    let mut log_weights = Vec::with_capacity(energies.len());
    for (pairs, beta) in energies.chunks(BATCH).zip(betas.iter().cycle()) {
        log_weights.extend(pairs.iter().map(|[base, own]| (beta - 1.0) * base - beta * own));
    }
    log_weights
}
