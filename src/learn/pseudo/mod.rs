//! Pseudolikelihood (Besag 1975): each unit is predicted from the others, so nothing is sampled but
//! missing cells. It finds graphs and contacts quickly, though its machine can be a bad sampler.

mod loss;
mod panel;

pub(super) use loss::PseudoLoss;

use super::budget::Budget;
use super::completion::Completion;
use super::data::Data;
use super::descent::Descent;
use super::problem::Problem;
use super::{Fit, Learner, Method, Stage, unbounded};
use crate::{Machine, Observer, Result};

pub(super) const MOST_STEPS: usize = 5000;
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

/// Whether a descent has no more than `tolerance` left to gain, after so many steps.
pub(super) fn is_within(descent: &Descent, steps: usize, tolerance: f64) -> bool {
    let least = ROUNDING * descent.point.machine.units().len() as f64;
    // The first steps are timid, and promise less than there is to gain.
    descent.decrement < tolerance.max(least) * if steps < 3 { 0.01 } else { 1.0 }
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
            let work = loss.work();
            let is_done = |descent: &Descent, steps: usize| {
                let tolerance = match stage {
                    Stage::Last(_) => TOLERANCE * noise * (steps as f64 * work / 1e9).min(1.0),
                    _ => TRIAL_TOLERANCE * noise,
                };
                is_within(descent, steps, tolerance)
            };
            let mut descent =
                Descent::new(problem, &mut loss, problem.pull(data), fit.machine, observer)?;
            fit.converged = descent.run(is_done, &mut fit.proxy, &mut stretch, observer)?;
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
