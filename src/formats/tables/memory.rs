//! Reads cells that a program holds in memory, by the rules for files.

use super::alignments::{self, Dialect};
use super::text::Known;
use super::{Kind, Reading, TableOptions, arrays, check_cells, reweighted, text, thresholded};
use crate::formats::input::{Input, without_path};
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
    Kind::Text.check(options)?;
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
    let input = Input::in_memory(csv);
    let read = |options: &_| text::read(&input, known, options, machine, Vec::new());
    let by_row = |error| without_path(error, |line| line - usize::from(names.is_some()));
    reweighted(thresholded(options, machine, read).map_err(by_row)?, options, machine)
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
    let read = |options: &_| read_numbers(bytes, dtype, shape, false, options, machine);
    reweighted(thresholded(options, machine, read)?, options, machine)
}

/// Like [`read_array`], for bytes that are each 255 times the probability of being on.
pub fn read_levels(
    levels: &[u8],
    shape: &[u64],
    options: &TableOptions,
    machine: Option<&Machine>,
) -> Result<Reading> {
    reweighted(read_numbers(levels, "|u1", shape, true, options, machine)?, options, machine)
}

fn read_numbers(
    bytes: &[u8],
    dtype: &str,
    shape: &[u64],
    known_grey: bool,
    options: &TableOptions,
    machine: Option<&Machine>,
) -> Result<Reading> {
    Kind::Array.check(options)?;
    check_cells(shape.iter().fold(1, |count, &size| count.saturating_mul(size as usize)))?;
    Array::headless(&Input::in_memory(Vec::new()), Box::new(bytes), dtype, shape)
        .and_then(|array| arrays::from_array(array, known_grey, options, machine, Vec::new()))
        .map_err(|error| without_path(error, |row| row))
}

/// Reads aligned sequences, each with its name, by themselves or for a machine.
pub fn read_sequences(
    records: &[(impl AsRef<str>, impl AsRef<str>)],
    options: &TableOptions,
    machine: Option<&Machine>,
) -> Result<Reading> {
    Kind::Alignment(Dialect::Fasta).check(options)?;
    let mut fasta = String::new();
    for (name, sequence) in records {
        let [name, sequence] =
            [name.as_ref(), sequence.as_ref()].map(|text| text.replace(['\r', '\n'], " "));
        fasta += &format!(">{name}\n{sequence}\n");
    }
    let input = Input::in_memory(fasta.into());
    let reading = alignments::read(&input, Dialect::Fasta, options, machine);
    let by_row = |error| without_path(error, |line| line.div_ceil(2));
    reweighted(reading.map_err(by_row)?, options, machine)
}
