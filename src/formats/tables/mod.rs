//! Reads a table of data, by itself or for a machine.

mod alignments;
mod arrays;
mod as_fitted;
mod categories;
mod cells;
mod kind;
mod matching;
mod memory;
mod options;
mod reading;
mod selection;
mod spelling;
mod text;
mod value;
mod workbook;

pub(crate) use alignments::is_sequence_path;
pub use alignments::{check_sequence_units, write_sequences};
pub use cells::MAX_CELLS;
pub use memory::{read_array, read_columns, read_levels, read_sequences};
pub use options::TableOptions;
pub use reading::{Facts, Reading};
pub(super) use spelling::is_named_like_a_state;

use super::input::Input;
use super::results::write_states;
use super::wording::{counted, listed, quoted};
use crate::{Error, Machine, Result, States};
use alignments::Dialect;
use as_fitted::as_fitted;
use cells::{append_cells, check_cells, check_sequences, check_width, rewrite_rows};
use kind::Kind;
use std::path::Path;
use text::Known;

/// Sequences that agree in this share of their columns count as one.
const USUAL_IDENTITY: f64 = 0.8;

/// Reads delimited text, a workbook, an alignment, idx images, `.npy` or `.npz`, finding each
/// column's spelling.
pub fn read_table(path: &Path, options: &TableOptions) -> Result<Reading> {
    read(path, options, None)
}

/// Reads a table whose columns are the machine's visible units, in its order and spelling.
/// Numbers that are not its states are cut at the threshold of its fit, if it had one.
pub fn read_table_for(path: &Path, options: &TableOptions, machine: &Machine) -> Result<Reading> {
    read(path, options, Some(machine))
}

fn read(path: &Path, options: &TableOptions, machine: Option<&Machine>) -> Result<Reading> {
    let input = Input::open(path)?;
    let read = |options: &TableOptions| {
        let kind = Kind::of(&input)?;
        options.check(kind)?;
        let reading = match kind {
            Kind::Text => text::read(&input, Known::Nothing, options, machine, Vec::new()),
            Kind::Workbook => {
                let mut notes = Vec::new();
                let csv = workbook::as_csv(&input, options.sheet.as_deref(), &mut notes)?;
                text::read(&csv, Known::Commas, options, machine, notes)
            }
            Kind::Array => arrays::read(&input, options, machine),
            Kind::Alignment(dialect) => alignments::read(&input, dialect, options, machine),
        };
        reweight(reading?, options, machine)
    };
    as_fitted(options, machine, read).map_err(|error| input.claim(error))
}

fn reweight(
    reading: Reading,
    options: &TableOptions,
    machine: Option<&Machine>,
) -> Result<Reading> {
    let by_default = !reading.row_names.is_empty() && (machine.is_none() || options.learning);
    match options.identity.or(by_default.then_some(USUAL_IDENTITY)) {
        None | Some(0.0) => Ok(reading),
        Some(identity) => {
            let mut table = reading.table.reweighted(identity)?;
            table.preprocessing.identity = Some(identity);
            Ok(Reading { table, identity: Some(identity), ..reading })
        }
    }
}

/// Writes the table that was read as CSV, taking its missing cells from `filled`, which has the
/// shape of `reading.table`.
///
/// A text file is read again, and keeps its other columns, its order and its spelling; units
/// that it lacks are appended, and those that were left out are overwritten. An array is written as
/// [`write_states`] writes it, and so is an alignment, unless `path` has an extension of FASTA.
pub fn write_filled(path: &Path, reading: &Reading, filled: &States) -> Result<()> {
    let (units, rows) = (reading.table.columns(), reading.table.rows());
    let is_whole = |row: &[u8]| {
        row.iter().zip(units).all(|(&state, unit)| usize::from(state) < unit.state_count())
    };
    let complete = filled.rows().all(is_whole);
    if (filled.len(), filled.width()) != (rows.len(), rows.width()) || !complete {
        return Err(Error::invalid("the filled states must have the table's shape and no gaps"));
    }
    match &reading.form {
        _ if is_sequence_path(path) => {
            alignments::write_named(path, units, filled, &reading.row_names)
        }
        Some(form) => form.write_filled(path, units, filled),
        None => write_states(path, units, filled),
    }
}
