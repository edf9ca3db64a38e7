//! Quick refits of any table's edges to some of its rows, for permutations and case-dropping.

use super::contrasts::Basis;
use super::learner::Learner;
use super::newton::Penalties;
use super::noise::{Inflation, Regressions};
use super::table_noise;
use crate::learn::Data;
use crate::learn::defaults::{ERRORS_WORK, WEAK_L2, mixed as defaults};
use crate::table::Design;
use crate::{Observer, Result, Table};
use faer::Mat;
use itertools::Itertools;
use std::sync::Arc;

/// The leading coefficients of every pair, by the composite likelihood under a weak prior. Scores are
/// standardised over all rows, so that refits to any of them are comparable.
pub(crate) struct QuickFit {
    pooled: Learner,
}

/// One pair of units. A pair with a constant column has none.
#[derive(Clone, Debug)]
pub(crate) struct QuickEdge {
    pub units: [usize; 2],
    pub is_signed: bool,
    /// The standardised coupling, if it is signed. Otherwise the coordinates of its table, whose
    /// length is the table's root mean square.
    pub coefficients: Vec<f64>,
    /// Their standard errors, if those were asked for.
    pub errors: Vec<f64>,
    /// With those, the covariance of a table that is not too large.
    pub covariance: Option<Mat<f64>>,
}

impl QuickFit {
    pub fn new(table: &Table, seed: u64, observer: &dyn Observer) -> Result<Self> {
        let basis = Arc::new(Basis::new(table, table.columns())?);
        let pairs = (0..basis.units.len()).array_combinations().collect_vec();
        let mut pooled = Learner::new(&basis, (&pairs, false), &Data::known(table)?, seed)?;
        let scales = pooled.first_scales(false, observer)?;
        pooled.penalties = Penalties::uniform(&pooled.layout, WEAK_L2, &scales, pooled.rows.total);
        // Some rows may lack a state that others have.
        let biases = 0..pooled.layout.basis.features.len() - 1;
        for bias in biases.filter(|&own| pooled.layout.real_ends(own) == 0) {
            pooled.penalties.l2[bias] = defaults::QUICK_BIAS_L2;
        }
        // Gaps keep their last draws, which must come from a fit that has converged.
        for _ in 0..1 + usize::from(pooled.rows.has_gaps()) {
            pooled.learn(defaults::trial(pooled.rows.total), observer)?;
        }
        Ok(Self { pooled })
    }

    /// The edges where each row of the table counts so many times its own weight; some must count.
    /// Gaps keep the draws that they got from all rows, which no relabelling of the rows changes.
    pub fn edges(
        &self,
        factors: &[f64],
        with_errors: bool,
        observer: &dyn Observer,
    ) -> Result<Vec<QuickEdge>> {
        let mut learner = self.pooled.reweighted(factors);
        learner.minimise(defaults::trial(learner.rows.total), observer)?;
        let work = defaults::ROUND_WORK;
        let noises =
            with_errors.then(|| Regressions::new(&learner).noises(work, observer)).transpose()?;
        Ok(listed(&learner, noises.as_deref(), None))
    }

    /// The same, more slowly, with gaps that are drawn from these rows' own network, and errors that
    /// allow for them, for heavy tails and for the table's design.
    pub fn careful_edges(
        &self,
        factors: &[f64],
        design: Option<&Design>,
        observer: &dyn Observer,
    ) -> Result<Vec<QuickEdge>> {
        let mut learner = self.pooled.reweighted(factors);
        learner.learn(defaults::trial(learner.rows.total), observer)?;
        let regressions = Regressions::new(&learner);
        let noises = regressions.noises(ERRORS_WORK, observer)?;
        Ok(listed(&learner, Some(&noises), Some(&regressions.inflations(design))))
    }
}

fn listed(
    learner: &Learner,
    noises: Option<&[f64]>,
    inflations: Option<&[Inflation]>,
) -> Vec<QuickEdge> {
    let layout = &*learner.layout;
    let edges = layout.pairs.iter().enumerate().map(|(place, pair)| {
        let inflation = inflations.map_or(1.0, |all| all[place].gaps * all[place].design);
        let first = pair.leading().start;
        let joint = noises.and_then(|noises| table_noise::covariance(learner, pair, noises));
        let standardised = |joint: &Mat<f64>| {
            let factor =
                |i: usize, j: usize| inflation * layout.size(first + i) * layout.size(first + j);
            Mat::from_fn(joint.nrows(), joint.ncols(), |i, j| factor(i, j) * joint[(i, j)])
        };
        let error = |own: usize| {
            let alone = (noises?[own].recip() + learner.penalties.l2[own]).recip();
            let variance = joint.as_ref().map_or(alone, |joint| joint[(own - first, own - first)]);
            Some(layout.size(own) * (inflation * variance).sqrt())
        };
        QuickEdge {
            units: pair.units,
            is_signed: layout.is_signed(pair),
            coefficients: pair
                .leading()
                .map(|own| layout.size(own) * learner.coefficients[own])
                .collect(),
            errors: pair.leading().filter_map(error).collect(),
            covariance: joint.as_ref().map(standardised),
        }
    });
    edges.collect()
}
