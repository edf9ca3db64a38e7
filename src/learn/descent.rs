//! Downhill on a loss that has no noise: Newton's method where the loss is convex and its curvature
//! is known; elsewhere L-BFGS (Nocedal 1980), started in each step from the best curvature known.
//!
//! Under an L1 penalty a step stays within one orthant, and leaves alone the couplings that the
//! penalty holds at zero (Andrew and Gao 2007).

use super::budget::Stretch;
use super::centring::Centring;
use super::problem::Problem;
use crate::vector::{add_singles, dot_singles, singles};
use crate::{Error, Machine, Observer, Result};
use faer::linalg::solvers::Solve;
use std::collections::VecDeque;

/// The numbers that remembered steps may take, within these numbers of steps.
const MEMORY: usize = 4_000_000;
const REMEMBERED: (usize, usize) = (4, 20);
/// No weight moves further than this in one step, times its feature's range over a binary one's.
const LONGEST_STEP: f32 = 1.0;

/// A loss per row, with its L2 penalty.
pub(super) trait Loss {
    fn at(&mut self, machine: Machine, observer: &dyn Observer) -> Result<Point>;

    /// The L2 penalty per row.
    fn decay(&self) -> f64;

    /// Whether a point's covariance is the loss's own curvature.
    fn is_newton(&self) -> bool {
        false
    }

    /// The least curvature that any weight is taken to have.
    fn flattest(&self) -> f32;

    /// What a point's log-likelihood is called, where progress is shown.
    fn name(&self) -> &'static str;

    /// Where no step lowers the loss, a decrement below this is put down to rounding.
    fn resolution(&self) -> f64;
}

/// The loss at some weights.
pub(super) struct Point {
    pub machine: Machine,
    pub log_likelihood: f64,
    /// With the penalty.
    pub loss: f64,
    /// Minus the loss's gradient: clamped means minus free means, less the penalty's pull.
    pub ascent: Vec<f64>,
    /// The covariance of the terms when all units run free.
    pub covariance: Option<faer::Mat<f64>>,
}

impl Point {
    /// Adds the L2 penalty to a log-likelihood and its gradient.
    pub fn penalised(
        machine: Machine,
        log_likelihood: f64,
        mut ascent: Vec<f64>,
        decay: f64,
    ) -> Self {
        let couplings = machine.couplings();
        crate::vector::add_multiple(&mut ascent[machine.biases().len()..], -decay, couplings);
        let loss = 0.5 * decay * crate::vector::dot(couplings, couplings) - log_likelihood;
        Self { machine, log_likelihood, loss, ascent, covariance: None }
    }
}

/// Slopes and steps are in centred weights, unless there is a covariance to scale them.
pub(super) struct Descent<'a> {
    loss: &'a mut dyn Loss,
    pub point: Point,
    /// The step that would be taken next.
    pub direction: Vec<f32>,
    /// Twice what that step should gain, in nats per row.
    pub decrement: f64,
    slopes: Vec<f32>,
    /// The L1 penalty per row.
    pull: f32,
    /// One over each weight's likely curvature, and 0 for one that is not learned.
    scales: Vec<f32>,
    longest: f32,
    centring: Option<Centring>,
    /// Recent steps, each with the fall in the slopes that it caused.
    history: VecDeque<[Vec<f32>; 2]>,
}

impl<'a> Descent<'a> {
    pub fn new(
        problem: &Problem,
        loss: &'a mut dyn Loss,
        pull: f64,
        start: Machine,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let (centring, biases) = (Centring::new(problem), problem.means.len());
        let mut scales = centring.mean_squares(start.weights().len(), None, loss.flattest());
        for (term, scale) in scales.iter_mut().enumerate().filter(|(_, scale)| **scale > 0.0) {
            *scale = (*scale + if term < biases { 0.0 } else { loss.decay() as f32 }).recip();
        }
        let point = loss.at(start, observer)?;
        let mut descent = Self {
            loss,
            direction: Vec::new(),
            decrement: 0.0,
            slopes: Vec::new(),
            pull: pull as f32,
            scales,
            longest: LONGEST_STEP * if problem.graph().is_binary() { 1.0 } else { 4.0 },
            centring: point.covariance.is_none().then_some(centring),
            history: VecDeque::new(),
            point,
        };
        descent.slopes = descent.slopes_at(&descent.point);
        descent.aim();
        Ok(descent)
    }

