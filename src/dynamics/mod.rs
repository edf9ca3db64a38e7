//! The activity rule as it is taught: a unit turns +1 with probability `1 / (1 + e^(−2a/T))`,
//! where a is its field. One run can be traced, and many set beside the exact distribution.

mod equilibrium;
#[cfg(test)]
mod tests;

pub use equilibrium::{Distributions, Histogram, equilibrium};

use crate::chains::{self, Betas, Order, Setup, Stepwise};
use crate::equilibrium::Schedule;
use crate::states::MAX_CELLS;
use crate::{Error, Machine, Observer, Result, Setting, States, Temperature, message};

/// How a run goes.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The order of updates.
    pub order: Order,
    /// How many steps.
    pub steps: usize,
    /// Updates in a step: single units in random order, and otherwise sweeps.
    pub updates: usize,
    /// The temperature T₀ at β = 1; otherwise the machine's own.
    pub temperature: Option<Temperature>,
    /// How it changes from step to step; see [`Schedule::temperature`].
    pub cooling: Schedule,
    /// Units that start in a given state; the others start at random.
    pub start: Vec<(usize, u8)>,
    /// Units to hold, each with its state.
    pub clamps: Vec<(usize, u8)>,
    /// The same seed gives the same run.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        let (temperature, cooling, start, clamps) = Default::default();
        Self {
            order: Order::Random,
            steps: 100,
            updates: 1,
            temperature,
            cooling,
            start,
            clamps,
            seed: 0,
        }
    }
}

impl Settings {
    fn start_chains(
        &self,
        machine: &Machine,
        count: usize,
        seed: u64,
    ) -> Result<Box<dyn Stepwise>> {
        let units = machine.units().len();
        machine.graph().check_binary("the activity rule")?;
        chains::check_count(count, units)?;
        let mut chains =
            chains::start_stepwise(machine, count, &Setup { seed, ..Setup::default() });
        chains.set_states(&States::from_rows(units, [machine.row_with(&self.start)?]));
        chains.clamp(&States::from_rows(units, [machine.row_with(&self.clamps)?]));
        Ok(chains)
    }

    fn temperature_at(&self, step: usize, machine: &Machine) -> Result<Temperature> {
        self.cooling.temperature(step, self.temperature.unwrap_or(machine.origin.temperature))
    }

    /// Makes a step's updates, and says whether `stops` let it finish them.
    fn step(
        &self,
        chains: &mut dyn Stepwise,
        temperature: Temperature,
        stops: impl Fn() -> bool,
    ) -> bool {
        const UPDATES_AT_ONCE: usize = 256;
        let beta = [temperature.value().recip()];
        (0..self.updates).step_by(UPDATES_AT_ONCE).all(|done| {
            chains.update(
                self.order,
                Betas::PerBatch(&beta, UPDATES_AT_ONCE.min(self.updates - done)),
            );
            done + UPDATES_AT_ONCE >= self.updates || !stops()
        })
    }
}

/// One run, from its start.
#[derive(Clone, Debug)]
pub struct Trace {
    /// All units at the start, and after each step.
    pub states: States,
    /// The energy of each of those.
    pub energies: Vec<f64>,
    /// The temperature of each step.
    pub temperatures: Vec<f64>,
}

/// Runs one chain. If the observer stops it, the trace so far is returned.
///
/// ```
/// use heatbath::chains::Order;
/// use heatbath::machine::{Builder, Spelling, Unit};
/// use heatbath::{Silent, Temperature, dynamics};
///
/// // Two units that each copy the other at the same moment never agree.
/// let mut pair = Builder::new(Unit::numbered(2, &Spelling::spins()));
/// pair.add(&[0, 1], 1.0);
/// let settings = dynamics::Settings {
///     order: Order::Synchronous,
///     temperature: Some(Temperature::new(0.0)?),
///     start: vec![(0, 1), (1, 0)],
///     steps: 2,
///     ..Default::default()
/// };
/// let trace = dynamics::trace(&pair.build()?, &settings, &Silent)?;
/// assert_eq!(trace.states.cells(), [1, 0, 0, 1, 1, 0]);
/// # Ok::<(), heatbath::Error>(())
/// ```
pub fn trace(machine: &Machine, settings: &Settings, observer: &dyn Observer) -> Result<Trace> {
    let machine = &*machine.penalised_for("the activity rule")?;
    let most = MAX_CELLS / (machine.units().len() + 16);
    if settings.steps > most {
        return Err(Error::invalid(message![
            format!("a trace of {} steps does not fit in memory; ", settings.steps),
            format!("take at most {most}, with more "),
            Setting::Updates,
            " in each"
        ]));
    }
    let mut chains = settings.start_chains(machine, 1, settings.seed)?;
    let states = chains.states(0..1)?;
    let mut trace =
        Trace { energies: vec![machine.energy(states.row(0))], states, temperatures: Vec::new() };
    for step in 0..settings.steps {
        let fraction = step as f64 / settings.steps as f64;
        let stops = || observer.stops("running", fraction, Some(("energy", trace.energies[step])));
        let temperature = settings.temperature_at(step, machine)?;
        if stops() || !settings.step(&mut *chains, temperature, stops) {
            break;
        }
        trace.temperatures.push(temperature.value());
        trace.states.push(chains.states(0..1)?.row(0));
        trace.energies.push(machine.energy(trace.states.row(step + 1)));
    }
    Ok(trace)
}
