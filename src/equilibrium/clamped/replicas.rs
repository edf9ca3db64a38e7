//! Estimates for rows whose hidden and missing units are too many to enumerate, from a few annealed
//! chains to each row.

use super::{ClampedChains, Start};
use crate::chains::{self, BATCH, Setup};
use crate::machine::{Graph, state_at};
use crate::statistics::log_mean_exp;
use crate::{Error, Machine, Observer, Result, States, UNKNOWN, seed};
use rand::RngExt;

/// The work that all rows share, and the limits on what one row gets, in sweeps of one chain.
const ALLOWANCE: f64 = 2e10;
const SWEEPS_PER_ROW: (f64, f64) = (100.0, 20_000.0);
/// A state that chains never saw is still proposed this often.
const LEAST_CHANCE: f64 = 1e-4;

pub(crate) struct RowReplicas<'a> {
    clamped: ClampedChains,
    observer: &'a dyn Observer,
    graph: &'a Graph,
    /// Chains to a row.
    replicas: usize,
    sweeps: usize,
    random: seed::Random,
}

impl<'a> RowReplicas<'a> {
    pub fn new(
        machine: &'a Machine,
        rows: usize,
        effort: f64,
        setup: &Setup,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let graph = &**machine.graph();
        let affordable =
            effort * ALLOWANCE * BATCH as f64 / chains::sweep_work(graph) / rows as f64;
        let each = affordable.clamp(SWEEPS_PER_ROW.0, SWEEPS_PER_ROW.1) as usize;
        let replicas = (each / 50).clamp(2, BATCH);
        let count = rows.min(8 * BATCH / replicas) * replicas;
        let clamped = ClampedChains::new(chains::start(machine, count, setup)?);
        let (sweeps, random) = (each / replicas, seed::stream(setup.seed, 1));
        Ok(Self { clamped, observer, graph, replicas, sweeps, random })
    }

    /// For each row of all the units, each slot's chance of being 1.
    pub fn marginals(&mut self, rows: &States) -> Result<Vec<Vec<f32>>> {
        let (slots, replicas) = (self.graph.slot_count(), self.replicas);
        let of_row = |chances: &[f32]| {
            let mean = |slot| chances[slot..].iter().step_by(slots).sum::<f32>() / replicas as f32;
            (0..slots).map(mean).collect()
        };
        self.by_pages(rows, |own, page| {
            Ok(own.chain_marginals(page)?.chunks(replicas * slots).map(of_row).collect())
        })
    }

    /// For each row, the log of the sum of `exp(−E)` over its free units, by importance sampling
    /// from independent units with each chain's marginals. On average it is a lower bound.
    pub fn log_sums(&mut self, rows: &States) -> Result<Vec<f64>> {
        let mut drawn = vec![true; rows.width()];
        self.clamped.chains.summed_out().into_iter().for_each(|unit| drawn[unit] = false);
        self.by_pages(rows, |own, page| {
            let marginals = own.chain_marginals(page)?;
            let mut logs = vec![Vec::new(); page.len() / own.replicas];
            for _ in 0..own.sweeps / 2 {
                let (proposals, log_chances) = own.propose(page, &marginals, &drawn);
                own.clamped.chains.clamp(&proposals);
                let log_weights = own.clamped.chains.log_weights(&[1.0])?;
                for (chain, log_chance) in log_chances.into_iter().enumerate() {
                    logs[chain / own.replicas].push(log_weights[chain] - log_chance);
                }
            }
            Ok(logs.iter().map(|logs| log_mean_exp(logs)).collect())
        })
    }

    /// For each row, so many draws of its free units, each annealed afresh.
    pub fn draws(&mut self, rows: &States, count: usize) -> Result<Vec<States>> {
        self.by_pages(rows, |own, page| {
            let mut draws = vec![States::filled(0, page.width(), 0); page.len() / own.replicas];
            for _ in 0..count.div_ceil(own.replicas) {
                let states = own.clamped.draw(page, Start::Annealed, own.sweeps / 2)?;
                for (chain, state) in states.rows().enumerate() {
                    let of_row = &mut draws[chain / own.replicas];
                    if of_row.len() < count {
                        of_row.push(state);
                    }
                }
            }
            Ok(draws)
        })
    }

    /// Gathers what `work` makes of each page, in which every row stands once for each replica.
    fn by_pages<T>(
        &mut self,
        rows: &States,
        work: impl Fn(&mut Self, &States) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let mut results = Vec::new();
        for page in self.clamped.pages(rows.len() * self.replicas) {
            if self.observer.stops("inferring", results.len() as f64 / rows.len() as f64, None) {
                return Err(Error::Interrupted);
            }
            let page = page.map(|chain| rows.row(chain / self.replicas));
            let page = States::from_rows(rows.width(), page);
            results.extend(work(self, &page)?);
        }
        Ok(results)
    }

    fn chain_marginals(&mut self, page: &States) -> Result<Vec<f32>> {
        self.clamped.burn_in(page, Start::Annealed, self.sweeps / 2);
        self.clamped.marginals(page.len(), self.graph.slot_count(), self.sweeps / 3)
    }

    /// Draws the free cells that are not summed out, and gives the log chance of each row's draw.
    fn propose(&mut self, page: &States, rates: &[f32], drawn: &[bool]) -> (States, Vec<f64>) {
        let mut proposals = page.clone();
        let mut log_chances = vec![0.0; page.len()];
        let mut chances = Vec::new();
        for (chain, rates) in rates.chunks(self.graph.slot_count()).enumerate() {
            let cells = proposals.row_mut(chain).iter_mut().enumerate();
            for (unit, cell) in cells.filter(|(unit, cell)| drawn[*unit] && **cell == UNKNOWN) {
                let rates = &rates[self.graph.slots(unit)];
                chances.clear();
                chances.extend((rates.len() == 1).then(|| f64::from(1.0 - rates[0])));
                chances.extend(rates.iter().map(|&rate| f64::from(rate)));
                let total: f64 = chances.iter().map(|chance| chance + LEAST_CHANCE).sum();
                chances.iter_mut().for_each(|chance| *chance = (*chance + LEAST_CHANCE) / total);
                *cell = state_at(&chances, self.random.random());
                log_chances[chain] += chances[usize::from(*cell)].ln();
            }
        }
        (proposals, log_chances)
    }
}
