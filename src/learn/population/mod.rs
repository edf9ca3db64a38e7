//! Population weights V(K), for the number K of units that are on (Tkačik et al. 2014).
//!
//! The counts within the data's range are learned, under a prior for [`smoothness`]. Any other gets
//! the weight that makes it rarer than half a row, and ever rarer with each step away.
//!
//! A slope in V does what a common bias does, and a parabola what a common coupling does. So the
//! couplings' prior is centred on their mean. Learning starts with neither in V, and a finished machine
//! has no slope in V and that mean moved into it.

mod count_sums;
mod smoothness;
mod steps;

pub(super) use smoothness::{Smoothness, maximise};
pub(super) use steps::CountSteps;

use super::Data;
use super::prior::Factors;
use crate::machine::{Graph, count_of};
use crate::vector::{add_multiple, dot};
use crate::{Machine, Result, UNKNOWN, seed};
use faer::Mat;
use itertools::Itertools;
use rand::RngExt;

/// The rows that an exact distribution is taken to have, where it rules a count out.
const ROWS_OF_DISTRIBUTION: f64 = 1e9;
/// The most copies of a row with gaps, each of which gets a count of its own.
const MOST_COPIES: f64 = 20.0;
/// Chains visit counts of a smaller share too seldom to learn their weights.
const RARE: f64 = 1e-4;
/// Past the data's counts, the log share falls by the first of these in a step, and then ever faster
/// up to the second. Chains would linger in the wells of a flatter tail.
const TAIL_FALL: (f64, f64) = (0.7, 5.0);
/// The fall grows in each step by this, over the counts' standard deviation where that is above 1.
const TAIL_BEND: f64 = 2.0;
/// The precision per row that holds V's trends at zero. It costs no likelihood, so any would do.
const STIFFNESS: f64 = 1e4;
/// The weight that rules a count out, in an exact sum.
const WALL: f64 = -1e4;

pub(super) struct Population {
    /// The counts whose weights are learned, in rising order. Vectors and matrices are over these.
    pub counts: Vec<usize>,
    /// Their shares of the data.
    shares: Vec<f64>,
    /// The prior's precision, per row.
    pub roughness: Mat<f64>,
    /// For every count, the log of the share that it should have: smoothed, or that of the tail.
    log_shares: Vec<f64>,
    /// Polynomials in the count of degree 0, 1 and 2, as their coefficients: as many as the terms can
    /// stand for and the data tells apart. They are orthonormal under the shares.
    trends: Vec<[f64; 3]>,
    /// The state of each unit that never changes in the data, and otherwise [`UNKNOWN`].
    constant: Vec<u8>,
    /// Whether every pair is coupled, so that V can stand for their common part.
    pub has_all_pairs: bool,
}

impl Population {
    pub fn new(graph: &Graph, data: &Data, constant: Vec<u8>) -> Self {
        let (units, histogram) = (graph.units().len(), histogram(data));
        let (rows, seen) = (data.sample_size(), histogram.iter().positions(|&own| own > 0.0));
        let mut counts = seen.collect_vec();
        // A parabola has no roughness, and between two counts it could sink for ever.
        if (counts.len() > 2 && rows.is_finite()) || data.table.has_gaps() {
            counts = (counts[0]..=counts[counts.len() - 1]).collect();
        }
        let shares = counts.iter().map(|&count| histogram[count]).collect_vec();
        let Smoothness { roughness, log_shares } =
            Smoothness::chosen(units, &counts, &shares, rows);
        let half_row = (0.5 / rows.clamp(2.0, ROWS_OF_DISTRIBUTION)).ln();
        let moment =
            |power| counts.iter().map(|&own| histogram[own] * (own as f64).powi(power)).sum();
        let [mean, square]: [f64; 2] = [1, 2].map(moment);
        let bend = TAIL_BEND / (square - mean * mean).max(1.0).sqrt();
        let fall = |step: usize| (TAIL_FALL.0 + bend * step as f64).min(TAIL_FALL.1);
        let log_share = |count: usize| match nearest(&counts, count) {
            place if counts[place] == count => log_shares[place],
            place => {
                log_shares[place].min(half_row)
                    - (0..counts[place].abs_diff(count)).map(fall).sum::<f64>()
            }
        };
        let has_all_pairs = units > 1 && graph.term_count() == units * (units + 1) / 2;
        let mut population = Self {
            log_shares: (0..=units).map(log_share).collect(),
            trends: Vec::new(),
            counts,
            shares,
            roughness,
            constant,
            has_all_pairs,
        };
        let seen = population.shares.iter().filter(|&&share| share > 0.0).count();
        for degree in 0..seen.min(2 + usize::from(has_all_pairs)) {
            let mut trend = [0.0; 3];
            trend[degree] = 1.0;
            let lower = population.trend_of(&population.values(trend), 3);
            add_multiple(&mut trend, -1.0, &lower);
            let size = dot(&population.loads(trend), &population.values(trend)).sqrt();
            population.trends.push(trend.map(|own| own / size));
        }
        population
    }

