//! Reads a table of data, by itself or for a machine.

mod alignments;
mod arrays;
mod categories;
mod kind;
mod matching;
mod memory;
mod reading;
mod selection;
mod spelling;
mod text;
mod value;
mod workbook;

pub use alignments::{check_sequence_units, is_sequence_path, write_sequences};
pub use memory::{read_array, read_columns, read_levels, read_sequences};
pub use reading::{Facts, Reading};
pub(super) use spelling::is_named_like_a_state;

use super::input::Input;
use super::results::write_states;
use crate::machine::Alphabet;
use crate::{Error, Machine, Result, States};
use alignments::Dialect;
use kind::Kind;
use std::path::Path;
use text::Known;

/// The most cells that a table may have. Each takes a byte.
pub const MAX_CELLS: usize = 2_000_000_000;
const MAX_COLUMNS: usize = 300_000;
const MAX_SEQUENCES: usize = 5_000_000;
/// Sequences that agree in this share of their columns count as one.
const USUAL_IDENTITY: f64 = 0.8;

/// Which part of a file is the data. Columns without a header are named 1, 2, ….
#[derive(Clone, Debug, Default)]
pub struct TableOptions {
    /// Columns to leave out.
    pub drop: Vec<String>,
    /// The only columns to keep, if any are named. They stay in the file's order.
    pub columns: Vec<String>,
    /// Whether the file has a row, not a column, for each unit.
    pub transpose: bool,
    /// The column that says how many times each row counts.
    pub weights: Option<String>,
    /// Numbers are on at this value and above.
    pub threshold: Option<f64>,
    /// Columns that are categorical whatever their values; `all` stands for every one.
    pub categorical: Vec<String>,
    /// A workbook's sheet, by name or by number from 1, in place of the fullest.
    pub sheet: Option<String>,
    /// An alignment's alphabet, in place of the one that its letters suggest.
    pub alphabet: Option<Alphabet>,
    /// The sequence whose residues are an alignment's sites, and give them their numbers.
    pub focus: Option<String>,
    /// The identity at which rows are [reweighted](crate::Table::reweighted), or 0 for none. By default
    /// it is 0.8 for an alignment that is learned from, and else none.
    pub identity: Option<f64>,
    /// Whether data that is read for a machine is to be learned from, as data by itself is.
    pub learning: bool,
}

impl TableOptions {
    fn check(&self, kind: Kind) -> Result<()> {
        let is_alignment = matches!(kind, Kind::Alignment(_));
        let unfit = [
            ("--transpose", self.transpose && is_alignment, "does not apply to an alignment"),
            ("--weights", self.weights.is_some() && is_alignment, "does not apply to an alignment"),
            (
                "--threshold",
                self.threshold.is_some() && is_alignment,
                "does not apply to an alignment",
            ),
            (
                "--alphabet",
                self.alphabet.is_some() && !is_alignment,
                "is given, but this is no alignment",
            ),
            (
                "--focus",
                self.focus.is_some() && !is_alignment,
                "is given, but this is no alignment",
            ),
            (
                "--sheet",
                self.sheet.is_some() && kind != Kind::Workbook,
                "is given, but this is no workbook",
            ),
        ];
        match unfit.into_iter().find(|&(_, given, _)| given) {
            Some((option, _, cause)) => {
                Err(Error::invalid(format!("{option} {cause}; leave it out")))
            }
            None if self.threshold.is_some_and(|threshold| !threshold.is_finite()) => {
                Err(Error::invalid("--threshold must be a finite number"))
            }
            None => Ok(()),
        }
    }
}

/// Reads delimited text, a workbook, an alignment, idx images, `.npy` or `.npz`, finding each
/// column's spelling.
pub fn read_table(path: &Path, options: &TableOptions) -> Result<Reading> {
    read(path, options, None)
}

/// Reads a table whose columns are the machine's visible units, in its order and spelling.
pub fn read_table_for(path: &Path, options: &TableOptions, machine: &Machine) -> Result<Reading> {
    read(path, options, Some(machine))
}

fn read(path: &Path, options: &TableOptions, machine: Option<&Machine>) -> Result<Reading> {
    let input = Input::open(path)?;
    let read = || {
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
    read().map_err(|error| input.claim(error))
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
            let table = reading.table.reweighted(identity)?;
            Ok(Reading { table, identity: Some(identity), ..reading })
        }
    }
}

/// Writes the table that was read as CSV, taking its missing cells from `filled`, which has the
/// shape of `reading.table`.
///
/// A text file is read again, and keeps its other columns, its order and its spelling; units
/// that it lacks are appended, and those that were left out are overwritten. An array is written as
/// [`write_states`] writes it, and so is an alignment, unless `path` [is that of FASTA](is_sequence_path).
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

fn check_cells(count: usize) -> Result<()> {
    if count > MAX_CELLS {
        return Err(Error::invalid(format!(
            "a table of {count} cells is more than the {MAX_CELLS} that can be held in memory"
        )));
    }
    Ok(())
}

fn check_width(columns: usize) -> Result<()> {
    if columns > MAX_COLUMNS {
        return Err(Error::invalid(format!(
            "{columns} columns are more than the {MAX_COLUMNS} that a table may have"
        )));
    }
    Ok(())
}

fn check_sequences(count: usize) -> Result<()> {
    if count > MAX_SEQUENCES {
        return Err(Error::invalid(format!(
            "an alignment may have at most {MAX_SEQUENCES} sequences"
        )));
    }
    Ok(())
}

/// Adds cells, unless the limit or the memory has no room for them.
fn append_cells(cells: &mut Vec<u8>, more: impl ExactSizeIterator<Item = u8>) -> Result<()> {
    check_cells(cells.len() + more.len())?;
    let full = |_| Error::invalid("the table does not fit in memory; use a part of it");
    cells.try_reserve(more.len()).map_err(full)?;
    cells.extend(more);
    Ok(())
}

/// Rewrites each row as `new_width` cells, in the same memory unless the rows grow.
fn rewrite_rows(
    mut cells: Vec<u8>,
    width: usize,
    new_width: usize,
    mut rewrite: impl FnMut(&[u8], &mut [u8]),
) -> Result<States> {
    let rows = cells.len() / width;
    check_cells(rows.saturating_mul(new_width))?;
    cells.resize(rows * width.max(new_width), 0);
    let mut old = vec![0; width];
    for step in 0..rows {
        // Growing rows go last to first, so that none is overwritten before it is read.
        let row = if new_width > width { rows - 1 - step } else { step };
        old.copy_from_slice(&cells[row * width..][..width]);
        rewrite(&old, &mut cells[row * new_width..][..new_width]);
    }
    cells.truncate(rows * new_width);
    cells.shrink_to_fit();
    Ok(States::new(rows, new_width, cells))
}

/// The first few of some names or values, quoted for a message.
fn listed(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(8).map(|item| quoted(item.as_ref())).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The start of a user's text, quoted for a message.
fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}", format!("{}…", &text[..end])),
        None => format!("{text:?}"),
    }
}
