//! How well chains mix, from how their means differ: autocorrelation times by batch means, and
//! split R-hat.

use super::observables::Observables;
use crate::States;
use crate::statistics::{mean, variance};
use crate::vector::dot_singles;
use itertools::Itertools;
use rayon::prelude::*;

/// Each chain is watched for two halves of this many steps.
pub(super) const HALF: usize = 16;
/// Added to each observable's variance, so that one rare event cannot fail the check.
const VARIANCE_FLOOR: f64 = 0.002;
/// The directions in which so many of the most unusual chains lie are watched too.
const OUTLIERS: usize = 8;

/// Integrated autocorrelation times. None can show more than the length of a half.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mixing {
    /// The longest of all that is watched, in steps.
    pub slowest: f64,
    /// Their mean over the observables, weighted by variance.
    pub typical: f64,
    /// The longest among the draws, which are every second step, in draws.
    pub of_draws: f64,
}

impl Mixing {
    pub const UNSEEN: Self =
        Self { slowest: HALF as f64, typical: HALF as f64, of_draws: HALF as f64 / 2.0 };

    pub fn is_good(self) -> bool {
        self.slowest <= 2.0 && self.typical <= 1.25
    }

    /// The draws' spread over all chains against their spread within one (Gelman and Rubin 1992).
    pub fn r_hat(self) -> f64 {
        let half = HALF as f64 / 2.0;
        ((half - 1.0) / (half - self.of_draws).max(1e-3)).sqrt()
    }
}

/// The two halves of each chain.
pub(super) struct SplitChains {
    chains: usize,
    width: usize,
    /// For each half, for its even steps and its odd ones, and for each chain: how often each
    /// observable held.
    counts: [[Vec<u8>; 2]; 2],
    /// For each step and chain, the energy and the sum of the units' states.
    totals: Vec<[f64; 2]>,
}

impl SplitChains {
    pub fn new(chains: usize, observables: &Observables) -> Self {
        let width = observables.count();
        let counts = [0, 1].map(|_| [0, 1].map(|_| vec![0; chains * width]));
        Self { chains, width, counts, totals: Vec::new() }
    }

    pub fn record(&mut self, observables: &Observables, states: &States, energies: &[f64]) {
        let step = self.totals.len() / self.chains;
        let counts = self.counts[step / HALF][step % 2].par_chunks_mut(self.width).enumerate();
        let totals = counts.with_min_len(1 + 50_000 / self.width).map(|(chain, counts)| {
            observables.tally(states.row(chain), counts);
            let sum: u32 = states.row(chain).iter().map(|&cell| u32::from(cell)).sum();
            [energies[chain], f64::from(sum)]
        });
        self.totals.par_extend(totals);
    }

    /// Call after both halves. Energies within `rounding` of each other are equal.
    pub fn mixing(&self, rounding: f64) -> Mixing {
        let ((slowest, typical), (of_draws, _)) =
            rayon::join(|| self.times(&[0, 1], rounding), || self.times(&[1], rounding));
        let collective = self.collective_time().min(HALF as f64);
        Mixing {
            slowest: slowest.max(collective),
            typical,
            of_draws: of_draws.max(collective / 4.0),
        }
    }

    /// The longest and the typical autocorrelation time of the steps of these parities.
    fn times(&self, parities: &[usize], rounding: f64) -> (f64, f64) {
        let (length, halves) = ((HALF / 2 * parities.len()) as f64, 2.0 * self.chains as f64);
        let (mut sums, mut squares) = (vec![0u32; self.width], vec![0u32; self.width]);
        for (half, chain) in itertools::iproduct!(0..2, 0..self.chains) {
            let counts = self.counts_in(half, parities, chain);
            for ((sum, square), count) in sums.iter_mut().zip(&mut squares).zip(counts) {
                *sum = sum.wrapping_add(count.into());
                *square = square.wrapping_add(u32::from(count).wrapping_pow(2));
            }
        }
        let (mut slowest, mut all_excess, mut all_variance) = (1f64, 0.0, VARIANCE_FLOOR);
        for (sum, squares) in sums.into_iter().zip(squares) {
            let mean = f64::from(sum) / halves / length;
            let variance = mean * (1.0 - mean);
            let between = f64::from(squares) / halves / length / length - mean * mean;
            let excess = length * between - variance;
            slowest = slowest.max(1.0 + excess / (variance + VARIANCE_FLOOR));
            all_excess += excess;
            all_variance += variance;
        }
        for (which, floor) in [(0, rounding * rounding + f64::MIN_POSITIVE), (1, VARIANCE_FLOOR)] {
            let of_half = |(half, chain): (usize, usize)| {
                let steps =
                    (half * HALF..(half + 1) * HALF).filter(|at| parities.contains(&(at % 2)));
                steps.map(|step| self.totals[step * self.chains + chain][which]).collect_vec()
            };
            let halves = itertools::iproduct!(0..2, 0..self.chains).map(of_half).collect_vec();
            let means = halves.iter().map(|half| mean(half)).collect_vec();
            slowest = slowest.max(length * variance(&means) / (variance(&halves.concat()) + floor));
        }
        (slowest, 1.0 + all_excess / all_variance)
    }

