//! Chooses a sparse graph [as for binary units](crate::learn::select::graph), by the pairs' leading
//! coefficients.

use super::composite::Composite;
use super::evidence::Noise;
use super::learner::Learner;
use super::newton::{Loss, Penalties};
use super::noise::Regressions;
use crate::learn::Data;
use crate::learn::defaults::{EBIC_GAMMA, WEAK_L2, mixed as defaults};
use crate::learn::plan::Judge;
use crate::table::Design;
use crate::{Observer, Result, seed};
use itertools::Itertools;

/// Each L1 penalty is this share of the last. The path has at most so many, and ends when so many new
/// graphs in a row do no better.
const RATIO: f64 = 0.75;
const MOST_PENALTIES: i32 = 40;
const PATIENCE: usize = 2;

/// Whether each pair is linked.
pub(super) type Support = Vec<bool>;

/// A lasso path, whose graphs are refitted without the L1 penalty.
struct Path<'a> {
    lasso: Learner,
    refit: Learner,
    scales: &'a [f64],
}

impl<'a> Path<'a> {
    fn new(learner: &Learner, factors: &[f64], scales: &'a [f64]) -> Self {
        let [mut lasso, refit] = [(); 2].map(|()| learner.reweighted(factors));
        lasso.coefficients = lasso.layout.independent();
        lasso.penalties = Penalties::uniform(&lasso.layout, WEAK_L2, scales, lasso.rows.total);
        Self { lasso, refit, scales }
    }

    fn support(&mut self, l1: f64, observer: &dyn Observer) -> Result<Support> {
        let lasso = &mut self.lasso;
        lasso.penalties.set_l1(&lasso.layout, l1, self.scales);
        lasso.minimise(defaults::trial(lasso.rows.total), observer)?;
        Ok(lasso
            .layout
            .pairs
            .iter()
            .map(|pair| pair.leading().any(|own| lasso.coefficients[own] != 0.0))
            .collect())
    }

    /// Gives the loss per row.
    fn refit(&mut self, support: &Support, observer: &dyn Observer) -> Result<f64> {
        let refit = &mut self.refit;
        refit.coefficients.clone_from(&self.lasso.coefficients);
        restrict(refit, support, self.scales);
        Ok(refit.minimise(defaults::trial(refit.rows.total), observer)?.point.loss)
    }
}

/// Gives the linked pairs a weak prior, and holds the others at 0.
fn restrict(learner: &mut Learner, support: &Support, scales: &[f64]) {
    let layout = learner.layout.clone();
    learner.penalties = Penalties::uniform(&layout, WEAK_L2, scales, learner.rows.total);
    for (pair, _) in layout.pairs.iter().zip(support).filter(|own| !own.1) {
        learner.penalties.l2[pair.leading()].fill(f64::INFINITY);
        learner.coefficients[pair.leading()].fill(0.0);
    }
    // Without some of its couplings, a precision matrix may not be positive definite.
    if learner.loss_at(&learner.coefficients).is_infinite() {
        learner.coefficients = layout.independent();
    }
}

/// The search, whose `best` graph so far stands if it is stopped. The learner has leading coefficients only.
pub(super) struct Search<'a> {
    pub learner: Learner,
    pub scales: &'a [f64],
    pub data: &'a Data<'a>,
    pub design: Option<&'a Design>,
    pub best: Support,
}

impl<'a> Search<'a> {
    pub fn run(&mut self, judge: Judge, observer: &dyn Observer) -> Result<()> {
        let (layout, learner) = (self.learner.layout.clone(), &mut self.learner);
        // Gaps keep the draws that all pairs give them, so that every graph is judged on the same rows.
        if learner.rows.has_gaps() || self.design.is_some() {
            learner.penalties =
                Penalties::uniform(&layout, WEAK_L2, self.scales, learner.rows.total);
            learner.learn(defaults::trial(learner.rows.total), observer)?;
        }
        let loss = Composite { layout: &layout, rows: &learner.rows };
        let slopes =
            loss.at(&layout.independent(), observer)?.map(|point| point.slopes).unwrap_or_default();
        let pull = |own: usize| {
            slopes[own].abs() * self.scales[own] * learner.rows.total / loss.times_counted(own)
        };
        let strongest = layout.couplings().map(pull).fold(0.0, f64::max);
        let penalties = (0..MOST_PENALTIES).map(|step| strongest * RATIO.powi(step)).collect_vec();
        let folds = match judge {
            Judge::Ebic { gamma } => return self.by_ebic(&penalties, gamma, observer),
            Judge::CrossValidation { folds } => folds,
        };
        // Those draws would carry every chance edge into the held-out rows.
        if self.learner.rows.has_gaps() {
            self.by_ebic(&penalties, EBIC_GAMMA, observer)?;
            restrict(&mut self.learner, &self.best, self.scales);
            self.learner.learn(defaults::trial(self.learner.rows.total), observer)?;
        }
        self.by_folds(&penalties, folds, observer)
    }

