//! A machine's units as the variables that its user stated.

use super::{Factor, Integer, Machine, Unit};
use itertools::Itertools;

/// The units that hold one variable.
#[derive(Clone, Copy, Debug)]
pub enum VariableUnits<'a> {
    /// The unit with this number.
    Single(usize),
    /// The digits of an integer.
    Digits(&'a Integer),
}

impl<'a> VariableUnits<'a> {
    /// The variables of so many units, some of which are these integers' digits.
    pub fn all(units: usize, integers: &'a [Integer]) -> impl Iterator<Item = Self> {
        let (mut integers, mut unit) = (integers.iter().peekable(), 0);
        std::iter::from_fn(move || match integers.next_if(|own| own.first as usize <= unit) {
            Some(integer) => {
                unit += integer.digits().len();
                Some(Self::Digits(integer))
            }
            None => {
                unit += 1;
                (unit <= units).then(|| Self::Single(unit - 1))
            }
        })
    }

    /// The variable's name.
    pub fn name(self, units: &'a [Unit]) -> &'a str {
        match self {
            Self::Single(unit) => &units[unit].name,
            Self::Digits(integer) => &integer.name,
        }
    }
}

impl Integer {
    /// The words for its digits when it has a value, or else why it cannot.
    pub(crate) fn digit_words(&self, text: &str) -> Result<Vec<&'static str>, String> {
        let (Self { name, lower, upper, .. }, text) = (self, text.trim());
        let as_float = || text.parse().ok().filter(|own: &f64| own.fract() == 0.0);
        let value = text.parse().ok().or_else(|| as_float().map(|own| own as i64));
        let Some(value) = value.filter(|own| (lower..=upper).contains(&own)) else {
            return Err(format!(
                "variable {name:?} cannot be {text:?}; its bounds and constraints leave the whole \
                 numbers from {lower} to {upper}"
            ));
        };
        let digit = |place| ["0", "1"][(value.abs_diff(*lower) >> place & 1) as usize];
        Ok((0..self.digits().len()).map(digit).collect())
    }
}

impl Machine {
    /// The variables that results show: an integer stands for its digits, and the hidden units that
    /// hold products inside constraints are left out.
    pub fn variables(&self) -> impl Iterator<Item = VariableUnits<'_>> {
        let is_product = self.product_marks();
        VariableUnits::all(self.units().len(), self.integers())
            .filter(move |own| !matches!(*own, VariableUnits::Single(unit) if is_product[unit]))
    }

    /// Those of them that data shows.
    pub fn visible_variables(&self) -> impl Iterator<Item = VariableUnits<'_>> {
        VariableUnits::all(self.units().len(), self.integers())
            .filter(|own| !matches!(*own, VariableUnits::Single(unit) if self.units()[unit].hidden))
    }

    /// The units of all the variables.
    pub(crate) fn variable_units(&self) -> Vec<usize> {
        self.product_marks().into_iter().positions(|is_product| !is_product).collect()
    }

    /// The integers whose digits are all among some units in rising order, with their places there.
    pub fn integers_among(&self, units: &[usize]) -> Vec<Integer> {
        let moved = |integer: &Integer| {
            let first = units.partition_point(|&unit| unit < integer.first as usize);
            let found = units[first..].iter().take(integer.digits().len()).map(|&unit| unit as u32);
            found.eq(integer.digits()).then(|| Integer { first: first as u32, ..integer.clone() })
        };
        self.integers().iter().filter_map(moved).collect()
    }

    /// Gives each hidden unit that holds a product its value, from the other units of a state.
    pub fn set_products(&self, state: &mut [u8]) {
        let ties = || self.factors().iter().filter_map(|own| Some((own, self.tied_unit(own)?)));
        ties().for_each(|(_, unit)| state[unit] = 1);
        // A tie that breaks while the product is on names a part of it that is off.
        for (tie, unit) in ties() {
            if !tie.distance(tie.sum(self.graph(), state)).is_zero() {
                state[unit] = 0;
            }
        }
    }

    /// The hidden unit that a hard clause without a name ties to a product, as a
    /// [`Model`](super::Model) does.
    pub(super) fn tied_unit(&self, factor: &Factor) -> Option<usize> {
        let unit = self.graph().unit_of(factor.members().last()?.0);
        let may_be_tie = self.units()[unit].hidden && factor.name.is_none() && factor.is_hard();
        (may_be_tie && factor.as_clause().is_some()).then_some(unit)
    }

    fn product_marks(&self) -> Vec<bool> {
        let mut marks = vec![false; self.units().len()];
        let tied = self.factors().iter().filter_map(|own| self.tied_unit(own));
        tied.for_each(|unit| marks[unit] = true);
        marks
    }
}
