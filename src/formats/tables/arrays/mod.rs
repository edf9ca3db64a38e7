//! Turns an array of numbers, from an idx, NumPy, scipy or MATLAB file, into a table.

mod choice;
mod columns;
mod encoded;
mod idx;
mod matlab;
mod shape;
mod sparse;

use super::numbers::Numbers;
use super::selection::ColumnKind;
use super::value::BadColumn;
use super::weights::{Patterns, RowWeights};
use super::{Reading, TableReader, give_real, give_threshold, recode};
use crate::formats::input::InputFile;
use crate::formats::numpy::{ARRAY_MAGIC, Archive, Array};
use crate::formats::wording::leave_out;
use crate::table::Cells;
use crate::{Error, Result, Setting, Table, message};
use choice::{Candidate, choose};
use encoded::{ColumnUse, Encoded};
use shape::ArrayShape;
use std::iter::repeat_n;

pub(super) fn is_at(input: &InputFile) -> bool {
    let is_numpy = Archive::is_at(input) || input.magic().starts_with(ARRAY_MAGIC);
    is_numpy || idx::is_at(input) || matlab::is_at(input)
}

pub(super) fn read(input: &InputFile, mut reader: TableReader) -> Result<Reading> {
    let mut archive = Archive::is_at(input).then(|| Archive::open(input)).transpose()?;
    let array = match &mut archive {
        Some(archive) if !sparse::is_in(archive) => {
            let name = data_array(archive, &mut reader)?;
            archive.array(&name)?
        }
        None if matlab::is_at(input) => matlab::open(input, &mut reader)?,
        _ if reader.options.sheet.is_some() => {
            return Err(Error::invalid(leave_out("the file holds one array", Setting::Sheet)));
        }
        Some(archive) => sparse::open(input, archive)?,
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
    let shape = ArrayShape::of(&array, options, machine)?;
    let array = array.prefetch(shape.width)?;
    let columns = (1..=shape.width).map(|number| (number.to_string(), ColumnKind::Values));
    let mut matched = reader.match_columns(columns, false, |_| true)?;
    let sources: Vec<Option<usize>> =
        matched.sources.iter().map(|source| source.column()).collect();
    let cuts: Vec<Option<f64>> = matched.rules.iter().map(|rule| Some(rule.cut?.on)).collect();
    let mut uses = vec![ColumnUse::None; shape.width];
    for (source, cut) in sources.iter().zip(&cuts) {
        source
            .iter()
            .for_each(|&place| uses[place] = cut.map_or(ColumnUse::Values, ColumnUse::Cut));
    }
    let mut numbers = Numbers::new(&matched.units);
    for (own, &unit) in numbers.units.iter().enumerate() {
        sources[unit].inspect(|&place| uses[place] = ColumnUse::Numbers(own));
    }
    let (may_be_grey, weights) = (array.holds_bytes() || shape.image.is_some(), matched.weights);
    let mut encoded = Encoded::read(array, &shape, &uses, weights, &mut numbers, &reader)?;
    numbers
        .check(&matched.units, shape.image.is_some(), &reader)
        .map_err(|bad| columns::blame(&matched.sources, BadColumn { line: bad.line + 1, ..bad }))?;

    let has_tables = matched.rules.iter().any(|rule| rule.categorical);
    let all_binary = !has_tables && numbers.units.is_empty();
    let all_alike =
        all_binary && options.levels.is_empty() && cuts.iter().all(|cut| *cut == cuts[0]);
    let for_all = |lookup| vec![(cuts.len(), lookup)];
    let (cells, lookups) = if known_grey {
        if !all_binary || sources.contains(&None) || weights.is_some() {
            let rule = "probabilities need a column for each unit, units of two states, and no \
                        column of weights";
            return Err(Error::invalid(rule));
        }
        let took = "Took the numbers from 0 to 1 as probabilities of being on; if they are not, ";
        reader.note(message![took, give_real("all"), ", or ", give_threshold(), "."]);
        (Cells::Grey, for_all(encoded.lookup(|level| level as u8)))
    } else if all_alike && cuts[0].is_some() {
        (Cells::States, for_all(encoded.cut(&mut matched, shape.image.is_some(), &mut reader)?))
    } else if all_alike && may_be_grey && encoded.is_black_and_white() {
        (Cells::States, for_all(encoded.lookup(|level| u8::from(level > 0.0))))
    } else if all_alike && encoded.values.len() <= 2 {
        (Cells::States, encoded.spelled(&mut matched.units, machine.is_some())?)
    } else if all_alike && (shape.image.is_some() || may_be_grey && encoded.spans_greys()) {
        encoded.check_grey(!sources.contains(&None))?;
        reader.note("Read each grey level over 255 as the probability of being on.");
        (Cells::Grey, for_all(encoded.lookup(|level| level as u8)))
    } else {
        (Cells::States, columns::decoded(&encoded, &mut matched, &mut reader)?)
    };
    let weights = weights.map(|_| {
        let rows = Patterns {
            cells: &encoded.codes,
            width: shape.width,
            columns: sources.iter().flatten().copied().collect(),
        };
        RowWeights::of_column(std::mem::take(&mut encoded.weights), &rows, options)
    });
    let weights = weights.transpose()?;
    let states = lookups.iter().flat_map(|(count, states)| repeat_n(&states[..], *count));
    let lookups = sources.iter().zip(states).map(|(&source, states)| Some((source?, states)));
    let rows = recode(encoded.codes, shape.width, &lookups.collect::<Vec<_>>())?;
    let mut table = Table::new(matched.units, numbers.beside(rows)?, cells)?;
    table.image = shape.image.filter(|_| sources.len() == shape.width && !has_tables);
    if let Some(weights) = weights {
        table = weights.apply(table)?;
    }
    Ok(reader.finish(table, matched.absent))
}

fn data_array(archive: &mut Archive, reader: &mut TableReader) -> Result<String> {
    if archive.has("visible_bias") {
        return Err(Error::invalid("this archive is a machine, not a table of data"));
    }
    let names = archive.names.clone().into_iter();
    let candidate = |name: String| Candidate {
        shape: archive.array(&name).ok().map(|array| array.shape()),
        name,
    };
    let mut arrays: Vec<Candidate> = names.map(candidate).collect();
    Ok(arrays.swap_remove(choose(&arrays, reader)?).name)
}
