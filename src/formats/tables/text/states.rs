//! Checks that each column of a text table can be read as its unit's states.

use super::form::Blank;
use super::grid::Grid;
use super::layout::Layout;
use crate::formats::number::Points;
use crate::formats::tables::matching::{Matched, Source};
use crate::formats::tables::spelling;
use crate::formats::tables::value::{Misfit, Seen, Value};
use crate::formats::tables::{listed, quoted};
use crate::machine::Unit;
use crate::{Message, Result, Setting, Table, message};

/// Checks each column against its unit's spelling, which is inferred first unless `given`.
pub(super) fn spell(
    grid: &Grid,
    layout: &Layout,
    matched: &mut Matched,
    threshold: Option<f64>,
    given: bool,
    notes: &mut Vec<Message>,
) -> Result<Vec<Blank>> {
    let Matched { units, sources, categorical, .. } = matched;
    let (mut columns, mut thresholded) = (Vec::new(), Vec::new());
    for (source, &categorical) in sources.iter().zip(&*categorical) {
        let values = source.column().map_or(&[][..], |place| &grid.values[place]);
        let words = values.iter().filter(|seen| seen.value.is_word()).count();
        let measured = threshold.is_some() && !categorical && words < values.len();
        if let Some(place) = source.column().filter(|_| measured) {
            check_measurements(grid, layout, place)?;
        }
        columns.push(if measured { &[] } else { values });
        thresholded.push(measured);
    }
    let blame = |misfit: Misfit| {
        let place = sources[misfit.column].column().unwrap_or_default();
        grid.blame(place, misfit.line, misfit.cause)
    };
    if !given {
        spelling::infer(units, &columns, categorical, notes).map_err(blame)?;
    }
    let spelled: Vec<_> = units.iter().map(|unit| &unit.spelling).zip(columns).collect();
    let words = spelling::translate(&spelled).map_err(blame)?;
    for (source, (_, values)) in sources.iter().zip(spelled) {
        if let Some((place, last)) = source.column().zip(values.last())
            && grid.columns[place].overflowed()
        {
            let cause = "writes its values in too many ways; spell each state in one way";
            return Err(grid.blame(place, last.line, cause));
        }
    }
    let blank = |((&source, words), thresholded)| Blank { source, words, thresholded };
    Ok(sources.iter().zip(words).zip(thresholded).map(blank).collect())
}

fn check_measurements(grid: &Grid, layout: &Layout, place: usize) -> Result<()> {
    let mut points = Points::default();
    for seen in &grid.values[place] {
        if seen.value.is_word() {
            let cause = message![
                format!(
                    "holds {}, which is not a plain number to compare with ",
                    quoted(&seen.text)
                ),
                Setting::Threshold,
                "; correct it, or write NA if it is missing"
            ];
            return Err(grid.blame(place, seen.line, cause));
        }
        points.see(seen.line, &seen.text);
    }
    match points.doubt().filter(|_| layout.has_decimal_comma()) {
        Some((line, cause)) => Err(grid.blame(place, line, &cause)),
        None => Ok(()),
    }
}

/// Bytes of another encoding all become one character, which would merge different words.
pub(super) fn check_encoding(grid: &Grid, layout: &Layout, matched: &Matched) -> Result<()> {
    let garbled = |text: &str| text.contains(char::REPLACEMENT_CHARACTER);
    let blame =
        |place, line| grid.blame(place, line, "is not UTF-8; save the table as CSV in UTF-8");
    for place in matched.sources.iter().filter_map(|source| source.column()) {
        if let Some(seen) = grid.values[place].iter().find(|seen| garbled(&seen.text)) {
            return Err(blame(place, seen.line));
        }
    }
    // A garbled name may be why a unit found no column.
    let matters =
        |place| !matched.absent.is_empty() || matched.sources.contains(&Source::Column(place));
    match (0..grid.columns.len()).find(|&place| garbled(&grid.name(place)) && matters(place)) {
        Some(place) => Err(blame(place, layout.first_line)),
        None => Ok(()),
    }
}

/// Notes inferred states that may not be what the user meant.
pub(super) fn note_doubts(
    values: &[Vec<Seen>],
    sources: &[Source],
    table: &Table,
    notes: &mut Vec<Message>,
) {
    // A number and a word can be two states, or a constant column with a slip in it.
    let is_word = |unit: &Unit, state| Value::of(unit.spelling.word(state)).is_word();
    let odd: Vec<&Unit> = table
        .columns()
        .iter()
        .filter(|unit| unit.state_count() == 2 && is_word(unit, 0) != is_word(unit, 1))
        .collect();
    if let Some(first) = odd.first() {
        let (names, words) =
            (listed(odd.iter().map(|unit| &unit.name)), listed(first.spelling.words()));
        notes.push(
            format!("Took a number and a word ({words}) as the two states of {names}.").into(),
        );
    }
    let mut places = sources.iter().filter_map(|source| source.column());
    if places.all(|place| values[place].len() < 2) && table.has_gaps() {
        notes.push(
            "No column has two values. Empty cells count as missing; if they mean off, write that."
                .into(),
        );
    }
}
