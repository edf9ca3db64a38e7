//! Reads the columns of numeric units, in a second pass since the first keeps only a byte for each cell.

use super::cell::text_of;
use super::grid::Grid;
use crate::formats::number::{DecimalMark, MarkUse};
use crate::formats::tables::matching::Matched;
use crate::formats::tables::numbers::Numbers;
use crate::formats::tables::value::{Distinct, Value};
use crate::formats::tables::{TableReader, codes, quoted};
use crate::{Result, memory, message};
use itertools::{Itertools, izip};

/// What a column's cells show of its points and commas. Each array has a place for either mark.
#[derive(Clone, Default)]
struct Marks {
    is_decimal: [bool; 2],
    is_grouping: [bool; 2],
    /// The cells like `1.234`, which were read as fractions, and the first one's line and text.
    doubtful: [Vec<usize>; 2],
    first: [Option<(usize, String)>; 2],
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
    let (mut marks, mut lines) = (vec![Marks::default(); places.len()], Vec::new());
    memory::reserve(&mut numbers.cells, grid.rows() * places.len())?;
    while let Some(line) = records.next(&mut record)? {
        lines.push(line);
        for (&place, missing, marks) in izip!(&places, &missing, &mut marks) {
            let Some(place) = place else {
                numbers.cells.push(f64::NAN);
                continue;
            };
            let text = text_of(record.get(place).unwrap_or_default());
            let text =
                reader.preprocessing.blank.as_deref().filter(|_| text.is_empty()).unwrap_or(&text);
            let number = match reader.value_of(text, true) {
                value if value == Value::Missing || missing.contains(&value) => f64::NAN,
                Value::Number(number) => {
                    marks.see(text, line, numbers.cells.len());
                    number
                }
                word => {
                    let remedy = codes::give_missing(&Distinct::once(word, text.into(), line));
                    let rule = ", but a real column holds only finite numbers; correct it, or ";
                    return Err(grid.blame(
                        place,
                        line,
                        message!["holds ", quoted(text), rule, remedy],
                    ));
                }
            };
            numbers.cells.push(number);
        }
    }
    let usual = match [0, 1].map(|mark| marks.iter().any(|own| own.is_decimal[mark])) {
        [true, false] => Some(DecimalMark::Point),
        [false, true] => Some(DecimalMark::Comma),
        _ => grid.layout.has_decimal_comma().then_some(DecimalMark::Comma),
    };
    for (place, marks) in izip!(places, marks) {
        let blame = |(line, cause)| grid.blame(place.unwrap_or_default(), line, cause);
        marks.settle(usual, &mut numbers.cells).map_err(blame)?;
    }
    numbers.check(&matched.units, false, reader).map_err(|bad| {
        let place = matched.sources[bad.column].column().unwrap_or_default();
        grid.blame(place, lines[bad.line], bad.cause)
    })?;
    Ok((numbers, usual.unwrap_or(DecimalMark::Point)))
}

impl Marks {
    fn see(&mut self, text: &str, line: usize, cell: usize) {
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

    /// Reads the doubtful cells by the column's other numbers, or else by the table's `usual` mark.
    /// Failing both, gives the line to blame and why.
    fn settle(
        mut self,
        usual: Option<DecimalMark>,
        cells: &mut [f64],
    ) -> std::result::Result<(), (usize, String)> {
        for mark in DecimalMark::BOTH {
            let own = mark as usize;
            let Some((line, text)) = self.first[own].take() else { continue };
            let is_grouping = match (self.is_decimal[own], self.is_grouping[own], mark, usual) {
                (true, false, ..) => false,
                (false, true, ..) => true,
                (false, false, DecimalMark::Comma, Some(DecimalMark::Point)) => true,
                (false, false, ..)
                    if usual.unwrap_or(DecimalMark::Point) == mark && !self.is_decimal[1 - own] =>
                {
                    false
                }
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
