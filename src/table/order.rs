//! Whether the order of the rows is that of a time series.
//!
//! Neighbours are alike in a sorted table too, though its rows are independent. So what a sort
//! explains is taken out first: its keys, and a few shifts that all columns share, which stand for
//! a key that is not in the table. In a time series, neighbours are still alike after that.

use super::{Cells, Table};
use crate::{States, UNKNOWN};
use itertools::Itertools;
use std::collections::{HashMap, HashSet};

/// Fewer rows cannot show that they depend on each other.
const LEAST_ROWS: usize = 30;
/// An unseen key may cut the table into so many pieces, of at least so many rows on average.
const MOST_PIECES: usize = 24;
const ROWS_PER_PIECE: usize = 25;
/// The cuts are found from so many columns, and a sort has at most so many keys.
const CUT_COLUMNS: usize = 32;
const MOST_KEYS: usize = 64;
/// A longer table is cut only at so many evenly spaced rows.
const MOST_PLACES: usize = 16_384;

/// The first row of each stretch of rows, in rising order from 0.
type Strata = Vec<usize>;

/// How often a column changes from one known cell to the next within strata, and the mean and
/// variance of that in a random order (Wald and Wolfowitz 1940).
#[derive(Clone, Copy, Default)]
struct Runs {
    changes: f64,
    expected: f64,
    variance: f64,
}

impl Runs {
    /// Whether the autocorrelation is above `least` by so many standard errors. A few changes more
    /// are allowed for rare states. Cuts that fit noise lower it, so a negative one counts for half.
    fn exceeds(self, least: f64, errors: f64) -> bool {
        let lack = self.expected - self.changes;
        lack.max(-0.5 * lack) > least * self.expected + errors * self.variance.sqrt() + 4.0
    }

    /// The same for any one of some columns, or for all together. Those are correlated, and so count
    /// as four at most.
    fn show_dependence(columns: &[Self]) -> bool {
        let sum = |of: fn(&Self) -> f64| columns.iter().map(of).sum::<f64>();
        let all = Self {
            changes: sum(|runs| runs.changes),
            expected: sum(|runs| runs.expected),
            variance: sum(|runs| runs.variance) * (columns.len() as f64 / 4.0).max(1.0),
        };
        all.exceeds(0.02, 3.0) || columns.iter().any(|runs| runs.exceeds(0.05, 4.0))
    }
}

impl Table {
    /// Whether rows depend on their neighbours, beyond what sorting independent rows would do.
    pub(super) fn is_series(&self) -> bool {
        let count = self.rows.len();
        if count < LEAST_ROWS || self.cells == Cells::Grey {
            return false;
        }
        let plain = self.runs(&[0]);
        if !Runs::show_dependence(&plain) || self.lists_equal_rows_together() {
            return false;
        }
        let keyed = self.sorted_strata(&plain);
        let within_keys = self.runs(&keyed);
        let persistence = |&column: &usize| plain[column].changes / plain[column].expected;
        if within_keys.iter().all(|runs| runs.expected == 0.0) {
            return false;
        }
        let slowest = (0..plain.len())
            .filter(|&column| within_keys[column].expected > 0.0)
            .k_smallest_by(CUT_COLUMNS, |a, b| persistence(a).total_cmp(&persistence(b)));
        let pieces = MOST_PIECES.min(count / ROWS_PER_PIECE);
        let shifts = shifts(&self.rows, &slowest.collect_vec(), pieces);
        let left = self.runs(&keyed.into_iter().merge(shifts).dedup().collect_vec());
        // Rows vary within a group. Columns that do nothing but shift are very slow series.
        let only_shifts = |(before, after): &(&Runs, &Runs)| {
            before.expected > 10.0 && after.expected < 0.02 * before.expected
        };
        Runs::show_dependence(&left)
            || within_keys.iter().zip(&left).filter(only_shifts).count() > 1
    }

