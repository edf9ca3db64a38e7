//! The log partition function, and the log-likelihood of data.

use super::footprint::Footprint;
use super::invocation::{effort, require};
use super::{Compute, Dataset, Host, Input, Outcome, Summarise, Summary, input, output};
use crate::equilibrium::LARGEST_LOG_Z_ERROR;
use crate::evaluate::{self, Likelihood, Method, Score, Settings};
use crate::formats::{self, Loaded, ProblemOptions, TableOptions};
use crate::report::words::{counted, needs_time, on_rows, with_error};
use crate::{Error, Message, Result, Setting, Temperature, message};
use serde_json::json;
use std::path::PathBuf;

/// What to [`score()`].
#[derive(Clone, Debug, Default)]
pub struct ScoreRequest {
    /// The machine.
    pub model: Input<Loaded>,
    /// Rows to score.
    pub data: Option<Input<Dataset>>,
    /// A CSV file for each row's log probability.
    pub output: Option<PathBuf>,
    /// Overrides the automatic choice.
    pub method: Option<Method>,
    /// By default the machine's own.
    pub temperature: Option<Temperature>,
    /// Multiplies the work that estimates may take.
    pub effort: Option<f64>,
    /// Exactly this many AIS steps.
    pub sweeps: Option<usize>,
    /// Exactly this many AIS runs.
    pub chains: Option<usize>,
    /// How the data is read.
    pub table: TableOptions,
    /// How the machine is read.
    pub problem: ProblemOptions,
    /// The seed, time, threads and device.
    pub compute: Compute,
}

/// What [`score()`] found.
pub type ScoreResult = Score;

/// Finds log Z and, with data, its log-likelihood.
pub fn score(request: &ScoreRequest, host: &dyn Host) -> Result<Outcome<ScoreResult>> {
    let ScoreRequest { method, temperature, sweeps, chains, compute, .. } = *request;
    let (seed, device, effort) = (compute.fixed_seed(), compute.device, effort(request.effort)?);
    let (data, output) = (request.data.as_ref(), request.output.as_deref());
    require(Setting::Data, data.is_some(), &[(Setting::Output, output.is_some())])?;
    input::check_unread(data, &request.table)?;
    if method.is_some_and(|method| method != Method::Ais) && sweeps.or(chains).is_some() {
        let both = message![Setting::Sweeps, " and ", Setting::Chains];
        return Err(Error::invalid(both.then(" are for AIS; leave them out")));
    }
    compute.run(host, |call| {
        output::check_csv(output, &[request.model.path(), data.and_then(Input::path)])?;
        let machine = &request.model.load(&request.problem)?.machine;
        let reading = data.map(|data| data.read_whole(&request.table, Some(machine), host));
        let table = reading.transpose()?.map(|reading| reading.table);
        match &table {
            Some(table) => Footprint::EQUILIBRIUM.check_with_table(machine, table, 1)?,
            None => Footprint::EQUILIBRIUM.check(machine)?,
        }
        let settings = Settings { method, temperature, sweeps, chains, effort, seed, device };
        let score =
            call.timed(|observer| evaluate::score(machine, table.as_ref(), &settings, observer))?;
        let is_fixed = sweeps.or(chains).is_some();
        call.note_override(method.is_some() || request.effort.is_some() || is_fixed);
        if !score.converged() {
            call.fail_check(doubt(&score, sweeps.is_some()));
        }
        if let Some(Likelihood { rows, infeasible, .. }) = &score.likelihood {
            if let Some((row, cause)) = infeasible.first() {
                let count = format!("{} of {}", infeasible.len(), counted(rows.len(), "row"));
                let fault =
                    format!("the machine gives no probability to {count}; row {} ", row + 1);
                call.warn(message![fault, cause.clone()]);
            }
            let header = ["log_probability".into()];
            call.write(output, |path| formats::write_numbers(path, &header, rows))?;
        }
        Ok(score)
    })
}

/// Which estimate did not converge, and what helps.
fn doubt(score: &Score, has_fixed_sweeps: bool) -> Message {
    let fault = |what: &str, error: f64| {
        format!(
            "{what} did not converge: its error is {error:.2}, and the truth may lie further off"
        )
    };
    match (score.log_z_error(), &score.likelihood) {
        (..=LARGEST_LOG_Z_ERROR, Some(likelihood)) => {
            needs_time(fault("a row's sum over its hidden and missing units", likelihood.sum_error))
        }
        (error, _) if has_fixed_sweeps => {
            message![fault("log Z", error), "; give more ", Setting::Sweeps, ", or leave them out"]
        }
        (error, _) => needs_time(fault("log Z", error)),
    }
}

impl Summarise for ScoreResult {
    fn summarise(&self, summary: &mut Summary) {
        let (log_z, error) = (self.log_z, self.log_z_error());
        let exact = self.ais.is_none() && self.mean_field.is_none();
        summary.extend(json!({"log_z": log_z, "log_z_error": error, "exact": exact}));
        // The mean-field bound has no check to pass.
        summary.field("converged", self.mean_field.is_none().then(|| self.converged()));
        if let Some(ais) = self.ais {
            summary.extend(json!({"log_z_forward": ais.forward, "log_z_reverse": ais.reverse}));
            summary.line("log Z", format!("{} (one standard error)", with_error(log_z, error)));
            let runs = format!("{} of {}", counted(ais.chains, "run"), counted(ais.steps, "step"));
            let ways = format!("forward {:.3}, reverse {:.3}", ais.forward, ais.reverse);
            summary.line("AIS", format!("{runs}: {ways}"));
        } else if exact {
            summary.line("log Z", format!("{} (exact)", with_error(log_z, error)));
        } else {
            summary.extend(json!({"log_z_error": null, "bound": true}));
            summary.line("log Z", format!("at least {log_z:.6} (the mean-field bound)"));
        }
        if self.ais.is_some() || self.likelihood.as_ref().is_some_and(|own| own.sum_error > 0.0) {
            summary.line("estimate", if self.converged() { "converged" } else { "NOT converged" });
        }
        let Some(likelihood) = &self.likelihood else { return };
        let Likelihood { mean, row_error, sum_error, bound, training_rows, .. } = *likelihood;
        let infeasible: Vec<_> = likelihood.infeasible.iter().map(|(row, _)| row + 1).collect();
        let (rows, error) = (likelihood.rows.len(), error.hypot(sum_error));
        summary.extend(json!({
            "log_likelihood": mean,
            "log_likelihood_error": error,
            "row_error": row_error,
            "bound": bound,
            "rows": rows,
            "training_rows": training_rows,
            "infeasible_rows": infeasible,
        }));
        if mean == f64::NEG_INFINITY {
            summary.line("log-likelihood", "-inf");
            return summary.line("rows", format!("{rows}, {} NOT feasible", infeasible.len()));
        }
        let doubt = " (a lower bound: the hidden and missing units are too many to sum)";
        let doubt = if bound { doubt } else { "" };
        summary.line(
            "log-likelihood",
            format!("{} nats per row{}{doubt}", with_error(mean, error), on_rows(training_rows)),
        );
        let noise =
            format!("; on as many other rows, the mean would differ by about {row_error:.3}");
        summary.line("rows", format!("{rows}{}", if row_error > 0.0 { &noise } else { "" }));
    }
}
