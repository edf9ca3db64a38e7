//! Dictionary encoding: each different text in a column gets a byte, and is parsed only once.

use super::cell::text_of;
use crate::UNKNOWN;
use crate::formats::tables::TableReader;
use crate::formats::tables::codes::is_code;
use crate::formats::tables::value::{Distinct, Value};
use itertools::Itertools;

/// The dictionary has room for this many spellings of each state, such as `1`, `1.0` and `+1`.
pub(super) const TEXTS_PER_STATE: usize = 3;
/// Measurements leave this much more room for the likes of an empty cell and `>=2`.
const ROOM_FOR_MARKS: usize = 8;
// The codes of texts for which it has no room.
const OTHER: u8 = 0;
const BELOW_THRESHOLD: u8 = 1;
const AT_THRESHOLD: u8 = 2;
/// The code of its first entry.
const FIRST_TEXT: usize = 3;

/// How cells are read.
#[derive(Clone, Copy)]
pub(super) struct CellRules<'a> {
    pub reader: &'a TableReader<'a>,
    pub decimal_comma: bool,
    /// How many different texts a column keeps.
    pub most_texts: usize,
}

#[derive(Clone)]
struct CellText {
    key: u64,
    count: usize,
    bytes: Box<[u8]>,
    seen: Distinct,
}

#[derive(Clone, Default)]
pub(super) struct Dictionary {
    entries: Vec<CellText>,
    overflow: Option<Box<Overflow>>,
}

/// What is kept of the values for which there was no room.
#[derive(Clone, Default)]
struct Overflow {
    /// The first word, and the first number.
    first: [Option<Distinct>; 2],
    /// The lowest and the highest number that is not like a code for missing.
    range: Option<[(f64, usize); 2]>,
    /// Those beyond them that are.
    codes: Vec<Distinct>,
}

impl Overflow {
    fn see(&mut self, number: f64, line: usize) {
        if self.range.is_some_and(|[low, high]| low.0 <= number && number <= high.0) {
            return;
        }
        if !is_code(number) {
            let range = self.range.get_or_insert([(number, line); 2]);
            range[usize::from(number > range[1].0)] = (number, line);
        } else if let Some(code) =
            self.codes.iter_mut().find(|code| code.value == Value::Number(number))
        {
            code.count += 1;
        } else {
            self.codes.push(Distinct::number(number, line));
        }
    }
}

/// A text's length and first seven bytes, which settle nearly every comparison.
fn key_of(cell: &[u8]) -> u64 {
    cell.iter().take(7).fold(cell.len().min(8) as u64, |key, &byte| key << 8 | u64::from(byte))
}

fn code_of(value: &Value, threshold: Option<f64>) -> u8 {
    match value.number().zip(threshold) {
        Some((number, threshold)) if number >= threshold => AT_THRESHOLD,
        Some(_) => BELOW_THRESHOLD,
        None => OTHER,
    }
}

/// Gives a cell for which there was no room its code under another threshold.
pub(super) fn cut_again(code: &mut u8, value: impl Fn() -> Value, on: f64) {
    if usize::from(*code) < FIRST_TEXT {
        *code = code_of(&value(), Some(on));
    }
}

impl Dictionary {
    #[inline]
    pub fn code(&mut self, cell: &[u8], line: usize, rules: CellRules) -> u8 {
        let cell = cell.trim_ascii_end();
        let key = key_of(cell);
        for (index, entry) in self.entries.iter_mut().enumerate() {
            if entry.key == key && (cell.len() < 8 || *entry.bytes == *cell) {
                entry.count += 1;
                return (FIRST_TEXT + index) as u8;
            }
        }
        self.code_new(cell, line, rules)
    }