    fn runs(&self, strata: &[usize]) -> Vec<Runs> {
        let (width, rows) = (self.rows.width(), self.rows.len());
        let states = self.columns.iter().map(|unit| unit.state_count()).max().unwrap_or(1);
        let (mut runs, mut counts) = (vec![Runs::default(); width], vec![0.0; width * states]);
        for (&first, &end) in strata.iter().chain([&rows]).tuple_windows() {
            let mut last = vec![UNKNOWN; width];
            for row in first..end {
                let columns =
                    itertools::izip!(&mut runs, &mut last, counts.chunks_exact_mut(states));
                for ((runs, last, counts), &cell) in columns.zip(self.rows.row(row)) {
                    if cell != UNKNOWN {
                        runs.changes += f64::from((*last != UNKNOWN) & (*last != cell));
                        counts[usize::from(cell)] += 1.0;
                        *last = cell;
                    }
                }
            }
            for (runs, counts) in runs.iter_mut().zip(counts.chunks_exact_mut(states)) {
                let known: f64 = counts.iter().sum();
                let expected = known - crate::vector::dot(counts, counts) / known.max(1.0);
                runs.expected += expected;
                runs.variance += expected * expected / known.max(1.0);
                counts.fill(0.0);
            }
        }
        runs
    }

    /// Whether it is a table of counts written out in full: no row comes back after another, and
    /// either a series of so many would have repeated one, or they go from common to rare.
    fn lists_equal_rows_together(&self) -> bool {
        let possible: f64 = self.columns.iter().map(|unit| unit.state_count() as f64).product();
        let counts = self.rows.rows().dedup_with_count().map(|(count, _)| count).collect_vec();
        let is_by_count = counts.iter().rev().is_sorted() && counts.iter().dedup().count() > 4;
        (is_by_count || (counts.len() as f64).powi(2) >= 4.0 * possible)
            && self.rows.rows().dedup().all_unique()
    }

    /// The strata of the keys by which the rows are sorted. Where there seem to be none, the table
    /// may be a few sorted ones, end to end, whose first key is then the slowest column.
    fn sorted_strata(&self, plain: &[Runs]) -> Strata {
        let keyed = self.refined_by_keys(vec![0]);
        let few = 1.0..2.0 * MOST_PIECES as f64;
        let slowest = (0..plain.len())
            .filter(|&column| keyed.len() == 1 && few.contains(&plain[column].changes))
            .min_by_key(|&column| plain[column].changes as usize);
        let Some(column) = slowest else { return keyed };
        let cell = |row: usize| self.rows.row(row)[column];
        let starts = (0..self.rows.len()).filter(|&row| row == 0 || cell(row) != cell(row - 1));
        let parts = starts.collect_vec();
        let refined = self.refined_by_keys(parts.clone());
        if refined.len() > parts.len() { refined } else { keyed }
    }

    /// Splits the strata by each key in turn. A key is a column, or the total score.
    fn refined_by_keys(&self, mut strata: Strata) -> Strata {
        let score = |row: &[u8]| {
            row.iter().filter(|&&cell| cell != UNKNOWN).map(|&cell| u32::from(cell)).sum::<u32>()
        };
        let scores = self.rows.rows().map(score).collect_vec();
        for _ in 0..MOST_KEYS {
            let by_column = |column: usize| {
                split_if_sorted(self.rows.rows().map(|row| row[column].into()), &strata)
            };
            let split = split_if_sorted(scores.iter().copied(), &strata)
                .or_else(|| (0..self.rows.width()).find_map(by_column));
            match split {
                Some(split) => strata = split,
                None => break,
            }
        }
        strata
    }
}

/// The strata, split where the values change, if some do and each stratum has them in one order.
fn split_if_sorted(values: impl Iterator<Item = u32>, strata: &[usize]) -> Option<Strata> {
    let (mut split, mut starts) = (Vec::new(), strata.iter().peekable());
    // The last stratum that held each value, and the changes so far.
    let (mut seen_in, mut changes) = (HashMap::new(), HashSet::new());
    let (mut stratum, mut last) = (0, 0);
    for (row, value) in values.enumerate() {
        if starts.next_if_eq(&&row).is_some() {
            stratum = row;
        } else if value == last {
            continue;
        } else {
            changes.insert((last, value));
            if changes.contains(&(value, last)) {
                return None;
            }
        }
        if seen_in.insert(value, stratum) == Some(stratum) {
            return None;
        }
        split.push(row);
        last = value;
    }
    (split.len() > strata.len()).then_some(split)
}

