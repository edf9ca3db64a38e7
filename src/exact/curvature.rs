//! The covariance of all terms, from the moments of their products.

use super::enumeration::{Enumeration, Products};
use super::expansion::WalshExpansion;
use super::sums::moments;
use crate::{Machine, Observer, Result};

/// Log Z with the first and second moments of all terms.
pub(crate) struct TermMoments {
    pub log_z: f64,
    pub means: Vec<f64>,
    /// The covariance of the terms, which is the Hessian of log Z.
    pub covariance: faer::Mat<f64>,
}

impl Enumeration {
    pub fn curvature(&self, machine: &Machine, observer: &dyn Observer) -> Result<TermMoments> {
        assert_eq!(self.enumerated.len(), machine.units().len(), "every unit must be enumerated");
        let Products { masks, places } =
            self.products.get_or_init(|| Products::of(machine.graph()));
        let expansion = WalshExpansion::new(self, machine, &super::all_free(machine.graph()));
        let (log_z, found) = moments(&expansion, masks, false, observer)?;
        let (terms, pairs) = places.split_at(machine.weights().len());
        let means: Vec<f64> = terms.iter().map(|&place| found[place as usize]).collect();
        let entry = |i: usize, j: usize| {
            let (row, column) = (i.max(j), i.min(j));
            found[pairs[row * (row + 1) / 2 + column] as usize] - means[i] * means[j]
        };
        let covariance = faer::Mat::from_fn(terms.len(), terms.len(), entry);
        Ok(TermMoments { log_z, means, covariance })
    }
}
