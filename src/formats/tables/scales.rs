//! Puts the answers of a scale in rising order: numbers, ranges of them, or the usual words.

use super::codes::evades;
use super::polarity::{by_meaning, is_negation, words};
use super::value::{Distinct, folded, is_list};
use itertools::Itertools;
use std::cmp::Ordering;

/// Scales whose points are known by name. Commas set the points apart, and `/` their synonyms.
const NAMED: [&str; 18] = [
    // Frequency, with the answers of the PHQ, the K10 and the CES-D.
    "never/not at all/none of the time/at no time, almost never/hardly ever/very rarely, \
     rarely/a little of the time/rarely or none of the time, seldom/infrequently, \
     once in a while/some or a little of the time, \
     occasionally/occasionally or a moderate amount of time, sometimes/some of the time, \
     several days/less than half the time/less than half of the time, \
     half the time/about half the time/half of the time, \
     more than half the days/more than half of the days/over half the days/\
     more than half the time/more than half of the time/a good bit of the time, \
     fairly often/quite often, often/frequently, very often/very frequently, \
     usually/most of the time/most days/most or all of the time, \
     almost always/nearly always/nearly every day/almost every day, \
     always/all the time/all of the time/every time/every day",
    "never, rarely/less often, yearly/annually/once a year, a few times a year/several times a year, \
     less than monthly/less than once a month, monthly/once a month/monthly or less, \
     a few times a month/several times a month, less than once a week, weekly/once a week, \
     twice a week, a few times a week/several times a week, almost daily/daily or almost daily, \
     daily/once a day/every day, several times a day",
    "none/no/absent/normal, minimal/very mild, slight/mild/light, moderate, moderately severe, \
     severe/heavy, very severe, extreme/extremely severe/profound/critical",
    "terrible/awful, very poor/very bad, poor/bad, below average, \
     fair/average/ok/okay/neutral/acceptable/satisfactory/neither good nor bad/neither poor nor good, \
     above average, good, very good, excellent, outstanding",
    "none/not at all/nothing/none at all, very little, a little/little/a little bit/few/a few/to a small extent, \
     some/somewhat/to some extent, a moderate amount/a fair amount/to a moderate extent, quite a bit/quite a lot, \
     a lot/much/many/most/to a large extent/to a great extent, \
     very much/a great deal/to a very great extent, all/completely",
    "definitely not/definitely no, no, probably not/probably no, \
     maybe/perhaps/possibly/might or might not, probably/probably yes, yes, definitely/definitely yes",
    "no, sometimes/somewhat/partly, yes",
    "not true/never true, rarely true, somewhat true/sometimes true, often true, \
     certainly true/very true/very often true, always true",
    "lowest, very low, low, medium/middle, high, very high, highest",
    "beginner/novice/basic, intermediate, advanced, expert",
    "nie/niemals, fast nie/sehr selten, selten, gelegentlich, manchmal, oft/häufig, \
     sehr oft/sehr häufig, meistens, fast immer, immer",
    "stimme überhaupt nicht zu/stimme gar nicht zu/trifft überhaupt nicht zu/trifft gar nicht zu, \
     stimme nicht zu/trifft nicht zu, stimme eher nicht zu/trifft eher nicht zu, \
     teils teils/weder noch/neutral, stimme eher zu/trifft eher zu, stimme zu/trifft zu, \
     stimme voll zu/stimme voll und ganz zu/trifft voll zu/trifft voll und ganz zu",
    "sehr niedrig, niedrig/gering, mittel, hoch, sehr hoch",
    "jamais, presque jamais, rarement, parfois, souvent, très souvent, presque toujours, toujours",
    "pas du tout d accord, pas d accord, plutôt pas d accord, neutre/ni d accord ni pas d accord, \
     plutôt d accord, d accord, tout à fait d accord",
    "nunca, casi nunca, rara vez/raramente, a veces, a menudo/frecuentemente, casi siempre, siempre",
    "totalmente en desacuerdo, muy en desacuerdo, en desacuerdo, \
     neutral/ni de acuerdo ni en desacuerdo, de acuerdo, muy de acuerdo, totalmente de acuerdo",
    "muy bajo, bajo/faible, medio/moyen, alto/élevé, muy alto",
];
/// What may stand before or after the word that a scale grades, from the weakest to the strongest.
const DEGREES: &str = "not at all/not, not very/not so/not too/not really, \
     slightly/a little/a little bit/a bit/mildly/tend to, somewhat/rather/partly/partially, \
     moderately/fairly, quite/quite a bit/mostly, , very/strongly/much/very much/a lot/highly, \
     very strongly/extremely, completely/totally/entirely/definitely/absolutely";
