//! The graphs that a falling L1 penalty on the pseudolikelihood leads through.
//!
//! Each graph is judged by its own fit without the L1 penalty, which would otherwise let in false
//! edges to make up for what it takes from the true ones.

use crate::learn::budget::Budget;
use crate::learn::completion::Completion;
use crate::learn::data::Data;
use crate::learn::descent::Descent;
use crate::learn::problem::Problem;
use crate::learn::pseudo::{self, COPIES, PseudoLoss};
use crate::learn::{Stage, WEAK_PENALTY};
use crate::{Error, Machine, Observer, Result};

pub(super) const MOST_PENALTIES: usize = 40;
const RATIO: f64 = 0.75;
/// The path ends after so many new graphs in a row have done worse than the best.
const PATIENCE: usize = 2;
/// Fits end when a step would gain less than this, in nats over all rows.
const TOLERANCE: f64 = 0.05;

/// A graph on the path, as a machine whose other couplings are zero.
#[derive(Clone)]
pub(super) struct Candidate {
    pub machine: Machine,
    /// Minus its log pseudolikelihood, per row.
    pub loss: f64,
}

impl Candidate {
    pub fn size(&self) -> usize {
        self.edges().filter(|&is_edge| is_edge).count()
    }

    /// Whether each coupling is an edge.
    fn edges(&self) -> impl Iterator<Item = bool> {
        self.machine.couplings().iter().map(|&weight| weight != 0.0)
    }
}

pub(super) struct Path<'a> {
    pub problem: &'a Problem,
    pub completion: Completion,
    pub rows: f64,
    pub observer: &'a dyn Observer,
    loss: PseudoLoss,
}

impl<'a> Path<'a> {
    pub fn new(
        problem: &'a Problem,
        data: &Data,
        seed: u64,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let (mut completion, rows) =
            (Completion::new(problem.graph(), data, COPIES, seed), data.total());
        completion.draw(&problem.start);
        let loss = PseudoLoss::new(problem, &completion, 2.0 * WEAK_PENALTY / rows)?;
        let (mut path, mut machine) =
            (Self { problem, completion, loss, rows, observer }, problem.start.clone());
        for _ in 0..if path.completion.groups.is_empty() { 0 } else { 4 } {
            machine = path.dense_fit(machine)?;
            path.completion.draw(&machine);
            path.loss = PseudoLoss::new(problem, &path.completion, path.loss.decay)?;
        }
        Ok(path)
    }

    /// Fits every coupling under an L1 `pull` per row or, with none, only those that are not zero.
    fn fit(&mut self, start: Machine, pull: Option<f64>, tolerance: f64) -> Result<Candidate> {
        let Self { problem, observer, rows, .. } = *self;
        let mut descent =
            Descent::new(problem, &mut self.loss, pull.unwrap_or(0.0), start, observer)?;
        if pull.is_none() {
            descent.keep_zeros();
        }
        let mut budget = Budget::new(&Default::default())?;
        let mut stretch = budget.stretch(Stage::Last(1.0), pseudo::MOST_STEPS, 1);
        let is_done =
            |descent: &Descent, steps| pseudo::is_within(descent, steps, tolerance / rows);
        descent.run(is_done, &mut Vec::new(), &mut stretch, observer)?;
        if budget.stopped {
            return Err(Error::Interrupted);
        }
        Ok(Candidate { loss: -descent.point.log_likelihood, machine: descent.point.machine })
    }

    /// A rough fit with most edges, from which gaps are drawn.
    pub fn dense_fit(&mut self, start: Machine) -> Result<Machine> {
        Ok(self.fit(start, Some(0.5 / self.rows.sqrt()), 1.0)?.machine)
    }

    /// The same graph, fitted without the L1 penalty.
    pub fn refit(&mut self, start: Machine) -> Result<Candidate> {
        self.fit(start, None, TOLERANCE)
    }

    fn no_edges(&mut self) -> Result<Candidate> {
        let mut machine = self.problem.start.clone();
        machine.weights_mut()[self.problem.means.len()..].fill(0.0);
        self.refit(machine)
    }

    /// The least penalty per row that leaves no edge.
    pub fn strongest_pull(&mut self) -> Result<f64> {
        let start = self.no_edges()?.machine;
        let descent = Descent::new(self.problem, &mut self.loss, 0.0, start, self.observer)?;
        Ok(descent.slopes()[self.problem.means.len()..]
            .iter()
            .fold(0.0, |top: f64, slope| top.max(slope.abs().into())))
    }

    /// Lowers the penalty until `judge` has long found no better graph, or for `most` penalties.
    /// Gives the last graph, and the judgement at each penalty.
    pub fn follow(
        &mut self,
        strongest: f64,
        most: usize,
        mut judge: impl FnMut(&Candidate) -> Result<Option<f64>>,
    ) -> Result<(Candidate, Vec<f64>)> {
        let mut candidate = self.no_edges()?;
        let (mut shrunk, mut scores, mut worse) =
            (candidate.clone(), Vec::from_iter(judge(&candidate)?), 0);
        for step in 1..most {
            let pull = strongest * RATIO.powi(step as i32);
            shrunk = self.fit(shrunk.machine, Some(pull), 10.0 * TOLERANCE)?;
            let is_new = shrunk.edges().ne(candidate.edges());
            if is_new {
                candidate = self.refit(shrunk.machine.clone())?;
            }
            if let Some(score) = judge(&candidate)? {
                let is_best = scores.iter().all(|&old| score < old);
                worse = if is_best { 0 } else { worse + usize::from(is_new) };
                scores.push(score);
            }
            if worse >= PATIENCE || pull * self.rows < 0.5 {
                break;
            }
        }
        Ok((candidate, scores))
    }
}
