//! What is measured of two groups' edges. An edge without a sign is a vector of coefficients.

use crate::learn::mixed::QuickEdge;
use faer::linalg::solvers::Solve;
use faer::{ColRef, Side};
use itertools::izip;
use serde::{Deserialize, Serialize};

/// The figures that a permutation must reach to count against the observed ones.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Statistics {
    /// Each pair's studentised difference.
    pub pairs: Vec<f64>,
    /// Each pair's χ² per coefficient, whose mean is 1 if its errors are right.
    pub squares: Vec<f64>,
    /// The errors that they were measured in.
    pub errors: Vec<f64>,
    /// The second group's global strength less the first's, studentised.
    pub strength: f64,
}

impl Statistics {
    pub fn of([first, second]: &[Vec<QuickEdge>; 2]) -> Self {
        let of_pair = |(a, b)| {
            let edge = difference(a, b);
            let count = edge.coefficients.len() as f64;
            let square = chi_squared(&edge) / count;
            (normal_deviate(square, count), square, figure(&edge)[1])
        };
        let (pairs, squares, errors) = first.iter().zip(second).map(of_pair).collect();
        let [[one, of_one], [other, of_other]] =
            [first, second].map(|own| strength_less_noise(own));
        Self { pairs, squares, errors, strength: (other - one) / (of_one + of_other).sqrt() }
    }
}

/// The second edge less the first.
pub(super) fn difference(first: &QuickEdge, second: &QuickEdge) -> QuickEdge {
    QuickEdge {
        coefficients: izip!(&first.coefficients, &second.coefficients)
            .map(|(a, b)| b - a)
            .collect(),
        errors: izip!(&first.errors, &second.errors).map(|(a, b)| a.hypot(*b)).collect(),
        covariance: first.covariance.as_ref().zip(second.covariance.as_ref()).map(|(a, b)| a + b),
        ..*first
    }
}

/// Wald's statistic.
fn chi_squared(edge: &QuickEdge) -> f64 {
    let coefficients = ColRef::from_slice(&edge.coefficients);
    match edge.covariance.as_ref().and_then(|own| own.llt(Side::Lower).ok()) {
        Some(factor) => coefficients.transpose() * factor.solve(coefficients),
        None => {
            izip!(&edge.coefficients, &edge.errors).map(|(own, error)| (own / error).powi(2)).sum()
        }
    }
}

/// That of a mean of so many squares (Wilson and Hilferty 1931), so that pairs with large tables do not
/// drown those with one coefficient.
fn normal_deviate(mean_square: f64, count: f64) -> f64 {
    let variance = 2.0 / (9.0 * count);
    (mean_square.cbrt() - 1.0 + variance) / variance.sqrt()
}

/// An edge's one figure, and its error. Without a sign it is the table's size less its noise floor.
pub(super) fn figure(edge: &QuickEdge) -> [f64; 2] {
    if edge.is_signed {
        return [edge.coefficients[0], edge.errors[0]];
    }
    let (mut square, mut floor, mut along) = (f64::MIN_POSITIVE, 0.0, 0.0);
    for (own, error) in izip!(&edge.coefficients, &edge.errors) {
        square += own * own;
        floor += error * error;
        along += (own * error).powi(2);
    }
    [(square - floor).max(0.0).sqrt(), (along / square).sqrt()]
}

pub(super) fn strength(edges: &[QuickEdge]) -> f64 {
    edges.iter().map(|edge| figure(edge)[0].abs()).sum()
}

/// The same less most of what noise adds, which is more in a group with rarer states; and its variance
/// if the edges were independent. A weight of 0 has a mean size of 0.8 errors, and the correction leaves
/// no weight a bias above 0.3.
fn strength_less_noise(edges: &[QuickEdge]) -> [f64; 2] {
    edges.iter().map(figure).fold([0.0, f64::MIN_POSITIVE], |[sum, variance], [weight, error]| {
        let noise = 0.8 * error * (-0.5 * (weight / error.max(f64::MIN_POSITIVE)).powi(2)).exp();
        [sum + weight.abs() - noise, variance + error * error]
    })
}
