//! The joint noise of an unordered pair's coefficients. A unit's contrasts are uncorrelated in all rows,
//! but not in a group whose states have other shares, and then neither are their estimates.

use super::layout::Pair;
use super::learner::Learner;
use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, Side};
use itertools::Itertools;

/// A larger table would cost more to invert than to fit.
const MOST_COEFFICIENTS: usize = 100;

/// The posterior covariance of a pair's leading coefficients, if it has several. Their information is
/// taken to be the Kronecker product of the two units' covariances, on the scale of the `noises`.
pub(super) fn covariance(learner: &Learner, pair: &Pair, noises: &[f64]) -> Option<Mat<f64>> {
    let (layout, rows, leading) = (&*learner.layout, &learner.rows, pair.leading());
    if !(2..=MOST_COEFFICIENTS).contains(&leading.len()) {
        return None;
    }
    let features = pair.units.map(|unit| {
        let all = layout.basis.contrasts[unit].features.iter().copied();
        all.filter(|&own| layout.basis.features[own].degree == 1).collect_vec()
    });
    // One imagined row keeps an inverse where the group lacks a state.
    let [a, b] = features.each_ref().map(|own| {
        Mat::from_fn(own.len(), own.len(), |i, j| {
            let mean_product = rows.gram[(0, own[i])] * rows.gram[(0, own[j])];
            rows.gram[(own[i], own[j])] - mean_product + f64::from(i == j) / rows.total
        })
    });
    let inverse = |matrix: &Mat<f64>| Some(matrix.llt(Side::Lower).ok()?.inverse());
    let (of_a, of_b) = (inverse(&a)?, inverse(&b)?);
    // Each noise is from the better end's regression, which leaves out that end's other contrasts.
    let cells = (0..a.nrows()).cartesian_product(0..b.nrows());
    let implied = cells.map(|(i, j)| (a[(i, i)] / of_b[(j, j)]).max(b[(j, j)] / of_a[(i, i)]));
    let scale = leading.clone().map(|own| noises[own].recip()).sum::<f64>() / implied.sum::<f64>();
    let mut information = scale * a.kron(&b);
    leading.enumerate().for_each(|(i, own)| information[(i, i)] += learner.penalties.l2[own]);
    inverse(&information)
}
