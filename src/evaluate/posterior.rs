//! What a machine makes of rows whose hidden and missing units are too many to enumerate.

use crate::chains::{self, BATCH, Betas, Chains, Device, Rule, Setup};
use crate::machine::{Graph, state_at};
use crate::statistics::log_mean_exp;
use crate::{Error, Machine, Observer, Result, States, UNKNOWN, seed};
use rand::RngExt;

/// The work that all rows share, and the limits on what one row gets, in sweeps of one chain.
const ALLOWANCE: f64 = 2e10;
const SWEEPS_PER_ROW: (f64, f64) = (100.0, 20_000.0);
/// A state that chains never saw is still proposed this often.
const LEAST_CHANCE: f64 = 1e-4;

/// Clamped chains, a few to each row, that take the rows a page at a time.
pub(super) struct Posterior<'a> {
    chains: Box<dyn Chains>,
    observer: &'a dyn Observer,
    graph: &'a Graph,
    slots: usize,
    /// Chains to a row.
    copies: usize,
    sweeps: usize,
    random: seed::Random,
}

impl<'a> Posterior<'a> {
    pub fn new(
        machine: &'a Machine,
        rows: usize,
        effort: f64,
        seed: u64,
        device: Device,
        observer: &'a dyn Observer,
    ) -> Self {
        let affordable =
            effort * ALLOWANCE * BATCH as f64 / chains::sweep_work(machine.graph()) / rows as f64;
        let each = affordable.clamp(SWEEPS_PER_ROW.0, SWEEPS_PER_ROW.1) as usize;
        let copies = (each / 50).clamp(2, BATCH);
        let count = rows.min(8 * BATCH / copies) * copies;
        let chains = chains::start(machine, count, &Setup { seed, device, ..Setup::default() })
            .expect("device");
        Self {
            chains,
            observer,
            graph: machine.graph(),
            slots: machine.graph().slot_count(),
            copies,
            sweeps: each / copies,
            random: seed::stream(seed, 1),
        }
    }

    /// For each row of all the units, each slot's chance of being 1.
    pub fn rates(&mut self, rows: &States) -> Result<Vec<Vec<f32>>> {
        self.by_pages(rows, |posterior, page| {
            let rates = posterior.chain_rates(page);
            let of_row = |rates: &[f32]| {
                let mean = |slot| {
                    rates[slot..].iter().step_by(posterior.slots).sum::<f32>()
                        / posterior.copies as f32
                };
                (0..posterior.slots).map(mean).collect()
            };
            rates.chunks(posterior.copies * posterior.slots).map(of_row).collect()
        })
    }

    /// For each row, the log of the sum of `exp(−E)` over its free units, by importance sampling
    /// from independent units at the rates that each chain saw. On average it is a lower bound.
    pub fn log_sums(&mut self, rows: &States) -> Result<Vec<f64>> {
        let mut drawn = vec![true; rows.width()];
        self.chains.summed_out().into_iter().for_each(|unit| drawn[unit] = false);
        self.by_pages(rows, |posterior, page| {
            let rates = posterior.chain_rates(page);
            let mut logs = vec![Vec::new(); page.len() / posterior.copies];
            for _ in 0..posterior.sweeps / 2 {
                let (proposals, log_chances) = posterior.propose(page, &rates, &drawn);
                posterior.chains.clamp(&proposals);
                let log_weights = posterior.chains.log_weights(&[1.0]).expect("device");
                for (chain, log_chance) in log_chances.into_iter().enumerate() {
                    logs[chain / posterior.copies].push(log_weights[chain] - log_chance);
                }
            }
            logs.iter().map(|logs| log_mean_exp(logs)).collect()
        })
    }

    /// For each row, so many draws of its free units, from chains that each cool into it afresh.
    pub fn draws(&mut self, rows: &States, count: usize) -> Result<Vec<States>> {
        self.by_pages(rows, |posterior, page| {
            let mut draws = vec![States::filled(0, page.width(), 0); page.len() / posterior.copies];
            for _ in 0..count.div_ceil(posterior.copies) {
                posterior.cool_into(page);
                for (chain, state) in
                    posterior.chains.states(0..page.len()).expect("device").rows().enumerate()
                {
                    let own = &mut draws[chain / posterior.copies];
                    if own.len() < count {
                        own.push(state);
                    }
                }
            }
            draws
        })
    }

    fn by_pages<T>(
        &mut self,
        rows: &States,
        work: impl Fn(&mut Self, &States) -> Vec<T>,
    ) -> Result<Vec<T>> {
        let mut results = Vec::new();
        while results.len() < rows.len() {
            if self.observer.stops("inferring", results.len() as f64 / rows.len() as f64, None) {
                return Err(Error::Interrupted);
            }
            let copied = (results.len()..rows.len())
                .flat_map(|row| std::iter::repeat_n(rows.row(row), self.copies));
            let page = States::from_rows(rows.width(), copied.take(self.chains.count()));
            results.extend(work(self, &page));
        }
        Ok(results)
    }

    fn cool_into(&mut self, page: &States) {
        let cooling = self.sweeps / 2;
        let betas: Vec<f64> =
            (1..=cooling).map(|sweep| (1.25 * sweep as f64 / cooling as f64).min(1.0)).collect();
        self.chains.clamp(page);
        self.chains.sweep(Rule::HeatBath, Betas::PerSweep(&betas));
    }

    /// Cools a chain into each row's posterior, and averages its conditionals there.
    fn chain_rates(&mut self, page: &States) -> Vec<f32> {
        self.cool_into(page);
        let draws = self.sweeps / 3;
        let mut rates = vec![0.0; page.len() * self.slots];
        for _ in 0..draws {
            self.chains.sweep(Rule::HeatBath, Betas::unit(1));
            rates
                .iter_mut()
                .zip(self.chains.conditionals().expect("device"))
                .for_each(|(sum, rate)| *sum += rate);
        }
        rates.iter_mut().for_each(|sum| *sum /= draws as f32);
        rates
    }

    /// Draws the free cells that are not summed out, and gives the log chance of each row's draw.
    fn propose(&mut self, page: &States, rates: &[f32], drawn: &[bool]) -> (States, Vec<f64>) {
        let mut proposals = page.clone();
        let mut log_chances = vec![0.0; page.len()];
        let mut chances = Vec::new();
        for (chain, rates) in rates.chunks(self.slots).enumerate() {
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
