//! `heatbath scan`.

use super::columns::Columns;
use super::compute::{Compute, timed};
use super::problem::Problem;
use super::report::{Product, Report, counted};
use super::{Front, output, values};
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
    #[arg(long, value_name = "K", value_parser = values::from_one)]
    row: Option<usize>,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    problem: Problem,
    #[command(flatten)]
    _compute: Compute,
}

impl Options {
    pub fn run(self, front: &dyn Front) -> Result<Report> {
        let output = self.output.as_deref();
        output::check_csv(output, &[&self.model, &self.sequence])?;
        let machine = self.problem.read(front, &self.model)?.machine;
        let (name, row) = self.row(front, &machine)?;
        let (mutations, seconds) = timed(front, || evaluate::scan(&machine, &row, front))?;
        let unit = |mutation: &Mutation| &machine.units()[mutation.unit];
        let word = |mutation: &Mutation, state: u8| unit(mutation).spelling.word(state).to_owned();
        let units = mutations.iter().map(|one| unit(one).name.clone()).collect_vec();
        let from = mutations.iter().map(|one| word(one, one.from)).collect_vec();
        let to = mutations.iter().map(|one| word(one, one.to)).collect_vec();
        let changes = mutations.iter().map(|one| one.change).collect_vec();

        let mut report =
            Report::new(json!({"row": name, "mutations": changes.len(), "seconds": seconds}));
        report.line("scanned", format!("{} of {name}", counted(changes.len(), "mutation")));
        if let Some((worst, best)) = changes.iter().position_minmax().into_option() {
            for (label, at) in [("best", best), ("worst", worst)] {
                let mutation = format!("{} from {} to {}", units[at], from[at], to[at]);
                report.line(label, format!("{:+.3} nats: {mutation}", changes[at]));
            }
        }
        report.write(output, |path| {
            let header = ["unit", "from", "to", "change"].map(String::from).into();
            let record = |at: usize| {
                vec![
                    units[at].clone(),
                    from[at].clone(),
                    to[at].clone(),
                    format!("{:?}", changes[at]),
                ]
            };
            formats::write_records(path, header, (0..changes.len()).map(record))
        })?;
        for (name, words) in [("units", units), ("from_states", from), ("to_states", to)] {
            report.attach(name, Product::Words(words));
        }
        report.attach("changes", Product::Series(changes));
        Ok(report)
    }

    /// The row to scan, and what to call it.
    fn row(&self, front: &dyn Front, machine: &Machine) -> Result<(String, Vec<u8>)> {
        if !front.has(&self.sequence) {
            let typed = self.sequence.to_string_lossy();
            if self.row.is_some() || self.columns != Columns::default() {
                return Err(Error::invalid(format!(
                    "{typed:?} is no file; leave out --row and the options for reading data"
                )));
            }
            return Ok((typed.to_string(), formats::typed_row(&typed, machine)?));
        }
        let reading = self.columns.read_whole(front, &self.sequence, machine)?;
        let (rows, refusal) =
            (reading.table.rows(), |cause| Error::content(&self.sequence, None, cause));
        let row = self.row.map(|row| row - 1).or(reading.focus).unwrap_or(0);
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
