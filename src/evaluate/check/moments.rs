//! Means, covariances and triplets of the data beside those of samples.

use super::bits::{BitTable, JointCounts, WORD};
use super::verdict::Verdict;
use crate::statistics::{mean, variance};
use crate::table::Design;
use crate::vector::dot;
use crate::{Table, seed};
use itertools::Itertools;
use rand::distr::{Distribution, weighted::WeightedIndex};
use rayon::prelude::*;
use serde::Serialize;
use std::collections::{BTreeSet, HashMap};

/// The most means, covariances and triplets that are compared.
const LIMITS: [usize; 3] = [100_000, 20_000, 5_000];
/// The samples are cut into so many batches, to estimate the covariance of the statistics.
const BATCHES: usize = 32;

/// One statistic of 0/1 indicators.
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
    design: Option<(&Design, &Table)>,
    order: usize,
    seed: u64,
) -> Option<Comparison> {
    let (groups, subset) = choose(sides, order, seed);
    let totals = sides.each_ref().map(BitTable::total_weight);
    let worth = totals[1] / sides[1].rows() as f64;
    let batch_rows = (totals[0] / worth).min((sides[1].rows() / BATCHES) as f64);
    let batch_words = (batch_rows as usize / WORD).max(1);
    let effects = match design {
        Some((design, data)) => design_effects(design, data, &sides[0].indicators, &groups),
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
        correlation: correlation(&of_each(|s| s.data), &of_each(|s| s.machine)),
        verdict: Verdict::new(mean(&of_each(|s| s.deviation().powi(2))), freedom),
        statistics,
    })
}

/// For each group of indicators, the design effect of their centred product.
fn design_effects(
    design: &Design,
    data: &Table,
    indicators: &[(usize, u8)],
    groups: &[Vec<usize>],
) -> Vec<f64> {
    let sandwich = design.sandwich(groups.len(), indicators.len());
    let centred = |&number: &usize| {
        let (column, state) = indicators[number];
        (number, sandwich.centred(data, column, state))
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

/// Groups of indicators of different columns, and whether they are only some of all there are.
fn choose(sides: &[BitTable; 2], order: usize, seed: u64) -> (Vec<Vec<usize>>, bool) {
    let (indicators, limit) = (&sides[0].indicators, LIMITS[order - 1]);
    let spread = |indicator: usize| {
        let [data, samples] = sides.each_ref().map(|side| side.cells(&[indicator]));
        let [off, on] = [0, 1].map(|cell| data[cell] + samples[cell]);
        if total(&data) > 0.0 { off * on / (off + on).powi(2) } else { 0.0 }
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

/// A table's mean or central moment, and its influence function at each joint state.
fn moment(cells: &JointCounts, order: usize) -> (f64, JointCounts) {
    let average = |of: &dyn Fn(usize) -> f64| {
        (0..1 << order).map(|cell| cells[cell] * of(cell)).sum::<f64>() / total(cells)
    };
    let bit = |cell: usize, k: usize| (cell >> k & 1) as f64;
    let means = [0, 1, 2].map(|k| average(&|cell| bit(cell, k)));
    let centred = |cell: usize, k: usize| bit(cell, k) - means[k];
    let product = |cell: usize, skipped: usize| {
        (0..order).filter(|&k| k != skipped).map(|k| centred(cell, k)).product::<f64>()
    };
    if order == 1 {
        return (means[0], std::array::from_fn(|cell| centred(cell, 0)));
    }
    let value = average(&|cell| product(cell, order));
    // A row also moves the means that the moment is taken about.
    let lower = [0, 1, 2].map(|k| average(&|cell| product(cell, k)));
    let through_means = |cell| (0..order).map(|k| lower[k] * centred(cell, k)).sum::<f64>();
    (value, std::array::from_fn(|cell| product(cell, order) - value - through_means(cell)))
}

/// A statistic, and its deviation in each batch of samples.
fn measure(
    sides: &[BitTable; 2],
    group: &[usize],
    design_effect: f64,
    batch_words: usize,
) -> Option<(Statistic, [f64; BATCHES])> {
    let [data, samples] = sides.each_ref().map(|side| side.cells(group));
    let (n, m) = (total(&data), total(&samples));
    // Pooling gives a variance even to an event that one side has never seen.
    let pooled: JointCounts = std::array::from_fn(|cell| data[cell] + samples[cell]);
    let (value, influence) = moment(&pooled, group.len());
    let spread = dot(&pooled, &influence.map(|value| value * value)) / (n + m);
    if n < group.len() as f64 || spread < 1e-30 {
        return None;
    }
    let [data_value, machine] = [&data, &samples].map(|cells| moment(cells, group.len()).0);
    // The delta method to second order, since the first vanishes for two copies of a fair coin.
    let first_order = design_effect / n + 1.0 / m;
    let second_order = (group.len() - 1) as f64 * 2.0 * (value * first_order).powi(2);
    let noise = (spread * first_order + second_order).sqrt();
    let mut batches: [f64; BATCHES] = std::array::from_fn(|batch| {
        let cells = sides[1].cells_within(group, batch * batch_words..(batch + 1) * batch_words);
        dot(&cells, &influence) / total(&cells) * ((batch_words * WORD) as f64 / spread).sqrt()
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
