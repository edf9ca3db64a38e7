//! The quadratic energies of continuous units, and whether they keep Z finite.

use super::{Graph, Machine};
use crate::{Error, Result};
use faer::{Mat, Side};
use std::sync::Arc;

/// A continuous unit's own energy, `precision · (x − centre)² / 2`. Its slot is `x − centre`, so data
/// far from zero loses no digits.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Potential {
    /// Where its slot is 0.
    pub centre: f64,
    /// One over its variance, given the other units.
    pub precision: f64,
}

impl Default for Potential {
    fn default() -> Self {
        Self { centre: 0.0, precision: 1.0 }
    }
}

impl Machine {
    /// Like [`new`](Self::new), with a potential for each unit. Only continuous units use theirs.
    pub fn with_potentials(
        graph: impl Into<Arc<Graph>>,
        weights: Vec<f64>,
        offset: f64,
        potentials: Vec<Potential>,
    ) -> Result<Self> {
        let graph = graph.into();
        if weights.len() != graph.term_count() {
            let (given, terms) = (weights.len(), graph.term_count());
            return Err(Error::invalid(format!("{given} weights were given for {terms} terms")));
        }
        let mut machine = Self::unchecked(graph, weights, offset);
        for (unit, own) in machine.graph.units().iter().enumerate().take(machine.potentials.len()) {
            let given = potentials.get(unit).filter(|_| own.kind().is_continuous());
            machine.potentials[unit] = given.copied().unwrap_or_default();
        }
        machine.checked()
    }

    /// One for each unit; none if all units are discrete.
    pub fn potentials(&self) -> &[Potential] {
        &self.potentials
    }

    /// A unit's potential.
    pub fn potential(&self, unit: usize) -> Potential {
        self.potentials.get(unit).copied().unwrap_or_default()
    }

    /// Refuses a machine whose continuous units' precision matrix is not positive definite.
    pub(super) fn check_normalisable(&self) -> Result<()> {
        if self.potentials.is_empty() {
            return Ok(());
        }
        let (graph, units) = (&self.graph, self.units());
        let is_sound = |own: &Potential| {
            own.centre.is_finite() && own.precision.is_normal() && own.precision > 0.0
        };
        if let Some(unit) = self.potentials.iter().position(|own| !is_sound(own)) {
            return Err(Error::invalid(format!(
                "unit {:?} cannot be normalised: it needs a finite centre and a variance above 0",
                units[unit].name
            )));
        }
        // Minus the off-diagonal entries, once each unit is scaled to a precision of 1; and each row's
        // sum over its diagonal, with and without that scaling.
        let (mut entries, mut sums) = (Vec::new(), vec![[0.0; 2]; units.len()]);
        graph.for_each_term(|term, slots| {
            let &[a, b] = slots else { return };
            let pair = [a, b].map(|slot| graph.unit_of(slot));
            if pair.iter().all(|&unit| units[unit].kind().is_continuous()) {
                let [a, b] = pair.map(|unit| self.potentials[unit].precision.sqrt());
                let entry = self.weights[term] / a / b;
                for unit in pair {
                    sums[unit][0] += entry.abs();
                    sums[unit][1] += self.weights[term].abs() / self.potentials[unit].precision;
                }
                entries.push((pair, entry));
            }
        });
        // A dominant diagonal is proof enough (Gershgorin).
        if (0..2).any(|way| sums.iter().all(|sum| sum[way] < 1.0)) {
            return Ok(());
        }
        let linked: Vec<usize> = (0..units.len()).filter(|&unit| sums[unit][0] > 0.0).collect();
        let bytes = 16.0 * (linked.len() as f64).powi(2);
        crate::memory::check(bytes, "this machine", "link fewer real units")?;
        let mut matrix = Mat::<f64>::identity(linked.len(), linked.len());
        for (pair, entry) in entries.into_iter().filter(|(_, entry)| *entry != 0.0) {
            let [column, row] = pair.map(|unit| linked.partition_point(|&other| other < unit));
            matrix[(row, column)] -= entry;
        }
        match matrix.llt(Side::Lower) {
            Ok(_) => Ok(()),
            Err(faer::linalg::solvers::LltError::NonPositivePivot { index }) => {
                Err(Error::invalid(format!(
                    "the machine cannot be normalised: the couplings of {:?} to other real units \
                     are too strong for their variances; make either smaller",
                    units[linked[index]].name
                )))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::{Builder, Spelling, Unit};

    #[test]
    fn only_a_positive_definite_precision_matrix_makes_a_machine() {
        let triangle = |weight: f64| {
            let mut builder = Builder::new(Unit::numbered(3, &Spelling::real()));
            builder.add(&[0, 1], weight).add(&[1, 2], weight).add(&[0, 2], weight);
            for unit in 0..3 {
                builder.set_potential(unit, Potential { centre: 1e9, precision: 4.0 });
            }
            builder.build()
        };
        // The eigenvalues are 4 − 2w and 4 + w.
        for (weight, is_sound) in [(1.9, true), (2.1, false), (-3.9, true), (-4.1, false)] {
            assert_eq!(triangle(weight).is_ok(), is_sound, "{weight}");
        }
        let machine = triangle(1.5).unwrap();
        let state = [1e9 + 1.0, 1e9 + 2.0, 1e9];
        assert_eq!(machine.energy_at(&state), 2.0 + 8.0 - 3.0);
        assert_eq!(machine.scaled(2.0).unwrap().energy_at(&state), 14.0);
        assert!(machine.scaled(-1.0).is_err() && machine.with_weights(vec![3.0; 6]).is_err());
    }
}
