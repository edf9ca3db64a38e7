//! Learning on the exact likelihood, while enumeration is cheap.

mod objective;

pub(super) use objective::{ClampedSums, Objective};

use super::budget::Budget;
use super::data::Data;
use super::descent::Descent;
use super::problem::Problem;
use super::{Fit, Learner, Method, Stage, unbounded};
use crate::exact::{self, Plan};
use crate::table::Cells;
use crate::{Error, Machine, Observer, Result, seed};

/// Past this many terms, their covariance is too large to factor in every step.
const MAX_CURVED_TERMS: usize = 3000;
/// The work of one step, up to which enumeration is chosen unasked: with Newton's few steps, with
/// the dozens that gaps or L-BFGS need, and with the thousands that hidden units need.
const CHEAP_STEP: [f64; 3] = [1.5e8, 5e7, 2e6];
/// Categorical units get no Newton's steps, and need hundreds of others.
const CHEAP_MIXED_STEP: f64 = 5e6;
/// A strong penalty leaves hidden units on a saddle, which this much noise takes them off.
const NUDGE: f64 = 0.1;

pub(super) struct Enumerated<'a> {
    problem: &'a Problem,
    plan: Plan,
    curved: bool,
    limit: f64,
    random: seed::Random,
}

impl<'a> Enumerated<'a> {
    /// The learner, if enumeration is cheap or, when `demanded`, possible.
    pub fn new(
        problem: &'a Problem,
        data: &Data,
        seed: u64,
        demanded: bool,
    ) -> Result<Option<Self>> {
        let (graph, free) = (problem.graph(), exact::all_free(problem.graph()));
        let kind = if problem.has_hidden() { 2 } else { usize::from(!data.is_complete()) };
        let cheap =
            CHEAP_STEP[kind].min(if graph.is_binary() { f64::MAX } else { CHEAP_MIXED_STEP });
        let limit = if demanded { exact::FEASIBLE } else { cheap };
        let factorable =
            !problem.has_hidden() && graph.is_binary() && graph.term_count() <= MAX_CURVED_TERMS;
        let listing =
            Plan::listing_all(graph, &free, limit.min(exact::CHEAP)).filter(|_| factorable);
        let curved = listing.is_some();
        let without_newton = if demanded { limit } else { limit.min(CHEAP_STEP[1]) };
        let plan = listing.or_else(|| Plan::new(graph, &free, without_newton));
        let grey = data.table.cells() == Cells::Grey;
        match plan
            .filter(|_| !grey && (kind == 0 || ClampedSums::new(graph, data, limit).is_some()))
        {
            Some(plan) => {
                Ok(Some(Self { problem, plan, curved, limit, random: seed::stream(seed, 4) }))
            }
            None if !demanded => Ok(None),
            None if grey => Err(Error::invalid(
                "the exact method needs two states, not grey levels; give --threshold",
            )),
            None => Err(exact::too_large(graph)),
        }
    }
}

impl<'a> Learner<'a> for Enumerated<'a> {
    fn train(
        &mut self,
        start: &Machine,
        data: &Data<'a>,
        l2: f64,
        stage: Stage,
        budget: &mut Budget,
        observer: &dyn Observer,
    ) -> Result<Fit> {
        let (problem, graph, hidden) =
            (self.problem, self.problem.graph(), self.problem.has_hidden());
        let clamped =
            ClampedSums::new(graph, data, self.limit).ok_or_else(|| exact::too_large(graph))?;
        let mut objective = Objective {
            clamped: &clamped,
            plan: &self.plan,
            curved: self.curved,
            decay: problem.decay(l2, data),
        };
        let faint = start.couplings().iter().all(|weight| weight.abs() < NUDGE);
        let start = match faint || matches!(stage, Stage::Trial(_)) {
            true => problem.jittered(start, NUDGE, true, &mut self.random),
            false => start.clone(),
        };
        let mut descent =
            Descent::new(problem, &mut objective, problem.pull(data), start, observer)?;
        let step_work = clamped.work + self.plan.work() + 200.0 * graph.term_count() as f64;
        let affordable = (Budget::USUAL_WORK / 3.0 / step_work) as usize;
        let mut stretch = budget.stretch(stage, affordable.clamp(1000, 20_000), 1);
        // Far less than the data can tell apart, or than any user reads.
        let trifle = (0.1 / data.total()).clamp(1e-6, 1e-4);
        let (mut curve, mut losses) = (Vec::new(), Vec::new());
        let is_done = |descent: &Descent, steps: usize| {
            losses.push(descent.value());
            let creeping = hidden && steps >= 50 && losses[steps - 50] - losses[steps] < trifle;
            descent.decrement < 1e-11 || creeping
        };
        let converged = descent.run(is_done, &mut curve, &mut stretch, observer)?;
        let unbounded =
            (l2 == 0.0 && problem.l1 == 0.0 && !hidden).then(|| match converged && self.curved {
                true => unbounded::by_steps(problem, &descent.direction),
                false => unbounded::by_empty_cells(problem, data),
            });
        let (log_likelihood, warnings) =
            (Some(descent.point.log_likelihood), unbounded.into_iter().flatten().collect());
        Ok(Fit {
            converged,
            log_likelihood,
            curve,
            warnings,
            ..Fit::new(descent.point.machine, Method::Exact, l2)
        })
    }
}
