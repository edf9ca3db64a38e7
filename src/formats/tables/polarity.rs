//! Decides which of two values is off and which is on.

use super::value::{Distinct, Value, folded};
use itertools::Itertools;
use std::cmp::Ordering;

/// Words that make an answer on when they start it, beside those of the standard pairs.
const AFFIRMATIONS: &str = "y on selected ticked tak ano áno da igen kyllä jah taip evet verdadeiro waar sant sand prawda \
     да так ναι истина";
/// Words that make an answer off, beside those of the standard pairs. `t` is what ends `don't`.
const NEGATIONS: &str = "not t none never without nicht kein keine ohne pas sans sin sem senza niet geen nao nie ne nem \
     nu ei hayır нет не ні όχι ложь";
/// What turns a word into its opposite, as in `unemployed` or `disagree`.
const NEGATING_PREFIXES: [&str; 10] =
    ["un", "in", "im", "ir", "dis", "non", "des", "dés", "on", "ne"];
/// Opposites as off/on, where the alphabet would put them the other way round.
const OPPOSITES: &str = "n/j low/high lower/higher under/over small/large small/big weak/strong poor/good worse/better \
     young/old slow/fast light/heavy wrong/right wrong/correct oppose/favor oppose/favour nay/aye \
     reject/accept rejected/accepted rejected/approved denied/approved control/case before/after \
     pre/post below/above miss/hit silent/active niedrig/hoch schlecht/gut dagegen/dafür \
     faible/élevé mauvais/bon bajo/alto malo/bueno baixo/alto discordo/concordo basso/alto \
     laag/hoog låg/hög lav/høy lav/høj";

/// On is the larger number, or the word that says yes or more, or else the one that sorts last.
pub(super) fn compare(a: &Distinct, b: &Distinct) -> Ordering {
    let alphabetical = |seen: &Distinct| (folded(&seen.word()), seen.word());
    match (a.value.number(), b.value.number()) {
        (Some(a), Some(b)) => a.total_cmp(&b),
        _ => by_meaning(&a.word(), &b.word())
            .then_with(|| by_first_number(&a.text, &b.text))
            .then_with(|| alphabetical(a).cmp(&alphabetical(b))),
    }
}

/// `Equal` if the words do not tell.
pub(super) fn by_meaning(a: &str, b: &str) -> Ordering {
    let (in_a, in_b) = (words(a), words(b));
    let by_opposites = || is_lesser(&in_b, &in_a).cmp(&is_lesser(&in_a, &in_b));
    sign(a).cmp(&sign(b)).then_with(by_opposites)
}

/// −1 for an answer that says no or less, 1 for one that says yes or more, and else 0.
pub(super) fn sign(text: &str) -> i8 {
    let words = words(text);
    let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    // A single letter, such as `f` or `n`, may stand for anything.
    let first = words.first().map_or(text, |word| word);
    let meaning =
        Value::of(first).meaning().filter(|_| first.chars().count() > 1 || words.is_empty());
    let is_negated = || {
        words.iter().any(|word| {
            is_in(NEGATIONS, word) && (word != "t" || folded(text).contains(['\'', '’']))
        })
    };
    match meaning {
        Some(state) => 2 * state as i8 - 1,
        None if is_in(AFFIRMATIONS, first) || text.starts_with(['>', '≥']) => 1,
        None if text.starts_with(['<', '≤']) || is_negated() => -1,
        None => 0,
    }
}

pub(super) fn words(text: &str) -> Vec<String> {
    let text = folded(text);
    text.split(|sign: char| !sign.is_alphabetic())
        .filter(|word| !word.is_empty())
        .map_into()
        .collect()
}

/// Whether a word of `low` is the negation or the lesser opposite of one of `high`.
fn is_lesser(low: &[String], high: &[String]) -> bool {
    low.iter().cartesian_product(high).any(|(low, high)| {
        is_negation(low, high)
            || OPPOSITES.split(' ').any(|pair| pair.split_once('/') == Some((low, high)))
    })
}

pub(super) fn is_negation(low: &str, high: &str) -> bool {
    low.strip_suffix(high).is_some_and(|prefix| NEGATING_PREFIXES.contains(&prefix))
}

/// For ranges such as `5-9` and `10+`.
fn by_first_number(a: &str, b: &str) -> Ordering {
    let first =
        |text: &str| text.split(|sign: char| !sign.is_ascii_digit()).next()?.parse::<u64>().ok();
    first(a).zip(first(b)).map_or(Ordering::Equal, |(a, b)| a.cmp(&b))
}
