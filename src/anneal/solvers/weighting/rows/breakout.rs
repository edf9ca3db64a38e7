//! The breakout method (Morris 1993), as in Feasibility Jump and ViolationLS (Davies, Didier and
//! Perron 2024): mend a broken row by a chain that gains, or else add to the row's weight. Once a
//! state is feasible, "better than the best" is one more row.

use super::super::turns::{Leg, Walk, luby};
use super::chain::{Best, Chain, Prices};
use super::columns::Columns;
use super::point::Move;
use super::{random_move, stakes, start};
use crate::anneal::program::Program;
use rand::RngExt;
use std::sync::Arc;

/// The runs take turns with these: a chain's moves at a loss, and the growth of the rises.
const STYLES: [(usize, f64); 3] = [(0, 1.01), (1, 1.003), (3, 1.01)];
/// The shortest run gives up after so much work without a gain, and so much for each entry.
const PATIENCE: [f64; 2] = [2e7, 500.0];
/// The chance that a chain which neither gains nor loses is kept.
const SIDEWAYS: f64 = 0.2;
/// The chance of a chain from a random move, kept at any cost. Without it a walk can circle.
const NOISE: f64 = 0.001;

pub(in super::super) struct Breakout<'a> {
    program: &'a Program,
    columns: Arc<Columns>,
    runs: usize,
    run: Option<Run>,
}

struct Run {
    chain: Chain,
    /// A usual size of each row's coefficients, and of a step of the objective.
    sizes: Vec<f64>,
    stake: f64,
    /// What a rise adds to a penalty. It grows, so that old rises fade.
    rise: f64,
    growth: f64,
    losses: usize,
    /// The lowest objective of a feasible state.
    lowest: f64,
    /// The run ends after `patience` work that does not lower that.
    stalled: f64,
    patience: f64,
}

impl<'a> Breakout<'a> {
    pub fn new(program: &'a Program, columns: Arc<Columns>) -> Self {
        Self { program, columns, runs: 0, run: None }
    }

    fn start(&mut self, leg: &mut Leg) -> Run {
        let columns = &*self.columns;
        let mut point = start(self.program, columns, self.runs % 2 == 1, leg);
        let size = |row| {
            let members = columns.members.row(row);
            let count = members.len().max(1) as f64;
            libm::exp(members.map(|own| libm::log(own.1.abs() as f64)).sum::<f64>() / count)
        };
        let sizes: Vec<f64> = (0..point.lines.len()).map(size).collect();
        point.lines.iter_mut().zip(&sizes).for_each(|(line, size)| line.weight = 1.0 / size);
        let stakes = stakes(columns, &point);
        let stake = stakes.iter().sum::<f64>()
            / stakes.iter().filter(|&&own| own > 0.0).count().max(1) as f64;
        let patience = luby(self.runs / STYLES.len()) as f64
            * (PATIENCE[0] + PATIENCE[1] * self.program.size() as f64);
        let (losses, growth) = STYLES[self.runs % STYLES.len()];
        self.runs += 1;
        let prices = Prices { penalty: 1.0, objective: 0.0, goal: f64::NEG_INFINITY };
        let chain = Chain::new(point, prices);
        Run {
            chain,
            sizes,
            stake,
            rise: 1.0,
            growth,
            losses,
            lowest: f64::INFINITY,
            stalled: 0.0,
            patience,
        }
    }
}

impl Walk for Breakout<'_> {
    fn advance(&mut self, leg: &mut Leg) {
        let ongoing = self.run.take().filter(|run| run.stalled < run.patience);
        let mut run = ongoing.unwrap_or_else(|| self.start(leg));
        let point = &run.chain.point;
        leg.record.consider(&point.bits, point.broken.len(), point.objective);
        while leg.work > 0.0 && (run.stake > 0.0 || !run.chain.point.broken.is_empty()) {
            run.step(&self.columns, leg);
            let work = (50 + std::mem::take(&mut run.chain.point.work)) as f64;
            leg.work -= work;
            run.stalled += work;
        }
        self.run = Some(run);
    }
}

impl Run {
    fn step(&mut self, columns: &Columns, leg: &mut Leg) {
        let Chain { point, prices, .. } = &mut self.chain;
        if point.broken.is_empty() && point.objective < self.lowest {
            prices.objective = prices.objective.max(self.rise / self.stake);
            (self.lowest, self.stalled) = (point.objective, 0.0);
            prices.goal = self.lowest - 0.5 * self.stake;
        }
        if leg.random.random_bool(NOISE)
            && let Some(first) = random_move(columns, point, leg.random)
        {
            self.chain.run(columns, first, self.losses, f64::INFINITY, leg);
            return;
        }
        let is_dear = point.objective >= self.lowest;
        let place = leg.random.random_range(0..point.broken.len() + usize::from(is_dear));
        let row = point.broken.get(place).copied();
        let first = match row {
            Some(row) => self.chain.mending(columns, row, leg.random).step(),
            None => self.cheapening(columns, leg),
        };
        let flat = 1e-9 * self.rise;
        let limit = if leg.random.random_bool(SIDEWAYS) { flat } else { -flat };
        if first
            .is_some_and(|first| self.chain.run(columns, first, self.losses, limit, leg) < -flat)
        {
            return;
        }
        match row {
            Some(row) => {
                self.chain.point.lines[row as usize].weight += self.rise / self.sizes[row as usize]
            }
            None => self.chain.prices.objective += self.rise / self.stake,
        }
        self.rise *= self.growth;
        if self.rise > 1e100 {
            let rescale = |weight: &mut f64| *weight = (*weight / self.rise).max(1e-100);
            self.chain.point.lines.iter_mut().for_each(|line| rescale(&mut line.weight));
            self.chain.prices.objective /= self.rise;
            self.rise = 1.0;
        }
    }

    /// The best of some moves that lower the objective.
    fn cheapening(&mut self, columns: &Columns, leg: &mut Leg) -> Option<Move> {
        let (mut best, mut tried) = (Best::NONE, 0);
        for _ in 0..200 {
            let point = &mut self.chain.point;
            point.work += 12;
            let Some(step) = random_move(columns, point, leg.random) else { continue };
            if columns.has_soft_rows || point.terms_of(columns, step) < 0.0 {
                let change = point.probe_move(columns, step);
                if change.objective < 0.0 {
                    best.offer(change.penalty / -change.objective, step, leg.random);
                    tried += 1;
                }
            }
            if tried == 8 {
                break;
            }
        }
        best.step().or_else(|| random_move(columns, &self.chain.point, leg.random))
    }
}
