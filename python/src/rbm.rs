//! Restricted machines over 0/1 units and rows of probabilities, for scikit-learn's estimator.

use crate::arrays::{Array, Bytes, Codes, codes, floats};
use crate::machine::Machine;
use crate::work::{Display, guarded, invalid, lock, whole};
use heatbath::machine::{self, Graph, Spelling, Unit};
use heatbath::table::Cells;
use heatbath::{Table, learn, sample};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use std::sync::Mutex;

#[pyclass(frozen, eq, module = "heatbath._native")]
#[derive(PartialEq)]
pub struct Rbm(machine::Rbm);

#[pymethods]
impl Rbm {
    #[new]
    fn new(visible: usize, biases: Array<f64>, couplings: Array<f64>) -> Self {
        Self(machine::Rbm {
            visible,
            biases: biases.values,
            couplings: couplings.values,
            offset: 0.0,
        })
    }

    #[staticmethod]
    fn of(py: Python, machine: &Machine) -> PyResult<Self> {
        let unfit = || invalid("this is not a restricted machine (RBM) of units with two states");
        guarded(py, || machine::Rbm::of(&machine.0.machine).map(Self).ok_or_else(unfit))
    }

    fn weights<'py>(&self, py: Python<'py>) -> PyResult<[Bound<'py, PyByteArray>; 2]> {
        Ok([floats(py, &self.0.biases)?, floats(py, &self.0.couplings)?])
    }

    /// The machine, with the base rates of `like` if that has the same graph.
    fn machine(&self, py: Python, names: Vec<String>, like: Option<&Machine>) -> PyResult<Machine> {
        guarded(py, || {
            let units = names.into_iter().map(|name| Unit::visible(name, Spelling::bits()));
            let graph = Graph::layered(units.collect(), &[self.0.hidden()])?;
            let mut machine = self.0.clone().into_machine(graph)?;
            let like = like.map(|like| &like.0.machine);
            if let Some(like) =
                like.filter(|like| like.graph().blocks() == machine.graph().blocks())
            {
                machine.origin.base_rates.clone_from(&like.origin.base_rates);
            }
            Ok(machine.into())
        })
    }

    fn hidden_chances<'py>(&self, py: Python<'py>, rows: Array<f64>) -> Bytes<'py> {
        floats(py, &whole(py, &None, |_| self.0.hidden_chances(&rows.values))?)
    }

    /// The hidden states given some rows or, if `back`, the visible states given those.
    fn gibbs<'py>(
        &self,
        py: Python<'py>,
        levels: Array<u8>,
        seed: u64,
        back: bool,
    ) -> PyResult<Codes<'py>> {
        let states = whole(py, &None, |_| {
            let table = table(levels)?;
            let graph = Graph::layered(table.columns().to_vec(), &[self.0.hidden()])?;
            let machine = self.0.clone().into_machine(graph)?;
            let [hidden, visible] = sample::reconstruct(&machine, &table, seed)?;
            Ok(if back { visible } else { hidden })
        })?;
        Ok(codes(py, &states))
    }

    fn log_weights<'py>(&self, py: Python<'py>, rows: Array<f64>) -> Bytes<'py> {
        floats(py, &whole(py, &None, |_| self.0.log_weights(&rows.values))?)
    }
}

/// Rows of grey levels. Where all are black or white they are states, whose sums can be exact.
fn table(levels: Array<u8>) -> heatbath::Result<Table> {
    let [rows, width] = levels.shape[..] else { return Err(invalid("the data needs two axes")) };
    let (mut cells, mut kind) = (levels.values, Cells::Grey);
    if cells.iter().all(|cell| [0, u8::MAX].contains(cell)) {
        cells.iter_mut().for_each(|cell| *cell &= 1);
        kind = Cells::States;
    }
    Table::new(
        Unit::numbered(width, &Spelling::bits()),
        heatbath::States::new(rows, width, cells),
        kind,
    )
}

/// The estimator's parameters, by name.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Settings {
    hidden: usize,
    pace: f64,
    epochs: Option<usize>,
    batch: Option<usize>,
    seed: u64,
}

impl From<Settings> for learn::Settings {
    fn from(Settings { hidden, pace, epochs, batch, seed }: Settings) -> Self {
        Self { hidden: vec![hidden], pace: Some(pace), epochs, batch, seed, ..Self::default() }
    }
}

/// The machine, and what the user should know of it.
#[pyfunction]
pub fn fit_rbm(
    py: Python,
    levels: Array<u8>,
    settings: Settings,
    display: Display,
) -> PyResult<(Machine, Vec<String>)> {
    let fit = whole(py, &display, |watch| learn::fit(&table(levels)?, &settings.into(), watch))?;
    Ok((fit.machine.into(), fit.warnings.iter().map(ToString::to_string).collect()))
}

#[pyclass(frozen, module = "heatbath._native")]
pub struct Learner(Mutex<learn::Online>);

#[pymethods]
impl Learner {
    #[new]
    fn new(
        py: Python,
        levels: Array<u8>,
        settings: Settings,
        start: Option<&Machine>,
        steps: usize,
    ) -> PyResult<Self> {
        let mut settings = learn::Settings::from(settings);
        if let Some(start) = start {
            (settings.from, settings.hidden) = (Some(start.0.machine.clone()), Vec::new());
        }
        whole(py, &None, |_| learn::Online::new(&table(levels)?, &settings, steps))
            .map(|learner| Self(learner.into()))
    }

    fn learn(&self, py: Python, levels: Array<u8>) -> PyResult<()> {
        whole(py, &None, |_| lock(&self.0).learn(&table(levels)?))
    }

    fn machine(&self) -> Machine {
        lock(&self.0).machine().into()
    }
}
