//! `heatbath run`, and the options of a run.

use super::Front;
use super::options::{Compute, check_csv_output};
use super::problem::Problem;
use super::report::{Product, Report, counted, number};
use super::states;
use crate::chains::Order;
use crate::dynamics::{self, Cooling};
use crate::{Machine, Result, Temperature, formats};
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(next_help_heading = "The activity rule")]
pub(super) struct Activity {
    /// The order of updates
    #[arg(long, default_value = "random")]
    update: Order,
    /// Steps in a run [default: the length of a listed cooling, or 100 updates a unit]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// Updates in a step: single units in random order, and otherwise sweeps
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    updates: u32,
    /// The temperature, or the first one
    #[arg(long, value_name = "T", default_value = "1")]
    temperature: Temperature,
    /// constant, geometric:RATIO, log, or a list of temperatures such as 4,2,1,0
    #[arg(long, value_name = "SCHEDULE", default_value = "constant")]
    cooling: Cooling,
    /// The first state, as a=1,b=-1 or as 1,-1; other units start at random
    #[arg(long, value_name = "STATES", value_delimiter = ',', allow_hyphen_values = true)]
    start: Vec<String>,
    /// Hold units in these states
    #[arg(long, value_name = "A=1,B=-1", value_delimiter = ',')]
    clamp: Vec<String>,
}

impl Activity {
    pub fn settings(&self, machine: &Machine, seed: u64) -> Result<dynamics::Settings> {
        let updates = self.updates as usize;
        let usual = match (&self.cooling, self.update) {
            (Cooling::Listed(list), _) => list.len(),
            (_, Order::Random) => (100 * machine.units().len()).div_ceil(updates).clamp(1, 10_000),
            _ => 100,
        };
        Ok(dynamics::Settings {
            order: self.update,
            steps: self.steps.unwrap_or(usual),
            updates,
            temperature: self.temperature,
            cooling: self.cooling.clone(),
            start: states::parse(machine, "--start", &self.start)?,
            clamps: states::parse(machine, "--clamp", &self.clamp)?,
            seed,
        })
    }
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub(super) struct Options {
    /// A machine
    model: PathBuf,
    /// Write each step's temperature, energy and state as CSV
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    activity: Activity,
    #[command(flatten)]
    reading: Problem,
    #[command(flatten)]
    compute: Compute,
}

impl Options {
    pub fn run(self, front: &dyn Front) -> Result<Report> {
        self.compute.check_on_cpu("run")?;
        self.output.iter().try_for_each(|output| check_csv_output(output, &[&self.model]))?;
        let machine = self.reading.read(front, &self.model)?.machine;
        let settings = self.activity.settings(&machine, self.compute.seed)?;
        let (trace, seconds) =
            self.compute.timed(front, || dynamics::trace(&machine, &settings, front))?;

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
        report.line(
            "energy",
            format!(
                "from {} to {}; the lowest was {}",
                number(trace.energies[0]),
                number(trace.energies[steps]),
                number(lowest)
            ),
        );
        report.line("state", states::summary(&machine, trace.states.row(steps)));
        if let Some(output) = &self.output {
            let header = ["step", "temperature", "energy"]
                .map(String::from)
                .into_iter()
                .chain(states::names(&machine, &units));
            let record = |(step, state): (usize, &[u8])| {
                let temperature = step
                    .checked_sub(1)
                    .map_or(String::new(), |step| format!("{:?}", trace.temperatures[step]));
                let figures =
                    [step.to_string(), temperature, format!("{:?}", trace.energies[step])];
                figures.into_iter().chain(states::words(&machine, &units, state)).collect()
            };
            formats::write_records(
                output,
                header.collect(),
                trace.states.rows().enumerate().map(record),
            )?;
            report.line("wrote", output.display());
        }
        report.attach("trace", Product::States(machine.units().to_vec(), trace.states));
        report.attach("energies", Product::Series(trace.energies));
        report.attach("temperatures", Product::Series(trace.temperatures));
        Ok(report)
    }
}
