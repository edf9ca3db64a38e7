//! Trims cells, finds empty ones, and writes cells as CSV.

use crate::formats::formula_guard::{guard, unguard};
use csv::ByteRecord;
use std::borrow::Cow;

/// A cell without padding, quotes that followed padding, or the guard against formulas.
pub(super) fn bare(cell: &[u8]) -> &[u8] {
    match cell.trim_ascii() {
        [b'"', inner @ .., b'"'] if cell.starts_with(b" ") => unguard(inner.trim_ascii()),
        cell => unguard(cell),
    }
}

pub(super) fn text_of(cell: &[u8]) -> Cow<'_, str> {
    match String::from_utf8_lossy(bare(cell)) {
        Cow::Borrowed(text) => text.trim().into(),
        lossy => lossy,
    }
}

/// A cell without its padding, unless nothing is left.
pub(super) fn filled(cell: &[u8]) -> Option<&[u8]> {
    Some(cell.trim_ascii()).filter(|cell| !cell.is_empty() && cell != b"\"\"")
}

pub(super) fn is_blank(record: &ByteRecord) -> bool {
    record.iter().all(|cell| filled(cell).is_none())
}

/// The number of cells up to the last that holds anything.
pub(super) fn extent(record: &ByteRecord) -> usize {
    record.len() - record.iter().rev().take_while(|cell| filled(cell).is_none()).count()
}

pub(super) fn line_breaks(record: &ByteRecord) -> usize {
    record.as_slice().iter().filter(|&&byte| byte == b'\n').count()
}

/// Adds a line of CSV from which these cells read back as they are, but for their line breaks.
pub(in crate::formats::tables) fn push_line<'a>(
    csv: &mut Vec<u8>,
    cells: impl Iterator<Item = &'a str>,
) {
    for (place, cell) in cells.enumerate() {
        csv.extend((place > 0).then_some(b','));
        let quote = cell.contains([',', '"']).then_some(b'"');
        csv.extend(quote);
        for &byte in guard(cell.trim().as_bytes()).iter() {
            csv.push(if b"\r\n\0".contains(&byte) { b' ' } else { byte });
            csv.extend((byte == b'"').then_some(byte));
        }
        csv.extend(quote);
    }
    // A line with nothing on it would be passed over.
    csv.extend(csv.last().is_none_or(|&last| last == b'\n').then_some(b' '));
    csv.push(b'\n');
}
