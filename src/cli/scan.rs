//! `heatbath scan`.

use super::Front;
use super::options::{Columns, Compute, check_csv_output};
use super::problem::Problem;
use super::report::{Product, Report, counted};
use crate::evaluate::{self, Mutation};
use crate::table::Cells;
use crate::{Error, Machine, Result, formats};
use itertools::Itertools;
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(super) struct Options {
    /// A machine
    model: PathBuf,
    /// A sequence, states between commas, or a file of either
    #[arg(allow_hyphen_values = true)]
    sequence: PathBuf,
    /// Write unit,from,to,change as CSV, where the change is in log probability
    #[arg(short, long, value_name = "FILE", required = true)]
    output: Option<PathBuf>,
    /// Which row of the file, from 1 [default: the focus sequence, or else the first]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..))]
    row: Option<u32>,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    reading: Problem,
    #[command(flatten)]
    compute: Compute,
}

impl Options {
    pub fn run(self, front: &dyn Front) -> Result<Report> {
        self.compute.check_on_cpu("scan")?;
        self.output
            .iter()
            .try_for_each(|output| check_csv_output(output, &[&self.model, &self.sequence]))?;
        let machine = self.reading.read(front, &self.model)?.machine;
        let (name, row) = self.row(front, &machine)?;
        let (mutations, seconds) =
            self.compute.timed(front, || evaluate::scan(&machine, &row, front))?;
        let record = |&Mutation { unit, from, to, change }: &Mutation| {
            let unit = &machine.units()[unit];
            let [from, to] = [from, to].map(|state| unit.spelling.word(state).to_owned());
            vec![unit.name.clone(), from, to, format!("{change:?}")]
        };

        let mut report =
            Report::new(json!({"row": name, "mutations": mutations.len(), "seconds": seconds}));
        report.line("scanned", name);
        if let Some((worst, best)) = mutations.iter().minmax_by_key(|one| one.change).into_option()
        {
            for (label, mutation) in [("best", best), ("worst", worst)] {
                let cells = record(mutation);
                report.line(
                    label,
                    format!(
                        "{:+.3} nats: {} from {} to {}",
                        mutation.change, cells[0], cells[1], cells[2]
                    ),
                );
            }
        }
        if let Some(output) = &self.output {
            let header = ["unit", "from", "to", "change"].map(String::from).into();
            formats::write_records(output, header, mutations.iter().map(record))?;
            report.line(
                "wrote",
                format!("{} to {}", counted(mutations.len(), "mutation"), output.display()),
            );
        }
        for (column, name) in ["units", "from_states", "to_states"].into_iter().enumerate() {
            let words = mutations.iter().map(|mutation| record(mutation).swap_remove(column));
            report.attach(name, Product::Words(words.collect()));
        }
        report.attach("changes", Product::Series(mutations.iter().map(|one| one.change).collect()));
        Ok(report)
    }

    /// The row to scan, and what to call it.
    fn row(&self, front: &dyn Front, machine: &Machine) -> Result<(String, Vec<u8>)> {
        if !front.has(&self.sequence) && self.row.is_none() {
            let typed = self.sequence.to_string_lossy();
            return Ok((typed.to_string(), formats::typed_row(&typed, machine)?));
        }
        let reading = self.columns.read_whole(front, &self.sequence, Some(machine))?;
        let (rows, refusal) =
            (reading.table.rows(), |cause| Error::content(&self.sequence, None, cause));
        let row = self.row.map(|row| row as usize - 1).or(reading.focus).unwrap_or(0);
        if row >= rows.len() {
            return Err(refusal(format!(
                "--row is past the end: there are {}",
                counted(rows.len(), "row")
            )));
        }
        if reading.table.cells() == Cells::Grey {
            return Err(refusal("grey levels are no states; add --threshold 128".into()));
        }
        let name = reading.row_names.get(row).cloned().unwrap_or(format!("row {}", row + 1));
        Ok((name, rows.row(row).to_vec()))
    }
}