    /// The learned ones of a number for every count.
    pub fn learned<T: Copy + Into<f64>>(&self, all: &[T]) -> Vec<f64> {
        self.counts.iter().map(|&count| all[count].into()).collect()
    }

    /// The prior's precision, with one that holds the first so many trends at zero.
    pub fn precision(&self, trends: usize) -> Mat<f64> {
        let loads = self.trends.iter().take(trends).map(|&trend| self.loads(trend)).collect_vec();
        let stiffness = |i: usize, j: usize| loads.iter().map(|own| own[i] * own[j]).sum::<f64>();
        let size = self.counts.len();
        Mat::from_fn(size, size, |i, j| self.roughness[(i, j)] + STIFFNESS * stiffness(i, j))
    }

    /// The machine with these learned weights, in which every other count is ruled out.
    pub fn walled(&self, machine: Machine, learned: &[f64]) -> Result<Machine> {
        let mut weights = vec![WALL; self.log_shares.len()];
        self.counts.iter().zip(learned).for_each(|(&count, &own)| weights[count] = own.max(WALL));
        machine.with_population(&weights)
    }

    /// The machine to start learning from: one with the data's counts, and like this one within each.
    pub fn started(&self, machine: &Machine) -> Result<Machine> {
        let mut weights = self.log_shares.clone();
        add_multiple(&mut weights, -1.0, &count_sums::logs(machine)?);
        self.without_trends(machine.clone().with_population(&weights)?, 3)
    }

    /// The same distribution, with the first so many of V's trends moved into the terms.
    pub fn without_trends(&self, machine: Machine, trends: usize) -> Result<Machine> {
        let weights = machine.population().unwrap_or_default();
        self.moved(machine, self.trend_of(&self.learned(&weights), trends))
    }

    /// The machine for the user: the centre of the couplings' prior is moved into V, and the counts
    /// that were not learned get their weights.
    pub fn finished(&self, machine: Machine, prior: &Factors) -> Result<Machine> {
        let centre = prior.centre(machine.weights(), machine.biases().len());
        let machine = self.without_trends(self.moved(machine, [0.0, 0.0, -2.0 * centre])?, 2)?;
        let weights = self.extended(&machine, &self.counts)?;
        machine.with_population(&weights)
    }

    /// A machine's population weights, with new ones for the counts that chains seldom visit.
    pub fn with_rare_counts_set(&self, machine: &Machine) -> Result<Vec<f64>> {
        let is_common = |count: &&usize| self.log_shares[**count] > RARE.ln();
        let common = self.counts.iter().filter(is_common).minmax().into_option();
        let is_kept =
            |count: &usize| common.is_none_or(|(low, high)| (low..=high).contains(&count));
        self.extended(machine, &self.counts.iter().copied().filter(is_kept).collect_vec())
    }

