//! The one learning loop: steps while the budget lasts, and the mean of some of their weights.

use super::tracker::Tracker;
use super::trainer::{Optimiser, Trainer};
use crate::learn::budget::Stretch;
use crate::{Observer, Result};

/// What a schedule wants of the step in hand.
pub(super) struct Step {
    pub rate: f32,
    /// Whether its weights count in the mean.
    pub averaged: bool,
    /// What the observer is shown.
    pub figure: Option<(&'static str, f64)>,
}

/// Takes up to `most` steps, and gives the mean weights and the number of steps.
pub(super) fn climb(
    trainer: &mut Trainer,
    optimiser: &mut dyn Optimiser,
    tracker: &mut Tracker,
    mut stretch: Stretch,
    most: usize,
    observer: &dyn Observer,
    mut schedule: impl FnMut(&Trainer, &Stretch, usize) -> Result<Step>,
) -> Result<(Vec<f32>, usize)> {
    let (mut average, mut figure, mut taken) = (Average::default(), None, 0);
    while taken < most && stretch.goes_on("fitting", figure, observer) {
        taken += 1;
        let step = schedule(trainer, &stretch, taken)?;
        tracker.follow(trainer.graph(), stretch.budget.steps - 1);
        trainer.step(optimiser, step.rate)?;
        if step.averaged {
            average.add(trainer);
        }
        figure = step.figure;
    }
    Ok((average.or(&trainer.weights), taken))
}

/// The running mean of some iterates (Polyak and Juditsky 1992).
#[derive(Default)]
struct Average {
    sums: Vec<f64>,
    count: f64,
    /// Under an L1 penalty, how often each weight was zero.
    zeros: Vec<u32>,
}

impl Average {
    fn add(&mut self, trainer: &Trainer) {
        let weights = &trainer.weights;
        self.zeros.resize(if trainer.lasso.is_some() { weights.len() } else { 0 }, 0);
        self.zeros
            .iter_mut()
            .zip(weights)
            .for_each(|(zeros, &weight)| *zeros += u32::from(weight == 0.0));
        self.sums.resize(weights.len(), 0.0);
        self.sums.iter_mut().zip(weights).for_each(|(sum, &weight)| *sum += f64::from(weight));
        self.count += 1.0;
    }

    /// The mean, or `latest` if there were no iterates. A weight that noise often let fall to zero is zero.
    fn or(&self, latest: &[f32]) -> Vec<f32> {
        if self.sums.is_empty() {
            latest.to_vec()
        } else {
            let is_zero = |term: usize| {
                self.zeros.get(term).is_some_and(|&zeros| f64::from(zeros) > 0.1 * self.count)
            };
            let mean = |(term, sum): (usize, &f64)| {
                if is_zero(term) { 0.0 } else { (sum / self.count) as f32 }
            };
            self.sums.iter().enumerate().map(mean).collect()
        }
    }
}
