//! The textbook rule, one unit at a time: the back end that the others are held to.

use super::{BATCH, Base, Chains, Heat, Rule, Setup, rows_from};
use crate::states::spin;
use crate::{Machine, States, UNKNOWN, seed};
use rand::RngExt;
use std::ops::Range;
use std::sync::{Arc, RwLock};

pub(super) struct Reference {
    machine: Arc<RwLock<Machine>>,
    base: Vec<f64>,
    states: States,
    clamps: States,
    random: seed::Random,
}

impl Reference {
    pub fn new(machine: &Machine, count: usize, setup: &Setup) -> Self {
        let units = machine.units().len();
        let base = setup.base.as_ref().map(Base::biases).map_or(vec![0.0; units], Vec::from);
        Self::sharing(Arc::new(RwLock::new(machine.clone())), base, count, setup.seed)
    }

    fn sharing(machine: Arc<RwLock<Machine>>, base: Vec<f64>, count: usize, seed: u64) -> Self {
        let mut random = seed::stream(seed, 0);
        let units = base.len();
        let cells = (0..count * units).map(|_| random.random_range(0..2)).collect();
        let states = States::new(count, units, cells);
        Self { machine, base, states, clamps: States::filled(count, units, UNKNOWN), random }
    }
}

/// Half the energy that a unit saves by being +1 and not −1.
fn field(machine: &Machine, state: &[u8], unit: usize) -> f64 {
    let mut flipped = state.to_vec();
    flipped[unit] ^= 1;
    let field = spin(state[unit]) * (machine.energy(&flipped) - machine.energy(state)) / 2.0;
    if field.abs() > machine.energy_rounding() { field } else { 0.0 }
}

impl Chains for Reference {
    fn count(&self) -> usize {
        self.states.len()
    }

    fn sibling(&self, count: usize, seed: u64) -> Box<dyn Chains> {
        Box::new(Self::sharing(self.machine.clone(), self.base.clone(), count, seed))
    }

    fn set_weights(&mut self, weights: &[f32]) {
        self.machine.write().unwrap().set_weights(weights);
    }

    fn states(&self, chains: Range<usize>) -> States {
        States::from_rows(self.states.width(), chains.map(|chain| self.states.row(chain)))
    }

    fn set_states(&mut self, rows: &States) {
        for (chain, row) in rows_from(rows, 0).take(self.count()).enumerate() {
            let cells = self.states.row_mut(chain).iter_mut().zip(row);
            cells
                .filter(|(_, given)| **given != UNKNOWN)
                .for_each(|(state, given)| *state = *given);
            self.clamps.row_mut(chain).fill(UNKNOWN);
        }
    }

    fn clamp(&mut self, rows: &States) {
        self.set_states(rows);
        self.clamps = States::from_rows(rows.width(), rows_from(rows, 0).take(self.count()));
    }

    fn select(&mut self, parents: &[usize]) {
        let rows = parents.iter().map(|&parent| self.states.row(parent));
        self.states = States::from_rows(self.states.width(), rows);
    }

    fn sweep(&mut self, rule: Rule, heat: Heat) {
        let machine = self.machine.read().unwrap();
        for (sweep, chain) in
            (0..heat.sweeps()).flat_map(|s| (0..self.clamps.len()).map(move |c| (s, c)))
        {
            let beta = heat.beta(sweep, chain / BATCH);
            let state = self.states.row_mut(chain);
            for unit in (0..state.len()).filter(|&unit| self.clamps.row(chain)[unit] == UNKNOWN) {
                let field = field(&machine, state, unit);
                let cost =
                    2.0 * spin(state[unit]) * (beta * field + (1.0 - beta) * self.base[unit]);
                let flips = match rule {
                    _ if beta == f64::INFINITY => spin(state[unit]) * field < 0.0,
                    Rule::HeatBath => self.random.random::<f64>() < 1.0 / (1.0 + cost.exp()),
                    Rule::Metropolis => self.random.random::<f64>() < (-cost).exp(),
                };
                state[unit] ^= u8::from(flips);
            }
        }
    }

    fn energies(&mut self) -> Vec<f64> {
        let machine = self.machine.read().unwrap();
        self.states.rows().map(|state| machine.energy(state)).collect()
    }

    fn summed_out(&self) -> Vec<usize> {
        Vec::new()
    }

    fn log_weights(&mut self, betas: &[f64]) -> Vec<f64> {
        let energies = self.energies();
        let log_weight = |(chain, state): (usize, &[u8])| {
            let beta = betas[chain / BATCH % betas.len()];
            let base: f64 = self.base.iter().zip(state).map(|(bias, &x)| bias * spin(x)).sum();
            (1.0 - beta) * base - beta * energies[chain]
        };
        self.states.rows().enumerate().map(log_weight).collect()
    }

    fn conditionals(&mut self) -> Vec<f32> {
        let machine = self.machine.read().unwrap();
        let mut rates = Vec::new();
        for (state, clamps) in self.states.rows().zip(self.clamps.rows()) {
            rates.extend((0..state.len()).map(|unit| match clamps[unit] {
                UNKNOWN => (0.5 + 0.5 * field(&machine, state, unit).tanh()) as f32,
                held => f32::from(held),
            }));
        }
        rates
    }

    fn add_term_sums(&mut self, weights: &[f32], sums: &mut [f32]) {
        let machine = self.machine.read().unwrap();
        machine.graph().for_each_term(|term, units| {
            let parts = self.states.rows().zip(weights);
            let sum: f64 = parts
                .map(|(x, &weight)| f64::from(weight) * machine.graph().feature(units, x))
                .sum();
            sums[term] += sum as f32;
        });
    }
}
