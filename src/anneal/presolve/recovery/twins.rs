//! Finds squares by their slack bits. These are in no other pair term, so their rows of couplings
//! give their square exactly, whatever else lies on its other members.

use super::estimates::{ROUNDING, is_same, roundest};
use super::qubo::{LARGEST_COEFFICIENT, Qubo, Square};
use itertools::Itertools;

/// A square with one slack bit is checked on the rows of so many of its members.
const CHECKED: usize = 8;

/// Takes out the squares that have slack bits, apart from counts, which are cliques.
pub(super) fn take_with_slack(qubo: &mut Qubo) {
    // Slack bits have fewer neighbours than the units that only look like them.
    for unit in (0..qubo.len()).sorted_by_key(|&unit| qubo.rows[unit].units.len()) {
        if !qubo.spend(qubo.rows[unit].units.len()) {
            return;
        }
        if let Some(square) = square_of_slack(qubo, unit) {
            qubo.take(square);
        }
    }
}

/// The square in which a unit is the slack bit of coefficient 1, so that its row is `2P·a`.
fn square_of_slack(qubo: &Qubo, unit: usize) -> Option<Square> {
    let row = &qubo.rows[unit];
    let smaller = |least: f64, own: &f64| if own.abs() < least { own.abs() } else { least };
    let least = row.weights.iter().fold(f64::MAX, smaller);
    if row.units.len() < 2 || row.weights.iter().all(|&own| is_same(least, own)) {
        return None;
    }
    let is_whole = |value: f64| value.abs() < LARGEST_COEFFICIENT && is_same(value, value.round());
    // The step 2P is the least coupling, or half of it if no other coefficient is 1.
    let step = [least, 0.5 * least].into_iter().find(|&step| {
        row.weights.iter().all(|&own| own == step || is_whole(own / step))
            && (has_twin(qubo, unit, step) || is_lone_bit(qubo, unit, step))
    })?;
    let target = 0.5 - qubo.linear[unit] / step;
    let others = row.iter().map(|(other, weight)| (other, (weight / step).round() as i64));
    let (members, penalty) =
        (others.merge([(unit as u32, 1)]).collect(), roundest(0.5 * step, 0.0));
    let square = Square { members, penalty, target: target.round() as i64, has_slack: true };
    let [least, most] = square.range();
    ((target - target.round()).abs() < 0.25 && (least..=most).contains(&square.target))
        .then(|| square.upright())
}

/// Whether a slack bit has a next one, whose row is once or twice its own.
fn has_twin(qubo: &Qubo, unit: usize, step: f64) -> bool {
    let row = &qubo.rows[unit];
    // Their linear terms give one target, if the slack's cost is in proportion to its value.
    let has_same_target = |&(other, weight): &(u32, f64)| {
        let (other, own) = (other as usize, (weight / step).round());
        let expected = own * (qubo.linear[unit] + 0.5 * step * (own - 1.0));
        let error = qubo.residue(other) + 2.0 * qubo.residue(unit) + ROUNDING * step;
        (qubo.linear[other] - expected).abs() <= error
    };
    let candidates = row.iter().filter(|&(other, weight)| {
        weight.abs() < 2.5 * step && qubo.rows[other as usize].units.len() == row.units.len()
    });
    // Comparisons are held to about one pass over the row.
    let mut compared = 0;
    for (other, weight) in candidates.filter(has_same_target) {
        let ours = row.iter().filter(|link| link.0 != other);
        let theirs = qubo.rows[other as usize].iter().filter(|link| link.0 as usize != unit);
        let agree =
            |(a, b): &((u32, f64), (u32, f64))| a.0 == b.0 && is_same(a.1 * weight, b.1 * step);
        let count = ours.zip(theirs).take_while(agree).count();
        compared += count;
        if count + 1 == row.units.len() || compared > row.units.len() {
            return count + 1 == row.units.len();
        }
    }
    false
}

/// Whether a unit that costs nothing gives a whole target, and the couplings among its neighbours.
fn is_lone_bit(qubo: &Qubo, unit: usize, step: f64) -> bool {
    let target = 0.5 - qubo.linear[unit] / step;
    let links = qubo.rows[unit].iter();
    let mut pairs =
        links.clone().take(CHECKED).cartesian_product(links).filter(|(a, b)| a.0 != b.0);
    (target - target.round()).abs() * step <= qubo.residue(unit)
        && pairs.all(|(a, b)| is_same(a.1 * b.1, step * qubo.rows[a.0 as usize].get(b.0)))
}
