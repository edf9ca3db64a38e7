//! From chains to the Boltzmann distribution: schedules, tempering, checks of mixing, annealed
//! importance sampling, and inference with some units clamped. Everything here works at T = 1, and
//! none of it knows which job is asking.

pub(crate) mod ais;
pub(crate) mod clamped;
mod drawing;
mod mixing;
mod schedule;
mod spacing;
mod tempering;
mod thinning;

pub(crate) use drawing::Drawing;
pub use schedule::Schedule;
pub(crate) use tempering::Tempering;
pub(crate) use thinning::FULL_EFFORT;

use crate::exact::{self, Plan};
use crate::states::MAX_CELLS;
use crate::{Device, Error, Machine, Observer, Result, States};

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
    /// The effective sample size of the slowest of the same, at least. Where chains did not
    /// converge, each counts as one draw, though perhaps of the wrong distribution.
    pub effective: f64,
    /// The thinning: sweeps between two draws of one chain.
    pub spacing: usize,
}

/// Which draws are wanted.
#[derive(Clone, Copy)]
pub(crate) struct Demand<'a> {
    /// A cell for each unit: the state that it is held in, or [`UNKNOWN`](crate::UNKNOWN).
    pub clamps: &'a [u8],
    pub count: usize,
    /// Slow chains give only as many draws as the effort affords, down to this.
    pub fewest: usize,
    pub method: Option<Method>,
    /// Multiplies [`FULL_EFFORT`].
    pub effort: f64,
    pub seed: u64,
    pub device: Device,
}

/// Draws states: exactly where that is cheap, and otherwise from chains that are checked.
pub(crate) fn draw(machine: &Machine, demand: Demand, observer: &dyn Observer) -> Result<Samples> {
    let Demand { clamps, count, .. } = demand;
    let units = machine.units().len();
    if count.saturating_mul(units.max(8)) > MAX_CELLS {
        return Err(Error::invalid(format!(
            "{count} samples of {units} units do not fit in memory; draw at most {} at a time",
            MAX_CELLS / units.max(8)
        )));
    }
    if demand.effort.is_nan() || demand.effort <= 0.0 {
        return Err(Error::invalid("the effort must be above 0"));
    }
    demand.device.check()?;
    let plan = match demand.method {
        None => Plan::new(machine.graph(), clamps, exact::CHEAP / 8.0),
        Some(Method::Exact) => Some(exact::feasible_plan(machine.graph(), clamps)?),
        Some(_) => None,
    };
    let Some(plan) = plan else { return thinning::draw(machine, demand, observer) };
    Ok(Samples {
        states: plan.draw(machine, clamps, count, demand.seed, observer)?,
        method: Method::Exact,
        converged: true,
        r_hat: 1.0,
        effective: count as f64,
        spacing: 0,
    })
}
