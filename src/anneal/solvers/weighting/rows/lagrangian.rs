//! Prices for the hard rows, by the volume algorithm (Barahona and Anbil 2000). A column's
//! cost with its rows' prices is its reduced cost, which tells far better than the cost alone
//! whether a good state uses it.

use super::columns::Columns;
use crate::anneal::program::{Program, Row};
use crate::seed::Random;
use itertools::Itertools;
use rand::RngExt;

/// The stride shrinks after so many steps that do not raise the bound.
const PATIENCE: usize = 10;
const MAX_STEPS: usize = 2000;
const LAST_STRIDE: f64 = 1e-4;

pub(super) struct Lagrangian {
    /// The highest bound on the objective so far, and the prices that give it.
    bound: f64,
    prices: Vec<f64>,
    /// Each row's running mean sum in the cheapest states, which tends to the linear relaxation's.
    means: Vec<f64>,
    /// 1 over each row's squared length; 0 for a row that moves keep.
    scales: Vec<f64>,
    /// The share of the gap that a step aims to close.
    stride: f64,
    steps: usize,
    stalled: usize,
}

impl Lagrangian {
    /// None unless the objective is linear.
    pub fn new(program: &Program, columns: &Columns) -> Option<Self> {
        let has_squares = columns.all.iter().any(|column| column.square != 0.0);
        if columns.has_soft_rows || has_squares || !columns.pairs.indices().is_empty() {
            return None;
        }
        let scale = |row| {
            let reach = |(at, own): (u32, i64)| own as f64 * columns.all[at as usize].most as f64;
            let square: f64 = columns.members.row(row).map(|own| reach(own).powi(2)).sum();
            if square > 0.0 { 1.0 / square } else { 0.0 }
        };
        let scales = (0..program.rows.len()).map(scale).collect_vec();
        let (prices, means) = (vec![0.0; scales.len()], vec![0.0; scales.len()]);
        let bound = f64::NEG_INFINITY;
        Some(Self { bound, prices, means, scales, stride: 0.1, steps: 0, stalled: 0 })
    }

    pub fn is_settled(&self) -> bool {
        self.stride < LAST_STRIDE || self.steps >= MAX_STEPS
    }

    /// One step toward a bound as high as a feasible state's objective, `lowest`.
    pub fn step(&mut self, program: &Program, columns: &Columns, lowest: f64) {
        // A positive price is on a row's upper bound, and a negative one on its lower.
        let side = |at: usize, price: f64, sum: f64| match (program.rows[at], price) {
            (row, 0.0) => sum.max(row.lower as f64).min(row.upper as f64),
            (row, 0.0..) => row.upper as f64,
            (row, _) => row.lower as f64,
        };
        let miss = |(at, &mean): (usize, &f64)| mean - side(at, self.prices[at], mean);
        let misses = self.means.iter().enumerate().map(miss).collect_vec();
        let square: f64 = misses.iter().zip(&self.scales).map(|(own, by)| by * own * own).sum();
        let is_due = self.steps > 0 && square > 0.0;
        let length = if is_due { self.stride * (lowest - self.bound) / square } else { 0.0 };
        let moved = |(at, row): (usize, &Row)| {
            let new = self.prices[at] + length * self.scales[at] * misses[at];
            if row.lower < row.upper && new * self.prices[at] < 0.0 { 0.0 } else { new }
        };
        let prices = program.rows.iter().enumerate().map(moved).collect_vec();
        let costs = reduced_costs(columns, &prices);
        let (mut bound, mut sums) = (program.offset, vec![0; prices.len()]);
        for (at, value) in cheapest(columns, &costs).into_iter().enumerate().filter(|own| own.1 > 0)
        {
            bound += costs[at] * value as f64;
            columns.entries.row(at).for_each(|(row, own)| sums[row as usize] += own * value);
        }
        let share = if self.steps == 0 { 1.0 } else { 10.0 / (100 + self.steps) as f64 };
        for (at, mean) in self.means.iter_mut().enumerate() {
            bound -= prices[at] * side(at, prices[at], 0.0);
            *mean += share * (sums[at] as f64 - *mean);
        }
        (self.steps, self.stalled) = (self.steps + 1, self.stalled + 1);
        if bound > self.bound {
            (self.bound, self.prices, self.stalled) = (bound, prices, 0);
            self.stride = (1.1 * self.stride).min(1.0);
        } else if self.stalled > PATIENCE {
            (self.stride, self.stalled) = (0.5 * self.stride, 0);
        }
    }

    /// For each column, the prices of its equalities. They add up to the same in all feasible states.
    pub fn tolls(&self, program: &Program, columns: &Columns) -> Vec<f64> {
        let toll = |(row, own): (u32, i64)| {
            let is_equality = program.rows[row as usize].lower == program.rows[row as usize].upper;
            if is_equality { self.prices[row as usize] * own as f64 } else { 0.0 }
        };
        (0..columns.all.len()).map(|at| columns.entries.row(at).map(toll).sum()).collect()
    }

    /// Which columns may still move in a search near these values: those that are not at their
    /// cheapest value, the groups' choices, and the `share` of the rest that cost least to change.
    pub fn core(
        &self,
        columns: &Columns,
        values: &[i64],
        share: f64,
        random: &mut Random,
    ) -> Vec<bool> {
        let mut costs = reduced_costs(columns, &self.prices);
        let cheapest = cheapest(columns, &costs);
        let mut is_free =
            values.iter().zip(&cheapest).map(|(own, cheap)| own != cheap).collect_vec();
        for group in &columns.groups {
            let least = group.iter().map(|&at| costs[at as usize]).fold(f64::INFINITY, f64::min);
            for &at in group {
                costs[at as usize] -= least;
                is_free[at as usize] |= values[at as usize] == 1;
            }
        }
        let rest = columns.movable.iter().map(|&at| at as usize).filter(|&at| !is_free[at]);
        let regret = |at: usize| costs[at].abs() * columns.all[at].most as f64;
        let mut rest =
            rest.map(|at| ((regret(at) + 1e-12) * random.random_range(1.0..2.0), at)).collect_vec();
        rest.sort_by(|a, b| a.0.total_cmp(&b.0));
        rest.iter()
            .take((share * rest.len() as f64) as usize)
            .for_each(|own| is_free[own.1] = true);
        is_free
    }
}

fn reduced_costs(columns: &Columns, prices: &[f64]) -> Vec<f64> {
    let cost = |at: usize| {
        let tolls = columns.entries.row(at).map(|(row, own)| prices[row as usize] * own as f64);
        columns.all[at].linear + tolls.sum::<f64>()
    };
    (0..columns.all.len()).map(cost).collect()
}

/// The columns' values at the least of these costs, within bounds and groups.
fn cheapest(columns: &Columns, costs: &[f64]) -> Vec<i64> {
    let mut values = (columns.all.iter().zip(costs))
        .map(|(own, &cost)| if cost < 0.0 && own.group.is_none() { own.most } else { own.least })
        .collect_vec();
    for group in &columns.groups {
        let choice =
            group.iter().min_by(|&&a, &&b| costs[a as usize].total_cmp(&costs[b as usize]));
        choice.inspect(|&&at| values[at as usize] = 1);
    }
    values
}
