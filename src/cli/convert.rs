//! `heatbath convert`.

use super::problem::Problem;
use super::report::{Product, Report, counted};
use super::{Front, output};
use crate::{Result, formats};
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(super) struct Options {
    /// A machine in any format
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// A .safetensors, .json, .npz, .gset, .qubo, .coo, .bqm.json or .dat file
    #[arg(value_name = "OUT", required = true)]
    output: Option<PathBuf>,
    /// OUT's format, whatever its extension: safetensors, json, npz, gset, qubo, coo, dimod,
    /// adabmdca or bmdca
    #[arg(long, value_name = "FORMAT")]
    to: Option<formats::Format>,
    #[command(flatten)]
    problem: Problem,
}

impl Options {
    pub fn run(self, front: &dyn Front) -> Result<Report> {
        output::check(self.output.as_deref(), &[&self.input])?;
        let loaded = self.problem.read(front, &self.input)?;
        let formats::Loaded { machine, format } = &loaded;

        let (units, couplings) = (machine.units().len(), machine.couplings().len());
        let clauses = machine.clause_costs().len();
        let mut report = Report::new(json!({
            "format": format.to_string(),
            "units": units,
            "couplings": couplings,
            "clauses": clauses,
        }));
        let mut counts = vec![counted(units, "unit"), counted(couplings, "coupling")];
        counts.extend((clauses > 0).then(|| counted(clauses, "long clause")));
        report.line("read", format!("{format}: {}", counts.join(", ")));
        if let Some(output) = &self.output {
            let written = formats::write_problem(output, machine, self.to)?;
            report.line("wrote", format!("{} ({})", output.display(), written.format));
            written.notes.iter().for_each(|note| report.line("note", note));
            report.field("to", written.format.to_string());
            report
                .field("notes", written.notes.iter().map(ToString::to_string).collect::<Vec<_>>());
        }
        report.attach("machine", Product::Machine(loaded.into()));
        Ok(report)
    }
}
