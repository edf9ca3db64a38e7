//! `heatbath fill`.

use super::columns::Columns;
use super::compute::{Chained, timed};
use super::problem::Problem;
use super::report::{Product, Report, counted};
use super::{Front, output, values};
use crate::{Machine, Result, States, Table, evaluate, formats};
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(super) struct Options {
    /// A machine
    model: PathBuf,
    /// Rows with missing cells, or without some of the machine's columns
    data: PathBuf,
    /// The completed table, as CSV, or .fasta for sequences
    #[arg(short, long, value_name = "FILE", required = true)]
    output: Option<PathBuf>,
    /// Also correct the known cells, each of which was flipped with this probability
    #[arg(long, value_name = "P")]
    noise: Option<f64>,
    /// Write each cell's chance of being on, or of each state, in place of the likeliest state
    #[arg(long)]
    probabilities: bool,
    /// Write so many copies of the table, each with its gaps drawn afresh
    #[arg(long, value_name = "N", conflicts_with_all = ["probabilities", "noise"], value_parser = values::whole::<usize>)]
    imputations: Option<usize>,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    problem: Problem,
    #[command(flatten)]
    running: Chained,
}

impl Options {
    pub fn run(self, front: &dyn Front) -> Result<Report> {
        let output = self.output.as_deref();
        let as_fasta = output.is_some_and(formats::is_sequence_path)
            && !self.probabilities
            && self.imputations.is_none();
        let check = if as_fasta { output::check } else { output::check_csv };
        check(output, &[&self.model, &self.data])?;
        let machine = self.problem.read(front, &self.model)?.machine;
        as_fasta.then(|| formats::check_sequence_units(machine.units())).transpose()?;
        let reading = self.columns.read(front, &self.data, &machine)?;
        let (table, seed, device) =
            (&reading.table, self.running.compute.seed, self.running.device);
        if let Some(count) = self.imputations {
            return self.impute(&machine, table, count, front);
        }
        let (chances, seconds) = timed(front, || match self.noise {
            Some(noise) => evaluate::denoise(&machine, table, noise, seed, device, front),
            None => evaluate::fill(&machine, table, seed, device, front),
        })?;
        let filled = chances.likeliest();
        let (count, doubt) = (table.gap_count(), chances.expected_wrong());
        let mut report = Report::new(json!({
            "rows": filled.len(),
            "filled": count,
            "expected_wrong": doubt,
            "exact": chances.exact,
            "seconds": seconds,
        }));
        let cells = format!("{} in {}", counted(count, "cell"), counted(filled.len(), "row"));
        report.line("filled", format!("{cells}; the machine expects {doubt:.1} to be wrong"));
        report.line("method", if chances.exact { "exact" } else { "estimated by chains" });
        let product = if self.probabilities {
            let (names, values) = (chances.names(), chances.rounded());
            report.write(output, |path| formats::write_numbers(path, &names, &values))?;
            Product::Numbers(names, values)
        } else {
            report.write(output, |path| match self.noise {
                None => formats::write_filled(path, &reading, &filled),
                Some(_) if as_fasta => formats::write_sequences(path, &chances.units, &filled),
                Some(_) => formats::write_states(path, &chances.units, &filled),
            })?;
            Product::States(chances.units, filled)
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
        let (seed, device) = (self.running.compute.seed, self.running.device);
        let (copies, seconds) =
            timed(front, || evaluate::impute(machine, table, count, seed, device, front))?;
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
        let mut report = Report::new(json!({
            "rows": rows,
            "filled": gaps,
            "imputations": count,
            "exact": copies.exact,
            "seconds": seconds,
        }));
        let cells = format!("{} in {}", counted(gaps, "cell"), counted(rows, "row"));
        report.line("drew", format!("{cells}, {}", counted(count, "time")));
        report.line("method", if copies.exact { "exact" } else { "by chains" });
        report.write(self.output.as_deref(), |path| {
            let records = itertools::iproduct!(0..count, 0..rows).map(record);
            formats::write_records(path, header.collect(), records)
        })?;
        let stacked = States::from_rows(units.len(), copies.tables.iter().flat_map(States::rows));
        report.attach("table", Product::States(units.to_vec(), stacked));
        Ok(report)
    }
}
