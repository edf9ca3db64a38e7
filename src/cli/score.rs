//! `heatbath score`.

use super::columns::Counted;
use super::compute::{Chained, timed};
use super::problem::Problem;
use super::report::{Product, Report, counted, with_error};
use super::{Front, output, values};
use crate::evaluate::{self, Likelihood, Method, Score};
use crate::{Error, Result, Temperature, formats};
use serde_json::{Value, json};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(mut_group("Columns", |columns| columns.requires("data")))]
pub(super) struct Options {
    /// A machine
    model: PathBuf,
    /// Rows to score
    data: Option<PathBuf>,
    /// Write each row's log probability as CSV
    #[arg(short, long, value_name = "FILE", requires = "data")]
    output: Option<PathBuf>,
    /// Overrides the automatic choice
    #[arg(long)]
    method: Option<Method>,
    /// The temperature [default: that of the fit, or 1]
    #[arg(long, value_name = "T")]
    temperature: Option<Temperature>,
    /// Multiplies the work that estimates may take
    #[arg(long, value_name = "X", default_value_t = 1.0, value_parser = values::effort)]
    effort: f64,
    /// Exactly this many AIS steps
    #[arg(long, value_name = "N", value_parser = values::whole::<usize>)]
    sweeps: Option<usize>,
    /// Exactly this many AIS runs
    #[arg(long, value_name = "N", value_parser = values::whole::<usize>)]
    chains: Option<usize>,
    #[command(flatten)]
    columns: Counted,
    #[command(flatten)]
    problem: Problem,
    #[command(flatten)]
    running: Chained,
}

impl Options {
    pub fn run(self, front: &dyn Front) -> Result<Report> {
        let Self { method, temperature, effort, sweeps, chains, .. } = self;
        if method.is_some_and(|method| method != Method::Ais) && sweeps.or(chains).is_some() {
            return Err(Error::invalid("--sweeps and --chains are for AIS; leave them out"));
        }
        let output = self.output.as_deref();
        output::check_csv(output, &[&self.model, self.data.as_ref().unwrap_or(&self.model)])?;
        let machine = self.problem.read(front, &self.model)?.machine;
        let read = |data: &PathBuf| self.columns.read(front, data, &machine);
        let table = self.data.as_ref().map(read).transpose()?.map(|reading| reading.table);
        let settings = evaluate::Settings {
            method,
            temperature,
            sweeps,
            chains,
            effort,
            seed: self.running.compute.seed,
            device: self.running.device,
        };
        let (score, seconds) =
            timed(front, || evaluate::score(&machine, table.as_ref(), &settings, front))?;

        let (mut report, error) = (log_z_report(&score), score.log_z_error());
        report.field("seconds", seconds);
        if let Some(likelihood) = score.likelihood {
            tell_likelihood(&mut report, &likelihood, error);
            let (header, rows) = (["log_probability".into()], likelihood.rows);
            report.write(output, |path| formats::write_numbers(path, &header, &rows))?;
            report.attach("log_probabilities", Product::Series(rows));
        }
        Ok(report)
    }
}

fn log_z_report(score: &Score) -> Report {
    let (log_z, error) = (score.log_z, score.log_z_error());
    let exact = score.ais.is_none() && score.mean_field.is_none();
    let mut report = Report::new(json!({"log_z": log_z, "log_z_error": error, "exact": exact}));
    if let Some(ais) = score.ais {
        report.field("log_z_forward", ais.forward);
        report.field("log_z_reverse", ais.reverse);
        report.line("log Z", format!("{} (one standard error)", with_error(log_z, error)));
        let runs = format!("{} of {}", counted(ais.chains, "run"), counted(ais.steps, "step"));
        let ways = format!("forward {:.3}, reverse {:.3}", ais.forward, ais.reverse);
        report.line("AIS", format!("{runs}: {ways}"));
    } else if exact {
        report.line("log Z", format!("{} (exact)", with_error(log_z, error)));
    } else {
        report.field("log_z_error", Value::Null);
        report.field("bound", true);
        report.line("log Z", format!("at least {log_z:.6} (the mean-field bound)"));
    }
    report
}

fn tell_likelihood(report: &mut Report, likelihood: &Likelihood, error: f64) {
    let (Likelihood { mean, row_error, bound, .. }, rows) = (likelihood, likelihood.rows.len());
    report.field("log_likelihood", *mean);
    report.field("row_error", *row_error);
    report.field("bound", *bound);
    report.field("rows", rows);
    let doubt = " (a lower bound: the hidden and missing units are too many to sum)";
    let doubt = if *bound { doubt } else { "" };
    report.line("log-likelihood", format!("{} nats per row{doubt}", with_error(*mean, error)));
    let noise = format!("; on as many other rows, the mean would differ by about {row_error:.3}");
    report.line("rows", format!("{rows}{}", if *row_error > 0.0 { &noise } else { "" }));
}