    /// Its weights for the `kept` counts. Each other one gets its share, relative to the nearest of those.
    fn extended(&self, machine: &Machine, kept: &[usize]) -> Result<Vec<f64>> {
        let weights = machine.population().unwrap_or_default();
        if kept.len() == weights.len() {
            return Ok(weights);
        }
        let log_sums = count_sums::logs(machine)?;
        let wanted = |count: usize| self.log_shares[count] - log_sums[count];
        let weight = |count: usize| {
            let anchor = kept[nearest(kept, count)];
            weights[anchor] + (wanted(count) - wanted(anchor))
        };
        Ok((0..weights.len()).map(weight).collect())
    }

    /// Takes a polynomial from V, and gives it to the terms of the units that change.
    fn moved(&self, mut machine: Machine, trend @ [_, slope, bend]: [f64; 3]) -> Result<Machine> {
        let is_free = |slot: &u32| self.constant[*slot as usize] == UNKNOWN;
        // K = middle + Σ spin / 2, and (Σ spin)² is twice the sum of the pairs, and a constant.
        let free = self.constant.iter().filter(|&&cell| cell == UNKNOWN).count();
        let middle = count_of(&self.constant) as f64 + 0.5 * free as f64;
        let (graph, weights) = (machine.graph().clone(), machine.weights_mut());
        graph.for_each_term(|term, slots| match slots {
            [_] if slots.iter().all(is_free) => weights[term] += 0.5 * slope + bend * middle,
            [_, _] if slots.iter().all(is_free) => weights[term] += 0.5 * bend,
            _ => {}
        });
        let weights = machine.population().unwrap_or_default().into_iter().enumerate();
        machine.with_population(&weights.map(|(count, own)| own - at(trend, count)).collect_vec())
    }

    /// The least-squares fit to some values, by the first so many trends.
    fn trend_of(&self, values: &[f64], trends: usize) -> [f64; 3] {
        let mut fitted = [0.0; 3];
        for &trend in self.trends.iter().take(trends) {
            add_multiple(&mut fitted, dot(&self.loads(trend), values), &trend);
        }
        fitted
    }

    fn values(&self, trend: [f64; 3]) -> Vec<f64> {
        self.counts.iter().map(|&count| at(trend, count)).collect()
    }

    /// Those, times the shares.
    fn loads(&self, trend: [f64; 3]) -> Vec<f64> {
        self.values(trend).iter().zip(&self.shares).map(|(value, share)| value * share).collect()
    }
}

fn at([constant, slope, bend]: [f64; 3], count: usize) -> f64 {
    constant + (slope + bend * count as f64) * count as f64
}

/// The place of the nearest of some counts, which rise.
fn nearest(counts: &[usize], count: usize) -> usize {
    let above = counts.partition_point(|&own| own < count).min(counts.len() - 1);
    let below = above.saturating_sub(1);
    if counts[below].abs_diff(count) < counts[above].abs_diff(count) { below } else { above }
}

/// Each count's share of the data. A row's gaps are on about as often as its other cells, by Pólya's urn.
fn histogram(data: &Data) -> Vec<f64> {
    let mut cells = vec![0; data.table.columns().len()];
    let (mut shares, total) = (vec![0.0; cells.len() + 1], data.total());
    let (rows, mut random) = (data.sample_size(), seed::stream(0, 0));
    for &(row, weight) in &data.members {
        data.table.draw_row(row, &mut random, &mut cells);
        let known = cells.iter().filter(|&&cell| cell != UNKNOWN).count();
        let copies = (weight / total * rows).ceil().clamp(1.0, MOST_COPIES);
        for _ in 0..copies as usize {
            let count = (known..cells.len()).fold(count_of(&cells), |on, drawn| {
                on + usize::from(random.random_bool((on as f64 + 0.5) / (drawn as f64 + 1.0)))
            });
            shares[count] += weight / total / copies;
        }
    }
    shares
}
