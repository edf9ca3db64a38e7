//! Reads a whole text table in one pass, as a byte for each cell.

use super::cell::{is_blank, text_of};
use super::content::ColumnContent;
use super::dictionary::{CellRules, Dictionary, TEXTS_PER_STATE};
use super::further_headers::kind_by_id;
use super::header::{self, FirstRecord};
use super::layout::TextLayout;
use super::records::{Records, ragged};
use crate::formats::input::InputFile;
use crate::formats::number::{ThousandsCheck, unformatted};
use crate::formats::tables::categories::MOST_CATEGORIES;
use crate::formats::tables::selection::ColumnKind;
use crate::formats::tables::value::{Distinct, Value};
use crate::formats::tables::{Declared, TableReader, append_cells, check_width, quoted, spelling};
use crate::machine::{MAX_STATES, Unit};
use crate::{Error, Message, Result, Setting, memory, message};
use csv::ByteRecord;
use itertools::Itertools;
use std::collections::HashMap;

/// About what the dictionary, the unit and the decoder of a column with few values take.
const BYTES_PER_COLUMN: f64 = 1500.0;
const SUMMARY_NAMES: [&str; 6] = ["total", "totals", "grand total", "sum", "mean", "average"];

pub(super) struct Grid<'a> {
    pub input: &'a InputFile,
    pub layout: &'a TextLayout,
    pub header: Option<Vec<String>>,
    pub columns: Vec<Dictionary>,
    /// Each column's different values.
    pub values: Vec<Vec<Distinct>>,
    pub contents: Vec<ColumnKind>,
    /// The cells' codes, row after row.
    pub codes: Vec<u8>,
    pub empty_rows: usize,
    /// If transposed, the line that each column came from.
    pub column_lines: Option<Vec<usize>>,
}

