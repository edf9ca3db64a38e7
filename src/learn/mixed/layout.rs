//! The coefficients that are learned: entries of the symmetric matrix Θ in `−E = ½ φᵀΘφ + Σ ln share`.
//!
//! φ is the [basis](Basis). Its constant makes a row of Θ the biases, and a real feature's entry on the
//! diagonal is minus its precision.

use super::contrasts::Basis;
use faer::{Mat, MatRef};
use itertools::Itertools;
use std::ops::Range;
use std::sync::Arc;

/// Coefficients of one pair of units that share a prior.
pub(super) struct Group {
    /// The degrees of their features, the lower first.
    pub degrees: [u8; 2],
    pub coefficients: Range<usize>,
}

pub(super) struct Pair {
    pub units: [usize; 2],
    /// The first is that of the leading features.
    pub groups: Vec<Group>,
}

impl Pair {
    pub fn leading(&self) -> Range<usize> {
        self.groups[0].coefficients.clone()
    }

    pub fn coefficients(&self) -> Range<usize> {
        self.leading().start..self.groups[self.groups.len() - 1].coefficients.end
    }
}

pub(super) struct Layout {
    pub basis: Arc<Basis>,
    /// Each coefficient's two features, the lower first: biases, the diagonal, and then the pairs'.
    pub entries: Vec<[usize; 2]>,
    /// Where those of the pairs begin.
    pub first_coupling: usize,
    pub pairs: Vec<Pair>,
    /// Only the first so many features are coupled, so Θ is kept as so many rows.
    pub width: usize,
}

impl Layout {
    /// The pairs, in rising order, get `whole` tables or else only their leading coefficients.
    pub fn new(basis: Arc<Basis>, pairs: impl Iterator<Item = [usize; 2]>, whole: bool) -> Self {
        let count = basis.features.len();
        let width = if whole { count } else { basis.real.end };
        let mut entries = (1..count).map(|feature| [0, feature]).collect_vec();
        entries.extend(basis.real.clone().map(|feature| [feature; 2]));
        let first_coupling = entries.len();
        let coupled = |unit: usize| {
            let features = basis.contrasts[unit].features.iter().copied();
            features.filter(|&own| own < width && basis.features[own].degree > 0)
        };
        let degrees = |entry: &[usize; 2]| {
            let [a, b] = entry.map(|feature| basis.features[feature].degree);
            [a.min(b), a.max(b)]
        };
        let pairs = pairs.filter(|units| units.iter().all(|&unit| basis.varies(unit)));
        let pairs = pairs.map(|units| {
            let table = coupled(units[0]).cartesian_product(coupled(units[1]));
            let table =
                table.map(|(a, b)| [a.min(b), a.max(b)]).sorted_by_key(degrees).collect_vec();
            let groups = table.chunk_by(|a, b| degrees(a) == degrees(b)).map(|members| {
                entries.extend(members);
                let coefficients = entries.len() - members.len()..entries.len();
                Group { degrees: degrees(&members[0]), coefficients }
            });
            Pair { units, groups: groups.collect() }
        });
        let pairs = pairs.collect();
        Self { basis, entries, first_coupling, pairs, width }
    }

    pub fn couplings(&self) -> Range<usize> {
        self.first_coupling..self.entries.len()
    }

    /// The coefficients of independent units.
    pub fn independent(&self) -> Vec<f64> {
        self.entries.iter().map(|[a, b]| -f64::from(a == b)).collect()
    }

    /// Θ, or a change in it.
    pub fn matrix(&self, coefficients: &[f64]) -> Mat<f64> {
        let mut matrix = Mat::zeros(self.width, self.basis.features.len());
        for (&[a, b], &value) in self.entries.iter().zip(coefficients) {
            matrix[(a, b)] = value;
            if b < self.width {
                matrix[(b, a)] = value;
            }
        }
        matrix
    }

    /// The slope of each coefficient, from those of the cells of [`matrix`](Self::matrix).
    pub fn slopes(&self, of_cells: MatRef<f64>) -> Vec<f64> {
        let slope = |&[a, b]: &[usize; 2]| {
            of_cells[(a, b)] + if a != b && b < self.width { of_cells[(b, a)] } else { 0.0 }
        };
        self.entries.iter().map(slope).collect()
    }

    /// How many of a coefficient's two features are real.
    pub fn real_ends(&self, coefficient: usize) -> usize {
        self.entries[coefficient].iter().filter(|&own| self.basis.real.contains(own)).count()
    }

    /// How often the [composite likelihood](super::composite) counts the evidence for a coefficient.
    pub fn times_counted(&self, coefficient: usize) -> f64 {
        let is_once = coefficient < self.first_coupling || self.real_ends(coefficient) == 2;
        if is_once { 1.0 } else { 2.0 }
    }

    /// Whether a pair's leading coefficient is one, and has a sign.
    pub fn is_signed(&self, pair: &Pair) -> bool {
        pair.units.iter().all(|&unit| self.basis.units[unit].kind().is_signed())
    }

    /// What a coefficient of 1 adds to the root mean square of its pair's table.
    pub fn size(&self, coefficient: usize) -> f64 {
        self.entries[coefficient].iter().map(|&own| self.basis.features[own].size).product()
    }

    /// What a prior measures each coefficient in: for a real feature, the root of its precision. That
    /// makes the coupling of two a partial correlation, however collinear they are.
    pub fn scales(&self, precisions: &[f64]) -> Vec<f64> {
        let real = &self.basis.real;
        let of_feature =
            |&own: &usize| if real.contains(&own) { precisions[own - real.start] } else { 1.0 };
        self.entries
            .iter()
            .map(|entry| entry.iter().map(of_feature).product::<f64>().sqrt())
            .collect()
    }

    /// Each real feature's precision.
    pub fn precisions(&self, coefficients: &[f64]) -> Vec<f64> {
        let diagonal = self.first_coupling - self.basis.real.len()..self.first_coupling;
        coefficients[diagonal].iter().map(|entry| -entry).collect()
    }
}
