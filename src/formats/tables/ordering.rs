//! Decides which columns of three or more values are ordered units, and what levels they have.

use super::polarity::words;
use super::value::{Distinct, RawColumn, Value};
use super::{as_argument, codes, listed, quoted, scales};
use crate::machine::Spelling;
use crate::{Message, Setting, message};
use itertools::Itertools;

/// The last word of a name that says that a column's numbers are only codes.
const CODE_NAMES: [&str; 7] = ["code", "id", "zip", "zipcode", "postcode", "plz", "fips"];
/// The last word of a name whose numbers are usually codes.
const NOMINAL_NAMES: &str = "race ethnicity religion region country state county city district \
     nationality language marital occupation industry party site school hospital colour color \
     species brand type category";
/// Beside a level in fewer than one cell in this many, chance may well have left one out.
const RARE_ONE_IN: usize = 10;

/// The spelling of each column that is ordered.
pub(super) fn spellings(columns: &[RawColumn], notes: &mut Vec<Message>) -> Vec<Option<Spelling>> {
    let is_open = |column: &RawColumn| column.values.len() > 2 && !column.categorical;
    let levels = |column| is_open(column).then(|| levels(column))?;
    let levels: Vec<Option<Vec<&Distinct>>> = columns.iter().map(levels).collect();
    let spell =
        |levels: &[&Distinct]| Spelling::ordered(levels.iter().map(|seen| seen.word())).ok();
    let mut spellings = levels.iter().map(|levels| spell(levels.as_ref()?)).collect_vec();
    let shared = spellings.iter().flatten().counts().into_iter().filter(|&(_, count)| count > 1);
    let usual = shared.max_by_key(|&(own, count)| (count, own.words().len(), own.words()));
    let usual = usual.map(|(spelling, _)| spelling.clone());

    let (mut completed, mut coded, mut nominal) = (Vec::new(), Vec::new(), Vec::new());
    let mut spoiled = Vec::new();
    for (column, levels, spelling) in itertools::izip!(columns, &levels, &mut spellings) {
        match levels {
            Some(levels) if usual.as_ref().is_some_and(|usual| skips_by_chance(levels, usual)) => {
                completed.push(column.name);
                spelling.clone_from(&usual);
            }
            Some(_) if has_numbers_and_name(column, NOMINAL_NAMES.split(' ')) => {
                nominal.push(column.name);
            }
            None if is_open(column) && are_codes(column) => coded.push(column.name),
            None if is_open(column) => {
                spoiled.extend(off_scale(column).map(|seen| (column.name, seen)));
            }
            _ => {}
        }
    }
    if let Some(usual) = usual.filter(|_| !completed.is_empty()) {
        let (names, levels) = (listed(completed), listed(usual.words()));
        notes.push(format!("Gave {names} the levels {levels}, as other columns have.").into());
    }
    if !coded.is_empty() {
        let took = format!("Took the numbers in {} as codes; ", listed(coded));
        notes.push(message![took, Setting::Levels, " gives them an order."]);
    }
    if !nominal.is_empty() {
        let took = format!("Took {} as ordered; if the numbers are codes, give ", listed(&nominal));
        let names = nominal.into_iter().map(as_argument).join(",");
        notes.push(message![took, Setting::Categorical.with(names), "."]);
    }
    if let Some((_, seen)) = spoiled.first() {
        let names = listed(spoiled.iter().map(|(name, _)| name));
        let left = format!("Left {names} unordered, for answers such as {}; ", quoted(&seen.text));
        notes.push(message![left, codes::give_missing(seen), "."]);
    }
    spellings
}

fn levels<'a>(column: &RawColumn<'a>) -> Option<Vec<&'a Distinct>> {
    scales::order(&column.values.iter().collect_vec()).filter(|_| !are_codes(column))
}

fn are_codes(column: &RawColumn) -> bool {
    has_numbers_and_name(column, CODE_NAMES.into_iter())
}

fn has_numbers_and_name<'a>(column: &RawColumn, mut ends: impl Iterator<Item = &'a str>) -> bool {
    // A longer name is a question, which may end in any word.
    let words = words(column.name);
    words.len() <= 2
        && words.last().is_some_and(|last| ends.any(|end| end == last))
        && column.values.iter().all(|seen| !seen.value.is_word())
}

/// An answer such as `Don't know`, without whose like the column would be a scale.
fn off_scale<'a>(column: &RawColumn<'a>) -> Option<&'a Distinct> {
    let (evasions, answers): (Vec<_>, Vec<_>) =
        column.values.iter().partition(|seen| codes::evades(seen));
    evasions.first().copied().filter(|_| answers.len() > 2 && scales::order(&answers).is_some())
}

/// Whether the levels are a scale's, less a few that each lie beside a rare one.
fn skips_by_chance(levels: &[&Distinct], scale: &Spelling) -> bool {
    let (cells, size) = (levels.iter().map(|seen| seen.count).sum(), scale.words().len());
    if levels.len() >= size || 3 * levels.len() < 2 * size {
        return false;
    }
    let count = |word: &String| {
        levels.iter().find(|seen| seen.value == Value::of(word)).map_or(0, |seen| seen.count)
    };
    let counts = scale.words().iter().map(count).collect_vec();
    let is_explained = |place: usize| {
        let around = &counts[place.saturating_sub(1)..size.min(place + 2)];
        around.iter().any(|&count| count > 0 && count * RARE_ONE_IN < cells)
    };
    counts.iter().sum::<usize>() == cells
        && counts.iter().positions(|&own| own == 0).all(is_explained)
}
