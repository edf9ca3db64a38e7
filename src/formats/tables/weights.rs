//! Tells counts and exact distributions from survey weights.

use super::TableOptions;
use super::value::folded;
use crate::{Error, Message, Result, Setting, Table, message};
use itertools::Itertools;

/// Probabilities that were rounded by hand may miss 1 by this much.
const ROUNDING: f64 = 5e-3;
/// No survey has fewer rows.
const SMALLEST_SURVEY: usize = 20;
/// If chance would make so many pairs of rows equal, it leaves none less than once in 1,000.
pub(super) const TELLING_REPEATS: f64 = 7.0;
pub(super) const PROBABILITY_NAMES: [&str; 4] = ["p", "prob", "probability", "probabilities"];

/// Some columns of rows of codes.
pub(super) struct Patterns<'a> {
    pub cells: &'a [u8],
    pub width: usize,
    pub columns: Vec<usize>,
}

impl<'a> Patterns<'a> {
    pub fn of(table: &'a Table) -> Self {
        let width = table.columns().len();
        Self { cells: table.rows().cells(), width, columns: (0..width).collect() }
    }

    pub fn are_distinct(&self) -> bool {
        let pattern = |row: &[u8]| self.columns.iter().map(|&column| row[column]).collect_vec();
        self.cells.chunks(self.width).map(pattern).all_unique()
    }

    /// How many pairs of rows would be equal if the columns were independent.
    fn expected_repeats(&self) -> f64 {
        let agreement = |&column: &usize| {
            let counts = self.cells[column..].iter().step_by(self.width).counts();
            agreement(counts.into_values().sorted())
        };
        pairs(self.cells.len() / self.width) * self.columns.iter().map(agreement).product::<f64>()
    }
}

/// The chance that two cells are equal, in a column whose values have these counts.
pub(super) fn agreement(counts: impl Iterator<Item = usize> + Clone) -> f64 {
    let total = counts.clone().sum::<usize>() as f64;
    counts.map(|count| (count as f64 / total).powi(2)).sum()
}

pub(super) fn pairs(rows: usize) -> f64 {
    rows as f64 * (rows as f64 - 1.0) / 2.0
}

/// Weights as they were given, and what they are.
pub(super) enum RowWeights {
    Counts(Vec<f64>),
    Sampling(Vec<f64>),
}

impl RowWeights {
    /// The column that the options name, for rows with these patterns.
    pub fn of_column(weights: Vec<f64>, rows: &Patterns, options: &TableOptions) -> Result<Self> {
        match options.sampling_weights {
            Some(_) => Ok(Self::Sampling(weights)),
            None => Self::counts(weights, rows, options),
        }
    }

    /// Whole numbers, or an exact distribution. Other fractions are refused, since taking them for
    /// counts would give errors that are far too small.
    fn counts(mut weights: Vec<f64>, rows: &Patterns, options: &TableOptions) -> Result<Self> {
        let total: f64 = weights.iter().sum();
        if options.distribution {
            weights.iter_mut().for_each(|weight| *weight /= total.abs());
            return Ok(Self::Counts(weights));
        }
        let is_fraction = |weight: &&f64| (*weight - weight.round()).abs() > 1e-12 * total.abs();
        let Some(fraction) = weights.iter().find(is_fraction) else {
            return Ok(Self::Counts(weights));
        };
        let is_named_so = options
            .weights
            .as_ref()
            .is_some_and(|name| PROBABILITY_NAMES.contains(&&*folded(name)));
        let cause = if (total - 1.0).abs() >= ROUNDING {
            "which are no counts, and do not sum to 1"
        } else if !rows.are_distinct() {
            "which sum to 1, but over rows that are not all different"
        } else if is_named_so
            || weights.len() < SMALLEST_SURVEY
            || weights.iter().all_equal()
            || rows.expected_repeats() >= TELLING_REPEATS
        {
            return Ok(Self::Counts(weights));
        } else {
            "which sum to 1 over rows that may differ only by chance"
        };
        let survey =
            options.weights.as_ref().map_or(Message::from(Setting::SamplingWeights), |name| {
                Setting::SamplingWeights.with(super::as_argument(name))
            });
        Err(Error::invalid(message![
            message![
                Setting::Weights,
                format!(" holds fractions such as {fraction}, {cause}; give ")
            ],
            message![
                survey,
                " in its place if they are a survey's, or add ",
                Setting::Distribution
            ],
            " if they are exact probabilities"
        ]))
    }

    /// They multiply any weights that the rows have.
    pub fn apply(self, table: Table) -> Result<Table> {
        let (Self::Counts(weights) | Self::Sampling(weights)) = &self;
        let (count, rows) = (weights.len(), table.rows().len());
        if count != rows {
            return Err(Error::invalid(format!("{count} weights do not fit {rows} rows")));
        }
        let weights = (0..rows).map(|row| weights[row] * table.weight(row)).collect();
        match self {
            Self::Counts(_) => table.weighted(weights),
            Self::Sampling(_) => table.sampled(weights),
        }
    }
}

/// Refuses options for weights that do not go together, where some may be given as lists.
pub(crate) fn check_weights(options: &TableOptions, counts: bool, sampling: bool) -> Result<()> {
    let counts = counts || options.weights.is_some();
    if counts && (sampling || options.sampling_weights.is_some()) {
        return Err(Error::invalid(message![
            "give ",
            Setting::Weights,
            " or ",
            Setting::SamplingWeights,
            ", not both"
        ]));
    }
    if options.distribution && !counts {
        return Err(Error::invalid(message![Setting::Distribution, " needs ", Setting::Weights]));
    }
    Ok(())
}

/// Weighs rows by a list of counts or probabilities, or else of survey weights.
pub(crate) fn weigh(
    table: Table,
    weights: Vec<f64>,
    are_sampling: bool,
    options: &TableOptions,
) -> Result<Table> {
    let is_sound =
        weights.len() == table.rows().len() && weights.iter().all(|&weight| weight >= 0.0);
    let weights = match are_sampling {
        true => RowWeights::Sampling(weights),
        false if is_sound => RowWeights::counts(weights, &Patterns::of(&table), options)?,
        false => RowWeights::Counts(weights),
    };
    weights.apply(table)
}
