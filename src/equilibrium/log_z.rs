//! Log Z of a machine with any number of wells.
//!
//! AIS from one reference distribution fails where the path crosses a first-order transition: runs
//! miss a well, or enter it too late. So chains first explore the machine. If they find wells, and
//! mix between them, Z is that of the heaviest well, by AIS from the well's own rates, over the
//! share of their draws that lie in it.

use super::adaptation::Adaptation;
use super::ais::{self, Ais, Region, Route};
use super::drawing;
use super::wells::{Mixture, coarse, profiles};
use crate::chains::{self, ReferenceDistribution};
use crate::machine::Component;
use crate::run::Budget;
use crate::vector::add_multiple;
use crate::{Device, Error, Machine, Observer, Result, States, seed};
use itertools::Itertools;

/// An estimate with a larger standard error has not converged: one run may outweigh all others.
pub const LARGEST_LOG_Z_ERROR: f64 = 0.5;

/// The share of the budget for exploring, and the most work that it gets.
const EXPLORING: (f64, f64) = (0.4, super::FULL_EFFORT);
/// A machine whose sweep takes less work than this is explored with tempering if need be, and tries
/// every route for so much work each.
const SMALL_SWEEP: f64 = 1e5;
const PILOT_WORK: f64 = 2e8;
/// A larger one is explored for so many sweeps of a batch, unless a move helps.
const PATIENCE: f64 = 1500.0;
/// The draws that are made at first, and the most that count a well's share.
const DRAWS: (usize, usize) = (4096, 262_144);
/// A well with a smaller share of the draws is not annealed to.
const LEAST_SHARE: f64 = 0.01;

/// The steps and the runs are chosen as the estimate goes on, unless they are given.
#[derive(Clone)]
pub(crate) struct LogZDemand<'a> {
    /// Data, with a cell for every unit, to start from where chains cannot give fair draws.
    pub rows: Option<&'a States>,
    pub steps: Option<usize>,
    pub chains: Option<usize>,
    pub budget: Budget,
    pub seed: u64,
    pub device: Device,
}

/// Estimates log Z with ever larger runs, until the error is small for the work spent.
pub(super) fn unconstrained_log_z(
    machine: &Machine,
    demand: LogZDemand,
    observer: &dyn Observer,
) -> Result<Ais> {
    let LogZDemand { rows, steps, chains, mut budget, seed, device } = demand;
    let graph = machine.graph();
    let settings = ais::Settings { steps, chains, seed, device };
    // Base rates say nothing of numeric units.
    let rates = |rows| match ReferenceDistribution::of(machine).filter(|_| graph.is_discrete()) {
        Some(rates) => Ok(rates),
        None => ais::measured_rates(machine, rows, settings),
    };
    if steps.is_some() {
        let route = Route { reference: rates(rows)?, starts: rows.cloned(), region: None };
        return ais::estimate(machine, &route, settings, &mut budget, observer);
    }

    let (sweep_work, exploring) =
        (chains::sweep_work_of(machine), budget.part(EXPLORING.0).at_most(EXPLORING.1));
    let is_small = sweep_work <= SMALL_SWEEP;
    let patience = if is_small { exploring.work_left(0.1) } else { PATIENCE * sweep_work };
    let mut explored =
        Adaptation::new(machine, DRAWS.0, exploring, (device, seed::derive(seed, 7)), observer)?;
    explored.by_moves(patience, 0.7)?;
    if is_small && explored.may_temper(0.3) {
        explored.by_tempering(None, 0.3)?;
    }
    let mut routes = Vec::from_iter(heaviest_well(&mut explored, observer)?);
    budget.spend(explored.budget.spent());
    // Reverse runs show what forward ones missed only if they start in every well. Chains that did not
    // mix may overstate the error, so a large machine has them only where it is known to have wells,
    // or has numeric units, which may leave it no move to show that.
    let has_wells = !explored.sampler.chosen_moves().is_empty()
        || (!graph.is_discrete() && !explored.round.converged);
    let Adaptation { round, least_log_z, .. } = explored;
    let starts = match round.converged || (rows.is_none() && (is_small || has_wells)) {
        true => Some(&round.draws),
        false => rows,
    };
    let route = |reference| Route { reference, starts: starts.cloned(), region: None };
    if routes.is_empty() {
        routes.push(route(rates(rows.or(starts))?));
    }
    // A well that is far from the base rates fills too late to be found from them.
    if is_small || (has_wells && routes[0].region.is_none()) {
        routes.push(route(ReferenceDistribution::with_base_rates(machine, &graph.even_chances())));
    }

    let mut estimates: Vec<Ais> = Vec::new();
    for (number, route) in (0..).zip(&routes).filter(|_| routes.len() > 1) {
        let mut pilot = Budget::new((budget.work_left(1.0) / 4.0).min(PILOT_WORK), None);
        let settings = ais::Settings { seed: seed::derive(seed, number), ..settings };
        match ais::estimate(machine, route, settings, &mut pilot, observer) {
            Err(Error::Interrupted) => break,
            estimate => estimates.push(estimate?),
        }
        budget.spend(pilot.spent());
    }
    let route = best(&estimates).unwrap_or(0);
    if estimates.get(route).is_none_or(|pilot| pilot.error > 0.02) {
        match ais::estimate(machine, &routes[route], settings, &mut budget, observer) {
            Err(Error::Interrupted) => {}
            estimate => estimates.push(estimate?),
        }
    }
    // A pilot that was cut short and lucky must not stand for the long run of its own route.
    if estimates.len() > routes.len() {
        estimates.swap_remove(route);
    }
    let ais = estimates[best(&estimates).ok_or(Error::Interrupted)?];
    // No estimate of Z is e⁵ times too large more than once in 150, so the runs missed a well.
    Ok(match least_log_z - ais.log_z {
        excess if excess > 5.0 + 3.0 * ais.error => {
            Ais { log_z: least_log_z, error: ais.error.max(4.0 * LARGEST_LOG_Z_ERROR), ..ais }
        }
        _ => ais,
    })
}

