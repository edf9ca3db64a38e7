//! Finds the states of an array whose columns have values of their own, as a text table's do.

use super::coded::{Coded, Use};
use crate::formats::tables::spelling;
use crate::formats::tables::value::{Misfit, Seen};
use crate::machine::Unit;
use crate::{Error, Message, Result, UNKNOWN, message};

/// A lookup for each unit. Spellings are inferred if there are `categorical` flags to go by.
pub(super) fn spelled(
    coded: &Coded,
    uses: &[Use],
    sources: &[Option<usize>],
    units: &mut [Unit],
    categorical: Option<&[bool]>,
    notes: &mut Vec<Message>,
) -> Result<Vec<(usize, [u8; 256])>> {
    let values_at =
        |source: &Option<usize>| match source.filter(|&place| uses[place] == Use::Values) {
            Some(place) => values(coded, place, uses.len()),
            None => Vec::new(),
        };
    let values: Vec<Vec<Seen>> = sources.iter().map(values_at).collect();
    let values: Vec<&[Seen]> = values.iter().map(Vec::as_slice).collect();
    let blame = |Misfit { column, line, cause }| {
        let column = sources[column].unwrap_or_default() + 1;
        Error::invalid(message![format!("row {line}: column \"{column}\" "), cause])
    };
    if let Some(categorical) = categorical {
        spelling::infer(units, &values, categorical, notes).map_err(blame)?;
    }
    let columns: Vec<_> = units.iter().map(|unit| &unit.spelling).zip(values).collect();
    spelling::translate(&columns).map_err(blame)?;
    let lookup = |(source, (own, values)): (&Option<usize>, (_, &[Seen]))| {
        let state = |level| match source.map(|place| uses[place]) {
            Some(Use::Cut(on)) => Some(u8::from(level >= on)),
            _ => spelling::state_of(
                own,
                values.iter().find(|seen| seen.value.number() == Some(level))?,
            ),
        };
        (1, coded.lookup(|level| state(level).unwrap_or(UNKNOWN)))
    };
    Ok(sources.iter().zip(columns).map(lookup).collect())
}

/// A column's different numbers, in the order of its rows.
fn values(coded: &Coded, place: usize, width: usize) -> Vec<Seen> {
    let (mut counts, mut firsts) = ([0; 256], Vec::new());
    for (row, &code) in coded.codes[place..].iter().step_by(width).enumerate() {
        if counts[usize::from(code)] == 0 {
            firsts.push((usize::from(code), row + 1));
        }
        counts[usize::from(code)] += 1;
    }
    let known = firsts.into_iter().filter(|&(code, _)| !coded.levels[code].is_nan());
    known
        .map(|(code, row)| Seen { count: counts[code], ..Seen::number(coded.levels[code], row) })
        .collect()
}
