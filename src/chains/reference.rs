//! The reference back end: plain single-unit updates, against which the others are tested.

use super::{BATCH, Betas, Chains, Rule, Setup};
use crate::machine::{conditional_means, state_at};
use crate::statistics::largest;
use crate::vector::dot;
use crate::{Machine, Result, States, UNKNOWN, seed};
use rand::RngExt;
use std::ops::Range;
use std::sync::{Arc, RwLock};

pub(super) struct ReferenceChains {
    machine: Arc<RwLock<Machine>>,
    /// Those of the reference distribution.
    biases: Vec<f64>,
    states: States,
    clamps: States,
    random: seed::Random,
}

impl ReferenceChains {
    pub fn new(machine: &Machine, count: usize, setup: &Setup) -> Self {
        let zeros = vec![0.0; machine.biases().len()];
        let biases = setup.reference.as_ref().map_or(zeros, |reference| reference.biases().into());
        Self::sharing(Arc::new(RwLock::new(machine.clone())), biases, count, setup.seed)
    }

    fn sharing(machine: Arc<RwLock<Machine>>, biases: Vec<f64>, count: usize, seed: u64) -> Self {
        let mut random = seed::stream(seed, 0);
        let all = machine.read().unwrap().units().to_vec();
        let units = all.len();
        let cells = (0..count)
            .flat_map(|_| &all)
            .map(|unit| random.random_range(0..unit.state_count() as u8))
            .collect();
        let states = States::new(count, units, cells);
        Self { machine, biases, states, clamps: States::filled(count, units, UNKNOWN), random }
    }
}

/// `−ΔE` for a move of a unit to each of its states.
fn gains(machine: &Machine, state: &[u8], unit: usize) -> Vec<f64> {
    let (mut moved, energy) = (state.to_vec(), machine.energy(state));
    let gain = |cell: u8| {
        moved[unit] = cell;
        let gain = energy - machine.energy(&moved);
        if gain.abs() > machine.energy_rounding() { gain } else { 0.0 }
    };
    (0..machine.units()[unit].state_count() as u8).map(gain).collect()
}

impl Chains for ReferenceChains {
    fn count(&self) -> usize {
        self.states.len()
    }

    fn sibling(&self, count: usize, seed: u64) -> Result<Box<dyn Chains>> {
        Ok(Box::new(Self::sharing(self.machine.clone(), self.biases.clone(), count, seed)))
    }

    fn set_weights(&mut self, weights: &[f32]) {
        self.machine.write().unwrap().set_weights(weights);
    }

    fn states(&self, chains: Range<usize>) -> Result<States> {
        Ok(States::from_rows(self.states.width(), chains.map(|chain| self.states.row(chain))))
    }

    fn set_states(&mut self, rows: &States) {
        for (chain, row) in rows.cycled_from(0).take(self.count()).enumerate() {
            let cells = self.states.row_mut(chain).iter_mut().zip(row);
            cells
                .filter(|(_, given)| **given != UNKNOWN)
                .for_each(|(state, given)| *state = *given);
            self.clamps.row_mut(chain).fill(UNKNOWN);
        }
    }

    fn clamp(&mut self, rows: &States) {
        self.set_states(rows);
        self.clamps = States::from_rows(rows.width(), rows.cycled_from(0).take(self.count()));
    }

    fn select(&mut self, parents: &[usize]) {
        let rows = parents.iter().map(|&parent| self.states.row(parent));
        self.states = States::from_rows(self.states.width(), rows);
    }

    fn sweep(&mut self, rule: Rule, betas: Betas) {
        let machine = self.machine.read().unwrap();
        for (sweep, chain) in itertools::iproduct!(0..betas.sweeps(), 0..self.clamps.len()) {
            let beta = betas.beta(sweep, chain / BATCH);
            let state = self.states.row_mut(chain);
            for unit in (0..state.len()).filter(|&unit| self.clamps.row(chain)[unit] == UNKNOWN) {
                let (gains, own) = (gains(&machine, state, unit), usize::from(state[unit]));
                let log_weight = |(cell, gain): (u8, &f64)| {
                    let (slot, value) = machine.graph().active(unit, cell);
                    beta * gain + (1.0 - beta) * self.biases[slot] * value
                };
                let mut logs: Vec<f64> = (0..).zip(&gains).map(log_weight).collect();
                let (draw, best): (f64, _) = (self.random.random(), largest(&gains));
                state[unit] = match rule {
                    _ if beta == f64::INFINITY && best == 0.0 => state[unit],
                    _ if beta == f64::INFINITY => {
                        gains.iter().position(|&gain| gain == best).unwrap() as u8
                    }
                    Rule::Metropolis if machine.graph().is_binary() => {
                        state[unit] ^ u8::from(draw < (logs[1 - own] - logs[own]).exp())
                    }
                    _ => {
                        conditional_means(&mut logs);
                        state_at(&logs, draw)
                    }
                };
            }
        }
    }

    fn energies(&mut self) -> Result<Vec<f64>> {
        let machine = self.machine.read().unwrap();
        Ok(self.states.rows().map(|state| machine.energy(state)).collect())
    }

    fn summed_out(&self) -> Vec<usize> {
        Vec::new()
    }

    fn log_weights(&mut self, betas: &[f64]) -> Result<Vec<f64>> {
        let energies = self.energies()?;
        let log_weight = |(chain, state): (usize, &[u8])| {
            let beta = betas[chain / BATCH % betas.len()];
            let reference =
                dot(&self.biases, &self.machine.read().unwrap().graph().known_values(state));
            (1.0 - beta) * reference - beta * energies[chain]
        };
        Ok(self.states.rows().enumerate().map(log_weight).collect())
    }

    fn conditionals(&mut self) -> Result<Vec<f32>> {
        let machine = self.machine.read().unwrap();
        let mut rates = Vec::new();
        for (state, clamps) in self.states.rows().zip(self.clamps.rows()) {
            for (unit, &clamped) in clamps.iter().enumerate() {
                let mut chances = gains(&machine, state, unit);
                conditional_means(&mut chances);
                let states = chances.len() - machine.graph().slots(unit).len()..chances.len();
                rates.extend(states.map(|cell| match clamped {
                    UNKNOWN => chances[cell] as f32,
                    _ => f32::from(usize::from(clamped) == cell),
                }));
            }
        }
        Ok(rates)
    }

    fn add_term_sums(&mut self, weights: &[f32], sums: &mut [f32]) -> Result<()> {
        let machine = self.machine.read().unwrap();
        machine.graph().for_each_term(|term, units| {
            let parts = self.states.rows().zip(weights);
            let sum: f64 = parts
                .map(|(x, &weight)| f64::from(weight) * machine.graph().feature(units, x))
                .sum();
            sums[term] += sum as f32;
        });
        Ok(())
    }
}
