//! `heatbath data`.

use super::options::{check_csv_output, has_extension};
use super::report::{Product, Report, counted};
use crate::ensembles::{Ensemble, encoder_machine};
use crate::{Error, Result, formats};
use serde_json::json;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub(super) struct Options {
    /// The ensemble, whose usual size is in brackets
    name: Ensemble,
    /// CSV, a .png sheet, or .json or .safetensors for the encoder's starting machine
    #[arg(short, long, value_name = "FILE", required = true)]
    output: Option<PathBuf>,
    /// The side, or the number of units in a group
    #[arg(long, value_name = "N")]
    size: Option<usize>,
    /// Draw so many rows at random, in place of the whole ensemble
    #[arg(short = 'n', long, value_name = "N")]
    count: Option<usize>,
    /// The seed of those draws
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl Options {
    pub fn run(self) -> Result<Report> {
        let size = self.size.unwrap_or(self.name.usual_size());
        let output = self.output.as_deref();
        if let Some(output) =
            output.filter(|output| formats::check_machine_path(output, true).is_ok())
        {
            return self.write_machine(output, size);
        }
        let table = match self.count {
            Some(count) => self.name.draw(size, count, self.seed)?,
            None => self.name.whole(size)?,
        };
        if let Some(output) = output {
            match table.image.filter(|_| has_extension(output, "png")) {
                Some(shape) => formats::write_sheet(
                    output,
                    shape,
                    &table.rows().cells().iter().map(|cell| cell * u8::MAX).collect::<Vec<_>>(),
                )?,
                None => {
                    check_csv_output(output, &[])?;
                    formats::write_states(output, table.columns(), table.rows())?;
                }
            }
        }
        let (rows, columns, entropy) = (table.rows().len(), table.columns().len(), table.entropy());
        let mut report = Report::new(json!({"rows": rows, "units": columns, "entropy": entropy}));
        report.line("made", format!("{} of {}", counted(rows, "row"), counted(columns, "column")));
        output.iter().for_each(|output| report.line("wrote", output.display()));
        report.attach("table", Product::States(table.columns().to_vec(), table.rows().clone()));
        entropy
            .into_iter()
            .for_each(|entropy| report.line("entropy", format!("{entropy:.5} nats")));
        Ok(report)
    }

    fn write_machine(&self, output: &Path, size: usize) -> Result<Report> {
        if self.name != Ensemble::Encoder {
            return Err(Error::content(
                output,
                None,
                "only the encoder has a starting machine; end the name in .csv",
            ));
        }
        let machine = encoder_machine(size)?;
        formats::write_machine(output, &machine)?;
        let mut report = Report::new(
            json!({"units": machine.units().len(), "hidden": machine.graph().hidden().len()}),
        );
        report.line("machine", crate::report::shape(machine.graph()));
        report.line("wrote", output.display());
        report.attach("machine", Product::Machine(Box::new(machine.into())));
        Ok(report)
    }
}
