//! The kinds of unit.

use crate::{Error, Result};
use std::fmt;
use std::str::FromStr;

/// The most states that a categorical unit may have.
pub const MAX_STATES: usize = 64;

/// What values a unit takes. [`Conditional`](super::Conditional) has the mathematics of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Kind {
    /// Two states, and one slot that is −1 or +1.
    Binary,
    /// Unordered states, with a slot for each.
    Categorical,
    /// States in rising order. It has the slots of a categorical unit, and also a
    /// [score](super::Spelling::scores).
    Ordered,
    /// Any number. Given the other units, it is Gaussian.
    Real,
    /// A Gaussian that is cut off below its centre (Tubiana and Monasson 2017).
    Rectified,
    /// The number that are on among so many 0/1 units with the same weights (Teh and Hinton 2001).
    Binomial(u8),
}

impl Kind {
    /// Whether its one slot is a number, so that no word names its states.
    pub fn is_numeric(self) -> bool {
        self.is_continuous() || matches!(self, Self::Binomial(_))
    }

    /// Whether it has a density, and a [`Potential`](super::Potential).
    pub fn is_continuous(self) -> bool {
        matches!(self, Self::Real | Self::Rectified)
    }

    /// Whether each state has a slot.
    pub fn is_one_hot(self) -> bool {
        matches!(self, Self::Categorical | Self::Ordered)
    }

    /// Whether its values have a direction, which gives its couplings a sign.
    pub fn is_signed(self) -> bool {
        self != Self::Categorical
    }

    /// A count of from 1 to 63 trials.
    pub fn binomial(trials: usize) -> Result<Self> {
        match (1..MAX_STATES).contains(&trials) {
            true => Ok(Self::Binomial(trials as u8)),
            false => Err(Error::invalid(format!(
                "a binomial unit counts from 1 to {} trials",
                MAX_STATES - 1
            ))),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Binary => "binary",
            Self::Categorical => "categorical",
            Self::Ordered => "ordered",
            Self::Real => "real",
            Self::Rectified => "rectified",
            Self::Binomial(trials) => return write!(formatter, "binomial:{trials}"),
        })
    }
}

/// It parses from its name, and from `gaussian` and `relu`.
impl FromStr for Kind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match &*name.trim().to_lowercase() {
            "binary" => Ok(Self::Binary),
            "categorical" => Ok(Self::Categorical),
            "ordered" => Ok(Self::Ordered),
            "real" | "gaussian" => Ok(Self::Real),
            "rectified" | "relu" => Ok(Self::Rectified),
            other => match other.strip_prefix("binomial:").map(|trials| trials.trim().parse()) {
                Some(Ok(trials)) => Self::binomial(trials),
                _ => Err(Error::invalid(format!(
                    "{name:?} is no kind of unit; a hidden one is binary, relu, gaussian, or \
                     binomial:N for a count of N trials"
                ))),
            },
        }
    }
}
