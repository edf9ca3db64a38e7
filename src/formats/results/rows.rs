//! States and numbers as CSV.

use crate::formats::formula_guard::guard;
use crate::formats::number;
use crate::formats::output::replace;
use crate::formats::tables::is_named_like_a_state;
use crate::machine::Unit;
use crate::{Error, Result, States, UNKNOWN};
use csv::QuoteStyle;
use itertools::Itertools;
use std::io::{self, Write};
use std::path::Path;

/// One line of CSV, guarded against formulas.
fn line<'a>(cells: impl IntoIterator<Item = &'a str>, style: QuoteStyle) -> io::Result<Vec<u8>> {
    let mut builder = csv::WriterBuilder::new();
    let mut writer = builder.quote_style(style).buffer_capacity(64).from_writer(Vec::new());
    writer.write_record(cells.into_iter().map(|cell| guard(cell.as_bytes())))?;
    writer.into_inner().map_err(|error| error.into_error())
}

/// One guarded cell and a comma, encoded once to be written many times.
pub(super) fn cell(text: &str) -> io::Result<Vec<u8>> {
    let mut cell = line([text, ""], QuoteStyle::Necessary)?;
    cell.pop();
    Ok(cell)
}

/// Writes states under a header of the units' names, in their spelling, and numbers in the digits that
/// read back exactly. An [`UNKNOWN`] cell is empty, or `?` where that would leave an empty row.
pub fn write_states(path: &Path, units: &[Unit], states: &States) -> Result<()> {
    let numeric = units.iter().positions(|unit| unit.kind().is_numeric());
    if states.width() != units.len() || !numeric.eq(states.numeric_columns().iter().copied()) {
        let (width, count) = (states.width(), units.len());
        return Err(Error::invalid(format!("rows of {width} cells do not fit {count} units")));
    }
    replace(path, |out| {
        // Quotes tell a header such as `1` from a first row, and `a;b` from two names.
        let marks: &[char] =
            if units.len() == 1 { &[';', '|', '\t', ' '] } else { &[';', '|', '\t'] };
        let doubtful = units.iter().all(is_named_like_a_state)
            || units.iter().any(|unit| unit.name.contains(marks));
        let style = if doubtful { QuoteStyle::Always } else { QuoteStyle::Necessary };
        out.write_all(&line(units.iter().map(|unit| &*unit.name), style)?)?;
        write_rows(out, units, states)
    })
}

fn write_rows(out: &mut dyn Write, units: &[Unit], states: &States) -> io::Result<()> {
    let runs = units.chunk_by(|a, b| a.spelling == b.spelling).map(|run| {
        // A numeric unit has no words.
        let words = run[0].spelling.words().iter().filter(|_| !run[0].kind().is_numeric());
        let words = words.map(|word| cell(word));
        Ok((run.len(), words.collect::<io::Result<Vec<_>>>()?))
    });
    let runs = runs.collect::<io::Result<Vec<_>>>()?;
    let columns: Vec<_> =
        runs.iter().flat_map(|(count, words)| std::iter::repeat_n(&words[..], *count)).collect();
    let mut text = Vec::new();
    for (index, row) in states.rows().enumerate() {
        text.clear();
        for (column, (&state, words)) in row.iter().zip(&columns).enumerate() {
            match words.get(usize::from(state)).map(Vec::as_slice) {
                // A copy of known length is several times faster.
                Some(&[letter, comma]) => text.extend_from_slice(&[letter, comma]),
                Some(word) => text.extend_from_slice(word),
                None if state == UNKNOWN => text.push(b','),
                None if words.is_empty() => {
                    write!(text, "{},", number::text(states.number(index, column)))?
                }
                None => {
                    let error = Error::invalid(format!("no unit has a state {state}"));
                    return Err(io::Error::other(error));
                }
            }
        }
        if text.len() == row.len() {
            text = b"?,".repeat(row.len());
        }
        text.pop();
        text.push(b'\n');
        out.write_all(&text)?;
    }
    Ok(())
}

/// Writes numbers, given row after row, with the digits that read back exactly.
pub fn write_numbers(path: &Path, header: &[String], values: &[f64]) -> Result<()> {
    if header.is_empty() || !values.len().is_multiple_of(header.len()) {
        let (count, width) = (values.len(), header.len());
        return Err(Error::invalid(format!("{count} numbers do not fill rows of {width}")));
    }
    replace(path, |out| {
        out.write_all(&line(header.iter().map(String::as_str), QuoteStyle::Necessary)?)?;
        for (value, column) in values.iter().zip((1..=header.len()).cycle()) {
            write!(out, "{value:?}{}", if column == header.len() { '\n' } else { ',' })?;
        }
        Ok(())
    })
}

/// Writes rows of text under a header.
pub(crate) fn write_records(
    path: &Path,
    header: Vec<String>,
    records: impl Iterator<Item = Vec<String>>,
) -> Result<()> {
    replace(path, |out| {
        let mut writer = csv::Writer::from_writer(out);
        for record in std::iter::once(header).chain(records) {
            writer.write_record(record.iter().map(|cell| guard(cell.as_bytes())))?;
        }
        writer.flush()
    })
}
