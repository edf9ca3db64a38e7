//! The inverse temperatures of an AIS run, spaced by what earlier runs showed.

use std::ops::Range;

/// A path is measured in this many stretches of equally many steps.
const STRETCHES: usize = 24;

/// Inverse temperatures that rise from 0 to 1.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(super) struct Path {
    pub betas: Vec<f64>,
}

impl Path {
    /// A first guess, for a machine whose largest typical field is `field`: even steps while the
    /// fields are weak, and even ratios after that.
    pub fn first(steps: usize, field: f64) -> Self {
        let growth = (field / 8.0).max(1e-3).ln_1p();
        let beta = |step| (growth * step as f64 / steps as f64).exp_m1() / growth.exp_m1();
        Self { betas: (0..=steps).map(beta).collect() }
    }

    pub fn steps(&self) -> usize {
        self.betas.len() - 1
    }

    /// The steps of each stretch.
    pub fn stretches(&self) -> impl DoubleEndedIterator<Item = Range<usize>> + ExactSizeIterator {
        let (steps, count) = (self.steps(), self.steps().min(STRETCHES));
        (0..count).map(move |stretch| stretch * steps / count..(stretch + 1) * steps / count)
    }

    /// A path of `steps` steps, given the variance that each stretch of this one added to the log
    /// weights. That variance falls as one over the steps, which fixes their best division.
    pub fn respaced(&self, variances: &[f64], steps: usize) -> Self {
        let mut lengths: Vec<f64> = variances.iter().map(|variance| variance.sqrt()).collect();
        let floor = 0.1 * crate::statistics::mean(&lengths) + 1e-12;
        lengths.iter_mut().for_each(|length| *length += floor);
        let mut travelled = vec![0.0];
        for (stretch, length) in self.stretches().zip(lengths) {
            for _ in stretch.clone() {
                travelled.push(travelled[travelled.len() - 1] + length / stretch.len() as f64);
            }
        }
        let beta = |step: usize| {
            let goal = travelled[self.steps()] * step as f64 / steps as f64;
            let after = travelled.partition_point(|&far| far <= goal).min(self.steps());
            let share = (goal - travelled[after - 1]) / (travelled[after] - travelled[after - 1]);
            self.betas[after - 1] + share * (self.betas[after] - self.betas[after - 1])
        };
        Self { betas: (0..steps).map(beta).chain([1.0]).collect() }
    }
}
