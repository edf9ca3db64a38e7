//! Stochastic steps in [whitened](crate::learn::whitening) coordinates, which never leave the machines
//! that can be normalised.

use crate::Result;
use crate::learn::whitening::Whitening;
use std::sync::Arc;

/// A step at the highest rate may go one part in so many of the way to their boundary. Near it, the
/// variance along a strong factor is one over that distance.
const REACH: f64 = 5.0;
/// The rate recovers by this factor in each step, so that about one in seventy is halved.
const RECOVERY: f64 = 1.01;

pub(super) struct WhitenedSteps {
    whitening: Arc<Whitening>,
    /// The share of the rate that is taken.
    brake: f64,
    highest_rate: f32,
    before: Vec<f32>,
}

impl WhitenedSteps {
    pub fn new(whitening: Arc<Whitening>) -> Self {
        Self { whitening, brake: 1.0, highest_rate: 0.0, before: Vec::new() }
    }

    /// The hidden slots' means in these coordinates.
    pub fn means(&self, means: &[f32]) -> Vec<f32> {
        means.iter().zip(&self.whitening.scales).map(|(mean, &scale)| mean * scale as f32).collect()
    }

    /// Lets `climb` move the coordinates, given a rate and their gradient.
    pub fn step(
        &mut self,
        rate: f32,
        [gradient, parameters]: [&mut [f32]; 2],
        climb: impl FnOnce(f32, &mut [f32], &mut [f32]) -> Result<()>,
    ) -> Result<()> {
        let Self { whitening, brake, highest_rate, before } = self;
        whitening.chain_rule(parameters, gradient);
        whitening.whiten(parameters);
        whitening.add_barrier(parameters, 1.0, gradient);
        before.clear();
        before.extend_from_slice(if whitening.has_boundary() { parameters } else { &[] });
        climb(rate * *brake as f32, gradient, parameters)?;
        // The brake must not let go as the rate falls.
        *highest_rate = highest_rate.max(rate);
        let reach = REACH * f64::from((*highest_rate / rate).min(100.0));
        *brake =
            (*brake * whitening.shorten(before, parameters, reach) * RECOVERY).clamp(1e-6, 1.0);
        whitening.unwhiten(parameters);
        Ok(())
    }
}
