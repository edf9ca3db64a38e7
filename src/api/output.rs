//! The tables that commands make, and checks before long work that a file can be written.

use crate::machine::Unit;
use crate::{Error, Machine, Result, States, formats};
use std::path::Path;

/// Rows of some units' states.
#[derive(Clone, Debug)]
pub struct StateTable {
    /// The unit of each column.
    pub units: Vec<Unit>,
    /// Each cell's place in its unit's spelling.
    pub states: States,
}

/// Rows of numbers.
#[derive(Clone, Debug)]
pub struct NumberTable {
    /// The name of each column.
    pub header: Vec<String>,
    /// One row after another.
    pub values: Vec<f64>,
}

/// Either, as a request chose.
#[derive(Clone, Debug)]
pub enum ResultTable {
    /// States.
    States(StateTable),
    /// Probabilities or activities.
    Numbers(NumberTable),
}

impl StateTable {
    /// States of these of the machine's units.
    pub(super) fn of(machine: &Machine, units: &[usize], states: States) -> Self {
        Self { units: units.iter().map(|&unit| machine.units()[unit].clone()).collect(), states }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = String> {
        self.units.iter().map(|unit| unit.name.clone())
    }

    pub(super) fn words(&self, row: usize) -> impl Iterator<Item = String> {
        let cells = self.units.iter().zip(self.states.row(row));
        cells.map(|(unit, &cell)| unit.spelling.word(cell).to_owned())
    }

    /// Writes sequences if the name asks for them, and otherwise CSV.
    pub(super) fn write(&self, path: &Path) -> Result<()> {
        match formats::is_sequence_path(path) {
            true => formats::write_sequences(path, &self.units, &self.states),
            false => formats::write_states(path, &self.units, &self.states),
        }
    }
}

impl NumberTable {
    pub(super) fn write(&self, path: &Path) -> Result<()> {
        formats::write_numbers(path, &self.header, &self.values)
    }
}

impl ResultTable {
    pub(super) fn write(&self, path: &Path) -> Result<()> {
        match self {
            Self::States(table) => table.write(path),
            Self::Numbers(table) => table.write(path),
        }
    }
}

/// How a cell is written, which decides how much of a time limit is set aside for it.
#[derive(Clone, Copy)]
pub(super) enum CellCost {
    /// By [`formats::write_states`].
    State,
    /// As a text of its own, in a record.
    Word,
    Number,
}

impl CellCost {
    /// Roughly the seconds that a row takes to gather and, if there is a file, to write.
    pub fn of_row(self, cells: usize, output: Option<&Path>) -> f64 {
        // For each cell, a little above what was measured on one core.
        let nanoseconds = match (self, output) {
            (_, None) => 3.0,
            (Self::State, _) => 6.0,
            (Self::Word, _) => 55.0,
            (Self::Number, _) => 100.0,
        };
        let is_compressed = output.and_then(Path::extension).is_some_and(|end| end == "gz");
        let compression = if is_compressed { 3.0 } else { 1.0 };
        // A row costs about as much as ten more cells.
        1e-9 * nanoseconds * compression * (cells + 10) as f64
    }
}

/// Extensions that would mislead whoever opens a CSV file.
const NOT_CSV: &str =
    "graphml h5 html jpg json mat npy npz parquet pdf png safetensors svg tsv xls xlsx";

/// The file, if there is one, must be writable and replace none of the inputs.
pub(super) fn check(output: Option<&Path>, inputs: &[Option<&Path>]) -> Result<()> {
    let Some(output) = output else { return Ok(()) };
    let place = output.canonicalize().ok().filter(|place| place.is_file());
    if place.is_some() && inputs.iter().flatten().any(|input| input.canonicalize().ok() == place) {
        let cause = "this file is also an input; name another output";
        return Err(Error::content(output, None, cause));
    }
    formats::check_writable(output)
}

/// Like [`check`], for a result that is written as CSV.
pub(super) fn check_csv(output: Option<&Path>, inputs: &[Option<&Path>]) -> Result<()> {
    let misleads = |path: &&Path| {
        let extension = formats::extension(path);
        NOT_CSV.split(' ').any(|other| other == extension) || formats::is_sequence_path(path)
    };
    match output.filter(misleads) {
        Some(path) => {
            Err(Error::content(path, None, "this result is written as CSV; end the name in .csv"))
        }
        None => check(output, inputs),
    }
}

pub(super) fn is_sheet(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png"))
}
