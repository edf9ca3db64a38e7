//! Bounded integer variables, which binary units hold.

use super::{Cost, Factor, Spelling, Unit};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// A whole number `lower + Σ 2ᵏ xₖ`, whose digits x are a run of binary units. Each value has one
/// state, so draws are not biased toward any.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Integer {
    /// The variable's name.
    pub name: String,
    /// Its least value.
    pub lower: i64,
    /// Its greatest value.
    pub upper: i64,
    /// The unit of its lowest digit. One with a single value has no digits, and stands before this.
    pub first: u32,
}

impl Integer {
    /// The units of its digits, from the lowest up.
    pub fn digits(&self) -> Range<u32> {
        self.first..self.first + (u64::BITS - self.upper.abs_diff(self.lower).leading_zeros())
    }

    /// Those units, for a new machine.
    pub fn units(&self) -> impl Iterator<Item = Unit> {
        let digit = |place| Unit::visible(format!("{}[2^{place}]", self.name), Spelling::bits());
        (0..self.digits().len()).map(digit)
    }

    /// Its value in a state of all the units.
    pub fn value(&self, state: &[u8]) -> i64 {
        let digits = self.digits().rev().map(|unit| u64::from(state[unit as usize]));
        self.lower.wrapping_add_unsigned(digits.fold(0, |value, digit| 2 * value + digit))
    }

    /// The hard factor that keeps it within `upper`, unless its digits cannot pass that. `first` is
    /// the slot of its lowest digit.
    pub(super) fn bound(&self, first: u32) -> Option<Factor> {
        let span = self.upper.abs_diff(self.lower);
        let members = (0..self.digits().len() as u32)
            .map(|place| (first + place, Decimal::from(1u64 << place)));
        let factor = Factor::new(members, None, Some(span.into()), Cost::Hard).ok()?;
        (span.count_zeros() != span.leading_zeros())
            .then(|| factor.named(&format!("the bounds of {}", self.name)))
    }
}
