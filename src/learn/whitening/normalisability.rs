//! Whether whitened couplings W between continuous units leave `I − W` positive definite: a test that
//! is quick enough for every step.

use crate::machine::Graph;
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::solvers::{DenseSolveCore, Llt};
use faer::{Accum, Mat, Par, Side};
use itertools::Itertools;

/// What is asked of the least eigenvalue: far more than single precision can lose.
const MARGIN: f64 = 1e-5;

/// Visible units that are not coupled to each other are eliminated, which leaves the Schur complement
/// over the *kept* units.
pub(super) struct Normalisability {
    kept: usize,
    eliminated: usize,
    /// Each coupling's coordinate, row and column, in a matrix with a row for each kept unit. Its
    /// columns are those units, and then the others.
    entries: Vec<[u32; 3]>,
}

impl Normalisability {
    /// None if no two continuous units are coupled. The couplings begin at coordinate `first`.
    pub fn new(graph: &Graph, first: usize) -> Option<Self> {
        let (units, mut pairs) = (graph.units(), Vec::new());
        graph.for_each_term(|term, slots| {
            let &[a, b] = slots else { return };
            let pair = [a, b].map(|slot| graph.unit_of(slot));
            if pair.iter().all(|&unit| units[unit].kind().is_continuous()) {
                pairs.push((term - graph.slot_count() + first, pair));
            }
        });
        let keeps_all = pairs.iter().any(|(_, pair)| pair.iter().all(|&unit| !units[unit].hidden));
        let continuous = units.iter().positions(|unit| unit.kind().is_continuous());
        let (kept, others): (Vec<_>, Vec<_>) =
            continuous.partition(|&unit| keeps_all || units[unit].hidden);
        let mut places = vec![0; units.len()];
        kept.iter().chain(&others).zip(0..).for_each(|(&unit, place)| places[unit] = place);
        let entry = |(coordinate, pair): (usize, [usize; 2])| {
            let [a, b]: [u32; 2] = pair.map(|unit| places[unit]);
            [coordinate as u32, a.min(b), a.max(b)]
        };
        let entries = pairs.into_iter().map(entry).collect_vec();
        (!entries.is_empty()).then_some(Self {
            kept: kept.len(),
            eliminated: others.len(),
            entries,
        })
    }

    pub fn holds(&self, coupling: impl Fn(usize) -> f64) -> bool {
        self.factored(coupling).is_some()
    }

    /// Gives `ln det(I − W)` where that holds, and hands `emit` its slope by each coordinate.
    pub fn log_determinant(
        &self,
        coupling: impl Fn(usize) -> f64,
        mut emit: impl FnMut(usize, f64),
    ) -> f64 {
        let Some((factor, matrix)) = self.factored(coupling) else { return f64::NEG_INFINITY };
        let among_kept = factor.inverse();
        let with_others = &among_kept * matrix.subcols(self.kept, self.eliminated);
        for entry in &self.entries {
            let [coordinate, row, column] = entry.map(|own| own as usize);
            emit(
                coordinate,
                match column.checked_sub(self.kept) {
                    Some(other) => 2.0 * with_others[(row, other)],
                    None => -2.0 * among_kept[(row, column)],
                },
            );
        }
        (0..self.kept).map(|own| 2.0 * factor.L()[(own, own)].ln()).sum()
    }

    /// The Cholesky factor of the Schur complement, if it has one, and the matrix.
    fn factored(&self, coupling: impl Fn(usize) -> f64) -> Option<(Llt<f64>, Mat<f64>)> {
        let mut matrix = Mat::zeros(self.kept, self.kept + self.eliminated);
        matrix.diagonal_mut().column_vector_mut().fill(1.0 - MARGIN);
        for &[coordinate, row, column] in &self.entries {
            matrix[(row as usize, column as usize)] -= coupling(coordinate as usize);
        }
        let (mut square, rest) = matrix.as_mut().split_at_col_mut(self.kept);
        let (upper, whole, rest) =
            (BlockStructure::TriangularUpper, BlockStructure::Rectangular, rest.as_ref());
        matmul(
            square.as_mut(),
            upper,
            Accum::Add,
            rest,
            whole,
            rest.transpose(),
            whole,
            -1.0,
            Par::Seq,
        );
        let factor = square.llt(Side::Upper).ok()?;
        Some((factor, matrix))
    }
}
