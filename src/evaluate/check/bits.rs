//! A table as a bit set of rows for each indicator, so that joint counts are population counts.

use crate::machine::Kind;
use crate::vector::widest;
use crate::{Table, UNKNOWN};
use itertools::Itertools;
use std::ops::Range;

pub(super) const WORD: usize = u64::BITS as usize;

/// The weight of the rows in each joint state of up to three indicators; bit k of a cell's number
/// is indicator k.
pub(super) type JointCounts = [f64; 8];

/// A weight, and the values of up to three indicators.
pub(super) type Point = (f64, [f64; 3]);

pub(super) struct BitTable {
    /// Each indicator's column and state: on for a binary unit, and each state of a categorical one.
    /// A numeric column counts as one indicator.
    pub indicators: Vec<(usize, u8)>,
    sets: Vec<Vec<u64>>,
    /// For each numeric column, its standardised numbers; for any other, none.
    numbers: Vec<Vec<f32>>,
    /// For each column, the rows in which it is known.
    known: Vec<Vec<u64>>,
    /// The rows' weights, in rising order so that most words have only one.
    weights: Vec<f64>,
    /// Runs of words with their one weight, if they have only one.
    runs: Vec<(Range<usize>, Option<f64>)>,
}

/// Each numeric column's mean and standard deviation in the data.
pub(super) struct Standards(Vec<Option<[f64; 2]>>);

impl Standards {
    /// Where the data's column does not vary, that of the samples gives the scale.
    pub fn new(data: &Table, samples: &Table) -> Self {
        let of_column = |column: usize| {
            data.columns()[column].kind().is_numeric().then(|| match data.moments(column) {
                [mean, 0.0] => [mean, samples.moments(column)[1].max(f64::MIN_POSITIVE)],
                both => both,
            })
        };
        Self((0..data.columns().len()).map(of_column).collect())
    }

    /// A numeric column's standardised numbers in some rows, with NaN in a gap.
    pub fn column(&self, table: &Table, column: usize, rows: &[usize]) -> Vec<f32> {
        let Some([mean, deviation]) = self.0[column] else { return Vec::new() };
        rows.iter()
            .map(|&row| ((table.rows().number(row, column) - mean) / deviation) as f32)
            .collect()
    }
}

impl BitTable {
    /// A row counts for its weight times `scale`.
    pub fn new(table: &Table, scale: f64, standards: &Standards) -> Self {
        let order = (0..table.rows().len())
            .sorted_by(|&a, &b| table.weight(a).total_cmp(&table.weight(b)))
            .collect_vec();
        let words = order.len().div_ceil(WORD);
        let (mut indicators, mut firsts) = (Vec::new(), Vec::new());
        for (column, unit) in table.columns().iter().enumerate() {
            let lowest = u8::from(unit.kind() == Kind::Binary);
            firsts.push((indicators.len(), lowest));
            indicators.extend((lowest..unit.state_count() as u8).map(|state| (column, state)));
        }
        let (mut sets, mut known) =
            (vec![vec![0; words]; indicators.len()], vec![vec![0; words]; firsts.len()]);
        for (place, &row) in order.iter().enumerate() {
            let (word, bit) = (place / WORD, 1 << (place % WORD));
            for ((&cell, &(first, lowest)), known) in
                table.rows().row(row).iter().zip(&firsts).zip(&mut known)
            {
                if cell != UNKNOWN {
                    known[word] |= bit;
                    if cell >= lowest {
                        sets[first + usize::from(cell - lowest)][word] |= bit;
                    }
                }
            }
        }
        let weights = order.iter().map(|&row| scale * table.weight(row)).collect_vec();
        let only = |word: &[f64]| (word.first() == word.last()).then_some(word[0]);
        let runs =
            weights.chunks(WORD).map(only).dedup_with_count().scan(0, |end, (count, weight)| {
                *end += count;
                Some((*end - count..*end, weight))
            });
        let numbers = (0..firsts.len()).map(|own| standards.column(table, own, &order)).collect();
        Self { indicators, sets, numbers, known, runs: runs.collect(), weights }
    }

