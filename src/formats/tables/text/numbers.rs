//! Reads the columns of numeric units, in a second pass since the first keeps only a byte for each cell.

use super::cell::text_of;
use super::grid::Grid;
use crate::formats::number::{DecimalMark, MarkUse, unformatted};
use crate::formats::tables::matching::Matched;
use crate::formats::tables::numbers::Numbers;
use crate::formats::tables::value::{Distinct, Value};
use crate::formats::tables::{TableReader, codes, quoted};
use crate::{Message, Result, memory, message};
use itertools::{Itertools, izip};
use std::borrow::Cow;

/// What a column's cells show of how it writes numbers. Each array has a place for either mark.
#[derive(Clone, Default)]
struct Notation {
    is_decimal: [bool; 2],
    is_grouping: [bool; 2],
    /// The cells like `1.234`, which were read as fractions, and the first one's line and text.
    doubtful: [Vec<usize>; 2],
    first: [Option<(usize, String)>; 2],
    /// Whether a number has neither mark.
    has_whole: bool,
    /// Its sign of a currency or of percent.
    symbol: Option<char>,
}

/// The numbers, and the decimal mark that the table uses for them.
pub(super) fn read(
    grid: &Grid,
    matched: &Matched,
    reader: &TableReader,
) -> Result<(Numbers, DecimalMark)> {
    let mut numbers = Numbers::new(&matched.units);
    if numbers.units.is_empty() {
        return Ok((numbers, DecimalMark::Point));
    }
    let places = numbers.units.iter().map(|&unit| matched.sources[unit].column()).collect_vec();
    let missing = |&unit: &usize| reader.missing_codes(&matched.rules[unit].declared);
    let missing = numbers.units.iter().map(missing).collect_vec();
    let (mut records, mut record) = (grid.records()?, csv::ByteRecord::new());
    let (mut notation, mut lines) = (vec![Notation::default(); places.len()], Vec::new());
    memory::reserve(&mut numbers.cells, grid.rows() * places.len())?;
    while let Some(line) = records.next(&mut record)? {
        lines.push(line);
        for (&place, missing, notation) in izip!(&places, &missing, &mut notation) {
            let Some(place) = place else {
                numbers.cells.push(f64::NAN);
                continue;
            };
            let text = text_of(record.get(place).unwrap_or_default());
            let text =
                reader.preprocessing.blank.as_deref().filter(|_| text.is_empty()).unwrap_or(&text);
            let number = notation.read(text, (line, numbers.cells.len()), |text| {
                Some(reader.value_of(text, true))
                    .filter(|value| !missing.contains(value))
                    .unwrap_or(Value::Missing)
            });
            numbers.cells.push(number.map_err(|cause| grid.blame(place, line, cause))?);
        }
    }
    let shown = match [0, 1].map(|mark| notation.iter().any(|own| own.is_decimal[mark])) {
        [true, false] => Some(DecimalMark::Point),
        [false, true] => Some(DecimalMark::Comma),
        _ => None,
    };
    let likely =
        if grid.layout.has_decimal_comma() { DecimalMark::Comma } else { DecimalMark::Point };
    for (place, notation) in izip!(places, notation) {
        let blame = |(line, cause)| grid.blame(place.unwrap_or_default(), line, cause);
        notation.settle(shown, likely, &mut numbers.cells).map_err(blame)?;
    }
    numbers.check(&matched.units, false, reader).map_err(|bad| {
        let place = matched.sources[bad.column].column().unwrap_or_default();
        grid.blame(place, lines[bad.line], bad.cause)
    })?;
    Ok((numbers, shown.unwrap_or(DecimalMark::Point)))
}

impl Notation {
    /// A cell's number, or NaN for a gap. `place` is its line, and its place among all the numbers.
    fn read(
        &mut self,
        text: &str,
        place: (usize, usize),
        value_of: impl Fn(&str) -> Value,
    ) -> std::result::Result<f64, Message> {
        let (mut value, mut bare) = (value_of(text), Cow::from(text));
        if let Some((own, symbol)) = value.is_word().then(|| unformatted(text)).flatten() {
            if let Some((other, symbol)) = self.symbol.zip(symbol).filter(|(a, b)| a != b) {
                return Err(format!(
                    "holds both {other} and {symbol}; put its numbers in one unit"
                )
                .into());
            }
            (value, bare, self.symbol) = (value_of(&own), own.into(), self.symbol.or(symbol));
        }
        match value {
            Value::Missing => Ok(f64::NAN),
            Value::Number(number) => {
                self.see(&bare, place);
                Ok(number)
            }
            word => {
                let remedy = codes::give_missing(&Distinct::once(word, text.into(), place.0));
                let rule = ", but a real column holds only finite numbers; correct it, or ";
                Err(message!["holds ", quoted(text), rule, remedy])
            }
        }
    }

    fn see(&mut self, text: &str, (line, cell): (usize, usize)) {
        self.has_whole |= !text.contains(['.', ',']);
        for mark in DecimalMark::BOTH {
            match mark.use_in(text) {
                None => {}
                Some(MarkUse::Decimal) => self.is_decimal[mark as usize] = true,
                Some(MarkUse::Grouping) => self.is_grouping[mark as usize] = true,
                Some(MarkUse::Either) => {
                    self.doubtful[mark as usize].push(cell);
                    self.first[mark as usize].get_or_insert_with(|| (line, text.into()));
                }
            }
        }
    }

    /// Reads the doubtful cells by the column's other numbers, or else by the mark that the table has
    /// `shown`, or that its separator makes `likely`. Failing that, gives the line to blame and why.
    fn settle(
        mut self,
        shown: Option<DecimalMark>,
        likely: DecimalMark,
        cells: &mut [f64],
    ) -> std::result::Result<(), (usize, String)> {
        for mark in DecimalMark::BOTH {
            let own = mark as usize;
            let Some((line, text)) = self.first[own].take() else { continue };
            let has_other = self.is_decimal[1 - own];
            // A point may have been typed or pasted as a decimal one, unless the rest is whole.
            let is_foreign = shown.is_some_and(|shown| shown != mark)
                && (mark == DecimalMark::Comma || self.has_whole && !has_other);
            let is_usual = shown.unwrap_or(likely) == mark && !has_other;
            let is_grouping = match (self.is_decimal[own], self.is_grouping[own]) {
                (true, false) => false,
                (false, true) => true,
                (false, false) if is_foreign || is_usual => is_foreign,
                _ => {
                    let doubt = format!("whose {mark} may group thousands or start a fraction");
                    let remedy = "write the numbers without groups, and with one decimal mark";
                    return Err((line, format!("holds {text}, {doubt}; {remedy}")));
                }
            };
            if is_grouping {
                self.doubtful[own].iter().for_each(|&at| cells[at] = (1000.0 * cells[at]).round());
            }
        }
        Ok(())
    }
}
