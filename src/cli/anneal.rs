//! `heatbath anneal`.

use super::compute::{Chained, timed};
use super::problem::Problem;
use super::report::{Report, counted, number};
use super::{Front, output, states, values};
use crate::anneal::{self, Solution};
use crate::formats::{Convention, Format};
use crate::machine::Sense;
use crate::{Error, Machine, Result, States, formats, statistics};
use serde_json::json;
use std::path::PathBuf;
use std::time::Duration;

const OTHERS_SHOWN: usize = 9;

#[derive(clap::Args)]
pub(super) struct Options {
    /// A square matrix, lines of `i j w`, a Gset, QUBO or DIMACS file, or any machine
    problem: PathBuf,
    /// Write the best states as CSV, one to a row
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Give so many distinct states, from the best down
    #[arg(long, value_name = "K", value_parser = values::whole::<usize>)]
    best: Option<usize>,
    /// Begin from these states, as a=1,b=-1 or as 1,-1, or from the first row of this file
    #[arg(long, value_name = "STATES|FILE", value_delimiter = ',', allow_hyphen_values = true)]
    start: Vec<String>,
    /// Hold units in these states
    #[arg(long, value_name = "A=1,B=-1", value_delimiter = ',')]
    clamp: Vec<String>,
    /// Search this long [default: from the problem's size]
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds)]
    time: Option<Duration>,
    /// Stop on reaching this value, in the file's own terms
    #[arg(long, value_name = "VALUE")]
    target: Option<f64>,
    /// Run plain independent anneals of exactly this length
    #[arg(long, value_name = "N", value_parser = values::whole::<usize>)]
    sweeps: Option<usize>,
    /// The number of plain anneals
    #[arg(long, value_name = "N", value_parser = values::whole::<usize>)]
    reads: Option<usize>,
    #[command(flatten)]
    reading: Problem,
    #[command(flatten)]
    running: Chained,
}

impl Options {
    pub fn run(self, front: &dyn Front) -> Result<Report> {
        let output = self.output.as_deref();
        output::check_csv(output, &[&self.problem])?;
        let formats::Loaded { machine, format } = self.reading.read(front, &self.problem)?;
        let Self { time, target, sweeps, reads, best: keep, .. } = self;
        let (start, clamps) = (
            states::start(&machine, &self.start)?,
            states::parse(&machine, "--clamp", &self.clamp)?,
        );
        let settings = anneal::Settings {
            time,
            target,
            sweeps,
            reads,
            keep,
            start,
            clamps,
            seed: self.running.compute.seed,
            device: self.running.device,
        };
        let (best, seconds) = timed(front, || anneal::anneal(&machine, &settings, front))?;
        if !best.feasible {
            let verdict = if best.exact {
                "no state keeps all the hard clauses"
            } else {
                "no state was found that keeps all the hard clauses; give a longer --time"
            };
            return Err(if front.interrupted() {
                Error::Interrupted
            } else {
                Error::content(&self.problem, None, verdict)
            });
        }

        let mut report = self.report(&machine, format, &best);
        report.field("seconds", seconds);
        let others = best.others.iter().map(|other| &other.state);
        report.write(output, |path| {
            let rows = std::iter::once(&best.state).chain(others);
            formats::write_states(path, machine.units(), &States::from_rows(best.state.len(), rows))
        })?;
        Ok(report)
    }

    fn report(&self, machine: &Machine, format: Convention, best: &Solution) -> Report {
        let (sense, runs, hits) = (machine.origin.sense, best.run_energies.len(), best.hits);
        let mut report = Report::new(json!({
            "objective": best.objective,
            "energy": best.energy,
            "state": states::as_json(machine, &best.state),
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
        report.line("problem", if is_native { size } else { format!("{format}, {size}") });
        let label = if sense == Sense::Maximise { "objective" } else { "energy" };
        let standing = if best.exact { "the optimum, proved" } else { "the best found" };
        report.line(label, format!("{} ({standing})", number(best.objective)));
        if self.sweeps.or(self.reads).is_some() {
            let mean = sense.convert(statistics::mean(&best.run_energies));
            report.field("mean_objective", mean);
            let mean = number(mean);
            report.line("reads", format!("{hits} of {runs} reached it; their mean is {mean}"));
        } else if !best.exact {
            report.line("runs", format!("{hits} of {runs} reached it by themselves"));
        }
        if let Some(reached) = best.reached_target {
            report.field("reached_target", reached);
            report.line("target", if reached { "reached" } else { "not reached" });
        }
        states::tell(&mut report, machine, &best.state, self.output.is_some());
        if self.best.is_some() {
            list_best(&mut report, machine, best);
        }
        report
    }
}

fn list_best(report: &mut Report, machine: &Machine, best: &Solution) {
    let sense = machine.origin.sense;
    let others = best.others.iter().map(|other| (sense.convert(other.energy), &other.state));
    let all = std::iter::once((best.objective, &best.state)).chain(others.clone());
    let all = all.map(|(objective, state)| {
        json!({"objective": objective, "state": states::as_json(machine, state)})
    });
    report.field("best", all.collect::<Vec<_>>());
    for (objective, state) in others.take(OTHERS_SHOWN) {
        let state = states::summary(machine, state).map(|state| format!(" with {state}"));
        report.line("next", number(objective) + &state.unwrap_or_default());
    }
    report.line("kept", counted(1 + best.others.len(), "distinct state"));
}
