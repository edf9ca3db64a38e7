//! `heatbath show`.

use super::columns::Counted;
use super::compute::{Chained, timed};
use super::problem::Problem;
use super::report::Report;
use super::{Front, output, values};
use crate::evaluate::{self, CheckSettings};
use crate::formats::Format;
use crate::machine::{Alphabet, Coding};
use crate::report::{FileKind, Links};
use crate::{Error, Machine, Result, formats, report};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(mut_group("Columns", |columns| columns.requires("data")))]
#[command(mut_arg("device", |device| device.requires("data")))]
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
    /// Write one weight for each pair of categorical units, as the report's network has them
    #[arg(long, requires = "output", conflicts_with_all = ["pairs", "coding"])]
    strengths: bool,
    /// Write weights for ±1 or for 0/1 units [default: spin]
    #[arg(long, value_name = "spin|binary", requires = "output")]
    coding: Option<Coding>,
    /// The report's heading [default: the model's name]
    #[arg(long, value_name = "TEXT", requires = "output")]
    title: Option<String>,
    /// Samples to draw for the checks [default: from the sizes of the data and the machine]
    #[arg(short = 'n', long, value_name = "N", requires = "data", value_parser = values::whole::<usize>)]
    count: Option<usize>,
    /// Multiplies the work that the checks may take
    #[arg(long, value_name = "X", default_value_t = 1.0, value_parser = values::effort, requires = "data")]
    effort: f64,
    #[command(flatten)]
    columns: Counted,
    #[command(flatten)]
    problem: Problem,
    #[command(flatten)]
    running: Chained,
}

impl Options {
    pub fn run(self, front: &dyn Front) -> Result<Report> {
        let (output, seed) = (self.output.as_deref(), self.running.compute.seed);
        output::check(output, &[&self.model, self.data.as_ref().unwrap_or(&self.model)])?;
        let formats::Loaded { machine, format } = self.problem.read(front, &self.model)?;
        output.iter().try_for_each(|output| self.check_options(output, &machine))?;
        let mut report = Report::new(report::facts(&machine));
        report.field("format", format.to_string());
        // The native format has one reading, and also stands for a machine in memory.
        if format.kind != Format::Safetensors {
            report.line("file", format);
        }
        report::summary(&machine).into_iter().for_each(|(label, text)| report.line(label, text));

        let mut checks = None;
        if let Some(data) = &self.data {
            let reading = self.columns.read_to_learn(front, data, Some(&machine))?;
            let settings = CheckSettings {
                samples: self.count,
                effort: self.effort,
                seed,
                device: self.running.device,
            };
            let check = || evaluate::check(&machine, &reading.table, &settings, front);
            let (found, seconds) = timed(front, check)?;
            let lines = reading.summary().into_iter().chain(report::check_summary(&found));
            lines.for_each(|(label, text)| report.line(label, text));
            report::check_warnings(&found).iter().for_each(|warning| report.warn(warning));
            report.field("checks", serde_json::json!(found));
            report.field("seconds", seconds);
            checks = Some(found);
        }
        report.write(output, |path| {
            let write = || report::write(path, &machine, checks.as_ref(), &self.layout(), front);
            let (notes, _) = timed(front, write)?;
            notes.iter().for_each(|note| front.say("note", note));
            Ok(())
        })?;
        Ok(report)
    }

    fn layout(&self) -> report::Options {
        let name = self.model.file_stem().filter(|_| self.model.is_file()).unwrap_or_default();
        report::Options {
            spell: None,
            coding: self.coding.unwrap_or_default(),
            matrix: self.matrix,
            links: match (self.pairs, self.strengths) {
                (true, _) => Links::Pairs,
                (_, true) => Links::Strengths,
                _ => Links::Usual,
            },
            title: self.title.clone().unwrap_or(name.to_string_lossy().into()),
            seed: self.running.compute.seed,
        }
    }

    /// Refuses an option that would change nothing in the file.
    fn check_options(&self, output: &Path, machine: &Machine) -> Result<()> {
        let kind = FileKind::of(output)?;
        let (is_page, of_sequences) =
            (kind == FileKind::Page, Alphabet::of(machine.units()).is_some());
        let for_a_table = "is for a table; end the name in .csv, or leave it out";
        let faults = [
            ("--matrix", self.matrix && kind != FileKind::Csv, for_a_table),
            ("--pairs", self.pairs && is_page, for_a_table),
            ("--strengths", self.strengths && is_page, for_a_table),
            (
                "--title",
                self.title.is_some() && !is_page,
                "is for the report; end the name in .html, or leave it out",
            ),
            (
                "--coding",
                self.coding.is_some() && of_sequences && !self.pairs,
                "changes no contact; leave it out",
            ),
        ];
        match faults.into_iter().find(|&(_, found, _)| found) {
            Some((option, _, cause)) => {
                Err(Error::content(output, None, format!("{option} {cause}")))
            }
            None => Ok(()),
        }
    }
}
