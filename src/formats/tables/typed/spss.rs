//! SPSS files (`.sav` and `.zsav`), with their value labels, missing values and weights.

use super::encoder::Encoder;
use super::{Frame, check_size};
use crate::formats::contain::damaged;
use crate::formats::input::InputFile;
use crate::formats::tables::{Declared, TableOptions, TableReader, check_cells, iso_date, quoted};
use crate::{Result, Setting, message};
use ambers::{Measure, MissingSpec};
use arrow::array::{Array, AsArray};
use arrow::datatypes::{DataType, Float64Type};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use itertools::Itertools;
use std::io::BufReader;

pub(super) const KIND: &str = "SPSS file";
const MISSING: &str = "NA";
const BATCH_ROWS: usize = 256;

pub(super) fn read(input: &InputFile, reader: &mut TableReader) -> Result<Frame> {
    let failed = |cause| damaged(KIND, cause);
    let file = BufReader::new(input.seekable()?);
    let mut scanner = ambers::scan_sav_from_reader(file, BATCH_ROWS).map_err(failed)?;
    let dictionary = scanner.metadata().clone();
    let names = dictionary.variable_names.clone();
    // A batch takes eight bytes for each cell, twice over, and more for text.
    check_size(dictionary.number_rows.unwrap_or(0).max(4 * BATCH_ROWS as i64) as u64, names.len())?;
    let mut encoders = names.iter().map(|_| Encoder::new()).collect_vec();
    while let Some(batch) = scanner.next_batch().map_err(failed)? {
        check_cells(scanner.rows_read().saturating_mul(names.len()))?;
        for (encoder, cells) in encoders.iter_mut().zip(batch.columns()) {
            encode(encoder, cells)?;
        }
    }
    let rows = scanner.rows_read() as i64;
    if let Some(declared) = dictionary.number_rows.filter(|&declared| declared != rows) {
        return Err(damaged(KIND, format!("it has {rows} of its {declared} cases")));
    }
    let columns = encoders.into_iter().map(|encoder| encoder.column).collect();
    let mut frame = Frame { names, columns, options: reader.options.clone() };
    for (name, column) in frame.names.iter().zip(&mut frame.columns) {
        let declared = dictionary.variable_missing_values.get(name).map_or(&[][..], Vec::as_slice);
        let codes = column.words.iter_mut().filter(|word| is_missing(word, declared));
        codes.for_each(|word| *word = MISSING.into());
        if let Some(labels) = dictionary.variable_value_labels.get(name) {
            let labels = labels.iter().sorted().map(|(code, own)| (code.to_string(), own.clone()));
            let labels = labels.filter(|(code, _)| !is_missing(code.trim(), declared));
            column.declared = match dictionary.variable_measures.get(name) {
                Some(Measure::Ordinal | Measure::Scale) => Declared::RankedLabels(labels.collect()),
                _ => Declared::Labels(labels.collect()),
            };
        }
    }
    dictionary.weight_variable.inspect(|name| weigh(&mut frame, name, reader));
    Ok(frame)
}

fn encode(encoder: &mut Encoder, cells: &dyn Array) -> Result<()> {
    if let Some(numbers) = cells.as_primitive_opt::<Float64Type>() {
        return numbers.iter().try_for_each(|number| {
            let place = number.map_or(0, |x| encoder.place(&x.to_ne_bytes(), || x.to_string()));
            encoder.push(place)
        });
    }
    let failed = |cause| damaged(KIND, cause);
    let texts = ArrayFormatter::try_new(cells, &FormatOptions::new()).map_err(failed)?;
    let is_date = matches!(cells.data_type(), DataType::Timestamp(..));
    (0..cells.len()).try_for_each(|row| {
        let text = texts.value(row).try_to_string().map_err(failed)?;
        let word = || if is_date { iso_date(&text) } else { text.trim().into() };
        let place = encoder.place(text.as_bytes(), word);
        encoder.push(place)
    })
}

fn is_missing(word: &str, declared: &[MissingSpec]) -> bool {
    declared.iter().any(|missing| match missing {
        MissingSpec::Value(own) => word.parse() == Ok(*own),
        MissingSpec::Range { lo, hi } => word.parse().is_ok_and(|x| (*lo..=*hi).contains(&x)),
        MissingSpec::StringValue(own) => own.trim() == word,
    })
}

/// Whole weights are counts, as SPSS takes them, and any others come from a survey's design.
fn weigh(frame: &mut Frame, name: &str, reader: &mut TableReader) {
    let Some(place) = frame.names.iter().position(|own| own == name) else { return };
    let TableOptions { drop, weights, sampling_weights, .. } = reader.options;
    let is_it = |own: &String| own.trim().eq_ignore_ascii_case(name);
    let chosen = weights.as_ref().or(sampling_weights.as_ref());
    if drop.iter().any(is_it) || chosen.is_some_and(|chosen| !is_it(chosen)) {
        return frame.options.drop.push(name.into());
    }
    // SPSS leaves out a case whose weight is missing.
    let words = &mut frame.columns[place].words;
    let gaps = words.iter_mut().filter(|word| word.is_empty() || *word == MISSING);
    gaps.for_each(|word| *word = "0".into());
    if chosen.is_some() {
        return;
    }
    let (option, kind) = match words.iter().all(|word| word.parse::<u64>().is_ok()) {
        true => (&mut frame.options.weights, "counts"),
        false => (&mut frame.options.sampling_weights, "sampling weights"),
    };
    *option = Some(name.into());
    let took = format!("Took the file's weight variable {} as {kind}; ", quoted(name));
    reader.note(message![took, Setting::Drop.with(name), " counts each row once."]);
}
