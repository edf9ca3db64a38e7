//! Draws from chains, of a machine without hard factors or clamps.

use super::adaptation::Adaptation;
use super::{Demand, Method, Samples, drawing};
use crate::chains::ReferenceDistribution;
use crate::{Machine, Observer, Result};

/// The shares of the budget by which the first try of tempering ends, and any last try. The rest is
/// for the draws.
const SHARES: [f64; 2] = [0.6, 0.85];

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
    let mut states = round.draws.picked(0..count.min(round.draws.len()));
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
