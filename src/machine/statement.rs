//! Factors as constraints on named variables, to list them and to add them.

use super::factor::too_large;
use super::{Cost, Factor, Machine, Spelling};
use crate::{Error, Result};
use rust_decimal::Decimal;
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

/// Bounds on a weighted sum of variables. An integer or a unit of −1 and 1 counts as its value. Any
/// other unit is 1 if it is on, as `unit=state` is if a categorical one is in that state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinearConstraint {
    /// Its name or else, from 1, its number among the factors.
    pub name: String,
    /// Each variable's name and coefficient.
    pub terms: Vec<(String, Decimal)>,
    /// The lower and the upper bound.
    pub bounds: [Option<Decimal>; 2],
    /// What it costs to break.
    pub cost: Cost,
}

/// A variable's value is `base + step · Σ 2ᵏ xₖ`, over so many slots from the first.
struct Encoded {
    name: String,
    first: u32,
    digits: usize,
    base: Decimal,
    step: Decimal,
}

impl Encoded {
    fn members(&self, coefficient: Decimal) -> impl Iterator<Item = (u32, Decimal)> {
        let size =
            move |place| coefficient.saturating_mul(self.step * Decimal::from(1u64 << place));
        (0..self.digits as u32).map(move |place| (self.first + place, size(place)))
    }
}

/// A soft clause without a name is a term of the objective, which is a factor to keep it exact.
fn is_term(factor: &Factor) -> bool {
    let is_clause = || factor.is_of_formula();
    factor.name.is_none() && matches!(factor.cost(), Cost::Once(_)) && is_clause()
}

impl Machine {
    /// The numbers of the factors that were stated as constraints: not those that bound an integer,
    /// tie a hidden unit to a product, are terms of the objective, or hold population weights.
    pub fn constraint_numbers(&self) -> impl Iterator<Item = usize> {
        let of_integers: HashSet<_> =
            self.integers().iter().filter_map(|integer| integer.bound(0)?.name).collect();
        (0..self.factors().len()).filter(move |&number| {
            let factor = &self.factors()[number];
            let is_bound = factor.name.as_ref().is_some_and(|name| of_integers.contains(name));
            !(is_bound
                || is_term(factor)
                || factor.is_population()
                || self.tied_unit(factor).is_some())
        })
    }

    /// Those constraints. A product inside one appears under its hidden unit's name.
    pub fn constraints(&self) -> impl Iterator<Item = LinearConstraint> {
        let integers = self.encoded_integers().filter(|own| own.digits > 0);
        let integers: HashMap<u32, Encoded> = integers.map(|own| (own.first, own)).collect();
        self.constraint_numbers().map(move |number| {
            let factor = &self.factors()[number];
            let (mut rest, mut terms, mut shift) = (factor.members(), Vec::new(), Decimal::ZERO);
            while let Some(&(slot, size)) = rest.first() {
                let is_whole =
                    |own: &&Encoded| own.members(size).eq(rest.iter().copied().take(own.digits));
                let single = self.encoded_slot(slot);
                let variable = integers.get(&slot).filter(is_whole).unwrap_or(&single);
                let coefficient = (size / variable.step).normalize();
                shift = shift.saturating_add(coefficient.saturating_mul(variable.base));
                terms.push((variable.name.clone(), coefficient));
                rest = &rest[variable.digits..];
            }
            let shifted = |bound: Decimal| bound.saturating_add(shift).normalize();
            LinearConstraint {
                name: factor.name.as_deref().map_or_else(|| (number + 1).to_string(), Into::into),
                terms,
                bounds: factor.bounds().map(|bound| bound.map(shifted)),
                cost: factor.cost(),
            }
        })
    }

    /// The same machine with some more constraints. It forgets its wells, and the record of its fit.
    pub fn with_constraints(&self, added: &[LinearConstraint]) -> Result<Self> {
        let slots = (0..self.graph().slot_count() as u32).map(|slot| self.encoded_slot(slot));
        let variables: Vec<Encoded> = slots.chain(self.encoded_integers()).collect();
        let by_name: HashMap<&str, &Encoded> =
            variables.iter().map(|own| (own.name.as_str(), own)).collect();
        let mut factors = self.factors().to_vec();
        for LinearConstraint { name, terms, bounds, cost } in added {
            let (mut members, mut bounds) = (Vec::new(), *bounds);
            for (label, coefficient) in terms {
                let Some(variable) = by_name.get(label.as_str()) else {
                    return Err(Error::invalid(format!(
                        "constraint {name:?} names {label:?}, which is neither a variable of the \
                         machine nor a categorical one's UNIT=STATE"
                    )));
                };
                members.extend(variable.members(*coefficient));
                for bound in bounds.iter_mut().flatten() {
                    let shift = coefficient.checked_mul(variable.base);
                    *bound = shift.and_then(|own| bound.checked_sub(own)).ok_or_else(too_large)?;
                }
            }
            factors.push(Factor::new(members, bounds[0], bounds[1], *cost)?.named(name));
        }
        let mut machine = self.clone().with_factors(factors)?;
        machine.origin.forget_fit();
        machine.origin.wells.clear();
        Ok(machine)
    }

    /// The machine to describe: the factors that are terms of its objective are among its terms and
    /// clauses, with their weights rounded to floats.
    pub fn with_plain_terms(&self) -> Cow<'_, Self> {
        let plain = || -> Result<Self> {
            let (terms, others): (Vec<_>, _) = self.factors().iter().cloned().partition(is_term);
            let machine = self.clone().with_factors(terms)?.lowered()?.into_owned();
            let factors = [machine.factors(), &others].concat();
            machine.with_factors(factors)
        };
        let has_terms = self.factors().iter().any(is_term);
        has_terms.then(plain).and_then(Result::ok).map_or(Cow::Borrowed(self), Cow::Owned)
    }

    fn encoded_slot(&self, slot: u32) -> Encoded {
        let is_spin = self.units()[self.graph().unit_of(slot)].spelling == Spelling::spins();
        let [base, step] = if is_spin { [-1, 2] } else { [0, 1] }.map(Decimal::from);
        Encoded { name: self.graph().slot_name(slot), first: slot, digits: 1, base, step }
    }

    fn encoded_integers(&self) -> impl Iterator<Item = Encoded> {
        self.integers().iter().map(|integer| Encoded {
            name: integer.name.clone(),
            first: self.graph().layout.start(integer.first as usize),
            digits: integer.digits().len(),
            base: integer.lower.into(),
            step: Decimal::ONE,
        })
    }
}
