//! The command, run on a command line or called with keywords and objects.

use crate::arrays::{codes, floats, names, spellings};
use crate::data::Cells;
use crate::machine::Machine;
use crate::work::{Display, Watch, invalid, lock, stoppable};
use heatbath::cli::{self, Front, Given, Product};
use heatbath::formats::{self, Loaded, ProblemOptions, Reading, TableOptions};
use heatbath::{Error, Observer, Progress, Result};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::ops::ControlFlow;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// The status with which a Rust program ends on a panic.
const PANICKED: u8 = 101;

#[pyfunction]
pub fn run(py: Python, words: Vec<OsString>) -> u8 {
    py.detach(|| catch_unwind(|| cli::run(words)).unwrap_or(PANICKED))
}

#[pyfunction]
pub fn keywords() -> Vec<(String, Vec<(String, String)>)> {
    cli::keywords()
}

#[derive(FromPyObject)]
pub enum Words {
    Switch(bool),
    Text(OsString),
    List(Vec<OsString>),
}

#[derive(FromPyObject)]
pub enum Held {
    Machine(Py<Machine>),
    Cells(Py<Cells>),
}

/// Python as the command sees it: some names stand for objects, and the rest are files.
struct Caller<'a> {
    held: &'a HashMap<PathBuf, Held>,
    watch: &'a Watch,
    notes: &'a Mutex<Vec<String>>,
}

impl Observer for Caller<'_> {
    fn observe(&self, progress: Progress) -> ControlFlow<()> {
        self.watch.observe(progress)
    }

    fn workers(&self) -> Option<&dyn heatbath::Workers> {
        self.watch.workers()
    }
}

impl Front for Caller<'_> {
    fn has(&self, name: &Path) -> bool {
        self.held.contains_key(name) || name.exists()
    }

    fn read_problem(&self, name: &Path, options: &ProblemOptions) -> Result<Loaded> {
        match self.held.get(name) {
            Some(Held::Machine(machine)) => formats::obey(machine.get().0.clone(), options),
            Some(Held::Cells(_)) => Err(invalid(format!("{} must be a machine", name.display()))),
            None => formats::read_problem(name, options),
        }
    }

    fn read_table(
        &self,
        name: &Path,
        options: &TableOptions,
        machine: Option<&heatbath::Machine>,
    ) -> Result<Reading> {
        match self.held.get(name) {
            Some(Held::Cells(cells)) => cells.get().read(options, machine).map_err(|error| {
                Error::Content { path: name.into(), line: None, message: error.into() }
            }),
            Some(Held::Machine(_)) => Err(invalid(format!("{} must be data", name.display()))),
            None => cli::read_table(name, options, machine),
        }
    }

    fn say(&self, _: &str, message: &str) {
        lock(self.notes).push(message.into());
    }

    fn interrupted(&self) -> bool {
        self.watch.is_stopped()
    }
}

fn to_python(py: Python, product: Product) -> PyResult<Py<PyAny>> {
    match product {
        Product::Machine(loaded) => ("machine", Machine(*loaded)).into_py_any(py),
        Product::States(units, states) => {
            ("states", names(&units), codes(py, &states), spellings(&units)).into_py_any(py)
        }
        Product::Numbers(header, values) => {
            ("numbers", header, floats(py, &values)?).into_py_any(py)
        }
        Product::Words(words) => ("words", words).into_py_any(py),
        Product::Series(values) => ("series", floats(py, &values)?).into_py_any(py),
    }
}

/// The JSON fields, the summary, the notes, the products, and the exception that cut it short.
#[pyfunction]
pub fn call(
    py: Python,
    command: &str,
    words: BTreeMap<String, Words>,
    held: HashMap<PathBuf, Held>,
    display: Display,
    cluster: Option<Py<PyAny>>,
) -> PyResult<Py<PyAny>> {
    let given = words.into_iter().map(|(keyword, words)| match words {
        Words::Switch(on) => (keyword, Given::Switch(on)),
        Words::Text(text) => (keyword, Given::Text(text)),
        Words::List(items) => (keyword, Given::List(items)),
    });
    let (given, held, notes) = (given.collect(), &held, &Mutex::default());
    let (outcome, stop) = stoppable(py, &display, cluster, |watch| {
        cli::call(command, given, &Caller { held, watch, notes })
    })?;
    let products = PyDict::new(py);
    for (name, product) in outcome.products {
        products.set_item(name, to_python(py, product)?)?;
    }
    let (notes, stop) = (lock(notes).clone(), stop.map(|stop| stop.into_value(py)));
    (outcome.fields.to_string(), outcome.summary, notes, products, stop).into_py_any(py)
}
