//! The composite likelihood: each discrete unit given all others (Besag 1975), and the real units
//! together given the discrete ones. It needs no log Z, keeps the machine normalisable, and is the
//! likelihood itself where all units are real.

use super::contrasts::Basis;
use super::gaussian::Gaussian;
use super::hessian::Hessian;
use super::layout::Layout;
use super::newton::{Loss, Point};
use super::rows::{Rows, in_parts};
use crate::vector::{add_multiple, dot, exp_neg_f64, widest};
use crate::{Observer, Result};
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use itertools::izip;
use std::ops::Range;

pub(super) struct Composite<'a> {
    pub layout: &'a Layout,
    pub rows: &'a Rows,
}

/// The discrete units' part, summed over some rows.
struct Sums {
    loss: f64,
    /// Of each cell of Θ.
    slopes: Mat<f64>,
    /// Of each feature, given the other units.
    variances: Vec<f64>,
}

impl Loss for Composite<'_> {
    fn times_counted(&self, coefficient: usize) -> f64 {
        self.layout.times_counted(coefficient)
    }

    fn at(&self, coefficients: &[f64], _: &dyn Observer) -> Result<Option<Point>> {
        let (layout, basis) = (self.layout, &*self.layout.basis);
        let (theta, width, count) =
            (layout.matrix(coefficients), layout.width, basis.features.len());
        let Some(gaussian) = Gaussian::of(&theta, basis.real.clone()) else { return Ok(None) };
        let gram = self.rows.gram.submatrix(0, 0, width, width).to_owned();
        let expected = gaussian.expected(&gram);
        let zero =
            || Sums { loss: 0.0, slopes: Mat::zeros(width, count), variances: vec![0.0; count] };
        let mut sums = Sums { loss: gaussian.loss(&gram), ..zero() };
        sums.slopes.subcols_mut(0, width).copy_from(0.5 * (&expected - &gram));
        let rows = if basis.discrete().next().is_some() { self.rows.len() } else { 0 };
        for part in in_parts(rows, zero, |sums, rows| self.add(&theta, rows, sums)) {
            sums.loss += part.loss;
            sums.slopes += part.slopes;
            add_multiple(&mut sums.variances, 1.0, &part.variances);
        }
        let hessian = Hessian::of_conditionals(gaussian, expected, sums.variances);
        Ok(Some(Point { loss: sums.loss, slopes: layout.slopes(sums.slopes.as_ref()), hessian }))
    }
}

impl Composite<'_> {
    fn add(&self, theta: &Mat<f64>, rows: Range<usize>, sums: &mut Sums) {
        let (basis, features) = (&*self.layout.basis, &self.rows.features);
        let predictors = features.submatrix(rows.start, 0, rows.len(), self.layout.width);
        let (weights, length) = (&self.rows.weights[rows.clone()], rows.len());
        // Each field gives way to its weighted residual.
        let mut fields = predictors * theta;
        let (mut chances, mut means, mut weighted) =
            (Vec::new(), vec![0.0; length], vec![0.0; length]);
        for unit in basis.discrete() {
            sums.loss += dot(weights, &state_chances(basis, unit, &fields, &mut chances));
            widest(
                #[inline(always)]
                || {
                    let shares: Vec<f64> =
                        chances.chunks(length).map(|own| dot(own, weights)).collect();
                    for &feature in &basis.contrasts[unit].features {
                        means.fill(0.0);
                        let states =
                            izip!(&basis.features[feature].values, chances.chunks(length), &shares);
                        for (&value, chances, share) in states {
                            add_multiple(&mut means, value, chances);
                            sums.variances[feature] += share * value * value;
                        }
                        let seen = &features.col_as_slice(feature)[rows.clone()];
                        let field = fields.col_as_slice_mut(feature);
                        izip!(&mut weighted, weights, seen)
                            .for_each(|(own, weight, seen)| *own = weight * seen);
                        sums.loss -= dot(&weighted, field);
                        izip!(&mut *field, weights, &means)
                            .for_each(|(own, weight, mean)| *own = weight * mean);
                        sums.variances[feature] -= dot(field, &means);
                        add_multiple(field, -1.0, &weighted);
                    }
                },
            );
        }
        basis.real.clone().chain([0]).for_each(|feature| fields.col_mut(feature).fill(0.0));
        matmul(&mut sums.slopes, Accum::Add, predictors.transpose(), &fields, 1.0, Par::Seq);
    }
}

/// Writes, for each of a discrete unit's states in turn, its chance in each row of the features'
/// fields. Gives each row's log partition function.
pub(super) fn state_chances(
    basis: &Basis,
    unit: usize,
    fields: &Mat<f64>,
    chances: &mut Vec<f64>,
) -> Vec<f64> {
    let (own, length) = (&basis.contrasts[unit], fields.nrows());
    let (mut tops, mut totals) = (vec![f64::MIN; length], vec![0.0; length]);
    chances.resize(own.shares.len() * length, 0.0);
    widest(
        #[inline(always)]
        || {
            for (state, logits) in chances.chunks_mut(length).enumerate() {
                logits.fill(own.shares[state].ln());
                for &feature in &own.features {
                    add_multiple(
                        logits,
                        basis.features[feature].values[state],
                        fields.col_as_slice(feature),
                    );
                }
                for (top, &logit) in tops.iter_mut().zip(&*logits) {
                    *top = if logit > *top { logit } else { *top };
                }
            }
            for logits in chances.chunks_mut(length) {
                for ((logit, top), total) in logits.iter_mut().zip(&tops).zip(&mut totals) {
                    *logit = exp_neg_f64(top - *logit);
                    *total += *logit;
                }
            }
            for chances in chances.chunks_mut(length) {
                for (chance, total) in chances.iter_mut().zip(&totals) {
                    *chance /= total;
                }
            }
        },
    );
    tops.iter().zip(totals).map(|(top, total)| top + total.ln()).collect()
}
