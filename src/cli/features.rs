//! `heatbath features`.

use super::columns::Columns;
use super::compute::{Chained, timed};
use super::problem::Problem;
use super::report::{Product, Report, counted};
use super::{Front, output};
use crate::{Result, evaluate, formats};
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(super) struct Options {
    /// A machine with hidden units
    model: PathBuf,
    /// Rows of its visible units
    data: PathBuf,
    /// Each hidden unit's chance of being on in each row, as CSV
    #[arg(short, long, value_name = "FILE", required = true)]
    output: Option<PathBuf>,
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
        output::check_csv(output, &[&self.model, &self.data])?;
        let machine = self.problem.read(front, &self.model)?.machine;
        let table = self.columns.read_whole(front, &self.data, &machine)?.table;
        let (chances, seconds) = timed(front, || {
            evaluate::features(
                &machine,
                &table,
                self.running.compute.seed,
                self.running.device,
                front,
            )
        })?;
        let (names, values) = (chances.names(), chances.rounded());

        let rows = table.rows().len();
        let mut report = Report::new(
            json!({"rows": rows, "features": names.len(), "exact": chances.exact, "seconds": seconds}),
        );
        report.line(
            "found",
            format!("{} of {}", counted(names.len(), "feature"), counted(rows, "row")),
        );
        report.line("method", if chances.exact { "exact" } else { "estimated by chains" });
        report.write(output, |path| formats::write_numbers(path, &names, &values))?;
        report.attach("table", Product::Numbers(names, values));
        Ok(report)
    }
}
