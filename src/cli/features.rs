//! `heatbath features`.

use super::options::{Columns, Compute, check_csv_output};
use super::report::{Report, counted};
use super::terminal::Terminal;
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
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    compute: Compute,
}

impl Options {
    pub fn run(self, terminal: &Terminal) -> Result<Report> {
        check_csv_output(&self.output, &[&self.model, &self.data])?;
        let machine = formats::read_machine(&self.model)?.machine;
        let table = self.columns.read_whole(&self.data, Some(&machine))?.table;
        let (chances, seconds) = self.compute.timed(terminal, || {
            evaluate::features(&machine, &table, self.compute.seed, self.compute.device, terminal)
        })?;
        let names = chances.names();
        formats::write_numbers(&self.output, &names, &chances.rounded())?;

        let rows = table.rows().len();
        let mut report = Report::new(
            json!({"rows": rows, "features": names.len(), "exact": chances.exact, "seconds": seconds}),
        );
        report.line(
            "wrote",
            format!(
                "{} of {} to {}",
                counted(names.len(), "feature"),
                counted(rows, "row"),
                self.output.display()
            ),
        );
        report.line("method", if chances.exact { "exact" } else { "estimated by chains" });
        report.line("time", format!("{seconds:.2} s"));
        Ok(report)
    }
}