    /// Learns only the couplings that are not zero now.
    pub fn keep_zeros(&mut self) {
        let (machine, biases) = (&self.point.machine, self.point.machine.biases().len());
        let couplings = self.scales[biases..].iter_mut().zip(machine.couplings());
        couplings.filter(|(_, weight)| **weight == 0.0).for_each(|(scale, _)| *scale = 0.0);
        self.slopes = self.slopes_at(&self.point);
        self.aim();
    }

    /// Each weight's slope, without the L1 penalty; 0 for one that is not learned.
    pub fn slopes(&self) -> &[f32] {
        &self.slopes
    }

    /// The loss with both penalties.
    pub fn value(&self) -> f64 {
        self.value_at(&self.point)
    }

    fn value_at(&self, point: &Point) -> f64 {
        let couplings = if self.pull > 0.0 { point.machine.couplings() } else { &[] };
        point.loss + f64::from(self.pull) * couplings.iter().map(|weight| weight.abs()).sum::<f64>()
    }

    fn slopes_at(&self, point: &Point) -> Vec<f32> {
        let mut slopes = singles(&point.ascent);
        self.centring.iter().for_each(|centring| centring.centre(&mut slopes));
        slopes
            .iter_mut()
            .zip(&self.scales)
            .for_each(|(slope, &scale)| *slope = if scale > 0.0 { *slope } else { 0.0 });
        slopes
    }

