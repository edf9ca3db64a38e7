//! A table as a bit set of rows for each indicator, so that joint counts are population counts.

use crate::vector::widest;
use crate::{Table, UNKNOWN};
use itertools::Itertools;
use std::ops::Range;

pub(super) const WORD: usize = u64::BITS as usize;

/// The weight of the rows in each joint state of up to three indicators; bit k of a cell's number
/// is indicator k.
pub(super) type JointCounts = [f64; 8];

pub(super) struct BitTable {
    /// Each indicator's column and state: on for a binary unit, and each state of a categorical one.
    pub indicators: Vec<(usize, u8)>,
    sets: Vec<Vec<u64>>,
    /// For each column, the rows in which it is known.
    known: Vec<Vec<u64>>,
    /// The rows' weights, in rising order so that most words have only one.
    weights: Vec<f64>,
    /// Runs of words with their one weight, if they have only one.
    runs: Vec<(Range<usize>, Option<f64>)>,
}

impl BitTable {
    /// A row counts for its weight times `scale`.
    pub fn new(table: &Table, scale: f64) -> Self {
        let order = (0..table.rows().len())
            .sorted_by(|&a, &b| table.weight(a).total_cmp(&table.weight(b)))
            .collect_vec();
        let words = order.len().div_ceil(WORD);
        let (mut indicators, mut firsts) = (Vec::new(), Vec::new());
        for (column, unit) in table.columns().iter().enumerate() {
            let lowest = u8::from(!unit.is_categorical());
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
        Self { indicators, sets, known, runs: runs.collect(), weights }
    }

    pub fn rows(&self) -> usize {
        self.weights.len()
    }

    pub fn total_weight(&self) -> f64 {
        self.weights.iter().sum()
    }

    /// Over the rows in which all of the indicators are known.
    pub fn cells(&self, indicators: &[usize]) -> JointCounts {
        self.cells_within(indicators, 0..self.rows().div_ceil(WORD))
    }

    /// The same for some words of rows.
    pub fn cells_within(&self, indicators: &[usize], words: Range<usize>) -> JointCounts {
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
