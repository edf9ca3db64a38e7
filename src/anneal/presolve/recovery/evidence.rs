//! Tells the squares that a modeller wrote from those that an objective holds by chance.

use super::qubo::{Qubo, Square};
use itertools::Itertools;

/// A square of so many members is no coincidence, nor are so many squares.
const CONVINCING_SIZE: usize = 8;

/// Puts back the squares that are far weaker than another. It also puts back small ones, unless
/// they outweigh what is left on their members, or are many groups that are all alike or hold
/// nearly all the units.
pub(super) fn drop_coincidences(qubo: &mut Qubo) {
    let faint = qubo.faint_penalty();
    let groups = qubo.squares.iter().filter(|own| own.is_count());
    let are_regular = |groups: &[&Square]| {
        let held = groups.iter().flat_map(|own| own.units()).unique().count();
        let are_alike = groups.iter().map(|own| own.members.len()).all_equal();
        groups.len() >= CONVINCING_SIZE && 10 * held >= qubo.len() * if are_alike { 3 } else { 9 }
    };
    let mut by_penalty = groups.into_group_map_by(|own| own.penalty.to_bits());
    by_penalty.retain(|_, groups| are_regular(groups));
    let is_coincidence = |square: &Square| {
        let largest = square.members.iter().map(|own| own.1.abs()).max().unwrap_or(0) as f64;
        let is_faint = square.penalty * largest * largest < faint;
        let mut left = square.units().flat_map(|unit| &qubo.rows[unit].weights);
        let is_regular = square.is_count() && by_penalty.contains_key(&square.penalty.to_bits());
        let is_lone = square.members.len() < CONVINCING_SIZE
            && !is_regular
            && left.any(|own| own.abs() > square.penalty);
        !square.has_slack && (is_faint || is_lone)
    };
    let coincidences = qubo.squares.iter().map(is_coincidence).collect_vec();
    qubo.put_back(|number| coincidences[number]);
}

/// Whether the squares are a fair part of the problem, and more than a sum to be brought near its
/// target, as in number partitioning.
pub(super) fn is_convincing(qubo: &Qubo, is_symmetric: bool) -> bool {
    let has_objective = (0..qubo.len())
        .any(|unit| !qubo.rows[unit].units.is_empty() || (!is_symmetric && qubo.cost(unit) != 0.0));
    let has_structure = qubo.squares.iter().any(|own| own.has_slack || own.is_count());
    let held = qubo.memberships(&qubo.squares).iter().filter(|&&count| count > 0).count();
    let is_large = |square: &Square| square.members.len() >= CONVINCING_SIZE;
    (has_objective || has_structure)
        && (3 * held >= qubo.len().max(1) || qubo.squares.iter().any(is_large))
}
