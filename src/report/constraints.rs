//! Constraints and integer variables, in words.

use super::words::counted;
use crate::Machine;
use crate::machine::{Cost, Decimal, LinearConstraint};
use itertools::Itertools;

const TERMS_SHOWN: usize = 6;

/// How many constraints are hard, and how many soft.
pub(super) fn counts(machine: &Machine) -> [usize; 2] {
    let is_hard = machine.constraint_numbers().map(|number| machine.factors()[number].is_hard());
    is_hard.fold([0, 0], |[hard, soft], own| [hard + usize::from(own), soft + usize::from(!own)])
}

/// Such as `5 constraints (2 soft)`, if there are any.
pub(crate) fn counted_constraints(machine: &Machine) -> Option<String> {
    match counts(machine) {
        [0, 0] => None,
        [hard, 0] => Some(counted(hard, "constraint")),
        [hard, soft] => Some(format!("{} ({soft} soft)", counted(hard + soft, "constraint"))),
    }
}

/// The first so many constraints, and how many more there are.
pub(super) fn constraint_lines(machine: &Machine, most: usize) -> Vec<String> {
    let total = machine.constraint_numbers().count();
    cut_short(machine.constraints().map(formula), total, most)
}

/// The same for the integers, with their ranges.
pub(super) fn integer_lines(machine: &Machine, most: usize) -> Vec<String> {
    let all = machine.integers().iter();
    let lines = all.map(|own| format!("{} ≤ {} ≤ {}", own.lower, own.name, own.upper));
    cut_short(lines, machine.integers().len(), most)
}

fn cut_short(lines: impl Iterator<Item = String>, total: usize, most: usize) -> Vec<String> {
    lines.take(most).chain((total > most).then(|| format!("and {} more", total - most))).collect()
}

fn formula(LinearConstraint { name, terms, bounds, cost }: LinearConstraint) -> String {
    let term = |(place, (variable, coefficient)): (usize, &(String, Decimal))| {
        let sign = [["", "-"], ["+ ", "- "]][place.min(1)][usize::from(*coefficient < 0.into())];
        match coefficient.abs() {
            size if size == Decimal::ONE => format!("{sign}{variable}"),
            size => format!("{sign}{size} {variable}"),
        }
    };
    let shown = terms.iter().take(TERMS_SHOWN).enumerate().map(term).join(" ");
    let sum = match terms.len() {
        0 => "0".into(),
        1..=TERMS_SHOWN => shown,
        count => format!("{shown} + … ({count} terms)"),
    };
    let bounded = match bounds {
        [Some(lower), Some(upper)] if lower == upper => format!("{sum} = {upper}"),
        [Some(lower), Some(upper)] => format!("{lower} ≤ {sum} ≤ {upper}"),
        [Some(lower), None] => format!("{sum} ≥ {lower}"),
        [None, Some(upper)] => format!("{sum} ≤ {upper}"),
        [None, None] => sum,
    };
    match cost {
        Cost::Hard => format!("{name}: {bounded}"),
        Cost::Once(weight) => format!("{name}: {bounded}, or it costs {weight}"),
        Cost::Linear(weight) => format!("{name}: {bounded}, or it costs {weight} × the miss"),
        Cost::Squared(weight) => format!("{name}: {bounded}, or it costs {weight} × the miss²"),
    }
}
