//! A restricted machine in the 0/1 coding that other programs use.

use super::{Graph, Machine};
use crate::{Error, Result};
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;

/// The rows that one thread takes at a time.
const ROWS_AT_ONCE: usize = 256;

/// `E = offset − Σ bias·x − Σ coupling·v·h` over 0/1 units, with the visible ones first.
#[derive(Clone, Debug, PartialEq)]
pub struct Rbm {
    /// The number of visible units.
    pub visible: usize,
    /// One for each visible unit, and then one for each hidden unit.
    pub biases: Vec<f64>,
    /// A row for each visible unit, with a column for each hidden one.
    pub couplings: Vec<f64>,
    /// The constant in the energy.
    pub offset: f64,
}

impl Rbm {
    /// The same energy, if the machine is restricted and binary, and has no factors. Absent links
    /// weigh zero.
    pub fn of(machine: &Machine) -> Option<Self> {
        let machine = &*machine.lowered().ok()?;
        let graph = machine.graph();
        let (visible, hidden) = (graph.visible(), graph.hidden());
        let order = [&visible[..], &hidden].concat();
        let (visible, hidden) = (visible.len(), hidden.len());
        Graph::check_size(0, visible.saturating_mul(hidden)).ok()?;
        let is_plain = graph.is_binary() && machine.factors().is_empty();
        if visible == 0 || !is_plain || !graph.is_restricted() {
            return None;
        }
        let mut places = vec![0; order.len()];
        order.iter().enumerate().for_each(|(place, &unit)| places[unit] = place);
        let mut couplings = vec![0.0; visible * hidden];
        graph.for_each_term(|term, units| {
            if let [a, b] = *units {
                let (a, b) = (places[a as usize], places[b as usize]);
                couplings[a.min(b) * hidden + a.max(b) - visible] += machine.weights()[term];
            }
        });
        let biases = order.iter().map(|&unit| machine.biases()[unit]).collect();
        Some(Self { visible, biases, couplings, offset: machine.offset() }.recoded(2.0, -1.0))
    }

    /// The same energy on a graph of these two layers, as [`Graph::layered`] makes it.
    pub fn into_machine(self, graph: Graph) -> Result<Machine> {
        self.check()?;
        let Self { biases, couplings, offset, .. } = self.recoded(0.5, 0.5);
        Machine::new(graph, [biases, couplings].concat(), offset)
    }

    /// The number of hidden units.
    pub fn hidden(&self) -> usize {
        self.biases.len().saturating_sub(self.visible)
    }

    /// Each hidden unit's chance of being on, for each row of visible values. A value between 0
    /// and 1 acts by its mean field.
    pub fn hidden_chances(&self, rows: &[f64]) -> Result<Vec<f64>> {
        self.map_fields(rows, |_, fields, chances| {
            chances.extend(fields.iter().map(|field| 1.0 / (1.0 + (-field).exp())));
        })
    }

    /// Each row's log probability plus log Z. For a row of chances, it is a lower bound on the
    /// mean of that over bits drawn from them.
    pub fn log_weights(&self, rows: &[f64]) -> Result<Vec<f64>> {
        let summed_out = |field: &f64| field.max(0.0) + (-field.abs()).exp().ln_1p();
        self.map_fields(rows, |row, fields, log_weights| {
            let own = crate::vector::dot(row, &self.biases[..self.visible]) - self.offset;
            log_weights.push(own + fields.iter().map(summed_out).sum::<f64>());
        })
    }

    /// Gathers what `emit` makes of each row and its hidden units' log odds.
    fn map_fields(
        &self,
        rows: &[f64],
        emit: impl Fn(&[f64], &[f64], &mut Vec<f64>) + Sync,
    ) -> Result<Vec<f64>> {
        self.check()?;
        let (visible, hidden) = (self.visible, self.hidden());
        if !rows.len().is_multiple_of(visible) {
            return Err(Error::invalid(format!("each row needs {visible} values")));
        }
        let couplings = MatRef::from_row_major_slice(&self.couplings, visible, hidden);
        let of_rows = |rows: &[f64]| {
            let count = rows.len() / visible;
            let (mut fields, mut results) = (self.biases[visible..].repeat(count), Vec::new());
            let sums = MatMut::from_row_major_slice_mut(&mut fields, count, hidden);
            let values = MatRef::from_row_major_slice(rows, count, visible);
            matmul(sums, Accum::Add, values, couplings, 1.0, Par::Seq);
            for (row, fields) in rows.chunks(visible).zip(fields.chunks(hidden)) {
                emit(row, fields, &mut results);
            }
            results
        };
        Ok(rows.par_chunks(ROWS_AT_ONCE * visible).map(of_rows).collect::<Vec<_>>().concat())
    }

    fn check(&self) -> Result<()> {
        let (visible, hidden, count) = (self.visible, self.hidden(), self.couplings.len());
        if count == 0 || count != visible * hidden {
            return Err(Error::invalid(format!(
                "{count} couplings do not join {visible} visible and {hidden} hidden units"
            )));
        }
        match self.biases.iter().chain(&self.couplings).all(|weight| weight.is_finite()) {
            true => Ok(()),
            false => Err(Error::invalid("a weight is NaN or infinite")),
        }
    }

    /// The same energy in terms of `y`, where `x = scale·y + shift`.
    fn recoded(mut self, scale: f64, shift: f64) -> Self {
        let hidden = self.hidden();
        self.offset -= shift * self.biases.iter().sum::<f64>();
        self.offset -= shift * shift * self.couplings.iter().sum::<f64>();
        for (pair, coupling) in self.couplings.iter_mut().enumerate() {
            self.biases[pair / hidden] += shift * *coupling;
            self.biases[self.visible + pair % hidden] += shift * *coupling;
            *coupling *= scale * scale;
        }
        self.biases.iter_mut().for_each(|bias| *bias *= scale);
        self
    }
}
