//! Means, covariances and triplets of the data beside those of samples.

use super::bits::{BitTable, JointCounts, Point, Standards, WORD};
use super::verdict::Verdict;
use crate::statistics::{mean, variance};
use crate::table::Design;
use crate::vector::{add_multiple, dot};
use crate::{Table, seed};
use itertools::Itertools;
use rand::distr::{Distribution, weighted::WeightedIndex};
use rayon::prelude::*;
use serde::Serialize;
use std::collections::{BTreeSet, HashMap};

/// The most means, covariances and triplets that are compared.
const LIMITS: [usize; 3] = [100_000, 20_000, 5_000];
/// With numeric columns, each takes work for every row: they get so many rows in all, but are at
/// least so many.
const NUMERIC_ROWS: usize = 50_000_000;
const FEWEST_NUMERIC: usize = 256;
/// The samples are cut into so many batches, to estimate the covariance of the statistics.
const BATCHES: usize = 32;

/// One statistic of 0/1 indicators, or of numeric columns in the data's standard deviations.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Statistic {
    /// Its value in the data.
    pub data: f64,
    /// Its value in the samples.
    pub machine: f64,
    /// The standard error of their difference, if both came from one distribution.
    pub noise: f64,
}

impl Statistic {
    /// The difference in standard errors.
    fn deviation(&self) -> f64 {
        if self.noise > 0.0 { (self.machine - self.data) / self.noise } else { 0.0 }
    }

    /// Whether the difference is within its 95% interval.
    pub fn is_within_noise(&self) -> bool {
        self.deviation().abs() <= 1.96
    }
}

/// The statistics of one order. Those that cannot vary are left out.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// Each of them.
    #[serde(skip)]
    pub statistics: Vec<Statistic>,
    /// How many there are.
    pub count: usize,
    /// Whether they are a seeded subset, drawn in proportion to their indicators' variances.
    pub subset: bool,
    /// The share within their 95% intervals.
    pub within_noise: f64,
    /// Pearson's correlation of the machine's with the data's, where both vary.
    pub correlation: Option<f64>,
    /// The judgement of all together.
    #[serde(flatten)]
    pub verdict: Verdict,
}

/// `sides` are the data and the samples.
pub(super) fn compare(
    sides: &[BitTable; 2],
    design: Option<(&Design, &Table, &Standards)>,
    order: usize,
    seed: u64,
) -> Option<Comparison> {
    let (groups, subset) = choose(sides, order, seed);
    let totals = sides.each_ref().map(BitTable::total_weight);
    let worth = totals[1] / sides[1].rows() as f64;
    let batch_rows = (totals[0] / worth).min((sides[1].rows() / BATCHES) as f64);
    let batch_words = (batch_rows as usize / WORD).max(1);
    let effects = match design {
        Some(design) => design_effects(design, &sides[0].indicators, &groups),
        None => vec![1.0; groups.len()],
    };
    let measured: Vec<_> = (groups.par_iter().zip(&effects))
        .filter_map(|(group, &effect)| measure(sides, group, effect, batch_words))
        .collect();
    let (statistics, batches): (Vec<Statistic>, Vec<_>) = measured.into_iter().unzip();
    if statistics.is_empty() {
        return None;
    }
    let count = statistics.len();
    let of_each = |of: fn(&Statistic) -> f64| statistics.iter().map(of).collect_vec();
    let [n, m] = [(totals[0] / mean(&effects)).max(1.0), totals[1]];
    let tail_share =
        (batch_words * WORD) as f64 * (n.powi(-3) + m.powi(-3)) / (1.0 / n + 1.0 / m).powi(2);
    let freedom = degrees_of_freedom(&batches, tail_share);
    Some(Comparison {
        count,
        subset,
        within_noise: mean(&of_each(|statistic| statistic.is_within_noise().into())),
        // The data's standardised means are all 0.
        correlation: correlation(&of_each(|s| s.data), &of_each(|s| s.machine))
            .filter(|_| order > 1 || !groups.iter().all(|group| sides[0].is_numeric(group[0]))),
        verdict: Verdict::new(mean(&of_each(|s| s.deviation().powi(2))), freedom),
        statistics,
    })
}

