//! One chain, step by step.

use super::footprint::Footprint;
use super::output::CellCost;
use super::{ActivityRule, Compute, Host, Input, Outcome, StateTable, Summarise, Summary};
use super::{output, states};
use crate::formats::{self, Loaded, ProblemOptions};
use crate::report::words::{counted, number};
use crate::{Result, dynamics};
use serde_json::json;
use std::path::PathBuf;

/// Which chain to [`run()`].
#[derive(Clone, Debug, Default)]
pub struct RunRequest {
    /// The machine.
    pub model: Input<Loaded>,
    /// A CSV file for each step's temperature, energy and state.
    pub output: Option<PathBuf>,
    /// How the chain moves.
    pub activity: ActivityRule,
    /// How the machine is read.
    pub problem: ProblemOptions,
    /// The seed, time and threads.
    pub compute: Compute,
}

/// The chain that [`run()`] followed.
#[derive(Clone, Debug)]
pub struct RunResult {
    /// All units at the start, and after each step.
    pub trace: StateTable,
    /// The energy of each of those states.
    pub energies: Vec<f64>,
    /// The temperature of each step.
    pub temperatures: Vec<f64>,
}

/// Follows one chain.
pub fn run(request: &RunRequest, host: &dyn Host) -> Result<Outcome<RunResult>> {
    request.compute.run(host, |call| {
        let output = request.output.as_deref();
        output::check_csv(output, &[request.model.path()])?;
        let machine = &request.model.load(&request.problem)?.machine;
        let mut settings =
            request.activity.settings(machine, call.draw_seed(request.compute.seed))?;
        let asked = settings.steps;
        settings.steps = call.reserve(asked, CellCost::Word.of_row(machine.units().len(), output));
        let per_step = 2 * machine.units().len() + 48;
        Footprint::LISTING.check_with_rows(machine, settings.steps, per_step as f64)?;
        let dynamics::Trace { states, energies, temperatures } =
            call.timed(|observer| dynamics::trace(machine, &settings, observer))?;
        call.count_made(temperatures.len(), asked, "steps");
        let trace = StateTable::of_variables(machine, states);
        call.write(output, |path| {
            let header = ["step", "temperature", "energy"].map(String::from);
            let record = |step: usize| {
                let temperature = step.checked_sub(1).map(|at| format!("{:?}", temperatures[at]));
                let energy = format!("{:?}", energies[step]);
                let figures = [step.to_string(), temperature.unwrap_or_default(), energy];
                figures.into_iter().chain(trace.words(step)).collect()
            };
            let header = header.into_iter().chain(trace.names()).collect();
            formats::write_records(path, header, (0..energies.len()).map(record))
        })?;
        Ok(RunResult { trace, energies, temperatures })
    })
}

impl Summarise for RunResult {
    fn summarise(&self, summary: &mut Summary) {
        let (steps, energies) = (self.temperatures.len(), &self.energies);
        let lowest = energies.iter().copied().fold(f64::INFINITY, f64::min);
        summary.extend(json!({
            "steps": steps,
            "energy": energies[steps],
            "lowest_energy": lowest,
            "state": states::as_json(&self.trace, steps),
        }));
        summary.line("ran", counted(steps, "step"));
        let [first, last, lowest] = [energies[0], energies[steps], lowest].map(number);
        summary.line("energy", format!("from {first} to {last}; the lowest was {lowest}"));
        states::tell(summary, &self.trace, steps);
    }
}
