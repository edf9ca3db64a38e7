//! How precisely the data alone gives each coefficient: from the curvature of each unit's conditional
//! likelihood, and from what gaps, the rows' design and heavy tails take away.

use super::composite::state_chances;
use super::layout::Layout;
use super::learner::Learner;
use super::rows::gram;
use crate::table::Design;
use crate::vector::{add_multiple, dot};
use crate::{Error, Observer, Result};
use faer::linalg::solvers::{DenseSolveCore, Solve};
use faer::{Mat, Side};
use itertools::{Itertools, izip};
use rayon::prelude::*;

/// A coefficient whose penalty is over so many times its curvature takes little from its neighbours,
/// and is left out of their inverse.
const PINNED: f64 = 4.0;

/// The curvature of each feature's own regression on the features that it is coupled to.
pub(super) struct Regressions<'a> {
    learner: &'a Learner,
    theta: Mat<f64>,
    /// Each feature's field in each row.
    fields: Mat<f64>,
    /// Each feature less its conditional mean, likewise.
    residuals: Mat<f64>,
    /// Each feature's mean conditional variance.
    variances: Vec<f64>,
    /// For each feature: the others that it is coupled to, each with that coefficient.
    neighbours: Vec<Vec<(usize, usize)>>,
}

/// One feature's regression.
pub(super) struct Regression {
    /// The coefficients that their penalty leaves free, and their posterior covariance.
    pub free: Vec<usize>,
    pub covariance: Mat<f64>,
    /// Each coefficient, with the variance that its estimate would have without its own penalty.
    noises: Vec<(usize, f64)>,
}

/// How many times the variance of a pair's coefficients is that which the curvature gives.
#[derive(Clone, Copy)]
pub(super) struct Inflation {
    /// For what the gaps hide (Louis 1982), which also makes the likelihood flatter.
    pub gaps: f64,
    /// For survey weights, a time series, or heavy tails, which do not.
    pub design: f64,
}

impl<'a> Regressions<'a> {
    pub fn new(learner: &'a Learner) -> Self {
        let (layout, rows) = (&*learner.layout, &learner.rows);
        let (basis, theta) = (&*layout.basis, layout.matrix(&learner.coefficients));
        let fields = rows.features.subcols(0, layout.width) * &theta;
        let mut residuals = rows.features.subcols(0, basis.real.end).to_owned();
        let (mut variances, mut chances) = (vec![0.0; basis.features.len()], Vec::new());
        for unit in basis.discrete() {
            state_chances(basis, unit, &fields, &mut chances);
            for &feature in basis.contrasts[unit].features.iter().filter(|&&own| own < layout.width)
            {
                let values = &basis.features[feature].values;
                variances[feature] = dot(&covariances(&chances, values, values), &rows.weights);
                if feature < residuals.ncols() {
                    add_multiple(
                        residuals.col_as_slice_mut(feature),
                        -1.0,
                        &means(&chances, values),
                    );
                }
            }
        }
        for feature in basis.real.clone() {
            variances[feature] = -theta[(feature, feature)].recip();
            residuals.col_mut(feature).copy_from(-variances[feature] * fields.col(feature));
        }
        let mut neighbours = vec![Vec::new(); layout.width];
        for coefficient in layout.couplings().filter(|&own| learner.penalties.l2[own].is_finite()) {
            let [a, b] = layout.entries[coefficient];
            neighbours[a].push((b, coefficient));
            neighbours[b].push((a, coefficient));
        }
        Self { learner, theta, fields, residuals, variances, neighbours }
    }

    fn layout(&self) -> &Layout {
        &self.learner.layout
    }

    /// The work of inverting every feature's curvature whole.
    pub fn work(&self) -> f64 {
        let of =
            |own: usize| self.split(own).0.len().pow(2) as f64 * self.neighbours[own].len() as f64;
        0.1 * (0..self.neighbours.len()).map(of).sum::<f64>()
    }

