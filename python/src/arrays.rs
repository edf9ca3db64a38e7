//! Numbers in through the buffer protocol, and out as bytes that numpy then views.

use crate::work::invalid;
use heatbath::machine::Unit;
use heatbath::{States, UNKNOWN};
use pyo3::buffer::{Element, PyBuffer};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

/// A copy of an array, row after row, which Python cannot change while the engine reads it.
pub struct Array<T> {
    pub shape: Vec<usize>,
    pub values: Vec<T>,
}

impl<T: Element> FromPyObject<'_, '_> for Array<T> {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let buffer = PyBuffer::get(&array)?;
        Ok(Self { shape: buffer.shape().into(), values: buffer.to_vec(array.py())? })
    }
}

impl Array<u8> {
    /// Rows of these units' state numbers, some of which may be unknown.
    pub fn into_states(self, units: &[Unit]) -> heatbath::Result<States> {
        let rows = match self.shape[..] {
            [rows, width] if width == units.len() => rows,
            _ => return Err(invalid(format!("each row needs {} states", units.len()))),
        };
        let mut cells = self.values.iter().zip(units.iter().cycle());
        match cells
            .find(|&(&cell, unit)| cell != UNKNOWN && usize::from(cell) >= unit.state_count())
        {
            Some((cell, unit)) => Err(invalid(format!("unit {:?} has no state {cell}", unit.name))),
            None => Ok(States::new(rows, units.len(), self.values)),
        }
    }
}

pub type Bytes<'py> = PyResult<Bound<'py, PyByteArray>>;

pub fn floats<'py, T: Copy + Into<f64>>(py: Python<'py>, values: &[T]) -> Bytes<'py> {
    PyByteArray::new_with(py, 8 * values.len(), |bytes| {
        let places = bytes.as_chunks_mut().0.iter_mut().zip(values);
        places.for_each(|(place, &value)| *place = value.into().to_ne_bytes());
        Ok(())
    })
}

pub fn indices<'py>(py: Python<'py>, values: &[u32]) -> Bytes<'py> {
    PyByteArray::new_with(py, 4 * values.len(), |bytes| {
        let places = bytes.as_chunks_mut().0.iter_mut().zip(values);
        places.for_each(|(place, value)| *place = value.to_ne_bytes());
        Ok(())
    })
}

/// State numbers, with the shape that they fill.
pub type Codes<'py> = (Bound<'py, PyByteArray>, [usize; 2]);

pub fn codes<'py>(py: Python<'py>, states: &States) -> Codes<'py> {
    (PyByteArray::new(py, states.cells()), [states.len(), states.width()])
}

/// The words of each run of units that are spelled alike, with the run's length.
pub fn spellings(units: &[Unit]) -> Vec<(Vec<String>, usize)> {
    let runs = units.chunk_by(|a, b| a.spelling == b.spelling);
    runs.map(|run| (run[0].spelling.words().to_vec(), run.len())).collect()
}

pub fn names(units: &[Unit]) -> Vec<&str> {
    units.iter().map(|unit| unit.name.as_str()).collect()
}
