//! Finds the mutants in a file: the sequences of an alignment, the lines of a list, or a table's column.

use super::super::records::Alignment;
use super::codes::Code;
use crate::Result;
use crate::formats::input::InputFile;
use crate::formats::tables::text::{Record, records_of};
use crate::formats::tables::{DataFormat, TableReader, listed};
use itertools::Itertools;

/// Names of the column, from the likeliest down.
const HEADINGS: &str = "mutant mutants mutation mutations variant variants hgvs_pro \
                        aa_substitutions mutated_sequence sequence seq";
/// Titles above a header take no more lines than this.
const MOST_TITLES: usize = 20;

/// A mutant as the user wrote it.
pub(super) struct Entry {
    pub name: String,
    /// A code, or a sequence.
    pub text: String,
    pub line: Option<usize>,
}

pub(super) fn read(input: &InputFile, reader: &mut TableReader) -> Result<Vec<Entry>> {
    if let Some(records) = sequences(input, reader)? {
        let entry = |(name, letters, &line): (&String, &[u8], &usize)| Entry {
            name: name.clone(),
            text: String::from_utf8_lossy(letters).into(),
            line: Some(line),
        };
        let all = itertools::izip!(&records.names, records.sequences(), &records.lines);
        return Ok(all.map(entry).collect());
    }
    let records = records_of(input)?;
    let Some((first, column)) = find_column(&records) else {
        let Some((line, names)) = records.first() else { return Ok(Vec::new()) };
        let cause = format!(
            "there is no column \"mutant\" among {}; give one, with codes such as A24G:K30R, or a \
             FASTA file",
            listed(names)
        );
        return Err(input.error_at(*line, cause));
    };
    let entry = |(line, cells): &Record| {
        let text = match column {
            Some(column) => cells.get(column).cloned().unwrap_or_default(),
            None => cells.iter().filter(|cell| !cell.is_empty()).join(":"),
        };
        Entry { name: text.clone(), text, line: Some(*line) }
    };
    Ok(records[first..].iter().map(entry).collect())
}

/// The file's sequences as they are written, if it is an alignment.
pub(super) fn sequences(input: &InputFile, reader: &mut TableReader) -> Result<Option<Alignment>> {
    // With an alphabet to go by, a header and `WT` would pass for bare sequences.
    match DataFormat::of(input, &TableReader::new(reader.options, None))? {
        DataFormat::Alignment(dialect) => {
            let known = reader.machine.and_then(|own| crate::machine::Alphabet::of(own.units()));
            Alignment::read(input, dialect, known, &mut reader.notes).map(Some)
        }
        _ => Ok(None),
    }
}

/// The first record that is a mutant, and its column. A list has none: there, all that a line holds
/// is one mutant.
fn find_column(records: &[Record]) -> Option<(usize, Option<usize>)> {
    let is_code = |cell: &String| Code::parse(cell).is_some();
    let is_filled = |cell: &&String| !cell.is_empty();
    let top = || records.iter().take(MOST_TITLES).map(|(_, cells)| cells).enumerate();
    let named = HEADINGS.split_whitespace().find_map(|heading| {
        let is_it = |cell: &String| cell.replace([' ', '.'], "_").eq_ignore_ascii_case(heading);
        top().find_map(|(at, cells)| Some((at + 1, cells.iter().position(is_it)?, cells)))
    });
    if let Some((first, column, header)) = named {
        let is_list = header.len() == 1 && !is_named_in_r(records, first);
        return Some((
            first,
            (!is_list).then(|| column + usize::from(is_named_in_r(records, first))),
        ));
    }
    let (first, cells) = top().find(|(_, cells)| cells.iter().any(is_code))?;
    if cells.iter().filter(is_filled).all(is_code) {
        return Some((first, None));
    }
    Some((first, Some(cells.iter().positions(is_code).exactly_one().ok()?)))
}

/// Whether the rows from `first` on start with their numbers, above which R writes no name.
fn is_named_in_r(records: &[Record], first: usize) -> bool {
    let width = records[first - 1].1.len() + 1;
    let is_numbered = |(_, cells): &Record| cells.len() == width && cells[0].parse::<u64>().is_ok();
    records[first..].iter().all(is_numbered)
}
