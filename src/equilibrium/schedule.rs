//! The inverse temperature β of each step of a run.

use serde::{Deserialize, Serialize};

/// The β of each step of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Schedule {
    /// So many steps of one ratio, from the first β to the last.
    Geometric(usize, [f64; 2]),
    /// So many steps of one size, likewise.
    Linear(usize, [f64; 2]),
    /// Each step's β.
    Listed(Vec<f64>),
}

impl Schedule {
    /// The number of steps.
    pub fn steps(&self) -> usize {
        match self {
            Self::Geometric(steps, _) | Self::Linear(steps, _) => *steps,
            Self::Listed(betas) => betas.len(),
        }
    }

    /// The β of a step, counted from 0.
    pub fn beta(&self, step: usize) -> f64 {
        let steps = self.steps();
        let along = if steps > 1 { step as f64 / (steps - 1) as f64 } else { 1.0 };
        match *self {
            Self::Geometric(_, [first, last]) => first.powf(1.0 - along) * last.powf(along),
            Self::Linear(_, [first, last]) if first == last => last,
            Self::Linear(_, [first, last]) => first + (last - first) * along,
            Self::Listed(ref betas) => betas[step],
        }
    }

    /// The β of every step.
    pub fn betas(&self) -> Vec<f64> {
        (0..self.steps()).map(|step| self.beta(step)).collect()
    }
}
