//! The entropy of a machine's visible units.

use crate::equilibrium::ais;
use crate::equilibrium::clamped::{Inference, LogSums};
use crate::evaluate::{Score, Settings};
use crate::run::Budget;
use crate::statistics::{mean, variance};
use crate::table::Cells;
use crate::vector::dot;
use crate::{Machine, Observer, Result, States, Table, exact};
use itertools::Itertools;
use serde::Serialize;
use std::f64::consts::{E, TAU};

/// The most work, in rows times terms, that is spent on the rows' probabilities.
const WORK: f64 = 1e9;
const MOST_ROWS: f64 = 65_536.0;

/// A figure and how far it can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// The figure.
    pub value: f64,
    /// One standard error; 0 when it is exact.
    pub error: f64,
    /// Whether hidden or missing units were too many to sum. A likelihood is then a lower bound, and
    /// an entropy an upper one.
    pub bound: bool,
}

/// The log-likelihood per row, and the entropy, of independent units with the data's counts. A numeric
/// column's is Gaussian, unless it does not vary.
pub(super) fn independent(data: &Table, counts: &[Vec<f64>]) -> (f64, f64) {
    let rows = data.total_weight();
    counts.iter().enumerate().fold((0.0, 0.0), |(likelihood, entropy), (column, counts)| {
        let known: f64 = counts.iter().sum();
        let shares = counts.iter().filter(|&&count| count > 0.0).map(|count| count / known);
        let own = match data.columns()[column].kind().is_numeric().then(|| data.moments(column)) {
            Some([_, deviation]) if deviation > 0.0 => deviation.ln() + 0.5 * (TAU * E).ln(),
            _ => shares.map(|share| -share * share.ln()).sum(),
        };
        (likelihood - own * known / rows, entropy + own)
    })
}

/// A sum where that is cheap, and else the mean of `−log p` over samples, each worth so many rows.
pub(super) fn of(
    machine: &Machine,
    score: &Score,
    (samples, worth): (&Table, f64),
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<Estimate> {
    let (graph, exact) = (machine.graph(), score.ais.is_none());
    if exact
        && graph.hidden().is_empty()
        && graph.clauses().is_empty()
        && machine.factors().is_empty()
        && graph.numeric().all(|unit| graph.units()[unit].kind().is_continuous())
    {
        let terms = exact::means(machine, observer)?.terms(machine);
        let mut value = score.log_z + machine.offset() - dot(machine.weights(), &terms);
        // Equipartition: a potential's mean is half of 1 plus the mean of each term that its unit is in.
        value += 0.5 * graph.numeric().count() as f64;
        if !graph.is_discrete() {
            graph.for_each_term(|term, slots| {
                let numeric = slots.iter().filter(|&&slot| graph.is_numeric(slot as usize)).count();
                value += 0.5 * numeric as f64 * machine.weights()[term] * terms[term];
            });
        }
        return Ok(Estimate { value, error: 0.0, bound: false });
    }
    let columns = samples.columns();
    let affordable = (WORK / machine.weights().len() as f64).clamp(256.0, MOST_ROWS);
    let listed = exact
        && !samples.rows().has_numbers()
        && columns.iter().map(|unit| unit.state_count() as f64).product::<f64>() <= affordable;
    let rows = match listed {
        true => {
            let states = columns.iter().map(|unit| 0..unit.state_count() as u8);
            States::from_rows(columns.len(), states.multi_cartesian_product())
        }
        false => samples.rows().picked(0..samples.rows().len().min(affordable as usize)),
    };
    let table = Table::new(columns.to_vec(), rows, Cells::States)?;
    let budget = Budget::of_job(settings.effort * ais::FULL_EFFORT / 20.0, observer);
    let LogSums { sums, bound, .. } =
        Inference::new(machine, &table, settings.seed, settings.device)?.log_sums(
            exact::CHEAP,
            budget,
            observer,
        )?;
    let surprisals = sums.iter().map(|sum| score.log_z - sum).collect_vec();
    if listed {
        let possible = surprisals.iter().filter(|surprisal| surprisal.is_finite());
        let value = possible.map(|surprisal| surprisal * (-surprisal).exp()).sum();
        return Ok(Estimate { value, error: 0.0, bound });
    }
    let independent = (surprisals.len() as f64).min(worth * samples.total_weight());
    let error = (variance(&surprisals) / independent).sqrt().hypot(score.log_z_error());
    Ok(Estimate { value: mean(&surprisals), error, bound })
}
