//! Reads cells that a program holds in memory, by the rules for files.

use super::alignments::{self, Dialect};
use super::column::{Column, Declared};
use super::text::LayoutHint;
use super::{DataFormat, Reading, TableOptions, TableReader, arrays, check_shape, text};
use crate::formats::input::{InputFile, without_path};
use crate::formats::numpy::Array;
use crate::formats::wording::leave_out;
use crate::{Error, Machine, Result, Setting, memory};

/// Reads columns of text cells, by themselves or for a machine.
///
/// Each column has one of the `names`, if there are any. No row is left out, and an error counts
/// rows from 1.
pub fn read_columns(
    names: Option<&[String]>,
    columns: &[Vec<impl AsRef<str>>],
    options: &TableOptions,
    machine: Option<&Machine>,
) -> Result<Reading> {
    let column = |cells: &Vec<_>| Column {
        words: cells.iter().map(|cell| AsRef::<str>::as_ref(cell).to_owned()).collect(),
        cells: (0..).take(cells.len()).collect(),
        declared: Declared::Nothing,
    };
    read_frame(names, &columns.iter().map(column).collect::<Vec<_>>(), options, machine)
}

/// Like [`read_columns`], for columns that may declare their states.
pub fn read_frame(
    names: Option<&[String]>,
    columns: &[Column],
    options: &TableOptions,
    machine: Option<&Machine>,
) -> Result<Reading> {
    DataFormat::Text.check(options)?;
    TableReader::new(options, machine).preprocessed(|reader| parse_frame(names, columns, reader))
}

/// Parses columns as the CSV that they make. An error names a row, and no file.
pub(super) fn parse_frame(
    names: Option<&[String]>,
    columns: &[Column],
    mut reader: TableReader,
) -> Result<Reading> {
    let TableOptions { skip, header, delimiter, transpose, .. } = reader.options;
    let for_text = [
        (Setting::Skip, !skip.is_empty()),
        (Setting::Header, header.is_some()),
        (Setting::Delimiter, delimiter.is_some()),
    ];
    if let Some((setting, _)) = for_text.into_iter().find(|&(_, is_given)| is_given) {
        return Err(Error::invalid(leave_out("the data already has rows and columns", setting)));
    }
    if !transpose {
        reader.declared =
            columns.iter().map(|own| reader.without_missing(own.declared.clone())).collect();
    }
    let (width, rows) = (columns.len(), columns.first().map_or(0, |column| column.cells.len()));
    if rows == 0 {
        return Err(Error::invalid("the data needs at least one row and one column"));
    }
    if names.is_some_and(|names| names.len() != width)
        || columns.iter().any(|column| column.cells.len() != rows)
    {
        return Err(Error::invalid("the columns must have one length, and a name each or none"));
    }
    if columns.iter().any(|own| own.cells.iter().any(|&at| at as usize >= own.words.len())) {
        return Err(Error::invalid("a cell's place is past its column's words"));
    }
    let mut csv = Vec::new();
    if let Some(names) = names {
        text::push_line(&mut csv, names.iter().map(String::as_str));
    }
    for row in 0..rows {
        let cells = columns.iter().map(|own| &*own.words[own.cells[row] as usize]);
        memory::reserve(&mut csv, cells.clone().map(|cell| 2 * cell.len() + 4).sum())?;
        text::push_line(&mut csv, cells);
    }
    let known = LayoutHint::Everything { width, header: names.is_some() };
    text::read(&InputFile::in_memory(csv), known, reader)
        .map_err(|error| without_path(error, |line| line - usize::from(names.is_some())))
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
    TableReader::new(options, machine)
        .preprocessed(|reader| parse_array(levels, "|u1", shape, true, reader))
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
