//! `heatbath sample`.

use super::compute::{Chained, timed};
use super::problem::Problem;
use super::report::{Product, Report, counted};
use super::{Front, output, states, values};
use crate::sample::{self, Method, Samples};
use crate::{Error, Machine, Result, Temperature, formats};
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(super) struct Options {
    /// A machine
    model: PathBuf,
    /// How many states [default: 1000, or 100 for a sheet of images]
    #[arg(short = 'n', long, value_name = "N", value_parser = values::from_one)]
    count: Option<usize>,
    /// A CSV file, .fasta for sequences, or a .png sheet of images
    #[arg(short, long, value_name = "FILE", required = true)]
    output: Option<PathBuf>,
    /// The temperature; at 0, only ground states are drawn [default: that of the fit, or 1]
    #[arg(long, value_name = "T")]
    temperature: Option<Temperature>,
    /// Hold units in these states
    #[arg(long, value_name = "A=1,B=-1", value_delimiter = ',')]
    clamp: Vec<String>,
    /// Overrides the automatic choice
    #[arg(long)]
    method: Option<Method>,
    /// Multiplies the work that chains may spend on mixing
    #[arg(long, value_name = "X", default_value_t = 1.0, value_parser = values::effort)]
    effort: f64,
    #[command(flatten)]
    problem: Problem,
    #[command(flatten)]
    running: Chained,
}

impl Options {
    pub fn run(self, front: &dyn Front) -> Result<Report> {
        let output = self.output.as_deref();
        let as_sheet = output.is_some_and(output::is_sheet);
        let as_fasta = output.is_some_and(formats::is_sequence_path);
        let check = if as_sheet || as_fasta { output::check } else { output::check_csv };
        check(output, &[&self.model])?;
        let machine = self.problem.read(front, &self.model)?.machine;
        let visible = machine.graph().visible();
        as_fasta.then(|| formats::check_sequence_units(machine.units())).transpose()?;
        let shape = as_sheet.then(|| image_shape(&machine, visible.len())).transpose()?;
        let settings = sample::Settings {
            count: self.count.unwrap_or(if as_sheet { 100 } else { 1000 }),
            temperature: self.temperature,
            clamps: states::parse(&machine, "--clamp", &self.clamp)?,
            method: self.method,
            effort: self.effort,
            seed: self.running.compute.seed,
            device: self.running.device,
        };
        let (samples, seconds) = timed(front, || sample::sample(&machine, &settings, front))?;

        let mut report = report(&samples, visible.len(), seconds);
        if machine.origin.training.method == Some(crate::learn::Method::Pseudolikelihood) {
            report.warn(
                "this machine was fitted by pseudolikelihood, whose samples can be far from the \
                 data; to generate, fit it again without --method",
            );
        }
        let (units, states) = (states::units(&machine, &visible), samples.states.columns(&visible));
        report.write(output, |path| match shape {
            Some(shape) => formats::write_sheet(path, shape, &units, &states),
            None if as_fasta => formats::write_sequences(path, &units, &states),
            None => formats::write_states(path, &units, &states),
        })?;
        report.attach("table", Product::States(units, states));
        Ok(report)
    }
}

fn report(samples: &Samples, units: usize, seconds: f64) -> Report {
    let Samples { method, converged, r_hat, effective, spacing, .. } = *samples;
    let rows = samples.states.len();
    let mut report = Report::new(json!({
        "rows": rows,
        "method": method,
        "converged": converged,
        "r_hat": r_hat,
        "effective": effective,
        "spacing": spacing,
        "seconds": seconds,
    }));
    report.line("drew", format!("{} of {}", counted(rows, "sample"), counted(units, "unit")));
    if method == Method::Exact {
        report.line("method", "exact, independent draws");
        return report;
    }
    let tempering = if method == Method::Tempering { " with tempering" } else { "" };
    let spacing = counted(spacing, "sweep");
    report.line("method", format!("heat bath{tempering}, {spacing} between draws"));
    if converged {
        let worth = format!("worth {effective:.0} independent samples");
        report.line("mixing", format!("converged: R-hat {r_hat:.3}, {worth}"));
    } else {
        report.line("mixing", format!("NOT converged: R-hat {r_hat:.3}"));
        report.warn(
            "the chains did not mix, so the samples may have the wrong proportions; raise \
             --effort or --temperature",
        );
    }
    report
}

fn image_shape(machine: &Machine, pixels: usize) -> Result<[usize; 2]> {
    let square = (pixels > 0 && pixels.isqrt().pow(2) == pixels).then(|| [pixels.isqrt(); 2]);
    machine.origin.image.or(square).ok_or_else(|| {
        Error::invalid(format!(
            "{pixels} visible units form no known image; write a .csv file instead"
        ))
    })
}
