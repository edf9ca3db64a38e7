//! Learning a machine from data.
//!
//! Every method climbs the same gradient: the terms' means with the data clamped, minus their
//! means with all units free. They differ in where the means come from.

mod budget;
mod centring;
mod completion;
mod data;
mod deep;
mod descent;
mod enumerated;
mod errors;
mod evidence;
mod guard;
mod hebb;
mod outcome;
mod posterior;
mod problem;
mod pseudo;
mod refusals;
mod settings;
mod sparse;
mod starts;
mod stochastic;
#[cfg(test)]
mod tests;
mod unbounded;
mod unseen;

pub use crate::machine::{Method, Penalty, Selection};
pub(crate) use errors::bootstrap::Refits;
pub use outcome::{Fit, HeldOut};
pub use posterior::{Belief, Posterior, posterior};
pub use settings::Settings;
pub(crate) use sparse::Folds;
pub use stochastic::Online;

use crate::{Error, Machine, Observer, Result, Table};
use budget::Budget;
use data::Data;
use deep::Deepening;
use enumerated::Enumerated;
use guard::Guard;
use problem::Problem;
use pseudo::Pseudo;
use stochastic::{Scheduled, Settling};

/// The penalty where none is given or chosen: a prior spread of 1 for each coupling.
const WEAK_PENALTY: f64 = 1.0;
const UNSETTLED: &str =
    "the weights were still moving when the budget ran out; give a longer --time";

/// A part of a fit, with its share of the budget.
#[derive(Clone, Copy)]
enum Stage {
    /// It shows what a start is worth.
    Start(f64),
    /// It shows what a penalty is worth, and learning goes on from it.
    Trial(f64),
    /// It gives the result.
    Last(f64),
}

/// One way to learn. It works at temperature 1.
trait Learner<'a> {
    fn train(
        &mut self,
        start: &Machine,
        data: &Data<'a>,
        l2: f64,
        stage: Stage,
        budget: &mut Budget,
        observer: &dyn Observer,
    ) -> Result<Fit>;
}

/// Learns a machine. If the observer stops it, the best machine so far is returned.
///
/// ```
/// use heatbath::{Silent, States, Table, learn};
///
/// // Two units that agree four times as often as not.
/// let rows = States::from_rows(2, [[0, 0], [1, 1], [0, 1], [1, 0]]);
/// let data = Table::from_bits(rows)?.weighted(vec![4.0, 4.0, 1.0, 1.0])?;
/// let settings = learn::Settings { l2: Some(0.0), ..Default::default() };
/// let fit = learn::fit(&data, &settings, &Silent)?;
/// assert!(fit.converged && (fit.machine.couplings()[0] - 2f64.ln()).abs() < 1e-6);
/// # Ok::<(), heatbath::Error>(())
/// ```
pub fn fit(table: &Table, settings: &Settings, observer: &dyn Observer) -> Result<Fit> {
    settings.check(table)?;
    settings.device.run(|| {
        let mut fit = point_estimate(table, settings, observer)?;
        let attached = match settings.is_resampled() {
            _ if observer.stops("fitting", 1.0, None) => Err(Error::Interrupted),
            true => errors::bootstrap::attach(&mut fit, table, settings, observer),
            false => errors::attach(&mut fit, table, settings, observer),
        };
        match attached {
            Err(Error::Interrupted) => Budget::mark_unless_marked(&mut fit.machine),
            attached => attached?,
        }
        fit.warnings.extend(settings.idle_work().map(Into::into));
        fit.record(table.total_weight(), settings);
        Ok(fit)
    })
}

/// The fit, without errors.
fn point_estimate(table: &Table, settings: &Settings, observer: &dyn Observer) -> Result<Fit> {
    if settings.method == Some(Method::Hebb) {
        return hebb::store(table, settings, observer);
    }
    let (mut budget, data) = (Budget::new(settings)?, Data::whole(table));
    let mut problem = Problem::new(table, settings)?;
    if settings.sparse.is_some() && !settings.resume {
        problem = problem.starting_from(sparse::choose(&problem, &data, settings, observer)?);
    }
    let mut fit = match problem.has_hidden() {
        true => with_hidden_units(&problem, &data, settings, &mut budget, observer)?,
        false => without_hidden_units(&problem, &data, settings, &mut budget, observer)?,
    };
    fit.machine = deep::grown(&problem, &fit.machine);
    let lost = unseen::give_half_counts(&problem, &mut fit.machine, &data, settings.seed)?;
    if let (Some(valid), true) = (&settings.valid, fit.held_out.is_none() || lost > 0.0) {
        fit.held_out = guard::held_out(
            &problem.with_base(fit.machine.clone()),
            valid,
            settings.seed,
            &mut budget,
            observer,
        )?;
    }
    Ok(Fit {
        machine: problem.finish(&fit.machine, fit.l2, budget.stopped.then_some(&budget))?,
        log_likelihood: fit.log_likelihood.map(|log_likelihood| log_likelihood - lost),
        steps: budget.steps,
        warnings: [problem.warnings.clone(), fit.warnings].concat(),
        ..fit
    })
}

