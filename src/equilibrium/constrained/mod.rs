//! Draws and log Z over the feasible states of a machine with factors.
//!
//! Chains run on a relaxation, in which a hard factor costs a penalty for each unit of its violation.
//! Its feasible states keep their energies, so its feasible draws are draws of the machine, and Z is
//! its Z times their share. That holds for any penalties, which decide only the speed.

mod relaxation;
#[cfg(test)]
mod tests;

use super::adaptation::Adaptation;
use super::ais::Ais;
use super::chain_draws::{adapted, collected};
use super::log_z::unconstrained_log_z;
use super::{Demand, FULL_EFFORT, LARGEST_LOG_Z_ERROR, LogZDemand, Samples, drawing};
use crate::{Error, Machine, Observer, Result, States, exact, seed};
use relaxation::Relaxation;

/// Below this share of feasible draws the penalties rise. Below half of it, the check of mixing says
/// too little about those draws.
const LEAST_SHARE: f64 = 0.1;
/// Penalties that prove too weak at equilibrium are multiplied by this, at most so many times.
const RETRIES: (f64, u64) = (3.0, 8);
/// The fewest and the most draws that count the feasible share.
const DRAWS: (usize, usize) = (1024, 32_768);

/// Feasible draws from chains.
struct Feasible {
    samples: Samples,
    /// Their share of the relaxation's draws, and the standard error of its log.
    share: f64,
    error: f64,
}

/// Draws by chains, with no unit clamped.
pub(super) fn draw(machine: &Machine, demand: Demand, observer: &dyn Observer) -> Result<Samples> {
    Ok(feasible_draws(machine, demand, observer)?.0.samples)
}

pub(super) fn log_z(machine: &Machine, demand: LogZDemand, observer: &dyn Observer) -> Result<Ais> {
    let LogZDemand { mut budget, seed, device, .. } = demand.clone();
    let for_share = Demand {
        clamps: &exact::all_free(machine.graph()),
        count: DRAWS.1.min(200_000_000 / machine.units().len()).max(DRAWS.0),
        fewest: DRAWS.0,
        method: None,
        budget: budget.part(0.4).at_most(FULL_EFFORT),
        seed: seed::derive(seed, 8),
        device,
    };
    let (Feasible { samples, share, error }, relaxed) =
        feasible_draws(machine, for_share, observer)?;
    budget.spend(samples.work);
    let starts = States::from_rows(samples.states.width(), samples.states.rows().take(DRAWS.0));
    let demand = LogZDemand { rows: Some(&starts), budget: budget.part(1.0), ..demand };
    // A share from chains that did not mix could be anything.
    let error = if samples.converged { error } else { error.max(4.0 * LARGEST_LOG_Z_ERROR) };
    Ok(unconstrained_log_z(&relaxed, demand, observer)?.times(share.ln(), error))
}

/// The draws, and the relaxation that they came from.
fn feasible_draws(
    machine: &Machine,
    demand: Demand,
    observer: &dyn Observer,
) -> Result<(Feasible, Machine)> {
    let Demand { count, device, mut budget, .. } = demand.clone();
    let mut relaxation = Relaxation::tuned(machine, &mut budget, device, demand.seed, observer)?;
    let mut attempt = 0;
    loop {
        attempt += 1;
        let (relaxed, seed) = (relaxation.machine()?, seed::derive(demand.seed, attempt));
        let demand =
            Demand { count: count.max(DRAWS.0), budget: budget.part(1.0), seed, ..demand.clone() };
        let mut chains = adapted(&relaxed, demand.clone(), observer)?;
        let violations = relaxation.violations(&chains.round.draws);
        let is_interrupted = chains.budget.is_interrupted();
        let may_retry = attempt < RETRIES.1
            && !is_interrupted
            && chains.budget.work_left(1.0) > chains.budget.spent();
        if violations.feasible_share < LEAST_SHARE
            && may_retry
            && relaxation.tighten(&violations, RETRIES.0, f64::INFINITY)
        {
            budget.spend(chains.budget.spent());
            continue;
        }
        let found = match violations.feasible_share > 0.0 {
            true => filtered(&mut chains, &relaxation, demand, count, observer)?,
            false => None,
        };
        let Some(mut found) = found else {
            return Err(if is_interrupted {
                Error::Interrupted
            } else {
                none_found(machine, violations.most_broken())
            });
        };
        found.samples.work += budget.spent();
        drop(chains);
        return Ok((found, relaxed));
    }
}

/// Draws from the relaxation until `count` draws are feasible, or as many as the budget affords.
fn filtered(
    chains: &mut Adaptation,
    relaxation: &Relaxation,
    demand: Demand,
    count: usize,
    observer: &dyn Observer,
) -> Result<Option<Feasible>> {
    let Demand { fewest, seed, .. } = demand;
    let drawn = collected(chains, demand, observer)?;
    let (wanted, width) = (drawn.states.len().min(count), drawn.states.width());
    let (mut states, mut tried) = (States::filled(0, width, 0), 0);
    let (mut more, mut is_stopped) = (drawn.states.clone(), drawn.states.len() < fewest);
    let share = loop {
        tried += more.len();
        relaxation.keep_feasible(&more, &mut states);
        let share = states.len() as f64 / tried as f64;
        if states.len() >= wanted || share < LEAST_SHARE / 2.0 || is_stopped {
            break share;
        }
        let asked =
            ((1.1 * (wanted - states.len()) as f64 / share) as usize).min(wanted) + DRAWS.0 / 4;
        let (spacing, seed) = (chains.round.spacing, seed::derive(seed, tried as u64));
        more = States::filled(0, width, 0);
        drawing::extend_in_parts(&mut more, &mut chains.sampler, spacing, asked, seed, observer)?;
        is_stopped = more.len() < asked;
    };
    if states.is_empty() {
        return Ok(None);
    }
    let (worth, found) = (drawn.effective / drawn.states.len() as f64, states.len().min(wanted));
    let error = ((1.0 - share + 1.0 / tried as f64) / (worth * states.len() as f64)).sqrt();
    // Chains that have not converged repeat the few states that they found, as stuck ones do.
    let given = states.cycled_from(0).take(if is_stopped { found } else { wanted });
    let samples = Samples {
        states: States::from_rows(width, given),
        converged: drawn.converged && share >= LEAST_SHARE / 2.0,
        effective: worth * found as f64,
        work: drawn.work * tried as f64 / drawn.states.len() as f64,
        ..drawn
    };
    Ok(Some(Feasible { samples, share, error }))
}

fn none_found(machine: &Machine, factor: usize) -> Error {
    Error::invalid(format!(
        "the chains found no feasible state, and broke {} most often; there may be none, or too few \
         to sample: `anneal` searches harder for one",
        machine.factor_name(factor)
    ))
}
