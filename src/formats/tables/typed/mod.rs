//! Files whose columns have types and names. They are read as a data frame is.

mod encoder;
mod parquet;
mod spss;

use super::memory::parse_frame;
use super::{Column, Reading, TableOptions, TableReader, check_shape, check_width};
use crate::formats::contain::contained;
use crate::formats::input::InputFile;
use crate::{Result, memory};

struct Frame {
    names: Vec<String>,
    columns: Vec<Column>,
    /// The user's, with what the file says of its weights and its index.
    options: TableOptions,
}

pub(super) fn read_spss(input: &InputFile, mut reader: TableReader) -> Result<Reading> {
    contained(spss::KIND, || spss::read(input, &mut reader))?.parse(reader)
}

pub(super) fn read_parquet(input: &InputFile, mut reader: TableReader) -> Result<Reading> {
    contained(parquet::KIND, || parquet::read(input, &mut reader))?.parse(reader)
}

impl Frame {
    fn parse(self, reader: TableReader) -> Result<Reading> {
        let mut own = TableReader::new(&self.options, reader.machine);
        own.notes = reader.notes;
        own.preprocessed(|reader| parse_frame(Some(&self.names), &self.columns, reader))
    }
}

/// Refuses a table for which the limits or the memory have no room.
fn check_size(rows: u64, width: usize) -> Result<()> {
    check_width(width)?;
    check_shape(&[rows, width as u64])?;
    // A cell takes four bytes in its column, and as many again as text.
    memory::check_reading(8.0 * rows as f64 * width as f64)
}
