//! A temperature, which cannot be negative.

use crate::{Error, Result};
use std::str::FromStr;

/// The `T` of `P(x) ∝ exp(−E(x)/T)`: finite, and zero or more. The default is 1.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Temperature(f64);

impl Temperature {
    /// Refuses a negative or non-finite value.
    pub fn new(value: f64) -> Result<Self> {
        match value >= 0.0 && value.is_finite() {
            true => Ok(Self(value.abs())),
            false => Err(Error::invalid(format!(
                "a temperature must be a finite number, 0 or more, not {value}"
            ))),
        }
    }

    /// The number.
    pub fn value(self) -> f64 {
        self.0
    }
}

impl Default for Temperature {
    fn default() -> Self {
        Self(1.0)
    }
}

impl FromStr for Temperature {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let value = text.parse().map_err(|_| Error::invalid("a temperature must be a number"))?;
        Self::new(value)
    }
}
