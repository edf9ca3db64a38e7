//! Each row's hidden activations.

use super::footprint::Footprint;
use super::output::CellCost;
use super::{Compute, Dataset, Host, Input, NumberTable, Outcome};
use super::{RowVerdict, Summarise, Summary, output};
use crate::formats::{Loaded, ProblemOptions, TableOptions};
use crate::report::words::counted;
use crate::{Result, evaluate};
use serde_json::json;
use std::path::PathBuf;

/// Whose [`features()`] to find.
#[derive(Clone, Debug, Default)]
pub struct FeaturesRequest {
    /// A machine with hidden units.
    pub model: Input<Loaded>,
    /// Rows of its visible units.
    pub data: Input<Dataset>,
    /// A CSV file for the result.
    pub output: Option<PathBuf>,
    /// How the data is read.
    pub table: TableOptions,
    /// How the machine is read.
    pub problem: ProblemOptions,
    /// The seed, time, threads and device.
    pub compute: Compute,
}

/// What [`features()`] found.
#[derive(Clone, Debug)]
pub struct FeaturesResult {
    /// Each hidden unit's probability of being on, or a numeric one's mean, given each row.
    pub table: NumberTable,
    /// Whether they are exact, or from chains that converged.
    pub verdict: RowVerdict,
}

/// Finds each row's hidden activations.
pub fn features(request: &FeaturesRequest, host: &dyn Host) -> Result<Outcome<FeaturesResult>> {
    let (seed, device) = (request.compute.fixed_seed(), request.compute.device);
    let output = request.output.as_deref();
    request.compute.run(host, |call| {
        output::check_csv(output, &[request.model.path(), request.data.path()])?;
        let machine = &request.model.load(&request.problem)?.machine;
        let data = request.data.read_whole(&request.table, Some(machine), host)?.table;
        let rows = data.rows().len();
        Footprint::EQUILIBRIUM.check_with_table(machine, &data, machine.graph().hidden().len())?;
        call.reserve(rows, CellCost::Number.of_row(machine.graph().hidden().len(), output));
        let chances =
            call.timed(|observer| evaluate::features(machine, &data, seed, device, observer))?;
        let verdict = RowVerdict { exact: chances.exact, unconverged: chances.unconverged };
        verdict.check(rows, call);
        let table = NumberTable { header: chances.names(), values: chances.rounded() };
        call.write(output, |path| table.write(path))?;
        Ok(FeaturesResult { table, verdict })
    })
}

impl Summarise for FeaturesResult {
    fn summarise(&self, summary: &mut Summary) {
        let features = self.table.header.len();
        let rows = self.table.values.len() / features.max(1);
        summary.extend(json!({"rows": rows, "features": features}));
        summary
            .line("found", format!("{} of {}", counted(features, "feature"), counted(rows, "row")));
        self.verdict.summarise(summary);
    }
}
