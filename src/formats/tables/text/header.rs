//! Decides whether a table's first record names the columns or is a row like the others.

use crate::formats::tables::value::{Distinct, Value, standard_pair};
use crate::formats::tables::{TableReader, is_named_like_a_state};
use crate::machine::threshold_in;
use std::collections::HashSet;

/// A first row that counts 0, 1, 2, … over more cells than this is a header.
const LONGEST_CHANCE_COUNT: usize = 4;
/// Where so many numbers are all fractions, a whole one is unlikely to be another.
const FEWEST_FRACTIONS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FirstRecord {
    Names,
    Row,
    /// It fits its columns, but might be names all the same.
    LikelyRow,
}

/// Lets each cell of the `first` record vote, by the values in the column below it. It is `quoted`
/// if quotes or a comment sign set it apart from the other records.
pub(super) fn judge(
    first: &[String],
    columns: &[Vec<Distinct>],
    quoted: bool,
    reader: &TableReader,
) -> FirstRecord {
    let lists_units = reader.units().map(|unit| &unit.name).eq(first);
    if lists_units && !reader.units().all(is_named_like_a_state) {
        return FirstRecord::Names;
    }
    let (known, measured) = (Vocabulary::new(columns, reader), reader.has_measurements());
    let vote = |(cell, below): (&String, &Vec<Distinct>)| {
        let is_mark = !cell.is_empty() && reader.value_of(cell, true) == Value::Missing
            || threshold_in(cell).is_some();
        if is_mark { Some(FirstRecord::Row) } else { known.vote(cell, below, measured) }
    };
    let votes: Vec<_> = first.iter().zip(columns).map(vote).collect();
    let count = |vote| votes.iter().filter(|&&cast| cast == Some(vote)).count();
    let (for_names, for_row) = (count(FirstRecord::Names), count(FirstRecord::Row));

    let cells: Vec<&str> =
        first.iter().map(String::as_str).filter(|cell| !cell.is_empty()).collect();
    let all_different = cells.iter().collect::<HashSet<_>>().len() == cells.len();
    let (words, numbers): (Vec<&str>, Vec<&str>) =
        cells.iter().partition(|cell| Value::in_locale(cell, true).number().is_none());
    // Columns may be years. pandas numbers its own, and may add a column of row names or of counts.
    let numbered = !numbers.is_empty() && words.len() <= 1 && counts_up(&numbers);
    let corner = first.first().is_some_and(String::is_empty)
        && columns[0].len() > 2
        && columns[0].iter().all(|seen| seen.count == 1);

    // Years or wavelengths may name columns of measurements.

    let has_only_fractions = |below: &Vec<Distinct>| {
        below.len() >= FEWEST_FRACTIONS && below.iter().all(|seen| !seen.value.is_whole())
    };
    let heads_fractions = numbers.len() > 1
        && all_different
        && numbers.iter().all(|cell| Value::of(cell).is_whole())
        && columns.iter().skip(corner.into()).all(has_only_fractions);

    let is_header = for_names > for_row
        || heads_fractions
        || for_names > 0 && all_different && numbers.is_empty() && for_names * 2 >= for_row
        || for_row == 0 && all_different && numbers.is_empty() && words.len() > 1
        || numbered && (for_names > 0 || corner) && (numbers.len() > 1 || corner)
        || numbered
            && numbers.len() > 2
            && (for_row < numbers.len() || numbers.len() > LONGEST_CHANCE_COUNT)
        || quoted && all_different;
    if is_header {
        FirstRecord::Names
    } else if numbered && numbers.len() > 1 && words.is_empty() {
        FirstRecord::LikelyRow
    } else {
        FirstRecord::Row
    }
}

/// Whether an unseen value is unlikely, by the Good–Turing estimate: the share of singletons.
fn rarely_new(values: &[Distinct]) -> bool {
    let once = values.iter().filter(|seen| seen.count == 1).count();
    10 * once < values.iter().map(|seen| seen.count).sum()
}

fn counts_up(numbers: &[&str]) -> bool {
    let from =
        |first: u32| numbers.iter().zip(u64::from(first)..).all(|(text, n)| text.parse() == Ok(n));
    numbers[0].parse().is_ok_and(from)
}

/// The states and the units' names of the whole table and the machine, in lower case.
struct Vocabulary {
    states: HashSet<String>,
    unit_names: HashSet<String>,
}

impl Vocabulary {
    fn new(columns: &[Vec<Distinct>], reader: &TableReader) -> Self {
        let in_table = columns.iter().flat_map(|values| {
            let recurs = |seen: &Distinct| seen.count > 1 && seen.value.is_word();
            values.iter().filter(move |seen| values.len() <= 2 || recurs(seen)).map(Distinct::word)
        });
        let in_machine = reader.units().flat_map(|unit| unit.spelling.words()).cloned();
        Self {
            states: in_table.chain(in_machine).map(|word| word.to_lowercase()).collect(),
            unit_names: reader.units().map(|unit| unit.name.to_lowercase()).collect(),
        }
    }

    /// Numbers are `measured` if they are to be kept, or cut at a threshold.
    fn vote(&self, cell: &str, below: &[Distinct], measured: bool) -> Option<FirstRecord> {
        let value = Value::in_locale(cell, true);
        let word = value.number().map_or_else(|| cell.to_lowercase(), |number| number.to_string());
        let words_below = below.iter().filter(|seen| seen.value.is_word()).count();
        let is_state = self.states.contains(&word);
        let is_name = match below {
            _ if cell.is_empty() => return None,
            _ if below.iter().any(|seen| seen.value == value || seen.text == cell) => false,
            // A measurement need not turn up again, but names are whole numbers.
            _ if measured && !value.is_word() && words_below == 0 => {
                let alike = !value.is_whole() || below.iter().all(|seen| seen.value.is_whole());
                return alike.then_some(FirstRecord::Row);
            }
            _ if value.is_word() && !is_state && self.unit_names.contains(&word) => true,
            [_, ..] if value.is_word() && 2 * words_below < below.len() => true,
            [] if is_state || value.meaning().is_some() => false,
            [] if value.is_word() => true,
            [only] if is_state || standard_pair([&value, &only.value]).is_some() => false,
            [only] if only.value.meaning().is_some() => true,
            [a, b] if a.count + b.count > 2 || standard_pair([&a.value, &b.value]).is_some() => {
                true
            }
            [_, _] if value.is_word() => true,
            // Where nearly every word recurs, a new one is unlikely to be a state.
            [_, _, _, ..] if words_below == below.len() && !is_state && rarely_new(below) => true,
            _ => return None,
        };
        Some(if is_name { FirstRecord::Names } else { FirstRecord::Row })
    }
}
