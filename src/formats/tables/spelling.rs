//! Finds the spelling of a column's values, and reads them by that of a unit.

use super::value::{BadColumn, Distinct, RawColumn, Value, standard_pair};
use super::{categories, codes, give_threshold, listed, ordering, polarity, quoted, scales};
use crate::machine::{Spelling, Unit, threshold_in};
use crate::{Message, message};
use std::collections::HashMap;

/// The state of a value that is one of the spelling's words.
pub(super) fn own_state(spelling: &Spelling, seen: &Distinct) -> Option<u8> {
    let alike = || spelling.words().iter().position(|word| Value::of(word) == seen.value);
    spelling.state_of(&seen.word()).or_else(|| Some(alike()? as u8))
}

/// The state of a value that is one of the spelling's words, or means the same as one.
pub(super) fn state_of(spelling: &Spelling, seen: &Distinct) -> Option<u8> {
    own_state(spelling, seen).or_else(|| {
        let words: Vec<Value> = spelling.words().iter().map(|word| Value::of(word)).collect();
        let meaning = seen.value.meaning()?;
        if spelling.threshold().is_some() {
            return Some(meaning as u8);
        }
        standard_pair(&words)?;
        words.iter().position(|word| word.meaning() == Some(meaning)).map(|state| state as u8)
    })
}

/// Whether a unit's name could pass for one of its cells.
pub(in crate::formats) fn is_named_like_a_state(unit: &Unit) -> bool {
    let name = Distinct::once(Value::of(&unit.name), unit.name.clone(), 0);
    state_of(&unit.spelling, &name).is_some() || unit.kind().is_numeric() && !name.value.is_word()
}

/// The spelling that each column's values suggest.
pub(super) fn infer(
    columns: &[RawColumn],
    notes: &mut Vec<Message>,
) -> Result<Vec<Spelling>, BadColumn> {
    categories::check(columns, notes)?;
    // Beside columns of −1, 0 and 1, a column of only −1 and 0 is no mistake.
    let any_multivalued = columns.iter().any(|column| column.values.len() > 2);
    let mut pairs = Vec::new();
    for (place, column) in columns.iter().enumerate() {
        pairs.push(match column.values {
            [a, b] if mean_the_same(a, b) && !(column.categorical || any_multivalued) => {
                let cause =
                    format!("holds {}, which mean the same; use one", listed([&a.text, &b.text]));
                return Err(BadColumn { column: place, line: b.line, cause: cause.into() });
            }
            [a, b] => Some(pair_of(a, b)),
            _ => None,
        });
    }
    let usual = usual_spellings(columns, &pairs);
    let sharing = by_word(&usual);
    let spelling = |(pair, column, ordered): (Option<Spelling>, &RawColumn, Option<Spelling>)| {
        let pair = match (pair, column.values) {
            (Some(pair), _) => pair,
            (None, []) => Spelling::bits(),
            (None, [only]) => completed(only, &sharing),
            (None, values) => return ordered.unwrap_or_else(|| categories::spelling(values)),
        };
        let categorical = column.categorical.then(|| Spelling::categorical(pair.words()).ok());
        categorical.flatten().unwrap_or(pair)
    };
    Ok(itertools::izip!(pairs, columns, ordering::spellings(columns, notes))
        .map(spelling)
        .collect())
}

fn mean_the_same(a: &Distinct, b: &Distinct) -> bool {
    a.value.meaning().is_some() && a.value.meaning() == b.value.meaning()
}

fn pair_of(a: &Distinct, b: &Distinct) -> Spelling {
    let is_rising = scales::compare(a, b).then_with(|| polarity::compare(a, b)).is_lt();
    let (off, on) = if is_rising { (a, b) } else { (b, a) };
    Spelling::binary(off.word(), on.word())
}

/// The table's spellings, commonest first.
fn usual_spellings(columns: &[RawColumn], pairs: &[Option<Spelling>]) -> Vec<Spelling> {
    let mut counts = HashMap::new();
    pairs.iter().flatten().for_each(|pair| *counts.entry(pair).or_insert(0usize) += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&(pair, count)| (std::cmp::Reverse(count), pair.words()));
    let mut usual: Vec<Spelling> = counts.into_iter().map(|(pair, _)| pair.clone()).collect();
    // Constant columns, as in a table of one row, may together show both states.
    let values = columns.iter().flat_map(|column| column.values);
    if let Some(a) = values.clone().next()
        && let Some(b) = values.clone().find(|seen| seen.value != a.value)
        && values.clone().all(|seen| seen.value == a.value || seen.value == b.value)
        && (a.value.meaning().is_none()
            || standard_pair([&a.value, &b.value]).is_some()
            || b.value.meaning().is_none())
        && a.value.is_word() == b.value.is_word()
    {
        usual.push(pair_of(a, b));
    }
    usual
}

/// The first of the spellings that has each word, in lower case. A lone 0 is never on.
fn by_word(spellings: &[Spelling]) -> HashMap<String, &Spelling> {
    let mut first = HashMap::new();
    for pair in spellings {
        for word in pair.words().iter().filter(|&word| word != "0" || word == pair.word(0)) {
            first.entry(word.to_lowercase()).or_insert(pair);
        }
    }
    first
}

