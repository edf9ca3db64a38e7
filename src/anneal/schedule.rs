//! The temperatures of an anneal, as its user gives them.

use super::cooling::Cooling;
use crate::{Error, Machine, Result};

/// The inverse temperatures β of an anneal. Where the ends are not given, the weights decide them.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub enum Schedule {
    /// So many steps of one ratio. Without given ends, the last few are at zero temperature.
    Geometric(usize, Option<[f64; 2]>),
    /// So many steps of one size.
    Linear(usize, Option<[f64; 2]>),
    /// Each step's β.
    Listed(Vec<f64>),
}

impl Schedule {
    /// Its first and last β on a machine, apart from any steps at zero temperature.
    pub fn ends(&self, machine: &Machine) -> [f64; 2] {
        match self {
            Self::Geometric(_, ends) | Self::Linear(_, ends) => {
                ends.unwrap_or_else(|| Cooling::of(machine).ends())
            }
            Self::Listed(betas) => [betas.first(), betas.last()].map(|end| *end.unwrap_or(&0.0)),
        }
    }

    pub(super) fn steps(&self) -> usize {
        match self {
            Self::Geometric(steps, _) | Self::Linear(steps, _) => *steps,
            Self::Listed(betas) => betas.len(),
        }
    }

    pub(super) fn needs_weights(&self) -> bool {
        matches!(self, Self::Geometric(_, None) | Self::Linear(_, None))
    }

    /// The machine's own cooling is needed where the ends are not given.
    pub(super) fn beta(&self, step: usize, cooling: Option<Cooling>) -> f64 {
        let (steps, cooling) = (self.steps(), || cooling.expect("the weights were looked at"));
        let along = if steps > 1 { step as f64 / (steps - 1) as f64 } else { 1.0 };
        match *self {
            Self::Geometric(_, None) => cooling().beta(step, steps),
            Self::Geometric(_, Some([first, last])) => first.powf(1.0 - along) * last.powf(along),
            Self::Linear(_, ends) => match ends.unwrap_or_else(|| cooling().ends()) {
                [first, last] if first == last => last,
                [first, last] => first + (last - first) * along,
            },
            Self::Listed(ref betas) => betas[step],
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        let all = |betas: &[f64], sound: fn(f64) -> bool| betas.iter().copied().all(sound);
        let fault = match self {
            Self::Geometric(_, Some(ends)) if !all(ends, |beta| beta > 0.0 && beta.is_finite()) => {
                "the ends of a geometric schedule must be finite and above 0"
            }
            Self::Linear(_, Some(ends)) if !all(ends, |beta| beta >= 0.0 && beta.is_finite()) => {
                "the ends of a linear schedule must be finite, and 0 or more"
            }
            Self::Listed(betas) if !all(betas, |beta| beta >= 0.0) => {
                "every beta of a schedule must be a number, 0 or more"
            }
            _ => return Ok(()),
        };
        Err(Error::invalid(fault))
    }
}