    fn counts_in(&self, half: usize, parities: &[usize], chain: usize) -> Vec<u8> {
        let mut sums = vec![0u8; self.width];
        for &parity in parities {
            let counts = &self.counts[half][parity][chain * self.width..][..self.width];
            sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum = sum.wrapping_add(*count));
        }
        sums
    }

    fn means_in(&self, half: usize, parities: &[usize], chain: usize) -> Vec<f32> {
        let length = (HALF / 2 * parities.len()) as f32;
        self.counts_in(half, parities, chain).iter().map(|&own| f32::from(own) / length).collect()
    }

    /// The mean of the observables over the first half of all chains.
    fn centre(&self) -> Vec<f32> {
        let mut centre = vec![0.0; self.width];
        for chain in 0..self.chains {
            let means = self.means_in(0, &[0, 1], chain);
            crate::vector::add_singles(&mut centre, 1.0 / self.chains as f32, &means);
        }
        centre
    }

    /// How a chain's first half differs from the centre.
    fn deviation(&self, chain: usize, centre: &[f32]) -> Vec<f32> {
        self.means_in(0, &[0, 1], chain).iter().zip(centre).map(|(own, all)| own - all).collect()
    }

    /// One chain in a well of its own hardly shows in any one observable, but stands out along the
    /// direction in which it lies. Directions come from the first half, and are judged on the second.
    ///
    /// There the chains' means vary τ times as much as for independent steps, and the means of their
    /// even and odd steps differ by 1/τ as much, if correlations decay exponentially.
    fn collective_time(&self) -> f64 {
        let centre = self.centre();
        let size = |chain: usize| {
            let deviation = self.deviation(chain, &centre);
            (chain, dot_singles(&deviation, &deviation))
        };
        let sizes: Vec<_> = (0..self.chains).into_par_iter().map(size).collect();
        let outliers = sizes.into_iter().k_largest_by(OUTLIERS, |a, b| a.1.total_cmp(&b.1));
        let directions =
            outliers.map(|(chain, size)| (self.deviation(chain, &centre), size)).collect_vec();
        let project = |chain: usize| {
            let means = [0, 1].map(|parity| self.means_in(1, &[parity], chain));
            let along =
                |direction| means.each_ref().map(|own| f64::from(dot_singles(own, direction)));
            directions.iter().map(|(direction, _)| along(direction)).collect_vec()
        };
        let projections: Vec<_> = (0..self.chains).into_par_iter().map(project).collect();
        let time = |(place, (_, size)): (usize, &(Vec<f32>, f32))| {
            let of_chains = |of: fn([f64; 2]) -> f64| {
                projections.iter().map(|own| of(own[place])).collect_vec()
            };
            let between = variance(&of_chains(|[even, odd]| (even + odd) / 2.0));
            let within = mean(&of_chains(|[even, odd]| (even - odd).powi(2) / 4.0));
            (between / (within + (f64::from(*size) + 1e-9) * VARIANCE_FLOOR / HALF as f64)).sqrt()
        };
        directions.iter().enumerate().map(time).fold(1.0, f64::max)
    }

    /// How far these states of the chains still lie in the directions of their first halves, in the
    /// agreements of pairs. The faster a move shrinks it, the better it relaxes the slow modes that
    /// no global flip does.
    pub fn memory(&self, observables: &Observables, states: &States) -> f64 {
        let (centre, pairs) = (self.centre(), observables.pairs());
        let of_chain = |(chain, state): (usize, &[u8])| {
            let mut counts = vec![0; self.width];
            observables.tally(state, &mut counts);
            let deviation = self.deviation(chain, &centre);
            let along = |at: usize| (f32::from(counts[at]) - centre[at]) * deviation[at];
            f64::from(pairs.clone().map(along).sum::<f32>())
        };
        states.rows().enumerate().map(of_chain).sum()
    }
}
