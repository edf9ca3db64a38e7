//! Term means from the last states of independent runs, as in the first Boltzmann machines.

use crate::chains::{self, Betas, Order, Rule, Setup, Stepwise};
use crate::statistics::largest;
use crate::{Machine, States, seed};
use rand::Rng;

/// The sweeps in which an annealed run cools.
const COOLING_SWEEPS: usize = 20;

pub(super) struct Runs {
    chains: Box<dyn Stepwise>,
    /// Single-unit updates in a run, at the machine's own temperature.
    updates: usize,
    annealed: bool,
    random: seed::Random,
}

impl Runs {
    pub fn new(machine: &Machine, count: usize, updates: usize, annealed: bool, seed: u64) -> Self {
        let chains = chains::start_stepwise(machine, count, &Setup { seed, ..Setup::default() });
        Self { chains, updates, annealed, random: seed::stream(!seed, u64::MAX) }
    }

    pub fn count(&self) -> usize {
        self.chains.count()
    }

    /// Adds `sign` times the means over fresh runs, which hold the known cells of `rows`.
    pub fn add_means(&mut self, machine: &Machine, rows: &States, sign: f32, sums: &mut [f32]) {
        let (count, units, chains) = (self.count(), rows.width(), &mut *self.chains);
        chains.set_weights(&crate::vector::singles(machine.weights()));
        let mut cells = vec![0; count * units];
        self.random.fill_bytes(&mut cells);
        chains.set_states(&States::new(
            count,
            units,
            cells.into_iter().map(|cell| cell & 1).collect(),
        ));
        chains.clamp(rows);
        if self.annealed {
            let hot = (0.5 / largest(&machine.typical_fields())).min(0.5);
            let betas: Vec<f64> = (0..COOLING_SWEEPS)
                .map(|sweep| hot.powf(1.0 - sweep as f64 / COOLING_SWEEPS as f64))
                .collect();
            chains.sweep(Rule::HeatBath, Betas::PerSweep(&betas));
        }
        chains.update(Order::Random, Betas::unit(self.updates));
        // Held, each unit counts by its state and not by its mean.
        chains.clamp(&chains.states(0..count).expect("device"));
        chains.add_term_sums(&vec![sign / count as f32; count], sums).expect("device");
    }

    pub fn work(&self, machine: &Machine) -> f64 {
        let sweep = chains::sweep_work(machine.graph());
        let update =
            1500.0 + sweep * (chains::BATCH as f64 / machine.units().len() as f64).min(1.0);
        let cooling = if self.annealed { COOLING_SWEEPS as f64 * sweep } else { 0.0 };
        (self.updates as f64 * update + cooling) * self.count().div_ceil(chains::BATCH) as f64
    }
}
