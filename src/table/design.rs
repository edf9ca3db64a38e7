//! Design effects (Kish 1965): how much more a mean over the rows varies than it would if they were
//! independent and their weights were counts.

use super::{Table, Weighting};
use crate::UNKNOWN;
use crate::machine::{Alphabet, Kind, Spelling};
use crate::statistics::{largest, mean};
use crate::vector::{dot, dot_singles};
use serde::{Deserialize, Serialize};

/// A series is summed in so many batches, whose autocovariances are cheap to find.
const BATCHES: usize = 512;
/// The rows times the statistics that one [`Sandwich`] is for, and the most rows that it needs.
const WORK: usize = 500_000_000;
const MOST_ROWS: usize = 65_536;
/// A column that it holds in memory counts as so many statistics.
const COLUMN_COST: usize = 20;
/// It keeps runs of at least so many blocks of consecutive rows together.
const BLOCKS_IN_A_RUN: usize = 20;
/// A block is so many times the longest autocorrelation time, which loses about a tenth of a
/// coupling's variance, but a table has at least so many blocks.
const TIMES_IN_A_BLOCK: f64 = 3.0;
const LEAST_BLOCKS: usize = 10;

/// How rows were collected, if they are a time series or have survey weights.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Design {
    /// In a time series, so many consecutive rows hardly depend on the others.
    pub block: Option<usize>,
    /// The design effect of a typical column's mean.
    pub effect: f64,
    weights: Vec<f32>,
}

/// Estimates design effects from some of the rows.
pub(crate) struct Sandwich {
    /// Their numbers.
    pub rows: Vec<usize>,
    weights: Vec<f32>,
    is_series: bool,
}

impl Design {
    /// A given `block` says that the table is a time series or, if it is 1, that it is none. The
    /// order of counted rows means nothing, and nor does that of sequences.
    pub fn of(table: &Table, block: Option<usize>) -> Option<Self> {
        if table.rows.has_numbers() || table.columns.iter().any(|unit| unit.kind() == Kind::Ordered)
        {
            return Self::of(&table.split_at_means(), block);
        }
        let rows = table.rows.len();
        let has_order = match table.weighting {
            Weighting::Counts => table.weights.iter().flatten().all(|&weight| weight <= 1.0),
            weighting => weighting == Weighting::Sampling,
        } && !table.is_distribution()
            && Alphabet::of(&table.columns).is_none();
        let is_series = block.map_or_else(|| has_order && table.is_series(), |block| block > 1);
        if (!is_series && !table.is_sampled()) || table.cells == super::Cells::Grey {
            return None;
        }
        let weights: Vec<f32> = (0..rows).map(|row| table.weight(row) as f32).collect();
        let all = Sandwich { rows: (0..rows).collect(), weights, is_series };
        let (mut effects, mut longest, mut last) = (Vec::new(), 1f64, vec![0.0; rows]);
        for column in 0..table.columns.len() {
            let own = all.centred(table, column, 1);
            // Columns that alternate show their memory only in products.
            last.iter_mut().zip(&own).for_each(|(last, own)| *last *= own);
            longest = longest.max(all.effect(std::mem::replace(&mut last, own.clone())));
            effects.push(all.effect(own));
        }
        let length = (TIMES_IN_A_BLOCK * longest.max(largest(&effects))) as usize;
        let block = is_series.then(|| block.unwrap_or(length.min(rows / LEAST_BLOCKS)));
        Some(Self { block, effect: mean(&effects), weights: all.weights })
    }

    /// The number of the table's rows.
    pub fn row_count(&self) -> usize {
        self.weights.len()
    }

    /// The design effect of the mean of one value for each row, which is NaN where it is unknown.
    pub fn effect_of(&self, value: impl Fn(usize) -> f64) -> f64 {
        let sandwich = self.sandwich(1, 1);
        sandwich.effect(sandwich.rows.iter().map(|&row| value(row) as f32).collect())
    }

