//! The cells of a list that is no data, such as one of mutants, as plain text.

use super::cell::{is_blank, text_of};
use super::layout::head;
use super::splitter::{Separator, Splitter};
use crate::formats::bounds::TABLE_LINE;
use crate::formats::input::{InputFile, with_path};
use crate::formats::tables::{DataFormat, TableReader, workbook};
use crate::{Result, memory};
use csv::ByteRecord;
use std::path::Path;

/// A line's number and its cells.
pub(crate) type Record = (usize, Vec<String>);

/// The lines of delimited text or of a workbook, any header too, but not blank ones and comments.
/// They need not be of one length.
pub(crate) fn read_records(path: &Path) -> Result<Vec<Record>> {
    records_of(&InputFile::open(path)?).map_err(|error| with_path(error, path))
}

pub(in crate::formats::tables) fn records_of(input: &InputFile) -> Result<Vec<Record>> {
    let commas = Separator::Mark(b',');
    let (input, separator) =
        match DataFormat::of(input, &TableReader::new(&Default::default(), None))? {
            DataFormat::Workbook => (&workbook::as_csv(input, None, &mut Vec::new())?, commas),
            DataFormat::Text | DataFormat::Alignment(_) => (input, Separator::of(&head(input)?)),
            _ => return Err(input.error("this is neither text nor a workbook; save it as CSV")),
        };
    let mut splitter = Splitter::new(input.lines(TABLE_LINE)?, separator);
    let (mut records, mut record) = (Vec::new(), ByteRecord::new());
    while let Some(line) = splitter.next(&mut record).map_err(|error| error.in_file(input))? {
        if !is_blank(&record) && !separator.is_comment(&record) {
            memory::reserve(&mut records, 1)?;
            records.push((line, record.iter().map(|cell| text_of(cell).into()).collect()));
        }
    }
    Ok(records)
}
