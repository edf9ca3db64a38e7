//! Minimises a convex loss with its penalties: L-BFGS, whose first guess is the loss's own approximate
//! [`Hessian`]. Under an L1 penalty each step stays within one orthant (Andrew and Gao 2007).

use super::hessian::Hessian;
use super::layout::Layout;
use crate::learn::optimise::two_loop;
use crate::vector::{add_multiple, dot};
use crate::{Error, Observer, Result};
use itertools::{Itertools, izip};
use std::collections::VecDeque;

const HISTORY: usize = 10;
/// Further from the minimum than this decrement, the Hessian changes too fast for a history to help.
const NEAR: f64 = 0.3;
/// A gain of less than this is lost in the rounding of the loss.
const RESOLUTION: f64 = 1e-11;
/// No coefficient of discrete features moves further in a step.
const LONGEST_STEP: f64 = 2.0;
const ARMIJO: f64 = 0.01;
const MOST_HALVINGS: usize = 30;

/// A loss per row, at some coefficients.
pub(super) struct Point {
    pub loss: f64,
    pub slopes: Vec<f64>,
    pub hessian: Hessian,
}

pub(super) trait Loss {
    /// Nothing where it is not defined.
    fn at(&self, coefficients: &[f64], observer: &dyn Observer) -> Result<Option<Point>>;

    /// What it adds to the diagonal of its Hessian.
    fn damping(&self, _coefficient: usize) -> f64 {
        0.0
    }

    /// How often it counts the evidence for a coefficient, and so its penalties.
    fn times_counted(&self, _coefficient: usize) -> f64 {
        1.0
    }
}

/// For each coefficient, on minus the log-likelihood summed over the rows.
#[derive(Clone)]
pub(super) struct Penalties {
    /// An infinite one holds its coefficient at 0.
    pub l2: Vec<f64>,
    /// Empty if there are none.
    pub l1: Vec<f64>,
    /// The number of rows.
    pub total: f64,
}

impl Penalties {
    /// One L2 penalty for all couplings, each measured in its scale.
    pub fn uniform(layout: &Layout, l2: f64, scales: &[f64], total: f64) -> Self {
        let mut all = vec![0.0; layout.first_coupling];
        all.extend(scales[layout.couplings()].iter().map(|scale| l2 / (scale * scale)));
        Self { l2: all, l1: Vec::new(), total }
    }

    /// Adds one L1 penalty likewise.
    pub fn set_l1(&mut self, layout: &Layout, l1: f64, scales: &[f64]) {
        self.l1 = vec![0.0; layout.first_coupling];
        self.l1.extend(scales[layout.couplings()].iter().map(|scale| l1 / scale));
    }

    /// Adds their slopes per row, as steep as the way down is, to those of a loss.
    pub fn add_slopes(&self, layout: &Layout, loss: &dyn Loss, at: &[f64], slopes: &mut [f64]) {
        add_multiple(
            &mut slopes[..layout.basis.surplus.len() - 1],
            1.0,
            &layout.basis.surplus[1..],
        );
        for (coefficient, (slope, &value)) in slopes.iter_mut().zip(at).enumerate() {
            let share = loss.times_counted(coefficient) / self.total;
            let (l2, l1) = (self.l2[coefficient], share * self.l1.get(coefficient).unwrap_or(&0.0));
            *slope = match value {
                _ if l2.is_infinite() => 0.0,
                0.0 => *slope - slope.clamp(-l1, l1),
                _ => *slope + share * l2 * value + l1.copysign(value),
            };
        }
    }

    /// Per row. The basis' surplus makes the biases follow shares that have half counts in them.
    fn value(&self, layout: &Layout, loss: &dyn Loss, at: &[f64]) -> f64 {
        let of = |(coefficient, value): (usize, &f64)| {
            let l1 = self.l1.get(coefficient).unwrap_or(&0.0);
            loss.times_counted(coefficient)
                * (0.5 * self.l2[coefficient] * value * value + l1 * value.abs())
        };
        let surplus = &layout.basis.surplus[1..];
        let sum: f64 = at.iter().enumerate().filter(|own| *own.1 != 0.0).map(of).sum();
        sum / self.total + dot(&at[..surplus.len()], surplus)
    }
}

/// When to stop.
#[derive(Clone, Copy)]
pub(in crate::learn) struct Goal {
    /// Twice what a further step may gain, in nats per row.
    pub decrement: f64,
    pub steps: usize,
}

