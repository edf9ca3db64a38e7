//! `heatbath fill`.

use super::options::{Columns, Compute, check_csv_output};
use super::report::{Report, counted};
use super::terminal::Terminal;
use crate::{Machine, Result, Table, evaluate, formats};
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
    /// Write each cell's chance of being on, or of each state, in place of the likeliest state
    #[arg(long)]
    probabilities: bool,
    /// Write so many copies of the table, each with its gaps drawn afresh
    #[arg(long, value_name = "N", conflicts_with_all = ["probabilities", "noise"])]
    imputations: Option<usize>,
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
        if let Some(count) = self.imputations {
            return self.impute(&machine, table, count, terminal);
        }
        let (chances, seconds) = self.compute.timed(terminal, || match self.noise {
            Some(noise) => {
                evaluate::denoise(&machine, table, noise, seed, self.compute.device, terminal)
            }
            None => evaluate::fill(&machine, table, seed, self.compute.device, terminal),
        })?;
        let filled = chances.likeliest();
        match self.noise {
            _ if self.probabilities => {
                formats::write_numbers(&self.output, &chances.names(), &chances.rounded())?
            }
            Some(_) => formats::write_states(&self.output, &chances.units, &filled)?,
            None => formats::write_filled(&self.output, &reading, &filled)?,
        }

        let (count, doubt) = (table.gap_count(), chances.expected_wrong());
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

    fn impute(
        &self,
        machine: &Machine,
        table: &Table,
        count: usize,
        terminal: &Terminal,
    ) -> Result<Report> {
        let (seed, device) = (self.compute.seed, self.compute.device);
        let (copies, seconds) = self
            .compute
            .timed(terminal, || evaluate::impute(machine, table, count, seed, device, terminal))?;
        let (units, rows, gaps) = (table.columns(), table.rows().len(), table.gap_count());
        let header = [".imp", ".id"]
            .map(String::from)
            .into_iter()
            .chain(units.iter().map(|unit| unit.name.clone()));
        let record = |(copy, row): (usize, usize)| {
            let words = units
                .iter()
                .zip(copies.tables[copy].row(row))
                .map(|(unit, &cell)| unit.spelling.word(cell).to_owned());
            [copy + 1, row + 1].map(|number| number.to_string()).into_iter().chain(words).collect()
        };
        formats::write_records(
            &self.output,
            header.collect(),
            itertools::iproduct!(0..count, 0..rows).map(record),
        )?;
        let mut report = Report::new(
            json!({"rows": rows, "filled": gaps, "imputations": count, "exact": copies.exact, "seconds": seconds}),
        );
        report.line(
            "drew",
            format!(
                "{} in {}, {}",
                counted(gaps, "cell"),
                counted(rows, "row"),
                counted(count, "time")
            ),
        );
        report.line("method", if copies.exact { "exact" } else { "by chains" });
        report.line("wrote", self.output.display());
        Ok(report)
    }
}
