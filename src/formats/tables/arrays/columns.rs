//! Finds the states of an array whose columns have values of their own, as a text table's do.

use super::encoded::{ColumnUse, Encoded};
use crate::formats::tables::spelling;
use crate::formats::tables::value::{BadColumn, Distinct};
use crate::machine::Unit;
use crate::{Error, Message, Result, UNKNOWN, message};

/// The state for each code of each unit, as runs of one. With `categorical`, which says which units
/// must be so, spellings are inferred first.
pub(super) fn spelled(
    encoded: &Encoded,
    uses: &[ColumnUse],
    sources: &[Option<usize>],
    units: &mut [Unit],
    categorical: Option<&[bool]>,
    notes: &mut Vec<Message>,
) -> Result<Vec<(usize, [u8; 256])>> {
    let values_at =
        |source: &Option<usize>| match source.filter(|&place| uses[place] == ColumnUse::Values) {
            Some(place) => values(encoded, place, uses.len()),
            None => Vec::new(),
        };
    let values: Vec<Vec<Distinct>> = sources.iter().map(values_at).collect();
    let values: Vec<&[Distinct]> = values.iter().map(Vec::as_slice).collect();
    let blame = |BadColumn { column, line, cause }| {
        let column = sources[column].unwrap_or_default() + 1;
        Error::invalid(message![format!("row {line}: column \"{column}\" "), cause])
    };
    if let Some(categorical) = categorical {
        spelling::infer(units, &values, categorical, notes).map_err(blame)?;
    }
    let columns: Vec<_> = units.iter().map(|unit| &unit.spelling).zip(values).collect();
    spelling::translate(&columns).map_err(blame)?;
    let lookup = |(source, (own, values)): (&Option<usize>, (_, &[Distinct]))| {
        let state = |level| match source.map(|place| uses[place]) {
            Some(ColumnUse::Cut(on)) => Some(u8::from(level >= on)),
            _ => spelling::state_of(
                own,
                values.iter().find(|seen| seen.value.number() == Some(level))?,
            ),
        };
        (1, encoded.lookup(|level| state(level).unwrap_or(UNKNOWN)))
    };
    Ok(sources.iter().zip(columns).map(lookup).collect())
}

/// A column's different numbers, in the order of its rows.
fn values(encoded: &Encoded, place: usize, width: usize) -> Vec<Distinct> {
    let (mut counts, mut firsts) = ([0; 256], Vec::new());
    for (row, &code) in encoded.codes[place..].iter().step_by(width).enumerate() {
        if counts[usize::from(code)] == 0 {
            firsts.push((usize::from(code), row + 1));
        }
        counts[usize::from(code)] += 1;
    }
    let known = firsts.into_iter().filter(|&(code, _)| !encoded.levels[code].is_nan());
    known
        .map(|(code, row)| Distinct {
            count: counts[code],
            ..Distinct::number(encoded.levels[code], row)
        })
        .collect()
}
