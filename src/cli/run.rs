//! `heatbath run`.

use super::activity::Activity;
use super::compute::{Compute, timed};
use super::problem::Problem;
use super::report::{Product, Report, counted, number};
use super::{Front, output, states};
use crate::{Result, dynamics, formats};
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(super) struct Options {
    /// A machine
    model: PathBuf,
    /// Write each step's temperature, energy and state as CSV
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    activity: Activity,
    #[command(flatten)]
    problem: Problem,
    #[command(flatten)]
    compute: Compute,
}

impl Options {
    pub fn run(self, front: &dyn Front) -> Result<Report> {
        let output = self.output.as_deref();
        output::check_csv(output, &[&self.model])?;
        let machine = self.problem.read(front, &self.model)?.machine;
        let settings = self.activity.settings(&machine, self.compute.seed)?;
        let (trace, seconds) = timed(front, || dynamics::trace(&machine, &settings, front))?;

        let (units, steps): (Vec<usize>, _) =
            ((0..machine.units().len()).collect(), trace.temperatures.len());
        let lowest = trace.energies.iter().copied().fold(f64::INFINITY, f64::min);
        let mut report = Report::new(json!({
            "steps": steps,
            "energy": trace.energies[steps],
            "lowest_energy": lowest,
            "state": states::as_json(&machine, trace.states.row(steps)),
            "seconds": seconds,
        }));
        report.line("ran", counted(steps, "step"));
        let [first, last, lowest] = [trace.energies[0], trace.energies[steps], lowest].map(number);
        report.line("energy", format!("from {first} to {last}; the lowest was {lowest}"));
        states::tell(&mut report, &machine, trace.states.row(steps), output.is_some());
        report.write(output, |path| {
            let figures = ["step", "temperature", "energy"].map(String::from);
            let header = figures.into_iter().chain(states::names(&machine, &units));
            let record = |(step, state): (usize, &[u8])| {
                let temperature = step
                    .checked_sub(1)
                    .map_or(String::new(), |step| format!("{:?}", trace.temperatures[step]));
                let figures =
                    [step.to_string(), temperature, format!("{:?}", trace.energies[step])];
                figures.into_iter().chain(states::words(&machine, &units, state)).collect()
            };
            let records = trace.states.rows().enumerate().map(record);
            formats::write_records(path, header.collect(), records)
        })?;
        report.attach("trace", Product::States(machine.units().to_vec(), trace.states));
        report.attach("energies", Product::Series(trace.energies));
        report.attach("temperatures", Product::Series(trace.temperatures));
        Ok(report)
    }
}
