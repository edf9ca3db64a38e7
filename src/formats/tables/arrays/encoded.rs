//! Dictionary-encodes an array as a byte for each number, and finds each byte's state.

use super::shape::ArrayShape;
use crate::formats::numpy::Array;
use crate::formats::tables::categories::MOST_CATEGORIES;
use crate::formats::tables::matching::Matched;
use crate::formats::tables::numbers::Numbers;
use crate::formats::tables::value::{BadColumn, Distinct, RawColumn, Value};
use crate::formats::tables::{TableReader, append_cells, give_real, give_threshold};
use crate::formats::tables::{codes, spelling, thresholds};
use crate::machine::{MAX_STATES, Unit};
use crate::{Error, Result, Setting, UNKNOWN, memory, message};
use itertools::Itertools;

/// If no value is above this, they are counts or classes, not grey levels.
const DIMMEST_WHITE: f64 = 16.0;

/// How a column is read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ColumnUse {
    None,
    Values,
    /// On at this number and above.
    Cut(f64),
    /// Its numbers are kept, as this column of the [`Numbers`].
    Numbers(usize),
}

pub(super) struct Encoded {
    pub codes: Vec<u8>,
    pub width: usize,
    /// The lowest and the highest of the numbers that were cut.
    range: [f64; 2],
    /// The number that each code stands for. NaN is missing, and a number that was cut is infinite.
    pub levels: Vec<f64>,
    /// The different numbers in the columns that are used.
    pub values: Vec<f64>,
    has_gaps: bool,
    pub weights: Vec<f64>,
}

impl Encoded {
    pub fn read(
        array: Array,
        shape: &ArrayShape,
        uses: &[ColumnUse],
        weight_column: Option<usize>,
        numbers: &mut Numbers,
        reader: &TableReader,
    ) -> Result<Self> {
        let (mut weights, mut range) = (Vec::new(), [f64::INFINITY, f64::NEG_INFINITY]);
        // A float32 0.7 is a little under the 0.7 that the user typed.
        let single = array.is_single_precision();
        let rounded = |typed: f64| if single { f64::from(typed as f32) } else { typed };
        let missing = reader.missing_numbers().into_iter().map(rounded).collect_vec();
        let blank = blank(reader)?;
        let meaning = |number: f64| match number {
            _ if number.is_nan() => blank,
            _ if missing.contains(&number) => f64::NAN,
            _ => number + 0.0,
        };
        let numeric = numbers.units.len();
        let count = array.count() / shape.width * numeric;
        memory::reserve(&mut numbers.cells, count)?;
        numbers.cells.resize(count, f64::NAN);
        let (stored, levels) = if array.holds_bytes() && weight_column.is_none() && numeric == 0 {
            (array.into_bytes()?, (0..=255).map(f64::from).map(meaning).collect())
        } else {
            let uniform = weight_column.is_none() && numeric == 0 && uses.iter().all_equal();
            let (mut stored, mut levels) = (Vec::new(), Codebook::default());
            array.for_each(|number| {
                let place = if uniform { 0 } else { shape.place(stored.len()) };
                let column = if uniform { 0 } else { place % shape.width };
                if Some(column) == weight_column {
                    weights.push(number);
                }
                let number = meaning(number);
                let level = match uses[column] {
                    ColumnUse::None => return append_cells(&mut stored, std::iter::once(0)),
                    ColumnUse::Numbers(own) => {
                        numbers.cells[place / shape.width * numeric + own] = number;
                        return append_cells(&mut stored, std::iter::once(0));
                    }
                    ColumnUse::Cut(on) if !number.is_nan() && !codes::is_telling(number) => {
                        range = [range[0].min(number), range[1].max(number)];
                        if number >= rounded(on) { f64::INFINITY } else { f64::NEG_INFINITY }
                    }
                    _ => number,
                };
                let code = levels.code(level).ok_or_else(|| {
                    let column = shape.place(stored.len()) % shape.width + 1;
                    Error::invalid(message![
                        "the array holds too many different numbers, ",
                        format!("such as {number} in column {column}; "),
                        message![
                            give_real("all"),
                            " or a list of columns, ",
                            give_threshold(),
                            ", or use ",
                            Setting::Drop
                        ]
                    ])
                })?;
                append_cells(&mut stored, std::iter::once(code))
            })?;
            (stored, levels.numbers)
        };
        let codes = shape.by_rows(stored);
        let used: Vec<usize> = uses
            .iter()
            .positions(|used| matches!(used, ColumnUse::Values | ColumnUse::Cut(_)))
            .collect();
        let mut present = [false; 256];
        for row in codes.chunks(shape.width) {
            used.iter().for_each(|&column| present[usize::from(row[column])] = true);
        }
        let found =
            levels.iter().zip(present).filter_map(|(&level, present)| present.then_some(level));
        let (gaps, values): (Vec<f64>, _) = found.partition(|level| level.is_nan());
        Ok(Self {
            codes,
            width: shape.width,
            range,
            levels,
            values,
            has_gaps: !gaps.is_empty(),
            weights,
        })
    }

    pub fn rows(&self) -> usize {
        self.codes.len() / self.width
    }

    /// A level as a value. One that was cut stands as the furthest number on its side.
    pub fn distinct(&self, level: f64, row: usize) -> Distinct {
        Distinct::number(
            if level.is_finite() { level } else { self.range[usize::from(level > 0.0)] },
            row,
        )
    }

