//! Marginals and draws for rows whose free units are too many to sum, each with a verdict.
//!
//! A few rows each get the whole of [`equilibrium::draw`], on the machine that their clamps leave.
//! Of many rows, only those get it whose replicas disagree.

use super::replicas::{RowEstimate, RowReplicas};
use crate::chains::{self, Setup};
use crate::equilibrium::{self, Demand};
use crate::run::Budget;
use crate::{Device, Error, Machine, Observer, Progress, Result, States, UNKNOWN, seed};
use itertools::Itertools;
use rayon::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The fewest and the most draws behind a row's marginals.
const DRAWS: (f64, f64) = (1024.0, 16_384.0);

pub(crate) struct RowEstimator<'a> {
    pub machine: &'a Machine,
    /// The slots whose marginals are wanted, and the number of draws.
    pub slots: &'a [usize],
    pub draws: usize,
    pub budget: Budget,
    pub seed: u64,
    pub device: Device,
    pub observer: &'a dyn Observer,
}

impl RowEstimator<'_> {
    /// The least work that [`equilibrium::draw`] takes for one row.
    pub fn least_work(machine: &Machine, rows: &States) -> f64 {
        let free = rows.cells().iter().filter(|&&cell| cell == UNKNOWN).count() as f64;
        let sweep = chains::sweep_work(machine.graph()) * free / rows.cells().len() as f64;
        5e6 + 10.0 * machine.weights().len() as f64
            + 3000.0 * sweep
            + 1e5 * free / rows.len() as f64
    }

    /// An estimate for each row, which has a cell for every unit.
    pub fn estimate(mut self, rows: &States) -> Result<Vec<RowEstimate>> {
        let least = Self::least_work(self.machine, rows);
        let mut found: Vec<Option<RowEstimate>> = vec![None; rows.len()];
        let (mut sweeps, mut tried) =
            (RowReplicas::sweeps(self.machine.graph(), rows.len(), &self.budget, 0.3), 0.0);
        loop {
            let is_open = |row: &usize| found[*row].as_ref().is_none_or(|own| !own.converged);
            let mut open = (0..rows.len()).filter(is_open).collect_vec();
            let (left, first) = (self.budget.work_left(1.0), found.iter().all(Option::is_none));
            let by_replicas = RowReplicas::work(self.machine.graph(), open.len(), sweeps);
            // Each row that is left gets an equal part, and what one does not use goes to the next pass.
            let part = (left / open.len() as f64).max(least);
            let few = open.len() as f64 * least * 8.0 <= left;
            let estimates = if open.is_empty() || (!first && (part < 2.0 * tried || left < least)) {
                return Ok(found.into_iter().flatten().collect());
            } else if !few
                && (first
                    || (tried == 0.0 && by_replicas < 0.5 * left.min(open.len() as f64 * least)))
            {
                self.budget.spend(by_replicas);
                sweeps *= 4;
                self.by_replicas(rows, &open, sweeps / 4)
            } else {
                open.truncate((left / least) as usize);
                tried = part;
                self.one_by_one(rows, &open, part)
            };
            match estimates {
                Err(Error::Interrupted) if !first => {
                    return Ok(found.into_iter().flatten().collect());
                }
                estimates => {
                    open.iter().zip(estimates?).for_each(|(&row, own)| found[row] = Some(own))
                }
            }
        }
    }

    fn by_replicas(
        &self,
        rows: &States,
        open: &[usize],
        sweeps: usize,
    ) -> Result<Vec<RowEstimate>> {
        let seed = seed::derive(self.seed, sweeps as u64);
        let setup = Setup { seed, device: self.device, ..Setup::default() };
        let rows = rows.picked(open.iter().copied());
        RowReplicas::new(self.machine, rows.len(), sweeps, &setup, self.observer)?
            .estimates(&rows, self.slots, self.draws)
    }

    fn one_by_one(&mut self, rows: &States, open: &[usize], work: f64) -> Result<Vec<RowEstimate>> {
        let done = AtomicUsize::new(0);
        let observer = |_: Progress| {
            let fraction = done.load(Relaxed) as f64 / open.len() as f64;
            self.observer.observe(Progress { stage: "inferring", fraction, figure: None })
        };
        let of_row = |&row: &usize| {
            if self.observer.stops("inferring", done.load(Relaxed) as f64 / open.len() as f64, None)
            {
                return Err(Error::Interrupted);
            }
            let found = self.of_row(
                &rows.numbers(row),
                work,
                seed::derive(self.seed, row as u64),
                &observer,
            );
            done.fetch_add(1, Relaxed);
            found
        };
        let found: Vec<_> = open.par_iter().with_max_len(1).map(of_row).collect::<Result<_>>()?;
        found.iter().for_each(|(_, spent)| self.budget.spend(*spent));
        Ok(found.into_iter().map(|(estimate, _)| estimate).collect())
    }

    /// A row's estimate, and the work that it took.
    fn of_row(
        &self,
        row: &[f64],
        work: f64,
        seed: u64,
        observer: &dyn Observer,
    ) -> Result<(RowEstimate, f64)> {
        let (graph, smaller) = (self.machine.graph(), self.machine.conditioned_on(row)?);
        let for_marginals =
            (work / 1e5).clamp(DRAWS.0, DRAWS.1) as usize * usize::from(!self.slots.is_empty());
        let (count, fewest) = (self.draws.max(for_marginals), self.draws.max(1));
        let clamps = &crate::exact::all_free(smaller.graph());
        let budget = Budget::new(work, None);
        let demand =
            Demand { clamps, count, fewest, method: None, budget, seed, device: self.device };
        let samples = equilibrium::draw(&smaller, demand, observer)?;
        if samples.states.len() < fewest {
            return Err(Error::Interrupted);
        }
        let mut rates = crate::vector::singles(&self.machine.rates_at(row));
        if !self.slots.is_empty() {
            let free =
                graph.slots_of(&(0..row.len()).filter(|&unit| row[unit].is_nan()).collect_vec());
            for (slot, rate) in free.into_iter().zip(mean_conditionals(&smaller, &samples.states)?)
            {
                rates[slot] = rate;
            }
        }
        let draws = samples.states.picked(0..self.draws);
        let marginals = self.slots.iter().map(|&slot| rates[slot]).collect();
        Ok((
            RowEstimate {
                marginals,
                draws: graph.completed(row, &draws),
                converged: samples.converged,
            },
            samples.work,
        ))
    }
}

/// Each slot's chance of being 1 given the other units, averaged over the draws.
fn mean_conditionals(machine: &Machine, draws: &States) -> Result<Vec<f32>> {
    let (mut sums, size) = (vec![0.0; machine.biases().len()], draws.len().min(1024));
    let mut chains = chains::start(machine, size, &Setup::default())?;
    for page in &(0..draws.len()).chunks(size) {
        let page = draws.picked(page);
        chains.set_states(&page);
        for rates in chains.conditionals()?.chunks(sums.len()).take(page.len()) {
            sums.iter_mut().zip(rates).for_each(|(sum, &rate)| *sum += f64::from(rate));
        }
    }
    Ok(sums.iter().map(|sum| (sum / draws.len() as f64) as f32).collect())
}
