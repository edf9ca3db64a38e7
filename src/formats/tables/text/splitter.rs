//! Splits text into records of cells, counting its lines.

use super::cell::line_breaks;
use crate::formats::bounds::{TABLE_LINE, too_large};
use crate::formats::input::InputFile;
use csv::ByteRecord;
use std::io::{self, Chain, Read, Take};

/// A sentinel after the text. It ends the last line, and lands in a cell if a quote is left open.
const CLOSING: &[u8] = b"\n\n\n";

/// Without this, a stray quote would make one cell of the rest of the file.
const LONGEST_RECORD: u64 = 2 * TABLE_LINE.bytes as u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Separator {
    Mark(u8),
    /// Runs of spaces and tabs.
    Spaces,
    /// None: a row is this many digits, each a cell.
    Digits(usize),
    /// None: a row is this many signs, `+` or `-`, each a cell.
    Signs(usize),
}

pub(super) enum SplitError {
    Io(io::Error),
    /// A quote opens in the record that starts on this line, and never closes.
    OpenQuote(usize),
}

impl SplitError {
    pub fn in_file(self, input: &InputFile) -> crate::Error {
        match self {
            Self::Io(source) => input.failed(source),
            Self::OpenQuote(line) => {
                input.error_at(line, "a quote opens and is never closed; close or remove it")
            }
        }
    }
}

pub(super) struct Splitter<R> {
    reader: csv::Reader<Chain<Take<R>, &'static [u8]>>,
    separator: Separator,
    scratch: ByteRecord,
}

impl<R: Read> Splitter<R> {
    pub fn new(text: R, separator: Separator) -> Self {
        let delimiter = match separator {
            Separator::Mark(mark) => mark,
            Separator::Spaces => b' ',
            Separator::Digits(_) | Separator::Signs(_) => b',',
        };
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(delimiter).has_headers(false).flexible(true);
        let reader = builder.from_reader(text.take(LONGEST_RECORD).chain(CLOSING));
        Self { reader, separator, scratch: ByteRecord::new() }
    }

    /// Reads a record, and gives the line on which it ends.
    pub fn next(&mut self, record: &mut ByteRecord) -> Result<Option<usize>, SplitError> {
        let read = self.reader.read_byte_record(record).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(source) => SplitError::Io(source),
            _ => SplitError::Io(io::ErrorKind::InvalidData.into()),
        });
        let more = read?;
        let next_line = self.reader.position().line() as usize;
        if more && record.as_slice().ends_with(CLOSING) {
            return Err(SplitError::OpenQuote(next_line - line_breaks(record)));
        }
        let (text, _) = self.reader.get_mut().get_mut();
        if text.limit() == 0 {
            return Err(SplitError::Io(too_large(format!(
                "no row ends within {} MiB; remove the empty lines, or shorten the cells",
                LONGEST_RECORD >> 20
            ))));
        }
        text.set_limit(LONGEST_RECORD);
        if !more {
            return Ok(None);
        }
        match self.separator {
            Separator::Mark(_) => {}
            Separator::Spaces => {
                std::mem::swap(record, &mut self.scratch);
                record.clear();
                let cells = self.scratch.iter().flat_map(|cell| cell.split(|&byte| byte == b'\t'));
                record.extend(cells.filter(|cell| !cell.is_empty()));
            }
            Separator::Digits(width) | Separator::Signs(width) => {
                let line = record.as_slice().trim_ascii();
                let may_have_typo =
                    line.len() == width && line.is_ascii() && !line.starts_with(b"#");
                let is_row = match self.separator {
                    Separator::Signs(_) => {
                        is_signs(line)
                            || may_have_typo && line.iter().any(|byte| b"+-".contains(byte))
                    }
                    _ => is_digits(line) || may_have_typo && line.iter().any(u8::is_ascii_digit),
                };
                if is_row || !line.is_empty() && line.iter().all(|&byte| byte == b'?') {
                    self.scratch.clear();
                    self.scratch.extend(line.chunks(1));
                    std::mem::swap(record, &mut self.scratch);
                } else if record.len() == 1 {
                    // The names above rows of digits may have only spaces between them.
                    let names = line.split(u8::is_ascii_whitespace).filter(|name| !name.is_empty());
                    if names.clone().count() == width && !line.starts_with(b"#") {
                        *record = names.collect();
                    }
                }
            }
        }
        Ok(Some(next_line - 1))
    }
}

pub(super) fn is_signs(line: &[u8]) -> bool {
    line.iter().all(|byte| b"+-?".contains(byte)) && line.iter().any(|&byte| byte != b'?')
}

pub(super) fn is_digits(line: &[u8]) -> bool {
    line.iter().all(|&byte| byte.is_ascii_digit() || byte == b'?')
}
