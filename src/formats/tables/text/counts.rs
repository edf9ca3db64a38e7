//! Refuses a column that seems to say how many times each row counts. As a unit, or left out, it
//! would change the distribution of the rows.

use super::grid::Grid;
use crate::formats::tables::categories::{MOST_CATEGORIES, as_states};
use crate::formats::tables::matching::Matched;
use crate::formats::tables::selection::ColumnKind;
use crate::formats::tables::value::{Distinct, folded, standard_pair};
use crate::formats::tables::weights::{self, PROBABILITY_NAMES, Patterns, TELLING_REPEATS};
use crate::formats::tables::{as_argument, threshold_for};
use crate::{Result, Setting, message};
use itertools::Itertools;
use std::cell::LazyCell;

/// Names that say so by themselves.
const COUNT_NAMES: [&str; 4] = ["count", "counts", "freq", "frequency"];
/// Names that say so if the other columns list each pattern once.
const LIKELY_NAMES: [&str; 9] = [
    "n",
    "cases",
    "occurrences",
    "anzahl",
    "häufigkeit",
    "effectif",
    "frecuencia",
    "frequenza",
    "aantal",
];
const WEIGHT_NAMES: [&str; 6] = ["w", "wt", "wgt", "weight", "weights", "gewicht"];

/// Fewer rows may show every pattern once by chance, so only large counts tell.
const FEWEST_LISTED: usize = 8;

/// Whether a column of this name, beside patterns of bits, counts them.
pub(super) fn names_counts(name: &str) -> bool {
    let lists = [&COUNT_NAMES[..], &LIKELY_NAMES, &WEIGHT_NAMES, &PROBABILITY_NAMES];
    lists.iter().any(|list| list.contains(&&*folded(name)))
}

/// The columns that describe a row, all but one.
pub(super) fn patterns_without<'a>(grid: &'a Grid, place: usize) -> Patterns<'a> {
    let columns = grid.contents.iter().positions(|&content| content == ColumnKind::Values);
    let columns = columns.filter(|&other| other != place).collect();
    Patterns { cells: &grid.codes, width: grid.columns.len(), columns }
}

pub(super) fn check(grid: &Grid, matched: &Matched, for_machine: bool) -> Result<()> {
    let table = LazyCell::new(|| Spread::of(grid));
    for &place in &matched.unexplained {
        let values = &grid.values[place];
        let is_count = |seen: &Distinct| seen.value.number().is_some_and(|number| number >= 0.0);
        if !values.iter().all(is_count)
            || standard_pair(values.iter().map(|seen| &seen.value)).is_some()
        {
            continue;
        }
        let name = grid.name(place);
        let has_fractions =
            values.iter().any(|seen| seen.value.number().is_some_and(|x| x.fract() != 0.0));
        let is_survey = has_fractions && !for_machine && WEIGHT_NAMES.contains(&&*folded(&name));
        let is_large = |seen: &Distinct| seen.value.number() > Some(FEWEST_LISTED as f64);
        let lists_patterns = || {
            let is_likely = names_counts(&name)
                || grid.contents[place] == ColumnKind::Values
                    && values.len() > 2
                    && (table.rows >= FEWEST_LISTED || values.iter().any(is_large))
                    && table.is_crowded_without(place);
            // Rows with gaps are cases to fill, and values that others share are of a scale.
            is_likely
                && !(for_machine && grid.columns.iter().any(|column| column.has_gaps()))
                && has_own_values(grid, place)
                && patterns_without(grid, place).are_distinct()
        };
        if COUNT_NAMES.contains(&&*folded(&name))
            || table.measured.iter().all(|&other| other == place) && (is_survey || lists_patterns())
        {
            let argument = as_argument(&name);
            let (counts, survey) =
                (Setting::Weights.with(&argument), Setting::SamplingWeights.with(&argument));
            let as_weights = match has_fractions {
                true => message![survey, " for survey weights or ", counts, " for probabilities"],
                false => counts,
            };
            let as_unit = match has_fractions || values.len() > MOST_CATEGORIES {
                true => message![Setting::Real.with(&argument), " or ", threshold_for(&name, "X")],
                false => as_states(&name, values),
            };
            let as_unit = (!for_machine).then(|| message![", make it a unit with ", as_unit]);
            let cause = message![
                message!["seems to say how much each row counts; give ", as_weights],
                as_unit.unwrap_or_default(),
                message![", or leave it out with ", Setting::Drop.with(&argument)]
            ];
            return Err(grid.blame(place, values[0].line, cause));
        }
    }
    Ok(())
}

/// Whether a column has a value that no other has, and there are others.
fn has_own_values(grid: &Grid, place: usize) -> bool {
    let others = patterns_without(grid, place).columns;
    let is_shared = |seen: &Distinct| {
        others.iter().flat_map(|&other| &grid.values[other]).any(|other| other.value == seen.value)
    };
    !others.is_empty() && !grid.values[place].iter().all(is_shared)
}

/// How many patterns a table's columns could make.
struct Spread {
    rows: usize,
    /// For each column, the logs of its number of values and of the chance that two cells agree.
    columns: Vec<[f64; 2]>,
    totals: [f64; 2],
    varying: usize,
    /// The columns of measurements, beside which rows differ as a matter of course.
    measured: Vec<usize>,
}

impl Spread {
    fn of(grid: &Grid) -> Self {
        let values = |place: usize| match grid.contents[place] {
            ColumnKind::Values => &grid.values[place][..],
            _ => &[],
        };
        let logs = |place: usize| match values(place) {
            [] => [0.0; 2],
            all => {
                [all.len() as f64, weights::agreement(grid.columns[place].counts())].map(f64::ln)
            }
        };
        let places = 0..grid.columns.len();
        let columns = places.clone().map(logs).collect_vec();
        Self {
            rows: grid.rows(),
            totals: [0, 1].map(|part| columns.iter().map(|column| column[part]).sum()),
            columns,
            varying: places.clone().filter(|&place| values(place).len() > 1).count(),
            measured: places.filter(|&place| values(place).len() > MOST_CATEGORIES).collect(),
        }
    }

    /// Whether rows that were drawn by chance would surely repeat, without this column.
    fn is_crowded_without(&self, place: usize) -> bool {
        let [patterns, agreement] =
            [0, 1].map(|part| (self.totals[part] - self.columns[place][part]).exp());
        self.varying > 2
            && (self.rows as f64 > 0.8 * patterns
                || weights::pairs(self.rows) * agreement >= TELLING_REPEATS)
    }
}
