//! The exact loss of a small machine, while it learns by other means.

use crate::learn::gradient::exact::ExactLikelihood;
use crate::learn::optimise::Evaluation;
use crate::learn::{Data, Fit, Problem};
use crate::{Machine, Result, Setting, Silent, message};

/// A rise in the loss, in nats per row, that is more than noise.
const RELAPSE: f64 = 0.05;

pub(super) struct Monitor<'a> {
    problem: &'a Problem,
    likelihood: ExactLikelihood,
    /// The work between two evaluations, over that of one; and the least steps between them.
    interval: f64,
    curve: Vec<(usize, f64)>,
    best: Option<Evaluation>,
}

impl<'a> Monitor<'a> {
    pub fn new(problem: &'a Problem, data: &Data, l2: f64, interval: f64) -> Result<Self> {
        let likelihood = ExactLikelihood::new(problem, data, false, l2)?;
        Ok(Self { problem, likelihood, interval, curve: Vec::new(), best: None })
    }

    pub fn is_due(&self, step: usize, step_work: f64) -> bool {
        let steps = (self.interval * self.likelihood.work() / step_work).ceil().max(self.interval);
        step.is_multiple_of(steps as usize)
    }

    pub fn figure(&self) -> Option<(&'static str, f64)> {
        self.curve.last().map(|&(_, loss)| ("loss", loss))
    }

    /// Gives the loss with its penalty.
    pub fn record(&mut self, step: usize, machine: &Machine) -> Result<f64> {
        let point =
            self.likelihood.evaluate(self.problem.whitened(machine).into_owned(), &Silent)?;
        let loss = point.loss;
        self.curve.push((step, -point.log_likelihood));
        if self.best.as_ref().is_none_or(|best| loss < best.loss) {
            self.best = Some(point);
        }
        Ok(loss)
    }

    /// Completes a fit. Chains that are out of equilibrium can lead uphill; then the fit gets the
    /// best machine seen, or a warning.
    pub fn conclude(mut self, mut fit: Fit, steps: usize, keeps_best: bool) -> Result<Fit> {
        let loss = self.record(steps, &fit.machine)?;
        fit.log_likelihood = self.curve.last().map(|&(_, loss)| -loss);
        match self.best.filter(|best| loss > best.loss + RELAPSE) {
            Some(best) if keeps_best => {
                fit.machine = self.problem.unwhitened(best.machine);
                fit.log_likelihood = Some(best.log_likelihood);
            }
            Some(best) => fit.warnings.push(message![
                format!("the loss ended {:.2} above its lowest; lower ", loss - best.loss),
                Setting::Rate,
                ", or give the chains more ",
                Setting::Updates,
                " or ",
                Setting::Sweeps
            ]),
            None => {}
        }
        Ok(Fit { curve: self.curve, ..fit })
    }
}
