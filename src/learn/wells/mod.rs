//! The wells of a machine while it learns: regions of the data, and its own deepest minima. Without
//! the minima, a spurious well could deepen unseen, since no row lies in it and no chain finds it.

mod bisection;
mod regions;

use super::plan::JumpPlan;
use super::{Data, Problem};
use crate::chains::{self, BATCH, Betas, Chains, Rule};
use crate::equilibrium::wells::quench;
use crate::machine::{Component, Graph};
use crate::vector::{add_multiple, dot};
use crate::{Result, States, seed};
use itertools::Itertools;
use rand::Rng;
use regions::Regions;

/// The descents of a search, and the chains that probe for wells.
const SCOUTS: usize = 2 * BATCH;
/// What a search costs, in sweeps of the scouts.
const SEARCH_SWEEPS: usize = 8;
/// The share of the mixture for the minima, and likewise for wells that a check has found.
const MINOR_SHARE: f64 = 0.1;
/// The most wells that are taken from a check.
const MOST_FOUND: usize = 16;
/// Rows that were read so many steps ago count 1/e as much.
const MEMORY_STEPS: f64 = 150.0;
/// Sweeps stick if chains remember their starts after so many, by so many standard errors.
const PROBE_SWEEPS: usize = 32;
const SIGNIFICANT: f64 = 4.0;
/// Wells come and go as weights move. So once sweeps have stuck, they are not probed in so many
/// refreshes, and are taken to stick until so many probes in a row say otherwise.
const UNPROBED: usize = 6;
const DOUBTS: usize = 3;

pub(super) struct Wells {
    regions: Regions,
    /// The deepest first.
    minima: States,
    most_minima: usize,
    around_minima: Vec<Component>,
    found: Vec<Component>,
    scouts: Box<dyn Chains>,
    /// The refreshes since sweeps last stuck.
    unstuck: usize,
    random: seed::Random,
}

impl Wells {
    /// It follows the weights of `origin`, and is empty until it is refreshed.
    pub fn new(
        problem: &Problem,
        origin: &dyn Chains,
        data: &Data,
        plan: &JumpPlan,
        seed: u64,
    ) -> Result<Self> {
        let mut random = seed::stream(seed, 0);
        Ok(Self {
            regions: Regions::new(problem, origin, data, plan.regions, &mut random)?,
            minima: States::filled(0, problem.graph().units().len(), 0),
            most_minima: plan.minima,
            around_minima: Vec::new(),
            found: Vec::new(),
            scouts: origin.sibling(SCOUTS, random.next_u64())?,
            unstuck: UNPROBED + DOUBTS,
            random,
        })
    }

    /// Follows the weights of other chains from here on.
    pub fn move_to(&mut self, origin: &dyn Chains) -> Result<()> {
        self.scouts = origin.sibling(SCOUTS, self.random.next_u64())?;
        self.regions.move_to(origin, self.random.next_u64())
    }

    /// Lets the next refresh alone describe the regions.
    pub fn forget(&mut self) {
        self.regions.fade(0.0);
    }

    /// Catches up with the weights, after so many steps.
    pub fn refresh(&mut self, graph: &Graph, steps: usize) -> Result<()> {
        self.regions.fade((-(steps as f64) / MEMORY_STEPS).exp());
        let states = self.regions.refresh()?;
        self.search()?;
        self.unstuck += 1;
        if self.unstuck > UNPROBED {
            let starts = States::from_rows(states.width(), states.rows().take(SCOUTS));
            self.scouts.set_states(&starts);
            self.scouts.sweep(Rule::HeatBath, Betas::unit(PROBE_SWEEPS));
            if memory(graph, [&starts, &self.scouts.states(0..SCOUTS)?]) > SIGNIFICANT {
                self.unstuck = 0;
            }
        }
        Ok(())
    }

    /// Whether chains that start at rows of the data stay near them, under plain sweeps.
    pub fn sweeps_stick(&self) -> bool {
        self.unstuck < UNPROBED + DOUBTS
    }

    /// Takes the wells that a check has found, in place of those of an earlier one.
    pub fn add(&mut self, found: &[Component]) {
        let heaviest = found.iter().k_largest_by(MOST_FOUND, |a, b| a.share.total_cmp(&b.share));
        self.found = heaviest.cloned().collect();
    }

    /// All of them, with shares that add up to about 1.
    pub fn components(&self) -> Vec<Component> {
        let minor = [&self.around_minima, &self.found].into_iter().flat_map(|wells| {
            let share = MINOR_SHARE / wells.len() as f64;
            wells.iter().map(move |well| Component { share, ..well.clone() })
        });
        self.regions.components().chain(minor).collect()
    }

    /// The work of a refresh.
    pub fn work(&self, graph: &Graph) -> f64 {
        let sweeps = SEARCH_SWEEPS + if self.sweeps_stick() { 0 } else { PROBE_SWEEPS };
        self.regions.work(graph) + (sweeps * SCOUTS / BATCH) as f64 * chains::sweep_work(graph)
    }

    /// Keeps the deepest of the known minima, which have moved with the weights, and of new ones.
    fn search(&mut self) -> Result<()> {
        let mut starts =
            quench(&*self.scouts, SCOUTS, self.most_minima.max(1), self.random.next_u64())?;
        self.minima.rows().for_each(|state| starts.push(state));
        let mut chains = self.scouts.sibling(starts.len(), self.random.next_u64())?;
        chains.set_states(&starts);
        chains.sweep(Rule::HeatBath, Betas::PerSweep(&[f64::INFINITY; 3]));
        let (logs, states) = (chains.log_weights(&[1.0])?, chains.states(0..starts.len())?);
        let rates = chains.conditionals()?;
        let rates = rates.chunks(rates.len() / starts.len()).collect_vec();
        let deepest = (0..starts.len()).sorted_by(|&a, &b| logs[b].total_cmp(&logs[a]));
        let kept = deepest.unique_by(|&at| states.row(at)).take(self.most_minima).collect_vec();
        self.minima = States::from_rows(states.width(), kept.iter().map(|&at| states.row(at)));
        self.around_minima =
            kept.iter().map(|&at| Component { share: 1.0, rates: rates[at].into() }).collect();
        Ok(())
    }
}

/// How much more each chain's end is like its own start than like another's, in standard errors.
fn memory(graph: &Graph, starts_and_ends: [&States; 2]) -> f64 {
    let [starts, ends] = starts_and_ends.map(|states| {
        let mut rows = states.rows().map(|state| graph.known_values(state)).collect_vec();
        let mut means = vec![0.0; graph.slot_count()];
        rows.iter().for_each(|row| add_multiple(&mut means, 1.0 / states.len() as f64, row));
        rows.iter_mut().for_each(|row| add_multiple(row, -1.0, &means));
        rows
    });
    let overlaps =
        |shift| starts.iter().zip(ends.iter().cycle().skip(shift)).map(|(a, b)| dot(a, b));
    overlaps(0).sum::<f64>() / (1.0 + overlaps(1).map(|own| own * own).sum::<f64>()).sqrt()
}
