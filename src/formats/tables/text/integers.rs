//! Rewrites a table for a machine with integer variables, with a column for each of their digits.

use super::cell::{push_line, text_of};
use super::layout::TextLayout;
use super::records::Records;
use crate::formats::input::InputFile;
use crate::formats::tables::value::Value;
use crate::formats::tables::{TableReader, append_cells};
use crate::machine::VariableUnits::{Digits, Single};
use crate::{Machine, Result};
use csv::ByteRecord;
use itertools::Itertools;
use std::collections::HashMap;

/// The rows as CSV, and its layout. Nothing unless the columns have the names of some variables, or
/// are as many as the visible ones.
pub(super) fn expand(
    input: &InputFile,
    layout: &TextLayout,
    machine: &Machine,
    reader: &TableReader,
) -> Result<Option<(InputFile, TextLayout)>> {
    let (units, mut record) = (machine.units(), ByteRecord::new());
    let mut records = Records::open(input, layout, reader.options.transpose)?;
    let mut next = records.next(&mut record)?;
    let variables = machine.visible_variables().collect_vec();
    let by_name: HashMap<_, _> = variables.iter().map(|&own| (own.name(units), own)).collect();
    let named = record.iter().map(|cell| by_name.get(&*text_of(cell)).copied()).collect_vec();
    let is_word = |cell| Value::of(&text_of(cell)).is_word();
    let has_header = layout.given_header.unwrap_or_else(|| {
        let names_one = record.iter().zip(&named).any(|(cell, own)| own.is_some() && is_word(cell));
        names_one || variables.iter().map(|own| own.name(units)).eq(record.iter().map(text_of))
    });
    let columns = match has_header {
        true if named.iter().any(Option::is_some) => named,
        _ if record.len() == variables.len() => variables.into_iter().map(Some).collect(),
        _ => return Ok(None),
    };
    let (mut csv, mut lines, mut width) = (Vec::new(), 0, 0);
    while let Some(line) = next {
        let mut cells = Vec::new();
        for (text, column) in record.iter().map(text_of).zip(&columns) {
            match *column {
                Some(Digits(integer)) if has_header && lines == 0 => {
                    cells.extend(integer.digits().map(|unit| (&units[unit as usize].name).into()));
                }
                Some(Digits(integer)) if reader.value_of(&text, false) == Value::Missing => {
                    cells.extend(integer.digits().map(|_| "?".into()));
                }
                Some(Digits(integer)) => {
                    let words = integer.digit_words(&text).map_err(|own| input.error_at(line, own));
                    cells.extend(words?.into_iter().map(Into::into));
                }
                Some(Single(unit)) if has_header && lines == 0 => {
                    cells.push((&units[unit].name).into());
                }
                _ => cells.push(text),
            }
        }
        // Each row stays on its line, for messages.
        append_cells(&mut csv, std::iter::repeat_n(b'\n', line.saturating_sub(lines + 1)))?;
        push_line(&mut csv, cells.iter().map(|cell| &**cell));
        (lines, width) = (line, cells.len());
        next = records.next(&mut record)?;
    }
    Ok(Some((input.rewritten(csv), TextLayout::csv(width, has_header))))
}
