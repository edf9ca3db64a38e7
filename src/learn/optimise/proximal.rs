//! A proximal L1 penalty around another optimiser: a coupling stops at zero, and leaves it only for a
//! slope that is steeper than the penalty.

use super::{Optimiser, pseudo_gradient};
use crate::Result;
use crate::learn::centring::Centring;

use crate::learn::Problem;

pub(in crate::learn) struct ProximalL1 {
    /// The penalty per row.
    l1: f32,
    centring: Centring,
    before: Vec<f32>,
    /// The side of zero that each coupling may be on after this step, or 0.
    sides: Vec<f32>,
}

impl ProximalL1 {
    pub fn new(problem: &Problem, l1: f64, centred: bool) -> Self {
        let mut centring = Centring::new(problem);
        if !centred {
            centring.offsets.fill(0.0);
        }
        Self { l1: l1 as f32, centring, before: Vec::new(), sides: Vec::new() }
    }

    pub fn step(
        &mut self,
        optimiser: &mut dyn Optimiser,
        rate: f32,
        l2: f32,
        gradient: &mut [f32],
        weights: &mut [f32],
    ) -> Result<()> {
        let Self { l1, centring, before, sides } = self;
        let biases = centring.offsets.len();
        weights.clone_into(before);
        gradient.clone_into(sides);
        centring.centre(sides);
        for ((slope, side), &weight) in
            gradient.iter_mut().zip(&mut *sides).zip(&*weights).skip(biases)
        {
            let left = pseudo_gradient(*side, weight, *l1);
            *slope += left - *side;
            *side = if weight == 0.0 { left } else { weight };
        }
        optimiser.step(rate, l2, gradient, weights)?;
        // Couplings that crossed zero go back to it, and the biases follow as for any centred step.
        before[..biases].fill(0.0);
        for ((back, side), weight) in before.iter_mut().zip(&*sides).zip(&*weights).skip(biases) {
            *back = if weight * side > 0.0 { 0.0 } else { -weight };
        }
        centring.uncentre(before);
        crate::vector::add_singles(weights, 1.0, before);
        Ok(())
    }
}