/// For each group of indicators, the design effect of their centred product.
fn design_effects(
    (design, data, standards): (&Design, &Table, &Standards),
    indicators: &[(usize, u8)],
    groups: &[Vec<usize>],
) -> Vec<f64> {
    let sandwich = design.sandwich(groups.len(), indicators.len());
    let centred = |&number: &usize| {
        let (column, state) = indicators[number];
        match standards.column(data, column, &sandwich.rows) {
            none if none.is_empty() => (number, sandwich.centred(data, column, state)),
            numbers => (number, numbers),
        }
    };
    let centred: HashMap<_, _> = groups.iter().flatten().unique().map(centred).collect();
    let effect = |group: &Vec<usize>| {
        let mut product = centred[&group[0]].clone();
        for other in &group[1..] {
            product.iter_mut().zip(&centred[other]).for_each(|(product, value)| *product *= value);
        }
        sandwich.effect(product)
    };
    groups.par_iter().map(effect).collect()
}

fn total(cells: &JointCounts) -> f64 {
    cells.iter().sum()
}

/// Groups of indicators, and whether they are only some of all there are. A numeric column also has
/// its variance and its third moment.
fn choose(sides: &[BitTable; 2], order: usize, seed: u64) -> (Vec<Vec<usize>>, bool) {
    let numeric =
        (0..sides[0].indicators.len()).filter(|&own| sides[0].is_numeric(own)).collect_vec();
    let affordable = (NUMERIC_ROWS / (sides[0].rows() + sides[1].rows())).max(FEWEST_NUMERIC);
    let limit = LIMITS[order - 1].min(if numeric.is_empty() { usize::MAX } else { affordable });
    let (mut groups, subset) = of_different_columns(sides, order, limit, seed);
    if order > 1 {
        let step = numeric.len().div_ceil(limit).max(1);
        groups.extend(numeric.into_iter().step_by(step).map(|own| vec![own; order]));
    }
    (groups, subset)
}

fn of_different_columns(
    sides: &[BitTable; 2],
    order: usize,
    limit: usize,
    seed: u64,
) -> (Vec<Vec<usize>>, bool) {
    let indicators = &sides[0].indicators;
    let spread = |indicator: usize| {
        let [data, samples] = sides.each_ref().map(|side| side.cells(&[indicator]));
        let [off, on] = [0, 1].map(|cell| data[cell] + samples[cell]);
        let spread =
            if sides[0].is_numeric(indicator) { 0.25 } else { off * on / (off + on).powi(2) };
        if total(&data) > 0.0 { spread } else { 0.0 }
    };
    let spreads: Vec<f64> = (0..indicators.len()).into_par_iter().map(spread).collect();
    let live = (0..indicators.len()).filter(|&indicator| spreads[indicator] > 0.0).collect_vec();
    let columns = live.chunk_by(|&a, &b| indicators[a].0 == indicators[b].0).collect_vec();
    let mut counts = [1.0, 0.0, 0.0, 0.0];
    for (column, size) in columns.iter().cartesian_product([3, 2, 1]) {
        counts[size] += counts[size - 1] * column.len() as f64;
    }
    if counts[order] <= limit as f64 {
        let groups = columns.iter().map(|column| column.iter().copied()).combinations(order);
        return (
            groups.flat_map(|group| group.into_iter().multi_cartesian_product()).collect(),
            false,
        );
    }
    let (by_spread, mut random) =
        (WeightedIndex::new(&spreads).expect("some vary"), seed::stream(seed, 0));
    let mut groups = BTreeSet::new();
    for _ in 0..20 * limit {
        let group = (&by_spread).sample_iter(&mut random).take(order).sorted().collect_vec();
        if group.iter().map(|&indicator| indicators[indicator].0).all_unique() {
            groups.insert(group);
        }
        if groups.len() == limit {
            break;
        }
    }
    (groups.into_iter().collect(), true)
}