    /// An estimator for so many statistics of so many columns. Of a long table it takes evenly
    /// spaced runs of rows.
    pub fn sandwich(&self, statistics: usize, columns: usize) -> Sandwich {
        let (all, run) = (self.weights.len(), BLOCKS_IN_A_RUN * self.block.unwrap_or(1));
        let runs = ((WORK / statistics.max(COLUMN_COST * columns)).clamp(4 * BATCHES, MOST_ROWS)
            / run)
            .max(2);
        let rows: Vec<usize> = match runs * run < all {
            true => (0..runs).flat_map(|number| (number * all / runs..).take(run)).collect(),
            false => (0..all).collect(),
        };
        let weights = rows.iter().map(|&row| self.weights[row]).collect();
        Sandwich { rows, weights, is_series: self.block.is_some() }
    }
}

impl Table {
    /// The same rows, with each ordered or real column cut in two at its mean.
    fn split_at_means(&self) -> Self {
        let mut rows =
            crate::States::new(self.rows.len(), self.rows.width(), self.rows.cells().to_vec());
        let mut columns = self.columns.clone();
        for (column, unit) in columns.iter_mut().enumerate() {
            if unit.kind().is_numeric() || unit.kind() == Kind::Ordered {
                let [mean, _] = self.moments(column);
                for row in (0..rows.len()).filter(|&row| self.rows.row(row)[column] != UNKNOWN) {
                    rows.row_mut(row)[column] = u8::from(self.rows.number(row, column) > mean);
                }
                unit.spelling = Spelling::bits();
            }
        }
        Self { columns, rows, ..self.clone() }
    }
}

impl Sandwich {
    /// For each of its rows: whether a column is in a state, less the mean of that; NaN in a gap.
    pub fn centred(&self, table: &Table, column: usize, state: u8) -> Vec<f32> {
        let value = |&row: &usize| match table.rows.row(row)[column] {
            UNKNOWN => f32::NAN,
            cell => f32::from(cell == state),
        };
        let values: Vec<f32> = self.rows.iter().map(value).collect();
        let (centre, _) = self.mean(&mut values.clone());
        values.iter().map(|value| value - centre).collect()
    }

    /// The mean of the values that are known, and each row's weight in it. Others become 0.
    fn mean(&self, values: &mut [f32]) -> (f32, Vec<f32>) {
        let mut weights = self.weights.clone();
        for (value, weight) in values.iter_mut().zip(&mut weights) {
            (*value, *weight) = if value.is_nan() { (0.0, 0.0) } else { (*value, *weight) };
        }
        let total = dot_singles(&weights, &vec![1.0; weights.len()]);
        (dot_singles(values, &weights) / total.max(f32::MIN_POSITIVE), weights)
    }

    /// The design effect of the weighted mean of a value for each of its rows, which is NaN where it
    /// is unknown.
    pub fn effect(&self, mut values: Vec<f32>) -> f64 {
        let (centre, mut weighted) = self.mean(&mut values);
        values.iter_mut().for_each(|value| *value -= centre);
        weighted.iter_mut().zip(&values).for_each(|(weight, value)| *weight *= value);
        let nominal = f64::from(dot_singles(&weighted, &values));
        if nominal < 1e-9 {
            return 1.0;
        }
        let mut actual = f64::from(dot_singles(&weighted, &weighted));
        if self.is_series {
            let ones = vec![1.0; weighted.len().div_ceil(BATCHES)];
            let sum = |batch: &[f32]| f64::from(dot_singles(batch, &ones[..batch.len()]));
            let sums: Vec<f64> = weighted.chunks(ones.len()).map(sum).collect();
            actual = actual.max(variance_of_sum(&sums));
        }
        // One more telling row of weight 1 is imagined, since a few rare events say little.
        values.iter_mut().for_each(|value| *value = value.powi(3));
        let imagined = f64::from(dot_singles(&weighted, &values)) / nominal;
        (actual + imagined) / (nominal + imagined)
    }
}

/// The variance of the sum of a centred series: its autocovariances are added in pairs, for as long
/// as those are positive (Geyer 1992).
fn variance_of_sum(series: &[f64]) -> f64 {
    let count = series.len();
    let at = |lag: usize| dot(&series[lag..], &series[..count - lag]);
    let pairs = (0..count / 4).map(|pair| at(2 * pair) + at(2 * pair + 1));
    let pairs: Vec<f64> = pairs.take_while(|&pair| pair > 0.0).collect();
    // Centring took the variance of the mean out of each lag.
    let left = 1.0 - (4 * pairs.len()) as f64 / count as f64;
    (2.0 * pairs.iter().sum::<f64>() - at(0)) / left.max(0.5)
}