/// The pieces within which some columns vary least, by binary segmentation (Scott and Knott 1974).
fn shifts(rows: &States, columns: &[usize], pieces: usize) -> Strata {
    let stride = rows.len().div_ceil(MOST_PLACES);
    let rows = &States::from_rows(rows.width(), rows.rows().step_by(stride)).columns(columns);
    let piece = |first: usize, end: usize| {
        let ahead = purities(rows, first..end);
        let behind = purities(rows, (first..end).rev());
        let length = end - first;
        let gains = (1..length).map(|cut| (ahead[cut] + behind[length - cut] - ahead[length], cut));
        let (gain, cut) = gains.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        (gain, [first, first + cut, end])
    };
    let mut found = vec![piece(0, rows.len())];
    while found.len() < pieces
        && let Some(best) = found.iter().position_max_by(|a, b| a.0.total_cmp(&b.0))
        && found[best].0 > 1e-6
    {
        let [first, cut, end] = found.swap_remove(best).1;
        found.extend([piece(first, cut), piece(cut, end)]);
    }
    found.iter().map(|(_, [first, ..])| first * stride).sorted().collect()
}

/// For the first 0, 1, … of some rows: the sum of each state's squared count, over their number.
/// The greater it is, the less they vary.
fn purities(rows: &States, order: impl Iterator<Item = usize>) -> Vec<f64> {
    let (mut counts, mut squares) = (vec![[0u32; 256]; rows.width()], 0u64);
    let mut purities = vec![0.0];
    for row in order.map(|row| rows.row(row)) {
        for (counts, &cell) in counts.iter_mut().zip(row) {
            let count = &mut counts[usize::from(cell)];
            squares += 2 * u64::from(*count) + 1;
            *count += 1;
        }
        purities.push(squares as f64 / purities.len() as f64);
    }
    purities
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::flipping;
    use rand::RngExt;

    fn is_series(rows: &[&Vec<u8>]) -> bool {
        Table::from_bits(States::from_rows(rows[0].len(), rows)).unwrap().is_series()
    }

    #[test]
    fn no_way_of_sorting_makes_a_time_series() {
        let mut random = crate::seed::stream(1, 0);
        // Each respondent has a group and an age, which the table does not hold.
        let mut respondent = |_| {
            let (group, age) = (random.random_range(0..5u32), random.random_range(0..70u32));
            let chance = |item: u32| f64::from(age + 25 * ((group + item) % 5) + 15) / 200.0;
            let row = (0..12).map(|item| u8::from(random.random_bool(chance(item)))).collect_vec();
            (group, age, row)
        };
        let people = (0..2000).map(&mut respondent).collect_vec();
        type Key = fn(u32, u32, &[u8]) -> Vec<u32>;
        fn cells(row: &[u8]) -> Vec<u32> {
            row.iter().map(|&cell| cell.into()).collect()
        }
        let keys: [Key; 9] = [
            |_, _, _| vec![],
            |_, _, row| vec![row[3].into()],
            |_, _, row| cells(&[row[3], 1 - row[1], row[7]]),
            |_, _, row| cells(row),
            |_, _, row| vec![cells(row).iter().sum()],
            |_, _, row| [vec![12 - cells(row).iter().sum::<u32>()], cells(row)].concat(),
            |group, _, _| vec![group],
            |_, age, _| vec![age],
            |group, _, row| [vec![group], cells(row)].concat(),
        ];
        for (number, key) in keys.into_iter().enumerate() {
            let sorted = people.iter().sorted_by_key(|(group, age, row)| key(*group, *age, row));
            assert!(!is_series(&sorted.map(|(_, _, row)| row).collect_vec()), "key {number}");
        }
    }

    #[test]
    fn slow_quick_alternating_and_lone_series_are_found() {
        let lone = [0.02, 0.02, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5];
        for chances in [[0.002; 8], [0.03; 8], [0.35; 8], [0.9; 8], lone] {
            assert!(flipping(&chances, 2000, 1).is_series(), "{chances:?}");
        }
        assert!(!flipping(&[0.5; 8], 2000, 1).is_series());
    }
}