/// The mean of one function, or of several, over some points.
fn average<const COUNT: usize>(
    points: &[Point],
    of: impl Fn([f64; 3]) -> [f64; COUNT],
) -> [f64; COUNT] {
    let (mut total, mut sums) = (0.0, [0.0; COUNT]);
    for &(weight, values) in points {
        total += weight;
        add_multiple(&mut sums, weight, &of(values));
    }
    sums.map(|sum| sum / total)
}

/// Their mean or central moment, and its influence function.
fn moment(points: &[Point], order: usize) -> (f64, impl Fn([f64; 3]) -> f64 + use<>) {
    let means = average(points, |values| values);
    let centred = move |values: [f64; 3]| {
        [0, 1, 2].map(|k| if k < order { values[k] - means[k] } else { 1.0 })
    };
    // A row also moves the means that the moment is taken about.
    let [value, lower @ ..] = average(points, |values| {
        let [a, b, c] = centred(values);
        [a * b * c, b * c, a * c, a * b]
    });
    let influence = move |values| match centred(values) {
        [a, ..] if order == 1 => a,
        [a, b, c] => a * b * c - value - dot(&lower[..order], &[a, b, c][..order]),
    };
    (if order == 1 { means[0] } else { value }, influence)
}

/// A statistic, and its deviation in each batch of samples.
fn measure(
    sides: &[BitTable; 2],
    group: &[usize],
    design_effect: f64,
    batch_words: usize,
) -> Option<(Statistic, [f64; BATCHES])> {
    let [data, samples] = sides.each_ref().map(|side| side.points(group, 0..usize::MAX));
    let [n, m] = [&data, &samples].map(|points| points.iter().map(|point| point.0).sum::<f64>());
    // Pooling gives a variance even to an event that one side has never seen.
    let pooled = [&data[..], &samples].concat();
    let (value, influence) = moment(&pooled, group.len());
    let [spread] = average(&pooled, |values| [influence(values).powi(2)]);
    if n < group.len() as f64 || spread < 1e-30 {
        return None;
    }
    let [data_value, machine] = [&data, &samples].map(|cells| moment(cells, group.len()).0);
    // The delta method to second order, since the first vanishes for two copies of a fair coin.
    let first_order = design_effect / n + 1.0 / m;
    let second_order = (group.len() - 1) as f64 * 2.0 * (value * first_order).powi(2);
    let noise = (spread * first_order + second_order).sqrt();
    let mut batches: [f64; BATCHES] = std::array::from_fn(|batch| {
        let points = sides[1].points(group, batch * batch_words..(batch + 1) * batch_words);
        average(&points, |values| [influence(values)])[0]
            * ((batch_words * WORD) as f64 / spread).sqrt()
    });
    let centre = mean(&batches);
    batches.iter_mut().for_each(|deviation| *deviation -= centre);
    Some((Statistic { data: data_value, machine, noise }, batches))
}

/// The degrees of freedom of the χ² that varies as much as the statistics' mean square does
/// (Satterthwaite 1946). Rare events add to that variance in proportion to `tail_share`.
fn degrees_of_freedom(deviations: &[[f64; BATCHES]], tail_share: f64) -> f64 {
    let batches =
        (0..BATCHES).map(|b| deviations.iter().map(|all| all[b]).collect_vec()).collect_vec();
    let squares = batches.iter().map(|batch| dot(batch, batch)).collect_vec();
    let overlaps = (0..BATCHES).flat_map(|a| (0..a).map(move |b| (a, b)));
    let overlaps = overlaps.map(|(a, b)| dot(&batches[a], &batches[b])).collect_vec();
    let normal = 2.0 * variance(&overlaps);
    let spread = normal + (variance(&squares) - normal).max(0.0) * tail_share;
    (2.0 * mean(&squares).powi(2) / spread).max(1.0).min(deviations.len() as f64)
}

fn correlation(a: &[f64], b: &[f64]) -> Option<f64> {
    let (centre_a, centre_b) = (mean(a), mean(b));
    let products = a.iter().zip(b).map(|(a, b)| (a - centre_a) * (b - centre_b)).collect_vec();
    let scale = (variance(a) * variance(b)).sqrt();
    (a.len() > 2 && scale > 1e-20).then(|| mean(&products) / scale)
}
