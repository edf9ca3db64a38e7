//! An L1 penalty for noisy steps: a coupling stops at zero, and leaves it only for a slope that
//! passes the penalty's pull.

use super::trainer::Optimiser;
use crate::Result;
use crate::learn::centring::Centring;
use crate::learn::descent::against_pull;
use crate::learn::problem::Problem;

pub(super) struct Lasso {
    /// The penalty per row.
    pull: f32,
    centring: Centring,
    before: Vec<f32>,
    /// The side of zero that each coupling may be on after this step, or 0.
    sides: Vec<f32>,
}

impl Lasso {
    pub fn new(problem: &Problem, pull: f64, centred: bool) -> Self {
        let mut centring = Centring::new(problem);
        if !centred {
            centring.offsets.fill(0.0);
        }
        Self { pull: pull as f32, centring, before: Vec::new(), sides: Vec::new() }
    }

    pub fn step(
        &mut self,
        optimiser: &mut dyn Optimiser,
        rate: f32,
        decay: f32,
        gradient: &mut [f32],
        weights: &mut [f32],
    ) -> Result<()> {
        let Self { pull, centring, before, sides } = self;
        let biases = centring.offsets.len();
        weights.clone_into(before);
        gradient.clone_into(sides);
        centring.centre(sides);
        for ((slope, side), &weight) in
            gradient.iter_mut().zip(&mut *sides).zip(&*weights).skip(biases)
        {
            let left = against_pull(*side, weight, *pull);
            *slope += left - *side;
            *side = if weight == 0.0 { left } else { weight };
        }
        optimiser.step(rate, decay, gradient, weights)?;
        // What is taken back is taken from the centred weights.
        before[..biases].fill(0.0);
        for ((back, side), weight) in before.iter_mut().zip(&*sides).zip(&*weights).skip(biases) {
            *back = if weight * side > 0.0 { 0.0 } else { -weight };
        }
        centring.uncentre(before);
        crate::vector::add_singles(weights, 1.0, before);
        Ok(())
    }
}