pub(super) struct Minimum {
    /// Without the penalties.
    pub point: Point,
    /// That loss before the first step, and after each.
    pub losses: Vec<f64>,
    pub converged: bool,
}

/// Moves the coefficients, which keep the progress if the observer stops it.
pub(super) fn minimise(
    loss: &dyn Loss,
    layout: &Layout,
    penalties: &Penalties,
    coefficients: &mut Vec<f64>,
    goal: Goal,
    observer: &dyn Observer,
) -> Result<Minimum> {
    let unfit = || Error::invalid("the real columns are too nearly collinear to fit; drop one");
    let mut point = loss.at(coefficients, observer)?.ok_or_else(unfit)?;
    let slopes_at = |point: &Point, at: &[f64]| {
        let mut slopes = point.slopes.clone();
        penalties.add_slopes(layout, loss, at, &mut slopes);
        slopes
    };
    let (mut slopes, mut losses) = (slopes_at(&point, coefficients), vec![point.loss]);
    let (mut history, has_l1) = (VecDeque::<[Vec<f64>; 2]>::new(), !penalties.l1.is_empty());
    let is_lasso = |coefficient: usize| has_l1 && penalties.l1[coefficient] > 0.0;
    loop {
        let ridge = (0..slopes.len()).map(|own| {
            let is_held = is_lasso(own) && coefficients[own] == 0.0 && slopes[own] == 0.0;
            let ridge = penalties.l2[own] * loss.times_counted(own) / penalties.total;
            if is_held { f64::INFINITY } else { ridge + loss.damping(own) }
        });
        let mut ridge = ridge.collect_vec();
        let mut rise = two_loop(&history, slopes.clone(), (dot, add_multiple), |own| {
            point.hessian.solve(layout, &ridge, &own)
        });
        if has_l1 {
            // A coefficient at zero that the others would push uphill stays there for this step.
            for own in (0..rise.len()).filter(|&own| is_lasso(own) && coefficients[own] == 0.0) {
                ridge[own] = if rise[own] * slopes[own] > 0.0 { ridge[own] } else { f64::INFINITY };
            }
            rise = point.hessian.solve(layout, &ridge, &slopes);
        }
        let decrement = dot(&rise, &slopes);
        if decrement.abs() <= goal.decrement || losses.len() > goal.steps {
            return Ok(Minimum { point, losses, converged: decrement.abs() <= goal.decrement });
        }
        let discrete = rise.iter().enumerate().filter(|own| layout.real_ends(own.0) == 0);
        let longest = discrete.fold(LONGEST_STEP, |top, own| top.max(own.1.abs()));
        let (value, mut found) = (point.loss + penalties.value(layout, loss, coefficients), None);
        for halvings in 0..MOST_HALVINGS {
            if observer.stops("fitting", 0.0, Some(("loss", point.loss))) {
                return Err(Error::Interrupted);
            }
            let length = LONGEST_STEP / longest * 0.5f64.powi(halvings as i32);
            let moved = izip!(0.., &*coefficients, &rise).map(|(own, &value, rise)| {
                let moved = value - length * rise;
                let side = if value == 0.0 { -slopes[own] } else { value };
                if is_lasso(own) && moved * side <= 0.0 { 0.0 } else { moved }
            });
            let moved = moved.collect_vec();
            let step = moved.iter().zip(&*coefficients).map(|(new, old)| new - old).collect_vec();
            let wanted = value
                + ARMIJO * dot(&step, &slopes).min(0.0)
                + RESOLUTION * f64::from(decrement < 1e3 * RESOLUTION);
            if let Some(next) = loss.at(&moved, observer)?
                && next.loss + penalties.value(layout, loss, &moved) < wanted
            {
                found = Some((next, moved, step));
                break;
            }
        }
        let Some((next, moved, step)) = found else {
            if history.is_empty() {
                return Ok(Minimum {
                    point,
                    losses,
                    converged: decrement.abs() < 1e3 * RESOLUTION,
                });
            }
            history.clear();
            continue;
        };
        let last = std::mem::replace(&mut slopes, slopes_at(&next, &moved));
        let change = slopes.iter().zip(last).map(|(new, old)| new - old).collect_vec();
        if !has_l1 && decrement < NEAR && dot(&step, &change) > 0.0 {
            history.truncate(HISTORY - 1);
            history.push_front([step, change]);
        }
        losses.push(next.loss);
        (point, *coefficients) = (next, moved);
    }
}
