//! Restarts and one long run beside the exact distribution.

use super::footprint::Footprint;
use super::{ActivityRule, Compute, Host, Input, NumberTable, Outcome, StateTable};
use super::{Summarise, Summary, output};
use crate::formats::{self, Loaded, ProblemOptions};
use crate::{Result, dynamics};
use itertools::Itertools;
use serde_json::json;
use std::path::PathBuf;

const STATES_SHOWN: usize = 16;
const COLUMNS: [&str; 5] = ["exact", "restarts", "restarts_error", "long_run", "long_run_error"];

/// Which chains to compare with their [`equilibrium()`].
#[derive(Clone, Debug, Default)]
pub struct EquilibriumRequest {
    /// A small machine.
    pub model: Input<Loaded>,
    /// A CSV file for every state's probabilities.
    pub output: Option<PathBuf>,
    /// Independent runs, 1,000 by default. The long run is as long as all of them.
    pub runs: Option<usize>,
    /// List the hidden units' states too, and do not sum them out.
    pub with_hidden: bool,
    /// How each chain moves.
    pub activity: ActivityRule,
    /// How the machine is read.
    pub problem: ProblemOptions,
    /// The seed, time and threads.
    pub compute: Compute,
}

/// What [`equilibrium()`] found.
#[derive(Clone, Debug)]
pub struct EquilibriumResult {
    /// Every state of the listed units.
    pub listed: StateTable,
    /// For each, `exact`, `restarts`, `restarts_error`, `long_run` and `long_run_error`.
    pub probabilities: NumberTable,
    /// The total variation distance of the restarts' shares from the exact distribution.
    pub restarts_distance: f64,
    /// The same for the long run.
    pub long_run_distance: f64,
}

/// Estimates a small machine's distribution from restarts and from one long run.
pub fn equilibrium(
    request: &EquilibriumRequest,
    host: &dyn Host,
) -> Result<Outcome<EquilibriumResult>> {
    request.compute.run(host, |call| {
        let (output, runs) = (request.output.as_deref(), request.runs.unwrap_or(1000));
        output::check_csv(output, &[request.model.path()])?;
        let machine = &request.model.load(&request.problem)?.machine;
        Footprint::EQUILIBRIUM.check(machine)?;
        let settings = request.activity.settings(machine, request.compute.fixed_seed())?;
        let found = call.timed(|observer| {
            dynamics::equilibrium(machine, &settings, runs, request.with_hidden, observer)
        })?;

        let (restarts, long_run) = (&found.restarts, &found.long_run);
        let columns =
            [&found.exact, &restarts.shares, &restarts.errors, &long_run.shares, &long_run.errors];
        let (rows, figures) = (0..found.exact.len(), |row: usize| columns.map(|own| own[row]));
        let (listed, header) =
            (StateTable::of(machine, &found.units, found.states), COLUMNS.map(String::from));
        call.write(output, |path| {
            let record = |row| listed.words(row).chain(figures(row).map(|x| format!("{x:?}")));
            let records = rows.clone().map(|row| record(row).collect());
            formats::write_records(path, listed.names().chain(header.clone()).collect(), records)
        })?;
        let values = rows.flat_map(figures).collect();
        Ok(EquilibriumResult {
            listed,
            probabilities: NumberTable { header: header.into(), values },
            restarts_distance: restarts.distance,
            long_run_distance: long_run.distance,
        })
    })
}

impl Summarise for EquilibriumResult {
    fn summarise(&self, summary: &mut Summary) {
        let Self { listed, probabilities, restarts_distance: many, long_run_distance: one } = self;
        let rows = probabilities.values.as_chunks::<{ COLUMNS.len() }>().0;
        summary.extend(
            json!({"states": rows.len(), "restarts_distance": many, "long_run_distance": one}),
        );
        summary.line(&listed.names().join(" "), "exact   restarts         long run");
        let likeliest = (0..rows.len()).sorted_by(|&a, &b| rows[b][0].total_cmp(&rows[a][0]));
        for row in likeliest.take(STATES_SHOWN) {
            let [exact, many, many_error, one, one_error] = rows[row];
            let text =
                format!("{exact:.4}  {many:.4} ± {many_error:.4}  {one:.4} ± {one_error:.4}");
            summary.line(&listed.words(row).join(" "), text);
        }
        summary.line("distance", format!("{:8}{many:<17.4}{one:.4}", ""));
    }
}
