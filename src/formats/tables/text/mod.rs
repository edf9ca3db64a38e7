//! Turns delimited text, as people save it, into a table.

mod cell;
mod column;
mod form;
mod grid;
mod header;
mod layout;
mod lists;
mod patterns;
mod records;
mod separator;
mod splitter;
mod states;
mod weights;

pub(super) use cell::push_line;
pub(super) use form::Form;
pub(super) use layout::Known;

use super::matching::Matched;
use super::selection::{Content, Selection};
use super::value::Seen;
use super::{Reading, TableOptions, rewrite_rows, spelling};
use crate::formats::input::Input;
use crate::machine::Unit;
use crate::table::Cells;
use crate::{Machine, Message, Result, Table, UNKNOWN};
use form::Blank;
use grid::Grid;
use itertools::Itertools;
use layout::Layout;
use patterns::Spread;
use records::Records;
use splitter::{is_digits, is_signs};

pub(super) fn read(
    input: &Input,
    known: Known,
    options: &TableOptions,
    machine: Option<&Machine>,
    mut notes: Vec<Message>,
) -> Result<Reading> {
    let lists = if matches!(known, Known::Nothing) { lists::as_csv(input)? } else { None };
    let (input, known) = lists.as_ref().map_or((input, known), |csv| (csv, Known::Commas));
    let known = match known {
        Known::Nothing if machine.is_some_and(has_one_unit_of_long_states) => Known::LongStates,
        known => known,
    };
    let layout = Layout::of(input, known, &mut notes)?;
    match patterns::spread(input, &layout, options, &mut notes)? {
        None => read_laid_out(input, layout, options, machine, notes),
        Some(Spread { input, width }) => {
            let layout =
                Layout::of(&input, Known::Everything { width, header: false }, &mut notes)?;
            let options = TableOptions { weights: Some(width.to_string()), ..options.clone() };
            read_laid_out(&input, layout, &options, machine, notes)
        }
    }
}

fn has_one_unit_of_long_states(machine: &Machine) -> bool {
    let is_run = |word: &[u8]| word.len() > 1 && (is_digits(word) || is_signs(word));
    let only = machine.units().iter().filter(|unit| !unit.hidden).exactly_one();
    only.is_ok_and(|unit| unit.spelling.words().iter().any(|word| is_run(word.as_bytes())))
}

fn read_laid_out(
    input: &Input,
    layout: Layout,
    options: &TableOptions,
    machine: Option<&Machine>,
    mut notes: Vec<Message>,
) -> Result<Reading> {
    let grid = Grid::read(input, &layout, options, machine, &mut notes)?;
    let columns =
        grid.contents.iter().enumerate().map(|(place, &content)| (grid.name(place), content));
    let selection = Selection::new(columns, grid.header.is_some(), options)?;
    let mut matched = Matched::new(&selection, machine, &mut notes)?;
    states::check_encoding(&grid, &layout, &matched)?;
    let blanks = states::spell(
        &grid,
        &layout,
        &mut matched,
        options.threshold,
        machine.is_some(),
        &mut notes,
    )?;
    let Matched { units, sources, absent, .. } = matched;
    let weights = selection.weights().map(|place| {
        weights::read(Records::open(input, &layout, options.transpose)?, &layout, &grid, place)
    });
    let weights = weights.transpose()?;

    let lookup = |(unit, blank): (&Unit, &Blank)| {
        let place = blank.source.column()?;
        let state = |seen: &Seen| match blank.thresholded {
            true => Some(u8::from(seen.value.number()? >= options.threshold?)),
            false => spelling::state_of(&unit.spelling, seen),
        };
        Some((place, grid.columns[place].lookup(state)))
    };
    let lookups: Vec<_> = units.iter().zip(&blanks).map(lookup).collect();
    let rows = rewrite_rows(grid.codes, grid.columns.len(), units.len(), |codes, row| {
        for (cell, lookup) in row.iter_mut().zip(&lookups) {
            *cell = lookup
                .as_ref()
                .map_or(UNKNOWN, |(place, states)| states[usize::from(codes[*place])]);
        }
    })?;
    let mut table = Table::new(units, rows, Cells::States)?;
    if let Some(weights) = weights {
        table = table.weighted(weights)?;
    }
    if machine.is_none() {
        states::note_doubts(&grid.values, &sources, &table, &mut notes);
    }
    let last_written = grid.contents.iter().rposition(|&content| content != Content::Nothing);
    let last = sources.iter().map(|source| source.column()).fold(last_written, Ord::max);
    let form = Form {
        input: input.clone(),
        layout,
        transpose: options.transpose,
        has_header: grid.header.is_some(),
        width: last.map_or(0, |last| last + 1),
        blanks,
    };
    Ok(Reading { form: Some(form), ..Reading::new(table, notes, absent) })
}
