//! `heatbath recall`.

use super::columns::Columns;
use super::compute::{Compute, timed};
use super::problem::Problem;
use super::report::{Product, Report, counted};
use super::{Front, output, states};
use crate::hopfield::{self, Ending, Update};
use crate::{Error, Result, States, Temperature, formats};
use serde_json::json;
use std::path::PathBuf;

/// Well below 1, where a Hebbian network's memories melt.
const USUAL_TEMPERATURE: f64 = 0.2;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// One unit after another
    Asynchronous,
    /// All units at once
    Synchronous,
    /// Real activities, tanh(field / T)
    Continuous,
}

#[derive(clap::Args)]
pub(super) struct Options {
    /// A machine
    model: PathBuf,
    /// Noisy or partial rows
    cues: PathBuf,
    /// The settled states, as CSV
    #[arg(short, long, value_name = "FILE", required = true)]
    output: Option<PathBuf>,
    /// How units follow their fields
    #[arg(long, default_value = "asynchronous")]
    update: Kind,
    /// The continuous network's temperature [default: 0.2]
    #[arg(long, value_name = "T")]
    temperature: Option<Temperature>,
    /// Write the continuous network's activities, and not their signs
    #[arg(long)]
    activities: bool,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    problem: Problem,
    #[command(flatten)]
    compute: Compute,
}

impl Options {
    pub fn run(self, front: &dyn Front) -> Result<Report> {
        let output = self.output.as_deref();
        output::check_csv(output, &[&self.model, &self.cues])?;
        let temperature = self.temperature.map_or(Temperature::new(USUAL_TEMPERATURE), Ok)?;
        let update = match self.update {
            Kind::Continuous => Update::Continuous(temperature),
            _ if self.activities || self.temperature.is_some_and(|given| given.value() > 0.0) => {
                return Err(Error::invalid(
                    "--temperature and --activities need --update continuous",
                ));
            }
            Kind::Asynchronous => Update::Asynchronous,
            Kind::Synchronous => Update::Synchronous,
        };
        let machine = self.problem.read(front, &self.model)?.machine;
        let cues = self.columns.read(front, &self.cues, &machine)?.table;
        let (memories, seconds) =
            timed(front, || hopfield::recall(&machine, &cues, update, self.compute.seed, front))?;

        let visible = machine.graph().visible();
        let rests = || memories.iter().filter_map(|memory| memory.mean_field.as_ref());
        let [settled, cycles, unsettled] = [Ending::Settled, Ending::Cycle, Ending::Unsettled]
            .map(|ending| memories.iter().filter(|memory| memory.ending == ending).count());
        let mut report = Report::new(json!({
            "rows": memories.len(),
            "settled": settled,
            "cycles": cycles,
            "endings": memories.iter().map(|memory| memory.ending).collect::<Vec<_>>(),
            "sweeps": memories.iter().map(|memory| memory.sweeps).collect::<Vec<_>>(),
            "energies": memories.iter().map(|memory| memory.energy).collect::<Vec<_>>(),
            "seconds": seconds,
        }));
        if let Update::Continuous(_) = update {
            report.field(
                "free_energies",
                rests().map(|rest| temperature.value() * rest.free_energy).collect::<Vec<_>>(),
            );
        }
        report.line("settled", format!("{settled} of {}", counted(memories.len(), "cue")));
        let table = if self.activities {
            let names: Vec<String> = states::names(&machine, &visible).collect();
            let values: Vec<f64> =
                rests().flat_map(|rest| visible.iter().map(|&unit| rest.means[unit])).collect();
            report.write(output, |path| formats::write_numbers(path, &names, &values))?;
            Product::Numbers(names, values)
        } else {
            let rows = memories.iter().map(|memory| &memory.state);
            let settled = States::from_rows(machine.units().len(), rows).columns(&visible);
            let units = states::units(&machine, &visible);
            report.write(output, |path| formats::write_states(path, &units, &settled))?;
            Product::States(units, settled)
        };
        report.attach("table", table);
        for (count, fate) in
            [(cycles, "fell into a cycle of two states"), (unsettled, "did not settle")]
        {
            if count > 0 {
                report.warn(format!("{} {fate}", counted(count, "cue")));
            }
        }
        Ok(report)
    }
}
