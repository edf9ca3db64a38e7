//! Recombination by genetic renormalisation (Houdayer and Martin 1999).
//!
//! Linked units whose product `xᵢxⱼ` is the same in several parent states are contracted into one
//! block. The machine of blocks is far smaller, and contains all those parents and every crossover
//! of them. It is annealed, and its own best states are recombined in turn.

use super::{MAX_PARENTS, Population, Quota, Solver};
use crate::anneal::Candidate;
use crate::anneal::presolve::{Contraction, Reduction};
use crate::anneal::schedule::BetaRange;
use crate::anneal::search::Search;
use crate::chains::BATCH;
use crate::exact::{self, Plan};
use crate::{Device, Machine, Result};

/// Parents are added while the blocks number less than this share of the units.
const BLOCK_SHARE: f64 = 0.35;
/// With more blocks than this share from two parents, there is nothing to gain.
const USELESS_SHARE: f64 = 0.7;
/// A link that is weaker than this share of the strongest at both its ends holds no block together.
const STRONG_SHARE: f64 = 0.3;
/// A machine of blocks gets the parents' sweeps divided by this, but no fewer than the least.
const SWEEP_DIVISOR: usize = 8;
const LEAST_SWEEPS: usize = 24;
/// The work of recombining a machine of blocks, over that of annealing it.
const INNER_SHARE: f64 = 0.7;
/// A machine of up to so many blocks is enumerated.
const MAX_ENUMERATED: usize = 14;

pub(super) struct Recombination<'a> {
    machine: &'a Machine,
    strong: Vec<[u32; 2]>,
    /// What one contraction costs.
    work: f64,
}

impl<'a> Recombination<'a> {
    /// Only for binary machines of pairs.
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

    /// Contracts `best` with as many of the others as keep the blocks few. Also gives the number of
    /// blocks, and of the others that were used.
    fn blocks(&self, best: &[u8], others: &[Candidate]) -> (Contraction, usize, usize) {
        let others = &others[..others.len().min(MAX_PARENTS - 1)];
        let mut differences = vec![0u64; best.len()];
        for (place, other) in others.iter().enumerate() {
            let cells = differences.iter_mut().zip(best).zip(&other.state);
            cells.for_each(|((bits, own), other)| *bits |= u64::from(own ^ other) << place);
        }
        // Links are grouped by the first of the others in which their product differs from `best`.
        let mut by_first_break = vec![Vec::new(); others.len() + 1];
        for &[a, b] in &self.strong {
            let first_break =
                (differences[a as usize] ^ differences[b as usize]).trailing_zeros() as usize;
            by_first_break[first_break.min(others.len())].push([a, b]);
        }
        // Union-find: with each parent that is dropped from the end, more links join blocks.
        let (mut forest, mut count): (Vec<u32>, _) = ((0..best.len() as u32).collect(), best.len());
        let (mut used, most) = (others.len(), BLOCK_SHARE * best.len() as f64);
        loop {
            for &[a, b] in &by_first_break[used] {
                let (a, b) = (root(&mut forest, a), root(&mut forest, b));
                forest[a.max(b) as usize] = a.min(b);
                count -= usize::from(a != b);
            }
            if used == 1 || count as f64 <= most {
                break;
            }
            used -= 1;
        }
        // Number the blocks; in the forest, a unit only ever points to an earlier one.
        let mut numbers = 0..;
        for unit in 0..forest.len() {
            forest[unit] = if forest[unit] as usize == unit {
                numbers.next().unwrap_or(0)
            } else {
                forest[forest[unit] as usize]
            };
        }
        (Contraction::of_blocks(forest, count, best), count, used)
    }
}

impl Solver for Recombination<'_> {
    /// Crosses the first state with one group of the others after another.
    fn solve(
        &mut self,
        states: &mut Vec<Candidate>,
        quota: Quota,
        search: &mut Search,
    ) -> Result<()> {
        let [best, others @ ..] = &mut states[..] else { return Ok(()) };
        let (mut others, end) = (&*others, search.budget.spent() + quota.work);
        let sweeps = (quota.sweeps / SWEEP_DIVISOR).max(LEAST_SWEEPS);
        while !others.is_empty() && search.budget.spent() < end && !search.must_stop() {
            search.budget.spend(self.work);
            let (contraction, count, used) = self.blocks(&best.state, others);
            others = &others[used..];
            if count as f64 > USELESS_SHARE * best.state.len() as f64 {
                continue;
            }
            let start = Candidate { state: vec![1; count], energy: best.energy };
            let found = refine(&contraction.contract(self.machine)?, start, sweeps, search)?;
            // An equal state is taken too, which lets the search drift along plateaus.
            if !search.is_lower(best.energy, found.energy) {
                *best = Candidate { state: contraction.lift(&found.state), ..found };
            }
        }
        Ok(())
    }
}

/// The root of a unit's tree in a union-find forest, with path halving.
fn root(forest: &mut [u32], mut unit: u32) -> u32 {
    while forest[unit as usize] != unit {
        forest[unit as usize] = forest[forest[unit as usize] as usize];
        unit = forest[unit as usize];
    }
    unit
}

/// A state of a machine of blocks that is at least as good as `start`.
fn refine(
    machine: &Machine,
    start: Candidate,
    sweeps: usize,
    search: &mut Search,
) -> Result<Candidate> {
    search.budget.spend(150.0 * machine.weights().len() as f64);
    let reduction = Reduction::of(machine)?;
    let (core, start) = match &reduction {
        Some(reduction) => {
            (&reduction.core, Candidate::of(&reduction.core, reduction.project(&start.state)))
        }
        None => (machine, start),
    };
    let free = exact::all_free(core.graph());
    let is_tiny = free.len() <= MAX_ENUMERATED;
    let plan = is_tiny.then(|| Plan::enumerating_all(core.graph(), &free, f64::MAX)).flatten();
    let found = if let Some(plan) = plan {
        search.budget.spend(plan.work());
        Candidate::of(core, plan.ground_state(core, &free))
    } else {
        let before = search.budget.spent();
        // These machines are too small to be worth the trips to another device.
        let mut population = Population::empty(core, Device::Cpu, search)?.spawn(BATCH, search)?;
        let range = BetaRange::from_states(core, &[&start.state]);
        population.anneal(range, sweeps, usize::MAX, search)?;
        let mut parents = population.fittest(MAX_PARENTS / 2, search)?;
        parents.insert(usize::from(!search.is_lower(start.energy, parents[0].energy)), start);
        if let Some(mut inner) = Recombination::new(core) {
            let work = INNER_SHARE * (search.budget.spent() - before);
            let quota = Quota { batches: 1, sweeps: SWEEP_DIVISOR * sweeps, work };
            inner.solve(&mut parents, quota, search)?;
        }
        parents.swap_remove(0)
    };
    search.record(found.energy);
    Ok(match reduction {
        Some(reduction) => Candidate { state: reduction.lift(&found.state), ..found },
        None => found,
    })
}
