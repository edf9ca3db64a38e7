//! The search that tunes itself: ever longer runs, each followed by the moves that have paid so far.

use super::harvest::Harvest;
use super::limits::{Candidate, Limits};
use super::population::Breeder;
use super::recombination::{MAX_PARENTS, Mixer};
use super::schedule::BetaRange;
use super::tabu::Tabu;
use crate::chains::BATCH;
use crate::{Machine, Result};

const FIRST_SWEEPS: usize = 20;
const GROWTH: f64 = 1.5;
const SLOW_GROWTH: f64 = 1.05;
/// A population is as wide as leaves its runs this many sweeps for each of its batches.
const SWEEPS_PER_BATCH: usize = 50;
const MAX_BATCHES: usize = 4;
/// Past this many units, a longer run is worth more than a wider one.
const MAX_UNITS_FOR_WIDTH: usize = 10_000;
/// Without a time or a target, the search ends once so many runs have reached its best.
const ENOUGH_HITS: usize = 20;

/// The work that a kind of move gets, over that of the run before it.
struct Share(f64);

impl Share {
    /// Grows when the move went from `before` to a record, and shrinks when it gained nothing.
    fn follow(&mut self, before: f64, after: f64, record: f64, limits: &Limits) {
        let factor = match (limits.is_lower(after, before), limits.is_lower(record, after)) {
            (true, false) => 2.0,
            (true, true) => 0.9,
            (false, _) => 0.5,
        };
        self.0 = (factor * self.0).clamp(0.03, 3.0);
    }
}

/// What is done with a run's best states.
struct Moves<'a> {
    mixer: Option<Mixer<'a>>,
    tabu: Option<Tabu<'a>>,
    mixing: Share,
    walking: Share,
    pooling: Share,
    /// The best of each run, from the best down.
    champions: Vec<Candidate>,
}

impl<'a> Moves<'a> {
    fn new(machine: &'a Machine, champions: Vec<Candidate>) -> Self {
        let (mixing, walking, pooling) = (Share(0.5), Share(0.25), Share(0.2));
        Self {
            mixer: Mixer::new(machine),
            tabu: Tabu::new(machine),
            mixing,
            walking,
            pooling,
            champions,
        }
    }

    /// Improves on a run, which took so many sweeps and so much work, by its own states alone.
    fn improve(
        &mut self,
        fittest: &[Candidate],
        sweeps: usize,
        work: f64,
        limits: &mut Limits,
    ) -> Result<Candidate> {
        let (mut best, record) =
            (fittest[0].clone(), self.champions.first().map_or(f64::INFINITY, |best| best.energy));
        if let Some(mixer) = &self.mixer {
            best = mixer.improve(best, &fittest[1..], sweeps, self.mixing.0 * work, limits)?;
            self.mixing.follow(fittest[0].energy, best.energy, record, limits);
        }
        if let Some(tabu) = &self.tabu {
            let before = best.energy;
            best = tabu.improve(best, self.walking.0 * work, limits);
            self.walking.follow(before, best.energy, record, limits);
        }
        Ok(best)
    }

    /// Mixes a run's best with those of the runs before it.
    fn pool(
        &mut self,
        best: Candidate,
        sweeps: usize,
        work: f64,
        limits: &mut Limits,
    ) -> Result<Candidate> {
        self.champions.insert(0, best);
        self.champions.sort_by_key(|found| limits.rank(found.energy));
        self.champions.truncate(MAX_PARENTS);
        if let (Some(mixer), [leader, others @ ..]) = (&self.mixer, &mut self.champions[..]) {
            let (before, work) = (leader.energy, self.pooling.0.max(0.1) * work);
            *leader = mixer.improve(leader.clone(), others, sweeps, work, limits)?;
            self.pooling.follow(before, leader.energy, before, limits);
        }
        Ok(self.champions[0].clone())
    }
}

/// `start` may have unknown cells. An `open_ended` search goes on though its runs agree.
pub(super) fn search(
    machine: &Machine,
    start: Option<&[u8]>,
    keep: usize,
    open_ended: bool,
    limits: &mut Limits,
) -> Result<Harvest> {
    let breeder = Breeder::new(machine, limits.device, limits);
    let (mut harvest, mut cooling, mut moves) =
        (Harvest::default(), BetaRange::from_weights(machine), None);
    harvest.gather(
        start.map(|start| breeder.settled(start, limits)).into_iter().collect(),
        keep,
        limits,
    );
    let widest = if machine.units().len() > MAX_UNITS_FOR_WIDTH { 1 } else { MAX_BATCHES };
    // The length of a run, as sweeps times batches.
    let mut length = FIRST_SWEEPS as f64;
    loop {
        let (work_before, fraction_before) = (limits.work, limits.fraction());
        let record = harvest.states.first().map_or(f64::INFINITY, |best| best.energy);
        let batches = 1 << (length as usize / SWEEPS_PER_BATCH).isqrt().clamp(1, widest).ilog2();
        let sweeps = length as usize / batches;
        let mut population = breeder.population(batches * BATCH, None, limits);
        population.cool(cooling, sweeps, true, limits)?;
        let (work, over) = (limits.work - work_before, limits.must_stop());
        let mut fittest =
            population.fittest(if over { keep } else { keep.max(MAX_PARENTS) }, limits);
        let mut own = fittest[0].clone();
        if !over {
            let moves = moves.get_or_insert_with(|| {
                Moves::new(machine, harvest.states.iter().take(1).cloned().collect())
            });
            cooling = BetaRange::from_states(
                machine,
                &fittest.iter().take(3).map(|found| &found.state[..]).collect::<Vec<_>>(),
            );
            own = moves.improve(&fittest, sweeps, work, limits)?;
            fittest.extend([moves.pool(own.clone(), sweeps, work, limits)?, own.clone()]);
        }
        harvest.run_energies.push(own.energy);
        harvest.gather(fittest, keep, limits);
        if limits.must_stop() || (!open_ended && harvest.hits(limits) >= ENOUGH_HITS) {
            return Ok(harvest);
        }
        // Once a run repeats the record, more runs are worth more than longer ones.
        let repeated = !limits.is_lower(own.energy, record) && !limits.is_lower(record, own.energy);
        let growth = if repeated { SLOW_GROWTH } else { GROWTH };
        // The last run takes what is left, less a margin.
        let affordable = 0.93 * length * (1.0 - limits.fraction())
            / (limits.fraction() - fraction_before).max(1e-12);
        length = if affordable < 2.0 * growth * length {
            affordable.max(FIRST_SWEEPS as f64)
        } else {
            growth * length
        };
    }
}
