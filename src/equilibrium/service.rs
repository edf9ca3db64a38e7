//! Draws of a machine, free or clamped, with a verdict.

use super::adaptation::Adaptation;
use super::moves::Move;
use super::{constrained, drawing};
use crate::chains::ReferenceDistribution;
use crate::exact::{self, Plan};
use crate::machine::{Component, completed};
use crate::run::Budget;
use crate::states::MAX_CELLS;
use crate::{Device, Error, Machine, Observer, Result, States, UNKNOWN};

/// The work, at an effort of 1, after which chains that have not mixed are given up on.
pub(crate) const FULL_EFFORT: f64 = 6e10;
/// The shares of the budget by which the first try of tempering ends, and any last try. The rest is
/// for the draws.
const SHARES: [f64; 2] = [0.6, 0.85];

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
    /// Independent draws, by enumeration or elimination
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
    /// The moves that chains made between their sweeps.
    pub moves: Vec<Move>,
    /// Whether the draws are exact, or come from chains that passed every check of mixing.
    pub converged: bool,
    /// The worst split R-hat of the run that the draws come from, at their spacing, over the units,
    /// some pairs of them, the energy and the number of units on; 1 is ideal.
    pub r_hat: f64,
    /// The effective sample size of the slowest of the same, at least. Where chains did not
    /// converge, each counts as one draw, though perhaps of the wrong distribution.
    pub effective: f64,
    /// The thinning: sweeps between two draws of one chain.
    pub spacing: usize,
    /// The wells that chains were found in, of the free units, if they were surveyed.
    pub(crate) wells: Vec<Component>,
    pub(crate) work: f64,
}

/// Which draws are wanted.
#[derive(Clone)]
pub(crate) struct Demand<'a> {
    /// A cell for each unit: the state that it is held in, or [`UNKNOWN`](crate::UNKNOWN).
    pub clamps: &'a [u8],
    pub count: usize,
    /// Slow chains give only as many draws as the budget affords, down to this.
    pub fewest: usize,
    pub method: Option<Method>,
    pub budget: Budget,
    pub seed: u64,
    pub device: Device,
}

/// Draws states: exactly where that is cheap, and otherwise from chains that are checked.
pub(crate) fn draw(machine: &Machine, demand: Demand, observer: &dyn Observer) -> Result<Samples> {
    let count = demand.count;
    let units = machine.units().len();
    if count.saturating_mul(units.max(8)) > MAX_CELLS {
        return Err(Error::invalid(format!(
            "{count} samples of {units} units do not fit in memory; draw at most {} at a time",
            MAX_CELLS / units.max(8)
        )));
    }
    demand.device.check()?;
    let Some((states, work)) = exactly(machine, &demand, observer)? else {
        return by_chains(machine, demand, observer);
    };
    Ok(Samples {
        effective: states.len() as f64,
        states,
        method: Method::Exact,
        moves: Vec::new(),
        converged: true,
        r_hat: 1.0,
        spacing: 0,
        wells: Vec::new(),
        work,
    })
}

/// Exact draws and their work, if they are cheap or were asked for.
fn exactly(
    machine: &Machine,
    demand: &Demand,
    observer: &dyn Observer,
) -> Result<Option<(States, f64)>> {
    let Demand { clamps, count, method, seed, .. } = *demand;
    let (asked, limit) =
        (method == Some(Method::Exact), exact::CHEAP.min(demand.budget.work_left(0.25)));
    if method.is_some() && !asked && clamps.contains(&UNKNOWN) {
        return Ok(None);
    }
    if !machine.factors().is_empty() {
        let Some(sum) = exact::feasible_sum(machine, clamps, (asked, limit), observer)? else {
            return Ok(None);
        };
        return Ok(Some((sum.draw(count, seed, observer)?, sum.work())));
    }
    let plan = match asked {
        true => Some(exact::feasible_plan(machine.graph(), clamps)?),
        false => Plan::new(machine.graph(), clamps, limit),
    };
    plan.map(|plan| Ok((plan.draw(machine, clamps, count, seed, observer)?, plan.work())))
        .transpose()
}

