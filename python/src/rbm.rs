//! Restricted machines over 0/1 units and rows of probabilities, for scikit-learn's estimator.

use crate::arrays::Array;
use crate::machine::Machine;
use crate::spelling::spell;
use crate::work::{Display, guarded, lock, whole};
use heatbath::machine::{self, Graph, Spelling, Unit};
use heatbath::table::Cells;
use heatbath::{Error, Message, Table, learn, sample};
use pyo3::prelude::*;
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
        let unfit =
            || Error::invalid("this is not a restricted machine (RBM) of units with two states");
        guarded(py, || machine::Rbm::of(&machine.0.machine).map(Self).ok_or_else(unfit))
    }

    fn weights(&self) -> (Array<f64>, Array<f64>) {
        (self.0.biases.clone().into(), self.0.couplings.clone().into())
    }

    /// The machine, with the base rates and wells of `like` if that has the same graph.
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
                machine.origin.wells.clone_from(&like.origin.wells);
            }
            Ok(machine.into())
        })
    }

    fn hidden_chances(&self, py: Python, rows: Array<f64>) -> PyResult<Array<f64>> {
        whole(py, &None, |_| self.0.hidden_chances(&rows.values).map(Array::from))
    }

    /// The hidden states given some rows or, if `back`, the visible states given those.
    fn gibbs(&self, py: Python, levels: Array<u8>, seed: u64, back: bool) -> PyResult<Array<u8>> {
        whole(py, &None, |_| {
            let table = table(levels)?;
            let graph = Graph::layered(table.columns().to_vec(), &[self.0.hidden()])?;
            let machine = self.0.clone().into_machine(graph)?;
            let [hidden, visible] = sample::reconstruct(&machine, &table, seed)?;
            Ok(if back { visible } else { hidden }.into())
        })
    }

    fn log_weights(&self, py: Python, rows: Array<f64>) -> PyResult<Array<f64>> {
        whole(py, &None, |_| self.0.log_weights(&rows.values).map(Array::from))
    }
}

/// Rows of grey levels. Where all are black or white they are states, whose sums can be exact.
fn table(levels: Array<u8>) -> heatbath::Result<Table> {
    let [rows, width] = levels.shape[..] else {
        return Err(Error::invalid("the data needs two axes"));
    };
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
pub struct Estimator {
    hidden: usize,
    pace: f64,
    epochs: Option<usize>,
    batch: Option<usize>,
    seed: u64,
}

impl From<Estimator> for learn::Settings {
    fn from(Estimator { hidden, pace, epochs, batch, seed }: Estimator) -> Self {
        Self { hidden: vec![hidden], pace: Some(pace), epochs, batch, seed, ..Self::default() }
    }
}

/// The machine, and its warnings, each with whether it tells of a failed check of convergence.
#[pyfunction]
pub fn fit_rbm(
    py: Python,
    levels: Array<u8>,
    settings: Estimator,
    display: Display,
) -> PyResult<(Machine, Vec<(String, bool)>)> {
    let fit = whole(py, &display, |watch| learn::fit(&table(levels)?, &settings.into(), watch))?;
    // The estimator has none of the keywords that a remedy may name.
    let spell = |setting, value: Option<&str>| format!("{} in heatbath.fit", spell(setting, value));
    let told =
        |warning: &Message| (warning.spelled(spell), fit.failed_check.as_ref() == Some(warning));
    let warnings = fit.warnings.iter().map(told).collect();
    Ok((fit.machine.into(), warnings))
}

#[pyclass(frozen, module = "heatbath._native")]
pub struct Learner(Mutex<learn::Online>);

#[pymethods]
impl Learner {
    #[new]
    fn new(
        py: Python,
        levels: Array<u8>,
        settings: Estimator,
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
