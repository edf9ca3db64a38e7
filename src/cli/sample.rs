//! `heatbath sample`.

use super::Front;
use super::options::{Compute, check_csv_output, check_output, has_extension};
use super::problem::Problem;
use super::report::{Product, Report, counted};
use crate::sample::{self, Method};
use crate::{Error, Machine, Result, Temperature, formats};
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub(super) struct Options {
    /// A machine
    model: PathBuf,
    /// How many states [default: 1000, or 100 for a sheet of images]
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    /// A CSV file, .fasta for sequences, or a .png sheet of images
    #[arg(short, long, value_name = "FILE", required = true)]
    output: Option<PathBuf>,
    /// The temperature; at 0, only ground states are drawn
    #[arg(long, value_name = "T", default_value = "1")]
    temperature: Temperature,
    /// Hold units in these states
    #[arg(long, value_name = "A=1,B=-1", value_delimiter = ',')]
    clamp: Vec<String>,
    /// Overrides the automatic choice
    #[arg(long)]
    method: Option<Method>,
    /// Multiplies the work that chains may spend on mixing
    #[arg(long, value_name = "X", default_value_t = 1.0)]
    effort: f64,
    #[command(flatten)]
    reading: Problem,
    #[command(flatten)]
    compute: Compute,
}

impl Options {
    pub fn run(self, front: &dyn Front) -> Result<Report> {
        let output = self.output.as_deref();
        let as_sheet = output.is_some_and(|output| has_extension(output, "png"));
        let check = if as_sheet { check_output } else { check_csv_output };
        output.iter().try_for_each(|output| check(output, &[&self.model]))?;
        let machine = self.reading.read(front, &self.model)?.machine;
        let visible = machine.graph().visible();
        let as_fasta = output.is_some_and(formats::is_sequence_path);
        as_fasta.then(|| formats::check_sequence_units(machine.units())).transpose()?;
        let shape = as_sheet.then(|| image_shape(&machine, visible.len())).transpose()?;
        let settings = sample::Settings {
            count: self.count.unwrap_or(if as_sheet { 100 } else { 1000 }) as usize,
            temperature: self.temperature,
            clamps: super::states::parse(&machine, "--clamp", &self.clamp)?,
            method: self.method,
            effort: self.effort,
            seed: self.compute.seed,
            device: self.compute.device,
        };
        let (samples, seconds) =
            self.compute.timed(front, || sample::sample(&machine, &settings, front))?;

        let states = samples.states.columns(&visible);
        let units = super::states::units(&machine, &visible);
        if let Some((output, shape)) = output.zip(shape) {
            let pixels: Vec<u8> = states.cells().iter().map(|state| state * u8::MAX).collect();
            formats::write_sheet(output, shape, &pixels)?;
        } else if let Some(output) = output {
            let write = if as_fasta { formats::write_sequences } else { formats::write_states };
            write(output, &units, &states)?;
        }
        let mut report = Report::new(json!({
            "rows": states.len(),
            "method": samples.method,
            "converged": samples.converged,
            "r_hat": samples.r_hat,
            "effective": samples.effective,
            "spacing": samples.spacing,
            "seconds": seconds,
        }));
        report.line(
            "drew",
            format!("{} of {}", counted(states.len(), "sample"), counted(visible.len(), "unit")),
        );
        output.iter().for_each(|output| report.line("wrote", output.display()));
        report.attach("table", Product::States(units, states));
        if samples.method == Method::Exact {
            report.line("method", "exact, independent draws");
        } else {
            let tempering =
                if samples.method == Method::Tempering { " with tempering" } else { "" };
            report.line(
                "method",
                format!(
                    "heat bath{tempering}, {} between draws",
                    counted(samples.spacing, "sweep")
                ),
            );
            let verdict = if samples.converged { "converged" } else { "NOT converged" };
            report.line(
                "mixing",
                format!(
                    "{verdict}: R-hat {:.3}, worth {:.0} independent samples",
                    samples.r_hat, samples.effective
                ),
            );
        }
        report.line("time", format!("{seconds:.2} s"));
        if !samples.converged {
            report.warn("the chains did not mix, so the samples may have the wrong proportions; raise --effort or --temperature");
        }
        Ok(report)
    }
}

fn image_shape(machine: &Machine, pixels: usize) -> Result<[usize; 2]> {
    let square = (pixels > 0 && pixels.isqrt().pow(2) == pixels).then(|| [pixels.isqrt(); 2]);
    machine.origin.image.or(square).ok_or_else(|| {
        Error::invalid(format!(
            "{pixels} visible units form no known image; write a .csv file instead"
        ))
    })
}
