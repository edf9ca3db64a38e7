//! Simulated annealing whose moves are ejection chains, with penalties that follow the walk: a row's
//! weight grows while it is broken, and all shrink while none is (Yagiura, Ibaraki and Glover 2004).
//! So the walk keeps to the edge of the feasible states, where the best ones lie.

use super::super::set::{Set, draw};
use super::super::turns::{Leg, Walk, luby};
use super::chain::{Best, Chain, Prices};
use super::columns::Columns;
use super::lagrangian::Lagrangian;
use super::point::Move;
use super::{random_move, stakes, start};
use crate::anneal::program::Program;
use rand::RngExt;
use std::sync::Arc;

/// The runs take turns with cores of these shares of the columns. They start from the incumbent,
/// except that every other run over all columns starts afresh.
const SHARES: [f64; 4] = [1.0, 0.25, 0.5, 0.125];
/// The steps of the shortest run, and those for each column.
const LENGTH: [usize; 2] = [1000, 2];
/// The first temperature, over the lowest decile of the losses. It falls to 0 as a parabola.
const HEAT: f64 = 1.5;
/// After so many infeasible steps on end, all weights grow: a large program has too many rows to
/// wait for each.
const LONG_STRAY: usize = 200;
/// The steps that the rows' prices take between two runs.
const PRICING: usize = 200;
/// A chain's moves at a loss.
const LOSSES: usize = 3;
/// A broken row's weight grows by this share at each step. At a feasible step all shrink by the
/// second share, over the number of rows that have ever grown.
const RATES: [f64; 2] = [0.04, 0.4];
/// The most rows whose weights grow at one step.
const MAX_RAISED: usize = 200;

pub(in super::super) struct ChainAnnealing<'a> {
    program: &'a Program,
    columns: Arc<Columns>,
    lagrangian: Option<Lagrangian>,
    /// The steps of that which are due before the next run.
    pricing: usize,
    runs: usize,
    run: Option<Run>,
}

struct Run {
    columns: Arc<Columns>,
    chain: Chain,
    /// The rows whose weights have grown.
    raised: Set,
    /// A running estimate of the lowest decile of the costs of chains that lose.
    decile: f64,
    /// The steps since the last feasible state.
    stray: usize,
    steps: usize,
    steps_left: usize,
}

impl<'a> ChainAnnealing<'a> {
    pub fn new(program: &'a Program, columns: Arc<Columns>) -> Self {
        Self {
            program,
            lagrangian: Lagrangian::new(program, &columns),
            columns,
            pricing: 0,
            runs: 0,
            run: None,
        }
    }

    fn start(&mut self, leg: &mut Leg) -> Run {
        let mut columns = self.columns.clone();
        let share = SHARES[self.runs % SHARES.len()];
        let mut point =
            start(self.program, &columns, share < 1.0 || self.runs / SHARES.len() % 2 == 1, leg);
        let mut tolls = vec![0.0; point.bits.len()];
        if let Some(lagrangian) = self.lagrangian.as_ref().filter(|_| leg.incumbent.is_some()) {
            tolls = lagrangian.tolls(self.program, &columns);
            if share < 1.0 {
                let is_free = lagrangian.core(&columns, &point.values, share, leg.random);
                columns = Arc::new(columns.restricted(&is_free));
            }
        }
        let stakes = stakes(&columns, &point);
        let mean = stakes.iter().sum::<f64>() / self.columns.movable.len().max(1) as f64;
        for (row, line) in point.lines.iter_mut().enumerate() {
            let members = columns.members.row(row);
            let stake: f64 = members.clone().map(|own| stakes[own.0 as usize] + 0.1 * mean).sum();
            line.weight = stake / members.map(|own| own.1.abs()).sum::<i64>().max(1) as f64;
        }
        let steps =
            luby(self.runs / SHARES.len()) * (LENGTH[0] + LENGTH[1] * columns.movable.len());
        (self.runs, self.pricing) = (self.runs + 1, PRICING);
        let raised = Set::new(point.lines.len());
        let prices = Prices { penalty: 1.0, objective: 1.0, goal: f64::NEG_INFINITY };
        let mut chain = Chain::new(point, prices);
        chain.tolls = tolls;
        let decile = self.run.take().map_or(0.1 * mean, |run| run.decile);
        Run { columns, chain, raised, decile, stray: 0, steps, steps_left: steps }
    }
}

