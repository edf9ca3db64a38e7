//! Rows as features. A row with gaps stands as several copies, each with its own draws in them.

use super::contrasts::Basis;
use crate::machine::{conditional_means, state_at};
use crate::vector::dot;
use crate::{States, seed};
use faer::linalg::matmul::matmul;
use faer::linalg::solvers::Solve;
use faer::{Accum, Mat, MatRef, Par, Side};
use itertools::Itertools;
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use std::ops::Range;
use std::sync::Arc;

/// Sums over rows are made in so many parts, whatever the number of threads, and so many rows at once.
const PARTS: usize = 16;
const CHUNK: usize = 512;

pub(super) struct Rows {
    /// A column for each feature.
    pub features: Mat<f64>,
    /// They sum to 1.
    pub weights: Vec<f64>,
    /// What they summed to.
    pub total: f64,
    /// The row of the table that each came from. Copies are neighbours.
    pub sources: Vec<usize>,
    /// The mean product of each two features.
    pub gram: Arc<Mat<f64>>,
    /// The rows that have gaps, each with its missing units.
    gaps: Vec<(usize, Vec<usize>)>,
}

impl Rows {
    /// The gaps hold 0, which is each feature's mean, until they are [drawn](Self::draw_gaps).
    pub fn new(basis: &Basis, states: &States, members: &[(usize, f64)], copies: usize) -> Self {
        let (mut sources, mut weights, mut gaps) = (Vec::new(), Vec::new(), Vec::new());
        for &(row, weight) in members {
            let missing = states.row(row).iter().positions(|&cell| cell == crate::UNKNOWN);
            let missing = missing.collect_vec();
            let copies = if missing.is_empty() { 1 } else { copies };
            for _ in 0..copies {
                gaps.extend((!missing.is_empty()).then(|| (sources.len(), missing.clone())));
                sources.push(row);
                weights.push(weight / copies as f64);
            }
        }
        let mut features = Mat::zeros(sources.len(), basis.features.len());
        let mut own = vec![0.0; basis.features.len()];
        for (place, &row) in sources.iter().enumerate() {
            own.fill(0.0);
            own[0] = 1.0;
            let known = states.numbers(row).into_iter().enumerate().filter(|own| !own.1.is_nan());
            known.for_each(|(unit, number)| basis.write(unit, number, &mut own));
            own.iter().enumerate().for_each(|(feature, &value)| features[(place, feature)] = value);
        }
        Self::of_parts(features, weights, sources, gaps, basis.features.len())
    }

    fn of_parts(
        features: Mat<f64>,
        mut weights: Vec<f64>,
        sources: Vec<usize>,
        gaps: Vec<(usize, Vec<usize>)>,
        width: usize,
    ) -> Self {
        let total: f64 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight /= total);
        let gram = Arc::new(gram(features.subcols(0, width), &weights));
        Self { features, weights, total, sources, gram, gaps }
    }

    /// The same with each row of the table counted so many times more. The Gram matrix is of the
    /// first `width` features.
    pub fn reweighted(&self, factors: &[f64], width: usize) -> Self {
        let kept = self.sources.iter().positions(|&source| factors[source] > 0.0).collect_vec();
        let weight = |&row: &usize| self.total * self.weights[row] * factors[self.sources[row]];
        let features = Mat::from_fn(kept.len(), self.features.ncols(), |row, feature| {
            self.features[(kept[row], feature)]
        });
        let gaps = self.gaps.iter();
        let gaps =
            gaps.filter_map(|(row, units)| Some((kept.binary_search(row).ok()?, units.clone())));
        let sources = kept.iter().map(|&row| self.sources[row]).collect();
        Self::of_parts(features, kept.iter().map(weight).collect(), sources, gaps.collect(), width)
    }

    pub fn len(&self) -> usize {
        self.weights.len()
    }

    pub fn has_gaps(&self) -> bool {
        !self.gaps.is_empty()
    }

    /// Redraws the gaps by Gibbs sampling, a row's real units all at once.
    pub fn draw_gaps(&mut self, basis: &Basis, theta: &Mat<f64>, sweeps: usize, seed: u64) {
        for gaps in self.gaps.chunks(PARTS * CHUNK) {
            let drawn = gaps.par_iter().with_min_len(64).map(|(place, units)| {
                let mut row = self.features.row(*place).iter().copied().collect_vec();
                let mut random = seed::stream(seed, *place as u64);
                for _ in 0..if units.len() > 1 { sweeps } else { 1 } {
                    sweep(basis, theta, units, &mut row, &mut random);
                }
                row
            });
            for ((place, units), row) in gaps.iter().zip(drawn.collect::<Vec<_>>()) {
                let features = units.iter().flat_map(|&unit| &basis.contrasts[unit].features);
                features.for_each(|&own| self.features[(*place, own)] = row[own]);
            }
        }
        self.gram = Arc::new(gram(self.features.subcols(0, self.gram.ncols()), &self.weights));
    }
}

