//! Simulated annealing by flips and swaps, for any program.
//!
//! Its moves keep one-hot groups. Other hard rows may be broken at a price, which rises while a row
//! is broken and falls while none is. So the walk stays near the edge of the feasible states, where
//! a knapsack has its best ones (strategic oscillation).

mod neighbourhood;

use super::thermostat::{Thermostat, log_uniform};
use super::{Quota, Solver};
use crate::anneal::Candidate;
use crate::anneal::program::Program;
use crate::anneal::search::Search;
use crate::vector::{add_multiple, widest};
use crate::{Result, seed};
use itertools::Itertools;
use neighbourhood::{Assignment, Neighbourhood};
use rand::RngExt;
use std::sync::Arc;

/// Pairs are also held as a matrix if at least one entry in so many is filled.
const DENSE_FROM: usize = 12;
/// Each run draws from this range the share by which a price changes after a block of proposals.
const PRICE_STEPS: [f64; 2] = [0.0001, 0.05];
/// A block has at least so many.
const LEAST_BLOCK: usize = 64;
/// A price stays within this factor of its first value.
const PRICE_RANGE: f64 = 1e4;
const PROPOSALS_BETWEEN_CHECKS: usize = 2048;
const PROPOSAL_WORK: f64 = 25.0;

/// What all copies share.
struct Tables<'a> {
    moves: Neighbourhood<'a>,
    matrix: Option<Vec<f64>>,
    /// For each hard row, the price of a distance of 1 that makes a usual flip cost as much there as
    /// in the objective; 0 for a soft row.
    first_prices: Vec<f64>,
    has_soft_rows: bool,
}

#[derive(Clone)]
pub(super) struct SwapAnnealing<'a> {
    program: &'a Program,
    tables: Arc<Tables<'a>>,
    state: Assignment,
    fields: Vec<f64>,
    sums: Vec<i64>,
    prices: Vec<f64>,
    price_step: f64,
    /// The objective, the hard rows that are broken, and what they cost at their prices.
    objective: f64,
    broken: i64,
    penalty: f64,
    thermostat: Thermostat,
}

/// A turn's best state: the fewest broken rows, and then the lowest objective.
struct Best {
    key: (i64, f64),
    /// It is copied only when the walk leaves it for a worse one.
    bits: Option<Vec<u8>>,
}

impl<'a> SwapAnnealing<'a> {
    pub fn new(program: &'a Program) -> Self {
        let count = program.len();
        let matrix = (count * count <= DENSE_FROM * program.pairs.values().len()).then(|| {
            let mut matrix = vec![0.0; count * count];
            (0..count).for_each(|a| {
                program
                    .pairs
                    .row(a)
                    .for_each(|(b, weight)| matrix[a * count + b as usize] += weight)
            });
            matrix
        });
        let stake = |at: usize| {
            let of_rows = program.occurrences.row(at).map(|(row, own)| {
                let row = program.rows[row as usize];
                row.soft_cost(row.upper + own.abs()).abs()
            });
            program.linear[at].abs()
                + program
                    .pairs
                    .row(at)
                    .map(|(_, weight)| 0.5 * weight.abs())
                    .chain(of_rows)
                    .sum::<f64>()
        };
        let mean = (0..count).map(stake).sum::<f64>() / count as f64;
        let mean = if mean > 0.0 { mean } else { 1.0 };
        let price = |row: usize| {
            let sizes = program.members.row(row).map(|(_, own)| own.abs() as f64);
            if program.rows[row].is_hard() {
                mean * sizes.len() as f64 / sizes.sum::<f64>()
            } else {
                0.0
            }
        };
        let first_prices = (0..program.rows.len()).map(price).collect_vec();
        let has_soft_rows = first_prices.contains(&0.0);
        let tables = Arc::new(Tables {
            moves: Neighbourhood::new(program),
            matrix,
            first_prices,
            has_soft_rows,
        });
        let (state, fields, sums, prices) = Default::default();
        let thermostat = Thermostat::new(4.0 * mean, 40 * count);
        Self {
            program,
            tables,
            state,
            fields,
            sums,
            prices,
            price_step: PRICE_STEPS[1],
            objective: 0.0,
            broken: 0,
            penalty: 0.0,
            thermostat,
        }
    }

