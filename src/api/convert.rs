//! A machine from one format into another.

use super::footprint::Footprint;
use super::{Compute, Host, Input, Outcome, Summarise, Summary, output};
use crate::Result;
use crate::formats::{self, Format, Loaded, ProblemOptions, Written};
use crate::report::counted_constraints;
use crate::report::words::counted;
use serde_json::json;
use std::path::PathBuf;
use std::sync::Arc;

/// What to [`convert()`].
#[derive(Clone, Debug, Default)]
pub struct ConvertRequest {
    /// The machine.
    pub model: Input<Loaded>,
    /// The file to write. Without one, the machine is only read.
    pub output: Option<PathBuf>,
    /// That file's format, whatever its extension.
    pub to: Option<Format>,
    /// How the machine is read.
    pub problem: ProblemOptions,
}

/// What [`convert()`] read and wrote.
#[derive(Clone, Debug)]
pub struct ConvertResult {
    /// The machine, as it was read.
    pub model: Arc<Loaded>,
    /// The output's format, and what that could not keep.
    pub written: Option<Written>,
}

/// Reads a machine, and writes it in the format that the output's extension names.
pub fn convert(request: &ConvertRequest, host: &dyn Host) -> Result<Outcome<ConvertResult>> {
    Compute::default().run(host, |call| {
        let output = request.output.as_deref();
        output::check(output, &[request.model.path()])?;
        let model = request.model.load(&request.problem)?;
        Footprint::LISTING.check(&model.machine)?;
        let written =
            call.write(output, |path| formats::write_problem(path, &model.machine, request.to))?;
        Ok(ConvertResult { model, written })
    })
}

impl Summarise for ConvertResult {
    fn summarise(&self, summary: &mut Summary) {
        let Loaded { machine, format } = &*self.model;
        let machine = &*machine.with_plain_terms();
        let (units, couplings) = (machine.units().len(), machine.couplings().len());
        let (clauses, format) = (machine.clause_costs().len(), format.to_string());
        summary.extend(
            json!({"format": format, "units": units, "couplings": couplings, "clauses": clauses}),
        );
        let mut counts = vec![counted(units, "unit"), counted(couplings, "coupling")];
        counts.extend((clauses > 0).then(|| counted(clauses, "long clause")));
        counts.extend(counted_constraints(machine));
        summary.field("constraints", machine.constraint_numbers().count());
        summary.line("read", format!("{format}: {}", counts.join(", ")));
        if let Some((written, path)) = self.written.as_ref().zip(summary.written.pop()) {
            summary.line("wrote", format!("{path} ({})", written.format));
            written.notes.iter().for_each(|note| summary.line("note", note.clone()));
            summary.field("to", written.format.to_string());
            summary.messages("notes", &written.notes);
        }
    }
}
