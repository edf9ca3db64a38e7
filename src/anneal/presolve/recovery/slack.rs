//! Eliminates slack bits, which turns their square into bounds on the sum of its other members.

use super::qubo::{Qubo, Square, sum_range};
use itertools::Itertools;
use std::collections::HashSet;

/// `Σ aᵢxᵢ + slack = b`.
pub(super) struct Constraint {
    /// Its members are those that are not slack.
    pub square: Square,
    slack: Slack,
}

/// Units with coefficients, whose sum can be each whole number in a range.
enum Slack {
    /// Any of them may be on, as in binary or unary. Their coefficients rise in size.
    Digits(Vec<(u32, i64)>),
    /// One of them is on. Their coefficients rise. A state with several on breaks a penalty of its
    /// own, and the core does not stand for it.
    OneHot(Vec<(u32, i64)>),
}

impl Slack {
    fn bits(&self) -> &[(u32, i64)] {
        let (Self::Digits(bits) | Self::OneHot(bits)) = self;
        bits
    }

    fn range(&self) -> [i64; 2] {
        match self {
            Self::Digits(bits) => sum_range(bits),
            Self::OneHot(bits) => [bits[0].1, bits[bits.len() - 1].1],
        }
    }
}

impl Constraint {
    pub fn slack_bits(&self) -> impl Iterator<Item = usize> {
        self.slack.bits().iter().map(|bit| bit.0 as usize)
    }

    pub fn has_one_hot_slack(&self) -> bool {
        matches!(self.slack, Slack::OneHot(_))
    }

    /// The bounds on the members' sum, without one that an inequality cannot pass.
    pub fn bounds(&self) -> [Option<i64>; 2] {
        let [upper, lower] = self.slack.range().map(|slack| self.square.target - slack);
        let [least, most] = self.square.range();
        [
            (lower == upper || lower > least).then_some(lower),
            (lower == upper || upper < most).then_some(upper),
        ]
    }

    /// Sets the slack bits to the value that comes nearest to the target.
    pub fn set_slack(&self, state: &mut [u8]) {
        let on = self.square.members.iter().filter(|member| state[member.0 as usize] == 1);
        let [least, most] = self.slack.range();
        let value =
            (self.square.target - on.map(|member| member.1).sum::<i64>()).clamp(least, most);
        match &self.slack {
            Slack::Digits(bits) => {
                let mut left = value - least;
                for &(unit, own) in bits.iter().rev() {
                    let is_used = own.abs() <= left;
                    left -= i64::from(is_used) * own.abs();
                    state[unit as usize] = u8::from(is_used == (own > 0));
                }
            }
            Slack::OneHot(bits) => {
                bits.iter().for_each(|&(unit, own)| state[unit as usize] = u8::from(own == value))
            }
        }
    }
}

/// The squares as constraints. A slack's cost c moves to the other members, as `c(b − Σ aᵢxᵢ)`,
/// which is the same wherever the constraint holds.
pub(super) fn eliminate(qubo: &mut Qubo) -> Vec<Constraint> {
    let memberships = qubo.memberships(&qubo.squares);
    let squares = std::mem::take(&mut qubo.squares);
    // The one-hot group of each unit that is in one other square and in no term.
    let mut groups = vec![None; qubo.len()];
    let is_idle = |unit: usize| {
        memberships[unit] == 2 && qubo.rows[unit].units.is_empty() && qubo.cost(unit) == 0.0
    };
    for (number, square) in squares.iter().enumerate() {
        if square.target == 1 && square.is_count() && square.units().all(is_idle) {
            square.units().for_each(|unit| groups[unit] = Some((number, square.members.len())));
        }
    }
    let (mut constraints, mut absorbed) = (Vec::new(), HashSet::new());
    for mut square in squares {
        let (slack, cost) = match one_hot(&square, &groups) {
            Some((group, bits)) => {
                absorbed.insert(group);
                (Slack::OneHot(bits), 0.0)
            }
            None => digits(qubo, &square, &memberships),
        };
        let bits: HashSet<u32> = slack.bits().iter().map(|bit| bit.0).collect();
        square.members.retain(|member| !bits.contains(&member.0));
        square
            .members
            .iter()
            .for_each(|&(unit, own)| qubo.linear[unit as usize] -= cost * own as f64);
        qubo.offset += cost * square.target as f64;
        constraints.push(Constraint { square, slack });
    }
    let kept = constraints.into_iter().enumerate().filter(|(number, _)| !absorbed.contains(number));
    kept.map(|(_, constraint)| constraint).collect()
}

/// A one-hot group within a square whose coefficients are a run of whole numbers, and its members.
fn one_hot(square: &Square, groups: &[Option<(usize, usize)>]) -> Option<(usize, Vec<(u32, i64)>)> {
    let (group, size) = square.units().find_map(|unit| groups[unit])?;
    let inside = square.members.iter().filter(|own| groups[own.0 as usize] == Some((group, size)));
    let bits = inside.copied().sorted_by_key(|bit| bit.1).collect_vec();
    let is_run = bits.is_sorted_by(|a, b| a.1 + 1 == b.1);
    (is_run && bits.len() == size && size < square.members.len()).then_some((group, bits))
}

/// The members that are in nothing else and whose sums leave no gap, and the cost of a unit of
/// them.
fn digits(qubo: &Qubo, square: &Square, memberships: &[usize]) -> (Slack, f64) {
    let is_free = |unit: usize| memberships[unit] == 1 && qubo.rows[unit].units.is_empty();
    let free = square.members.iter().copied().filter(|member| is_free(member.0 as usize));
    let free = free.sorted_by_key(|member| member.1.abs()).collect_vec();
    let at_cost = |cost: f64, error: f64| {
        let fits = |&(unit, own): &(u32, i64)| {
            let miss = qubo.linear[unit as usize] - cost * own as f64;
            miss.abs() <= qubo.residue(unit as usize) + error * own.abs() as f64
        };
        let mut reach = 0;
        let leaves_no_gap = |bit: &(u32, i64)| {
            reach += bit.1.abs();
            2 * bit.1.abs() <= reach + 1
        };
        (free.iter().copied().filter(fits).take_while(leaves_no_gap).collect_vec(), cost)
    };
    // A cost under P cannot pay for missing the target by 1.
    let ones = free.iter().take_while(|member| square.has_slack && member.1.abs() == 1).take(16);
    let costs = ones
        .map(|&(unit, own)| (qubo.cost(unit as usize) * own as f64, qubo.residue(unit as usize)));
    let costly =
        costs.filter(|own| 2.0 * own.0.abs() < square.penalty).map(|own| at_cost(own.0, own.1));
    let (mut bits, mut cost) = at_cost(0.0, 0.0);
    if bits.is_empty() {
        let best = costly.filter(|own| own.0.len() > 1).max_by_key(|own| own.0.len());
        (bits, cost) = best.unwrap_or_default();
    }
    // A count keeps its swaps, unless it is plainly an upper bound or its group overlaps others.
    let is_bound = match square.target {
        1 => bits.len() == 1 && square.units().any(|unit| memberships[unit] > 1),
        target => bits.len() as i64 >= target.min(square.members.len() as i64 - target),
    };
    match bits.len() < square.members.len() && (is_bound || !square.is_count()) {
        true => (Slack::Digits(bits), cost),
        false => (Slack::Digits(Vec::new()), 0.0),
    }
}
