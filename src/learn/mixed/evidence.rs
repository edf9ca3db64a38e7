//! The prior that maximises the evidence, as [for binary units](crate::learn::select::evidence), with one
//! for each two degrees. So the rest of a table is kept only as far as the data supports it.

use super::layout::Group;
use super::learner::Learner;
use super::noise::{Inflation, Regressions};
use crate::learn::defaults::mixed as defaults;
use crate::learn::select::mixture::{Cavity, Mixture, normal_variance};
use crate::table::Design;
use crate::{Observer, Result};
use itertools::{Itertools, izip};
use std::collections::BTreeMap;

const MOST_ROUNDS: usize = 10;
/// The rounds have converged when the shares that are kept move by this part of their sum, and no
/// scale by this factor.
const TOLERANCE: f64 = 0.12;
const SCALE_TOLERANCE: f64 = 1.2;
/// A stiffer prior would change nothing that could be seen, and slow the fit.
const LEAST_KEPT: f64 = 0.01;
const LEADING: [u8; 2] = [1, 1];

/// The priors of the coefficients, in their scales.
#[derive(Default)]
pub(super) struct Evidence {
    classes: BTreeMap<[u8; 2], Class>,
}

struct Class {
    /// The variance of the best normal prior.
    normal: f64,
    /// A mixture, where that is clearly better.
    mixture: Option<Mixture>,
}

/// What a fit knows of the noise in its coefficients.
pub(super) struct Noise {
    /// For each coefficient, its posterior variance if the rows are independent.
    pub variances: Vec<f64>,
    /// For each pair.
    pub inflations: Vec<Inflation>,
    scales: Vec<f64>,
}

impl Noise {
    pub fn of(
        regressions: &Regressions,
        learner: &Learner,
        design: Option<&Design>,
        work: f64,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let (mut variances, inflations) =
            (regressions.noises(work, observer)?, regressions.inflations(design));
        for (pair, inflation) in learner.layout.pairs.iter().zip(&inflations) {
            for own in pair.coefficients() {
                variances[own] =
                    ((inflation.gaps * variances[own]).recip() + learner.penalties.l2[own]).recip();
            }
        }
        Ok(Self { variances, inflations, scales: learner.scales() })
    }

    /// The share of a coefficient that the data determines, and not its penalty.
    pub fn kept(&self, learner: &Learner, coefficient: usize) -> f64 {
        let l2 = learner.penalties.l2[coefficient];
        if l2 > 0.0 { (1.0 - l2 * self.variances[coefficient]).max(0.0) } else { 1.0 }
    }

    /// A group's cavity, and the share of it that was kept, unless the data says nothing of it.
    fn cavity(&self, learner: &Learner, group: &Group, design: f64) -> Option<(Cavity, f64)> {
        let sum = |of: &dyn Fn(usize) -> f64| group.coefficients.clone().map(of).sum::<f64>();
        let (freedom, determined) =
            (group.coefficients.len() as f64, sum(&|own| self.kept(learner, own)));
        let (kept, scale) = (determined / freedom, self.scales[group.coefficients.start]);
        let square = sum(&|own| (learner.coefficients[own] / kept / scale).powi(2));
        let noise = design * sum(&|own| self.variances[own]) / determined / (scale * scale);
        (kept > 1e-6 && noise.is_finite()).then_some((Cavity { freedom, square, noise }, kept))
    }
}

impl Evidence {
    /// Leaves the learner with the prior's penalties, which are those of the last round that ended.
    pub fn choose(
        &mut self,
        learner: &mut Learner,
        scales: Vec<f64>,
        design: Option<&Design>,
        observer: &dyn Observer,
    ) -> Result<()> {
        let (layout, mut scales) = (learner.layout.clone(), scales);
        for group in layout.pairs.iter().flat_map(|pair| &pair.groups) {
            let precision = defaults::FIRST_PRECISIONS[usize::from(group.degrees != LEADING)];
            let scale = scales[group.coefficients.start];
            learner.penalties.l2[group.coefficients.clone()].fill(precision / (scale * scale));
        }
        for _ in 0..MOST_ROUNDS {
            learner.learn(defaults::trial(learner.rows.total), observer)?;
            let noise = Noise::of(
                &Regressions::new(learner),
                learner,
                design,
                defaults::ROUND_WORK,
                observer,
            )?;
            let mut by_class = BTreeMap::<_, Vec<_>>::new();
            for (pair, &Inflation { design, .. }) in layout.pairs.iter().zip(&noise.inflations) {
                for group in &pair.groups {
                    let found = noise.cavity(learner, group, design);
                    by_class
                        .entry(group.degrees)
                        .or_default()
                        .extend(found.map(|found| (group, design, found)));
                }
            }
            let (mut moved, mut total) = (0.0, 0.0);
            for (degrees, members) in by_class.into_iter().filter(|own| !own.1.is_empty()) {
                let class = Class::fit(&members.iter().map(|own| own.2.0).collect_vec(), degrees);
                for (group, design, (cavity, before)) in members {
                    let (kept, scale) = (
                        class.kept(&cavity).max(LEAST_KEPT),
                        noise.scales[group.coefficients.start],
                    );
                    let l2 = design * (1.0 / kept - 1.0) / (cavity.noise * scale * scale);
                    learner.penalties.l2[group.coefficients.clone()].fill(l2);
                    moved += cavity.freedom * (kept - before).abs();
                    total += cavity.freedom * kept;
                }
                self.classes.insert(degrees, class);
            }
            let has_moved = izip!(&scales, &noise.scales)
                .any(|(old, new)| (new / old).ln().abs() > SCALE_TOLERANCE.ln());
            if moved <= TOLERANCE * total && !has_moved {
                break;
            }
            scales = noise.scales;
        }
        Ok(())
    }

    /// The precision of the best normal prior for the leading coefficients, if a round has ended.
    pub fn precision(&self) -> Option<f64> {
        self.classes.get(&LEADING).map(|class| class.normal.recip())
    }

    /// If a group's coefficients are real: so many times their posterior variance is their variance,
    /// and the prior may have cost them this share of their size.
    pub fn shrinkage(
        &self,
        learner: &Learner,
        noise: &Noise,
        group: &Group,
        design: f64,
    ) -> [f64; 2] {
        let (Some(class), Some((cavity, kept))) =
            (self.classes.get(&group.degrees), noise.cavity(learner, group, design))
        else {
            return [1.0, 0.0];
        };
        let Some(mixture) = &class.mixture else { return [1.0, 0.0] };
        let [_, real] = mixture.kept(&cavity);
        [real.mean / kept, real.lost(kept) / kept]
    }
}

impl Class {
    fn fit(cavities: &[Cavity], degrees: [u8; 2]) -> Self {
        // No size is imagined for the rest of a table, which may well be absent.
        let first = defaults::FIRST_PRECISIONS[usize::from(degrees != LEADING)].recip();
        let normal = normal_variance(cavities, first, f64::from(degrees == LEADING));
        Self {
            normal,
            mixture: Some(Mixture::fit(cavities, normal)).filter(Mixture::is_clearly_better),
        }
    }

    fn kept(&self, cavity: &Cavity) -> f64 {
        self.mixture
            .as_ref()
            .map_or(cavity.kept(self.normal), |mixture| mixture.kept(cavity)[0].mean)
    }
}
