//! Errors from refits to resampled rows (Efron 1979), in blocks for a time series (Künsch 1989).

use super::refit_network::{self, RefitNetwork};
use crate::learn::prior::Prior;
use crate::learn::{Fit, Method, Settings};
use crate::run::Budget;
use crate::run::job::Job;
use crate::statistics::variance;
use crate::table::Design;
use crate::{Error, Machine, Observer, Progress, Result, Setting, Table, message, seed};
use rand::RngExt;
use rand_distr::Poisson;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

/// A time limit begins with so many refits, which show their speed.
const FIRST_REFITS: usize = 2;
/// If it leaves fewer than this, their spread is uncertain by over a fifth, and is not used.
const LEAST_REFITS: usize = 12;

#[derive(Serialize, Deserialize)]
pub(crate) struct Refits<'a> {
    table: Cow<'a, Table>,
    fitted: Cow<'a, Machine>,
    settings: Settings,
    design: Option<Design>,
    prior: Option<Arc<Prior>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Refit {
    /// One for each term of the fitted machine.
    weights: Vec<f64>,
    network: RefitNetwork,
    has_failed: bool,
}

impl Job for Refits<'_> {
    const NAME: &'static str = "refits";
    type Task = usize;
    type Outcome = Refit;

    fn perform(&self, &number: &usize, observer: &dyn Observer) -> Result<Self::Outcome> {
        let watcher =
            |_| observer.observe(Progress { stage: "bootstrap", fraction: 0.0, figure: None });
        let refit = refit(self, number, &watcher)?;
        if observer.stops("bootstrap", 0.0, None) { Err(Error::Interrupted) } else { Ok(refit) }
    }
}

fn refit(
    Refits { table, fitted, settings, design, prior }: &Refits,
    number: usize,
    observer: &dyn Observer,
) -> Result<Refit> {
    let seed = seed::derive(seed::derive(settings.seed, 7), number as u64);
    let weights = resampled(table, settings.block, &mut seed::stream(seed, 0));
    let settings = match settings.sparse {
        Some(_) => Settings { seed, ..settings.clone() },
        None => Settings {
            seed,
            from: Some(Machine::clone(fitted)),
            order: None,
            connect_all: false,
            ..settings.clone()
        },
    };
    let resample = Table::clone(table).weighted(weights)?;
    let Fit { machine, failed_check, is_cut_short, .. } = crate::learn::point_estimate(
        &resample,
        &settings,
        design.as_ref(),
        prior.clone(),
        observer,
    )?;
    let has_failed = failed_check.is_some() || is_cut_short;
    let network = RefitNetwork::of(&machine);
    if machine.graph() == fitted.graph() {
        return Ok(Refit { weights: machine.weights().to_vec(), network, has_failed });
    }
    let (mut found, mut weights) = (HashMap::new(), Vec::new());
    machine
        .graph()
        .for_each_term(|term, slots| _ = found.insert(slots.to_vec(), machine.weights()[term]));
    fitted.graph().for_each_term(|_, slots| weights.push(found.get(slots).copied().unwrap_or(0.0)));
    Ok(Refit { weights, network, has_failed })
}

