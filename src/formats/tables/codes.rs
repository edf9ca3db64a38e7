//! Finds values that seem to stand for a missing answer, such as 999 beside a scale from 1 to 5.

use super::as_argument;
use super::value::{BadColumn, Distinct, Value, standard_pair};
use crate::{Message, Setting, message};
use itertools::Itertools;
use std::collections::HashMap;

/// Among the values that are missing, this word says that no other number is a code.
pub(super) const NO_OTHERS: &str = "no-others";
/// Parts of the words that forms have for a missing answer.
const EVASIONS: [&str; 8] =
    ["miss", "know", "refus", "applica", "answer", "prefer", "skip", "angabe"];

/// Whether a number is like −1 to −9, or ±66, 77, 88 or 96 to 99, or their longer forms.
pub(super) fn is_code(number: f64) -> bool {
    is_long_code(number.abs()) || (-9.0..=-1.0).contains(&number) && number.fract() == 0.0
}

/// Whether a number could be a state, a point of a scale or a code for missing.
pub(super) fn is_telling(number: f64) -> bool {
    f64::from(number as i32) == number && (number.abs() <= 9.0 || is_code(number))
}

fn is_long_code(number: f64) -> bool {
    let is_among = |ones: f64| {
        [6.0, 7.0, 8.0].iter().any(|digit| number == digit * ones)
            || [0.0, 1.0, 2.0, 3.0].contains(&(9.0 * ones - number))
    };
    let ones = std::iter::successors(Some(11.0), |ones| Some(10.0 * ones + 1.0));
    ones.take(9).take_while(|ones| 6.0 * ones <= number).any(is_among)
        || [99.9, 99.99, 999.9, 999.99, 9999.9].contains(&number)
}

/// Refuses a number that looks like a code, and stands apart in at least half of the columns that
/// hold it. A column may come with a number that is known to be in its range.
pub(super) fn check_numbers(columns: &[(&[Distinct], Option<f64>)]) -> Result<(), BadColumn> {
    let (mut votes, mut suspects) = (HashMap::new(), Vec::new());
    for (column, &(values, usual)) in columns.iter().enumerate() {
        for seen in values {
            let is_candidate = |&code: &f64| is_code(code) || [7.0, 8.0, 9.0].contains(&code);
            let Some(code) = seen.value.number().filter(is_candidate) else { continue };
            let numbers = values.iter().filter_map(|seen| seen.value.number());
            let apart = match code {
                7.0..=9.0 => digit_stands_apart(code, seen.count, numbers),
                ..0.0 => negative_stands_apart(code, numbers.chain(usual)),
                _ => large_stands_apart(code, seen.count, numbers.chain(usual)),
            };
            *votes.entry(code.to_bits()).or_insert(0) += if apart { 1 } else { -1 };
            suspects.extend(apart.then_some((column, seen, code)));
        }
    }
    suspects.retain(|(.., code)| votes[&code.to_bits()] >= 0);
    let Some(&(column, seen, _)) = suspects.first() else { return Ok(()) };
    let codes =
        suspects.iter().map(|suspect| suspect.2).sorted_by(f64::total_cmp).dedup().join(",");
    let cause = message![
        format!("holds {}, which lies apart from its other numbers ", seen.text),
        "like a code for missing; give ",
        Setting::Missing.with(codes),
        ", or ",
        Setting::Missing.with(NO_OTHERS),
        " if every number is real"
    ];
    Err(BadColumn { column, line: seen.line, cause })
}

