//! Dictionary-encodes an array as a byte for each number, and finds each byte's state.

use super::shape::ArrayShape;
use crate::formats::numpy::Array;
use crate::formats::tables::categories::MOST_CATEGORIES;
use crate::formats::tables::spelling;
use crate::formats::tables::value::{BadColumn, Distinct};
use crate::formats::tables::{append_cells, give_threshold};
use crate::machine::{MAX_STATES, Unit};
use crate::{Error, Result, Setting, UNKNOWN, message};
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
}

pub(super) struct Encoded {
    pub codes: Vec<u8>,
    /// The number that each code stands for; NaN is missing.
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
    ) -> Result<Self> {
        let mut weights = Vec::new();
        let (stored, levels) = if array.holds_bytes() && weight_column.is_none() {
            (array.into_bytes()?, (0..=255).map(f64::from).collect())
        } else {
            // A float32 0.7 is a little under the 0.7 that the user typed.
            let single = array.is_single_precision();
            let rounded = |on: f64| if single { f64::from(on as f32) } else { on };
            let uniform = weight_column.is_none() && uses.iter().all_equal();
            let (mut stored, mut levels) = (Vec::new(), Codebook::default());
            array.for_each(|number| {
                let column = if uniform { 0 } else { shape.place(stored.len()) % shape.width };
                if Some(column) == weight_column {
                    weights.push(number);
                }
                let level = match uses[column] {
                    ColumnUse::None => return append_cells(&mut stored, std::iter::once(0)),
                    _ if number.is_nan() => f64::NAN,
                    ColumnUse::Cut(on) if number >= rounded(on) => f64::INFINITY,
                    ColumnUse::Cut(_) => f64::NEG_INFINITY,
                    ColumnUse::Values => number + 0.0,
                };
                let code = levels.code(level).ok_or_else(|| {
                    let column = shape.place(stored.len()) % shape.width + 1;
                    Error::invalid(message![
                        "the array holds too many different numbers, ",
                        format!("such as {number} in column {column}; "),
                        message![give_threshold(), ", or use ", Setting::Drop]
                    ])
                })?;
                append_cells(&mut stored, std::iter::once(code))
            })?;
            (stored, levels.numbers)
        };
        let codes = shape.by_rows(stored);
        let used: Vec<usize> = uses.iter().positions(|&used| used != ColumnUse::None).collect();
        let mut present = [false; 256];
        for row in codes.chunks(shape.width) {
            used.iter().for_each(|&column| present[usize::from(row[column])] = true);
        }
        let found =
            levels.iter().zip(present).filter_map(|(&level, present)| present.then_some(level));
        let (gaps, values): (Vec<f64>, _) = found.partition(|level| level.is_nan());
        Ok(Self { codes, levels, values, has_gaps: !gaps.is_empty(), weights })
    }

    /// Whether a threshold decides the cells: the one given, or that between pure black and white.
    pub fn is_thresholded(&self, threshold: Option<f64>, may_be_grey: bool) -> bool {
        let black_and_white = self.values.iter().all(|&level| level == 0.0 || level == 255.0);
        threshold.is_some() || (may_be_grey && black_and_white && self.values.contains(&255.0))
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
        Err(Error::invalid(message![cause, give_threshold()]))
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
        let failed = |misfit: BadColumn| Error::invalid(message!["the array ", misfit.cause]);
        if !given {
            if values.is_empty() {
                return Err(Error::invalid("the array holds nothing but NaN"));
            }
            let (first, others) = units.split_at_mut(1);
            spelling::infer(first, &[&values], &[false], &mut Vec::new()).map_err(failed)?;
            others.iter_mut().for_each(|unit| unit.spelling = first[0].spelling.clone());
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