    /// The path of all rows.
    fn path(&self) -> Path<'a> {
        Path::new(&self.learner, &vec![1.0; self.data.table.rows().len()], self.scales)
    }

    fn by_ebic(&mut self, penalties: &[f64], gamma: f64, observer: &dyn Observer) -> Result<()> {
        let (layout, rows) = (self.learner.layout.clone(), self.learner.rows.total);
        let mut path = self.path();
        let inflations = Regressions::new(&self.learner).inflations(self.design);
        let cost_at = |effect: f64| {
            crate::learn::select::graph::ebic_cost(rows, layout.basis.units.len(), gamma, effect)
        };
        let costs = layout
            .pairs
            .iter()
            .zip(&inflations)
            .map(|(pair, own)| pair.leading().len() as f64 * cost_at(own.gaps * own.design))
            .collect_vec();
        let (mut lowest, mut failures, mut support) = (f64::INFINITY, 0, Vec::new());
        let mut improves = |path: &mut Path, support: &Support| {
            let linked = support.iter().positions(|&is_linked| is_linked);
            let cost = linked
                .map(|pair| layout.times_counted(layout.pairs[pair].leading().start) * costs[pair]);
            let score = cost.sum::<f64>() + 2.0 * rows * path.refit(support, observer)?;
            if score < lowest {
                (lowest, self.best) = (score, support.clone());
            }
            Result::Ok(score == lowest)
        };
        for &l1 in penalties {
            let next = path.support(l1, observer)?;
            if next != support {
                support = next;
                failures = if improves(&mut path, &support)? { 0 } else { failures + 1 };
            }
            if failures == PATIENCE {
                break;
            }
        }
        // False edges enter the path before the weakest true ones, so its last graph is pruned.
        loop {
            let refit = &path.refit;
            let noise =
                Noise::of(&Regressions::new(refit), refit, None, defaults::ROUND_WORK, observer)?;
            let weak = support.iter().positions(|&is_linked| is_linked).map(|pair| {
                let wald = layout.pairs[pair]
                    .leading()
                    .map(|own| refit.coefficients[own].powi(2) / noise.variances[own]);
                (noise.inflations[pair].gaps * wald.sum::<f64>() / costs[pair], pair)
            });
            let weak =
                weak.filter(|own| own.0 < 1.0).sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
            if weak.is_empty() {
                return Ok(());
            }
            // Of two weak edges at one unit, either may stand in for the other.
            let mut losses = vec![0.0; layout.basis.units.len()];
            for (worth, pair) in weak {
                let units = layout.pairs[pair].units;
                if units.iter().all(|&unit| losses[unit] + worth < 1.0) {
                    units.iter().for_each(|&unit| losses[unit] += worth);
                    support[pair] = false;
                }
            }
            improves(&mut path, &support)?;
        }
    }

    fn by_folds(&mut self, penalties: &[f64], count: usize, observer: &dyn Observer) -> Result<()> {
        let mut whole = self.path();
        let (table, block) = (self.data.table, self.design.and_then(|design| design.block));
        let factors = |part: Data| {
            let mut factors = vec![0.0; table.rows().len()];
            part.members
                .iter()
                .for_each(|&(row, weight)| factors[row] = weight / table.weight(row));
            factors
        };
        let folds = (0..count).map(|fold| {
            self.data.fold(fold, count, block, &mut seed::stream(self.learner.seed, 2))
        });
        let mut folds = folds
            .filter(|(training, held)| !training.members.is_empty() && !held.members.is_empty())
            .map(|(training, held)| {
                (
                    Path::new(&self.learner, &factors(training), self.scales),
                    self.learner.reweighted(&factors(held)),
                )
            })
            .collect_vec();
        let (mut lowest, mut failures, mut last) = (f64::INFINITY, 0, Vec::new());
        for &l1 in penalties {
            let (support, mut score) = (whole.support(l1, observer)?, 0.0);
            if support == last {
                continue;
            }
            for (path, held) in &mut folds {
                let own =
                    path.support(l1 * path.lasso.rows.total / whole.lasso.rows.total, observer)?;
                path.refit(&own, observer)?;
                score += held.rows.total * held.loss_at(&path.refit.coefficients);
            }
            failures = if score < lowest { 0 } else { failures + 1 };
            if score < lowest {
                (lowest, self.best) = (score, support.clone());
            }
            if failures == PATIENCE {
                break;
            }
            last = support;
        }
        Ok(())
    }
}
