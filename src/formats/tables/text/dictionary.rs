//! Dictionary encoding: each different text in a column gets a byte, and is parsed only once.

use super::cell::text_of;
use crate::UNKNOWN;
use crate::formats::tables::selection::ColumnKind;
use crate::formats::tables::value::{Distinct, Value};
use itertools::Itertools;

/// The dictionary has room for this many spellings of each state, such as `1`, `1.0` and `+1`.
pub(super) const TEXTS_PER_STATE: usize = 3;
// The codes of texts for which it has no room.
const OTHER: u8 = 0;
const BELOW_THRESHOLD: u8 = 1;
const AT_THRESHOLD: u8 = 2;
/// The code of its first entry.
const FIRST_TEXT: usize = 3;

/// Names that mark a column of different values as identifiers, however few its rows.
const LABEL_NAMES: [&str; 8] = ["", "#", "id", "index", "name", "row", "rownames", "unnamed: 0"];

/// How cells are read.
#[derive(Clone, Copy)]
pub(super) struct CellRules {
    pub decimal_comma: bool,
    pub threshold: Option<f64>,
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
    /// The first word, and the first number, for which there was no room.
    overflow: [Option<Box<Distinct>>; 2],
}

/// A text's length and first seven bytes, which settle nearly every comparison.
fn key_of(cell: &[u8]) -> u64 {
    cell.iter().take(7).fold(cell.len().min(8) as u64, |key, &byte| key << 8 | u64::from(byte))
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
        let value = Value::in_locale(&text, rules.decimal_comma);
        let seen = |value| Distinct::once(value, text.to_string(), line);
        if self.entries.len() < rules.most_texts {
            // Most columns stop at two, and there may be very many.
            self.entries.reserve_exact(1);
            let (key, bytes) = (key_of(cell), cell.into());
            self.entries.push(CellText { key, count: 1, bytes, seen: seen(value) });
            return (FIRST_TEXT + self.entries.len() - 1) as u8;
        }
        let code = match value.number().zip(rules.threshold) {
            Some((number, threshold)) if number >= threshold => AT_THRESHOLD,
            Some(_) => BELOW_THRESHOLD,
            None => OTHER,
        };
        if value != Value::Missing {
            self.overflow[usize::from(!value.is_word())].get_or_insert_with(|| seen(value).into());
        }
        code
    }

    /// Whether some values had no room, so that only a threshold can read the column.
    pub fn overflowed(&self) -> bool {
        self.overflow.iter().any(Option::is_some)
    }

    /// The different values that are not missing, in the order of the file.
    pub fn values(&self) -> Vec<Distinct> {
        let entries = self.entries.iter().map(|entry| (&entry.seen, entry.count));
        let mut all: Vec<_> =
            entries.chain(self.overflow.iter().flatten().map(|seen| (&**seen, 1))).collect();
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

    /// The state for each code.
    pub fn lookup(&self, state: impl Fn(&Distinct) -> Option<u8>) -> Vec<u8> {
        let state = |entry: &CellText| match entry.seen.value {
            Value::Missing => UNKNOWN,
            _ => state(&entry.seen).unwrap_or(UNKNOWN),
        };
        [UNKNOWN, 0, 1].into_iter().chain(self.entries.iter().map(state)).collect()
    }

    /// What the column holds, given its `values` and its name if there is a header.
    pub fn content(
        &self,
        values: &[Distinct],
        name: Option<&str>,
        first: bool,
        rules: CellRules,
    ) -> ColumnKind {
        if values.is_empty() {
            let textless = self.entries.iter().all(|entry| entry.seen.text.is_empty());
            let nameless = name.is_none_or(str::is_empty);
            return if textless && nameless { ColumnKind::Nothing } else { ColumnKind::Gaps };
        }
        let name = name.map(str::to_lowercase);
        let named_so = name.is_some_and(|name| {
            LABEL_NAMES.contains(&&*name) && (first || !name.is_empty() || values.len() > 2)
                || ["_id", " id", ".id"].iter().any(|end| name.ends_with(end))
        });
        let all_numbers = values.iter().map(|seen| seen.value.number());
        let is_label = match all_numbers.collect::<Option<Vec<f64>>>() {
            _ if values.iter().any(|seen| seen.count > 1) => false,
            // Different whole numbers may as well be counts or measurements.
            Some(all) => {
                let counting = all.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
                let leading = first && rules.threshold.is_none() && all.is_sorted();
                all.iter().all(|number| number.fract() == 0.0)
                    && (named_so || all.len() > 3 && leading || all.len() > 7 && counting)
            }
            // A column of numbers or of yes and no, with a slip in it, must not pass for names.
            None => {
                let names = values.iter().filter(|seen| seen.value.is_prose()).count();
                named_so || 3 * names > 2 * values.len() && names > if first { 2 } else { 3 }
            }
        };
        if is_label { ColumnKind::Labels } else { ColumnKind::Values }
    }
}