/// Gives the machine the spread of each weight, edge and node over refits, and each weight's
/// stability. A time limit
/// leaves fewer refits, since ones that were cut short would spread too little.
///
/// Refits share the fit's prior if each error's ratio to their spread is known, which adds what that
/// prior may have cost the weight. With a graph of their own, they get one normal prior.
pub(in crate::learn) fn attach(
    fit: &mut Fit,
    table: &Table,
    settings: &Settings,
    design: Option<&Design>,
    (wanted, over_spread): (usize, Option<Vec<f64>>),
    observer: &dyn Observer,
) -> Result<()> {
    let (temperature, l2) = (Some(settings.temperature()), Some(fit.l2));
    let block = settings.block.or(design.and_then(|design| design.block));
    let over_spread = over_spread.filter(|_| settings.sparse.is_none());
    let (design, prior) = (design.cloned(), fit.prior.clone().filter(|_| over_spread.is_some()));
    // A checkpoint has only the chosen edges, and each refit must choose from all.
    let from = settings.from.clone().filter(|_| !settings.resume);
    let clock = Budget::new(f64::INFINITY, settings.time);
    let time = settings.time.map(|time| time / FIRST_REFITS as u32);
    // Draws would add their own noise to the refits', and most of the time.
    let method = if fit.method == Method::MonteCarlo {
        Some(Method::Pseudolikelihood)
    } else {
        settings.method
    };
    let settings = Settings {
        from,
        method,
        temperature,
        l2,
        time,
        block,
        valid: None,
        resume: false,
        ..settings.clone()
    };
    let job = Refits {
        table: Cow::Borrowed(table),
        fitted: Cow::Borrowed(&fit.machine),
        settings,
        design,
        prior,
    };
    let (mut refits, mut count) = (Vec::new(), time.map_or(wanted, |_| FIRST_REFITS));
    while refits.len() < count {
        refits.extend(job.spread(&Vec::from_iter(refits.len()..count), observer)?);
        // Half of what the speed so far promises, since some refits take longer than others.
        let more = 0.5 * count as f64 * (1.0 / clock.fraction() - 1.0);
        count += (more as usize).min(wanted.saturating_sub(count));
    }
    refits.retain(|refit| !refit.has_failed || time.is_none());
    let count = refits.len();
    if count < wanted.min(LEAST_REFITS) {
        let cause = format!("only {count} of {wanted} refits finished, too few to give errors");
        fit.warnings.push(message![cause, "; give a longer ", Setting::Time]);
        return Ok(());
    }
    if count < wanted {
        let cause = format!("the errors rest on only {count} of {wanted} refits; give a longer ");
        fit.warnings.push(message![cause, Setting::Time]);
    }
    let summary = |(term, weight): (usize, &f64)| {
        let values: Vec<f64> = refits.iter().map(|refit| refit.weights[term]).collect();
        let alike = values.iter().filter(|&value| value * weight > 0.0).count();
        let error = (variance(&values) * count as f64 / (count - 1) as f64).sqrt();
        (
            error * over_spread.as_ref().map_or(1.0, |ratios| ratios[term]),
            alike as f64 / count as f64,
        )
    };
    let (errors, stability) = fit.machine.weights().iter().enumerate().map(summary).unzip();
    let networks: Vec<_> = refits.iter().map(|refit| &refit.network).collect();
    let network = refit_network::errors(&fit.machine, &networks, over_spread.as_deref());
    let origin = &mut fit.machine.origin;
    origin.network = Some(network);
    (origin.errors, origin.stability) = (Some(errors), Some(stability));
    origin.training.errors = Some(crate::machine::Uncertainty::Bootstrap);
    (origin.training.bootstrap, origin.training.block) = (Some(count), block);
    let failed = refits.iter().filter(|refit| refit.has_failed).count();
    if 10 * failed > count {
        let cause =
            format!("{failed} of {count} refits did not converge, so the errors may be off");
        fit.warnings.push(message![cause, "; give a longer ", Setting::Time]);
    }
    Ok(())
}

/// Each row's weight in a resample. Blocks wrap round the end of the table.
fn resampled(table: &Table, block: Option<usize>, random: &mut seed::Random) -> Vec<f64> {
    let rows = table.rows().len();
    let Some(block) = block else {
        loop {
            let drawn = |row| match table.is_sampled() {
                true => table.weight(row) * poisson(1.0, random),
                false => poisson(table.weight(row), random),
            };
            let weights: Vec<f64> = (0..rows).map(drawn).collect();
            if weights.iter().any(|&weight| weight > 0.0) {
                return weights;
            }
        }
    };
    let mut weights = vec![0.0; rows];
    for taken in (0..rows).step_by(block) {
        let first = random.random_range(0..rows);
        (first..first + block.min(rows - taken))
            .for_each(|row| weights[row % rows] += table.weight(row % rows));
    }
    weights
}

/// How often a row that counts `mean` times is drawn, in the Poisson bootstrap. A count of 0, or one
/// too large to vary, stays as it is.
fn poisson(mean: f64, random: &mut seed::Random) -> f64 {
    Poisson::new(mean).map_or(mean, |counts| random.sample(counts))
}
