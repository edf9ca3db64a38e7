//! Data that Python holds, which the engine reads by its rules for files.

use crate::arrays::Array;
use crate::machine::Machine;
use crate::work::whole;
use heatbath::api::{Dataset, RawCells};
use heatbath::formats::{Column, Declared, TableOptions};
use heatbath::machine::{Graph, Unit};
use heatbath::{States, UNKNOWN};
use pyo3::prelude::*;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use std::sync::Arc;

/// Its different words, each cell's place among them, and the order of states that it declares.
type FrameColumn = (Vec<String>, Array<u32>, Vec<String>);

#[pyclass(module = "heatbath._native")]
pub struct Cells(pub Arc<Dataset>);

impl From<RawCells> for Cells {
    fn from(cells: RawCells) -> Self {
        Self(Arc::new(Dataset { cells, weights: None, sampling_weights: None }))
    }
}

/// Whether there may be columns for a machine's hidden units.
fn may_show_all(cells: &RawCells, units: usize) -> bool {
    match cells {
        RawCells::Array(.., shape) | RawCells::Levels(_, shape) => {
            shape.last() == Some(&(units as u64))
        }
        RawCells::Frame(names, columns) => names.is_some() || columns.len() == units,
        RawCells::Sequences(_) => false,
    }
}

#[pymethods]
impl Cells {
    #[staticmethod]
    fn of_array(bytes: Array<u8>, dtype: String, shape: Vec<u64>) -> Self {
        RawCells::Array(bytes.values, dtype, shape).into()
    }

    #[staticmethod]
    fn of_levels(levels: Array<u8>) -> Self {
        let Array { shape, values } = levels;
        RawCells::Levels(values, shape.into_iter().map(|length| length as u64).collect()).into()
    }

    #[staticmethod]
    fn of_columns(names: Option<Vec<String>>, columns: Vec<FrameColumn>) -> Self {
        let columns = columns.into_iter().map(|(words, cells, order)| Column {
            words,
            cells: cells.values,
            declared: if order.is_empty() { Declared::Nothing } else { Declared::Order(order) },
        });
        RawCells::Frame(names, columns.collect()).into()
    }

    #[staticmethod]
    fn of_sequences(records: Vec<(String, String)>) -> Self {
        RawCells::Sequences(records).into()
    }

    fn set_weights(&mut self, weights: Array<f64>, sampling: bool) {
        let data = Arc::make_mut(&mut self.0);
        *if sampling { &mut data.sampling_weights } else { &mut data.weights } =
            Some(weights.values);
    }

    /// Rows of all the machine's units, with those that have no column unknown.
    fn states(&self, py: Python, machine: &Machine, seed: u64) -> PyResult<Array<u8>> {
        let (graph, origin) = (machine.0.machine.graph(), &machine.0.machine.origin);
        let count = graph.units().len();
        whole(py, &None, |_| {
            let shown = if may_show_all(&self.0.cells, count) {
                (0..count).collect()
            } else {
                graph.visible()
            };
            let columns =
                shown.iter().map(|&unit| Unit { hidden: false, ..graph.units()[unit].clone() });
            let mut columns = heatbath::Machine::blank(Graph::new(columns.collect(), Vec::new())?)
                .with_integers(machine.0.machine.integers_among(&shown))?;
            columns.origin.preprocessing.clone_from(&origin.preprocessing);
            // These are states, so any other number is a mistake.
            columns.origin.preprocessing.threshold = None;
            columns.origin.preprocessing.thresholds.clear();
            let table = self.0.read(&TableOptions::default(), Some(&columns))?.table;
            let table = table.drawn(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
            let mut states = States::filled(table.rows().len(), count, UNKNOWN);
            for (index, row) in table.rows().rows().enumerate() {
                let state = states.row_mut(index);
                shown.iter().zip(row).for_each(|(&unit, &cell)| state[unit] = cell);
            }
            Ok(states.into())
        })
    }
}
