//! A program over literals: clauses, and bounds on weighted counts of true literals.

use crate::anneal::program::{Program, RowCost};
use itertools::Itertools;

/// A literal is `2·variable + the value that makes it true`.
#[inline(always)]
pub(super) fn literal(variable: u32, value: u8) -> u32 {
    2 * variable + u32::from(value)
}

#[inline(always)]
pub(super) fn is_true(literal: u32, bits: &[u8]) -> bool {
    u32::from(bits[literal as usize / 2]) == literal & 1
}

/// Literals of which one must be true, and what it adds to the objective if none is.
pub(super) type Clause = (Vec<u32>, f64);

/// The sizes of the true literals add up to `room` at most.
#[derive(Clone)]
pub(super) struct Knapsack {
    pub items: Vec<(u32, i64)>,
    pub room: i64,
    pub cost: RowCost,
}

impl Knapsack {
    /// Whether it is hard, and says that at most one literal is true.
    pub fn is_exclusion(&self) -> bool {
        let fits_once = |&(_, size): &(u32, i64)| size <= self.room && self.room < 2 * size;
        self.cost == RowCost::Hard && self.items.iter().all(fits_once)
    }
}

/// The objective is `offset` and the costs of what is broken. No clause is empty.
pub(super) struct Inequalities {
    pub variables: usize,
    pub offset: f64,
    /// The clauses that a search tries to keep all of: the hard ones or, if no row is hard, the soft
    /// ones that each outweigh all the rest, which may be all.
    pub firm: Vec<Clause>,
    pub is_hard: bool,
    pub soft: Vec<Clause>,
    pub knapsacks: Vec<Knapsack>,
    /// Whether the whole objective is here. Pair terms are left out if they far outnumber the rows'
    /// entries, and so is a row that gains by being broken, or whose bounds cross.
    pub is_complete: bool,
}

impl Inequalities {
    pub fn of(program: &Program) -> Self {
        let (mut offset, mut linear) = (program.offset, program.linear.clone());
        let (mut firm, mut soft, mut knapsacks) = (Vec::new(), Vec::new(), Vec::new());
        let mut is_complete = program.pairs.indices().len() <= 4 * program.members.indices().len();
        for (number, row) in program.rows.iter().enumerate() {
            let members = program.members.row(number).filter(|member| member.1 != 0);
            let [least, most] = program.reach(number);
            is_complete &= row.is_hard() || row.lower <= row.upper;
            let step = members.clone().map(|member| member.1.abs()).min().unwrap_or(0);
            // For each bound: how far the sum must come from its worst, and which way.
            let sides = [(row.lower - least, least, true), (most - row.upper, most, false)];
            for (need, worst, rises) in sides.into_iter().filter(|side| side.0 > 0) {
                let helps = |(at, own): (u32, i64)| literal(at, u8::from((own > 0) == rises));
                let (literals, cost) = (members.clone().map(helps), row.soft_cost(worst));
                match literals.clone().exactly_one() {
                    _ if need <= step && row.is_hard() => firm.push((literals.collect(), 0.0)),
                    Ok(only) if need <= step => {
                        linear[only as usize / 2] += if only & 1 == 0 { cost } else { -cost };
                        offset += f64::from(only & 1) * cost;
                    }
                    _ if cost <= 0.0 && !row.is_hard() => is_complete &= cost == 0.0,
                    _ if need <= step => soft.push((literals.collect(), cost)),
                    _ => knapsacks.push(Knapsack {
                        items: members.clone().map(|own| (helps(own) ^ 1, own.1.abs())).collect(),
                        room: most - least - need,
                        cost: row.cost,
                    }),
                }
            }
        }
        for a in (0..program.len() as u32).filter(|_| is_complete) {
            for (b, weight) in
                program.pairs.row(a as usize).filter(|pair| pair.0 > a && pair.1 != 0.0)
            {
                // Below 0, w·ab is w·a + |w|·a(1 − b).
                linear[a as usize] += weight.min(0.0);
                soft.push((vec![literal(a, 0), literal(b, u8::from(weight < 0.0))], weight.abs()));
            }
        }
        for (at, &weight) in (0..).zip(&linear).filter(|(_, weight)| **weight != 0.0) {
            offset += weight.min(0.0);
            soft.push((vec![literal(at, u8::from(weight < 0.0))], weight.abs()));
        }
        let is_hard = program.rows.iter().any(|row| row.is_hard());
        if !is_hard {
            firm = heaviest_tier(&mut soft);
        }
        Self { variables: program.len(), offset, firm, is_hard, soft, knapsacks, is_complete }
    }
}

/// Takes out the clauses that each cost more than all the others together, which is how a file
/// without hard clauses states constraints. If few or none do, it takes all.
fn heaviest_tier(clauses: &mut Vec<Clause>) -> Vec<Clause> {
    clauses.sort_by(|a, b| a.1.total_cmp(&b.1));
    let below = clauses.iter().scan(0.0, |sum, own| Some(std::mem::replace(sum, *sum + own.1)));
    let gaps = below.zip(&*clauses).positions(|(below, own)| own.1 > below);
    let first = gaps.filter(|&first| 4 * first <= 3 * clauses.len()).last();
    clauses.split_off(first.unwrap_or(0))
}