/// A spelling for a constant column.
fn completed(only: &Distinct, sharing: &HashMap<String, &Spelling>) -> Spelling {
    let word = only.word();
    match (sharing.get(&word.to_lowercase()), standard_pair([&only.value]), only.value.number()) {
        (Some(&pair), ..) => pair.clone(),
        (None, Some(pair), _) => {
            let [off, on] = pair.map(|other| in_case_of(&word, other));
            Spelling::binary(off, on)
        }
        (None, None, Some(number)) if number < 0.0 => Spelling::binary(word, "0"),
        (None, None, Some(_)) => Spelling::binary("0", word),
        (None, None, None) => match threshold_in(&word) {
            Some(on) if Spelling::cut(on).words().contains(&word) => Spelling::cut(on),
            _ if polarity::sign(&word) < 0 => Spelling::binary(&word, format!("not {word}")),
            _ => Spelling::binary(format!("not {word}"), word),
        },
    }
}

/// A word of a standard pair in the letter case of `model`.
pub(super) fn in_case_of(model: &str, word: &str) -> String {
    if !model.starts_with(char::is_uppercase) {
        word.to_owned()
    } else if model.contains(char::is_lowercase) {
        word[..1].to_uppercase() + &word[1..]
    } else {
        word.to_uppercase()
    }
}

/// Checks that each column can be read by its unit's spelling, and gives the column's own words
/// for the unit's states.
pub(super) fn translate(
    columns: &[(&Spelling, &[Distinct])],
) -> Result<Vec<Vec<String>>, BadColumn> {
    // For each spelling, the first value that is not of it.
    let mut foreign: HashMap<&Spelling, &Distinct> = HashMap::new();
    let mut numeric_off: HashMap<&Spelling, &Distinct> = HashMap::new();
    for (column, &(spelling, values)) in columns.iter().enumerate() {
        let Some(odd) = first_foreign(spelling, values) else { continue };
        let pair = standard_pair(values.iter().map(|seen| &seen.value));
        if pair.is_none() || state_of(spelling, odd).is_none() {
            let odd = values.iter().find(|seen| state_of(spelling, seen).is_none()).unwrap_or(odd);
            let remedy = match odd.value {
                Value::Number(_) if !spelling.is_categorical() => {
                    message![codes::give_missing(odd), ", or else ", give_threshold()]
                }
                _ => message!["correct the cell, or ", codes::give_missing(odd)],
            };
            let (text, words) = (quoted(&odd.text), listed(spelling.words()));
            let cause = format!("holds {text}, but the machine's states for it are {words}; ");
            return Err(BadColumn { column, line: odd.line, cause: message![cause, remedy] });
        }
        // A 1 is in both 0/1 and ±1, so any other value tells the pair better.
        let telling = values.iter().find(|seen| seen.value != Value::Number(1.0));
        let known = foreign.entry(spelling).or_insert(odd);
        if known.value == Value::Number(1.0) {
            *known = telling.unwrap_or(known);
        }
    }
    for (column, &(spelling, values)) in columns.iter().enumerate() {
        let is_off = |seen: &&Distinct| matches!(seen.value.number(), Some(0.0 | -1.0));
        for seen in values.iter().filter(is_off).filter(|_| foreign.contains_key(spelling)) {
            let other = numeric_off.entry(spelling).or_insert(seen);
            if other.value != seen.value {
                let cause = format!(
                    "holds {} where another column holds {}, so one of them may stand for a \
                     missing value; write NA for that, and spell off in one way",
                    seen.text, other.text
                );
                return Err(BadColumn { column, line: seen.line, cause: cause.into() });
            }
        }
    }
    let words = |&(spelling, values): &(&Spelling, _)| {
        own_words(spelling, values, foreign.get(spelling).copied())
    };
    Ok(columns.iter().map(words).collect())
}

fn first_foreign<'a>(spelling: &Spelling, values: &'a [Distinct]) -> Option<&'a Distinct> {
    values.iter().find(|seen| own_state(spelling, seen).is_none())
}

/// The column's word for each state. One that it never shows comes from the standard pair that the
/// column, or else the table, uses.
fn own_words(spelling: &Spelling, values: &[Distinct], foreign: Option<&Distinct>) -> Vec<String> {
    let mut words = spelling.words().to_vec();
    let pair_with = |model: &Distinct| {
        let pair = standard_pair(values.iter().chain([model]).map(|seen| &seen.value))?;
        Some(pair.map(|word| Distinct::once(Value::of(word), in_case_of(&model.text, word), 0)))
    };
    let pair = foreign.and_then(pair_with).or_else(|| pair_with(first_foreign(spelling, values)?));
    for seen in pair.iter().flatten().chain(values) {
        if let Some(state) = state_of(spelling, seen) {
            words[usize::from(state)] = seen.text.clone();
        }
    }
    words
}