/// Draws from chains on the machine that the clamps leave.
pub(super) fn by_chains(
    machine: &Machine,
    demand: Demand,
    observer: &dyn Observer,
) -> Result<Samples> {
    let clamps = demand.clamps;
    if clamps.iter().any(|&cell| cell != UNKNOWN) {
        let smaller = machine.conditioned(clamps)?;
        let free = Demand { clamps: &exact::all_free(smaller.graph()), ..demand };
        let samples = by_chains(&*smaller.lowered()?, free, observer)?;
        return Ok(Samples { states: completed(clamps, &samples.states), ..samples });
    }
    match machine.has_hard_factors() {
        true => constrained::draw(machine, demand, observer),
        false => collected(&mut adapted(machine, demand.clone(), observer)?, demand, observer),
    }
}

/// Chains that have been given what they need in order to mix, as far as the budget goes.
pub(super) fn adapted<'a>(
    machine: &'a Machine,
    demand: Demand,
    observer: &'a dyn Observer,
) -> Result<Adaptation<'a>> {
    let Demand { count, method, budget, seed, device, .. } = demand;
    let mut chains = Adaptation::new(machine, count, budget, (device, seed), observer)?;
    match method {
        Some(Method::Sweeps) => chains.by_sweeps(SHARES[1])?,
        Some(_) => {}
        None => chains.by_moves(chains.budget.work_left(0.25), SHARES[1])?,
    }
    chains.wells = chains.sampler.moves.wells().to_vec();
    // Tempering toward the data's base rates keeps a large machine's ladder short, but hides a well
    // that is far from them. So if that or the uniform distribution fails, the other is tried.
    let mut references = vec![None];
    references.extend(ReferenceDistribution::of(machine).map(Some));
    if !machine.graph().hidden().is_empty() {
        references.reverse();
    }
    let shares = &SHARES[SHARES.len() - references.len()..];
    for (place, (reference, &share)) in references.into_iter().zip(shares).enumerate() {
        let asked = method == Some(Method::Tempering);
        if (asked && place == 0) || (method != Some(Method::Sweeps) && chains.may_temper(share)) {
            chains.by_tempering(reference, share)?;
        }
    }
    Ok(chains)
}

/// The draws of such chains.
pub(super) fn collected(
    chains: &mut Adaptation,
    demand: Demand,
    observer: &dyn Observer,
) -> Result<Samples> {
    let Demand { count, fewest, seed, .. } = demand;
    let width = chains.sampler.ladder.width();
    let draw_work = chains.round.spacing as f64 * chains.sampler.step_work() / width as f64;
    let affordable = (chains.budget.work_left(1.25) / draw_work) as usize;
    let count = chains.round.draws.len().saturating_add(affordable).clamp(fewest, count);
    if !chains.round.converged && count > chains.round.draws.len() {
        chains.thin_for(count)?;
    }
    let Adaptation { sampler, round, budget, wells, .. } = chains;
    let mut states = States::from_rows(round.draws.width(), round.draws.rows().take(count));
    let extra = (count - states.len()) as f64 * draw_work;
    drawing::extend_in_parts(&mut states, sampler, round.spacing, count, seed, observer)?;
    let of_each_chain = states.len().div_ceil(width).max(1) as f64;
    let lag =
        if round.converged { round.mixing.of_draws.min(of_each_chain) } else { of_each_chain };
    Ok(Samples {
        method: if sampler.ladder.rungs() == 1 { Method::Sweeps } else { Method::Tempering },
        moves: sampler.chosen_moves().into(),
        converged: round.converged,
        r_hat: round.mixing.r_hat(),
        effective: states.len() as f64 / lag,
        spacing: round.spacing * sampler.sweeps(),
        states,
        wells: std::mem::take(wells),
        work: budget.spent() + extra,
    })
}
