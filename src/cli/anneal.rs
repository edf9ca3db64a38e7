//! `heatbath anneal`.

use super::Front;
use super::options::{Compute, check_csv_output, seconds};
use super::problem::Problem;
use super::report::{Report, counted, number};
use super::states;
use crate::anneal::{self, Solution};
use crate::machine::Sense;
use crate::{Error, Machine, Result, States, UNKNOWN, formats, statistics};
use serde_json::json;
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub(super) struct Options {
    /// A machine or a problem file
    problem: PathBuf,
    /// Write the best states as CSV, one to a row
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Give so many distinct states, from the best down
    #[arg(long, value_name = "K")]
    best: Option<usize>,
    /// Begin from these states, as a=1,b=-1 or as 1,-1, or from the first row of this file
    #[arg(long, value_name = "STATES|FILE", value_delimiter = ',', allow_hyphen_values = true)]
    start: Vec<String>,
    /// Hold units in these states
    #[arg(long, value_name = "A=1,B=-1", value_delimiter = ',')]
    clamp: Vec<String>,
    /// Search this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time: Option<Duration>,
    /// Stop on reaching this value, in the file's own terms
    #[arg(long, value_name = "VALUE")]
    target: Option<f64>,
    /// Run plain independent anneals of exactly this length
    #[arg(long, value_name = "N")]
    sweeps: Option<usize>,
    /// The number of plain anneals
    #[arg(long, value_name = "N")]
    reads: Option<usize>,
    #[command(flatten)]
    reading: Problem,
    #[command(flatten)]
    compute: Compute,
}

impl Options {
    pub fn run(self, front: &dyn Front) -> Result<Report> {
        self.output.iter().try_for_each(|output| check_csv_output(output, &[&self.problem]))?;
        let formats::Loaded { machine, format } = self.reading.read(front, &self.problem)?;
        let Self { time, target, sweeps, reads, best: keep, .. } = self;
        let (start, clamps) =
            (self.start(&machine)?, states::parse(&machine, "--clamp", &self.clamp)?);
        let settings = anneal::Settings {
            time,
            target,
            sweeps,
            reads,
            keep,
            start,
            clamps,
            seed: self.compute.seed,
            device: self.compute.device,
        };
        let (best, seconds) =
            self.compute.timed(front, || anneal::anneal(&machine, &settings, front))?;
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

        let mut report = self.report(&machine, &format.to_string(), &best);
        if let Some(output) = &self.output {
            let rows =
                std::iter::once(&best.state).chain(best.others.iter().map(|other| &other.state));
            formats::write_states(
                output,
                machine.units(),
                &States::from_rows(best.state.len(), rows),
            )?;
            report.line("state", format!("in {}", output.display()));
        } else {
            report.line("state", states::summary(&machine, &best.state));
        }
        report.field("seconds", seconds);
        report.line("time", format!("{seconds:.2} s"));
        Ok(report)
    }

    fn start(&self, machine: &Machine) -> Result<Vec<(usize, u8)>> {
        match &self.start[..] {
            [path] if Path::new(path).is_file() || path.ends_with(".csv") => {
                let table =
                    formats::read_table_for(path.as_ref(), &Default::default(), machine)?.table;
                let cells =
                    machine.graph().visible().into_iter().zip(table.rows().row(0).iter().copied());
                Ok(cells.filter(|&(_, cell)| cell != UNKNOWN).collect())
            }
            items => states::parse(machine, "--start", items),
        }
    }

    fn report(&self, machine: &Machine, format: &str, best: &Solution) -> Report {
        let (sense, runs) = (machine.origin.sense, best.run_energies.len());
        let mut report = Report::new(json!({
            "objective": best.objective,
            "energy": best.energy,
            "state": states::as_json(machine, &best.state),
            "exact": best.exact,
            "runs": runs,
            "hits": best.hits,
            "sweeps": best.sweeps,
            "history": best.history,
            "format": format,
        }));
        report.line("problem", format!("{format}, {}", counted(best.state.len(), "unit")));
        let label = if sense == Sense::Maximise { "objective" } else { "energy" };
        report.line(
            label,
            format!(
                "{} ({})",
                number(best.objective),
                if best.exact { "the optimum, proved" } else { "the best found" }
            ),
        );
        if self.sweeps.or(self.reads).is_some() {
            let mean = sense.convert(statistics::mean(&best.run_energies));
            report.field("mean_objective", mean);
            report.line(
                "reads",
                format!("{} of {runs} reached it; their mean is {}", best.hits, number(mean)),
            );
        } else if !best.exact {
            report.line(
                "runs",
                format!("{} of {runs}, of growing length, reached it by themselves", best.hits),
            );
        }
        if self.best.is_some() {
            let others =
                best.others.iter().map(|other| (sense.convert(other.energy), &other.state));
            let all: Vec<_> =
                std::iter::once((best.objective, &best.state)).chain(others).collect();
            let as_json = |&(objective, state): &(f64, &Vec<u8>)| json!({"objective": objective, "state": states::as_json(machine, state)});
            report.field("best", all.iter().map(as_json).collect::<Vec<_>>());
            report.line(
                "kept",
                format!(
                    "{}, down to {}",
                    counted(all.len(), "distinct state"),
                    number(all[all.len() - 1].0)
                ),
            );
        }
        if let Some(reached) = best.reached_target {
            report.field("reached_target", reached);
            report.line("target", if reached { "reached" } else { "not reached" });
        }
        report
    }
}
