//! A temperature, which cannot be negative.

use crate::{Error, Machine, Result};
use std::borrow::Cow;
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

    /// The machine that behaves at temperature 1 as `machine` does at this one.
    pub(crate) fn absorbed_in(self, machine: &Machine) -> Result<Machine> {
        if self.0 == 0.0 {
            return Err(Error::invalid("this needs a temperature above 0"));
        }
        machine.scaled(1.0 / self.0).map_err(|_| {
            Error::invalid(format!("energies overflow at temperature {:e}; raise it", self.0))
        })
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

/// The temperature at which a machine was fitted, from its notes; otherwise 1.
pub fn own_temperature(machine: &Machine) -> Result<Temperature> {
    let noted = machine.origin.notes.get("temperature").map(|text| text.parse());
    let wrong =
        |error| Error::invalid(format!("the machine's note \"temperature\" is wrong: {error}"));
    noted.unwrap_or(Ok(Temperature::default())).map_err(wrong)
}

/// The machine that behaves at temperature 1 as `machine` does at its own.
pub(crate) fn as_fitted(machine: &Machine) -> Result<Cow<'_, Machine>> {
    match own_temperature(machine)? {
        Temperature(1.0) => Ok(Cow::Borrowed(machine)),
        own => own.absorbed_in(machine).map(Cow::Owned),
    }
}
