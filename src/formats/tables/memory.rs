//! Reads cells that a program holds in memory, by the rules for files.

use super::alignments::{self, Dialect};
use super::text::LayoutHint;
use super::{DataFormat, Reading, TableOptions, TableReader, arrays, check_shape, text};
use crate::formats::input::{InputFile, without_path};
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
    DataFormat::Text.check(options)?;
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
    let known = LayoutHint::Everything { width, header: names.is_some() };
    let input = InputFile::in_memory(csv);
    let reader = TableReader::new(options, machine);
    let reading = reader.preprocessed(|reader| text::read(&input, known, reader));
    reading.map_err(|error| without_path(error, |line| line - usize::from(names.is_some())))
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
    TableReader::new(options, machine)
        .preprocessed(|reader| parse_array(bytes, dtype, shape, false, reader))
}

/// Like [`read_array`], for bytes that are each 255 times the probability of being on.
pub fn read_levels(
    levels: &[u8],
    shape: &[u64],
    options: &TableOptions,
    machine: Option<&Machine>,
) -> Result<Reading> {
    let reader = TableReader::new(options, machine);
    reader.reweighted(parse_array(levels, "|u1", shape, true, reader.clone())?)
}

fn parse_array(
    bytes: &[u8],
    dtype: &str,
    shape: &[u64],
    known_grey: bool,
    reader: TableReader,
) -> Result<Reading> {
    DataFormat::Array.check(reader.options)?;
    check_shape(shape)?;
    Array::headless(&InputFile::in_memory(Vec::new()), Box::new(bytes), dtype, shape)
        .and_then(|array| arrays::from_array(array, known_grey, reader))
        .map_err(|error| without_path(error, |row| row))
}

/// Reads aligned sequences, each with its name, by themselves or for a machine.
pub fn read_sequences(
    records: &[(impl AsRef<str>, impl AsRef<str>)],
    options: &TableOptions,
    machine: Option<&Machine>,
) -> Result<Reading> {
    DataFormat::Alignment(Dialect::Fasta).check(options)?;
    let mut fasta = String::new();
    for (name, sequence) in records {
        let [name, sequence] =
            [name.as_ref(), sequence.as_ref()].map(|text| text.replace(['\r', '\n'], " "));
        fasta += &format!(">{name}\n{sequence}\n");
    }
    let input = InputFile::in_memory(fasta.into());
    let parse = |reader: TableReader| alignments::read(&input, Dialect::Fasta, reader);
    let reading = TableReader::new(options, machine).preprocessed(parse);
    reading.map_err(|error| without_path(error, |line| line.div_ceil(2)))
}
