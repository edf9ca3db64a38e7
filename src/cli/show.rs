//! `heatbath show`.

use super::Front;
use super::options::{Columns, Compute, check_output};
use super::problem::Problem;
use super::report::Report;
use crate::evaluate::{self, CheckSettings};
use crate::machine::Coding;
use crate::{Result, formats, report};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub(super) struct Options {
    /// A machine
    model: PathBuf,
    /// Rows to check it against
    data: Option<PathBuf>,
    /// Write the report as .html, or the couplings as .csv or .graphml; for sequences, the contacts
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write a labelled matrix, not a list
    #[arg(long, requires = "output")]
    matrix: bool,
    /// Write the couplings of a machine of sequences, not its contacts
    #[arg(long, requires = "output")]
    pairs: bool,
    /// Write weights for ±1 or for 0/1 units [default: spin]
    #[arg(long, value_name = "spin|binary", requires = "output")]
    coding: Option<Coding>,
    /// The report's heading [default: the model's name]
    #[arg(long, value_name = "TEXT", requires = "output")]
    title: Option<String>,
    /// Samples to draw for the checks [default: from the sizes of the data and the machine]
    #[arg(short = 'n', long, value_name = "N", requires = "data")]
    samples: Option<usize>,
    /// Multiplies the work that the checks may take
    #[arg(long, value_name = "X", default_value_t = 1.0)]
    effort: f64,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    reading: Problem,
    #[command(flatten)]
    compute: Compute,
}

impl Options {
    pub fn run(self, front: &dyn Front) -> Result<Report> {
        let Self { matrix, pairs, samples, effort, compute: Compute { seed, device, .. }, .. } =
            self;
        let name = self.model.file_stem().unwrap_or_default().to_string_lossy();
        let (title, coding) = (self.title.unwrap_or(name.into()), self.coding.unwrap_or_default());
        let options = report::Options { coding, matrix, pairs, title, seed };
        if let Some(output) = &self.output {
            report::check_path(output, &options)?;
            check_output(output, &[&self.model, self.data.as_ref().unwrap_or(&self.model)])?;
        }
        let formats::Loaded { machine, format } = self.reading.read(front, &self.model)?;
        let mut report = Report::new(report::facts(&machine));
        report.field("format", format.to_string());
        report.line("file", format);
        report::summary(&machine).into_iter().for_each(|(label, text)| report.line(label, text));

        let mut checks = None;
        if let Some(data) = &self.data {
            let reading = self.columns.read_to_learn(front, data, Some(&machine))?;
            let settings = CheckSettings { samples, effort, seed, device };
            let check = || evaluate::check(&machine, &reading.table, &settings, front);
            let (found, seconds) = self.compute.timed(front, check)?;
            let lines = reading.summary().into_iter().chain(report::check_summary(&found));
            lines.for_each(|(label, text)| report.line(label, text));
            report::check_warnings(&found).iter().for_each(|warning| report.warn(warning));
            report.field("checks", serde_json::json!(found));
            report.field("seconds", seconds);
            checks = Some(found);
        }
        if let Some(output) = &self.output {
            let write = || report::write(output, &machine, checks.as_ref(), &options, front);
            let (notes, _) = self.compute.timed(front, write)?;
            report.line("wrote", output.display());
            notes.iter().for_each(|note| front.say("note", note));
        }
        Ok(report)
    }
}
