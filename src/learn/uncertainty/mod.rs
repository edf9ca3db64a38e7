//! How well the data determines each weight: by the likelihood's curvature, by the bootstrap, or by
//! draws from the posterior.

pub(super) mod bootstrap;
mod conditional;
mod joint;
pub(super) mod posterior;
mod variances;

use super::gradient::pseudolikelihood::l2_per_precision;
use super::imputation::Imputation;
use super::{Data, Fit, Problem};
use crate::exact::{self, Plan};
use crate::machine::Uncertainty;
use crate::{Machine, Observer, Result, Setting, message};
use variances::Variances;

/// Gives the machine standard errors from the curvature at the problem's start, which is the
/// machine itself, unless they would take more than `work`.
pub(super) fn attach(
    fit: &mut Fit,
    problem: &Problem,
    data: &Data,
    kind: Uncertainty,
    work: f64,
    observer: &dyn Observer,
) -> Result<()> {
    let (mut curvature, temperature) = (Curvature::new(problem, data, kind), problem.temperature);
    if curvature.work().all_units > work {
        let cause = "the weights have no errors, which would take too long; give a longer ";
        fit.warnings.push(message![cause, Setting::Time, ", or ", Setting::Bootstrap]);
        return Ok(());
    }
    let precision = fit.l2 * temperature.powi(2) / l2_per_precision(fit.method);
    let variances = curvature.variances(&problem.start, precision, f64::MAX, observer)?.of_weights;
    // Sampling noise costs half a nat a weight over all rows; the chains' noise adds in proportion.
    let widening = 1.0 + 2.0 * fit.excess_loss * data.total() / variances.len() as f64;
    let origin = &mut fit.machine.origin;
    origin.errors =
        Some(variances.iter().map(|variance| temperature * (widening * variance).sqrt()).collect());
    origin.training.errors = Some(kind);
    Ok(())
}

/// What it takes to find variances.
pub(super) struct CurvatureWork {
    pub all_units: f64,
    pub costliest_unit: f64,
}

/// The observed information of one problem's likelihood, at whatever weights.
pub(super) struct Curvature<'a> {
    problem: &'a Problem,
    imputation: Imputation,
    plan: Option<Plan>,
}

impl<'a> Curvature<'a> {
    /// That of the whole likelihood, which is enumerated, or that of each unit's conditional.
    pub fn new(problem: &'a Problem, data: &Data, kind: Uncertainty) -> Self {
        let graph = problem.graph();
        let (plan, copies) = match kind {
            Uncertainty::Curvature => (
                Plan::enumerating_all(graph, &exact::all_free(graph), exact::FEASIBLE),
                joint::COPIES,
            ),
            _ => (None, conditional::COPIES),
        };
        Self { problem, imputation: Imputation::new(graph, data, copies, problem.seed), plan }
    }

    /// The conditionals' curvature on rows that are already complete.
    pub fn on(problem: &'a Problem, imputation: Imputation) -> Self {
        Self { problem, imputation, plan: None }
    }

    pub fn work(&self) -> CurvatureWork {
        let [all_units, costliest_unit] = match &self.plan {
            Some(plan) => [plan.work(); 2],
            None => conditional::work(self.problem, self.imputation.rows.len()),
        };
        CurvatureWork { all_units, costliest_unit }
    }

    /// The variances under a normal prior of this precision on the couplings, of as many weights as
    /// `work` allows.
    pub fn variances(
        &mut self,
        machine: &Machine,
        precision: f64,
        work: f64,
        observer: &dyn Observer,
    ) -> Result<Variances> {
        self.imputation.draw(machine)?;
        let stride = (self.work().all_units / work).ceil().max(1.0) as usize;
        match &self.plan {
            Some(plan) => {
                joint::variances(self.problem, plan, machine, &self.imputation, precision, observer)
            }
            None => conditional::variances(
                self.problem,
                machine,
                &self.imputation,
                precision,
                stride,
                observer,
            ),
        }
    }
}