/// 7, 8 or 9 above a scale that starts at 0 or 1 and stops short of it.
fn digit_stands_apart(code: f64, count: usize, numbers: impl Iterator<Item = f64>) -> bool {
    let scale = numbers.filter(|&number| !is_code(number)).sorted_by(f64::total_cmp).collect_vec();
    let is_gap = |(below, above): (&f64, &f64)| *above >= 7.0 && above - below > 1.0;
    let Some(last) = scale.iter().tuple_windows().position(is_gap) else { return false };
    let (first, top) = (scale[0], scale[last]);
    // Some surveys code yes and no as 1 and 5, or 1 and 6.
    let is_whole_scale = top - first == last as f64 || last == 1 && code == 9.0;
    scale.iter().all(|number| number.fract() == 0.0 && (0.0..=9.0).contains(number))
        && last > 0
        && first <= 1.0
        && is_whole_scale
        && (code - top >= 3.0 || code == 9.0 && count >= 5)
}

fn large_stands_apart(code: f64, count: usize, numbers: impl Iterator<Item = f64>) -> bool {
    let others = numbers.filter(|number| !is_long_code(number.abs()));
    let Some((low, top)) = others.minmax().into_option() else { return false };
    let (gap, range) = (code - top, top.max(0.0) - low.min(0.0));
    match code.to_string().chars().all(|digit| "9.".contains(digit)) {
        // Ages leave little room below 99, but few people are that old.
        true => 3.0 * gap >= range || code == 99.0 && count >= 5 && gap >= 5.0,
        false => gap >= 2.0 * range,
    }
}

fn negative_stands_apart(code: f64, numbers: impl Iterator<Item = f64>) -> bool {
    let (codes, others): (Vec<f64>, Vec<f64>) = numbers.partition(|&number| is_code(number));
    let Some((&low, &top)) = others.iter().minmax().into_option() else { return false };
    if low < 0.0 {
        return low - code >= 2.0 * (top.max(0.0) - low) && code < -9.0;
    }
    // A scale from −3 to 3 runs on through zero, and is as long on both sides.
    let is_symmetric = codes.contains(&-top);
    let is_detached = !codes.contains(&(code + 1.0)) && code + 1.0 != low;
    let is_lone = code == -1.0 && !codes.contains(&-2.0) && top >= 3.0;
    !is_symmetric && (code <= -7.0 || others.len() > 1) && (is_detached || is_lone)
}

/// A word that could be a state or a mark for missing: one among numbers, or a dash among words.
pub(super) fn doubtful_word(values: &[Distinct]) -> Option<&Distinct> {
    let is = |seen: &Distinct, word: &str| seen.value == Value::Word(word.into());
    let words = values.iter().filter(|seen| seen.value.is_word());
    let mut words = words.filter(|seen| !seen.text.contains(char::is_numeric));
    let has_signs = values.iter().any(|seen| seen.text.contains('+') && seen.text.len() == 1);
    let is_dash =
        |seen: &Distinct| !has_signs && seen.text.chars().all(|sign| "-–—_*".contains(sign));
    if values.iter().any(|seen| seen.value.number().is_some()) {
        let is_alone = words.clone().count() == 1;
        let is_pair = values.len() == 2 && values.iter().all(|seen| seen.value.meaning().is_some());

        return words.find(|seen| is_dash(seen) || !is_pair && (is_alone || evades(seen)));
    }
    let is_pythons_none = |seen: &Distinct| {
        let others = values.iter().map(|other| &other.value).filter(|&other| *other != seen.value);
        is(seen, "none") && standard_pair(others).is_some()
    };
    words.find(|seen| {
        values.len() > 2 && (is_dash(seen) || is(seen, "missing") || is_pythons_none(seen))
    })
}

/// Whether an answer is like `refused` or `don't know`.
pub(super) fn evades(seen: &Distinct) -> bool {
    let text = seen.text.to_lowercase();
    EVASIONS.iter().any(|part| text.contains(part))
}

/// The remedy for a value that may stand for a missing one.
pub(super) fn give_missing(seen: &Distinct) -> Message {
    // A comma would split the value in two.
    match seen.text.contains(',') {
        true => "write NA if it is missing".into(),
        false => {
            message!["give ", Setting::Missing.with(as_argument(&seen.text)), " if it is missing"]
        }
    }
}
