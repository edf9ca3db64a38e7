//! `heatbath convert`.

use super::problem::Problem;
use super::report::{Report, counted};
use crate::{Result, formats};
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(super) struct Options {
    /// A machine in any format
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// A .safetensors, .json, .npz, .gset, .qubo, .coo, .bqm.json or .dat file
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// OUT's format, whatever its extension: safetensors, json, npz, gset, qubo, coo, dimod,
    /// adabmdca or bmdca
    #[arg(long, value_name = "FORMAT")]
    to: Option<formats::Format>,
    #[command(flatten)]
    problem: Problem,
}

impl Options {
    pub fn run(self) -> Result<Report> {
        let formats::Loaded { machine, format } = self.problem.read(&self.input)?;
        let written = formats::write_problem(&self.output, &machine, self.to)?;
        let (units, couplings) = (machine.units().len(), machine.couplings().len());
        let clauses = machine.clause_costs().len();
        let mut report = Report::new(json!({
            "format": format.to_string(),
            "units": units,
            "couplings": couplings,
            "clauses": clauses,
            "to": written.format.to_string(),
            "notes": written.notes,
        }));
        let mut counts = vec![counted(units, "unit"), counted(couplings, "coupling")];
        counts.extend((clauses > 0).then(|| counted(clauses, "long clause")));
        report.line("read", format!("{format}: {}", counts.join(", ")));
        report.line("wrote", format!("{} ({})", self.output.display(), written.format));
        written.notes.iter().for_each(|note| report.line("note", note));
        Ok(report)
    }
}
