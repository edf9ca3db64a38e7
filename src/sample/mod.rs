//! Draws from `P(x) ∝ exp(−E(x)/T)`, with no burn-in to choose.
//!
//! A small machine is enumerated. Otherwise chains start far apart and double the sweeps between
//! draws until they cannot be told from each other; if they stick, they go on with tempering.

mod drawing;
mod ladder;
mod mixing;
mod reconstruct;
mod spacing;
#[cfg(test)]
mod tests;

pub(crate) use drawing::Drawing;
pub(crate) use ladder::Ladder;
pub use reconstruct::reconstruct;
pub(crate) use spacing::{FULL_EFFORT, dispersed};

use crate::exact::{self, Plan};
use crate::states::MAX_CELLS;
use crate::{Device, Error, Machine, Observer, Result, States, Temperature};
use spacing::by_chains;

/// What to draw.
#[derive(Clone, Debug)]
pub struct Settings {
    /// How many states.
    pub count: usize,
    /// At 0, all ground states are equally likely.
    pub temperature: Option<Temperature>,
    /// Units to hold, each with its state.
    pub clamps: Vec<(usize, u8)>,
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
        let (temperature, clamps, device) = Default::default();
        Self { count: 1000, temperature, clamps, method: None, effort: 1.0, seed: 0, device }
    }
}

/// How states are drawn.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    serde::Serialize,
    strum::Display,
    strum::EnumMessage,
    strum::EnumString,
    strum::VariantArray,
)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Independent draws by enumeration
    Exact,
    /// Plain heat-bath sweeps
    Sweeps,
    /// Heat-bath sweeps with parallel tempering
    Tempering,
}

/// States, and how far they can be trusted.
#[derive(Clone, Debug)]
pub struct Samples {
    /// One row of all units, hidden ones too, for each draw.
    pub states: States,
    /// How they were drawn.
    pub method: Method,
    /// Whether the draws are exact, or come from chains that passed every check of mixing.
    pub converged: bool,
    /// The worst split R-hat over the units, the energy and the number of units on; 1 is ideal.
    pub r_hat: f64,
    /// How many independent draws these are worth, at least, for the slowest of the same. Where
    /// chains did not converge, each counts as one draw, though perhaps of the wrong distribution.
    pub effective: f64,
    /// Sweeps between two draws of one chain.
    pub spacing: usize,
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
    sample_affordable(machine, settings, settings.count, observer)
}

/// Like [`sample`], but slow chains give only as many states as the effort affords, down to `fewest`.
pub(crate) fn sample_affordable(
    machine: &Machine,
    settings: &Settings,
    fewest: usize,
    observer: &dyn Observer,
) -> Result<Samples> {
    let (count, units) = (settings.count, machine.units().len());
    if count.saturating_mul(units.max(8)) > MAX_CELLS {
        return Err(Error::invalid(format!(
            "{count} samples of {units} units do not fit in memory; draw at most {} at a time",
            MAX_CELLS / units.max(8)
        )));
    }
    if settings.effort.is_nan() || settings.effort <= 0.0 {
        return Err(Error::invalid("the effort must be above 0"));
    }
    settings.device.check()?;
    let clamps = machine.row_with(&settings.clamps)?;
    let machine = &match settings.temperature.unwrap_or(machine.origin.temperature).value() {
        // So cold that only ground states count, yet not so cold that rounding tells them apart.
        0.0 => machine.scaled((1e-4 / machine.energy_rounding()).min(1e300))?,
        _ => machine.at_temperature(settings.temperature)?.into_owned(),
    };
    let plan = match settings.method {
        None => Plan::new(machine.graph(), &clamps, exact::CHEAP / 8.0),
        Some(Method::Exact) => Some(exact::feasible_plan(machine.graph(), &clamps)?),
        Some(_) => None,
    };
    let Some(plan) = plan else {
        return settings.device.run(|| by_chains(machine, &clamps, settings, fewest, observer));
    };
    let states = plan.draw(machine, &clamps, count, settings.seed, observer)?;
    Ok(Samples {
        states,
        method: Method::Exact,
        converged: true,
        r_hat: 1.0,
        effective: count as f64,
        spacing: 0,
    })
}
