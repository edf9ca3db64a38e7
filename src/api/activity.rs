//! How one chain moves, for the commands that follow chains step by step.

use super::invocation::refuse;
use super::{Assignment, InitialState, states};
use crate::chains::Order;
use crate::dynamics;
use crate::equilibrium::Schedule;
use crate::{Error, Machine, Result, Setting, Temperature, message};

/// The order, length and temperatures of a chain's updates.
#[derive(Clone, Debug, Default)]
pub struct ActivityRule {
    /// The order of updates; random by default.
    pub update: Option<Order>,
    /// Steps in a run; by default the length of a listed cooling, or 100 updates a unit.
    pub steps: Option<usize>,
    /// Updates in a step, 1 by default: single units in random order, and otherwise sweeps.
    pub updates: Option<u32>,
    /// The temperature, or the first one; by default the machine's own.
    pub temperature: Option<Temperature>,
    /// How it changes from step to step.
    pub cooling: Schedule,
    /// The first state.
    pub start: InitialState,
    /// Units to hold.
    pub clamp: Vec<Assignment>,
}

impl ActivityRule {
    /// The most updates in a step.
    pub const MOST_UPDATES: u32 = 1_000_000;

    pub(super) fn settings(&self, machine: &Machine, seed: u64) -> Result<dynamics::Settings> {
        let (updates, most) = (self.updates.unwrap_or(1), Self::MOST_UPDATES);
        refuse(!(1..=most).contains(&updates), Setting::Updates, &format!("is from 1 to {most}"))?;
        let (order, updates) = (self.update.unwrap_or(Order::Random), updates as usize);
        let usual = match (&self.cooling, order) {
            (Schedule::Temperatures(_), _) if self.temperature.is_some() => {
                let cause = message![Setting::Cooling, " lists every temperature; leave out "];
                return Err(Error::invalid(cause.then(Setting::Temperature)));
            }
            (Schedule::Temperatures(list), _) => list.len(),
            (_, Order::Random) => (100 * machine.units().len()).div_ceil(updates).clamp(1, 10_000),
            _ => 100,
        };
        Ok(dynamics::Settings {
            order,
            steps: self.steps.unwrap_or(usual),
            updates,
            temperature: self.temperature,
            cooling: self.cooling.clone(),
            start: self.start.resolve(machine)?,
            clamps: states::resolve(machine, Setting::Clamp, &self.clamp)?,
            seed,
        })
    }
}
