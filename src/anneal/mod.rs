//! The search for low energy.
//!
//! Units that can be decided exactly are taken out, and what is left is enumerated if it is tiny.
//! Otherwise populations are cooled again and again, each more slowly than the last, and their best
//! states are mixed with each other and walked from.

mod folding;
mod harvest;
mod hurried;
mod limits;
mod population;
mod reads;
mod recombination;
mod reduction;
mod schedule;
mod search;
mod searches;
mod tabu;
#[cfg(test)]
mod tests;

pub use limits::Candidate;
pub(crate) use reads::Reading;
pub use reads::Reads;
pub use schedule::schedule_for;
pub(crate) use searches::Searches;

use crate::chains::{self, BATCH, Device};
use crate::exact::{self, Plan};
use crate::states::MAX_CELLS;
use crate::{Error, Machine, Observer, Result, States};
use folding::Folding;
use harvest::Harvest;
use limits::Limits;
use population::Breeder;
use reduction::Reduction;
use schedule::BetaRange;
use search::search;
use std::borrow::Cow;
use std::time::Duration;

/// The most work that a search gets unasked.
const USUAL_WORK: f64 = 4e9;
/// A target is worth this many times that, but one that cannot be reached must not run for ever.
const PATIENCE_FOR_TARGET: f64 = 30.0;
/// Plain reads are held this many cells at a time, so that memory does not grow with their number.
const CELLS_AT_ONCE: usize = 200_000_000;

/// How to search. With nothing set, the effort follows from the problem's size.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Settings {
    /// Search this long.
    pub time: Option<Duration>,
    /// Stop on reaching this objective, in the machine's own [`Sense`](crate::machine::Sense).
    pub target: Option<f64>,
    /// Run plain independent anneals of exactly this length; 1,000 if only `reads` is set.
    pub sweeps: Option<usize>,
    /// The number of plain anneals; 64 if only `sweeps` is set.
    pub reads: Option<usize>,
    /// How many distinct states to give, if more than the best.
    pub keep: Option<usize>,
    /// A state to begin from, which may leave out some units.
    pub start: Vec<(usize, u8)>,
    /// Units to hold, each with its state.
    pub clamps: Vec<(usize, u8)>,
    /// Without a time, the same seed gives the same state.
    pub seed: u64,
    /// Where chains run.
    pub device: Device,
}

/// The best state found.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Solution {
    /// One state for each unit.
    pub state: Vec<u8>,
    /// Its energy, recomputed in f64.
    pub energy: f64,
    /// Its value in the user's own terms.
    pub objective: f64,
    /// Whether it keeps every hard clause. If not, it is no solution.
    pub feasible: bool,
    /// Whether it is proved to be the lowest.
    pub exact: bool,
    /// Whether it meets the target, if there was one.
    pub reached_target: Option<bool>,
    /// The next best distinct states that were seen, and that keep every hard clause.
    pub others: Vec<Candidate>,
    /// The energy that each independent run, or plain read, reached by itself.
    pub run_energies: Vec<f64>,
    /// How many of those are the best.
    pub hits: usize,
    /// The seconds at which each better objective was found, with that objective.
    pub history: Vec<(f64, f64)>,
    /// Sweeps, summed over all chains.
    pub sweeps: u64,
}

/// Searches for the lowest energy. If the observer stops it, the best state so far is returned.
///
/// ```
/// use heatbath::machine::{Builder, Spelling, Unit};
/// use heatbath::{Silent, anneal};
///
/// // A ring of odd length, in which neighbours want to differ: one pair must lose.
/// let mut ring = Builder::new(Unit::numbered(101, &Spelling::spins()));
/// for unit in 0..101 {
///     ring.add(&[unit, (unit + 1) % 101], -1.0);
/// }
/// let best = anneal::anneal(&ring.build()?, &anneal::Settings::default(), &Silent)?;
/// assert_eq!(best.energy, -99.0);
/// # Ok::<(), heatbath::Error>(())
/// ```
pub fn anneal(machine: &Machine, settings: &Settings, observer: &dyn Observer) -> Result<Solution> {
    match observer
        .workers()
        .filter(|_| settings.time.is_some() && settings.sweeps.or(settings.reads).is_none())
    {
        Some(workers) => Searches { machine: Cow::Borrowed(machine), settings: settings.clone() }
            .best(workers.count(), observer),
        None => settings.device.run(|| best_solution(machine, settings, observer)),
    }
}

