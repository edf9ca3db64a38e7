//! How well the data pins down each weight: from the likelihood's curvature, or by refits.

pub(super) mod bootstrap;
mod conditional;
mod joint;
mod variances;

pub(super) use variances::Variances;

use super::completion::Completion;
use super::data::Data;
use super::problem::Problem;
use super::{Fit, Method, Settings};
use crate::machine::Alphabet;
use crate::machine::Uncertainty;
use crate::{Machine, Observer, Result, Table};

/// The work that errors may take; a few minutes.
const USUAL_WORK: f64 = 2e11;
/// The work that they may take for each second of a budget.
const WORK_PER_SECOND: f64 = 2e8;

/// Gives the machine errors from the curvature, if it is at an optimum that means something.
pub(super) fn attach(
    fit: &mut Fit,
    table: &Table,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<()> {
    let units = fit.machine.units();
    let is_optimum = !settings.is_by_hand() && !settings.by_runs() && fit.method != Method::Hebb;
    if !is_optimum
        || table.is_distribution()
        || units.iter().any(|unit| unit.hidden)
        || Alphabet::of(units).is_some()
    {
        return Ok(());
    }
    let (data, temperature) = (Data::whole(table), settings.temperature().value());
    let problem = Problem::new(
        table,
        &Settings { from: Some(fit.machine.clone()), valid: None, ..settings.clone() },
    )?;
    let mut curvature =
        Curvature::new(&problem, &data, fit.method != Method::Pseudolikelihood, settings.seed);
    let allowed =
        settings.time.map_or(USUAL_WORK, |time| WORK_PER_SECOND * time.as_secs_f64().max(2.0));
    if curvature.work()[0] > allowed {
        fit.warnings.push("the weights have no errors, which would take too long; give a longer --time, or --bootstrap".into());
        return Ok(());
    }
    let precision = fit.l2 * temperature.powi(2) / fit.method.evidence_count();
    let variances = curvature.variances(&problem.start, precision, f64::MAX, observer)?.of_weights;
    // The data's own noise costs half a nat for each weight, over all rows.
    let widening = 1.0 + 2.0 * fit.slack * data.total() / variances.len() as f64;
    let origin = &mut fit.machine.origin;
    origin.errors =
        Some(variances.iter().map(|variance| temperature * (widening * variance).sqrt()).collect());
    origin.training.errors = Some(curvature.kind());
    Ok(())
}

/// The curvature of one problem's likelihood, at whatever weights.
pub(super) struct Curvature<'a> {
    problem: &'a Problem,
    completion: Completion,
    plan: Option<crate::exact::Plan>,
}

impl<'a> Curvature<'a> {
    /// If `exact` and the machine is small, that of the whole likelihood; otherwise that of each
    /// unit's conditional.
    pub fn new(problem: &'a Problem, data: &Data, exact: bool, seed: u64) -> Self {
        let plan = joint::plan(problem.graph()).filter(|_| exact);
        let copies = if plan.is_some() { joint::COPIES } else { (2, 20_000) };
        Self { problem, completion: Completion::new(problem.graph(), data, copies, seed), plan }
    }

    /// The conditionals' curvature on rows that are already complete.
    pub fn on(problem: &'a Problem, completion: Completion) -> Self {
        Self { problem, completion, plan: None }
    }

    fn kind(&self) -> Uncertainty {
        if self.plan.is_some() { Uncertainty::Curvature } else { Uncertainty::ConditionalCurvature }
    }

    /// What the variances of all weights take, and those of the costliest unit's.
    pub fn work(&self) -> [f64; 2] {
        match &self.plan {
            Some(plan) => [plan.work(); 2],
            None => conditional::work(self.problem, self.completion.rows.len()),
        }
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
        self.completion.draw(machine);
        let stride = (self.work()[0] / work).ceil().max(1.0) as usize;
        match &self.plan {
            Some(plan) => {
                joint::variances(self.problem, plan, machine, &self.completion, precision, observer)
            }
            None => conditional::variances(
                self.problem,
                machine,
                &self.completion,
                precision,
                stride,
                observer,
            ),
        }
    }
}
