//! Rewrites a table of patterns and their counts, such as `0110,25`, with a column for each bit.

use super::cell::{push_line, text_of};
use super::counts::names_counts;
use super::layout::TextLayout;
use super::records::Records;
use crate::formats::input::InputFile;
use crate::formats::tables::value::{Value, folded};
use crate::formats::tables::{TableReader, append_cells, quoted};
use crate::{Error, Result, Setting, message};
use csv::ByteRecord;
use itertools::Itertools;

const SAMPLE_ROWS: usize = 200;

fn is_pattern(text: &str) -> bool {
    let within = |signs: &str| text.chars().all(|sign| signs.contains(sign));
    text.len() > 1 && (within("01?") || within("+-?"))
}

/// The rows as CSV without a header, its width, and the name of its last column, which holds the
/// weights. None unless the table has two columns, of patterns and of numbers.
pub(super) fn expand(
    input: &InputFile,
    layout: &TextLayout,
    reader: &mut TableReader,
) -> Result<Option<(InputFile, usize, String)>> {
    let options = reader.options;
    let is_plain =
        options.categorical.is_empty() && options.levels.is_empty() && !reader.has_measurements();
    if layout.least_width != 2 || options.transpose || !is_plain {
        return Ok(None);
    }
    let sample = rows(input, layout)?.take(SAMPLE_ROWS).collect::<Result<Vec<_>>>()?;
    let Some((_, first)) = sample.first() else { return Ok(None) };
    let header = options.header.unwrap_or(!first.iter().any(|cell| is_pattern(cell)));
    let body = &sample[usize::from(header)..];
    let holds_patterns = |place: usize| {
        let cells = || body.iter().map(move |(_, cells)| &cells[place]);
        let lengths = cells().filter(|cell| is_pattern(cell)).map(String::len);
        let length = lengths.clone().next().unwrap_or(0);
        let is_number = |(_, cells): &&(_, [String; 2])| {
            Value::in_locale(&cells[1 - place], true).number().is_some()
        };
        let most = |count: usize| 4 * count >= 3 * body.len() && count > 0;
        // 10 and 11, or 100 and 110, are more likely numbers.
        let holds = most(lengths.filter(|&own| own == length).count())
            && most(body.iter().filter(is_number).count())
            && (length > 4 || cells().any(|cell| is_pattern(cell) && !cell.starts_with('1')))
            && (length > 2 || cells().filter(|cell| is_pattern(cell)).unique().count() > 2);
        holds.then_some((place, length))
    };
    let Some((place, width)) = (0..2).find_map(holds_patterns) else { return Ok(None) };
    let name = if header { first[1 - place].clone() } else { (2 - place).to_string() };
    let is_weight = match options.weights.as_ref().or(options.sampling_weights.as_ref()) {
        Some(given) => folded(given.trim()) == folded(&name),
        None if header => names_counts(&name),
        None => body.iter().any(|(_, cells)| !["0", "1"].contains(&&*cells[1 - place])),
    };
    if !is_weight {
        let cause = format!("column {} holds patterns of {width} bits; give ", place + 1);
        let remedy = " if that counts them, or else give each bit a column";
        return Err(Error::invalid(message![cause, Setting::Weights.with(quoted(&name)), remedy]));
    }
    let (mut csv, mut lines) = (Vec::new(), 0);
    for row in rows(input, layout)?.skip(header.into()) {
        let (line, cells) = row?;
        let (pattern, weight) = (&cells[place], &cells[1 - place]);
        if !is_pattern(pattern) || pattern.len() != width {
            let cause = format!(
                "{} is not a pattern of {width} bits like the others; correct it",
                quoted(pattern)
            );
            return Err(input.error_at(line, cause));
        }
        let weight = Value::in_locale(weight, layout.has_decimal_comma())
            .number()
            .map_or(weight.clone(), |number| number.to_string());
        append_cells(&mut csv, std::iter::repeat_n(b'\n', line.saturating_sub(lines + 1)))?;
        push_line(&mut csv, (0..width).map(|bit| &pattern[bit..=bit]).chain([&*weight]));
        lines = line;
    }
    let column = quoted(&name);
    reader
        .note(format!("Read each pattern as {width} columns, and column {column} as its weight."));
    Ok(Some((input.rewritten(csv), width + 1, name)))
}

/// The line and the two cells of each record.
fn rows<'a>(
    input: &'a InputFile,
    layout: &'a TextLayout,
) -> Result<impl Iterator<Item = Result<(usize, [String; 2])>>> {
    let (mut records, mut record) = (Records::open(input, layout, false)?, ByteRecord::new());
    Ok(std::iter::from_fn(move || {
        let line = records.next(&mut record).transpose()?;
        Some(line.map(|line| (line, [0, 1].map(|place| text_of(&record[place]).into_owned()))))
    }))
}