fn without_hidden_units<'a>(
    problem: &'a Problem,
    data: &Data<'a>,
    settings: &'a Settings,
    budget: &mut Budget,
    observer: &dyn Observer,
) -> Result<Fit> {
    let (mut learner, exact) = learner_for(problem, data, settings)?;
    let (l2, penalty) = match (settings.given_penalty(data.table), budget.resumed) {
        (Some(l2), _) => (l2, Penalty::Given),
        (None, Some(bookmark)) => (bookmark.l2, Penalty::Given),
        (None, None) if settings.is_by_hand() => (WEAK_PENALTY, Penalty::Rule),
        (None, None) => {
            let exact = if exact { Some(&mut *learner as _) } else { None };
            evidence::choose(problem, data, exact, settings, budget, observer)?
        }
    };
    Ok(Fit {
        penalty,
        ..learner.train(&problem.start, data, l2, Stage::Last(1.0), budget, observer)?
    })
}

fn with_hidden_units<'a>(
    problem: &'a Problem,
    data: &Data<'a>,
    settings: &'a Settings,
    budget: &mut Budget,
    observer: &dyn Observer,
) -> Result<Fit> {
    let (bottom, given) = (deep::bottom(data.table, settings)?, settings.given_penalty(data.table));
    let first = bottom.as_ref().unwrap_or(problem);
    let guard = Guard::new(first, data, given, settings)?;
    let mut learner = match &bottom {
        Some(bottom) => Box::new(Deepening {
            problem,
            settings,
            bottom: Scheduled::new(bottom, &bottom.start, data, settings.method, settings)?,
        }),
        None => learner_for(problem, data, settings)?.0,
    };
    let l2 = given.unwrap_or(WEAK_PENALTY);
    let fit = match &guard {
        Some(guard) => guard.learn(&mut *learner, given, budget, observer)?,
        None if bottom.is_none() && starts::suit(problem, settings) => {
            starts::learn(problem, &mut *learner, data, l2, settings.seed, budget, observer)?
        }
        None => learner.train(&first.start, data, l2, Stage::Last(1.0), budget, observer)?,
    };
    let penalty = match (given, guard) {
        (Some(_), _) => Penalty::Given,
        (None, Some(_)) => Penalty::HeldOut,
        (None, None) => Penalty::Rule,
    };
    Ok(Fit { penalty, ..fit })
}

/// The learner, and whether it goes straight to the exact optimum.
fn learner_for<'a>(
    problem: &'a Problem,
    data: &Data<'a>,
    settings: &'a Settings,
) -> Result<(Box<dyn Learner<'a> + 'a>, bool)> {
    let chains_wanted = settings.batch.or(settings.chains).or(settings.sweeps).is_some();
    let enumerated = match settings.method {
        Some(Method::Pseudolikelihood) => {
            return Ok((Box::new(Pseudo { problem, seed: settings.seed }), false));
        }
        Some(Method::Exact) => Enumerated::new(problem, data, settings.seed, true)?,
        None if !chains_wanted => Enumerated::new(problem, data, settings.seed, false)?,
        _ => None,
    };
    let scheduled = |method| Scheduled::new(problem, &problem.start, data, method, settings);
    Ok(match (enumerated, settings.rate) {
        (Some(learner), None) => (Box::new(learner), true),
        (Some(_), Some(_)) => (Box::new(scheduled(Some(Method::Exact))?), false),
        (None, None)
            if !problem.has_hidden() && settings.epochs.is_none() && !settings.by_runs() =>
        {
            (Box::new(Settling { problem, settings }), false)
        }
        (None, _) => (Box::new(scheduled(settings.method)?), false),
    })
}