    pub fn rows(&self) -> usize {
        self.weights.len()
    }

    pub fn total_weight(&self) -> f64 {
        self.weights.iter().sum()
    }

    pub fn is_numeric(&self, indicator: usize) -> bool {
        !self.numbers[self.indicators[indicator].0].is_empty()
    }

    /// The rows, of some words, in which all of the indicators are known. Equal ones are merged
    /// unless an indicator is numeric.
    pub fn points(&self, indicators: &[usize], words: Range<usize>) -> Vec<Point> {
        if !indicators.iter().any(|&own| self.is_numeric(own)) {
            let point =
                |(cell, weight): (usize, f64)| (weight, [0, 1, 2].map(|k| (cell >> k & 1) as f64));
            let cells = self.cells_within(indicators, words).into_iter().enumerate();
            return cells.take(1 << indicators.len()).map(point).collect();
        }
        let rows =
            self.rows().min(words.start * WORD)..self.rows().min(words.end.saturating_mul(WORD));
        let mut points =
            self.weights[rows.clone()].iter().map(|&own| (own, [0.0; 3])).collect_vec();
        let bit = |set: &[u64], row: usize| f64::from((set[row / WORD] >> (row % WORD) & 1) as u8);
        for (k, &indicator) in indicators.iter().enumerate() {
            let column = self.indicators[indicator].0;
            for ((weight, values), row) in points.iter_mut().zip(rows.clone()) {
                *weight *= bit(&self.known[column], row);
                let number = self.numbers[column].get(row).map(|&own| f64::from(own));
                values[k] = number.unwrap_or_else(|| bit(&self.sets[indicator], row));
            }
        }
        points.retain(|point| point.0 > 0.0);
        points
    }

    /// Over the rows in which all of the indicators are known.
    pub fn cells(&self, indicators: &[usize]) -> JointCounts {
        self.cells_within(indicators, 0..self.rows().div_ceil(WORD))
    }

    /// The same for some words of rows.
    fn cells_within(&self, indicators: &[usize], words: Range<usize>) -> JointCounts {
        let mut cells = [0.0; 8];
        for (run, weight) in &self.runs {
            let run = run.start.max(words.start)..run.end.min(words.end);
            if !run.is_empty() {
                match indicators.len() {
                    1 => self.add::<1>(indicators, run, *weight, &mut cells),
                    2 => self.add::<2>(indicators, run, *weight, &mut cells),
                    _ => self.add::<3>(indicators, run, *weight, &mut cells),
                }
            }
        }
        cells
    }

    fn add<const ORDER: usize>(
        &self,
        indicators: &[usize],
        run: Range<usize>,
        weight: Option<f64>,
        cells: &mut JointCounts,
    ) {
        let columns: [_; ORDER] = std::array::from_fn(|k| {
            let known = &self.known[self.indicators[indicators[k]].0];
            (&self.sets[indicators[k]][run.clone()], &known[run.clone()])
        });
        let rows_in = |cell: usize, word: usize| {
            columns.iter().enumerate().fold(u64::MAX, |rows, (k, (set, known))| {
                rows & known[word] & if cell >> k & 1 == 1 { set[word] } else { !set[word] }
            })
        };
        for (cell, total) in cells.iter_mut().enumerate().take(1 << ORDER) {
            let Some(weight) = weight else {
                for word in 0..run.len() {
                    let (mut rows, weights) =
                        (rows_in(cell, word), &self.weights[(run.start + word) * WORD..]);
                    while rows != 0 {
                        *total += weights[rows.trailing_zeros() as usize];
                        rows &= rows - 1;
                    }
                }
                continue;
            };
            let count = widest(
                #[inline(always)]
                || {
                    let mut count = 0u64;
                    for word in 0..run.len() {
                        count = count.wrapping_add(rows_in(cell, word).count_ones().into());
                    }
                    count
                },
            );
            *total += weight * count as f64;
        }
    }
}
