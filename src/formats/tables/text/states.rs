//! Checks that each column of a text table can be read as its unit's states.

use super::grid::Grid;
use super::template::UnitColumn;

use crate::formats::number::ThousandsCheck;
use crate::formats::tables::matching::{Matched, UnitSource};
use crate::formats::tables::spelling;
use crate::formats::tables::value::{BadColumn, Distinct, Value};
use crate::formats::tables::{TableReader, listed, quoted};
use crate::machine::Unit;
use crate::{Message, Result, Setting, Table, message};

/// Checks each column against its unit's spelling, which is inferred first if no machine gives it.
pub(super) fn spell(
    grid: &Grid,
    matched: &mut Matched,
    reader: &mut TableReader,
) -> Result<Vec<UnitColumn>> {
    let Matched { units, sources, categorical, .. } = matched;
    let (mut columns, mut thresholded) = (Vec::new(), Vec::new());
    for (source, &categorical) in sources.iter().zip(&*categorical) {
        let values = source.column().map_or(&[][..], |place| &grid.values[place]);
        let words = values.iter().filter(|seen| seen.value.is_word()).count();
        let measured = reader.options.threshold.is_some() && !categorical && words < values.len();
        if let Some(place) = source.column().filter(|_| measured) {
            check_measurements(grid, place)?;
        }
        columns.push(if measured { &[] } else { values });
        thresholded.push(measured);
    }
    let blame = |misfit: BadColumn| {
        let place = sources[misfit.column].column().unwrap_or_default();
        grid.blame(place, misfit.line, misfit.cause)
    };
    if reader.machine.is_none() {
        spelling::infer(units, &columns, categorical, &mut reader.notes).map_err(blame)?;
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
    let column = |((&source, words), thresholded)| UnitColumn { source, words, thresholded };
    Ok(sources.iter().zip(words).zip(thresholded).map(column).collect())
}

fn check_measurements(grid: &Grid, place: usize) -> Result<()> {
    let mut points = ThousandsCheck::default();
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
    grid.check_thousands(place, points)
}

/// Bytes that are not UTF-8 all decode to U+FFFD, which would merge different words.
pub(super) fn check_encoding(grid: &Grid, matched: &Matched) -> Result<()> {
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
        |place| !matched.absent.is_empty() || matched.sources.contains(&UnitSource::Column(place));
    match (0..grid.columns.len()).find(|&place| garbled(&grid.name(place)) && matters(place)) {
        Some(place) => Err(blame(place, grid.layout.first_line)),
        None => Ok(()),
    }
}

/// Notes inferred states that may not be what the user meant.
pub(super) fn note_doubts(
    values: &[Vec<Distinct>],
    sources: &[UnitSource],
    table: &Table,
    notes: &mut Vec<Message>,
) {
    // A number and a word can be two states, or a constant column with a slip in it.
    let is_word = |unit: &Unit, state| Value::of(unit.spelling.word(state)).is_word();
    let is_mixed = |unit: &&Unit| unit.state_count() == 2 && is_word(unit, 0) != is_word(unit, 1);
    let odd: Vec<&Unit> = table.columns().iter().filter(is_mixed).collect();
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
