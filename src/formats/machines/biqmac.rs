//! Biq Mac QUBOs: `n m`, then `i j q` for one triangle of a symmetric Q, with `E = xᵀQx` over 0/1.

use super::Vartype;
use super::lines::{Lines, Triplet};
use super::quadratic::{Quadratic, numbered};
use crate::Result;
use crate::machine::Sense;

/// MQLib has the same files, but maximises.
pub(super) fn read(lines: &mut Lines, sense: Sense) -> Result<Quadratic> {
    lines.start()?;
    let triangle = Triangle::read(lines)?;
    lines.end(triangle.entries.len(), "lines").map(|()| triangle.into_problem(sense))
}

pub(super) struct Triangle {
    units: usize,
    pub entries: Vec<Triplet>,
}

impl Triangle {
    /// Reads the one whose header is the current line.
    pub fn read(lines: &mut Lines) -> Result<Self> {
        let [units, promised] = lines.header()?;
        Ok(Self { units, entries: lines.entries(promised, 1..units + 1, false, |_, _| Ok(()))? })
    }

    /// With the objective `xᵀQx`.
    pub fn into_problem(mut self, sense: Sense) -> Quadratic {
        for ([i, j], weight) in &mut self.entries {
            *weight *= sense.convert(if i == j { 1.0 } else { 2.0 });
        }
        let names = numbered(1..self.units + 1);
        Quadratic { sense, ..Quadratic::new(names, Vartype::Binary, self.entries) }
    }
}
