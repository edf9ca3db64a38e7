//! Empirical Bayes for couplings: a scale mixture of normals, whose shares are fitted to what the
//! data alone says of each (adaptive shrinkage, Stephens 2017).

use crate::statistics::{largest, quantile};

/// The narrowest component's variance, over the noise of a well measured coupling. It stands for
/// couplings that are absent, and a narrower one would only make fits stiff.
const SPIKE: f64 = 0.02;
/// The other variances begin at that noise, and rise by this factor. There are at most so many.
const RATIO: f64 = 3.0;
const MOST_COMPONENTS: usize = 16;
/// EM ends when a step gains less than this, in nats for each estimate, or after so many.
const TOLERANCE: f64 = 2e-5;
const MOST_STEPS: usize = 200;
/// One more coupling of this size is imagined, so that a few that are small by chance do not make
/// the prior certain of zero.
const PSEUDO_COUPLING: f64 = 0.3;
/// A mixture must gain so many nats of evidence. Normal couplings seldom give it as much.
const LEAST_GAIN: f64 = 1.5;

/// A coupling, or a categorical pair's table of them, with its own prior taken out: the cavity of
/// expectation propagation (Minka 2001).
#[derive(Clone, Copy)]
pub(in crate::learn) struct Cavity {
    /// The number of weights that are free to differ.
    pub freedom: f64,
    /// The sum of their squared estimates.
    pub square: f64,
    /// The variance of each estimate.
    pub noise: f64,
}

impl Cavity {
    /// The share of the estimate that a normal prior of this variance keeps.
    pub fn kept(&self, variance: f64) -> f64 {
        variance / (variance + self.noise)
    }

    fn log_likelihood(&self, variance: f64) -> f64 {
        let spread = variance + self.noise;
        -0.5 * (self.freedom * spread.ln() + self.square / spread)
    }
}

/// The variance of the one normal prior with the most evidence: the couplings' squares over the
/// number that the data determines (MacKay 1992). The `imagined` coupling counts so many times.
pub(in crate::learn) fn normal_variance(
    cavities: &[Cavity],
    mut variance: f64,
    imagined: f64,
) -> f64 {
    for _ in 0..MOST_STEPS {
        let (mut squares, mut determined) = (imagined * PSEUDO_COUPLING.powi(2), imagined);
        for cavity in cavities {
            let kept = cavity.kept(variance);
            squares += kept * kept * cavity.square;
            determined += kept * cavity.freedom;
        }
        let last = std::mem::replace(&mut variance, (squares / determined).max(1e-12));
        if (variance / last - 1.0).abs() < 1e-3 {
            break;
        }
    }
    variance
}

pub(in crate::learn) struct Mixture {
    variances: Vec<f64>,
    shares: Vec<f64>,
    /// The log of its evidence, over that of the best single normal.
    gain: f64,
}

/// Moments of the share of an estimate that is kept, over the components that it may come from.
pub(in crate::learn) struct Kept {
    pub mean: f64,
    pub variance: f64,
}

impl Kept {
    /// The root mean square of what it differs by from one share.
    pub fn lost(&self, kept: f64) -> f64 {
        ((self.mean - kept).powi(2) + self.variance).sqrt()
    }
}

impl Mixture {
    /// Whether it is to be preferred to the best single normal.
    pub fn is_clearly_better(&self) -> bool {
        self.gain > LEAST_GAIN
    }

    /// There must be a cavity. `normal` is near the variance of the best single normal.
    pub fn fit(cavities: &[Cavity], normal: f64) -> Self {
        let of_each = |of: fn(&Cavity) -> f64| cavities.iter().map(of).collect::<Vec<_>>();
        let noise = quantile(&of_each(|cavity| cavity.noise), 0.25);
        let imagined = Cavity { freedom: 1.0, square: PSEUDO_COUPLING.powi(2), noise };
        let widest = largest(&of_each(|cavity| cavity.square / cavity.freedom - cavity.noise));
        let span = (widest.max(imagined.square) / noise).max(1.0);
        let ratio = RATIO.max(span.powf(1.0 / (MOST_COMPONENTS - 2) as f64));
        let slabs = (0..=span.log(ratio).ceil() as i32).map(|power| noise * ratio.powi(power));
        let variances: Vec<f64> = [SPIKE * noise].into_iter().chain(slabs).collect();
        let count = variances.len();
        let mut mixture = Self { shares: vec![1.0 / count as f64; count], variances, gain: 0.0 };
        let all = cavities.iter().chain([&imagined]);
        let likelihoods: Vec<f64> = all.flat_map(|cavity| mixture.likelihoods(cavity).0).collect();
        for _ in 0..MOST_STEPS {
            if mixture.step(&likelihoods) < TOLERANCE {
                break;
            }
        }
        let normal = normal_variance(cavities, normal, 0.0);
        let gain = |cavity: &Cavity| {
            let (relative, top) = mixture.likelihoods(cavity);
            crate::vector::dot(&relative, &mixture.shares).ln() + top
                - cavity.log_likelihood(normal)
        };
        Self { gain: cavities.iter().map(gain).sum(), ..mixture }
    }

    /// Each component's likelihood over the largest, and the log of that.
    fn likelihoods(&self, cavity: &Cavity) -> (Vec<f64>, f64) {
        let logs: Vec<f64> = self.variances.iter().map(|&own| cavity.log_likelihood(own)).collect();
        (crate::statistics::relative_weights(&logs), largest(&logs))
    }

    /// One step of EM. Gives a lower bound on its gain for each estimate.
    fn step(&mut self, likelihoods: &[f64]) -> f64 {
        let mut growth = vec![0.0; self.shares.len()];
        let rows = likelihoods.chunks_exact(growth.len());
        let count = rows.len() as f64;
        for row in rows {
            let total = crate::vector::dot(row, &self.shares);
            crate::vector::add_multiple(&mut growth, 1.0 / (count * total), row);
        }
        let grow = |(share, growth): (&mut f64, f64)| {
            *share = (*share * growth).max(1e-100);
            *share * growth.max(1e-100).ln()
        };
        self.shares.iter_mut().zip(growth).map(grow).sum()
    }

    /// What is kept of an estimate: first as the posterior has it, and then if the coupling is real,
    /// which is with each component weighted by its variance too.
    pub fn kept(&self, cavity: &Cavity) -> [Kept; 2] {
        let (likelihoods, _) = self.likelihoods(cavity);
        [0, 1].map(|power| {
            let moment = |order: i32| -> f64 {
                let parts = itertools::izip!(&likelihoods, &self.shares, &self.variances);
                parts
                    .map(|(likelihood, share, &variance)| {
                        likelihood
                            * share
                            * variance.powi(power)
                            * cavity.kept(variance).powi(order)
                    })
                    .sum()
            };
            let [total, first, second] = [0, 1, 2].map(moment);
            let mean = first / total;
            Kept { mean, variance: (second / total - mean * mean).max(0.0) }
        })
    }
}