    pub fn is_black_and_white(&self) -> bool {
        self.values.contains(&255.0)
            && self.values.iter().all(|&level| level == 0.0 || level == 255.0)
    }

    /// The state for each code, where all units have one threshold, and so the array is one column.
    pub fn cut(
        &self,
        matched: &mut Matched,
        is_image: bool,
        reader: &mut TableReader,
    ) -> Result<[u8; 256]> {
        let values = self.values.iter().map(|&level| self.distinct(level, 0)).collect_vec();
        let columns = vec![&values[..]; matched.units.len()];
        thresholds::settle_doubt(matched, &columns, (self.rows(), true), reader).map_err(failed)?;
        let on = matched.rules[0].cut.map_or(f64::NAN, |cut| cut.on);
        if !is_image && !reader.knows_all_codes() {
            codes::check_numbers(&[(&values, reader.machine.and(Some(on)))]).map_err(failed)?;
        }
        thresholds::remember(matched, reader.machine.is_none(), &mut reader.preprocessing);
        Ok(self.lookup(|level| u8::from(level >= on)))
    }

    /// Whether bytes that are not shaped as images are shades of grey, rather than classes.
    pub fn spans_greys(&self) -> bool {
        let brightest = self.values.iter().copied().fold(0.0, f64::max);
        brightest > if self.values.len() > MOST_CATEGORIES { MAX_STATES as f64 } else { 127.0 }
    }

    pub fn check_grey(&self, complete: bool) -> Result<()> {
        let is_level = |level: &f64| level.fract() == 0.0 && (0.0..=255.0).contains(level);
        let bright = self.values.iter().any(|&level| level > DIMMEST_WHITE);
        let cause = if !(bright && self.values.iter().all(is_level)) {
            let examples = self.values.iter().take(3).join(", ");
            format!(
                "the images hold more than two values, such as {examples}, but not grey levels \
                 from 0 to 255; "
            )
        } else if self.has_gaps || !complete {
            "grey levels cannot have missing cells or columns; ".into()
        } else {
            return Ok(());
        };
        Err(Error::invalid(message![cause, give_real("all"), ", or ", give_threshold()]))
    }

    pub fn lookup(&self, cell: impl Fn(f64) -> u8) -> [u8; 256] {
        let known = |code: usize| self.levels.get(code).filter(|level| !level.is_nan());
        std::array::from_fn(|code| known(code).map_or(UNKNOWN, |&level| cell(level)))
    }

    /// For each run of units with one spelling, its length and the state for each code. The
    /// spelling is inferred from the whole array, unless it is `given`.
    pub fn spelled(&self, units: &mut [Unit], given: bool) -> Result<Vec<(usize, [u8; 256])>> {
        let seen = |level: f64| Distinct::number(level, 0);
        let values: Vec<Distinct> = self.values.iter().copied().map(seen).collect();
        if !given {
            if values.is_empty() {
                return Err(Error::invalid("the array holds nothing but NaN"));
            }
            if let ([tick], true) = (&values[..], self.has_gaps) {
                let cause = format!("the array holds only {} and NaN; give ", tick.text);
                return Err(Error::invalid(message![
                    cause,
                    Setting::Blank.with(0),
                    " if NaN means off"
                ]));
            }
            let whole = RawColumn { name: "1", values: &values, categorical: false };
            let inferred = spelling::infer(&[whole], &mut Vec::new()).map_err(failed)?;
            units.iter_mut().for_each(|unit| unit.spelling = inferred[0].clone());
        }
        let lookup = |run: &[Unit]| {
            let own = &run[0].spelling;
            spelling::translate(&[(own, &values)]).map_err(failed)?;
            let state = |level| spelling::state_of(own, &seen(level)).unwrap_or(UNKNOWN);
            Ok((run.len(), self.lookup(state)))
        };
        units.chunk_by(|a, b| a.spelling == b.spelling).map(lookup).collect()
    }
}

fn failed(misfit: BadColumn) -> Error {
    Error::invalid(message!["the array ", misfit.cause])
}

/// What NaN stands for.
fn blank(reader: &TableReader) -> Result<f64> {
    match reader.preprocessing.blank.as_deref().map_or(Value::Missing, Value::of) {
        Value::Missing => Ok(f64::NAN),
        value => value.number().or(value.meaning().map(|state| state as f64)).ok_or_else(|| {
            Error::invalid(message![Setting::Blank, " must be a number for an array"])
        }),
    }
}

/// Gives each different number a code, in order of first appearance.
#[derive(Default)]
struct Codebook {
    numbers: Vec<f64>,
    /// Each number's bits and code, sorted.
    codes: Vec<(u64, u8)>,
}

impl Codebook {
    /// None when all 256 codes are taken.
    fn code(&mut self, number: f64) -> Option<u8> {
        match self.codes.binary_search_by_key(&number.to_bits(), |&(bits, _)| bits) {
            Ok(place) => Some(self.codes[place].1),
            Err(place) => {
                let code = u8::try_from(self.numbers.len()).ok()?;
                self.codes.insert(place, (number.to_bits(), code));
                self.numbers.push(number);
                Some(code)
            }
        }
    }
}