fn best_solution(
    machine: &Machine,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<Solution> {
    let keep = settings.keep.unwrap_or(1);
    if [settings.sweeps, settings.reads, settings.keep].contains(&Some(0))
        || settings.target.is_some_and(f64::is_nan)
    {
        return Err(Error::invalid(
            "sweeps, reads and states to keep must be at least 1, and a target must be a number",
        ));
    }
    if keep.saturating_mul(machine.units().len() + 64) > MAX_CELLS / 4 {
        return Err(Error::invalid(format!("{keep} states do not fit in memory; keep fewer")));
    }
    let limits = &mut Limits::new(machine, settings, observer);
    let start =
        (!settings.start.is_empty()).then(|| machine.row_with(&settings.start)).transpose()?;
    let (mut harvest, exact) = if settings.clamps.is_empty() {
        solve(machine, start, settings, limits)?
    } else {
        let folding = Folding::holding(&machine.row_with(&settings.clamps)?);
        let (mut harvest, exact) = solve(
            &folding.fold(machine)?,
            start.map(|start| folding.project(&start)),
            settings,
            limits,
        )?;
        harvest.states.iter_mut().for_each(|found| found.state = folding.unfold(&found.state));
        (harvest, exact)
    };
    harvest.states.iter_mut().for_each(|found| found.energy = machine.energy(&found.state));
    let hits = harvest.hits(limits);
    let Candidate { state, energy } = harvest.states.remove(0);
    limits.note(energy);
    let is_feasible = |energy: f64| {
        machine
            .origin
            .hard_cost
            .is_none_or(|cost| energy < cost - 2.0 * machine.energy_rounding().min(0.1))
    };
    harvest.states.retain(|found| is_feasible(found.energy));
    Ok(Solution {
        state,
        energy,
        objective: machine.origin.sense.convert(energy),
        feasible: is_feasible(energy),
        exact,
        reached_target: settings.target.map(|_| limits.meets_target(energy) && is_feasible(energy)),
        others: harvest.states,
        run_energies: harvest.run_energies,
        hits,
        history: std::mem::take(&mut limits.history),
        sweeps: limits.sweeps,
    })
}

/// The best states of a machine with nothing clamped, and whether they are proved to be so.
fn solve(
    machine: &Machine,
    start: Option<Vec<u8>>,
    settings: &Settings,
    limits: &mut Limits,
) -> Result<(Harvest, bool)> {
    let keep = settings.keep.unwrap_or(1);
    if settings.sweeps.or(settings.reads).is_some() {
        return Ok((plain_reads(machine, start.as_deref(), settings, limits)?, false));
    }
    if hurried::is_needed(machine, limits) {
        let found = hurried::descend(machine, start.as_deref(), limits);
        let mut harvest = Harvest { run_energies: vec![found.energy], states: vec![found] };
        harvest.add_neighbours(machine, keep, limits);
        return Ok((harvest, false));
    }
    // A reduction keeps the best state, but not the next best.
    let reducible = keep == 1 && !limits.is_short_for(200.0 * machine.weights().len() as f64, 0.2);
    let reduction = reducible.then(|| Reduction::of(machine)).transpose()?.flatten();
    let core = reduction.as_ref().map_or(machine, |reduction| &reduction.core);
    let free = exact::all_free(core.graph());
    let open_ended = settings.time.is_some() || settings.target.is_some();
    let limit = if open_ended { 4e6 } else { exact::CHEAP / 64.0 };
    let plan = Plan::listing_all(core.graph(), &free, limit);
    let mut harvest = match &plan {
        Some(plan) => {
            let states = plan
                .lowest_states(core, &free, keep)
                .into_iter()
                .map(|state| Candidate::of(core, state));
            Harvest { states: states.collect(), run_energies: Vec::new() }
        }
        None => {
            let sweep_work = chains::sweep_work(core.graph());
            let usual =
                (100.0 * free.len() as f64 * sweep_work).min(USUAL_WORK).max(500.0 * sweep_work);
            limits.allowance = if settings.target.is_some() {
                PATIENCE_FOR_TARGET * usual.max(USUAL_WORK / 10.0)
            } else {
                usual
            };
            let start = start.map(|start| {
                reduction.as_ref().map_or(start.clone(), |reduction| reduction.project(&start))
            });
            let mut harvest = search(core, start.as_deref(), keep, open_ended, limits)?;
            harvest.add_neighbours(core, keep, limits);
            harvest
        }
    };

    if let Some(reduction) = &reduction {
        harvest.states.iter_mut().for_each(|found| found.state = reduction.lift(&found.state));
    }
    Ok((harvest, plan.is_some()))
}

fn plain_reads(
    machine: &Machine,
    start: Option<&[u8]>,
    settings: &Settings,
    limits: &mut Limits,
) -> Result<Harvest> {
    let (keep, units, mut harvest) =
        (settings.keep.unwrap_or(1), machine.units().len(), Harvest::default());
    if let Some(start) = start {
        let settled = Breeder::new(machine, limits.device, limits).settled(start, limits);
        harvest.gather(vec![settled], keep, limits);
    }
    let range = BetaRange::from_weights(machine);
    let range = if start.is_some() { range.colder_half() } else { range };
    let reads = Reads {
        starts: States::from_rows(units, start),
        cycle_starts: start.is_some(),
        seed: settings.seed,
        device: settings.device,
        ..Reads::new(
            settings.reads.unwrap_or(BATCH),
            range.schedule(settings.sweeps.unwrap_or(1000)),
        )
    };
    // A target is looked for between rounds.
    let at_once =
        if settings.target.is_some() { 16 } else { (CELLS_AT_ONCE / BATCH / (units + 64)).max(4) };
    for first in (0..reads.chunks()).step_by(at_once) {
        let reads = Reads { time: limits.time_left(), ..reads.clone() };
        for ends in reads.ends(machine, first..first + at_once, limits.observer)? {
            let mut order: Vec<usize> = (0..ends.energies.len()).collect();
            order.iter().for_each(|&read| limits.note(ends.energies[read]));
            order.sort_by_key(|&read| limits.rank(ends.energies[read]));
            let found = |&read: &usize| Candidate {
                state: ends.states.row(read).to_vec(),
                energy: ends.energies[read],
            };
            harvest.gather(
                order.iter().take(if keep > 1 { usize::MAX } else { 1 }).map(found).collect(),
                keep,
                limits,
            );
            limits.sweeps += (ends.sweeps * order.len()) as u64;
            harvest.run_energies.extend(ends.energies);
        }
        if limits.must_stop() {
            break;
        }
    }
    harvest.add_neighbours(machine, keep, limits);
    Ok(harvest)
}
