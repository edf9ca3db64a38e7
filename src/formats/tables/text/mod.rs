//! Turns delimited text, as people save it, into a table.

mod cell;
mod dictionary;
mod grid;
mod header;
mod layout;
mod lists;
mod patterns;
mod records;
mod separator;
mod splitter;
mod states;
mod template;
mod weights;

pub(super) use cell::push_line;
pub(super) use layout::LayoutHint;
pub(super) use template::Template;

use super::matching::Matched;
use super::selection::ColumnKind;
use super::value::Distinct;
use super::{Reading, TableOptions, TableReader, recode, spelling};
use crate::formats::input::InputFile;
use crate::machine::Unit;
use crate::table::Cells;
use crate::{Result, Table};
use grid::Grid;
use itertools::Itertools;
use layout::TextLayout;
use template::UnitColumn;

use splitter::{is_digits, is_signs};

pub(super) fn read(
    input: &InputFile,
    known: LayoutHint,
    mut reader: TableReader,
) -> Result<Reading> {
    let lists = if matches!(known, LayoutHint::Nothing) { lists::as_csv(input)? } else { None };
    let (input, known) = lists.as_ref().map_or((input, known), |csv| (csv, LayoutHint::Commas));
    let known = match known {
        LayoutHint::Nothing if has_one_unit_of_long_states(&reader) => LayoutHint::LongStates,
        known => known,
    };
    let layout = TextLayout::of(input, known, &mut reader.notes)?;
    let Some((input, width)) = patterns::expand(input, &layout, &mut reader)? else {
        return read_laid_out(input, layout, reader);
    };
    let options = &TableOptions { weights: Some(width.to_string()), ..reader.options.clone() };
    read_laid_out(&input, TextLayout::csv(width, false), TableReader { options, ..reader })
}

fn has_one_unit_of_long_states(reader: &TableReader) -> bool {
    let is_run = |word: &[u8]| word.len() > 1 && (is_digits(word) || is_signs(word));
    let only = reader.units().exactly_one();
    only.is_ok_and(|unit| unit.spelling.words().iter().any(|word| is_run(word.as_bytes())))
}

fn read_laid_out(
    input: &InputFile,
    layout: TextLayout,
    mut reader: TableReader,
) -> Result<Reading> {
    let options = reader.options;
    let grid = Grid::read(input, &layout, &mut reader)?;
    let columns = grid.contents.iter().enumerate().map(|(place, &kind)| (grid.name(place), kind));
    let mut matched = reader.match_columns(columns, grid.header.is_some())?;
    states::check_encoding(&grid, &matched)?;
    let unit_columns = states::spell(&grid, &mut matched, &mut reader)?;
    let Matched { units, sources, absent, weights, .. } = matched;
    let weights = weights.map(|place| weights::read(&grid, place)).transpose()?;

    let lookup = |(unit, column): (&Unit, &UnitColumn)| {
        let place = column.source.column()?;
        let state = |seen: &Distinct| match column.thresholded {
            true => Some(u8::from(seen.value.number()? >= options.threshold?)),
            false => spelling::state_of(&unit.spelling, seen),
        };
        Some((place, grid.columns[place].lookup(state)))
    };
    let lookups: Vec<_> = units.iter().zip(&unit_columns).map(lookup).collect();
    let lookups = lookups.iter().map(|own| own.as_ref().map(|(at, states)| (*at, &states[..])));
    let rows = recode(grid.codes, grid.columns.len(), &lookups.collect_vec())?;
    let mut table = Table::new(units, rows, Cells::States)?;
    if let Some(weights) = weights {
        table = table.weighted(weights)?;
    }
    if reader.machine.is_none() {
        states::note_doubts(&grid.values, &sources, &table, &mut reader.notes);
    }
    let last_written = grid.contents.iter().rposition(|&content| content != ColumnKind::Nothing);
    let last = sources.iter().map(|source| source.column()).fold(last_written, Ord::max);
    let (has_header, width) = (grid.header.is_some(), last.map_or(0, |last| last + 1));
    let (input, transpose) = (input.clone(), options.transpose);
    let template = Template { input, layout, transpose, has_header, width, unit_columns };
    Ok(Reading { template: Some(template), ..reader.finish(table, absent) })
}
