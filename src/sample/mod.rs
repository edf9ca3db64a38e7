//! Draws from `P(x) ∝ exp(−E(x)/T)`, with no burn-in to choose.
//!
//! A machine that is small, or nearly a tree, is drawn exactly. Otherwise chains start in every well
//! that a search finds, and get cluster moves, jumps between wells or tempering as they need them.
//! Every draw keeps the machine's hard factors. Gaussian units are integrated out first, and drawn last.

mod reconstruct;
#[cfg(test)]
mod tests;

pub use crate::equilibrium::{Method, Samples};
pub use reconstruct::reconstruct;

use crate::equilibrium::{self, Demand};
use crate::run::Budget;
use crate::{Device, Error, Machine, Observer, Result, Temperature, UNKNOWN};
use std::borrow::Cow;
use std::collections::HashMap;

/// At zero temperature energies are scaled up to this size, where rounding is 10⁻⁴ at most.
const COLDEST: f64 = 5e10;

/// What to draw.
#[derive(Clone, Debug)]
pub struct Settings {
    /// How many states.
    pub count: usize,
    /// Otherwise the machine's own. At 0, all ground states are equally likely.
    pub temperature: Option<Temperature>,
    /// Units to hold, each with its state.
    pub clamps: Vec<(usize, u8)>,
    /// Numeric units to hold, each with its value.
    pub numbers: Vec<(usize, f64)>,
    /// Overrides the automatic choice.
    pub method: Option<Method>,
    /// Multiplies the work that chains may spend on mixing; 1 is about a minute of one core.
    pub effort: f64,
    /// The same seed gives the same states.
    pub seed: u64,
    /// Where chains run.
    pub device: Device,
}

impl Default for Settings {
    fn default() -> Self {
        let (temperature, clamps, numbers, method, device) = Default::default();
        Self { count: 1000, temperature, clamps, numbers, method, effort: 1.0, seed: 0, device }
    }
}

/// Draws states. If the observer stops it, there may be fewer than were asked for.
///
/// ```
/// use heatbath::machine::{Builder, Spelling, Unit};
/// use heatbath::{Silent, sample};
///
/// let mut pair = Builder::new(Unit::numbered(2, &Spelling::spins()));
/// pair.add(&[0, 1], 1.0);
/// let samples = sample::sample(&pair.build()?, &sample::Settings::default(), &Silent)?;
/// let agreeing = samples.states.rows().filter(|x| x[0] == x[1]).count();
/// assert!(samples.converged && (840..920).contains(&agreeing));
/// # Ok::<(), heatbath::Error>(())
/// ```
pub fn sample(machine: &Machine, settings: &Settings, observer: &dyn Observer) -> Result<Samples> {
    let Settings { count, method, effort, seed, device, .. } = *settings;
    let clamps = &machine.row_with(&settings.clamps)?;
    check_numbers(machine, clamps, &settings.numbers)?;
    let machine = match settings.temperature.unwrap_or(machine.origin.temperature).value() {
        // So cold that only ground states count, yet not so cold that rounding tells them apart.
        0.0 => {
            let lowered = machine.lowered()?;
            let bound = match machine.graph().is_discrete() {
                true => lowered.soft_energy_bound(),
                false => {
                    machine.typical_fields().iter().map(|own| own + own * own).sum::<f64>().max(1.0)
                }
            };
            Cow::Owned(lowered.scaled((COLDEST / bound).min(1e300))?)
        }
        _ => machine.at_temperature(settings.temperature)?,
    };
    if effort.is_nan() || effort <= 0.0 {
        return Err(Error::invalid("the effort must be above 0"));
    }
    let budget = Budget::of_job(effort * equilibrium::FULL_EFFORT, observer);
    let demand = Demand { clamps, count, fewest: count, method, budget, seed, device };
    equilibrium::draw_holding(&machine, &settings.numbers, demand, observer)
}

/// Refuses a state for a numeric unit, and a number that its unit cannot have.
fn check_numbers(machine: &Machine, clamps: &[u8], numbers: &[(usize, f64)]) -> Result<()> {
    let mut held = machine.units().iter().zip(clamps).filter(|(_, cell)| **cell != UNKNOWN);
    if let Some((unit, _)) = held.find(|(unit, _)| unit.kind().is_numeric()) {
        return Err(Error::invalid(format!(
            "unit {:?} is {}; hold it at a number",
            unit.name,
            unit.kind()
        )));
    }
    let mut known = HashMap::new();
    for &(unit, number) in numbers {
        let Some(own) = machine.units().get(unit).filter(|own| own.kind().is_numeric()) else {
            return Err(Error::invalid(format!("there is no numeric unit {unit}")));
        };
        let (name, is_whole) = (&own.name, own.kind().is_continuous() || number.fract() == 0.0);
        if !is_whole || !machine.conditional(unit).log_measure(number).is_finite() {
            return Err(Error::invalid(format!(
                "unit {name:?} is {}, and cannot be {number:?}",
                own.kind()
            )));
        } else if *known.entry(unit).or_insert(number) != number {
            return Err(Error::invalid(format!("unit {name:?} is given two values; keep one")));
        }
    }
    Ok(())
}