    #[inline(never)]
    fn code_new(&mut self, cell: &[u8], line: usize, rules: CellRules) -> u8 {
        let text = text_of(cell);
        let value = rules.reader.value_of(&text, rules.decimal_comma);
        let seen = |value| Distinct::once(value, text.to_string(), line);
        let is_mark = value == Value::Missing || text.starts_with(['<', '>']);
        if self.entries.len() < rules.most_texts + if is_mark { ROOM_FOR_MARKS } else { 0 } {
            // Most columns stop at two, and there may be very many.
            self.entries.reserve_exact(1);
            let (key, bytes) = (key_of(cell), cell.into());
            self.entries.push(CellText { key, count: 1, bytes, seen: seen(value) });
            return (FIRST_TEXT + self.entries.len() - 1) as u8;
        }
        let code = code_of(&value, rules.reader.preprocessing.threshold);
        if value != Value::Missing {
            let overflow = self.overflow.get_or_insert_default();
            value.number().inspect(|&number| overflow.see(number, line));
            overflow.first[usize::from(!value.is_word())].get_or_insert_with(|| seen(value));
        }
        code
    }

    /// Whether some values had no room, so that only a threshold can read the column.
    pub fn overflowed(&self) -> bool {
        self.overflow.is_some()
    }

    /// The different values that are not missing, in the order of the file.
    pub fn values(&self) -> Vec<Distinct> {
        let entries = self.entries.iter().map(|entry| (&entry.seen, entry.count));
        let unkept = self.overflow.iter().flat_map(|overflow| overflow.first.iter().flatten());
        let mut all: Vec<_> = entries.chain(unkept.map(|seen| (seen, 1))).collect();
        all.sort_by_key(|(seen, _)| seen.line);
        all.retain(|(seen, _)| seen.value != Value::Missing);
        // Where nothing else tells short codes apart, their case does, as in AA, Aa and aa.
        let by_case = all.iter().map(|(seen, _)| &seen.value).all_equal()
            && !all.iter().map(|(seen, _)| &seen.text).all_equal()
            && all.iter().all(|(seen, _)| seen.value.is_prose() && seen.text.len() <= 2);
        let mut values: Vec<Distinct> = Vec::new();
        for (seen, count) in all {
            let value = if by_case { Value::Word(seen.text.clone()) } else { seen.value.clone() };
            match values.iter_mut().find(|known| known.value == value) {
                Some(known) => known.count += count,
                None => values.push(Distinct { value, count, ..seen.clone() }),
            }
        }
        values
    }

    /// The lowest and the highest of the numbers that had no room, and those like codes for missing.
    pub fn extremes(&self) -> impl Iterator<Item = Distinct> {
        self.overflow.iter().flat_map(|overflow| {
            let range = overflow.range.into_iter().flatten();
            range.map(|(number, line)| Distinct::number(number, line)).chain(overflow.codes.clone())
        })
    }

    /// Gives texts the meaning that `change` has for them, and says whether it had any.
    pub fn reinterpret(&mut self, change: impl Fn(&Distinct) -> Option<Distinct>) -> bool {
        let changed = |entry: &mut CellText| change(&entry.seen).map(|seen| entry.seen = seen);
        self.entries.iter_mut().filter_map(changed).count() > 0
    }

    /// How often each text occurs.
    pub fn counts(&self) -> impl Iterator<Item = usize> + Clone {
        self.entries.iter().map(|entry| entry.count)
    }

    fn gaps(&self) -> impl Iterator<Item = &CellText> {
        self.entries.iter().filter(|entry| entry.seen.value == Value::Missing)
    }

    /// The number of missing cells that are written so.
    pub fn count(&self, text: &str) -> usize {
        self.gaps().filter(|entry| entry.seen.text == text).map(|entry| entry.count).sum()
    }

    pub fn count_missing(&self) -> usize {
        self.gaps().map(|entry| entry.count).sum()
    }

    pub fn has_gaps(&self) -> bool {
        self.gaps().next().is_some()
    }

    /// The state for each code.
    pub fn lookup(&self, state: impl Fn(&Distinct) -> Option<u8>) -> Vec<u8> {
        let state = |entry: &CellText| match entry.seen.value {
            Value::Missing => UNKNOWN,
            _ => state(&entry.seen).unwrap_or(UNKNOWN),
        };
        [UNKNOWN, 0, 1].into_iter().chain(self.entries.iter().map(state)).collect()
    }
}