impl<'a> Grid<'a> {
    pub fn read(
        input: &'a InputFile,
        layout: &'a TextLayout,
        import_ids: &[String],
        reader: &mut TableReader,
    ) -> Result<Self> {
        let options = reader.options;
        let mut units = reader.machine.into_iter().flat_map(|machine| machine.units());
        let has_many_states = units.any(|unit| unit.state_count() > MOST_CATEGORIES)
            || !options.categorical.is_empty()
            || options.by.is_some()
            || options.levels.iter().any(|levels| levels.states.len() > MOST_CATEGORIES)
            || reader.declared.iter().any(|declared| !matches!(declared, Declared::Nothing));
        let most_states = if has_many_states { MAX_STATES } else { MOST_CATEGORIES };
        let rules = CellRules {
            reader,
            decimal_comma: layout.has_decimal_comma(),
            most_texts: TEXTS_PER_STATE * most_states,
        };
        let mut records = Records::open(input, layout, options.transpose)?;
        let (mut first, mut record) = (ByteRecord::new(), ByteRecord::new());
        let Some(first_line) = records.next(&mut first)? else {
            return Err(input.error("the file is empty, but for blank lines or comments"));
        };
        let width = first.len();
        check_width(width)?;
        memory::check_reading(width as f64 * BYTES_PER_COLUMN)?;
        let mut columns = vec![Dictionary::default(); width];
        // The first record is encoded last, once the others have shown whether it is a header.
        let mut codes = vec![0; width];
        let (mut repeat, mut repeats, mut empty_rows) = (None, 0, 0);
        let (mut last_line, mut last_label) = (first_line, Vec::new());
        while let Some(line) = records.next(&mut record)? {
            if layout.keeps_empty_rows && is_blank(&record) {
                empty_rows += 1;
            } else {
                last_line = line;
                record[0].clone_into(&mut last_label);
            }
            if record.as_slice() == first.as_slice() {
                (repeat, repeats) = (repeat.or(Some(line)), repeats + 1);
            }
            let code = |(column, cell): (&mut Dictionary, &[u8])| column.code(cell, line, rules);
            append_cells(&mut codes, columns.iter_mut().zip(&record).map(code))?;
        }

        let names: Vec<String> = first.iter().map(|cell| text_of(cell).into_owned()).collect();
        let mut values: Vec<_> = columns.iter().map(Dictionary::values).collect();
        let given = layout.given_header.filter(|_| !(options.transpose && layout.is_exact));
        let may_be_joined = !options.transpose && !layout.is_exact && given != Some(false);
        if let Some(line) =
            repeat.filter(|_| may_be_joined && is_repeated_header(&names, &values, repeats))
        {
            let cause = "the header is repeated here, as when files are joined; remove each repeat";
            return Err(input.error_at(line, cause));
        }
        let marked = layout.commented_header || layout.quoted_header;
        let verdict = match given {
            Some(true) => FirstRecord::Names,
            Some(false) => FirstRecord::Row,
            None => header::judge(&names, &values, marked && !options.transpose, reader),
        };
        let header = (verdict == FirstRecord::Names).then_some(names);
        if header.is_some() {
            codes.drain(..width);
        } else {
            for ((code, column), cell) in codes.iter_mut().zip(&mut columns).zip(&first) {
                *code = column.code(cell, first_line, rules);
            }
            values = columns.iter().map(Dictionary::values).collect();
        }
        reader.notes.extend(records.skipped.map(skipped_note).map(Message::from));
        if verdict == FirstRecord::LikelyRow {
            let [yes, no] = ["yes", "no"].map(|answer| Setting::Header.with(answer));
            // Two columns of states start with 0 and 1 as often as not.
            if width > 2 && !layout.is_exact {
                let cause = "this row could number the columns, or be data; give ";
                return Err(input.error_at(first_line, message![cause, yes, " or ", no]));
            }
            reader.note("Read the first row as data, and not as the numbers of the columns.");
        }
        if codes.is_empty() {
            return Err(input.error("the file has a header but no rows of data"));
        }

        let rows = codes.len() / width;
        let units: Vec<&Unit> = reader.units().collect();
        let by_name: HashMap<&str, &Unit> = units.iter().map(|&unit| (&*unit.name, unit)).collect();
        let all_real = options.real.iter().any(|name| name.trim().eq_ignore_ascii_case("all"));
        let is_measured = reader.preprocessing.threshold.is_some() || all_real;
        let content = |place: usize| {
            let (name, values) = (header.as_ref().map(|names| &*names[place]), &values[place]);
            let is_unit = || match name {
                Some(name) => by_name.get(name).is_some_and(|unit| {
                    unit.kind().is_numeric() || values.len() <= unit.state_count()
                }),
                None => units.get(place).is_some_and(|unit| {
                    let is_state = |seen| spelling::state_of(&unit.spelling, seen).is_some();
                    unit.is_categorical() && values.iter().all(is_state)
                        || unit.kind().is_numeric() && units.len() == width
                }),
            };
            let dictionary = &columns[place];
            let column =
                ColumnContent { dictionary, values, name, is_first: place == 0, rows, is_measured };
            let is_declared = || reader.declared.get(place).and_then(Declared::states).is_some();
            match import_ids
                .get(place)
                .and_then(|id| kind_by_id(id, values))
                .unwrap_or_else(|| column.kind())
            {
                content if content.is_aside() && (is_unit() || is_declared()) => ColumnKind::Values,
                ColumnKind::Labels
                    if all_real && values[0].value.is_word() && holds_numbers(values) =>
                {
                    ColumnKind::Values
                }
                // Nobody ticked this box.
                ColumnKind::Gaps if reader.fills_blanks() && dictionary.count("") > 0 => {
                    ColumnKind::Values
                }
                content => content,
            }
        };
        let contents: Vec<ColumnKind> = (0..width).map(content).collect();
        let has_row_names = header.is_some()
            && contents[0].is_aside()
            && values[0].iter().any(|seen| seen.value.meaning().is_none());
        if layout.short_header && !has_row_names {
            let width = layout.least_width;
            return Err(ragged(input, layout.first_line, width - 1, width));
        }
        values
            .iter_mut()
            .zip(&columns)
            .for_each(|(values, column)| values.extend(column.extremes()));
        let column_lines = records.column_lines();
        let grid = Self {
            input,
            layout,
            header,
            columns,
            values,
            contents,
            codes,
            empty_rows,
            column_lines,
        };
        grid.check_for_totals(last_line, &text_of(&last_label)).map(|()| grid)
    }

