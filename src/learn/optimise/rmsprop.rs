//! RMSprop (Tieleman and Hinton 2012) on the centred weights: each one's step is its gradient over the
//! root mean square of its recent gradients.

use super::Optimiser;
use crate::Result;
use crate::learn::Problem;
use crate::learn::centring::{Centring, PairRun};
use fearless_simd::{Level, Simd, dispatch};
use rayon::prelude::*;

/// The newest value's weight in the moving averages of the squares, and of the hidden units' offsets.
const FORGETTING: f32 = 0.003;
const OFFSET_FORGETTING: f32 = 0.01;
/// Smaller gradients than this, such as a rare unit's, are not blown up to full steps.
const EPSILON: f32 = 0.01;
/// Biases step this much further than couplings.
const BIAS_GAIN: f32 = 2.0;
/// Couplings are stepped in at most this many bands, whatever the number of threads.
const BANDS: usize = 8;

pub(in crate::learn) struct RmsProp {
    centring: Centring,
    hidden: Vec<usize>,
    hidden_gain: f32,
    squares: Vec<f32>,
    steps: f32,
}

#[derive(Clone, Copy)]
struct StepRule {
    rate: f32,
    l2: f32,
    forgetting: f32,
}

impl StepRule {
    #[inline(always)]
    fn step(self, slope: f32, square: &mut f32) -> f32 {
        *square += self.forgetting * (slope * slope + EPSILON * EPSILON - *square);
        self.rate * slope / square.sqrt()
    }
}

impl RmsProp {
    pub fn new(problem: &Problem) -> Self {
        let graph = problem.graph();
        let hidden =
            if problem.learns_biases { graph.slots_of(&graph.hidden()) } else { Vec::new() };
        let squares = vec![0.0; graph.term_count()];
        Self {
            centring: Centring::new(problem),
            hidden,
            hidden_gain: BIAS_GAIN,
            squares,
            steps: 0.0,
        }
    }
}

impl Optimiser for RmsProp {
    fn observe_means(&mut self, means: &[f32]) {
        let forgetting = OFFSET_FORGETTING.max(1.0 / (self.steps + 1.0));
        for &unit in &self.hidden {
            self.centring.offsets[unit] += forgetting * (means[unit] - self.centring.offsets[unit]);
        }
    }

    fn observe_jumps(&mut self, are_jumping: bool) {
        // A well's depth adds up the couplings of every visible slot. Unless a hidden unit's bias can
        // keep up with those, they are bent to give the well its share.
        let visible = (self.centring.offsets.len() - self.hidden.len()) as f32;
        self.hidden_gain = BIAS_GAIN * if are_jumping { visible.sqrt() } else { 1.0 };
    }

    fn step(
        &mut self,
        rate: f32,
        l2: f32,
        gradient: &mut [f32],
        weights: &mut [f32],
    ) -> Result<()> {
        self.steps += 1.0;
        let rule = StepRule { rate, l2, forgetting: FORGETTING.max(1.0 / self.steps) };
        let Self { centring, squares, hidden, hidden_gain, .. } = self;
        let (units, terms) = (centring.offsets.len(), weights.len());
        let (bias_slopes, mut slopes) = gradient.split_at_mut(units);
        let (mut later_weights, mut later_squares, mut first) =
            (&mut weights[units..], &mut squares[units..], units);
        let mut bands = Vec::new();
        for runs in centring
            .runs
            .chunks(centring.runs.len().div_ceil((terms / 20_000).clamp(1, BANDS)).max(1))
        {
            let end = runs[runs.len() - 1].terms().end;
            let parts = [&mut slopes, &mut later_weights, &mut later_squares]
                .map(|rest| rest.split_off_mut(..end - first).expect("runs rise"));
            bands.push((runs, first, parts));
            first = end;
        }
        let step_band = |(runs, first, parts)| dispatch!(Level::new(), simd => step_runs(simd, centring, runs, first, parts, bias_slopes, rule));
        let shifts: Vec<Vec<f32>> = bands.into_par_iter().map(step_band).collect();
        for &term in &centring.products {
            weights[term] += rule.step(gradient[term] - l2 * weights[term], &mut squares[term]);
        }
        for &unit in &centring.biases {
            let shift: f32 = shifts.iter().map(|shifts| shifts[unit]).sum();
            let gain = if hidden.binary_search(&unit).is_ok() { *hidden_gain } else { BIAS_GAIN };
            weights[unit] += gain * rule.step(gradient[unit], &mut squares[unit]) + shift;
        }
        Ok(())
    }
}

/// Steps the couplings of some runs, whose numbers begin at term `first`, and returns what that
/// adds to each bias.
#[inline(always)]
fn step_runs<S: Simd>(
    simd: S,
    centring: &Centring,
    runs: &[PairRun],
    first: usize,
    [slopes, weights, squares]: [&mut [f32]; 3],
    bias_slopes: &[f32],
    rule: StepRule,
) -> Vec<f32> {
    let mut shifts = vec![0.0; bias_slopes.len()];
    for run in runs {
        let terms = run.terms().start - first..run.terms().end - first;
        let (offset, bias_slope) = (centring.offsets[run.unit], bias_slopes[run.unit]);
        let others = centring.offsets[run.others()].iter().zip(&bias_slopes[run.others()]);
        let own = weights[terms.clone()].iter_mut().zip(&mut squares[terms.clone()]);
        let steps = &mut slopes[terms];
        for ((slope, (weight, square)), (other_offset, other_slope)) in
            steps.iter_mut().zip(own).zip(others)
        {
            *slope = rule.step(
                *slope - offset * other_slope - other_offset * bias_slope - rule.l2 * *weight,
                square,
            );
            *weight += *slope;
        }
        centring.shift_biases(simd, run, steps, &mut shifts);
    }
    shifts
}
