//! Rewrites a table for a machine with integer variables, with a column for each of their digits.

use super::cell::{push_line, text_of};
use super::layout::TextLayout;
use super::records::Records;
use crate::formats::input::InputFile;
use crate::formats::tables::selection::NameIndex;
use crate::formats::tables::value::{Value, is_numbering};
use crate::formats::tables::{TableReader, append_cells};
use crate::machine::VariableUnits::{self, Digits, Single};
use crate::{Machine, Result};
use csv::ByteRecord;
use itertools::Itertools;

/// The rows as CSV, and its layout. Nothing if no column is a variable's.
pub(super) fn expand(
    input: &InputFile,
    layout: &TextLayout,
    machine: &Machine,
    reader: &TableReader,
) -> Result<Option<(InputFile, TextLayout)>> {
    let (units, mut record) = (machine.units(), ByteRecord::new());
    let mut records = Records::open(input, layout, reader.options.transpose)?;
    let mut next = records.next(&mut record)?;
    let first = record.iter().map(text_of).collect_vec();
    let first = first.iter().map(|cell| &**cell).collect_vec();
    let Some((columns, has_header)) = columns(&first, layout, machine) else { return Ok(None) };
    let (mut csv, mut lines, mut width) = (Vec::new(), 0, 0);
    while let Some(line) = next {
        let mut cells = Vec::new();
        for (text, column) in record.iter().map(text_of).zip(&columns) {
            let is_number = || Value::in_locale(&text, true).number().is_some();
            let has_comma = layout.has_decimal_comma() && is_number();
            let text = if has_comma { text.replace(',', ".").into() } else { text };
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

/// Each column's variable, by name or else by position, and whether the `first` record is a header.
fn columns<'a>(
    first: &[&str],
    layout: &TextLayout,
    machine: &'a Machine,
) -> Option<(Vec<Option<VariableUnits<'a>>>, bool)> {
    let (units, variables) = (machine.units(), machine.visible_variables().collect_vec());
    let names = variables.iter().map(|own| own.name(units)).collect_vec();
    let (in_file, in_machine) = (NameIndex::new(first), NameIndex::new(&names));
    let named = |(place, name): (usize, &&str)| match *in_machine.find(name) {
        [own] if in_file.find(names[own]).contains(&place) => Some(variables[own]),
        _ => None,
    };
    let named = first.iter().enumerate().map(named).collect_vec();

    // pandas numbers its columns, and leaves a corner empty above its index.
    let written = &first[..layout.least_width.min(first.len())];
    let has_index = written.len() == names.len() + 1 && written[0].is_empty();
    let cells = &written[usize::from(has_index)..];
    let is_stray = |(cell, own): (&&str, &VariableUnits)| match *own {
        Single(unit) => units[unit].spelling.state_of(cell).is_none(),
        Digits(integer) => integer.digit_words(cell).is_err(),
    };
    let is_numbered = is_numbering(cells.iter().copied())
        && (has_index || cells.iter().zip(&variables).any(is_stray));
    let is_name = |(cell, own): (&&str, &Option<_>)| own.is_some() && Value::of(cell).is_word();
    let is_named = first.iter().zip(&named).any(is_name) || cells == names;
    let has_header = layout.given_header.unwrap_or(is_named || is_numbered);
    if has_header && named.iter().any(Option::is_some) && (is_named || !is_numbered) {
        return Some((named, true));
    }
    let in_order = has_index.then_some(None).into_iter().chain(variables.into_iter().map(Some));
    (cells.len() == names.len()).then(|| (in_order.collect(), has_header))
}
