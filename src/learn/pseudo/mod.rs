//! Pseudolikelihood (Besag 1975): each unit is predicted from the others, so nothing is sampled but
//! missing cells. It finds graphs and contacts quickly, though its machine can be a bad sampler.

mod loss;
mod panel;

pub(super) use loss::PseudoLoss;

use super::budget::{Budget, Stretch};
use super::completion::Completion;
use super::data::Data;
use super::descent::{Descent, Loss};
use super::problem::Problem;
use super::{Fit, Learner, Method, Stage, unbounded};
use crate::{Error, Machine, Observer, Result};

const MOST_STEPS: usize = 5000;
/// Copies of a row with gaps, and of all such rows.
pub(super) const COPIES: (usize, usize) = (10, 100_000);
/// A fit ends when a step would gain this share of what the data's own noise costs, for each
/// second's work that it has taken.
const TOLERANCE: f64 = 2e-5;
const TRIAL_TOLERANCE: f64 = 0.01;
/// Below this, in nats per row and unit, a gain is lost in rounding.
const ROUNDING: f64 = 2e-9;

pub(super) struct Pseudo<'a> {
    pub problem: &'a Problem,
    pub seed: u64,
}

/// Steps until the gain is within `tolerance`, given the steps so far; says whether it came to be.
fn descend(
    descent: &mut Descent,
    tolerance: impl Fn(usize) -> f64,
    curve: &mut Vec<(usize, f64)>,
    stretch: &mut Stretch,
    observer: &dyn Observer,
) -> Result<bool> {
    for steps in 0.. {
        let loss = -descent.point.log_likelihood;
        curve.push((stretch.budget.steps, loss));
        // The first steps are timid, and promise less than there is to gain.
        if descent.decrement < tolerance(steps) * if steps < 3 { 0.01 } else { 1.0 } {
            break;
        }
        if !stretch.goes_on("fitting", Some(("pseudo-loss", loss)), observer) {
            return Ok(false);
        }
        match descent.step(observer) {
            Ok(true) => {}
            Ok(false) => return Ok(descent.decrement < 1e-4),
            Err(Error::Interrupted) => {
                stretch.budget.stopped = true;
                return Ok(false);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(true)
}

impl<'a> Learner<'a> for Pseudo<'a> {
    fn train(
        &mut self,
        start: &Machine,
        data: &Data<'a>,
        l2: f64,
        stage: Stage,
        budget: &mut Budget,
        observer: &dyn Observer,
    ) -> Result<Fit> {
        let problem = self.problem;
        let mut completion = Completion::new(problem.graph(), data, COPIES, self.seed);
        // Each round of drawing the gaps leaves this share of the way to go, or less.
        let lost = (1.0 - completion.known_share()).min(0.9);
        let rounds = if lost > 0.0 { 2 + (0.01f64.ln() / lost.ln()) as usize } else { 1 };
        let noise = if data.table.is_distribution() {
            0.0
        } else {
            start.weights().len() as f64 / data.total()
        };
        let mut stretch = budget.stretch(stage, MOST_STEPS, 1);
        let mut fit = Fit::new(start.clone(), Method::Pseudolikelihood, l2);
        for _ in 0..rounds {
            completion.draw(&fit.machine);
            let mut loss = PseudoLoss::new(problem, &completion, problem.decay(l2, data))?;
            let (work, least) = (loss.work(), ROUNDING * start.units().len() as f64);
            let tolerance = |steps: usize| match stage {
                Stage::Last(_) => {
                    least.max(TOLERANCE * noise * (steps as f64 * work / 1e9).min(1.0))
                }
                _ => least.max(TRIAL_TOLERANCE * noise),
            };
            let mut descent =
                Descent::new(problem, &mut loss, problem.pull(data), fit.machine, observer)?;
            fit.converged =
                descend(&mut descent, tolerance, &mut fit.proxy, &mut stretch, observer)?;
            fit.machine = descent.point.machine;
            if !fit.converged {
                break;
            }
        }
        if !fit.converged && !stretch.budget.stopped {
            fit.warnings.push(super::UNSETTLED.into());
        }
        if l2 == 0.0 && problem.l1 == 0.0 {
            fit.warnings.extend(unbounded::by_empty_cells(problem, data));
        }
        Ok(fit)
    }
}

/// The machine of the lowest loss, to within `tolerance`, and that loss. With `keep_zeros`, only
/// the couplings that are not zero are learned.
pub(super) fn settle(
    problem: &Problem,
    loss: &mut dyn Loss,
    start: Machine,
    (pull, keep_zeros): (f64, bool),
    tolerance: f64,
    observer: &dyn Observer,
) -> Result<(Machine, f64)> {
    let least = ROUNDING * start.units().len() as f64;
    let mut descent = Descent::new(problem, loss, pull, start, observer)?;
    if keep_zeros {
        descent.keep_zeros();
    }
    let mut budget = Budget::new(&Default::default())?;
    let mut stretch = budget.stretch(Stage::Last(1.0), MOST_STEPS, 1);
    descend(&mut descent, |_| tolerance.max(least), &mut Vec::new(), &mut stretch, observer)?;
    match budget.stopped {
        true => Err(Error::Interrupted),
        false => Ok((descent.point.machine, -descent.point.log_likelihood)),
    }
}
