//! The prior on population weights: a normal one on their third differences (Whittaker 1923). It leaves
//! a parabola free, so a strong one gives back the pairwise model.

use crate::statistics::log_mean_exp;
use crate::vector::{add_multiple, dot};
use faer::linalg::solvers::Solve;
use faer::{Col, ColRef, Mat, Side};
use itertools::{Itertools, izip};

/// The least precision of a third difference. Those that reach silence, or all units on, always have
/// it, since real data often has a spike there.
const WEAKEST: f64 = 0.1;
/// The evidence chooses among so many precisions, each four times the last.
const PRECISIONS: i32 = 14;
const THIRD_DIFFERENCE: [f64; 4] = [-1.0, 3.0, -3.0, 1.0];
/// A step moves a weight by about 1 at most, and the last ones converge quadratically.
const MOST_STEPS: usize = 1000;

pub(in crate::learn) struct Smoothness {
    /// The precision per row.
    pub roughness: Mat<f64>,
    /// The logs of the shares, smoothed under it.
    pub log_shares: Vec<f64>,
}

impl Smoothness {
    /// That of the highest evidence, in Laplace's approximation, for the shares of some counts in so
    /// many rows. The units are taken to be alike. An exact distribution is not smoothed.
    pub fn chosen(units: usize, counts: &[usize], shares: &[f64], rows: f64) -> Self {
        let size = counts.len();
        if size < 4 || rows.is_infinite() {
            let least = (0.5 / rows).max(1e-30);
            let log_share = |&share: &f64| if share > 0.0 { share.ln() } else { least.ln() };
            let log_shares = shares.iter().map(log_share).collect();
            return Self { roughness: Mat::zeros(size, size), log_shares };
        }
        let ratio = |count: usize| ((units - count) as f64 / (count + 1) as f64).ln();
        let log_binomials = counts
            .iter()
            .scan(0.0, |sum, &count| Some(std::mem::replace(sum, *sum + ratio(count))))
            .collect_vec();
        let is_inner = |first: usize| counts[first] > 0 && counts[first + 3] < units;
        let inner = (0..size - 3).filter(|&first| is_inner(first)).count();
        let mut weights = shares.iter().map(|share| (share + 0.5 / rows).ln()).collect_vec();
        add_multiple(&mut weights, -1.0, &log_binomials);
        let candidate = |power: i32| {
            let (precision, mut roughness) = (WEAKEST * 4f64.powi(power), Mat::zeros(size, size));
            for (first, i, j) in itertools::iproduct!(0..size - 3, 0..4, 0..4) {
                let own = if is_inner(first) { precision } else { WEAKEST } / rows;
                roughness[(first + i, first + j)] +=
                    own * THIRD_DIFFERENCE[i] * THIRD_DIFFERENCE[j];
            }
            let top = maximise(&mut weights, &log_binomials, shares, &roughness, 1e-3);
            let evidence = rows * (dot(shares, &top.log_chances) - top.penalty)
                + 0.5 * (inner as f64 * precision.ln() - top.log_determinant);
            (evidence, Self { roughness, log_shares: top.log_chances })
        };
        let candidates = (0..if inner > 0 { PRECISIONS } else { 1 }).map(candidate);
        candidates.max_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a candidate").1
    }
}

pub(in crate::learn) struct Maximum {
    pub log_chances: Vec<f64>,
    pub penalty: f64,
    /// That of the curvature.
    log_determinant: f64,
}

/// Moves the weights V to where counts with chances in proportion to `exp(V + log_sums)` best explain
/// the shares, under a prior of this precision: by Newton's method, until no step is over `tolerance`.
pub(in crate::learn) fn maximise(
    weights: &mut [f64],
    log_sums: &[f64],
    shares: &[f64],
    precision: &Mat<f64>,
    tolerance: f64,
) -> Maximum {
    let (size, mut longest, mut log_determinant) = (weights.len(), f64::INFINITY, 0.0);
    for steps in 0.. {
        let mut logs = weights.iter().zip(log_sums).map(|(own, sum)| own + sum).collect_vec();
        let log_z = log_mean_exp(&logs) + (size as f64).ln();
        logs.iter_mut().for_each(|log| *log -= log_z);
        let pull = precision * ColRef::from_slice(weights);
        if longest < tolerance || steps == MOST_STEPS {
            let penalty = 0.5 * weights.iter().zip(pull.iter()).map(|(a, b)| a * b).sum::<f64>();
            return Maximum { log_chances: logs, penalty, log_determinant };
        }
        let chances = logs.iter().map(|log| log.exp()).collect_vec();
        let slopes = Col::from_fn(size, |i| shares[i] - chances[i] - pull[i]);
        // Far from the maximum, the miss bounds a step. No slope lies along a constant, so the
        // curvature may leave out the normalisation.
        let mut curvature = precision.clone();
        for (i, (share, chance, slope)) in izip!(shares, &chances, slopes.iter()).enumerate() {
            let miss = slope.abs().min((share - chance).abs());
            curvature[(i, i)] += chance + miss + 1e-14 * (1.0 + precision[(i, i)]);
        }
        let Ok(factors) = curvature.llt(Side::Lower) else {
            longest = 0.0;
            continue;
        };
        log_determinant = (0..size).map(|i| 2.0 * factors.L()[(i, i)].ln()).sum();
        longest = 0.0;
        for (weight, step, share, chance) in
            izip!(&mut *weights, factors.solve(slopes).iter(), shares, &chances)
        {
            *weight += step;
            // A count that the data lacks may sink for ever, and soon counts for nothing.
            longest = longest.max(step.abs() * (1e6 * share.max(*chance)).min(1.0));
        }
    }
    unreachable!("the steps are limited")
}
