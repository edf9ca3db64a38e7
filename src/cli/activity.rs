//! The options that say how one chain moves.

use super::{states, values};
use crate::chains::Order;
use crate::dynamics;
use crate::equilibrium::Schedule;
use crate::{Error, Machine, Result, Temperature};

#[derive(clap::Args)]
#[command(next_help_heading = "The activity rule")]
pub(super) struct Activity {
    /// The order of updates
    #[arg(long, default_value = "random")]
    update: Order,
    /// Steps in a run [default: the length of a listed cooling, or 100 updates a unit]
    #[arg(long, value_name = "N", value_parser = values::whole::<usize>)]
    steps: Option<usize>,
    /// Updates in a step: single units in random order, and otherwise sweeps
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    updates: u32,
    /// The temperature, or the first one [default: that of the fit, or 1]
    #[arg(long, value_name = "T")]
    temperature: Option<Temperature>,
    /// constant, geometric:RATIO, log, or a list of temperatures such as 4,2,1,0
    #[arg(long, value_name = "SCHEDULE", default_value = "constant")]
    cooling: Schedule,
    /// The first state, as a=1,b=-1 or as 1,-1, or the first row of this file; other units start at random
    #[arg(long, value_name = "STATES|FILE", value_delimiter = ',', allow_hyphen_values = true)]
    start: Vec<String>,
    /// Hold units in these states
    #[arg(long, value_name = "A=1,B=-1", value_delimiter = ',')]
    clamp: Vec<String>,
}

impl Activity {
    pub fn settings(&self, machine: &Machine, seed: u64) -> Result<dynamics::Settings> {
        let updates = self.updates as usize;
        let usual = match (&self.cooling, self.update) {
            (Schedule::Temperatures(_), _) if self.temperature.is_some() => {
                return Err(Error::invalid(
                    "--cooling lists every temperature; leave out --temperature",
                ));
            }
            (Schedule::Temperatures(list), _) => list.len(),
            (_, Order::Random) => (100 * machine.units().len()).div_ceil(updates).clamp(1, 10_000),
            _ => 100,
        };
        Ok(dynamics::Settings {
            order: self.update,
            steps: self.steps.unwrap_or(usual),
            updates,
            temperature: self.temperature,
            cooling: self.cooling.clone(),
            start: states::start(machine, &self.start)?,
            clamps: states::parse(machine, "--clamp", &self.clamp)?,
            seed,
        })
    }
}
