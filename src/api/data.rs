//! The textbook's ensembles.

use super::{Compute, Host, Outcome, StateTable, Summarise, Summary, output};
use crate::ensembles::{Ensemble, encoder_machine};
use crate::report::words::counted;
use crate::{Error, Machine, Result, Setting, formats, message, report};
use serde_json::json;
use std::path::{Path, PathBuf};

/// Which [`data()`] to make.
#[derive(Clone, Debug)]
pub struct DataRequest {
    /// The ensemble.
    pub name: Ensemble,
    /// A CSV file or a `.png` sheet; or a model's file, which asks for the encoder's machine.
    pub output: Option<PathBuf>,
    /// The side, or the number of units in a group; by default the textbook's.
    pub size: Option<usize>,
    /// Draw so many rows at random, in place of the whole ensemble.
    pub count: Option<usize>,
    /// The seed of those draws; by default a fresh one.
    pub seed: Option<u64>,
}

/// What [`data()`] made.
#[derive(Clone, Debug)]
pub enum DataResult {
    /// The rows, and the entropy of their distribution in nats.
    Rows(StateTable, Option<f64>),
    /// The encoder's starting machine.
    Machine(Box<Machine>),
}

/// Makes the rows of a textbook ensemble, or the encoder's starting machine.
pub fn data(request: &DataRequest, host: &dyn Host) -> Result<Outcome<DataResult>> {
    let DataRequest { name, size, count, seed, .. } = *request;
    let (size, output) = (size.unwrap_or(name.usual_size()), request.output.as_deref());
    Compute::default().run(host, |call| {
        let names_model = |path: &&Path| {
            !formats::is_standard_output(path) && formats::check_machine_path(path, true).is_ok()
        };
        if let Some(path) = output.filter(names_model) {
            let refusal =
                |cause| Error::content(path, None, message![cause, "; end the name in .csv"]);
            if name != Ensemble::Encoder {
                return Err(refusal(message!["only the encoder has a starting machine"]));
            } else if count.is_some() {
                return Err(refusal(message![Setting::Count, " draws rows"]));
            }
            let machine = encoder_machine(size)?;
            call.write(output, |path| formats::write_machine(path, &machine))?;
            return Ok(DataResult::Machine(machine.into()));
        }
        let table = match count {
            Some(count) => name.draw(size, count, call.draw_seed(seed))?,
            None => name.whole(size)?,
        };
        let rows = StateTable::plain(table.columns().to_vec(), table.rows().clone());
        call.write(output, |path| match table.image.filter(|_| output::is_sheet(path)) {
            Some(shape) => formats::write_sheet(path, shape, &rows.units, &rows.states),
            None => output::check_csv(output, &[]).and_then(|()| rows.write(path)),
        })?;
        Ok(DataResult::Rows(rows, table.entropy()))
    })
}

impl Summarise for DataResult {
    fn summarise(&self, summary: &mut Summary) {
        match self {
            Self::Rows(table, entropy) => {
                let (rows, units) = (table.states.len(), table.units.len());
                summary.extend(json!({"rows": rows, "units": units, "entropy": entropy}));
                let size = format!("{} of {}", counted(rows, "row"), counted(units, "column"));
                summary.line("made", size);
                entropy.iter().for_each(|nats| summary.line("entropy", format!("{nats:.5} nats")));
            }
            Self::Machine(machine) => {
                let graph = machine.graph();
                summary
                    .extend(json!({"units": graph.units().len(), "hidden": graph.hidden().len()}));
                summary.line("machine", report::shape(graph));
            }
        }
    }
}
