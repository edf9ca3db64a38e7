//! `heatbath fill`.

use super::options::{Columns, Compute, check_csv_output};
use super::report::{Report, counted};
use super::terminal::Terminal;
use crate::table::Cells;
use crate::{Result, UNKNOWN, evaluate, formats};
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub(super) struct Options {
    /// A machine
    model: PathBuf,
    /// Rows with missing cells, or without some of the machine's columns
    data: PathBuf,
    /// The completed table, as CSV
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Also correct the known cells, each of which was flipped with this probability
    #[arg(long, value_name = "P")]
    noise: Option<f64>,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    compute: Compute,
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<Report> {
        check_csv_output(&self.output, &[&self.model, &self.data])?;
        let machine = formats::read_machine(&self.model)?.machine;
        let reading = self.columns.read(&self.data, Some(&machine))?;
        let (table, seed) = (&reading.table, self.compute.seed);
        let (chances, seconds) = self.compute.timed(terminal, || match self.noise {
            Some(noise) => {
                evaluate::denoise(&machine, table, noise, seed, self.compute.device, terminal)
            }
            None => evaluate::fill(&machine, table, seed, self.compute.device, terminal),
        })?;
        let filled = chances.likeliest();
        match self.noise {
            Some(_) => formats::write_states(&self.output, &chances.units, &filled)?,
            None => formats::write_filled(&self.output, &reading, &filled)?,
        }

        let cells = table.rows().cells().iter().zip(&chances.values);
        let gaps = cells.filter(|&(&cell, _)| cell == UNKNOWN && table.cells() == Cells::States);
        let (count, doubt) = gaps.fold((0, 0.0), |(count, doubt), (_, &chance)| {
            (count + 1, doubt + f64::from(chance.min(1.0 - chance)))
        });
        let mut report = Report::new(json!({
            "rows": filled.len(),
            "filled": count,
            "expected_wrong": doubt,
            "exact": chances.exact,
            "seconds": seconds,
        }));
        report.line(
            "filled",
            format!(
                "{} in {}; the machine expects {doubt:.1} to be wrong",
                counted(count, "cell"),
                counted(filled.len(), "row")
            ),
        );
        report.line("method", if chances.exact { "exact" } else { "estimated by chains" });
        report.line("wrote", self.output.display());
        report.line("time", format!("{seconds:.2} s"));
        Ok(report)
    }
}
