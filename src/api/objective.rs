//! A state's energy or objective, with every digit that it has.

use crate::Machine;
use crate::machine::{Decimal, Sense, decimal};
use serde_json::Value;

/// Below this, a float holds every whole number.
const EXACT_FLOATS: f64 = (1u64 << 53) as f64;
/// A sum with more decimal places than this holds the rounding of floats.
const TYPED_PLACES: u32 = 12;

#[derive(Clone, Copy)]
pub(super) struct Objective {
    value: f64,
    /// The same, if it is whole or a sum of exact costs.
    digits: Option<Decimal>,
    /// How far the rounding of floats may have moved it.
    rounding: f64,
}

impl Objective {
    /// The energy of a state as if it were feasible. `energy` is the search's figure for it.
    pub fn energy(machine: &Machine, state: &[u8], energy: f64, rounding: f64) -> Self {
        let has_costs = machine.factors().iter().any(|factor| !factor.is_hard());
        let is_current = energy.is_finite() && !has_costs;
        let value = if is_current { energy } else { machine.soft_energy(state) };
        let digits = match has_costs {
            true => machine.decimal_energy(state),
            false => decimal(value).filter(|_| value.fract() == 0.0),
        };
        // A float too small for a decimal has become 0.
        let digits = digits.filter(|own| own.scale() <= TYPED_PLACES && !own.is_zero());
        let value = digits.and_then(|own| own.to_string().parse().ok()).unwrap_or(value);
        Self { value, digits, rounding }
    }

    /// In the user's own terms.
    pub fn converted(self, sense: Sense) -> Self {
        let flipped =
            |own: Decimal| if sense == Sense::Maximise { (-own).normalize() } else { own };
        Self { value: sense.convert(self.value), digits: self.digits.map(flipped), ..self }
    }

    pub fn text(self) -> String {
        let Self { value, rounding, .. } = self;
        match self.digits {
            Some(digits) => digits.to_string(),
            None if !(1e-9..1e15).contains(&value.abs()) && value.abs() > rounding => {
                format!("{value:e}")
            }
            None => {
                let is_near = |text: &String| {
                    text.parse().is_ok_and(|own: f64| (own - value).abs() <= rounding.min(1e-7))
                };
                let shortest = (0..30).map(|places| format!("{value:.places$}")).find(is_near);
                (shortest.and_then(|own| own.parse().ok()).unwrap_or(value) + 0.0).to_string()
            }
        }
    }

    /// Its digits, if a float would lose some or print them with an exponent.
    pub fn beyond_floats(self) -> Option<Decimal> {
        let is_lost = |&own: &Decimal| decimal(self.value) != Some(own);
        self.digits.filter(|own| self.value.abs() >= EXACT_FLOATS || is_lost(own))
    }

    /// A float or, beyond those, a whole number of 64 bits.
    pub fn json(self) -> Value {
        let whole = self.beyond_floats().and_then(|own| own.to_string().parse().ok());
        whole.map_or(self.value.into(), Value::Number)
    }
}
