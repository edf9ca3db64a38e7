//! Metropolis jumps between wells, for persistent chains. Sweeps alone leave each chain in the well
//! where it began, so that nothing tells the gradient how the machine shares its mass among them.

use crate::chains::{self, BATCH, Chains};
use crate::equilibrium::moves::{Marginal, jump, jump_clamped};
use crate::equilibrium::wells::Mixture;
use crate::learn::plan::JumpPlan;
use crate::learn::wells::Wells;
use crate::learn::{Data, Problem};
use crate::machine::{Component, Graph};
use crate::{Result, States, seed};
use itertools::Itertools;
use rand::Rng;
use std::sync::Arc;

/// The least steps between two refreshes of the mixture.
const LEAST_GAP: usize = 10;
/// The acceptance on record falls by at most this factor in a refresh, since it dips whenever the
/// machine's shares swing.
const ACCEPTANCE_DECAY: f64 = 0.8;

pub(in crate::learn) struct Jumps {
    plan: JumpPlan,
    graph: Arc<Graph>,
    wells: Wells,
    marginal: Marginal,
    mixture: Option<Mixture>,
    has_gaps: bool,
    /// For rows with gaps, over the units that their chains do not sum out.
    clamped_mixture: Option<Mixture>,
    /// The steps between two jumps. With none, chains jump only when the mixture is refreshed.
    interval: Option<usize>,
    /// The step of the last refresh, and of the next.
    refreshed: usize,
    due: usize,
    acceptance: f64,
    /// That of each jump since the last refresh.
    recent: Vec<f64>,
    /// What jumps and refreshes add to the work of a step, on average.
    pub work: f64,
    random: seed::Random,
}

impl Jumps {
    /// For chains that share their weights with `free`.
    pub fn new(
        problem: &Problem,
        free: &dyn Chains,
        data: &Data,
        plan: JumpPlan,
        seed: u64,
    ) -> Result<Self> {
        let graph = problem.start.graph().clone();
        Ok(Self {
            wells: Wells::new(problem, free, data, &plan, seed::derive(seed, 1))?,
            marginal: Marginal::new(&graph, free, seed::derive(seed, 2))?,
            has_gaps: data.table.has_gaps(),
            mixture: None,
            clamped_mixture: None,
            interval: None,
            refreshed: 0,
            due: 0,
            acceptance: 0.0,
            recent: Vec::new(),
            work: 0.0,
            random: seed::stream(seed, 0),
            plan,
            graph,
        })
    }

    /// Follows the weights of other chains from here on.
    pub fn move_to(&mut self, origin: &dyn Chains) -> Result<()> {
        let page = origin.sibling(2 * BATCH, 0)?;
        self.marginal = Marginal::new(&self.graph, &*page, self.random.next_u64())?;
        (self.due, self.clamped_mixture) = (0, None);
        self.wells.move_to(origin)
    }

    /// Describes the wells anew in the next step, since the weights have leapt.
    pub fn forget(&mut self) {
        self.wells.forget();
        self.due = 0;
    }

    pub fn needs_refresh(&self, step: usize) -> bool {
        step >= self.due
    }

    /// Lets the mixture follow the weights, and the jumps' frequency follow their success. `work` is
    /// that of a step without jumps, and `width` the number of chains that jump.
    pub fn refresh(
        &mut self,
        origin: &dyn Chains,
        step: usize,
        work: f64,
        width: usize,
    ) -> Result<()> {
        let Self { graph, wells, plan, .. } = self;
        wells.refresh(graph, step - self.refreshed)?;
        let over = |units: &Vec<usize>| Mixture::new(graph, units, wells.components());
        let mixture = self.mixture.insert(over(&self.marginal.kept));
        self.clamped_mixture = (self.has_gaps && wells.sweeps_stick()).then(|| {
            let summed = origin.summed_out();
            let is_weighed = |unit: &usize| summed.binary_search(unit).is_err();
            over(&(0..graph.units().len()).filter(is_weighed).collect())
        });
        let recent = self.recent.iter().sum::<f64>() / self.recent.len().max(1) as f64;
        self.acceptance = recent.max(ACCEPTANCE_DECAY * self.acceptance);
        self.recent.clear();

        let weighing = self.marginal.sweeps() * chains::sweep_work(graph) / BATCH as f64;
        let jump_work = width as f64 * (2.0 * weighing + 3.0 * mixture.work());
        let is_of_use = wells.sweeps_stick() && self.acceptance >= plan.least_acceptance;
        let affordable = jump_work / (plan.most_work * work);
        self.interval =
            is_of_use.then(|| affordable.max(self.acceptance / plan.renewal).ceil() as usize);
        let jumping = self.interval.map_or(0.0, |interval| jump_work / interval as f64);
        let building = 40.0 * (mixture.components().len() * self.marginal.kept.len()) as f64;
        let refreshing = wells.work(graph) + building + jump_work;
        // Wells form in the first steps, so the gap at most doubles.
        let gap = (refreshing / (plan.upkeep[usize::from(is_of_use)] * (work + jumping))) as usize;
        (self.refreshed, self.due) = (step, step + gap.min(step).max(LEAST_GAP));
        self.work = jumping + refreshing / gap.max(LEAST_GAP) as f64;
        Ok(())
    }

    /// Whether chains jump in this step.
    pub fn is_due(&self, step: usize) -> bool {
        step == self.refreshed || self.interval.is_some_and(|steps| step.is_multiple_of(steps))
    }

    pub fn sweeps_stick(&self) -> bool {
        self.wells.sweeps_stick()
    }

    /// Whether sweeps stick and jumps succeed.
    pub fn are_of_use(&self) -> bool {
        self.interval.is_some()
    }

    /// Offers each free state a jump.
    pub fn apply(&mut self, states: &mut States) -> Result<()> {
        if let Some(mixture) = &self.mixture {
            self.recent.push(jump(states, mixture, &mut self.marginal, &mut self.random)?);
        }
        Ok(())
    }

    /// Whether a row's gaps may leave it open which well it is in.
    pub fn moves_clamped(&self) -> bool {
        self.clamped_mixture.is_some()
    }

    /// Offers a jump to each of the chains that hold `rows`.
    pub fn apply_clamped(&mut self, chains: &mut dyn Chains, rows: &States) -> Result<()> {
        let mixture = self.clamped_mixture.as_ref();
        mixture.map_or(Ok(()), |mixture| jump_clamped(chains, rows, mixture, &mut self.random))
    }

    /// Takes the wells that a check has found, from the next step on.
    pub fn add_wells(&mut self, found: &[Component]) {
        self.wells.add(found);
        self.due = 0;
    }

    /// The wells for a machine to remember: none if sweeps need no help. They are rounded, to keep
    /// its file short.
    pub fn wells_to_keep(&self) -> Vec<Component> {
        let wells = if self.wells.sweeps_stick() { self.wells.components() } else { Vec::new() };
        let most = self.plan.regions + self.plan.minima;
        let kept = wells.into_iter().sorted_by(|a, b| b.share.total_cmp(&a.share)).take(most);
        let kept = kept.collect_vec();
        let total: f64 = kept.iter().map(|well| well.share).sum();
        let rounded = |well: Component| Component {
            share: well.share / total,
            rates: well.rates.iter().map(|rate| (1e3 * rate).round() / 1e3).collect(),
        };
        kept.into_iter().map(rounded).collect()
    }
}