impl Walk for ChainAnnealing<'_> {
    fn advance(&mut self, leg: &mut Leg) {
        if self.run.as_ref().is_some_and(|run| run.steps_left == 0)
            && let (Some(lagrangian), Some(best)) = (&mut self.lagrangian, leg.incumbent)
        {
            while self.pricing > 0 && !lagrangian.is_settled() {
                lagrangian.step(self.program, &self.columns, best.energy);
                self.pricing -= 1;
                leg.work -= 200.0 + 3.0 * self.program.size() as f64;
                if leg.work <= 0.0 {
                    return;
                }
            }
        }
        let mut run = self.run.take_if(|run| run.steps_left > 0).unwrap_or_else(|| self.start(leg));
        let columns = run.columns.clone();
        let point = &run.chain.point;
        leg.record.consider(&point.bits, point.broken.len(), point.objective);
        while leg.work > 0.0 && run.steps_left > 0 {
            run.step(&columns, leg);
            leg.work -= (80 + std::mem::take(&mut run.chain.point.work)) as f64;
        }
        // The next run may need prices first. Work that is left would say that the walk is over.
        leg.work = leg.work.min(0.0);
        self.run = Some(run);
    }
}

impl Run {
    fn step(&mut self, columns: &Columns, leg: &mut Leg) {
        let (first, was_feasible) = (self.kick(columns, leg), self.chain.point.broken.is_empty());
        if let Some(first) = first {
            let heat = HEAT * (self.steps_left as f64 / self.steps as f64).powi(2);
            let limit = -heat * self.decile * libm::log(1.0 - leg.random.random::<f64>());
            let cost = self.chain.run(columns, first, LOSSES, limit, leg);
            // While rows stay broken their weights grow without end, and the heat must not follow.
            if was_feasible && cost > 1e-6 * self.decile {
                self.decile *= if cost < self.decile { 0.982 } else { 1.002 };
            }
        }
        let Chain { point, prices, .. } = &mut self.chain;
        for &row in point.broken.iter().take(MAX_RAISED) {
            let line = &mut point.lines[row as usize];
            line.weight = (line.weight * (1.0 + RATES[0])).min(1e200);
            self.raised.insert(row);
            point.work += 3;
        }
        if point.broken.is_empty() {
            let factor = 1.0 + RATES[1] / (1 + self.raised.len()) as f64;
            prices.penalty = (prices.penalty / factor).max(1e-100);
        }
        self.stray = if point.broken.is_empty() { 0 } else { self.stray + 1 };
        if self.stray > LONG_STRAY {
            prices.penalty = (prices.penalty * 1.002).min(1e50);
        }
        self.steps_left -= 1;
    }

    /// A chain's first move: one that mends a broken row, or the cheapest of a few random ones, by
    /// turns with and without their penalties.
    fn kick(&mut self, columns: &Columns, leg: &mut Leg) -> Option<Move> {
        let Chain { point, prices, .. } = &mut self.chain;
        if let Some(row) = draw(&point.broken, leg.random).filter(|_| leg.random.random_bool(0.5)) {
            return self.chain.mending(columns, row, leg.random).step();
        }
        let mut best = Best::NONE;
        for _ in 0..1 << leg.random.random_range(0..4) {
            point.work += 15;
            let Some(step) = random_move(columns, point, leg.random) else { continue };
            let cost = if self.steps_left.is_multiple_of(2) {
                let change = point.probe_move(columns, step);
                change.objective + prices.penalty * change.penalty
            } else {
                point.terms_of(columns, step)
            };
            best.offer(cost, step, leg.random);
        }
        best.step()
    }
}
