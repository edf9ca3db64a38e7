//! `heatbath score`.

use super::Front;
use super::options::{Columns, Compute, check_csv_output};
use super::problem::Problem;
use super::report::{Product, Report, counted, with_error};
use crate::evaluate::{self, Method};
use crate::{Result, Temperature, formats};
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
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
    /// The temperature
    #[arg(long, value_name = "T", default_value = "1")]
    temperature: Temperature,
    /// Exactly this many AIS steps
    #[arg(long, value_name = "N")]
    sweeps: Option<usize>,
    /// Exactly this many AIS runs
    #[arg(long, value_name = "N")]
    chains: Option<usize>,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    reading: Problem,
    #[command(flatten)]
    compute: Compute,
}

impl Options {
    pub fn run(self, front: &dyn Front) -> Result<Report> {
        if let (Some(output), Some(data)) = (&self.output, &self.data) {
            check_csv_output(output, &[&self.model, data])?;
        }
        let machine = self.reading.read(front, &self.model)?.machine;
        let reading = self
            .data
            .as_ref()
            .map(|data| self.columns.read_whole(front, data, Some(&machine)))
            .transpose()?;
        let table = reading.as_ref().map(|reading| &reading.table);
        let Self { method, temperature, sweeps, chains, .. } = self;
        let settings = evaluate::Settings {
            method,
            temperature,
            sweeps,
            chains,
            effort: 1.0,
            seed: self.compute.seed,
            device: self.compute.device,
        };
        let (score, seconds) =
            self.compute.timed(front, || evaluate::score(&machine, table, &settings, front))?;

        let error = score.log_z_error();
        let mut report = Report::new(
            json!({"log_z": score.log_z, "log_z_error": error, "exact": score.ais.is_none()}),
        );
        match score.ais {
            None if score.mean_field.is_some() => {
                report.field("exact", false);
                report.field("log_z_error", serde_json::Value::Null);
                report.field("bound", true);
                report.line("log Z", format!("at least {:.6} (the mean-field bound)", score.log_z));
            }
            None => report.line("log Z", format!("{} (exact)", with_error(score.log_z, error))),
            Some(ais) => {
                report.field("log_z_forward", ais.forward);
                report.field("log_z_reverse", ais.reverse);
                report.line(
                    "log Z",
                    format!("{} (one standard error)", with_error(score.log_z, error)),
                );
                let runs =
                    format!("{} of {}", counted(ais.chains, "run"), counted(ais.steps, "step"));
                report.line(
                    "AIS",
                    format!("{runs}: forward {:.3}, reverse {:.3}", ais.forward, ais.reverse),
                );
            }
        }
        if let Some(likelihood) = &score.likelihood {
            report.field("log_likelihood", likelihood.mean);
            report.field("row_error", likelihood.row_error);
            report.field("bound", likelihood.bound);
            report.field("rows", likelihood.rows.len());
            let bound = if likelihood.bound {
                " (a lower bound: the hidden and missing units are too many to sum)"
            } else {
                ""
            };
            report.line(
                "log-likelihood",
                format!("{} nats per row{bound}", with_error(likelihood.mean, error)),
            );
            let noise =
                format!("; another such sample would differ by about {:.3}", likelihood.row_error);
            report.line(
                "rows",
                format!(
                    "{}{}",
                    likelihood.rows.len(),
                    if likelihood.row_error > 0.0 { &noise } else { "" }
                ),
            );
            if let Some(output) = &self.output {
                formats::write_numbers(output, &["log_probability".into()], &likelihood.rows)?;
                report.line("wrote", output.display());
            }
            report.attach("log_probabilities", Product::Series(likelihood.rows.clone()));
        }
        report.field("seconds", seconds);
        report.line("time", format!("{seconds:.2} s"));
        Ok(report)
    }
}
