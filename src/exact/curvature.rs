//! The covariance of all terms, from the moments of their products.

use super::landscape::Landscape;
use super::plan::Plan;
use super::sums::moments;
use crate::machine::Graph;
use crate::{Machine, Observer, Result};

/// Log Z with the first and second moments of all terms.
pub(crate) struct Curvature {
    pub log_z: f64,
    pub means: Vec<f64>,
    /// The covariance of the terms, which is the Hessian of log Z.
    pub covariance: faer::Mat<f64>,
}

/// The products of every two terms, of which many are the same.
#[derive(Clone, Debug)]
pub(super) struct Products {
    /// The units of each distinct product, as bits.
    masks: Vec<u64>,
    /// Which of them each term is and then, row by row, each product in the lower triangle.
    places: Vec<u32>,
}

impl Products {
    fn of(graph: &Graph) -> Self {
        let mut terms: Vec<u64> = Vec::new();
        graph.for_each_term(|_, units| terms.push(units.iter().map(|unit| 1 << unit).sum()));
        let pairs =
            terms.iter().enumerate().flat_map(|(k, a)| terms[..=k].iter().map(move |b| a ^ b));
        let all = terms.iter().copied().chain(pairs);
        let mut masks: Vec<u64> = all.clone().collect();
        masks.sort_unstable();
        masks.dedup();
        masks.shrink_to_fit();
        let places = all.map(|mask| masks.partition_point(|&other| other < mask) as u32).collect();
        Self { masks, places }
    }
}

impl Plan {
    /// Needs a plan that lists every unit of a binary machine.
    pub(crate) fn curvature(
        &self,
        machine: &Machine,
        observer: &dyn Observer,
    ) -> Result<Curvature> {
        assert_eq!(self.listed.len(), machine.units().len(), "every unit must be listed");
        let Products { masks, places } =
            self.products.get_or_init(|| Products::of(machine.graph()));
        let landscape = Landscape::new(self, machine, &super::all_free(machine.graph()));
        let (log_z, found) = moments(&landscape, masks, false, observer)?;
        let (terms, pairs) = places.split_at(machine.weights().len());
        let means: Vec<f64> = terms.iter().map(|&place| found[place as usize]).collect();
        let entry = |i: usize, j: usize| {
            let (row, column) = (i.max(j), i.min(j));
            found[pairs[row * (row + 1) / 2 + column] as usize] - means[i] * means[j]
        };
        Ok(Curvature {
            log_z,
            covariance: faer::Mat::from_fn(terms.len(), terms.len(), entry),
            means,
        })
    }
}
