//! Doubles the thinning, the sweeps between two draws, until overdispersed chains have mixed. If
//! they stick, it goes on with parallel tempering.

use super::mixing::{HALF, Mixing, SplitChains};
use super::{Demand, Method, Samples, Tempering, drawing};
use crate::chains::{self, BATCH, ReferenceDistribution, Setup};
use crate::run::Budget;
use crate::statistics::largest;
use crate::{Machine, Observer, Result};

/// The work, at an effort of 1, after which chains that have not mixed are given up on.
pub(crate) const FULL_EFFORT: f64 = 4e10;

/// Tempering toward the data's base rates keeps a large machine's ladder short, but hides a well
/// that is far from them. So if that or the uniform distribution fails, the other is tried.
pub(super) fn draw(machine: &Machine, demand: Demand, observer: &dyn Observer) -> Result<Samples> {
    let Some(rates) = ReferenceDistribution::of(machine) else {
        return draw_with(None, machine, demand, observer);
    };
    let [first, second] =
        if machine.graph().hidden().is_empty() { [None, Some(rates)] } else { [Some(rates), None] };
    let demand = Demand { effort: demand.effort / 2.0, ..demand };
    let samples = draw_with(first, machine, demand, observer)?;
    if samples.converged
        || samples.method == Method::Sweeps
        || observer.stops("tempering", 0.5, None)
    {
        return Ok(samples);
    }
    let others = draw_with(second, machine, demand, observer)?;
    Ok(if others.converged && others.states.len() >= demand.fewest { others } else { samples })
}

fn draw_with(
    reference: Option<ReferenceDistribution>,
    machine: &Machine,
    demand: Demand,
    observer: &dyn Observer,
) -> Result<Samples> {
    let sweep_work = chains::sweep_work(machine.graph());
    let mut budget = Budget::new(FULL_EFFORT * demand.effort, None);
    let setup = Setup { seed: demand.seed, reference, device: demand.device, ..Setup::default() };
    let mut ladder = Tempering::dispersed(machine, demand.clamps, &setup)?;
    let (mut thinning, mut mixing, mut converged) = (1, Mixing::UNSEEN, false);
    while let Some(seen) = measure(machine, &mut ladder, thinning, &mut budget, observer)? {
        mixing = seen;
        let plain = ladder.rungs() == 1;
        let stuck = thinning >= 128 || (thinning >= 16 && mixing.slowest > 6.0);
        let temper = demand.method.map_or(stuck, |method| method == Method::Tempering);
        let trusted = match plain {
            true => demand.method != Some(Method::Tempering),
            false => ladder.renewed_share() > 0.98,
        };
        converged = trusted && mixing.is_good();
        if converged || !budget.affords((4 * HALF * thinning) as f64 * ladder.work(sweep_work)) {
            break;
        }
        if plain && temper && machine.units().len() <= 100_000 {
            ladder.add_rungs(BATCH, 0.2 / largest(&machine.typical_fields()))?;
            thinning = 1;
        } else {
            ladder.respace()?;
            thinning *= 2;
        }
    }

    let sweeps = budget.allowance() / ladder.work(sweep_work);
    let affordable = (sweeps / (2.0 * thinning as f64) * ladder.width() as f64) as usize;
    let count = affordable.clamp(demand.fewest, demand.count);
    let draws = count.div_ceil(ladder.width());
    let (states, lag);
    if converged {
        thinning *= 2;
        states = drawing::in_parts(machine, &setup, &mut ladder, thinning, count, observer)?;
        lag = mixing.slowest.min(draws as f64).max(1.0);
    } else {
        thinning = thinning.min((sweeps / 4.0 / draws as f64) as usize).max(1);
        states = drawing::collect(&mut ladder, thinning, count, observer)?;
        lag = draws.max(1) as f64;
    }
    Ok(Samples {
        method: if ladder.rungs() == 1 { Method::Sweeps } else { Method::Tempering },
        converged,
        r_hat: mixing.r_hat(),
        effective: states.len() as f64 / lag,
        spacing: thinning,
        states,
    })
}

/// How well the chains mix at this thinning, unless the observer stops them.
fn measure(
    machine: &Machine,
    ladder: &mut Tempering,
    thinning: usize,
    budget: &mut Budget,
    observer: &dyn Observer,
) -> Result<Option<Mixing>> {
    let stage = if ladder.rungs() == 1 { "mixing" } else { "tempering" };
    let work = thinning as f64 * ladder.work(chains::sweep_work(machine.graph()));
    let mut halves = SplitChains::new(ladder.width(), machine.graph());
    for _ in 0..2 * HALF {
        ladder.advance(thinning)?;
        halves.record(&ladder.cold_states()?, &ladder.chains.energies()?);
        budget.spend(work);
        if budget.report(observer, stage, None) {
            return Ok(None);
        }
    }
    Ok(Some(halves.mixing(100.0 * machine.energy_rounding())))
}
