//! NumPy arrays, in both directions.

use heatbath::machine::Unit;
use heatbath::{Error, States, UNKNOWN};
use numpy::ndarray::ArrayD;
use numpy::{Element, IntoPyArray, PyArrayDyn, PyReadonlyArrayDyn};
use pyo3::prelude::*;

/// An array's values in row order. One from Python is a copy, so that no other thread can change it
/// while the engine reads it; one for Python is handed over as it is.
pub struct Array<T> {
    pub shape: Vec<usize>,
    pub values: Vec<T>,
}

impl<T: Element + Copy> FromPyObject<'_, '_> for Array<T> {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let array: PyReadonlyArrayDyn<T> = array.extract()?;
        let view = array.as_array();
        let values = view.as_slice().map_or_else(|| view.iter().copied().collect(), <[T]>::to_vec);
        Ok(Self { shape: view.shape().into(), values })
    }
}

impl<'py, T: Element> IntoPyObject<'py> for Array<T> {
    type Target = PyArrayDyn<T>;
    type Output = Bound<'py, PyArrayDyn<T>>;
    type Error = std::convert::Infallible;

    fn into_pyobject(self, py: Python<'py>) -> Result<Self::Output, Self::Error> {
        let array = ArrayD::from_shape_vec(self.shape, self.values);
        Ok(array.expect("the values fill the shape").into_pyarray(py))
    }
}

impl<T> From<Vec<T>> for Array<T> {
    fn from(values: Vec<T>) -> Self {
        Self { shape: vec![values.len()], values }
    }
}

impl From<States> for Array<u8> {
    fn from(states: States) -> Self {
        Self { shape: vec![states.len(), states.width()], values: states.cells().into() }
    }
}

impl Array<u8> {
    /// Rows of these units' state numbers, some of which may be unknown.
    pub fn into_states(self, units: &[Unit]) -> heatbath::Result<States> {
        let rows = match self.shape[..] {
            [rows, width] if width == units.len() => rows,
            _ => return Err(Error::invalid(format!("each row needs {} states", units.len()))),
        };
        let mut cells = self.values.iter().zip(units.iter().cycle());
        match cells
            .find(|&(&cell, unit)| cell != UNKNOWN && usize::from(cell) >= unit.state_count())
        {
            Some((cell, unit)) => {
                Err(Error::invalid(format!("unit {:?} has no state {cell}", unit.name)))
            }
            None => Ok(States::new(rows, units.len(), self.values)),
        }
    }
}

/// The values in the numeric columns, row after row.
pub fn numeric_part(states: &States) -> Array<f64> {
    let columns = states.numeric_columns();
    let row = |row| columns.iter().map(move |&column| states.number(row, column));
    let values = (0..states.len()).flat_map(row).collect();
    Array { shape: vec![states.len(), columns.len()], values }
}

/// The kind, words and length of each run of units that are spelled alike. A numeric unit has no words.
pub type Spellings = Vec<(String, Vec<String>, usize)>;

pub fn spellings(units: &[Unit]) -> Spellings {
    let described = |run: &[Unit]| {
        let kind = run[0].kind();
        let words = if kind.is_numeric() { &[] } else { run[0].spelling.words() };
        (kind.to_string(), words.to_vec(), run.len())
    };
    units.chunk_by(|a, b| a.spelling == b.spelling).map(described).collect()
}

pub fn names(units: &[Unit]) -> Vec<String> {
    units.iter().map(|unit| unit.name.clone()).collect()
}
