//! Learning a machine from data.
//!
//! Every method climbs the same gradient: the terms' means with the data clamped, minus their
//! means with all units free. They differ in where the means come from.

mod budget;
mod centring;
mod data;
mod deep;
mod enumerated;
mod guard;
mod hebb;
mod posterior;
mod problem;
mod settings;
mod starts;
mod stochastic;
#[cfg(test)]
mod tests;

pub use guard::HeldOut;
pub use posterior::{Belief, Posterior, posterior};
pub use settings::{Method, Settings};
pub use stochastic::Online;

use crate::{Machine, Observer, Result, Table};
use budget::Budget;
use data::Data;
use deep::Deepening;
use enumerated::Enumerated;
use guard::Guard;
use problem::Problem;
use stochastic::{Scheduled, Settling};

/// The penalty where none is given or chosen: a prior spread of 1 for each coupling.
const WEAK_PENALTY: f64 = 1.0;

/// A learned machine, and how it was come by.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The machine.
    pub machine: Machine,
    /// The method that ended the fit.
    pub method: Method,
    /// Whether learning ran its course and the result passed a check: a vanishing exact gradient,
    /// fresh samples that match the data, or a held-out likelihood that did not fall.
    pub converged: bool,
    /// The penalty that was used.
    pub l2: f64,
    /// Steps taken.
    pub steps: usize,
    /// The data's log-likelihood in nats per row, where it was found exactly.
    pub log_likelihood: Option<f64>,
    /// The score of [`Settings::valid`], or else of the best trial on the rows that it had not seen.
    pub held_out: Option<HeldOut>,
    /// The loss, minus the log-likelihood per row, after so many steps of the last stage; empty if
    /// the machine is too large to enumerate. Less [`Table::entropy`], it is the KL divergence.
    pub curve: Vec<(usize, f64)>,
    /// What the user should know.
    pub warnings: Vec<String>,
}

impl Fit {
    fn new(machine: Machine, method: Method, l2: f64) -> Self {
        let (curve, warnings) = Default::default();
        Self {
            machine,
            method,
            converged: false,
            l2,
            steps: 0,
            log_likelihood: None,
            held_out: None,
            curve,
            warnings,
        }
    }
}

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
    settings.device.run(|| learn(table, settings, observer))
}

fn learn(table: &Table, settings: &Settings, observer: &dyn Observer) -> Result<Fit> {
    settings.check(table)?;
    if settings.method == Some(Method::Hebb) {
        return hebb::store(table, settings, observer);
    }
    let mut budget = Budget::new(settings)?;
    let problem = Problem::new(table, settings)?;
    let bottom = deep::bottom(table, settings)?;
    let (first, data) = (bottom.as_ref().unwrap_or(&problem), Data::whole(table));
    // The textbook's objective is the divergence alone.
    let as_taught = settings.rate.is_some() || settings.by_runs();
    let given = settings.l2.or((as_taught || table.is_distribution()).then_some(0.0));
    let guard = Guard::new(first, &data, given, settings)?;
    let mut learner = match &bottom {
        Some(bottom) => Box::new(Deepening {
            problem: &problem,
            settings,
            bottom: Scheduled::new(bottom, &bottom.start, &data, settings.method, settings)?,
        }),
        None => learner_for(&problem, &data, settings)?,
    };
    let l2 = given.unwrap_or(WEAK_PENALTY);
    let mut fit = match &guard {
        Some(guard) => guard.learn(&mut *learner, given, &mut budget, observer)?,
        None if bottom.is_none() && starts::suit(&problem, settings) => {
            starts::learn(&problem, &mut *learner, &data, l2, settings.seed, &mut budget, observer)?
        }
        None => learner.train(&first.start, &data, l2, Stage::Last(1.0), &mut budget, observer)?,
    };
    if let (Some(valid), None, false) = (&settings.valid, fit.held_out, budget.stopped) {
        fit.held_out = guard::held_out(&fit.machine, valid, settings.seed, &mut budget, observer)?;
    }
    fit.machine = problem.finish(
        &deep::grown(&problem, &fit.machine),
        fit.l2,
        budget.stopped.then_some(&budget),
    )?;
    let notes = [
        ("method", fit.method.to_string()),
        ("seed", settings.seed.to_string()),
        ("converged", fit.converged.to_string()),
    ];
    fit.machine.origin.notes.extend(table.notes.clone());
    fit.machine.origin.notes.extend(notes.map(|(name, value)| (name.to_owned(), value)));
    Ok(Fit {
        steps: budget.steps,
        warnings: [problem.warnings.clone(), fit.warnings].concat(),
        ..fit
    })
}

fn learner_for<'a>(
    problem: &'a Problem,
    data: &Data<'a>,
    settings: &'a Settings,
) -> Result<Box<dyn Learner<'a> + 'a>> {
    let chains_wanted = settings.batch.or(settings.chains).or(settings.sweeps).is_some();
    let enumerated = match settings.method {
        Some(Method::Exact) => Enumerated::new(problem, data, settings.seed, true)?,
        None if !chains_wanted => Enumerated::new(problem, data, settings.seed, false)?,
        _ => None,
    };
    Ok(match (enumerated, settings.rate) {
        (Some(learner), None) => Box::new(learner),
        (Some(_), Some(_)) => {
            Box::new(Scheduled::new(problem, &problem.start, data, Some(Method::Exact), settings)?)
        }
        (None, None)
            if !problem.has_hidden() && settings.epochs.is_none() && !settings.by_runs() =>
        {
            Box::new(Settling { problem, settings })
        }
        (None, _) => {
            Box::new(Scheduled::new(problem, &problem.start, data, settings.method, settings)?)
        }
    })
}