    /// Takes a state, and computes all that follows from it afresh.
    fn begin_at(&mut self, bits: &[u8], random: &mut seed::Random) {
        self.state = Assignment::new(bits, &self.tables.moves, random);
        let (program, bits) = (self.program, &self.state.bits);
        let (objective, broken) = program.evaluate(bits);
        (self.fields, self.sums, self.objective, self.broken) =
            (program.fields(bits), program.sums(bits), objective, broken as i64);
        if self.prices.is_empty() || broken > 0 {
            self.prices.clone_from(&self.tables.first_prices);
        }
        self.reprice();
    }

    fn reprice(&mut self) {
        self.penalty = 0.0;
        let rows = self.program.rows.iter().zip(&self.sums);
        for ((row, &sum), (price, first)) in
            rows.zip(self.prices.iter_mut().zip(&self.tables.first_prices))
        {
            if self.broken == 0 {
                *price = (*price / (1.0 + self.price_step)).max(first / PRICE_RANGE);
            } else if row.distance(sum) > 0 {
                *price = (*price * (1.0 + self.price_step)).min(first * PRICE_RANGE);
                self.penalty += *price * row.distance(sum) as f64;
            }
        }
    }

    /// What some flips add to the linear and quadratic terms.
    #[inline(always)]
    fn term_change(&self, tables: &Tables, flips: &[u32]) -> f64 {
        let (mut change, pairs) = (0.0, &self.program.pairs);
        for (place, &a) in flips.iter().enumerate() {
            let mut field = self.fields[a as usize];
            for &b in &flips[..place] {
                let weight = match &tables.matrix {
                    Some(matrix) => matrix[a as usize * self.fields.len() + b as usize],
                    None => pairs
                        .neighbours(a as usize)
                        .binary_search(&b)
                        .map_or(0.0, |at| pairs.values()[pairs.span(a as usize).start + at]),
                };
                field += self.state.direction(b) as f64 * weight;
            }
            change += self.state.direction(a) as f64 * field;
        }
        change
    }

    /// Tries one move, and gives its work beside that of proposing it.
    #[inline(always)]
    fn step(
        &mut self,
        tables: &Tables,
        flips: &mut Vec<u32>,
        best: &mut Best,
        random: &mut seed::Random,
    ) -> usize {
        tables.moves.propose(&self.state, flips, random);
        let (mut change, threshold) =
            (self.term_change(tables, flips), self.thermostat.threshold(random));
        if flips.is_empty() || (change - self.penalty > threshold && !tables.has_soft_rows) {
            self.thermostat.observe(change, false);
            return 0;
        }
        let (mut penalty, mut broken, mut work) = (0.0, 0, 0);
        for &flip in flips.iter() {
            let direction = self.state.direction(flip);
            for (number, own) in tables.moves.rows.row(flip as usize) {
                let (row, old) = (&self.program.rows[number as usize], self.sums[number as usize]);
                let new = old + direction * own;
                self.sums[number as usize] = new;
                if row.is_hard() {
                    let (before, after) = (row.distance(old), row.distance(new));
                    penalty += self.prices[number as usize] * (after - before) as f64;
                    broken += i64::from(after > 0) - i64::from(before > 0);
                } else {
                    change += row.soft_cost(new) - row.soft_cost(old);
                }
                work += 4;
            }
        }
        let accepted = change + penalty <= threshold;
        self.thermostat.observe(change + penalty, accepted);
        if !accepted {
            for &flip in flips.iter() {
                let direction = self.state.direction(flip);
                tables
                    .moves
                    .rows
                    .row(flip as usize)
                    .for_each(|(row, own)| self.sums[row as usize] -= direction * own);
            }
            return work;
        }
        (self.objective, self.broken) = (self.objective + change, self.broken + broken);
        self.penalty = if self.broken == 0 { 0.0 } else { self.penalty + penalty };
        if (self.broken, self.objective) <= best.key {
            *best = Best { key: (self.broken, self.objective), bits: None };
        } else if best.bits.is_none() {
            best.bits = Some(self.state.bits.clone());
        }
        for &flip in flips.iter() {
            let (direction, at, count) =
                (self.state.direction(flip) as f64, flip as usize, self.fields.len());
            match &tables.matrix {
                Some(matrix) => {
                    add_multiple(&mut self.fields, direction, &matrix[at * count..][..count])
                }
                None => {
                    self.program.pairs.row(at).for_each(|(other, weight)| {
                        self.fields[other as usize] += direction * weight
                    })
                }
            }
            self.state.flip(at, &tables.moves.groups);
            work += 10
                + if tables.matrix.is_some() {
                    count / 4
                } else {
                    self.program.pairs.span(at).len()
                };
        }
        work
    }
}

