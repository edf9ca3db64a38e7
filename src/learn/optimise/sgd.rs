//! Plain gradient ascent, as in the textbook: the rate times the gradient, and nothing else.

use super::Optimiser;
use crate::learn::Problem;
use crate::{Error, Result, Setting, message};

/// No data calls for a weight this far past the largest at the start.
const DIVERGENCE: f64 = 1000.0;

pub(in crate::learn) struct Sgd {
    units: usize,
    learns_biases: bool,
    limit: f32,
}

impl Sgd {
    pub fn new(problem: &Problem) -> Self {
        let largest =
            problem.start.weights().iter().fold(0.0, |top: f64, weight| top.max(weight.abs()));
        Self {
            units: problem.means.len(),
            learns_biases: problem.learns_biases,
            limit: (largest + DIVERGENCE) as f32,
        }
    }
}

impl Optimiser for Sgd {
    fn step(
        &mut self,
        rate: f32,
        l2: f32,
        gradient: &mut [f32],
        weights: &mut [f32],
    ) -> Result<()> {
        let mut is_bounded = true;
        let first = if self.learns_biases { 0 } else { self.units };
        for (terms, l2) in [(first..self.units, 0.0), (self.units..weights.len(), l2)] {
            for (weight, slope) in weights[terms.clone()].iter_mut().zip(&gradient[terms]) {
                *weight += rate * (slope - l2 * *weight);
                is_bounded &= weight.abs() < self.limit;
            }
        }
        is_bounded.then_some(()).ok_or_else(|| {
            Error::invalid(message![
                "learning diverged; lower ",
                Setting::Rate,
                ", or leave it out"
            ])
        })
    }
}
