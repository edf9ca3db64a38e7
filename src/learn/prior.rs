//! The prior that the evidence chooses: a normal one for each coupling, with a precision of its own.

use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A number for each term, which is 1 unless they are given.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Factors {
    values: Option<Arc<Vec<f32>>>,
    /// Whether a penalty pulls toward the couplings' mean, with these as its weights, and not toward 0.
    is_centred: bool,
}

impl Factors {
    pub fn new(factors: Vec<f32>) -> Self {
        let values = factors.iter().any(|&factor| factor != 1.0).then(|| Arc::new(factors));
        Self { values, is_centred: false }
    }

    /// The same for a prior that leaves the couplings' common part free.
    pub fn centred(self) -> Self {
        Self { is_centred: true, ..self }
    }

    /// What a penalty pulls the weights after the first `biases` toward.
    pub fn centre<T: Copy + Into<f64>>(&self, weights: &[T], biases: usize) -> f64 {
        let terms = biases..if self.is_centred { weights.len() } else { biases };
        let sum: f64 = terms.clone().map(|term| self.of(term) * weights[term].into()).sum();
        sum / terms.map(|term| self.of(term)).sum::<f64>().max(f64::MIN_POSITIVE)
    }

    pub fn are_ones(&self) -> bool {
        self.values.is_none()
    }

    #[inline]
    pub fn of(&self, term: usize) -> f64 {
        self.values.as_ref().map_or(1.0, |factors| factors[term].into())
    }

    /// Their mean over some terms.
    pub fn mean(&self, terms: impl ExactSizeIterator<Item = usize>) -> f64 {
        let count = terms.len();
        if count == 0 { 1.0 } else { terms.map(|term| self.of(term)).sum::<f64>() / count as f64 }
    }

    /// Takes the gradient of an L2 penalty, times these factors, from that of the terms after the
    /// first `biases`.
    pub fn pull(&self, l2: f32, weights: &[f32], biases: usize, gradient: &mut [f32]) {
        let (slopes, couplings) = (&mut gradient[biases..], &weights[biases..]);
        let centre = self.centre(weights, biases) as f32;
        match &self.values {
            None if centre == 0.0 => crate::vector::add_singles(slopes, -l2, couplings),
            None => itertools::izip!(slopes, couplings)
                .for_each(|(slope, coupling)| *slope -= l2 * (coupling - centre)),
            Some(factors) => itertools::izip!(slopes, couplings, &factors[biases..])
                .for_each(|(slope, coupling, factor)| *slope -= l2 * factor * (coupling - centre)),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Prior {
    /// The L2 penalty of the one normal prior that suits all couplings best.
    pub l2: f64,
    /// Each coupling's own penalty, over that.
    pub ratios: Factors,
    /// The design effects that it allows for.
    pub effects: Factors,
    /// What it does to each weight.
    pub shrinkage: Vec<Shrinkage>,
    pub shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Shape {
    Normal,
    Mixture,
    /// The time ran out before one was chosen, or before a mixture could be fitted.
    Unfitted,
}

/// How a weight's error differs from what the penalised curvature gives.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Shrinkage {
    /// The share of the weight that the data determines, and not the prior.
    pub kept: f32,
    /// If the coupling is real, its variance is so many times that of the curvature,
    pub widening: f32,
    /// and the prior may have cost it this much.
    pub bias: f32,
}

impl Default for Shrinkage {
    fn default() -> Self {
        Self { kept: 1.0, widening: 1.0, bias: 0.0 }
    }
}