    /// Steps until it `is_done`, given the steps so far, and says whether it came to rest. The `curve`
    /// gets minus the log-likelihood at each point.
    pub fn run(
        &mut self,
        mut is_done: impl FnMut(&Self, usize) -> bool,
        curve: &mut Vec<(usize, f64)>,
        stretch: &mut Stretch,
        observer: &dyn Observer,
    ) -> Result<bool> {
        for steps in 0.. {
            let log_likelihood = self.point.log_likelihood;
            curve.push((stretch.budget.steps, -log_likelihood));
            if is_done(self, steps) {
                break;
            }
            if !stretch.goes_on("fitting", Some((self.loss.name(), log_likelihood)), observer) {
                return Ok(false);
            }
            match self.step(observer) {
                Ok(true) => {}
                Ok(false) => return Ok(self.decrement < self.loss.resolution()),
                Err(Error::Interrupted) => {
                    stretch.budget.stopped = true;
                    return Ok(false);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }

    /// Takes a step, unless none lowers the loss.
    fn step(&mut self, observer: &dyn Observer) -> Result<bool> {
        let longest = self
            .direction
            .iter()
            .fold(self.longest, |top, step| if step.abs() > top { step.abs() } else { top });
        let mut length = self.longest / longest;
        for _ in 0..25 {
            let (machine, step) = self.moved(length);
            let next = self.loss.at(machine, observer)?;
            if self.value_at(&next) < self.value() - 0.01 * f64::from(length) * self.decrement {
                let slopes = self.slopes_at(&next);
                let mut fall = std::mem::replace(&mut self.slopes, slopes);
                add_singles(&mut fall, -1.0, &self.slopes);
                if !self.loss.is_newton() && dot_singles(&step, &fall) > 0.0 {
                    self.history
                        .truncate((MEMORY / step.len()).clamp(REMEMBERED.0, REMEMBERED.1) - 1);
                    self.history.push_front([step, fall]);
                }
                self.point = next;
                self.aim();
                return Ok(true);
            }
            length *= 0.4;
        }
        Ok(false)
    }

    /// The machine so far along the direction, and the step to it.
    fn moved(&self, length: f32) -> (Machine, Vec<f32>) {
        let mut machine = self.point.machine.clone();
        let mut step: Vec<f32> = self.direction.iter().map(|step| length * step).collect();
        let biases = machine.biases().len();
        let weights = machine.weights_mut();
        for (weight, step) in weights[biases..].iter_mut().zip(&mut step[biases..]) {
            let next = *weight + f64::from(*step);
            let crosses = self.pull > 0.0 && next * *weight < 1e-6 * *weight * *weight;
            (*step, *weight) = if crosses { (-*weight as f32, 0.0) } else { (*step, next) };
        }
        let own = step[..biases].to_vec();
        self.centring.iter().for_each(|centring| centring.uncentre(&mut step));
        weights
            .iter_mut()
            .zip(&step[..biases])
            .for_each(|(weight, &step)| *weight += f64::from(step));
        step[..biases].copy_from_slice(&own);
        (machine, step)
    }

    fn aim(&mut self) {
        if self.pull == 0.0 {
            self.direction = self.scaled(self.slopes.clone(), &self.scales, &self.history);
            self.decrement = dot_singles(&self.direction, &self.slopes).into();
            return;
        }
        let (weights, biases) = (self.point.machine.weights(), self.point.machine.biases().len());
        let mut slopes = self.slopes.clone();
        for (slope, &weight) in slopes.iter_mut().zip(weights).skip(biases) {
            *slope = against_pull(*slope, weight as f32, self.pull);
        }
        // A coupling on its way to zero, and nearly there, would cut every step short.
        let near = slopes.iter().fold(0.0, |top: f32, slope| top.max(slope.abs())).min(1e-3);
        let is_held = |term: usize| {
            let weight = weights[term] as f32;
            term >= biases
                && weight.abs() < near.max(f32::MIN_POSITIVE)
                && (slopes[term] == 0.0 || slopes[term] * weight < 0.0)
        };
        let masked = |numbers: &Vec<f32>| -> Vec<f32> {
            numbers
                .iter()
                .enumerate()
                .map(|(term, &number)| if is_held(term) { 0.0 } else { number })
                .collect()
        };
        let history = self.history.iter().map(|pair| pair.each_ref().map(masked));
        let history = history.filter(|[step, fall]| dot_singles(step, fall) > 0.0).collect();
        let mut direction = self.scaled(masked(&slopes), &masked(&self.scales), &history);
        for (term, step) in direction.iter_mut().enumerate().skip(biases) {
            if is_held(term) {
                *step = (slopes[term] * self.scales[term])
                    .clamp(-weights[term].abs() as f32, weights[term].abs() as f32);
            } else if weights[term] == 0.0 && *step * slopes[term] < 0.0 {
                *step = 0.0;
            }
        }
        self.decrement = dot_singles(&direction, &slopes).into();
        self.direction = direction;
    }

    /// The slopes over the curvature.
    fn scaled(
        &self,
        mut slopes: Vec<f32>,
        scales: &[f32],
        history: &VecDeque<[Vec<f32>; 2]>,
    ) -> Vec<f32> {
        let mut shares = Vec::new();
        for [step, fall] in history {
            let curvature = dot_singles(step, fall);
            shares.push([dot_singles(step, &slopes) / curvature, curvature]);
            add_singles(&mut slopes, -shares[shares.len() - 1][0], fall);
        }
        let mut direction = match &self.point.covariance {
            Some(covariance) => self.by_covariance(covariance, &slopes, scales),
            None => {
                let gain = history.front().map_or(0.1, |[_, fall]| {
                    let scaled: Vec<f32> =
                        fall.iter().zip(scales).map(|(fall, scale)| fall * scale).collect();
                    shares[0][1] / dot_singles(fall, &scaled)
                });
                slopes.iter_mut().zip(scales).for_each(|(slope, scale)| *slope *= gain * scale);
                slopes
            }
        };
        for ([step, fall], [share, curvature]) in history.iter().zip(shares).rev() {
            let correction = share - dot_singles(fall, &direction) / curvature;
            add_singles(&mut direction, correction, step);
        }
        direction
    }

    fn by_covariance(
        &self,
        covariance: &faer::Mat<f64>,
        slopes: &[f32],
        scales: &[f32],
    ) -> Vec<f32> {
        let moving: Vec<usize> = (0..scales.len()).filter(|&term| scales[term] > 0.0).collect();
        let (mut direction, biases) = (vec![0.0; slopes.len()], self.point.machine.biases().len());
        // A ridge as large as the gradient tames the first steps, and is gone by the last ones.
        let steepest = slopes.iter().fold(0.0, |top: f32, slope| top.max(slope.abs()));
        let mut ridge = 1e-13 + 1e-3 * f64::from(steepest);
        while !moving.is_empty() && ridge.is_finite() {
            let on_diagonal = |term| ridge + if term < biases { 0.0 } else { self.loss.decay() };
            let entry = |i, j| {
                covariance[(moving[i], moving[j])]
                    + if i == j { on_diagonal(moving[i]) } else { 0.0 }
            };
            if let Ok(factors) =
                faer::Mat::from_fn(moving.len(), moving.len(), entry).llt(faer::Side::Lower)
            {
                let solved = factors.solve(faer::Mat::from_fn(moving.len(), 1, |i, _| {
                    f64::from(slopes[moving[i]])
                }));
                moving
                    .iter()
                    .enumerate()
                    .for_each(|(i, &term)| direction[term] = solved[(i, 0)] as f32);
                break;
            }
            ridge *= 100.0;
        }
        direction
    }
}

/// What is left of a coupling's slope under an L1 penalty: at zero, only what passes the pull.
pub(super) fn against_pull(slope: f32, weight: f32, pull: f32) -> f32 {
    if weight == 0.0 { slope - slope.clamp(-pull, pull) } else { slope - pull.copysign(weight) }
}
