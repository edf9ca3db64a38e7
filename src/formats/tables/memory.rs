//! Reads cells that a program holds in memory, by the rules for files.

use super::text::Known;
use super::{
    Dialect, Kind, Reading, TableOptions, alignments, arrays, as_fitted, check_cells, reweight,
    text,
};
use crate::formats::input::Input;
use crate::formats::numpy::Array;
use crate::{Error, Machine, Result};

/// Reads columns of text cells, such as a data frame's, by themselves or for a machine.
///
/// Each column has one of the `names`, if there are any. An empty cell is missing, and no row is
/// left out. An error counts rows from 1.
pub fn read_columns(
    names: Option<&[String]>,
    columns: &[Vec<impl AsRef<str>>],
    options: &TableOptions,
    machine: Option<&Machine>,
) -> Result<Reading> {
    options.check(Kind::Text)?;
    let (width, rows) = (columns.len(), columns.first().map_or(0, Vec::len));
    if rows == 0 {
        return Err(Error::invalid("the data needs at least one row and one column"));
    }
    if names.is_some_and(|names| names.len() != width)
        || columns.iter().any(|column| column.len() != rows)
    {
        return Err(Error::invalid("the columns must have one length, and a name each or none"));
    }
    let mut csv = Vec::new();
    if let Some(names) = names {
        text::push_line(&mut csv, names.iter().map(String::as_str));
    }
    for row in 0..rows {
        let cells = columns.iter().map(|column| column[row].as_ref());
        text::push_line(&mut csv, cells.map(|cell| if cell.is_empty() { "NA" } else { cell }));
    }
    let known = Known::Everything { width, header: names.is_some() };
    let input = in_memory(csv);
    as_fitted(options, machine, |options| {
        let reading = text::read(&input, known, options, machine, Vec::new())
            .map_err(|error| by_row(error, |line| line - usize::from(names.is_some())));
        reweight(reading?, options, machine)
    })
}

/// Reads an array of any shape that a `.npy` file may have, by itself or for a machine.
///
/// `bytes` holds its numbers in C order, and `dtype` is their type as NumPy's `dtype.str` gives
/// it, such as `|u1` or `<f8`.
pub fn read_array(
    bytes: &[u8],
    dtype: &str,
    shape: &[u64],
    options: &TableOptions,
    machine: Option<&Machine>,
) -> Result<Reading> {
    as_fitted(options, machine, |options| {
        read_numbers(bytes, dtype, shape, false, options, machine)
    })
}

/// Like [`read_array`], for bytes that are each 255 times the probability of being on.
pub fn read_levels(
    levels: &[u8],
    shape: &[u64],
    options: &TableOptions,
    machine: Option<&Machine>,
) -> Result<Reading> {
    read_numbers(levels, "|u1", shape, true, options, machine)
}

fn read_numbers(
    bytes: &[u8],
    dtype: &str,
    shape: &[u64],
    known_grey: bool,
    options: &TableOptions,
    machine: Option<&Machine>,
) -> Result<Reading> {
    options.check(Kind::Array)?;
    check_cells(shape.iter().fold(1, |count, &size| count.saturating_mul(size as usize)))?;
    let input = in_memory(Vec::new());
    let reading = Array::headless(&input, Box::new(bytes), dtype, shape)
        .and_then(|array| arrays::from_array(array, known_grey, options, machine, Vec::new()));
    reweight(reading.map_err(|error| by_row(error, |row| row))?, options, machine)
}

/// Reads aligned sequences, each with its name, by themselves or for a machine.
pub fn read_sequences(
    records: &[(impl AsRef<str>, impl AsRef<str>)],
    options: &TableOptions,
    machine: Option<&Machine>,
) -> Result<Reading> {
    options.check(Kind::Alignment(Dialect::Fasta))?;
    let mut fasta = String::new();
    for (name, sequence) in records {
        let [name, sequence] =
            [name.as_ref(), sequence.as_ref()].map(|text| text.replace(['\r', '\n'], " "));
        fasta += &format!(">{name}\n{sequence}\n");
    }
    let reading = alignments::read(&in_memory(fasta.into()), Dialect::Fasta, options, machine);
    reweight(reading.map_err(|error| by_row(error, |line| line.div_ceil(2)))?, options, machine)
}

fn in_memory(bytes: Vec<u8>) -> Input {
    Input::holding("the data".as_ref(), bytes)
}

/// There is no file to name, and no line.
fn by_row(error: Error, row_of: impl Fn(usize) -> usize) -> Error {
    match error {
        Error::Content { line, message, .. } => match line.map(row_of) {
            None | Some(0) => Error::invalid(message),
            Some(row) => Error::invalid(format!("row {row}: {message}")),
        },
        error => error,
    }
}