fn sweep(
    basis: &Basis,
    theta: &Mat<f64>,
    units: &[usize],
    row: &mut [f64],
    random: &mut seed::Random,
) {
    let field =
        |feature: usize, row: &[f64]| dot(theta.col_as_slice(feature), &row[..theta.nrows()]);
    let mut real = Vec::new();
    for &unit in units {
        let own = &basis.contrasts[unit];
        if own.shares.is_empty() {
            real.push(own.features[0]);
            continue;
        }
        let mut logits = own.shares.iter().map(|share| share.ln()).collect_vec();
        for &feature in &own.features {
            let values = &basis.features[feature].values;
            crate::vector::add_multiple(&mut logits, field(feature, row), values);
        }
        conditional_means(&mut logits);
        basis.write(unit, state_at(&logits, random.random()).into(), row);
    }
    if real.is_empty() {
        return;
    }
    real.iter().for_each(|&feature| row[feature] = 0.0);
    let precision = Mat::from_fn(real.len(), real.len(), |i, j| -theta[(real[i], real[j])]);
    let Ok(factor) = precision.llt(Side::Lower) else { return };
    // With Λ = LLᵀ, Λ⁻¹(field + Lz) has the right mean and a covariance of Λ⁻¹.
    let noise = Mat::from_fn(real.len(), 1, |_, _| random.sample::<f64, _>(StandardNormal));
    let drawn =
        factor.solve(Mat::from_fn(real.len(), 1, |i, _| field(real[i], row)) + factor.L() * noise);
    real.iter().enumerate().for_each(|(place, &feature)| row[feature] = drawn[(place, 0)]);
}

/// Folds chunks of `count` rows into the parts of a sum, which are given in order.
pub(super) fn in_parts<T: Send>(
    count: usize,
    zero: impl Fn() -> T + Sync,
    add: impl Fn(&mut T, Range<usize>) + Sync,
) -> Vec<T> {
    let length = count.div_ceil(count.div_ceil(2 * CHUNK).next_power_of_two().min(PARTS)).max(1);
    let part = |part: usize| {
        let (mut sum, end) = (zero(), count.min((part + 1) * length));
        (part * length..end)
            .step_by(CHUNK)
            .for_each(|first| add(&mut sum, first..end.min(first + CHUNK)));
        sum
    };
    (0..count.div_ceil(length).max(1)).into_par_iter().map(part).collect()
}

/// The weighted sum of the products of each two columns.
pub(super) fn gram(columns: MatRef<f64>, weights: &[f64]) -> Mat<f64> {
    let width = columns.ncols();
    let add = |sum: &mut Mat<f64>, rows: Range<usize>| {
        let chunk = columns.subrows(rows.start, rows.len());
        let weighted = faer::ColRef::from_slice(&weights[rows]).as_diagonal() * chunk;
        matmul(sum, Accum::Add, chunk.transpose(), &weighted, 1.0, Par::Seq);
    };
    let parts = in_parts(weights.len(), || Mat::zeros(width, width), add);
    parts.into_iter().reduce(|sum, part| sum + part).expect("there is a part")
}