impl SwapAnnealing<'_> {
    /// The best state of one run of so many proposals for each variable. A start is only warmed.
    pub fn run(mut self, start: Option<&[u8]>, sweeps: usize, search: &mut Search) -> Vec<u8> {
        self.begin_at(start.unwrap_or(&vec![0; self.program.len()]), &mut search.random);
        self.thermostat.plan(sweeps * self.program.len(), start.is_some());
        let mut best = self.best_so_far();
        while !self.advance(&mut best, search) && !search.must_stop() {}
        best.bits.unwrap_or(self.state.bits)
    }

    fn best_so_far(&self) -> Best {
        Best { key: (self.broken, self.objective), bits: None }
    }

    /// Makes some blocks of proposals, and says whether the run is over.
    fn advance(&mut self, best: &mut Best, search: &mut Search) -> bool {
        let (tables, mut flips) = (self.tables.clone(), Vec::new());
        let block = LEAST_BLOCK.max(self.program.rows.len() / 2);
        (0..PROPOSALS_BETWEEN_CHECKS.div_ceil(block)).any(|_| {
            let work = widest(
                #[inline(always)]
                || {
                    let mut work = 0;
                    for _ in 0..block {
                        work += self.step(&tables, &mut flips, best, &mut search.random);
                    }
                    work
                },
            );
            search.budget.spend(block as f64 * PROPOSAL_WORK + work as f64);
            self.reprice();
            self.thermostat.adjust(block)
        })
    }
}

impl Solver for SwapAnnealing<'_> {
    fn solve(
        &mut self,
        states: &mut Vec<Candidate>,
        quota: Quota,
        search: &mut Search,
    ) -> Result<()> {
        let (program, end) = (self.program, search.budget.spent() + quota.work);
        if self.fields.is_empty() {
            self.begin_at(&vec![0; program.len()], &mut search.random);
        }
        let mut best = self.best_so_far();
        while search.budget.spent() < end
            && !search.must_stop()
            && !(best.key.0 == 0 && search.meets_target(best.key.1))
        {
            if self.advance(&mut best, search) {
                search.offer(program, best.bits.as_ref().unwrap_or(&self.state.bits), states);
                // Half of the runs warm the best state of all, and half melt their own.
                let incumbent = states.first().filter(|_| search.random.random());
                let bits = incumbent.map_or(&self.state.bits, |own| &own.state).clone();
                self.thermostat.restart(incumbent.is_none(), &mut search.random);
                self.price_step = log_uniform(PRICE_STEPS, &mut search.random);
                self.begin_at(&bits, &mut search.random);
                best = self.best_so_far();
            }
        }
        search.offer(program, best.bits.as_ref().unwrap_or(&self.state.bits), states);
        Ok(())
    }
}