/// The ends of scales as low/high. `disagree` beside `agree` would need no listing, but alone it does.
const POLES: &str = "disagree/agree dissatisfied/satisfied unsatisfied/satisfied unlikely/likely \
     unhappy/happy disapprove/approve oppose/support oppose/favor oppose/favour false/true low/high \
     lower/higher small/large small/big short/long short/tall less/more worse/better bad/good \
     poor/good weak/strong negative/positive easy/difficult easy/hard slow/fast light/heavy \
     young/old cold/hot decreased/increased liberal/conservative";
const MIDDLES: &str = "neutral/undecided/unsure/uncertain/not sure/indifferent/medium/med/mid/middle/\
     moderate/intermediate/average/normal/same/the same/about the same/no change/unchanged";
/// How a range may start or end, if it is open below or above.
const BELOW: &str = "under/below/less/fewer/up/younger";
const ABOVE: &str = "over/above/more/older/plus";
/// Words in a range that are no unit of measurement.
const LINKS: &str = "to/or/and/than/st/nd/rd/th";

/// The values from the lowest to the highest, if they are all on one scale.
pub(super) fn order<'a>(values: &[&'a Distinct]) -> Option<Vec<&'a Distinct>> {
    let sorted = |ranks: Vec<f64>| {
        let ranked = ranks.into_iter().zip(values).sorted_by(|a, b| a.0.total_cmp(&b.0));
        let ranked = ranked.collect_vec();
        ranked.is_sorted_by(|a, b| a.0 < b.0).then(|| ranked.iter().map(|own| *own.1).collect())
    };
    if let Some(numbers) = values.iter().map(|seen| seen.value.number()).collect() {
        return sorted(numbers);
    }
    let phrases = values.iter().map(|seen| phrase(seen)).collect_vec();
    (named(&phrases).find_map(sorted))
        .or_else(|| sorted(graded(&phrases)?))
        .or_else(|| sorted(numbered(values)?))
}

/// The order of two answers of one scale, if they do not say no and yes. Otherwise `Equal`.
pub(super) fn compare(a: &Distinct, b: &Distinct) -> Ordering {
    if !a.value.is_word() || !b.value.is_word() || by_meaning(&a.text, &b.text).is_ne() {
        return Ordering::Equal;
    }
    let phrases = [a, b].map(phrase);
    // Any other word beside a middle, as `abnormal` is beside `normal`, would pass for a pole.
    let words = phrases.iter().flat_map(|phrase| phrase.split(' '));
    let are_related = words.clone().contains(&"neutral") || !words.clone().all_unique();
    let ranks = named(&phrases).next().or_else(|| graded(&phrases).filter(|_| are_related));
    ranks.map_or(Ordering::Equal, |ranks| ranks[0].total_cmp(&ranks[1]))
}

/// Without digits and marks, `1 - Strongly agree` and `strongly_agree` are one phrase.
fn phrase(seen: &Distinct) -> String {
    let phrase = words(&seen.text).join(" ");
    let denied = phrase.strip_prefix("not ").and_then(|rest| rest.strip_suffix(" at all"));
    denied.map(|stem| format!("not at all {stem}")).unwrap_or(phrase)
}

/// Their ranks on each named scale that has them all.
fn named(phrases: &[String]) -> impl Iterator<Item = Vec<f64>> {
    NAMED.into_iter().filter_map(|scale| phrases.iter().map(|own| place(scale, own)).collect())
}

fn is_among(synonyms: &str, phrase: &str) -> bool {
    synonyms.split('/').any(|own| own == phrase)
}

fn place(scale: &str, phrase: &str) -> Option<f64> {
    scale.split(", ").position(|point| is_among(point, phrase)).map(|place| place as f64)
}

