//! Biq Mac QUBOs: `n m`, then `i j q` for one triangle of a symmetric Q, with `E = xᵀQx` over 0/1.

use super::Vartype;
use super::lines::{Lines, Triplet};
use super::quadratic::{Quadratic, numbered};
use crate::Result;

pub(super) fn read(lines: &mut Lines) -> Result<Quadratic> {
    lines.start()?;
    let triangle = Triangle::read(lines)?;
    lines.end(triangle.entries.len(), "lines").map(|()| triangle.into_problem(1.0))
}

pub(super) struct Triangle {
    units: usize,
    pub entries: Vec<Triplet>,
}

impl Triangle {
    /// Reads the one whose header is the current line.
    pub fn read(lines: &mut Lines) -> Result<Self> {
        let [units, promised] = lines.header()?;
        Ok(Self { units, entries: lines.entries(promised, 1..units + 1, |_, _| Ok(()))? })
    }

    /// With `E = sign · xᵀQx`.
    pub fn into_problem(mut self, sign: f64) -> Quadratic {
        for ([i, j], weight) in &mut self.entries {
            *weight *= if i == j { sign } else { 2.0 * sign };
        }
        Quadratic::new(numbered(1..self.units + 1), Vartype::Binary, self.entries)
    }
}