/// The most precise estimate of those that no other is clearly above, since a run that misses a
/// well is too low.
fn best(estimates: &[Ais]) -> Option<usize> {
    let is_low = |own: &Ais| {
        estimates.iter().any(|other| other.log_z - own.log_z > 4.0 * own.error.hypot(other.error))
    };
    let sound = (0..estimates.len()).filter(|&at| !is_low(&estimates[at]));
    sound.min_by(|&a, &b| estimates[a].error.total_cmp(&estimates[b].error))
}

/// The route to the well with the most draws, if the chains needed moves in order to mix, and did.
fn heaviest_well(explored: &mut Adaptation, observer: &dyn Observer) -> Result<Option<Route>> {
    let Adaptation { sampler, round, budget, .. } = explored;
    if !round.converged || sampler.chosen_moves().is_empty() {
        return Ok(None);
    }
    let (machine, graph) = (sampler.machine, sampler.machine.graph());
    let units = graph.discrete();
    let slots = graph.slots_of(&units);
    let wells = coarse(&profiles(&mut *sampler.ladder.chains, &slots)?, &slots, 64);
    let mixture = Mixture::new(graph, &units, wells);
    let wells_of =
        |draws: &States| mixture.nearest(draws).into_iter().map(|(well, _)| well).collect_vec();
    let mut members = wells_of(&round.draws);
    let counts = (0..mixture.components().len())
        .map(|own| members.iter().filter(|&&well| well == own).count());
    let (well, count) =
        counts.enumerate().max_by_key(|&(_, count)| count).expect("there is a well");
    let share = count as f64 / members.len() as f64;
    if share < LEAST_SHARE {
        return Ok(None);
    }
    let starts = round.draws.picked(members.iter().positions(|&own| own == well));

    // Where a choice among near equals fell on the luckiest, its count is too high. So the share is
    // counted on new draws, as many as are worth their work.
    let (width, spacing) = (sampler.ladder.width(), round.spacing);
    let draw_work = spacing as f64 * sampler.step_work() / width as f64 + mixture.work();
    let most = (budget.work_left(1.0) / draw_work) as usize;
    let variance = |draws: usize| (1.0 - share) / share * round.mixing.of_draws / draws as f64;
    let mut count = 4 * width;
    while count < most.min(DRAWS.1)
        && variance(count).sqrt() > ais::accepted_error(count as f64 * draw_work)
    {
        count += count / 4;
    }
    members.clear();
    while members.len() < count && share < 1.0 {
        let mut draws = States::default();
        drawing::extend(&mut draws, sampler, spacing, 4 * width, observer)?;
        if draws.len() < 4 * width {
            return Err(Error::Interrupted);
        }
        members.extend(wells_of(&draws));
        budget.spend(draws.len() as f64 * draw_work);
    }
    let (share, error) = match members.iter().filter(|&&own| own == well).count() {
        _ if members.is_empty() => (1.0, 1.0 / round.draws.len() as f64),
        0 => return Ok(None),
        count => (count as f64 / members.len() as f64, variance(members.len()).sqrt()),
    };

    // One more draw, at even odds, keeps every rate away from 0 and 1.
    let mut rates = graph.even_rates();
    (0..starts.len())
        .for_each(|state| add_multiple(&mut rates, 1.0, &machine.rates_at(&starts.numbers(state))));
    rates.iter_mut().for_each(|sum| *sum /= starts.len() as f64 + 1.0);
    let wells: Vec<Component> = mixture.components().into();
    let region = Region { wells, well, share, error };
    Ok(Some(Route {
        reference: ReferenceDistribution::matching(machine, &rates),
        starts: Some(starts),
        region: Some(region),
    }))
}
