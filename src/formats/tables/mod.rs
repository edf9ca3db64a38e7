//! Reads a table of data, by itself or for a machine.

mod alignments;
mod arrays;
mod categories;
mod cells;
mod codes;
mod column;
mod cut;
mod date;
mod decoder;
mod detect;
mod levels;
mod matching;
mod memory;
mod numbers;
mod options;
mod ordering;
mod polarity;
mod reader;
mod scales;
mod selection;
mod spelling;
mod summary;
mod text;
mod thresholds;
mod typed;
mod unread;
mod value;
mod weights;
mod workbook;

pub use alignments::{MutantList, check_sequence_units, write_sequences};
pub(crate) use alignments::{is_sequence_path, written_sequence};
pub use cells::MAX_CELLS;
pub use column::{Column, Declared};
pub use memory::{read_array, read_columns, read_frame, read_levels, read_sequences};
pub use options::{Levels, TableOptions};
pub(crate) use selection::NameIndex;
pub(super) use spelling::is_named_like_a_state;
pub use summary::Facts;
pub(crate) use text::read_records;
pub(crate) use weights::{check_weights, weigh};

use super::input::{InputFile, with_path};
use super::number;
use super::results::{write_records, write_states};
use super::wording::{
    as_argument, counted, give_real, give_threshold, listed, quoted, threshold_for,
};
use crate::{Error, Machine, Message, Result, States, Table};

use cells::{append_cells, check_cells, check_shape, check_width, recode};
use date::iso_date;
use detect::DataFormat;
use reader::TableReader;
use std::path::Path;
use text::LayoutHint;

const IMPUTATION_COLUMNS: [&str; 2] = [".imp", ".id"];

/// A table, and how it came from its file.
#[derive(Clone, Debug)]
pub struct Reading {
    /// The data.
    pub table: Table,
    /// What was left out or assumed, a sentence each.
    pub notes: Vec<Message>,
    /// The machine's visible units that the file lacks. Their columns are all missing.
    pub absent: Vec<String>,
    /// Each unit's column in the data, from 0, even if it was left out.
    pub sources: Vec<Option<usize>>,
    /// The place among the table's columns of the one that [`TableOptions::by`] names.
    pub by: Option<usize>,
    /// The name of each sequence of an alignment; empty for other data.
    pub row_names: Vec<String>,
    /// The row of an alignment's focus sequence.
    pub focus: Option<usize>,
    /// The identity at which the rows were reweighted, if they were.
    pub identity: Option<f64>,
    /// How a text file was laid out, for [`write_filled`].
    template: Option<text::Template>,
}

/// Reads delimited text, a workbook, an SPSS or Parquet file, an array or an alignment, finding
/// each column's spelling.
pub fn read_table(path: &Path, options: &TableOptions) -> Result<Reading> {
    read(path, options, None).map_err(|error| with_path(error, path))
}

/// Reads a table whose columns are the machine's visible units, in its order and spelling.
/// Numbers that are not its states are cut at the threshold of its fit, if it had one.
pub fn read_table_for(path: &Path, options: &TableOptions, machine: &Machine) -> Result<Reading> {
    read(path, options, Some(machine)).map_err(|error| with_path(error, path))
}

fn read(path: &Path, options: &TableOptions, machine: Option<&Machine>) -> Result<Reading> {
    let (input, mut reader) = (InputFile::open(path)?, TableReader::new(options, machine));
    let kind = DataFormat::of(&input, &reader)?;
    kind.check(options)?;
    match kind {
        DataFormat::Text => reader.preprocessed(|own| text::read(&input, LayoutHint::Nothing, own)),
        DataFormat::Workbook => {
            let csv = workbook::as_csv(&input, options.sheet.as_deref(), &mut reader.notes)?;
            reader.preprocessed(|own| text::read(&csv, LayoutHint::Commas, own))
        }
        DataFormat::Spss => typed::read_spss(&input, reader),
        DataFormat::Parquet => typed::read_parquet(&input, reader),
        DataFormat::Array => reader.preprocessed(|own| arrays::read(&input, own)),
        DataFormat::Alignment(dialect) => {
            reader.preprocessed(|own| alignments::read(&input, dialect, own))
        }
    }
}

/// Writes the table that was read as CSV, taking its missing cells from `filled`, which has the
/// shape of `reading.table`.
///
/// A text file is read again, and keeps its other columns, its order and its known cells; units
/// that it lacks are appended, and those that were left out are overwritten. An array is written as
/// [`write_states`] writes it, and so is an alignment, unless `path` has an extension of FASTA.
pub fn write_filled(path: &Path, reading: &Reading, filled: &States) -> Result<()> {
    let (units, rows) = (reading.table.columns(), reading.table.rows());
    let is_whole = |row: &[u8]| {
        row.iter().zip(units).all(|(&state, unit)| usize::from(state) < unit.state_count())
    };
    let complete = filled.rows().all(is_whole);
    let is_alike = filled.numeric_columns() == rows.numeric_columns();
    if (filled.len(), filled.width()) != (rows.len(), rows.width()) || !complete || !is_alike {
        return Err(Error::invalid("the filled states must have the table's shape and no gaps"));
    }
    match &reading.template {
        _ if is_sequence_path(path) => {
            alignments::write_named(path, units, filled, &reading.row_names)
        }
        Some(template) => template.write_filled(path, &reading.table, filled),
        None => write_states(path, units, filled),
    }
}

/// Writes copies of the table, whose states follow one another in `copies`, in the long format of
/// R's mice: the copy and the row, from 1, before the cells. These are as in [`write_filled`].
pub(crate) fn write_imputations(path: &Path, reading: &Reading, copies: &States) -> Result<()> {
    let (units, rows) = (reading.table.columns(), reading.table.rows().len());
    if let Some(template) = &reading.template {
        return template.write_imputations(path, &reading.table, copies);
    }
    let header = IMPUTATION_COLUMNS.into_iter().chain(units.iter().map(|unit| &*unit.name));
    let record = |at: usize| {
        let words = units.iter().enumerate().map(|(column, unit)| match unit.kind().is_numeric() {
            true => number::text(copies.number(at, column)),
            false => unit.spelling.word(copies.row(at)[column]).into(),
        });
        [at / rows, at % rows]
            .map(|number| (number + 1).to_string())
            .into_iter()
            .chain(words)
            .collect()
    };
    write_records(path, header.map(String::from).collect(), (0..copies.len()).map(record))
}
