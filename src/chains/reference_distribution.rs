//! The distribution at β = 0, where tempering and annealed importance sampling begin.

use crate::machine::{Graph, conditional_means, state_at};
use crate::{Machine, States, seed};
use rand::RngExt;
use std::ops::Range;

/// Independent units. Given these, chains at β sample the energy `(1 − β)·E_reference + β·E`.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct ReferenceDistribution {
    biases: Vec<f64>,
    /// Each unit's slots.
    units: Vec<Range<usize>>,
}

impl ReferenceDistribution {
    /// Units whose slots are 1 with these probabilities, kept at least 10⁻⁶ away from 0 and 1.
    pub fn new(graph: &Graph, rates: &[f64]) -> Self {
        let bias = |(slot, rate): (u32, &f64)| {
            let rate = rate.clamp(1e-6, 1.0 - 1e-6);
            if graph.state_of(slot).is_some() { rate.ln() } else { (2.0 * rate - 1.0).atanh() }
        };
        let units = (0..graph.units().len()).map(|unit| graph.slots(unit)).collect();
        Self { biases: (0..).zip(rates).map(bias).collect(), units }
    }

    /// The one with the marginals of the machine's training data, if it has recorded them.
    pub fn of(machine: &Machine) -> Option<Self> {
        let rates = machine.origin.base_rates.as_deref();
        rates
            .filter(|rates| rates.len() == machine.biases().len())
            .map(|rates| Self::new(machine.graph(), rates))
    }

    /// `E_reference = −Σ bias · slot`.
    pub fn biases(&self) -> &[f64] {
        &self.biases
    }

    /// Each slot's mean, and log Z.
    fn means_and_log_z(&self) -> (Vec<f64>, f64) {
        let mut means = self.biases.clone();
        let log_z =
            self.units.iter().map(|slots| conditional_means(&mut means[slots.clone()])).sum();
        (means, log_z)
    }

    /// Its log partition function.
    pub fn log_z(&self) -> f64 {
        self.means_and_log_z().1
    }

    /// Independent draws.
    pub fn draw(&self, count: usize, seed: u64) -> States {
        let (mut random, means) = (seed::stream(seed, 0), self.means_and_log_z().0);
        let cells = (0..count).flat_map(|_| &self.units);
        let cells = cells.map(|slots| state_at(&means[slots.clone()], random.random()));
        States::new(count, self.units.len(), cells.collect())
    }
}
