//! The real features given the others, which are jointly normal.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, Side};
use std::ops::Range;

pub(super) struct Gaussian {
    pub real: Range<usize>,
    pub precision: Mat<f64>,
    pub covariance: Mat<f64>,
    log_determinant: f64,
    /// A row for each real feature: its mean, as a combination of the other features.
    regression: Mat<f64>,
}

impl Gaussian {
    /// Nothing if Θ cannot be normalised.
    pub fn of(theta: &Mat<f64>, real: Range<usize>) -> Option<Self> {
        let (first, count) = (real.start, real.len());
        let precision = -theta.submatrix(first, first, count, count);
        let factor = precision.llt(Side::Lower).ok()?;
        let log_determinant = 2.0 * (0..count).map(|i| factor.L()[(i, i)].ln()).sum::<f64>();
        let covariance = factor.inverse();
        let mut fields = theta.subcols(first, count).transpose().to_owned();
        fields.subcols_mut(first, count).fill(0.0);
        let regression = &covariance * fields;
        Some(Self { real, precision, covariance, log_determinant, regression })
    }

    /// The Gram matrix of rows whose real features are drawn afresh, given their others.
    pub fn expected(&self, gram: &Mat<f64>) -> Mat<f64> {
        let (first, count, mut expected) = (self.real.start, self.real.len(), gram.clone());
        let mut rows = &self.regression * gram;
        let within = &rows * self.regression.transpose() + &self.covariance;
        rows.subcols_mut(first, count).copy_from(within);
        expected.subrows_mut(first, count).copy_from(&rows);
        expected.subcols_mut(first, count).copy_from(rows.transpose());
        expected
    }

    /// Minus the mean log density of the real features, in rows with this Gram matrix.
    pub fn loss(&self, gram: &Mat<f64>) -> f64 {
        let mut residual = -&self.regression;
        self.real.clone().enumerate().for_each(|(row, feature)| residual[(row, feature)] = 1.0);
        let squares = &self.precision * (&residual * gram * residual.transpose());
        let constant = self.real.len() as f64 * std::f64::consts::TAU.ln() - self.log_determinant;
        0.5 * (squares.diagonal().column_vector().sum() + constant)
    }
}
