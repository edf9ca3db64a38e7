//! Depth-first branch and bound, which proves the best states of a small program.
//!
//! Variables are set in their own order. A branch ends where a hard row is out of reach, or where
//! the objective cannot come low enough even if every free variable and soft row does its best.

use super::{Quota, Solver};
use crate::Result;
use crate::anneal::Candidate;
use crate::anneal::program::{Program, Row};
use crate::anneal::search::Search;

/// Past this, a proof is too rare to try for.
const MAX_VARIABLES: usize = 400;

#[derive(Clone)]
pub(in crate::anneal) struct BranchAndBound<'a> {
    program: &'a Program,
    /// The objectives of the best states so far, of which so many are wanted.
    lowest: Vec<f64>,
    keep: usize,
    /// A branch must be able to go this far below the last of those. It is negative where rounding
    /// could hide a gain, so that all near ties are seen.
    margin: f64,
    bits: Vec<u8>,
    /// For each variable that is set: whether its other value is still to be tried, and the bound
    /// from before.
    path: Vec<(bool, f64)>,
    /// The most that each free variable can lower the objective, if that is negative.
    hopes: Vec<f64>,
    /// The least and the greatest sum that each row can still reach.
    reaches: Vec<[i64; 2]>,
    bound: f64,
    out_of_reach: usize,
}

/// The least that a row costs within a range of sums.
fn least_cost(row: &Row, [least, most]: [i64; 2]) -> f64 {
    let nearest = row.lower.clamp(least, most);
    [least, nearest, most].map(|sum| row.soft_cost(sum)).into_iter().fold(f64::INFINITY, f64::min)
}

fn is_out_of_reach(row: &Row, [least, most]: [i64; 2]) -> bool {
    row.is_hard() && (least > row.upper || most < row.lower || row.lower > row.upper)
}

impl<'a> BranchAndBound<'a> {
    /// The root, whatever the program's size.
    pub fn root(program: &'a Program, keep: usize, margin: f64) -> Self {
        let hope = |at: usize| {
            let later = program.pairs.row(at).filter(|&(other, _)| other as usize > at);
            program.linear[at] + later.map(|(_, weight)| weight.min(0.0)).sum::<f64>()
        };
        let hopes: Vec<f64> = (0..program.len()).map(hope).collect();
        let reaches: Vec<_> = (0..program.rows.len()).map(|row| program.reach(row)).collect();
        let rows = || program.rows.iter().zip(reaches.iter().copied());
        let parts = hopes
            .iter()
            .map(|hope| hope.min(0.0))
            .chain(rows().map(|(row, reach)| least_cost(row, reach)));
        let (bound, out_of_reach) = (
            program.offset + parts.sum::<f64>(),
            rows().filter(|&(row, reach)| is_out_of_reach(row, reach)).count(),
        );
        Self {
            program,
            lowest: Vec::new(),
            keep,
            margin,
            bits: vec![0; hopes.len()],
            path: Vec::new(),
            hopes,
            reaches,
            bound,
            out_of_reach,
        }
    }

    /// No state's objective is below this; nothing if no state is feasible.
    pub fn floor(&self) -> Option<f64> {
        (self.out_of_reach == 0).then_some(self.bound)
    }

    pub fn is_small(&self) -> bool {
        self.bits.len() <= MAX_VARIABLES
    }

    /// Sets a variable to its bit, or with a `sign` of −1 frees it again. Gives the work.
    fn apply(&mut self, at: usize, sign: i64) -> usize {
        let (program, is_on) = (self.program, self.bits[at] == 1);
        self.bound -= self.hopes[at].min(0.0);
        if is_on {
            self.bound += self.hopes[at];
            for (other, weight) in program.pairs.row(at).filter(|&(other, _)| other as usize > at) {
                let hope = &mut self.hopes[other as usize];
                self.bound -= weight.min(0.0) + hope.min(0.0);
                *hope += sign as f64 * weight;
                self.bound += hope.min(0.0);
            }
        }
        for (number, own) in program.occurrences.row(at) {
            let (row, reach) = (&program.rows[number as usize], &mut self.reaches[number as usize]);
            let before = *reach;
            reach[usize::from((own > 0) != is_on)] += sign * if is_on { own } else { -own };
            if row.is_hard() {
                self.out_of_reach = self.out_of_reach + usize::from(is_out_of_reach(row, *reach))
                    - usize::from(is_out_of_reach(row, before));
            } else {
                self.bound += least_cost(row, *reach) - least_cost(row, before);
            }
        }
        10 + 5 * program.occurrences.span(at).len()
            + if is_on { program.pairs.span(at).len() } else { 0 }
    }

    /// Goes to the next branch that is not below this one, if there is any. Adds to the work.
    fn backtrack(&mut self, work: &mut usize) -> bool {
        while let Some((has_other, bound)) = self.path.pop() {
            let at = self.path.len();
            *work += self.apply(at, -1);
            self.bound = bound;
            if has_other {
                self.bits[at] ^= 1;
                self.path.push((false, bound));
                *work += self.apply(at, 1);
                return true;
            }
        }
        false
    }
}

impl Solver for BranchAndBound<'_> {
    fn solve(
        &mut self,
        states: &mut Vec<Candidate>,
        quota: Quota,
        search: &mut Search,
    ) -> Result<()> {
        let end = search.budget.spent() + quota.work;
        while search.budget.spent() < end && !search.must_stop() {
            let mut work = 0;
            while work < 100_000 {
                let own = self.lowest.get(self.keep - 1).copied().unwrap_or(f64::INFINITY);
                let bar = states
                    .first()
                    .filter(|_| self.keep == 1)
                    .map_or(own, |best| own.min(best.energy));
                let (at, is_open) =
                    (self.path.len(), self.out_of_reach == 0 && self.bound <= bar - self.margin);
                if is_open && at < self.bits.len() {
                    self.bits[at] = u8::from(self.hopes[at] < 0.0);
                    self.path.push((true, self.bound));
                    work += self.apply(at, 1);
                    continue;
                }
                if let Some(objective) =
                    is_open.then(|| search.offer(self.program, &self.bits, states)).flatten()
                {
                    self.lowest
                        .insert(self.lowest.partition_point(|&own| own <= objective), objective);
                    self.lowest.truncate(self.keep);
                    work += self.program.size();
                }
                if !self.backtrack(&mut work) {
                    search.is_exhausted = true;
                    break;
                }
            }
            search.budget.spend(work as f64);
        }
        Ok(())
    }
}
