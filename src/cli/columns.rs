//! The options that say how data is to be read.

use super::{Front, values};
use crate::formats::{Reading, TableOptions};
use crate::machine::Alphabet;
use crate::{Error, Machine, Result};
use std::path::Path;

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Reading data")]
pub(super) struct Columns {
    /// Leave out these columns; without a header they are named 1, 2, …
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    drop: Vec<String>,
    /// Keep only these columns
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Vec<String>,
    /// The file has a row, not a column, for each unit
    #[arg(long)]
    transpose: bool,
    /// The column that says how many times each row counts
    #[arg(long, value_name = "COLUMN")]
    weights: Option<String>,
    /// Numbers are on at X and above [default: the machine's own, if it has one]
    #[arg(long, value_name = "X")]
    threshold: Option<f64>,
    /// Give each value of these columns, or of all, a state [default: those with 3 to 20 values]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    categorical: Vec<String>,
    /// A workbook's sheet, by name or number [default: the fullest]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// An alignment's letters [default: told from them]
    #[arg(long, ignore_case = true)]
    alphabet: Option<Alphabet>,
    /// Keep an alignment's columns where this sequence has a residue, under its numbers
    #[arg(long, value_name = "ID")]
    focus: Option<String>,
}

/// The same, for a command that sums over rows.
#[derive(clap::Args)]
pub(super) struct Counted {
    #[command(flatten)]
    columns: Columns,
    /// Rows that agree in this share of columns count as one [default: 0.8 when an alignment is
    /// fitted or checked]
    #[arg(long, value_name = "X|off", value_parser = values::identity)]
    #[arg(requires = "data", help_heading = "Reading data")]
    identity: Option<f64>,
}

impl Columns {
    /// Reads a table in the machine's order and spelling.
    pub fn read(&self, front: &dyn Front, path: &Path, machine: &Machine) -> Result<Reading> {
        read(front, path, self.options(), Some(machine))
    }

    /// Like [`read`](Self::read), where every visible unit needs a column.
    pub fn read_whole(&self, front: &dyn Front, path: &Path, machine: &Machine) -> Result<Reading> {
        whole(path, self.read(front, path, machine)?)
    }

    fn options(&self) -> TableOptions {
        TableOptions {
            drop: self.drop.clone(),
            columns: self.columns.clone(),
            transpose: self.transpose,
            weights: self.weights.clone(),
            threshold: self.threshold,
            categorical: self.categorical.clone(),
            sheet: self.sheet.clone(),
            alphabet: self.alphabet,
            focus: self.focus.clone(),
            ..TableOptions::default()
        }
    }
}

impl Counted {
    /// Like [`Columns::read_whole`].
    pub fn read(&self, front: &dyn Front, path: &Path, machine: &Machine) -> Result<Reading> {
        let options = TableOptions { identity: self.identity, ..self.columns.options() };
        whole(path, read(front, path, options, Some(machine))?)
    }

    /// The same with or without a machine, and an alignment is reweighted by default.
    pub fn read_to_learn(
        &self,
        front: &dyn Front,
        path: &Path,
        machine: Option<&Machine>,
    ) -> Result<Reading> {
        let options =
            TableOptions { identity: self.identity, learning: true, ..self.columns.options() };
        whole(path, read(front, path, options, machine)?)
    }
}

fn read(
    front: &dyn Front,
    path: &Path,
    options: TableOptions,
    machine: Option<&Machine>,
) -> Result<Reading> {
    let reading = front.read_table(path, &options, machine)?;
    reading.notes.iter().for_each(|note| front.say("note", note));
    Ok(reading)
}

fn whole(path: &Path, reading: Reading) -> Result<Reading> {
    let [first, others @ ..] = &reading.absent[..] else { return Ok(reading) };
    let more = if others.is_empty() { String::new() } else { format!(" or {} more", others.len()) };
    let message = format!(
        "there is no column for the machine's unit {first:?}{more}; add it, with empty cells if it \
         is unknown"
    );
    Err(Error::content(path, None, message))
}
