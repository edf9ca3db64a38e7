//! `heatbath data`.

use super::report::{Product, Report, counted};
use super::{output, values};
use crate::ensembles::{Ensemble, encoder_machine};
use crate::{Error, Result, formats};
use serde_json::json;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub(super) struct Options {
    /// The ensemble
    name: Ensemble,
    /// CSV, a .png sheet, or .json or .safetensors for the encoder's starting machine
    #[arg(short, long, value_name = "FILE", required = true)]
    output: Option<PathBuf>,
    /// The side, or the number of units in a group [default: 8 for a shifter, and else 4]
    #[arg(long, value_name = "N", value_parser = values::whole::<usize>)]
    size: Option<usize>,
    /// Draw so many rows at random, in place of the whole ensemble
    #[arg(short = 'n', long, value_name = "N", value_parser = values::whole::<usize>)]
    count: Option<usize>,
    /// The seed of those draws
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = values::whole::<u64>)]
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
        let (rows, columns, entropy) = (table.rows().len(), table.columns().len(), table.entropy());
        let mut report = Report::new(json!({"rows": rows, "units": columns, "entropy": entropy}));
        report.line("made", format!("{} of {}", counted(rows, "row"), counted(columns, "column")));
        if let Some(entropy) = entropy {
            report.line("entropy", format!("{entropy:.5} nats"));
        }
        report.write(output, |path| match table.image.filter(|_| output::is_sheet(path)) {
            Some(shape) => formats::write_sheet(path, shape, table.columns(), table.rows()),
            None => {
                output::check_csv(output, &[])?;
                formats::write_states(path, table.columns(), table.rows())
            }
        })?;
        report.attach("table", Product::States(table.columns().to_vec(), table.rows().clone()));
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
        if self.count.is_some() {
            return Err(Error::content(output, None, "-n draws rows; end the name in .csv"));
        }
        let machine = encoder_machine(size)?;
        let mut report = Report::new(
            json!({"units": machine.units().len(), "hidden": machine.graph().hidden().len()}),
        );
        report.line("machine", crate::report::shape(machine.graph()));
        report.write(Some(output), |path| formats::write_machine(path, &machine))?;
        report.attach("machine", Product::Machine(Box::new(machine.into())));
        Ok(report)
    }
}
