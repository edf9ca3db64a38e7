//! The text formats of constrained problems, each of which fills a [`Model`].

pub(super) mod lp;
pub(super) mod mps;
pub(super) mod opb;
pub(super) mod qplib;
mod scanner;

use crate::formats::number;
use crate::formats::wording::quoted;
use crate::machine::{Decimal, Domain, Model, Polynomial, VariableId, decimal};
use std::collections::HashMap;

/// Solvers write a bound of this size or more where there is none.
const INFINITE: f64 = 1e20;

/// A coefficient or a bound. An error about one is the cause alone, for its reader to place.
#[derive(Clone, Copy, Default, PartialEq)]
struct Number {
    real: f64,
    /// What the float lacks of a whole number that is too long for it.
    rest: f64,
}

impl Number {
    const ONE: Self = Self { real: 1.0, rest: 0.0 };

    /// It may be infinite, and have Fortran's exponent, as in `1D+20`.
    fn parse(text: &str) -> Result<Self, String> {
        let real = text.parse().ok().filter(|real: &f64| !real.is_nan());
        let real = real.or_else(|| number::parse(&text.replace(['D', 'd'], "e"), false));
        let real = real.ok_or_else(|| format!("{} is not a number; correct it", quoted(text)))?;
        let whole = (real.abs() > 9e15).then(|| number::exact(text, false)).flatten();
        let rest = whole.map_or(0, |whole| whole.trunc().mantissa() - real as i128);
        Ok(Self { real, rest: rest as f64 })
    }

    fn times(self, factor: f64) -> Self {
        Self { real: self.real * factor, rest: self.rest * factor }
    }

    fn decimal(self) -> Result<Decimal, String> {
        let sum = || decimal(self.real)?.checked_add(decimal(self.rest)?);
        sum().ok_or_else(|| format!("{:e} has over 28 digits; scale the numbers down", self.real))
    }

    /// As the lower bound, which is side 0, or the upper one.
    fn bound(self, side: usize) -> Result<Option<Decimal>, String> {
        let outward = if side == 0 { -self.real } else { self.real };
        (outward < INFINITE).then(|| self.decimal()).transpose()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Relation {
    AtLeast,
    AtMost,
    Equal,
}

impl Relation {
    fn reversed(self) -> Self {
        match self {
            Self::AtLeast => Self::AtMost,
            Self::AtMost => Self::AtLeast,
            Self::Equal => Self::Equal,
        }
    }

    /// Sets the bounds that say "in this relation to the number".
    fn set(self, bounds: &mut [Option<Decimal>; 2], number: Number) -> Result<(), String> {
        for (side, unless) in [(0, Self::AtMost), (1, Self::AtLeast)] {
            if self != unless {
                bounds[side] = number.bound(side)?;
            }
        }
        Ok(())
    }
}

/// A model whose variables are found by name.
#[derive(Default)]
struct NamedModel {
    model: Model,
    ids: HashMap<Box<str>, VariableId>,
}

impl NamedModel {
    /// A new one is 0 or more.
    fn variable(&mut self, name: &str, domain: Domain) -> VariableId {
        self.ids.get(name).copied().unwrap_or_else(|| {
            let id = self.model.add_variable(name, domain, [Some(Decimal::ZERO), None]);
            self.ids.insert(name.into(), id);
            id
        })
    }

    /// The name of the next constraint, if it has none of its own.
    fn next_name(&self) -> String {
        format!("constraint {}", self.model.constraints.len() + 1)
    }
}

fn add_objective(model: &mut Model, product: &[VariableId], number: Number) {
    model.add_objective(product, number.real).add_objective(product, number.rest);
}

/// Adds a term to a constraint.
fn add_term(sum: &mut Polynomial, product: &[VariableId], number: Number) -> Result<(), String> {
    number.decimal().map(|own| _ = sum.add(product, own))
}
