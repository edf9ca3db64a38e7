//! Finds the states of an array whose columns have values of their own, as a text table's do.

use super::encoded::Encoded;
use crate::formats::tables::TableReader;
use crate::formats::tables::decoder::{self, Decoder, UnitValues};
use crate::formats::tables::matching::{Matched, UnitSource};
use crate::formats::tables::value::{BadColumn, Distinct};
use crate::machine::Unit;
use crate::{Error, Result, UNKNOWN, message};
use itertools::Itertools;

/// The state for each code of each unit, as runs of one.
pub(super) fn decoded(
    encoded: &Encoded,
    matched: &mut Matched,
    reader: &mut TableReader,
) -> Result<Vec<(usize, [u8; 256])>> {
    let sources = matched.sources.clone();
    let of_unit = |(unit, source): (&Unit, &UnitSource)| {
        let place = source.column().filter(|_| !unit.kind().is_numeric());
        place.map_or(Vec::new(), |place| values(encoded, place))
    };
    let values = matched.units.iter().zip(&sources).map(of_unit).collect_vec();
    let blame = |bad| blame(&sources, bad);
    let values = &values.iter().map(Vec::as_slice).collect_vec();
    let columns = UnitValues {
        values,
        rows: encoded.rows(),
        has_header: false,
        is_array: true,
        blame: &blame,
    };
    let lookup = |(decoder, values): (Decoder, &&[Distinct])| {
        let state = |level| match decoder.cut {
            Some(cut) => Some(u8::from(level >= cut.on)),
            None => {
                decoder.state_of(values.iter().find(|seen| seen.value.number() == Some(level))?)
            }
        };
        (1, encoded.lookup(|level| state(level).unwrap_or(UNKNOWN)))
    };
    Ok(decoder::decoders(matched, &columns, reader)?.into_iter().zip(values).map(lookup).collect())
}

/// Names the row and the column.
pub(super) fn blame(sources: &[UnitSource], BadColumn { column, line, cause }: BadColumn) -> Error {
    let column = sources[column].column().unwrap_or_default() + 1;
    Error::invalid(message![format!("row {line}: column \"{column}\" "), cause])
}

/// A column's different numbers, in the order of its rows.
fn values(encoded: &Encoded, place: usize) -> Vec<Distinct> {
    let (mut counts, mut firsts) = ([0; 256], Vec::new());
    for (row, &code) in encoded.codes[place..].iter().step_by(encoded.width).enumerate() {
        if counts[usize::from(code)] == 0 {
            firsts.push((usize::from(code), row + 1));
        }
        counts[usize::from(code)] += 1;
    }
    let known = firsts.into_iter().filter(|&(code, _)| !encoded.levels[code].is_nan());
    known
        .map(|(code, row)| Distinct {
            count: counts[code],
            ..encoded.distinct(encoded.levels[code], row)
        })
        .collect()
}
