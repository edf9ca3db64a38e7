//! The distribution at β = 0, where tempering and annealed importance sampling begin.

use crate::machine::{Conditional, Graph, Kind, conditional_means, state_at};
use crate::{Machine, States, seed};
use rand::RngExt;
use std::f64::consts::FRAC_2_PI;
use std::ops::Range;

/// Independent units. Given these, chains at β sample the energy `(1 − β)·E_reference + β·E`.
///
/// Continuous units have the machine's own potentials here too. Any that are real and
/// [summed out](super::Chains::summed_out) are integrated out of both energies first.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct ReferenceDistribution {
    biases: Vec<f64>,
    /// Each unit's slots.
    units: Vec<Range<usize>>,
    /// Each unit's distribution, if any is numeric.
    laws: Vec<Conditional>,
}

/// Chances are kept this far from 0 and 1.
const LEAST_CHANCE: f64 = 1e-6;

impl ReferenceDistribution {
    /// Units whose slots are 1 with these probabilities, kept at least 10⁻⁶ away from 0 and 1.
    ///
    /// # Panics
    /// If a unit is numeric; see [`matching`](Self::matching).
    pub fn new(graph: &Graph, rates: &[f64]) -> Self {
        assert!(graph.is_discrete(), "numeric units need their machine's potentials");
        Self::of_slots(graph, rates)
    }

    fn of_slots(graph: &Graph, rates: &[f64]) -> Self {
        let bias = |(slot, rate): (u32, &f64)| {
            let rate = rate.clamp(LEAST_CHANCE, 1.0 - LEAST_CHANCE);
            if graph.state_of(slot).is_some() { rate.ln() } else { (2.0 * rate - 1.0).atanh() }
        };
        let units = (0..graph.units().len()).map(|unit| graph.slots(unit)).collect();
        Self { biases: (0..).zip(rates).map(bias).collect(), units, laws: Vec::new() }
    }

    /// Like [`new`](Self::new) for any machine, from rates as base rates are recorded: a numeric
    /// unit's says nothing, and the unit has no bias.
    pub fn with_base_rates(machine: &Machine, rates: &[f64]) -> Self {
        let (graph, mut reference) = (machine.graph(), Self::of_slots(machine.graph(), rates));
        if !graph.is_discrete() {
            reference.laws =
                (0..graph.units().len()).map(|unit| machine.conditional(unit)).collect();
            graph.numeric().for_each(|unit| reference.biases[graph.slots(unit).start] = 0.0);
        }
        reference
    }

    /// The same from rates as [`conditionals`](super::Chains::conditionals) gives them: a numeric
    /// unit's is its slot's mean, which a rectified one has only roughly.
    pub fn matching(machine: &Machine, rates: &[f64]) -> Self {
        let (graph, mut reference) = (machine.graph(), Self::with_base_rates(machine, rates));
        for unit in graph.numeric() {
            let (slot, precision) = (graph.slots(unit).start, machine.potential(unit).precision);
            reference.biases[slot] = match graph.units()[unit].kind() {
                Kind::Binomial(trials) => {
                    let chance =
                        (rates[slot] / f64::from(trials)).clamp(LEAST_CHANCE, 1.0 - LEAST_CHANCE);
                    (chance / (1.0 - chance)).ln()
                }
                Kind::Rectified => {
                    let mean = rates[slot].max(0.01 / precision.sqrt());
                    precision * mean - FRAC_2_PI / mean
                }
                _ => precision * rates[slot],
            };
        }
        reference
    }

    /// The one with the marginals of the machine's training data, if it has recorded them. A machine
    /// with numeric units always has one.
    pub fn of(machine: &Machine) -> Option<Self> {
        let (graph, rates) = (machine.graph(), machine.origin.base_rates.as_deref());
        match rates.filter(|rates| rates.len() == machine.biases().len()) {
            Some(rates) => Some(Self::with_base_rates(machine, rates)),
            None => (!graph.is_discrete())
                .then(|| Self::with_base_rates(machine, &graph.even_chances())),
        }
    }

    /// `E_reference = −Σ bias · slot`, and the potentials.
    pub fn biases(&self) -> &[f64] {
        &self.biases
    }

    /// Each slot's mean, and log Z.
    fn means_and_log_z(&self) -> (Vec<f64>, f64) {
        let mut means = self.biases.clone();
        let of_unit = |(unit, slots): (usize, &Range<usize>)| match self.laws.get(unit) {
            Some(law) => law.means(&mut means[slots.clone()]),
            None => conditional_means(&mut means[slots.clone()]),
        };
        let log_z = self.units.iter().enumerate().map(of_unit).sum();
        (means, log_z)
    }

    /// Its log partition function.
    pub fn log_z(&self) -> f64 {
        self.means_and_log_z().1
    }

    /// Independent draws.
    pub fn draw(&self, count: usize, seed: u64) -> States {
        let mut random = seed::stream(seed, 0);
        if !self.laws.is_empty() {
            let row = |_| -> Vec<f64> {
                let (mut fields, units) = (self.biases.clone(), self.laws.iter().zip(&self.units));
                units
                    .map(|(law, slots)| law.draw(&mut fields[slots.clone()], &mut random))
                    .collect()
            };
            let is_numeric = self.laws.iter().map(|law| law.kind().is_numeric());
            return States::from_numbers(is_numeric, (0..count).map(row));
        }
        let means = self.means_and_log_z().0;
        let cells = (0..count).flat_map(|_| &self.units);
        let cells = cells.map(|slots| state_at(&means[slots.clone()], random.random()));
        States::new(count, self.units.len(), cells.collect())
    }
}
