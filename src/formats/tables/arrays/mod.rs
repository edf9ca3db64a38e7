//! Turns an array of numbers, from an idx, `.npy` or `.npz` file, into a table.

mod columns;
mod encoded;
mod idx;
mod shape;

use super::matching::Matched;
use super::selection::ColumnKind;
use super::{Reading, TableReader, listed, recode};
use crate::formats::input::InputFile;
use crate::formats::numpy::{ARRAY_MAGIC, Archive, Array};
use crate::table::Cells;
use crate::{Error, Message, Result, Table};
use encoded::{ColumnUse, Encoded};
use shape::ArrayShape;
use std::iter::repeat_n;

pub(super) fn is_at(input: &InputFile) -> bool {
    idx::is_at(input) || Archive::is_at(input) || input.magic().starts_with(ARRAY_MAGIC)
}

pub(super) fn read(input: &InputFile, mut reader: TableReader) -> Result<Reading> {
    let mut archive = Archive::is_at(input).then(|| Archive::open(input)).transpose()?;
    let array = match &mut archive {
        Some(archive) => {
            let name = data_array(archive, &mut reader.notes)?;
            archive.array(&name)?
        }
        None if idx::is_at(input) => idx::open(input)?,
        None => Array::open(input, input.bytes()?)?,
    };
    from_array(array, false, reader)
}

/// If `known_grey`, the numbers are grey levels whatever they look like.
pub(super) fn from_array(
    array: Array,
    known_grey: bool,
    mut reader: TableReader,
) -> Result<Reading> {
    let TableReader { options, machine, .. } = reader;
    let shape = ArrayShape::of(&array, options.transpose, machine)?;
    let array = array.prefetch(shape.width)?;
    let columns = (1..=shape.width).map(|number| (number.to_string(), ColumnKind::Values));
    let Matched { mut units, sources, absent, categorical, weights } =
        reader.match_columns(columns, false)?;
    let sources: Vec<Option<usize>> = sources.iter().map(|source| source.column()).collect();
    let mut uses = vec![ColumnUse::None; shape.width];
    for (source, &categorical) in sources.iter().zip(&categorical) {
        let cut = options.threshold.filter(|_| !categorical);
        source
            .iter()
            .for_each(|&place| uses[place] = cut.map_or(ColumnUse::Values, ColumnUse::Cut));
    }
    let may_be_grey = array.holds_bytes() || shape.image.is_some();
    let encoded = Encoded::read(array, &shape, &uses, weights)?;

    let all_binary = !categorical.contains(&true);
    let (cells, lookups) = if known_grey {
        if !all_binary || sources.contains(&None) || weights.is_some() {
            let rule = "probabilities need a column for each unit, units of two states, and no \
                        column of weights";
            return Err(Error::invalid(rule));
        }
        (Cells::Grey, vec![(units.len(), encoded.lookup(|level| level as u8))])
    } else if all_binary && encoded.is_thresholded(options.threshold, may_be_grey) {
        let on = options.threshold.unwrap_or(255.0);
        (Cells::States, vec![(units.len(), encoded.lookup(|level| u8::from(level >= on)))])
    } else if all_binary && encoded.values.len() <= 2 {
        (Cells::States, encoded.spelled(&mut units, machine.is_some())?)
    } else if all_binary && (shape.image.is_some() || may_be_grey && encoded.spans_greys()) {
        encoded.check_grey(!sources.contains(&None))?;
        reader.note("Read each grey level over 255 as the probability of being on.");
        (Cells::Grey, vec![(units.len(), encoded.lookup(|level| level as u8))])
    } else {
        let asked = machine.is_none().then_some(&categorical[..]);
        let notes = &mut reader.notes;
        (Cells::States, columns::spelled(&encoded, &uses, &sources, &mut units, asked, notes)?)
    };
    let states = lookups.iter().flat_map(|(count, states)| repeat_n(&states[..], *count));
    let lookups = sources.iter().zip(states).map(|(&source, states)| Some((source?, states)));
    let rows = recode(encoded.codes, shape.width, &lookups.collect::<Vec<_>>())?;
    let mut table = Table::new(units, rows, cells)?;
    table.image = shape.image.filter(|_| sources.len() == shape.width && all_binary);
    if weights.is_some() {
        table = table.weighted(encoded.weights)?;
    }
    Ok(reader.finish(table, absent))
}

/// The only array, or the only one with rows and columns.
fn data_array(archive: &mut Archive, notes: &mut Vec<Message>) -> Result<String> {
    let names = archive.names.clone();
    if let [only] = &names[..] {
        return Ok(only.clone());
    }
    if archive.has("visible_bias") {
        return Err(Error::invalid("this archive is a machine, not a table of data"));
    }
    let is_table = |name: &&String| archive.array(name).is_ok_and(|array| array.shape().len() > 1);
    let [name] = names.iter().filter(is_table).collect::<Vec<_>>()[..] else {
        return Err(Error::invalid(format!(
            "the archive holds the arrays {}; save the one with the data by itself",
            listed(&names)
        )));
    };
    notes.push(format!("Read the array {name:?}, the only one with rows and columns.").into());
    Ok(name.clone())
}
