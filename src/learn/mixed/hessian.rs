//! The Hessian that a loss would have if all features were normal. It is a sum of Kronecker products,
//! so it is never formed: conjugate gradients solve with it, at a few matrix products each.

use super::contrasts::Basis;
use super::gaussian::Gaussian;
use super::layout::Layout;
use crate::vector::{add_multiple, dot};
use faer::Mat;
use itertools::{Itertools, izip};
use std::ops::Range;

/// Conjugate gradients end when the preconditioned residual has fallen to this share, or after so
/// many steps.
const TOLERANCE: f64 = 0.03;
const MOST_STEPS: usize = 200;
/// What a discrete feature's variance gains, so that no direction is flat.
const DAMPING: f64 = 1e-7;

/// The features fall into blocks that are each predicted from all the others: one joint block, and
/// single features. With V the blocks' conditional covariances and C the Gram matrix, a change Δ has
/// the curvature `tr(VΔCΔ) − ½ tr(VΔVΔ)`, the second within the joint block only.
pub(super) struct Hessian {
    gram: Mat<f64>,
    joint: Range<usize>,
    covariance: Mat<f64>,
    /// V's diagonal.
    variances: Vec<f64>,
    gaussian: Gaussian,
}

impl Hessian {
    /// That of the composite likelihood, given the discrete features' conditional variances.
    pub fn of_conditionals(gaussian: Gaussian, gram: Mat<f64>, mut variances: Vec<f64>) -> Self {
        variances[1..].iter_mut().for_each(|own| *own = own.max(0.0) + DAMPING);
        let (joint, covariance) = (gaussian.real.clone(), gaussian.covariance.clone());
        Self { gram, joint, covariance, variances, gaussian }
    }

    /// That of the likelihood, from the Gram matrix of all features in the data.
    pub fn of_likelihood(basis: &Basis, gaussian: Gaussian, gram: &Mat<f64>) -> Self {
        let mut gram = gram.clone();
        // The data leaves a state that it lacks no variance, and with few rows other directions too.
        for feature in (1..gram.nrows()).filter(|own| !gaussian.real.contains(own)) {
            gram[(feature, feature)] = 1.02 * gram[(feature, feature)].max(basis.variance(feature));
        }
        let (gram, joint) = (gaussian.expected(&gram), 1..gram.nrows());
        let mean = |feature: usize| gram[(0, feature + 1)];
        let covariance =
            Mat::from_fn(joint.len(), joint.len(), |i, j| gram[(i + 1, j + 1)] - mean(i) * mean(j));
        let variances = (0..joint.end).map(|own| gram[(own, own)] * f64::from(own > 0)).collect();
        Self { gram, joint, covariance, variances, gaussian }
    }

    fn times(&self, layout: &Layout, change: &[f64]) -> Vec<f64> {
        let (change, first, count) = (layout.matrix(change), self.joint.start, self.joint.len());
        let mut scaled = &change * faer::ColRef::from_slice(&self.variances).as_diagonal();
        let joint = change.subcols(first, count) * &self.covariance;
        scaled.subcols_mut(first, count).copy_from(&joint);
        let mut product = &self.gram * scaled;
        let mut within = product.submatrix_mut(first, first, count, count);
        within -= 0.5 * (&self.covariance * joint.subrows(first, count));
        layout.slopes(product.as_ref())
    }

    /// Nearly solves `(H + diag(ridge)) x = slopes`. Where the ridge is infinite, x is 0.
    pub fn solve(&self, layout: &Layout, ridge: &[f64], slopes: &[f64]) -> Vec<f64> {
        let held = |mut values: Vec<f64>| {
            izip!(&mut values, ridge)
                .filter(|own| own.1.is_infinite())
                .for_each(|own| *own.0 = 0.0);
            values
        };
        let diagonal = self.diagonal(layout, ridge);
        let mut residual = held(slopes.to_vec());
        let mut direction = held(self.preconditioned(layout, &diagonal, &residual));
        let (mut solution, first) = (vec![0.0; slopes.len()], dot(&residual, &direction));
        let mut left = first;
        for _ in 0..MOST_STEPS {
            let mut product = self.times(layout, &direction);
            izip!(&mut product, ridge, &direction)
                .for_each(|(own, ridge, step)| *own += ridge * step);
            let product = held(product);
            let curvature = dot(&direction, &product);
            if curvature <= 0.0 || left <= TOLERANCE * TOLERANCE * first {
                break;
            }
            add_multiple(&mut solution, left / curvature, &direction);
            add_multiple(&mut residual, -left / curvature, &product);
            let mut next = held(self.preconditioned(layout, &diagonal, &residual));
            let last = std::mem::replace(&mut left, dot(&residual, &next));
            add_multiple(&mut next, left / last, &direction);
            direction = next;
        }
        solution
    }

    /// The curvature of each coefficient of discrete features, and 0 for the others.
    fn diagonal(&self, layout: &Layout, ridge: &[f64]) -> Vec<f64> {
        let share = if self.joint == self.gaussian.real { 1.0 } else { 0.5 };
        let of_end = |own: usize, other: usize| {
            if other < layout.width { self.variances[own] * self.gram[(other, other)] } else { 0.0 }
        };
        let of = |(coefficient, &[a, b]): (usize, &[usize; 2])| match layout.real_ends(coefficient)
        {
            0 if a == 0 => self.variances[b] + ridge[coefficient],
            0 => share * (of_end(a, b) + of_end(b, a)) + ridge[coefficient],
            _ => 0.0,
        };
        layout.entries.iter().enumerate().map(of).collect()
    }

    /// Discrete coefficients are divided by their curvature. Real features are multiplied by their
    /// precision matrix, which undoes their collinearity; a scale for each coefficient would spoil that.
    fn preconditioned(&self, layout: &Layout, diagonal: &[f64], slopes: &[f64]) -> Vec<f64> {
        let mut steps = slopes.iter().zip(diagonal).map(|(slope, own)| slope / own).collect_vec();
        let Gaussian { real, precision, .. } = &self.gaussian;
        if real.is_empty() {
            return steps;
        }
        let mut cells = layout.matrix(slopes).subcols(real.start, real.len()).to_owned();
        real.clone().enumerate().for_each(|(place, feature)| cells[(feature, place)] *= 2.0);
        let mut cells = cells * precision;
        let within = precision * cells.subrows(real.start, real.len());
        cells.subrows_mut(real.start, real.len()).copy_from(within);
        for (step, &[a, b]) in steps.iter_mut().zip(&layout.entries) {
            let (other, own) = if real.contains(&b) { (a, b) } else { (b, a) };
            if real.contains(&own) {
                let size =
                    if real.contains(&other) { 1.0 } else { self.gram[(other, other)].max(1e-3) };
                *step = cells[(other, own - real.start)] / size;
            }
        }
        steps
    }
}
