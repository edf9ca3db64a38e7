//! The continuous network `mᵢ = tanh(aᵢ / T)`, which is the mean-field approximation.

use crate::{Machine, seed};
use rand::RngExt;
use rayon::prelude::*;

const MAX_STEPS: usize = 5000;
/// The largest residual `|tanh(aᵢ) − mᵢ|` at a fixed point.
const TOLERANCE: f64 = 1e-7;
const RANDOM_STARTS: u64 = 6;

/// The naive mean-field approximation to a machine at temperature 1: independent units.
#[derive(Clone, Debug)]
pub struct MeanField {
    /// Each unit's activity, from −1 to 1.
    pub means: Vec<f64>,
    /// Their mean energy less their entropy. Whatever the means, `log Z ≥ −free_energy`.
    pub free_energy: f64,
    /// Whether the activities reached a fixed point.
    pub settled: bool,
    /// The steps that were taken.
    pub steps: usize,
}

fn entropy(mean: f64) -> f64 {
    let term = |p: f64| if p > 0.0 { -p * p.ln() } else { 0.0 };
    term(0.5 + 0.5 * mean) + term(0.5 - 0.5 * mean)
}

impl MeanField {
    /// Follows `dm/dt = tanh(a) − m` from some activities, in steps that never raise the free energy.
    ///
    /// With factors other than soft clauses it takes no step, and gives an infinite free energy.
    pub fn settle(machine: &Machine, mut means: Vec<f64>) -> Self {
        let Some(machine) = machine.lowered().ok().filter(|own| own.factors().is_empty()) else {
            return Self { means, free_energy: f64::INFINITY, settled: false, steps: 0 };
        };
        let at = |means: &[f64]| {
            let (energy, fields) = machine.mean_fields(means);
            (energy - means.iter().map(|&mean| entropy(mean)).sum::<f64>(), fields)
        };
        let (mut free_energy, mut fields) = at(&means);
        let (mut damping, rounding) = (0.5, machine.energy_rounding() + 1e-15 * means.len() as f64);
        for steps in 0..MAX_STEPS {
            let residuals: Vec<f64> =
                fields.iter().zip(&means).map(|(field, mean)| field.tanh() - mean).collect();
            if residuals.iter().all(|residual| residual.abs() < TOLERANCE) {
                return Self { means, free_energy, settled: true, steps };
            }
            let next: Vec<f64> = means
                .iter()
                .zip(residuals)
                .map(|(mean, residual)| mean + damping * residual)
                .collect();
            let (next_free_energy, next_fields) = at(&next);
            if next_free_energy <= free_energy + rounding {
                (means, free_energy, fields, damping) =
                    (next, next_free_energy, next_fields, (1.1 * damping).min(0.5));
            } else {
                damping /= 2.0;
            }
        }
        Self { means, free_energy, settled: false, steps: MAX_STEPS }
    }

    /// The lowest free energy from several starts: all off, all on, the base rates, and at random.
    pub fn best(machine: &Machine, seed: u64) -> Self {
        let units = machine.units().len();
        let mut starts = vec![vec![-1.0; units], vec![1.0; units]];
        let base_rates = machine.origin.base_rates.as_ref();
        starts.extend(base_rates.map(|rates| rates.iter().map(|rate| 2.0 * rate - 1.0).collect()));
        let mut random = seed::stream(seed, 0);
        for _ in 0..RANDOM_STARTS {
            starts.push((0..units).map(|_| random.random_range(-0.5..0.5)).collect());
        }
        let fixed_points = starts.into_par_iter().map(|start| Self::settle(machine, start));
        fixed_points.min_by(|a, b| a.free_energy.total_cmp(&b.free_energy)).expect("a start")
    }
}
