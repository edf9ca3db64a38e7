//! Chooses the penalty on held-out rows, which keeps hidden units from learning the data by heart.
//!
//! Short trials go from a strong penalty to ever weaker ones, each from where the last ended, until
//! the held-out likelihood falls. The best is then fit to the end, on all rows.

use super::budget::Budget;
use super::data::Data;
use super::problem::Problem;
use super::{Fit, HeldOut, Learner, Settings, Stage};
use crate::evaluate::{self, Likelihood, Score};
use crate::{Error, Machine, Observer, Result, Table, chains, seed};

const PENALTIES: [f64; 7] = [300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3];
/// The share of the budget for one trial, and for scoring it.
const TRIAL_SHARE: f64 = 0.06;
const SCORING_SHARE: f64 = 0.012;
/// With less data than this, no rows can be spared.
const LEAST_ROWS: f64 = 100.0;
const MOST_HELD_OUT: f64 = 3000.0;

pub(super) struct Guard<'a> {
    problem: &'a Problem,
    all: &'a Data<'a>,
    training: Data<'a>,
    held_out: Table,
    /// Whether the held-out rows are among `all`, and so are fit from in the end.
    borrowed: bool,
    seed: u64,
}

struct Trial {
    fit: Fit,
    score: Score,
}

impl<'a> Guard<'a> {
    /// A guard, if the settings leave room for one and there are rows to judge by.
    pub fn new(
        problem: &'a Problem,
        all: &'a Data<'a>,
        given: Option<f64>,
        settings: &Settings,
    ) -> Result<Option<Self>> {
        let (total, random) = (all.total(), &mut seed::stream(settings.seed, 2));

        let (training, held_out) = match &settings.valid {
            _ if settings.is_by_hand() => return Ok(None),
            Some(valid) => (all.clone(), Data::whole(valid)),
            None if given.is_some() || total < LEAST_ROWS => return Ok(None),
            None => all.split((50.0 / total).clamp(0.1, 0.2).min(MOST_HELD_OUT / total), random),
        };
        if held_out.members.is_empty() {
            return Ok(None);
        }
        let (held_out, borrowed) = (held_out.drawn(random)?, settings.valid.is_none());
        Ok(Some(Self {
            problem,
            all,
            training,
            held_out,
            borrowed,
            seed: seed::derive(settings.seed, 3),
        }))
    }

    /// Learns with the best penalty or, if one is `given`, for as long as held-out rows gain.
    pub fn learn(
        &self,
        learner: &mut dyn Learner<'a>,
        given: Option<f64>,
        budget: &mut Budget,
        observer: &dyn Observer,
    ) -> Result<Fit> {
        let (mut latest, mut best) = (self.problem.start.clone(), None::<Trial>);
        let (resumed, mut overfits) = (budget.resumed, false);
        let untried = |&l2: &f64| {
            resumed.is_none_or(|bookmark| {
                !bookmark.in_last_stage && (given.is_some() || l2 <= bookmark.l2)
            })
        };
        for l2 in PENALTIES.into_iter().filter(untried).map(|l2| given.unwrap_or(l2)) {
            let fit = learner.train(
                &latest,
                &self.training,
                l2,
                Stage::Trial(TRIAL_SHARE),
                budget,
                observer,
            )?;
            let Some(score) = score(&fit.machine, &self.held_out, self.seed, budget, observer)?
            else {
                return Ok(fit);
            };
            latest = fit.machine.clone();
            let trial = Trial { fit, score };
            match &best {
                Some(best) if self.is_clearly_worse(&trial, best) => overfits = true,
                Some(best) if trial.mean() < best.mean() => {}
                _ => best = Some(trial),
            }
            if overfits || budget.spent() > 0.6 {
                break;
            }
        }
        let (start, l2) = match best {
            Some(best) if overfits && given.is_some() => return Ok(best.into_fit()),
            Some(ref best) => (&best.fit.machine, best.fit.l2),
            None => (&latest, resumed.map_or(super::WEAK_PENALTY, |bookmark| bookmark.l2)),
        };
        let last = Stage::Last(1.0 - budget.spent() - 2.0 * SCORING_SHARE);
        let fit = learner.train(start, self.all, l2, last, budget, observer)?;
        let Some(score) = score(&fit.machine, &self.held_out, self.seed, budget, observer)? else {
            return Ok(fit);
        };
        let last = Trial { fit, score };
        Ok(match best {
            Some(best) if self.is_clearly_worse(&last, &best) => best.into_fit(),
            _ if self.borrowed => {
                Fit { held_out: best.map(|best| HeldOut::of(&best.score)), ..last.into_fit() }
            }
            _ => last.into_fit(),
        })
    }

    /// Compares row by row, which cancels most of the noise from the choice of rows.
    fn is_clearly_worse(&self, trial: &Trial, other: &Trial) -> bool {
        let (loss, total) = (other.mean() - trial.mean(), self.held_out.total_weight());
        let pairs =
            likelihood(&trial.score).rows.iter().zip(&likelihood(&other.score).rows).enumerate();
        let squares: f64 = pairs
            .map(|(row, (own, other))| self.held_out.weight(row) * (other - own - loss).powi(2))
            .sum();
        let variance = squares / total / total
            + trial.score.log_z_error().powi(2)
            + other.score.log_z_error().powi(2);
        loss > 0.01 + 2.0 * variance.sqrt()
    }
}

/// A short score, unless learning has been told to stop or its time is up.
fn score(
    machine: &Machine,
    rows: &Table,
    seed: u64,
    budget: &mut Budget,
    observer: &dyn Observer,
) -> Result<Option<Score>> {
    // A large machine takes more than the usual work to fit, and so to score.
    let usual = Budget::USUAL_WORK.max(3e5 * chains::sweep_work(machine.graph()));
    let effort = budget.work(SCORING_SHARE, usual) / evaluate::FULL_EFFORT;
    let settings = evaluate::Settings { effort, seed, device: budget.device, ..Default::default() };
    let watcher = budget.in_time("scoring held-out rows", observer);
    let score =
        (!budget.stopped).then(|| evaluate::score(machine, Some(rows), &settings, &watcher));
    drop(watcher);
    budget.stopped |= observer.stops("fitting", budget.spent(), None);
    score.filter(|score| !budget.stopped && !matches!(score, Err(Error::Interrupted))).transpose()
}

pub(super) fn held_out(
    machine: &Machine,
    rows: &Table,
    seed: u64,
    budget: &mut Budget,
    observer: &dyn Observer,
) -> Result<Option<HeldOut>> {
    Ok(score(machine, rows, seed, budget, observer)?.as_ref().map(HeldOut::of))
}

fn likelihood(score: &Score) -> &Likelihood {
    score.likelihood.as_ref().expect("rows were scored")
}

impl HeldOut {
    fn of(score: &Score) -> Self {
        let Likelihood { mean, row_error, .. } = *likelihood(score);
        Self { log_likelihood: mean, error: row_error.hypot(score.log_z_error()) }
    }
}

impl Trial {
    fn mean(&self) -> f64 {
        likelihood(&self.score).mean
    }

    fn into_fit(self) -> Fit {
        Fit { held_out: Some(HeldOut::of(&self.score)), converged: true, ..self.fit }
    }
}