    /// Each coupling's variance without its own penalty, at its better end, which is a close upper
    /// bound for the likelihood's. Past the `work`, the inverses leave out the weaker neighbours, and
    /// each row's own conditional variance gives way to their mean.
    pub fn noises(&self, work: f64, observer: &dyn Observer) -> Result<Vec<f64>> {
        let (layout, width) = (self.layout(), self.layout().width as f64);
        let by_rows =
            0.05 * self.learner.rows.len() as f64 * width * width * layout.basis.real.start as f64
                <= work;
        let most = if self.work() <= work {
            usize::MAX
        } else {
            (10.0 * work / (width * width)).sqrt().max(16.0) as usize
        };
        let of_feature = |feature: usize| match observer.stops("finding errors", 0.0, None) {
            true => Err(Error::Interrupted),
            false => Ok(self.regression(feature, by_rows, most).map(|own| own.noises)),
        };
        let ends: Vec<_> =
            (1..layout.width).into_par_iter().map(of_feature).collect::<Result<_>>()?;
        let mut noises = vec![f64::INFINITY; layout.entries.len()];
        for (coefficient, noise) in ends.into_iter().flatten().flatten() {
            noises[coefficient] = noises[coefficient].min(noise);
        }
        Ok(noises)
    }

    /// A feature's neighbours that are free, the strongest first, and those that are pinned.
    #[allow(clippy::type_complexity)]
    fn split(&self, feature: usize) -> (Vec<(usize, usize)>, Vec<(usize, usize)>) {
        let Learner { rows, penalties, coefficients, .. } = self.learner;
        let (mut free, pinned): (Vec<_>, Vec<_>) =
            self.neighbours[feature].iter().partition(|&&(other, own)| {
                penalties.l2[own]
                    < PINNED * rows.total * self.variances[feature] * rows.gram[(other, other)]
            });
        free.sort_by(|a: &(usize, usize), b| {
            coefficients[b.1].abs().total_cmp(&coefficients[a.1].abs())
        });
        (free, pinned)
    }

    /// Nothing if the data does not decide its coefficients.
    pub fn regression(&self, feature: usize, by_rows: bool, most: usize) -> Option<Regression> {
        let (total, l2) = (self.learner.rows.total, &self.learner.penalties.l2);
        let (mut free, mut pinned) = self.split(feature);
        pinned.extend(free.drain(most.min(free.len())..));
        // The feature's bias comes first.
        let columns = [0].into_iter().chain(free.iter().map(|own| own.0)).collect_vec();
        let (information, factor) = self.information(feature, by_rows);
        let information = information.as_ref().unwrap_or(&self.learner.rows.gram);
        let entry = |a: usize, b: usize| total * factor * information[(a, b)];
        let ridge = |i: usize| 1e-12 * total * factor + if i > 0 { l2[free[i - 1].1] } else { 0.0 };
        let size = columns.len();
        let curvature = Mat::from_fn(size, size, |i, j| {
            entry(columns[i], columns[j]) + if i == j { ridge(i) } else { 0.0 }
        });
        let inverse = curvature.llt(Side::Lower).ok()?.inverse();
        let cross = Mat::from_fn(size, pinned.len(), |i, j| entry(columns[i], pinned[j].0));
        let explained = &inverse * &cross;
        let of_free =
            free.iter().zip(1..).map(|(own, i)| (own.1, inverse[(i, i)].recip() - l2[own.1]));
        let of_pinned = pinned.iter().enumerate().map(|(j, &(other, own))| {
            (own, entry(other, other) - dot(cross.col_as_slice(j), explained.col_as_slice(j)))
        });
        let noises =
            of_free.chain(of_pinned).map(|(own, curvature)| (own, curvature.max(0.0).recip()));
        Some(Regression {
            noises: noises.collect(),
            free: free.iter().map(|own| own.1).collect(),
            covariance: inverse.submatrix(1, 1, size - 1, size - 1).to_owned(),
        })
    }

    /// The Fisher information per row of a feature's coefficients, once the unit's other biases or its
    /// precision are fitted too: a matrix, or else the rows' Gram matrix, times a factor.
    fn information(&self, feature: usize, by_rows: bool) -> (Option<Mat<f64>>, f64) {
        let (rows, basis, width) = (&self.learner.rows, &*self.layout().basis, self.layout().width);
        let (variance, own) = (self.variances[feature], &basis.features[feature]);
        if basis.real.contains(&feature) {
            let gram = rows.gram.submatrix(0, 0, width, width);
            let mut slopes = variance * self.theta.col(feature);
            slopes[feature] = 0.0;
            let cross = gram * &slopes;
            let of_precision = slopes.transpose() * &cross + 0.5 * variance;
            return (Some(gram - &cross * cross.transpose() / of_precision), variance);
        }
        if !by_rows || own.degree != 1 {
            return (None, variance);
        }
        let (predictors, mut chances) = (rows.features.subcols(0, width), Vec::new());
        state_chances(basis, own.unit, &self.fields, &mut chances);
        let weighted = |a: usize, b: usize| {
            let of_rows =
                covariances(&chances, &basis.features[a].values, &basis.features[b].values);
            of_rows.iter().zip(&rows.weights).map(|(own, weight)| own * weight).collect_vec()
        };
        let mut information = gram(predictors, &weighted(feature, feature));
        let others =
            basis.contrasts[own.unit].features.iter().copied().filter(|&other| other != feature);
        let others =
            others.filter(|&other| basis.features[other].degree > 0).take(OWN_BIASES).collect_vec();
        let with_own = others.iter().map(|&other| weighted(feature, other)).collect_vec();
        let cross = predictors.transpose()
            * Mat::from_fn(rows.len(), others.len(), |row, j| with_own[j][row]);
        let among = Mat::from_fn(others.len(), others.len(), |i, j| {
            if i < j { 0.0 } else { weighted(others[i], others[j]).iter().sum() }
        });
        if let Ok(factor) = among.llt(Side::Lower) {
            information -= &cross * factor.solve(cross.transpose());
        }
        (Some(information), 1.0)
    }

