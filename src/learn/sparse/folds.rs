//! Judges graphs by cross-validation.

use super::path::{Candidate, MOST_PENALTIES, Path};
use crate::learn::Settings;
use crate::learn::completion::Completion;
use crate::learn::data::Data;
use crate::learn::descent::Loss;
use crate::learn::problem::Problem;
use crate::learn::pseudo::{COPIES, PseudoLoss};
use crate::run::job::Job;
use crate::{Error, Observer, Progress, Result, Table, seed};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

const FOLDS: usize = 5;

#[derive(Serialize, Deserialize)]
pub(crate) struct Folds<'a> {
    pub(super) table: Cow<'a, Table>,
    pub(super) settings: Settings,
    /// The path's first penalty.
    pub(super) strongest: f64,
}

impl Folds<'_> {
    /// The number of penalties after which held-out rows lose the least.
    pub(super) fn best_length(&self, observer: &dyn Observer) -> Result<usize> {
        let folds = self.spread(&Vec::from_iter(0..FOLDS), observer)?;
        let sum = |step: usize| {
            folds.iter().map(|losses| losses[step.min(losses.len() - 1)]).sum::<f64>()
        };
        Ok(1 + (0..MOST_PENALTIES).min_by(|&a, &b| sum(a).total_cmp(&sum(b))).unwrap_or(0))
    }
}

impl Job for Folds<'_> {
    const NAME: &'static str = "folds";
    type Task = usize;
    /// What the fold's rows lose at each penalty, with the graphs fitted to the other rows.
    type Outcome = Vec<f64>;

    fn perform(&self, &fold: &usize, observer: &dyn Observer) -> Result<Vec<f64>> {
        let observer = &|_| {
            observer.observe(Progress { stage: "cross-validating", fraction: 0.0, figure: None })
        };
        let Settings { block, seed, .. } = self.settings;
        let (kept, held) =
            Data::whole(&self.table).fold(fold, FOLDS, block, &mut seed::stream(seed, 8));
        if kept.members.is_empty() || held.members.is_empty() {
            return Err(Error::invalid(
                "there are too few rows, or blocks, to cross-validate; leave out --select",
            ));
        }
        let problem = &Problem::new(&self.table, &self.settings)?;
        let mut path = Path::new(problem, &kept, seed, observer)?;
        // Gaps are drawn from no graph of the path, so that none is judged by its own guesses.
        let mut unseen = Completion::new(problem.graph(), &held, COPIES, seed);
        if !unseen.groups.is_empty() {
            unseen.draw(&path.dense_fit(problem.start.clone())?);
        }
        let mut judge = PseudoLoss::new(problem, &unseen, 0.0)?;
        let judge = |candidate: &Candidate| {
            Ok(Some(held.total() * judge.at(candidate.machine.clone(), observer)?.loss))
        };
        Ok(path.follow(self.strongest, MOST_PENALTIES, judge)?.1)
    }
}
