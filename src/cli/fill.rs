//! `heatbath fill`.

use super::Front;
use super::options::{Columns, Compute, check_csv_output};
use super::problem::Problem;
use super::report::{Product, Report, counted};
use crate::{Machine, Result, States, Table, evaluate, formats};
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
    #[arg(short, long, value_name = "FILE", required = true)]
    output: Option<PathBuf>,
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
    reading: Problem,
    #[command(flatten)]
    compute: Compute,
}

impl Options {
    pub fn run(self, front: &dyn Front) -> Result<Report> {
        self.output
            .iter()
            .try_for_each(|output| check_csv_output(output, &[&self.model, &self.data]))?;
        let machine = self.reading.read(front, &self.model)?.machine;
        let reading = self.columns.read(front, &self.data, Some(&machine))?;
        let (table, seed) = (&reading.table, self.compute.seed);
        if let Some(count) = self.imputations {
            return self.impute(&machine, table, count, front);
        }
        let (chances, seconds) = self.compute.timed(front, || match self.noise {
            Some(noise) => {
                evaluate::denoise(&machine, table, noise, seed, self.compute.device, front)
            }
            None => evaluate::fill(&machine, table, seed, self.compute.device, front),
        })?;
        let filled = chances.likeliest();
        match (&self.output, self.noise) {
            (None, _) => {}
            (Some(output), _) if self.probabilities => {
                formats::write_numbers(output, &chances.names(), &chances.rounded())?
            }
            (Some(output), Some(_)) => formats::write_states(output, &chances.units, &filled)?,
            (Some(output), None) => formats::write_filled(output, &reading, &filled)?,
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
        self.output.iter().for_each(|output| report.line("wrote", output.display()));
        report.line("time", format!("{seconds:.2} s"));
        let product = match self.probabilities {
            true => Product::Numbers(chances.names(), chances.rounded()),
            false => Product::States(chances.units, filled),
        };
        report.attach("table", product);
        Ok(report)
    }

    fn impute(
        &self,
        machine: &Machine,
        table: &Table,
        count: usize,
        front: &dyn Front,
    ) -> Result<Report> {
        let (seed, device) = (self.compute.seed, self.compute.device);
        let (copies, seconds) = self
            .compute
            .timed(front, || evaluate::impute(machine, table, count, seed, device, front))?;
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
        if let Some(output) = &self.output {
            let records = itertools::iproduct!(0..count, 0..rows).map(record);
            formats::write_records(output, header.collect(), records)?;
        }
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
        self.output.iter().for_each(|output| report.line("wrote", output.display()));
        let stacked = States::from_rows(units.len(), copies.tables.iter().flat_map(States::rows));
        report.attach("table", Product::States(units.to_vec(), stacked));
        Ok(report)
    }
}