    /// For each pair, from the product of its two units' residuals, which is its efficient score.
    pub fn inflations(&self, design: Option<&Design>) -> Vec<Inflation> {
        let (layout, rows) = (self.layout(), &self.learner.rows);
        let sandwich =
            design.map(|design| design.sandwich(layout.pairs.len(), layout.basis.units.len()));
        let of_pair = |pair: &super::layout::Pair| {
            let (coefficient, mut inflation) =
                (pair.leading().start, Inflation { gaps: 1.0, design: 1.0 });
            if !rows.has_gaps() && sandwich.is_none() && layout.real_ends(coefficient) == 0 {
                return inflation;
            }
            let [a, b] = layout.entries[coefficient].map(|own| self.residuals.col_as_slice(own));
            let scores = a.iter().zip(b).map(|(a, b)| a * b).collect_vec();
            let mean_square = |values: &[f64]| {
                izip!(values, &rows.weights).map(|(own, weight)| weight * own * own).sum::<f64>()
            };
            let mean = dot(&scores, &rows.weights);
            let variance = (mean_square(&scores) - mean * mean).max(f64::MIN_POSITIVE);
            if layout.real_ends(coefficient) > 0 {
                let if_normal = mean_square(a) * mean_square(b) + mean * mean;
                inflation.design = (variance / if_normal).max(1.0);
            }
            let mut of_sources = vec![f32::NAN; design.map_or(0, Design::row_count)];
            let (mut hidden, mut of_draws, mut first) = (0.0, 0.0, 0);
            for copies in rows.sources.chunk_by(|a, b| a == b) {
                let (own, count) = (&scores[first..][..copies.len()], copies.len() as f64);
                if copies.len() > 1 {
                    let spread = crate::statistics::variance(own) * count / (count - 1.0);
                    hidden += count * rows.weights[first] * spread / variance;
                    of_draws += rows.weights[first] * spread / variance;
                }
                of_sources
                    .get_mut(copies[0])
                    .into_iter()
                    .for_each(|cell| *cell = crate::statistics::mean(own) as f32);
                first += copies.len();
            }
            let known = (1.0 - hidden).max(LEAST_KNOWN);
            inflation.gaps = known.recip();
            inflation.design *= 1.0 + of_draws;
            if let Some(sandwich) = &sandwich {
                inflation.design *=
                    sandwich.effect(sandwich.rows.iter().map(|&row| of_sources[row]).collect());
            }
            inflation
        };
        layout.pairs.par_iter().with_min_len(32).map(of_pair).collect()
    }
}

/// Of a unit's other biases, only so many of the lowest degrees are allowed for.
const OWN_BIASES: usize = 6;
/// The share of the information that gaps leave is not measured below this.
const LEAST_KNOWN: f64 = 0.005;

/// A function of the state's conditional mean in each row, from the [`state_chances`].
fn means(chances: &[f64], values: &[f64]) -> Vec<f64> {
    let mut means = vec![0.0; chances.len() / values.len()];
    let length = means.len();
    chances
        .chunks(length)
        .zip(values)
        .for_each(|(chances, &value)| add_multiple(&mut means, value, chances));
    means
}

/// The conditional covariance of two likewise.
fn covariances(chances: &[f64], a: &[f64], b: &[f64]) -> Vec<f64> {
    let products = a.iter().zip(b).map(|(a, b)| a * b).collect_vec();
    let [both, a, b] = [&products[..], a, b].map(|values| means(chances, values));
    izip!(both, a, b).map(|(both, a, b)| both - a * b).collect()
}
