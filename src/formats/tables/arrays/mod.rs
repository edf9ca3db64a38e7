//! Turns an array of numbers, from an idx, `.npy` or `.npz` file, into a table.

mod coded;
mod columns;
mod idx;
mod shape;

use super::matching::Matched;
use super::selection::{Content, Selection};
use super::{Reading, TableOptions, listed, rewrite_rows};
use crate::formats::input::Input;
use crate::formats::numpy::{ARRAY_MAGIC, Archive, Array};
use crate::table::Cells;
use crate::{Error, Machine, Message, Result, Table, UNKNOWN};
use coded::{Coded, Use};
use shape::Shape;

pub(super) fn is_at(input: &Input) -> bool {
    idx::is_at(input) || Archive::is_at(input) || input.magic().starts_with(ARRAY_MAGIC)
}

pub(super) fn read(
    input: &Input,
    options: &TableOptions,
    machine: Option<&Machine>,
) -> Result<Reading> {
    let mut notes = Vec::new();
    let mut archive = Archive::is_at(input).then(|| Archive::open(input)).transpose()?;
    let array = match &mut archive {
        Some(archive) => {
            let name = data_array(archive, &mut notes)?;
            archive.array(&name)?
        }
        None if idx::is_at(input) => idx::open(input)?,
        None => Array::open(input, input.bytes()?)?,
    };
    from_array(array, false, options, machine, notes)
}

/// If `known_grey`, the numbers are grey levels whatever they look like.
pub(super) fn from_array(
    array: Array,
    known_grey: bool,
    options: &TableOptions,
    machine: Option<&Machine>,
    mut notes: Vec<Message>,
) -> Result<Reading> {
    let shape = Shape::of(&array, options.transpose, machine)?;
    let array = array.holding(shape.width)?;
    let columns = (1..=shape.width).map(|number| (number.to_string(), Content::Values));
    let selection = Selection::new(columns, false, options)?;
    let Matched { mut units, sources, absent, categorical } =
        Matched::new(&selection, machine, &mut notes)?;
    let sources: Vec<Option<usize>> = sources.iter().map(|source| source.column()).collect();
    let mut uses = vec![Use::None; shape.width];
    for (source, &categorical) in sources.iter().zip(&categorical) {
        let cut = options.threshold.filter(|_| !categorical);
        source.iter().for_each(|&place| uses[place] = cut.map_or(Use::Values, Use::Cut));
    }
    let may_be_grey = array.holds_bytes() || shape.image.is_some();
    let coded = Coded::read(array, &shape, &uses, selection.weights())?;

    let all_binary = !categorical.contains(&true);
    let (cells, lookups) = if known_grey {
        if !all_binary || sources.contains(&None) || selection.weights().is_some() {
            return Err(Error::invalid(
                "probabilities need a column for each unit, units of two states, and no column of weights",
            ));
        }
        (Cells::Grey, vec![(units.len(), coded.lookup(|level| level as u8))])
    } else if all_binary && coded.is_switched(options.threshold, may_be_grey) {
        let on = options.threshold.unwrap_or(255.0);
        (Cells::States, vec![(units.len(), coded.lookup(|level| u8::from(level >= on)))])
    } else if all_binary && coded.values.len() <= 2 {
        (Cells::States, coded.spelled(&mut units, machine.is_some())?)
    } else if all_binary && (shape.image.is_some() || may_be_grey && coded.spans_greys()) {
        coded.check_grey(!sources.contains(&None))?;
        notes.push("Read each grey level over 255 as the probability of being on.".into());
        (Cells::Grey, vec![(units.len(), coded.lookup(|level| level as u8))])
    } else {
        let asked = machine.is_none().then_some(&categorical[..]);
        (Cells::States, columns::spelled(&coded, &uses, &sources, &mut units, asked, &mut notes)?)
    };
    let lookups: Vec<&[u8; 256]> =
        lookups.iter().flat_map(|(count, lookup)| std::iter::repeat_n(lookup, *count)).collect();
    let rows = rewrite_rows(coded.codes, shape.width, units.len(), |codes, row| {
        for ((cell, source), lookup) in row.iter_mut().zip(&sources).zip(&lookups) {
            *cell = source.map_or(UNKNOWN, |place| lookup[usize::from(codes[place])]);
        }
    })?;
    let mut table = Table::new(units, rows, cells)?;
    table.image = shape.image.filter(|_| sources.len() == shape.width && all_binary);
    if selection.weights().is_some() {
        table = table.weighted(coded.weights)?;
    }
    Ok(Reading::new(table, notes, absent))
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