    pub fn rows(&self) -> usize {
        self.codes.len() / self.columns.len()
    }

    /// The rows once more, for what a byte cannot hold.
    pub fn records(&self) -> Result<Records<'a>> {
        let mut records = Records::open(self.input, self.layout, self.column_lines.is_some())?;
        if self.header.is_some() {
            records.next(&mut ByteRecord::new())?;
        }
        Ok(records)
    }

    /// Gives a column's texts the meaning that `change` has for them, if any.
    pub fn reinterpret(&mut self, place: usize, change: impl Fn(&Distinct) -> Option<Distinct>) {
        let column = &mut self.columns[place];
        if column.reinterpret(change) {
            self.values[place] = column.values().into_iter().chain(column.extremes()).collect();
        }
    }

    /// Totals below named rows would pass for one more state of each column.
    fn check_for_totals(&self, line: usize, label: &str) -> Result<()> {
        let is_summary =
            SUMMARY_NAMES.iter().any(|name| name.eq_ignore_ascii_case(label.trim_end_matches(':')));
        if is_summary && self.contents[0].is_aside() {
            let cause =
                format!("ends in {}, whose figures sum up the data; remove them", quoted(label));
            return Err(self.blame(0, line, cause));
        }
        Ok(())
    }

    /// Refuses a column with a number such as `1.234`, in a file whose decimal mark may be a comma.
    pub fn check_thousands(&self, place: usize, points: ThousandsCheck) -> Result<()> {
        let doubt = points.doubt().filter(|_| self.layout.has_decimal_comma());
        doubt.map_or(Ok(()), |(line, cause)| Err(self.blame(place, line, cause)))
    }

    /// A column without a name has its number.
    pub fn name(&self, place: usize) -> String {
        let given = self.header.as_ref().map(|names| &names[place]).filter(|name| !name.is_empty());
        given.cloned().unwrap_or_else(|| (place + 1).to_string())
    }

    /// An error in a sentence that starts with a column's name.
    pub fn blame(&self, place: usize, line: usize, cause: impl Into<Message>) -> Error {
        let name = quoted(&self.name(place));
        match &self.column_lines {
            Some(lines) => self.input.error_at(lines[place], message!["row ", name, " ", cause]),
            None => self.input.error_at(line, message!["column ", name, " ", cause]),
        }
    }
}

/// Whether most of the values are numbers, perhaps as a spreadsheet formats them.
pub(super) fn holds_numbers(values: &[Distinct]) -> bool {
    let is_number = |seen: &&Distinct| !seen.value.is_word() || unformatted(&seen.text).is_some();
    2 * values.iter().filter(is_number).count() >= values.len()
}

/// Whether a record looks like a header: different words, which their columns hold only where the
/// whole record `repeats`.
fn is_repeated_header(record: &[String], columns: &[Vec<Distinct>], repeats: usize) -> bool {
    let is_name = |(cell, values): (&String, &Vec<Distinct>)| {
        let value = Value::of(cell);
        let (own, others): (Vec<&Distinct>, Vec<&Distinct>) =
            values.iter().partition(|seen| seen.value == value);
        let stands_out = others.iter().all(|seen| !seen.value.is_prose())
            || record.len() > 1 && 10 * repeats <= others.iter().map(|seen| seen.count).sum();
        value.is_prose()
            && others.len() > 1
            && own.iter().all(|seen| seen.count == repeats)
            && stands_out
    };
    let names = record.iter().zip(columns).filter(|&column| is_name(column)).count();
    2 * names > columns.len()
        && record.iter().all_unique()
        && record.iter().all(|cell| cell.is_empty() || Value::of(cell).is_prose())
}

fn skipped_note((line, count): (usize, usize)) -> String {
    match count {
        1 => format!("Left out line {line}, which is a comment or has only empty cells."),
        _ => format!(
            "Left out {count} lines, from line {line} on, that are comments or have only empty \
             cells."
        ),
    }
}
