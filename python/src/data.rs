//! Data that Python holds, which the engine reads by its rules for files.

use crate::arrays::{Array, Codes, codes};
use crate::machine::Machine;
use crate::work::{invalid, whole};
use heatbath::formats::{self, Reading, TableOptions};
use heatbath::machine::{Graph, Unit};
use heatbath::{Result, States, UNKNOWN};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use std::sync::Arc;

/// A column's different words, and each cell's place among them.
type Column = (Vec<String>, Array<u32>);

enum Content {
    Array { bytes: PyBackedBytes, dtype: String, shape: Vec<u64> },
    Levels(Array<u8>),
    Columns { names: Option<Vec<String>>, columns: Vec<Column> },
    Sequences(Vec<(String, String)>),
}

#[pyclass(frozen, module = "heatbath._native")]
pub struct Cells {
    content: Arc<Content>,
    weights: Option<Vec<f64>>,
}

impl From<Content> for Cells {
    fn from(content: Content) -> Self {
        Self { content: content.into(), weights: None }
    }
}

impl Cells {
    pub fn read(
        &self,
        options: &TableOptions,
        machine: Option<&heatbath::Machine>,
    ) -> Result<Reading> {
        let mut reading = match &*self.content {
            Content::Array { bytes, dtype, shape } => {
                formats::read_array(bytes, dtype, shape, options, machine)
            }
            Content::Levels(Array { shape, values }) => {
                let shape: Vec<u64> = shape.iter().map(|&length| length as u64).collect();
                formats::read_levels(values, &shape, options, machine)
            }
            Content::Columns { names, columns } => {
                let columns: Vec<Vec<&String>> = (columns.iter())
                    .map(|(words, cells)| {
                        cells.values.iter().map(|&at| &words[at as usize]).collect()
                    })
                    .collect();
                formats::read_columns(names.as_deref(), &columns, options, machine)
            }
            Content::Sequences(records) => formats::read_sequences(records, options, machine),
        }?;
        if let Some(weights) = &self.weights {
            let (table, rows) = (reading.table, weights.len());
            if rows != table.rows().len() {
                return Err(invalid(format!(
                    "{rows} weights do not fit {} rows",
                    table.rows().len()
                )));
            }
            let weights = (0..rows).map(|row| weights[row] * table.weight(row)).collect();
            reading.table = table.weighted(weights)?;
        }
        Ok(reading)
    }

    /// Whether there may be columns for a machine's hidden units.
    fn may_show_all(&self, units: usize) -> bool {
        match &*self.content {
            Content::Array { shape, .. } => shape.last() == Some(&(units as u64)),
            Content::Levels(levels) => levels.shape.last() == Some(&units),
            Content::Columns { names, columns } => names.is_some() || columns.len() == units,
            Content::Sequences(_) => false,
        }
    }
}

#[pymethods]
impl Cells {
    #[staticmethod]
    fn of_array(bytes: PyBackedBytes, dtype: String, shape: Vec<u64>) -> Self {
        Content::Array { bytes, dtype, shape }.into()
    }

    #[staticmethod]
    fn of_levels(levels: Array<u8>) -> Self {
        Content::Levels(levels).into()
    }

    #[staticmethod]
    fn of_columns(names: Option<Vec<String>>, columns: Vec<Column>) -> Self {
        Content::Columns { names, columns }.into()
    }

    #[staticmethod]
    fn of_sequences(records: Vec<(String, String)>) -> Self {
        Content::Sequences(records).into()
    }

    fn weighted(&self, weights: Array<f64>) -> Self {
        Self { content: self.content.clone(), weights: Some(weights.values) }
    }

    /// Rows of all the machine's units, with those that have no column unknown.
    fn states<'py>(&self, py: Python<'py>, machine: &Machine, seed: u64) -> PyResult<Codes<'py>> {
        let (graph, origin) = (machine.0.machine.graph(), &machine.0.machine.origin);
        let count = graph.units().len();
        let states = whole(py, &None, |_| {
            let shown =
                if self.may_show_all(count) { (0..count).collect() } else { graph.visible() };
            let columns =
                shown.iter().map(|&unit| Unit { hidden: false, ..graph.units()[unit].clone() });
            let mut columns = heatbath::Machine::blank(Graph::new(columns.collect(), Vec::new())?);
            columns.origin.preprocessing.clone_from(&origin.preprocessing);
            // These are states, so any other number is a mistake.
            columns.origin.preprocessing.threshold = None;
            let table = self.read(&TableOptions::default(), Some(&columns))?.table;
            let table = table.drawn(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
            let mut states = States::filled(table.rows().len(), count, UNKNOWN);
            for (index, row) in table.rows().rows().enumerate() {
                let state = states.row_mut(index);
                shown.iter().zip(row).for_each(|(&unit, &cell)| state[unit] = cell);
            }
            Ok(states)
        })?;
        Ok(codes(py, &states))
    }
}