/// The ranks of degrees of one word, or of two opposites around a middle.
fn graded(phrases: &[String]) -> Option<Vec<f64>> {
    let parts = phrases.iter().map(|phrase| degree_and_stem(phrase)).collect::<Option<Vec<_>>>()?;
    let stems = parts.iter().map(|part| part.1).filter(|stem| !stem.is_empty()).unique();
    let mut poles = POLES.split(' ').filter_map(|pair| pair.split_once('/'));
    let is_lower = |low, high| is_negation(low, high) || poles.clone().contains(&(low, high));
    let low = match stems.collect_vec()[..] {
        [] => None,
        [only] => poles.any(|(low, _)| low == only).then_some(only),
        [a, b] if is_lower(a, b) => Some(a),
        [a, b] if is_lower(b, a) => Some(b),
        _ => return None,
    };
    // Beside `not at all difficult`, even a low pole is what the scale measures.
    let low = low.filter(|&low| !parts.contains(&(1.0, low)));
    let signed = |(degree, stem): (f64, &str)| if Some(stem) == low { -degree } else { degree };
    Some(parts.into_iter().map(signed).collect())
}

/// The degree, from 1 for `not at all`, and what it grades. A middle has the degree 0.
fn degree_and_stem(phrase: &str) -> Option<(f64, &str)> {
    match phrase {
        "" => return None,
        "none" => return Some((f64::NEG_INFINITY, "")),
        _ if is_among(MIDDLES, phrase) || phrase.starts_with("neither") => return Some((0.0, "")),
        _ => {}
    }
    let cuts = phrase.match_indices(' ').map(|(at, _)| (&phrase[..at], &phrase[at + 1..]));
    let splits = cuts.flat_map(|(a, b)| [(a, b), (b, a)]).chain([(phrase, ""), ("", phrase)]);
    let splits = splits.filter_map(|(degree, stem)| Some((place(DEGREES, degree)? + 1.0, stem)));
    splits.min_by_key(|(_, stem)| stem.len())
}

/// An answer such as `3`, `5-9 years`, `under 18` or `65+`.
struct Range {
    ends: [f64; 2],
    /// −1 if it is open below, and 1 if above.
    opening: f64,
    unit: String,
}

impl Range {
    fn of(seen: &Distinct) -> Option<Self> {
        let point = |number| Self { ends: [number; 2], opening: 0.0, unit: String::new() };
        let (text, mut words) = (folded(&seen.text), words(&seen.text));
        match (seen.value.number(), &*text) {
            (Some(number), _) => return Some(point(number)),
            (_, "none" | "never") => return Some(point(0.0)),
            _ if is_list(&text) || text.starts_with(['-', '−']) || evades(seen) => return None,
            _ => {}
        }
        let digits = text.split(|sign: char| !sign.is_ascii_digit() && !".,".contains(sign));
        let numbers = digits.filter(|part| part.contains(|sign: char| sign.is_ascii_digit()));
        let numbers = numbers.map(|part| part.replace(',', "").parse().ok());
        let ends = match numbers.collect::<Option<Vec<f64>>>()?[..] {
            [only] => [only; 2],
            [low, high] if low < high => [low, high],
            _ => return None,
        };
        let has = |list, signs: &[char]| {
            f64::from(text.contains(signs) || words.iter().any(|word| is_among(list, word)))
        };
        let opening = has(ABOVE, &['>', '≥', '+']) - has(BELOW, &['<', '≤']);
        // A word before the number makes it a name, as in `site 3`.
        let first = words.first().filter(|_| text.starts_with(char::is_alphabetic));
        if first.is_some_and(|word| !is_among(BELOW, word) && !is_among(ABOVE, word)) {
            return None;
        }
        words.retain(|word| [BELOW, ABOVE, LINKS].iter().all(|list| !is_among(list, word)));
        let unit = words.iter().map(|word| word.trim_end_matches('s')).dedup().join(" ");
        Some(Self { ends, opening, unit })
    }
}

/// The ranks of ranges in one unit that do not overlap, or of points of which some have a label.
fn numbered(values: &[&Distinct]) -> Option<Vec<f64>> {
    let ranges: Vec<Range> = values.iter().map(|seen| Range::of(seen)).collect::<Option<_>>()?;
    let key = |own: &Range| (own.ends[0], own.opening, own.ends[1]);
    let rank = |own: &Range| ranges.iter().filter(|other| key(other) < key(own)).count();
    let rising = ranges.iter().sorted_by_key(|own| rank(own)).collect_vec();
    let has_one_unit = ranges.iter().map(|own| &own.unit).filter(|own| !own.is_empty()).all_equal();
    let is_labelled = values.iter().any(|seen| !seen.value.is_word())
        && rising.is_sorted_by(|a, b| a.ends[1] + 1.0 == b.ends[0]);
    (is_labelled || has_one_unit && rising.is_sorted_by(|a, b| a.ends[1] <= b.ends[0]))
        .then(|| ranges.iter().map(|own| rank(own) as f64).collect())
}
