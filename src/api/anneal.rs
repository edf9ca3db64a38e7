//! The search for the lowest energy.

use super::footprint::Footprint;
use super::{Assignment, Compute, Host, InitialState, Input, Outcome, Summarise, Summary};
use super::{output, states};
use crate::anneal::{Settings, Solution};
use crate::formats::{self, Format, Loaded, ProblemOptions};
use crate::machine::Sense;
use crate::report::words::{counted, needs_time, number};
use crate::{Error, Result, Setting, States, statistics};
use itertools::Itertools;
use serde_json::json;
use std::path::PathBuf;
use std::sync::Arc;

const OTHERS_SHOWN: usize = 9;

/// What to [`anneal()`].
#[derive(Clone, Debug, Default)]
pub struct AnnealRequest {
    /// The problem, or any machine.
    pub model: Input<Loaded>,
    /// A CSV file for the best states, one to a row.
    pub output: Option<PathBuf>,
    /// Give so many distinct states, from the best down.
    pub best: Option<usize>,
    /// The state to begin from.
    pub start: InitialState,
    /// Units to hold.
    pub clamp: Vec<Assignment>,
    /// Stop on reaching this objective.
    pub target: Option<f64>,
    /// Run plain independent anneals of exactly this length.
    pub sweeps: Option<usize>,
    /// The number of plain anneals.
    pub reads: Option<usize>,
    /// How the problem is read.
    pub problem: ProblemOptions,
    /// The seed, time, threads and device.
    pub compute: Compute,
}

/// What [`anneal()`] found.
#[derive(Clone, Debug)]
pub struct AnnealResult {
    /// The problem, as it was read.
    pub model: Arc<Loaded>,
    /// The best states, which keep every hard clause.
    pub solution: Solution,
    /// The mean objective of plain anneals, if those were asked for.
    pub mean_objective: Option<f64>,
    /// Whether a list of the best states was asked for.
    pub listed: bool,
}

/// Solves a QUBO, Ising, max-cut or MaxSAT problem. It is an error if no feasible state is found.
pub fn anneal(request: &AnnealRequest, host: &dyn Host) -> Result<Outcome<AnnealResult>> {
    let AnnealRequest { target, sweeps, reads, best: keep, compute, .. } = *request;
    let (Compute { time, device, .. }, seed) = (compute, compute.fixed_seed());
    let output = request.output.as_deref();
    compute.run(host, |call| {
        output::check_csv(output, &[request.model.path()])?;
        let model = request.model.load(&request.problem)?;
        let machine = &model.machine;
        Footprint::SEARCH.check_with_rows(
            machine,
            keep.unwrap_or(1),
            40.0 * machine.units().len() as f64,
        )?;
        let start = request.start.resolve(machine)?;
        let clamps = states::resolve(machine, Setting::Clamp, &request.clamp)?;
        let settings = Settings { time, target, sweeps, reads, keep, start, clamps, seed, device };
        let solution = call.self_timed(|| crate::anneal::anneal(machine, &settings, host))?;
        if !solution.feasible {
            let unfound = "no state was found that keeps all the hard clauses";
            return Err(match solution.exact {
                _ if host.interrupted() => Error::Interrupted,
                true => request.model.fault("no state keeps all the hard clauses"),
                false => request.model.fault(needs_time(unfound)),
            });
        }
        call.write(output, |path| {
            let others = solution.others.iter().map(|other| &other.state);
            let rows = std::iter::once(&solution.state).chain(others);
            let rows = States::from_rows(solution.state.len(), rows);
            formats::write_states(path, machine.units(), &rows)
        })?;
        let mean = |_| machine.origin.sense.convert(statistics::mean(&solution.run_energies));
        let mean_objective = sweeps.or(reads).map(mean);
        Ok(AnnealResult { model, solution, mean_objective, listed: keep.is_some() })
    })
}

impl Summarise for AnnealResult {
    fn summarise(&self, summary: &mut Summary) {
        let (Loaded { machine, format }, best) = (&*self.model, &self.solution);
        let (sense, units) = (machine.origin.sense, machine.units());
        let (runs, hits) = (best.run_energies.len(), best.hits);
        summary.extend(json!({
            "objective": best.objective,
            "energy": best.energy,
            "state": states::as_json(units, &best.state),
            "exact": best.exact,
            "runs": runs,
            "hits": hits,
            "sweeps": best.sweeps,
            "history": best.history,
            "format": format.to_string(),
        }));
        let size = counted(best.state.len(), "unit");
        // The native format has one reading, and also stands for a machine in memory.
        let is_native = format.kind == Format::Safetensors;
        summary.line("problem", if is_native { size } else { format!("{format}, {size}") });
        let label = if sense == Sense::Maximise { "objective" } else { "energy" };
        let standing = if best.exact { "the optimum, proved" } else { "the best found" };
        summary.line(label, format!("{} ({standing})", number(best.objective)));
        if let Some(mean) = self.mean_objective {
            summary.field("mean_objective", mean);
            let mean = number(mean);
            summary.line("reads", format!("{hits} of {runs} reached it; their mean is {mean}"));
        } else if !best.exact {
            summary.line("runs", format!("{hits} of {runs} reached it by themselves"));
        }
        if let Some(reached) = best.reached_target {
            summary.field("reached_target", reached);
            summary.line("target", if reached { "reached" } else { "not reached" });
        }
        states::tell(summary, units, &best.state);
        if self.listed {
            let others = best.others.iter().map(|one| (sense.convert(one.energy), &one.state));
            let all = std::iter::once((best.objective, &best.state)).chain(others.clone());
            let all = all.map(|(objective, state)| {
                json!({"objective": objective, "state": states::as_json(units, state)})
            });
            summary.field("best", all.collect_vec());
            for (objective, state) in others.take(OTHERS_SHOWN) {
                let state = states::as_text(units, state).map(|state| format!(" with {state}"));
                summary.line("next", number(objective) + &state.unwrap_or_default());
            }
            summary.line("kept", counted(1 + best.others.len(), "distinct state"));
        }
    }
}
