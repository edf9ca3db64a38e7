//! `heatbath features`.

use super::Front;
use super::options::{Columns, Compute, check_csv_output};
use super::problem::Problem;
use super::report::{Product, Report, counted};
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
        let table = self.columns.read_whole(front, &self.data, Some(&machine))?.table;
        let (chances, seconds) = self.compute.timed(front, || {
            evaluate::features(&machine, &table, self.compute.seed, self.compute.device, front)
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
        if let Some(output) = &self.output {
            formats::write_numbers(output, &names, &values)?;
            report.line("wrote", output.display());
        }
        report.attach("table", Product::Numbers(names, values));
        report.line("method", if chances.exact { "exact" } else { "estimated by chains" });
        report.line("time", format!("{seconds:.2} s"));
        Ok(report)
    }
}
