//! Turns delimited text, as people save it, into a table.

mod cell;
mod content;
mod counts;
mod dictionary;
mod further_headers;
mod grid;
mod header;
mod integers;
mod layout;
mod lists;
mod numbers;
mod patterns;
mod plain;
mod records;
mod separator;
mod splitter;
mod states;
mod template;
mod weights;

pub(super) use cell::push_line;
pub(super) use layout::LayoutHint;
pub(crate) use plain::read_records;
pub(super) use plain::{Record, records_of};
pub(super) use template::Template;

use super::decoder::Decoder;
use super::matching::{Matched, UnitSource};
use super::selection::ColumnKind;
use super::value::{Distinct, folded};
use super::weights::{PROBABILITY_NAMES, RowWeights};
use super::{Reading, TableOptions, TableReader, counted, recode};
use crate::formats::input::InputFile;
use crate::table::Cells;
use crate::{Result, Table};
use grid::Grid;
use itertools::Itertools;
use layout::TextLayout;
use splitter::{is_digits, is_signs};

pub(super) fn read(
    input: &InputFile,
    known: LayoutHint,
    mut reader: TableReader,
) -> Result<Reading> {
    let options = reader.options;
    let input = &input.without_lines(&options.skip);
    let may_be_lists = matches!(known, LayoutHint::Nothing) && options.delimiter.is_none();
    let lists = if may_be_lists { lists::as_csv(input)? } else { None };
    let (input, known) = lists.as_ref().map_or((input, known), |csv| (csv, LayoutHint::Commas));
    let known = match known {
        LayoutHint::Nothing
            if has_one_unit_of_long_states(&reader) || has_one_numeric_unit(&reader) =>
        {
            LayoutHint::LongStates
        }
        known => known,
    };
    let mut layout = TextLayout::of(input, known, &mut reader)?;
    if let Some(machine) = reader.machine.filter(|own| !own.integers().is_empty())
        && let Some((input, layout)) = integers::expand(input, &layout, machine, &reader)?
    {
        let options = &TableOptions { transpose: false, ..options.clone() };
        let mut reader: TableReader<'_> = reader;
        reader.options = options;
        return read_laid_out(&input, TextLayout { keeps_empty_rows: true, ..layout }, &[], reader);
    }
    if let Some((input, width, name)) = patterns::expand(input, &layout, &mut reader)? {
        let column = Some(width.to_string());
        let options = &TableOptions {
            weights: column.clone().filter(|_| options.sampling_weights.is_none()),
            sampling_weights: column.filter(|_| options.sampling_weights.is_some()),
            distribution: options.distribution
                || options.sampling_weights.is_none()
                    && PROBABILITY_NAMES.contains(&&*folded(&name)),
            ..options.clone()
        };
        let mut reader: TableReader<'_> = reader;
        reader.options = options;
        return read_laid_out(&input, TextLayout::csv(width, false), &[], reader);
    }
    let import_ids = further_headers::pass_over(input, &mut layout, &mut reader)?;
    // An empty row teaches nothing, but a result for each row needs it.
    layout.keeps_empty_rows =
        !options.transpose && (reader.fills_blanks() || !reader.is_learning());
    read_laid_out(input, layout, &import_ids, reader)
}

fn has_one_unit_of_long_states(reader: &TableReader) -> bool {
    let is_run = |word: &[u8]| word.len() > 1 && (is_digits(word) || is_signs(word));
    let only = reader.units().exactly_one();
    only.is_ok_and(|unit| unit.spelling.words().iter().any(|word| is_run(word.as_bytes())))
}

/// Whether a line of digits would be one number.
fn has_one_numeric_unit(reader: &TableReader) -> bool {
    reader.has_numeric() && reader.units().count() <= 1
}

fn read_laid_out(
    input: &InputFile,
    layout: TextLayout,
    import_ids: &[String],
    mut reader: TableReader,
) -> Result<Reading> {
    let options = reader.options;
    let notes = reader.notes.len();
    let mut grid = Grid::read(input, &layout, import_ids, &mut reader)?;
    if grid.empty_rows > 0 && layout.keeps_empty_rows && reader.is_learning() && !layout.is_exact {
        // A person who ticked nothing would still have a name or a number.
        if grid
            .contents
            .iter()
            .any(|kind| matches!(kind, ColumnKind::Labels | ColumnKind::Metadata))
        {
            drop(grid);
            reader.notes.truncate(notes);
            return read_laid_out(
                input,
                TextLayout { keeps_empty_rows: false, ..layout },
                import_ids,
                reader,
            );
        }
        reader.note(format!(
            "Counted {} with nothing but empty cells.",
            counted(grid.empty_rows, "row")
        ));
    }
    let columns = grid.contents.iter().enumerate().map(|(place, &kind)| (grid.name(place), kind));
    let is_measurable = |(place, values): (usize, &Vec<Distinct>)| {
        !options.real.is_empty()
            && grid::holds_numbers(values)
            && !reader.declared.get(place).is_some_and(|declared| declared.names_all(values))
    };
    let measurable = grid.values.iter().enumerate().map(is_measurable).collect_vec();
    let mut matched =
        reader.match_columns(columns, grid.header.is_some(), |place| measurable[place])?;
    let (numbers, decimal_mark) = numbers::read(&grid, &matched, &reader)?;
    let decoders = states::decode(&mut grid, &mut matched, &mut reader)?;
    let Matched { units, sources, absent, weights, .. } = matched;
    let weights = weights.map(|place| {
        let rows = counts::patterns_without(&grid, place);
        RowWeights::of_column(weights::read(&grid, place)?, &rows, options)
    });
    let weights = weights.transpose()?;

    let lookup = |(source, decoder): (&UnitSource, &Decoder)| {
        let place = source.column()?;
        Some((place, grid.columns[place].lookup(|seen| decoder.state_of(seen))))
    };
    let lookups: Vec<_> = sources.iter().zip(&decoders).map(lookup).collect();
    let lookups = lookups.iter().map(|own| own.as_ref().map(|(at, states)| (*at, &states[..])));
    let rows = recode(grid.codes, grid.columns.len(), &lookups.collect_vec())?;
    let mut table = Table::new(units, numbers.beside(rows)?, Cells::States)?;
    if let Some(weights) = weights {
        table = weights.apply(table)?;
    }
    let last_written = grid.contents.iter().rposition(|&content| content != ColumnKind::Nothing);
    let last = sources.iter().map(|source| source.place()).fold(last_written, Ord::max);
    let (has_header, width) = (grid.header.is_some(), last.map_or(0, |last| last + 1));
    let (input, transpose) = (input.clone(), options.transpose);
    let words = decoders.into_iter().map(|decoder| decoder.words).collect();
    let template =
        Template { input, layout, transpose, has_header, width, sources, words, decimal_mark };
    Ok(Reading { template: Some(template), ..reader.finish(table, absent) })
}
