//! Recall from cues, as in a Hopfield network.

use super::footprint::Footprint;
use super::{Compute, Dataset, Host, Input, NumberTable, Outcome, ResultTable, StateTable};
use super::{Summarise, Summary, output};
use crate::formats::{Loaded, ProblemOptions, TableOptions};
use crate::hopfield::{self, Ending, Memory, Update};
use crate::report::words::counted;
use crate::{Error, Result, Setting, States, Temperature, message};
use itertools::Itertools;
use serde_json::json;
use std::path::PathBuf;

/// Well below 1, the critical temperature of a Hebbian network with few patterns.
const USUAL_TEMPERATURE: f64 = 0.2;

/// How units follow their fields.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::EnumMessage,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum RecallUpdate {
    /// One unit after another
    #[default]
    Asynchronous,
    /// All units at once
    Synchronous,
    /// Real activities, tanh(field / T)
    Continuous,
}

/// What to [`recall()`].
#[derive(Clone, Debug, Default)]
pub struct RecallRequest {
    /// The machine.
    pub model: Input<Loaded>,
    /// Noisy or partial rows.
    pub cues: Input<Dataset>,
    /// A CSV file for the result.
    pub output: Option<PathBuf>,
    /// How units follow their fields.
    pub update: RecallUpdate,
    /// The continuous network's temperature; 0.2 by default.
    pub temperature: Option<Temperature>,
    /// Give the continuous network's activities, and not their signs.
    pub activities: bool,
    /// How the cues are read.
    pub table: TableOptions,
    /// How the machine is read.
    pub problem: ProblemOptions,
    /// The seed, time and threads.
    pub compute: Compute,
}

/// Where [`recall()`] settled.
#[derive(Clone, Debug)]
pub struct RecallResult {
    /// The visible units' states or activities, for each cue.
    pub table: ResultTable,
    /// How each cue's run ended.
    pub memories: Vec<Memory>,
    /// The continuous network's free energy at each end.
    pub free_energies: Option<Vec<f64>>,
}

/// Settles each cue into a local minimum of the energy.
pub fn recall(request: &RecallRequest, host: &dyn Host) -> Result<Outcome<RecallResult>> {
    request.compute.run(host, |call| {
        let (output, seed) = (request.output.as_deref(), request.compute.fixed_seed());
        output::check_csv(output, &[request.model.path(), request.cues.path()])?;
        let temperature = request.temperature.map_or(Temperature::new(USUAL_TEMPERATURE), Ok)?;
        let is_warm = request.temperature.is_some_and(|given| given.value() > 0.0);
        let update = match request.update {
            RecallUpdate::Continuous => Update::Continuous(temperature),
            _ if request.activities || is_warm => {
                let both = message![Setting::Temperature, " and ", Setting::Activities, " need "];
                return Err(Error::invalid(both.then(Setting::Update.with("continuous"))));
            }
            RecallUpdate::Asynchronous => Update::Asynchronous,
            RecallUpdate::Synchronous => Update::Synchronous,
        };
        let machine = &request.model.load(&request.problem)?.machine;
        let cues = request.cues.read(&request.table, Some(machine), host)?.table;
        Footprint::SEARCH.check_with_table(
            machine,
            &cues,
            if request.update == RecallUpdate::Continuous { machine.units().len() } else { 0 },
        )?;
        let memories =
            call.timed(|observer| hopfield::recall(machine, &cues, update, seed, observer))?;

        let visible = machine.graph().visible();
        let states =
            States::from_rows(machine.units().len(), memories.iter().map(|one| &one.state));
        let settled = StateTable::of(machine, &visible, states.columns(&visible));
        let ends = || memories.iter().filter_map(|memory| memory.mean_field.as_ref());
        let table = if request.activities {
            let values = ends().flat_map(|end| visible.iter().map(|&unit| end.means[unit]));
            let header = settled.names().collect();
            ResultTable::Numbers(NumberTable { header, values: values.collect() })
        } else {
            ResultTable::States(settled)
        };
        call.write(output, |path| table.write(path))?;
        for (ending, fate) in [
            (Ending::Cycle, "fell into a cycle of two states"),
            (Ending::Unsettled, "did not settle"),
        ] {
            if let cues @ 1.. = count(&memories, ending) {
                call.warn(format!("{} {fate}", counted(cues, "cue")));
            }
        }
        let free_energies = (request.update == RecallUpdate::Continuous)
            .then(|| ends().map(|end| temperature.value() * end.free_energy).collect());
        Ok(RecallResult { table, memories, free_energies })
    })
}

fn count(memories: &[Memory], ending: Ending) -> usize {
    memories.iter().filter(|memory| memory.ending == ending).count()
}

impl Summarise for RecallResult {
    fn summarise(&self, summary: &mut Summary) {
        let (memories, settled) = (&self.memories, count(&self.memories, Ending::Settled));
        summary.extend(json!({
            "rows": memories.len(),
            "settled": settled,
            "cycles": count(memories, Ending::Cycle),
            "endings": memories.iter().map(|memory| memory.ending).collect_vec(),
            "sweeps": memories.iter().map(|memory| memory.sweeps).collect_vec(),
            "energies": memories.iter().map(|memory| memory.energy).collect_vec(),
        }));
        self.free_energies.iter().for_each(|all| summary.field("free_energies", &all[..]));
        summary.line("settled", format!("{settled} of {}", counted(memories.len(), "cue")));
    }
}
