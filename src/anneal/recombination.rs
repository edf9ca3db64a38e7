//! Cluster moves between good states, by renormalisation (Houdayer and Martin 1999).
//!
//! Linked units that stand alike toward each other in several states become one block. The machine
//! of blocks is far smaller, holds all those states and every mixture of them, and is searched in
//! its turn, in the same way.

use super::folding::Folding;
use super::limits::{Candidate, Limits};
use super::population::Breeder;
use super::reduction::Reduction;
use super::schedule::BetaRange;
use crate::chains::BATCH;
use crate::exact::{self, Plan};
use crate::{Machine, Result};

/// The states that one mixture can have, the best included.
pub(super) const MAX_PARENTS: usize = 64;
/// Parents are added while the blocks number less than this share of the units.
const BLOCK_SHARE: f64 = 0.35;
/// With more blocks than this share from two parents, there is nothing to gain.
const USELESS_SHARE: f64 = 0.7;
/// A link that is weaker than this share of the strongest at both its ends holds no block together.
const STRONG_SHARE: f64 = 0.3;
/// A mixture is cooled so many times faster than its parents were, but in no fewer sweeps than so.
const SWEEP_DIVISOR: usize = 8;
const LEAST_SWEEPS: usize = 24;
/// The work that a mixture's own mixtures get, over that of cooling it.
const INNER_SHARE: f64 = 0.7;

pub(super) struct Mixer<'a> {
    machine: &'a Machine,
    strong: Vec<[u32; 2]>,
    /// What one mixture costs before it is searched.
    work: f64,
}

impl<'a> Mixer<'a> {
    /// Machines with more than pairs are not mixed.
    pub fn new(machine: &'a Machine) -> Option<Self> {
        let (graph, weights) = (machine.graph(), machine.weights());
        if !graph.is_pairwise() || !graph.is_binary() {
            return None;
        }
        let mut strongest = vec![0f64; graph.units().len()];
        graph.for_each_term(|term, units| {
            for &unit in units.iter().filter(|_| units.len() == 2) {
                strongest[unit as usize] = strongest[unit as usize].max(weights[term].abs());
            }
        });
        let mut strong = Vec::new();
        graph.for_each_term(|term, units| {
            if let &[a, b] = units {
                let bar = STRONG_SHARE * strongest[a as usize].min(strongest[b as usize]);
                strong.extend((weights[term].abs() > (1.0 + 1e-9) * bar).then_some([a, b]));
            }
        });
        Some(Self { machine, strong, work: 60.0 * weights.len() as f64 + 5000.0 })
    }

    /// Mixes `best` with the others in turn, until about `work` is spent. Mixtures are searched with
    /// a share of the `sweeps` that made the parents.
    pub fn improve(
        &self,
        mut best: Candidate,
        mut others: &[Candidate],
        sweeps: usize,
        work: f64,
        limits: &mut Limits,
    ) -> Result<Candidate> {
        let end = limits.work + work;
        while !others.is_empty() && limits.work < end && !limits.must_stop() {
            limits.work += self.work;
            let (folding, count, used) = self.blocks(&best.state, others);
            others = &others[used..];
            if count as f64 > USELESS_SHARE * best.state.len() as f64 {
                continue;
            }
            let start = Candidate { state: vec![1; count], energy: best.energy };
            let found = refine(
                &folding.fold(self.machine)?,
                start,
                (sweeps / SWEEP_DIVISOR).max(LEAST_SWEEPS),
                limits,
            )?;
            // An equal state is taken too, which lets the search drift along plateaus.
            if !limits.is_lower(best.energy, found.energy) {
                best = Candidate { state: folding.unfold(&found.state), energy: found.energy };
            }
        }
        Ok(best)
    }

    /// The blocks of `best` and as many of the others as keep them few; their number; and how many
    /// of the others that is.
    fn blocks(&self, best: &[u8], others: &[Candidate]) -> (Folding, usize, usize) {
        let others = &others[..others.len().min(MAX_PARENTS - 1)];
        let mut differences = vec![0u64; best.len()];
        for (place, other) in others.iter().enumerate() {
            let cells = differences.iter_mut().zip(best).zip(&other.state);
            cells.for_each(|((bits, own), other)| *bits |= u64::from(own ^ other) << place);
        }
        // A link holds through as many of the others as come before the first that breaks it.
        let mut by_endurance = vec![Vec::new(); others.len() + 1];
        for &[a, b] in &self.strong {
            let first_break =
                (differences[a as usize] ^ differences[b as usize]).trailing_zeros() as usize;
            by_endurance[first_break.min(others.len())].push([a, b]);
        }
        let (mut leaders, mut count): (Vec<u32>, _) =
            ((0..best.len() as u32).collect(), best.len());
        let (mut used, most) = (others.len(), BLOCK_SHARE * best.len() as f64);
        loop {
            for &[a, b] in &by_endurance[used] {
                let (a, b) = (leader(&mut leaders, a), leader(&mut leaders, b));
                leaders[a.max(b) as usize] = a.min(b);
                count -= usize::from(a != b);
            }
            if used == 1 || count as f64 <= most {
                break;
            }
            used -= 1;
        }
        // A unit's leader never comes after it.
        let mut numbers = 0..;
        for unit in 0..leaders.len() {
            leaders[unit] = if leaders[unit] as usize == unit {
                numbers.next().unwrap_or(0)
            } else {
                leaders[leaders[unit] as usize]
            };
        }
        (Folding::into_blocks(leaders, count, best), count, used)
    }
}

fn leader(leaders: &mut [u32], mut unit: u32) -> u32 {
    while leaders[unit as usize] != unit {
        leaders[unit as usize] = leaders[leaders[unit as usize] as usize];
        unit = leaders[unit as usize];
    }
    unit
}

/// A state of a machine of blocks that is at least as good as `start`.
fn refine(
    machine: &Machine,
    start: Candidate,
    sweeps: usize,
    limits: &mut Limits,
) -> Result<Candidate> {
    limits.work += 150.0 * machine.weights().len() as f64;
    let reduction = Reduction::of(machine)?;
    let (core, start) = match &reduction {
        Some(reduction) => {
            (&reduction.core, Candidate::of(&reduction.core, reduction.project(&start.state)))
        }
        None => (machine, start),
    };
    let free = exact::all_free(core.graph());
    let found = if let Some(plan) =
        (free.len() <= 14).then(|| Plan::listing_all(core.graph(), &free, f64::MAX)).flatten()
    {
        limits.work += plan.work();
        Candidate::of(core, plan.ground_state(core, &free))
    } else {
        let before = limits.work;
        // These pieces are too small to be worth the trips to another device.
        let mut population =
            Breeder::new(core, crate::Device::default(), limits).population(BATCH, None, limits);
        population.cool(BetaRange::from_states(core, &[&start.state]), sweeps, false, limits)?;
        let mut parents = population.fittest(MAX_PARENTS / 2, limits);
        parents.insert(usize::from(!limits.is_lower(start.energy, parents[0].energy)), start);
        let best = parents.remove(0);
        match Mixer::new(core) {
            Some(mixer) => mixer.improve(
                best,
                &parents,
                SWEEP_DIVISOR * sweeps,
                INNER_SHARE * (limits.work - before),
                limits,
            )?,
            None => best,
        }
    };
    limits.note(found.energy);
    Ok(match reduction {
        Some(reduction) => Candidate { state: reduction.lift(&found.state), ..found },
        None => found,
    })
}
