//! Data that Python holds, which the engine reads by its rules for files.

use crate::arrays::Array;
use crate::machine::Machine;
use crate::work::whole;
use heatbath::api::{Dataset, Host, RawCells};
use heatbath::formats::{Column, Declared, TableOptions};
use heatbath::machine::{Graph, Unit};
use heatbath::{Error, States, UNKNOWN};
use pyo3::prelude::*;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rayon::prelude::*;
use std::sync::Arc;

/// Its different words, each cell's place among them, the states that it declares, and whether those rise.
type FrameColumn = (Words, Array<u32>, Vec<String>, bool);

#[derive(FromPyObject)]
enum Words {
    /// These follow an empty word. They may be as many as the cells, and Python writes them slowly.
    Numbers(Array<f64>),
    Texts(Vec<String>),
}

impl From<Words> for Vec<String> {
    fn from(words: Words) -> Self {
        match words {
            Words::Texts(texts) => texts,
            Words::Numbers(numbers) => {
                let texts = numbers.values.iter().map(|number| format!("{number:?}"));
                [String::new()].into_iter().chain(texts).collect()
            }
        }
    }
}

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
        let columns = columns.into_iter().map(|(words, cells, states, are_ordered)| Column {
            words: words.into(),
            cells: cells.values,
            declared: match are_ordered {
                _ if states.is_empty() => Declared::Nothing,
                true => Declared::Order(states),
                false => Declared::States(states),
            },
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

    /// The energy of each row.
    fn energies(&self, py: Python, machine: &Machine) -> PyResult<Array<f64>> {
        let machine = &machine.0.machine;
        whole(py, &None, |watch| {
            let mut states = self.of_all_units(machine, 0)?;
            if states.cells().contains(&UNKNOWN) {
                (0..states.len()).for_each(|row| machine.set_products(states.row_mut(row)));
            }
            if states.cells().contains(&UNKNOWN) {
                return Err(Error::invalid(
                    "an energy needs a state of every unit, hidden ones too",
                ));
            }
            let energy = |row| match states.has_numbers() {
                true => machine.energy_at(&states.numbers(row)),
                false => machine.energy(states.row(row)),
            };
            let rows = (0..states.len()).into_par_iter().filter(|_| !watch.interrupted());
            Ok(rows.map(energy).collect::<Vec<_>>().into())
        })
    }
}

impl Cells {
    /// Rows of all the machine's units, with those that have no column unknown.
    pub fn of_all_units(&self, machine: &heatbath::Machine, seed: u64) -> heatbath::Result<States> {
        let (units, count) = (machine.units(), machine.units().len());
        let shown = match may_show_all(&self.0.cells, count) {
            true => (0..count).collect(),
            false => machine.graph().visible(),
        };
        let columns = shown.iter().map(|&unit| Unit { hidden: false, ..units[unit].clone() });
        let graph = Graph::new(columns.collect(), Vec::new())?;
        let biases = vec![0.0; graph.term_count()];
        let potentials = shown.iter().map(|&unit| machine.potential(unit)).collect();
        let mut columns = heatbath::Machine::with_potentials(graph, biases, 0.0, potentials)?
            .with_integers(machine.integers_among(&shown))?;
        columns.origin.preprocessing.clone_from(&machine.origin.preprocessing);
        // These are states, so any other number is a mistake.
        columns.origin.preprocessing.threshold = None;
        columns.origin.preprocessing.thresholds.clear();
        let table = self.0.read(&TableOptions::default(), Some(&columns))?.table;
        let table = table.drawn(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
        let rows = table.rows();
        Ok(if shown.len() == count {
            rows.clone()
        } else {
            machine.graph().with_hidden_unknown(rows)
        })
    }
}
