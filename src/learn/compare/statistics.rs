//! What is measured of two groups' edges. An edge without a sign is a vector of coefficients.

use crate::learn::mixed::QuickEdge;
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
    /// The second group's global strength less the first's.
    pub strength: f64,
}

impl Statistics {
    pub fn of([first, second]: &[Vec<QuickEdge>; 2]) -> Self {
        let of_pair = |(a, b)| {
            let edge = difference(a, b);
            let count = edge.coefficients.len() as f64;
            let squares =
                izip!(&edge.coefficients, &edge.errors).map(|(own, error)| (own / error).powi(2));
            let square = squares.sum::<f64>() / count;
            (normal_deviate(square, count), square, figure(&edge)[1])
        };
        let (pairs, squares, errors) = first.iter().zip(second).map(of_pair).collect();
        Self { pairs, squares, errors, strength: strength(second) - strength(first) }
    }
}

/// The second edge less the first.
pub(super) fn difference(first: &QuickEdge, second: &QuickEdge) -> QuickEdge {
    QuickEdge {
        coefficients: izip!(&first.coefficients, &second.coefficients)
            .map(|(a, b)| b - a)
            .collect(),
        errors: izip!(&first.errors, &second.errors).map(|(a, b)| a.hypot(*b)).collect(),
        ..*first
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
