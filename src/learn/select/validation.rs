//! Chooses the L2 penalty on held-out rows, which keeps hidden units from overfitting.
//!
//! Short trials go from a strong penalty to ever weaker ones, each from where the last ended, until
//! the held-out likelihood falls. The best is then fit to the end, on all rows. With one given
//! penalty, this is early stopping.

use crate::equilibrium::ais;
use crate::evaluate::{self, Likelihood, Score};
use crate::learn::plan::ValidationPlan;
use crate::learn::train::Learner;
use crate::learn::{Data, Fit, HeldOut, Purpose, Stage, Stages};
use crate::machine::Graph;
use crate::{Device, Error, Machine, Result, Table};

/// The share of the budget for one trial, for scoring it, and that after which no trial begins.
const TRIAL_SHARE: f64 = 0.06;
const SCORING_SHARE: f64 = 0.012;
const MOST_SHARE: f64 = 0.6;

/// Gives machines' likelihoods on held-out rows.
pub(in crate::learn) struct Scorer<'a> {
    pub rows: &'a Table,
    /// What standardising them has added to their mean log density.
    pub log_jacobian: f64,
    pub seed: u64,
    pub device: Device,
    /// The work of a whole fit that has no time limit.
    pub fit_work: fn(&Graph) -> f64,
}

struct Trial {
    fit: Fit,
    score: Score,
}

pub(in crate::learn) fn learn<'a>(
    plan: &'a ValidationPlan<'a>,
    scorer: &Scorer,
    learner: &mut dyn Learner<'a>,
    start: &Machine,
    all: &'a Data<'a>,
    stages: &mut Stages,
) -> Result<Fit> {
    let (mut latest, mut best, mut overfits) = (start.clone(), None::<Trial>, false);
    for &l2 in &plan.penalties {
        let stage = Stage { purpose: Purpose::Trial, share: TRIAL_SHARE, data: &plan.training, l2 };
        let fit = learner.train(&latest, stage, stages)?;
        let Some(score) = scorer.score(&fit.machine, stages)? else { return Ok(fit) };
        latest = fit.machine.clone();
        let trial = Trial { fit, score };
        match &best {
            Some(best) if trial.is_clearly_worse(best, scorer.rows) => overfits = true,
            Some(best) if trial.mean() < best.mean() => {}
            _ => best = Some(trial),
        }
        stages.best_l2 = best.as_ref().map(|best| best.fit.l2);
        if overfits || stages.spent() > MOST_SHARE {
            break;
        }
    }
    // The result learns rows that were split off, and its own score on those would flatter it.
    let held_out = best.as_ref().filter(|_| plan.is_split).map(|best| HeldOut::of(&best.score));
    let last = |l2, share| Stage { purpose: Purpose::Last, share, data: all, l2 };
    if !(overfits && plan.stops_early) {
        let (start, l2) =
            best.as_ref().map_or((&latest, plan.fallback), |best| (&best.fit.machine, best.fit.l2));
        let share = 1.0 - stages.spent() - 2.0 * SCORING_SHARE;
        let fit = learner.train(start, last(l2, share), stages)?;
        let Some(score) = scorer.score(&fit.machine, stages)? else {
            return Ok(Fit { held_out, ..fit });
        };
        let result = Trial { fit, score };
        if best.as_ref().is_none_or(|best| !result.is_clearly_worse(best, scorer.rows)) {
            let own = (!plan.is_split).then(|| HeldOut::of(&result.score));
            return Ok(Fit { held_out: held_out.or(own), ..result.fit });
        }
    }
    let Trial { fit, .. } = best.expect("it is better than another");
    let stage = last(fit.l2, 0.0);
    Ok(Fit { held_out, ..learner.adopt(fit, stage, stages)? })
}

impl Scorer<'_> {
    /// A short score, unless learning has been told to stop or its time is up.
    pub fn score(&self, machine: &Machine, stages: &mut Stages) -> Result<Option<Score>> {
        if stages.is_interrupted() {
            return Ok(None);
        }
        let Self { rows, seed, device, fit_work, log_jacobian } = *self;
        let effort = stages.work(SCORING_SHARE, fit_work(machine.graph())) / ais::FULL_EFFORT;
        let settings = evaluate::Settings { effort, seed, device, ..Default::default() };
        let in_time = stages.in_time("scoring held-out rows");
        let score = evaluate::score(machine, Some(rows), &settings, &in_time);
        drop(in_time);
        match (stages.poll(), score) {
            (true, _) | (_, Err(Error::Interrupted)) => Ok(None),
            (_, score) => {
                let mut score = score?;
                score.likelihood.iter_mut().for_each(|own| own.mean -= log_jacobian);
                Ok(Some(score))
            }
        }
    }
}

fn likelihood(score: &Score) -> &Likelihood {
    score.likelihood.as_ref().expect("rows were scored")
}

impl HeldOut {
    pub(in crate::learn) fn of(score: &Score) -> Self {
        let Likelihood { mean, row_error, .. } = *likelihood(score);
        Self { log_likelihood: mean, error: row_error.hypot(score.log_z_error()) }
    }
}

impl Trial {
    fn mean(&self) -> f64 {
        likelihood(&self.score).mean
    }

    /// A paired test, row by row, which cancels most of the noise from the choice of rows.
    fn is_clearly_worse(&self, other: &Self, rows: &Table) -> bool {
        let (loss, total) = (other.mean() - self.mean(), rows.total_weight());
        let pairs = likelihood(&self.score).rows.iter().zip(&likelihood(&other.score).rows);
        let squares: f64 = (pairs.enumerate())
            .map(|(row, (own, other))| rows.weight(row) * (other - own - loss).powi(2))
            .sum();
        let variance = squares / total / total
            + self.score.log_z_error().powi(2)
            + other.score.log_z_error().powi(2);
        loss > 0.01 + 2.0 * variance.sqrt()
    }
}
