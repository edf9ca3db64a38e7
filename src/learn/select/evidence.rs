//! The prior on the couplings that maximises the evidence, or marginal likelihood.
//!
//! Each round makes a trial fit, takes each coupling's own prior out of its estimate, and fits a new
//! prior to what is left. That is one normal or, where the couplings differ clearly in size, a
//! [`Mixture`]. Each coupling then gets the L2 penalty that leaves it at its posterior mean, so the
//! loss stays convex.

use super::mixture::{Cavity, Mixture, normal_variance};
use super::two_digits;
use crate::learn::curvature::{Curvature, Variances, design_effects};
use crate::learn::gradient::pseudolikelihood::l2_per_precision;
use crate::learn::plan::EvidencePlan;
use crate::learn::prior::{Factors, Prior, Shape, Shrinkage};
use crate::learn::train::{Learner, LineSearch};
use crate::learn::{Data, Method, Problem, Purpose, Stage, Stages};
use crate::{Error, Machine, Progress, Result, seed};
use itertools::Itertools;
use std::collections::HashMap;
use std::sync::Arc;

const MOST_ROUNDS: usize = 8;
/// Rounds that each take more than their share of work are fewer.
const MOST_COSTLY_ROUNDS: usize = 3;
/// The share of a time limit for all rounds, and of the usual steps for a trial fit.
const TIME_SHARE: f64 = 0.35;
const ROUND_SHARE: f64 = 0.04;
/// A curvature may take this much work however short the time.
const LEAST_WORK: f64 = 1e8;
/// The rounds have converged when the log of a normal prior's precision moves by less, or the shares
/// that a mixture keeps move by this part of their sum.
const TOLERANCE: f64 = 0.08;
const MIXTURE_TOLERANCE: f64 = 0.15;
/// Of thousands of normal couplings, the strongest is seldom so many times that of a fair part.
const OUTLIER: f64 = 1.3;

/// Gives the prior, and the last trial fit. Those begin at independent units whatever the problem's
/// start, so that a resumed fit gets the same prior.
pub(in crate::learn) fn choose(
    plan: &EvidencePlan,
    problem: &Problem,
    data: &Data,
    whole: &mut Stages,
) -> Result<(Prior, Machine)> {
    let (observer, fraction) = (whole.observer, whole.spent().min(1.0));
    let watcher = |at| observer.observe(Progress { fraction, ..at });
    let mut stages = whole.aside(TIME_SHARE, &watcher);
    let mut search = Search::new(plan, problem.independent(), data)?;
    match search.run(&mut stages) {
        Err(Error::Interrupted) => stages.interrupt(),
        ended => ended?,
    }
    whole.absorb(&stages);
    Ok((search.prior(plan.method), search.problem.start))
}

/// The terms that share a precision: each coupling, or a categorical pair's table of them.
struct Groups {
    terms: Vec<usize>,
    /// Where each group begins among them, and the last one ends.
    bounds: Vec<usize>,
}

impl Groups {
    fn of(problem: &Problem) -> Self {
        let (graph, mut firsts, mut members) = (problem.graph(), HashMap::new(), Vec::new());
        graph.for_each_term(|term, slots| {
            if slots.len() > 1 && problem.learns(slots) {
                let units = || slots.iter().map(|&slot| graph.unit_of(slot)).collect_vec();
                let first =
                    if graph.is_binary() { term } else { *firsts.entry(units()).or_insert(term) };
                members.push((first, term));
            }
        });
        members.sort_unstable();
        let starts = members.iter().positions(|(first, term)| first == term);
        Self {
            bounds: starts.chain([members.len()]).collect(),
            terms: members.into_iter().map(|(_, term)| term).collect(),
        }
    }

    fn iter(&self) -> impl Iterator<Item = &[usize]> {
        self.bounds.windows(2).map(|bounds| &self.terms[bounds[0]..bounds[1]])
    }
}

struct Search<'a> {
    plan: &'a EvidencePlan,
    /// Its start is the last trial fit.
    problem: Problem,
    data: &'a Data<'a>,
    groups: Groups,
    /// The precision of the best normal prior, rounded as its penalty is.
    precision: f64,
    /// Each group's precision, over that. It is times the design effect, since the likelihood is not
    /// divided by it.
    ratios: Vec<f64>,
    effects: Factors,
    shrinkage: Vec<Shrinkage>,
    shape: Shape,
}

impl<'a> Search<'a> {
    fn new(plan: &'a EvidencePlan, problem: Problem, data: &'a Data<'a>) -> Result<Self> {
        let (graph, groups) = (problem.graph(), Groups::of(&problem));
        let effects = design_effects(&problem, data.table, &problem.start)?;
        Ok(Self {
            ratios: groups.iter().map(|group| effects.mean(group.iter().copied())).collect(),
            shrinkage: vec![Shrinkage::default(); graph.term_count()],
            precision: plan.first_precision,
            shape: Shape::Unfitted,
            plan,
            problem,
            data,
            groups,
            effects,
        })
    }

    fn prior(&self, method: Method) -> Prior {
        let mut ratios = vec![1.0; self.shrinkage.len()];
        for (group, &ratio) in self.groups.iter().zip(&self.ratios) {
            group.iter().for_each(|&term| ratios[term] = ratio as f32);
        }
        Prior {
            l2: two_digits(self.precision * self.l2_per_precision(method)),
            ratios: Factors::new(ratios),
            effects: self.effects.clone(),
            shrinkage: self.shrinkage.clone(),
            shape: self.shape,
        }
    }

    fn l2_per_precision(&self, method: Method) -> f64 {
        l2_per_precision(method) / self.problem.temperature.powi(2)
    }

    fn run(&mut self, stages: &mut Stages) -> Result<()> {
        let (plan, data, method) = (self.plan, self.data, self.plan.driver.method());
        let rows = data.thinned(plan.curvature_rows, &mut seed::stream(self.problem.seed, 9));
        let work_left = |stages: &Stages| stages.work_left(plan.most_work).max(LEAST_WORK);
        let mut costly_rounds = 0;
        for round in 0..MOST_ROUNDS {
            self.problem.prior = Some(Arc::new(self.prior(method)));
            let l2 = self.precision * self.l2_per_precision(method);
            let share = if stages.time_left().is_some() { 1.0 } else { ROUND_SHARE };
            let stage = Stage { purpose: Purpose::Start, share, data, l2 };
            let mut learner = LineSearch::new(&self.problem, plan.driver);
            self.problem.start = learner.train(&self.problem.start, stage, stages)?.machine;
            // A trial that was cut short has small couplings, which would ask for a strong prior.
            if stages.is_interrupted() || stages.lacks_time(0.0) {
                break;
            }
            // Residuals tell more than columns do, once the prior keeps noise out of them.
            if round == 1 {
                self.effects = design_effects(&self.problem, data.table, &self.problem.start)?;
            }
            let mut curvature = Curvature::new(&self.problem, &rows, plan.curvature);
            let (needed, left) = (curvature.work().all_units, work_left(stages));
            let mut cavities = |work: f64| -> Result<_> {
                let (machine, observer) = (&self.problem.start, stages.observer);
                Ok(self.cavities(&curvature.variances(machine, self.precision, work, observer)?))
            };
            // Some of the units suffice for one normal prior, but a mixture needs them all.
            let some = plan.round_work.min(left / 3.0);
            let mut work = if self.shape == Shape::Mixture { needed } else { some };
            let Some(mut found) = self.fitted(cavities(work)?) else {
                self.shape = Shape::Normal;
                break;
            };
            let mut shape = found.shape();
            if work < needed && (shape == Shape::Mixture || self.overlooks_outlier(&found)) {
                shape = Shape::Unfitted;
                if needed <= left {
                    found = self.fitted(cavities(needed)?).unwrap_or(found);
                    (work, shape) = (needed, found.shape());
                }
            }
            costly_rounds += usize::from(work > plan.round_work);
            let has_settled = self.adopt(&found, shape) || shape == Shape::Unfitted;
            let is_late = shape == Shape::Mixture && needed > work_left(stages);
            if has_settled || is_late || costly_rounds == MOST_COSTLY_ROUNDS {
                break;
            }
        }
        Ok(())
    }

    /// Each group's cavity, and the share of it that the trial kept, unless it was not looked at.
    fn cavities(&self, variances: &Variances) -> Vec<Option<(Cavity, f64)>> {
        let weights = self.problem.start.weights();
        let cavity = |(group, ratio): (&[usize], &f64)| {
            let sum = |values: &[f64]| group.iter().map(|&term| values[term]).sum::<f64>();
            let (variance, determined) = (sum(&variances.of_weights), sum(&variances.determined));
            let freedom = determined + self.precision * ratio * variance;
            let kept = determined / freedom;
            let square = group.iter().map(|&term| (weights[term] / kept).powi(2)).sum();
            let noise = self.effects.mean(group.iter().copied()) * variance / determined;
            (kept > 1e-6).then_some((Cavity { freedom, square, noise }, kept))
        };
        self.groups.iter().zip(&self.ratios).map(cavity).collect()
    }

    /// The two priors that suit some cavities, if there are any.
    fn fitted(&self, cavities: Vec<Option<(Cavity, f64)>>) -> Option<Priors> {
        let seen = cavities.iter().flatten().map(|(cavity, _)| *cavity).collect_vec();
        (!seen.is_empty()).then(|| {
            let share = seen.len() as f64 / cavities.len() as f64;
            let normal = normal_variance(&seen, self.precision.recip(), share);
            Priors { mixture: Mixture::fit(&seen, normal), normal, cavities }
        })
    }

    /// Whether a group that was not looked at is far stronger than all that were.
    fn overlooks_outlier(&self, found: &Priors) -> bool {
        let (weights, mut strongest) = (self.problem.start.weights(), [0f64; 2]);
        for (group, cavity) in self.groups.iter().zip(&found.cavities) {
            let own = &mut strongest[usize::from(cavity.is_none())];
            *own = group.iter().fold(*own, |top, &term| top.max(weights[term].abs()));
        }
        strongest[1] > OUTLIER * strongest[0]
    }

    /// Takes one of the priors, and says whether it is much as the last was.
    fn adopt(&mut self, found: &Priors, shape: Shape) -> bool {
        let scale = self.l2_per_precision(self.plan.method);
        let precision = two_digits(scale / found.normal) / scale;
        let (mut moved, mut total) = (0.0, 0.0);
        for (group, ratio, cavity) in
            itertools::izip!(self.groups.iter(), &mut self.ratios, &found.cavities)
        {
            *ratio = self.effects.mean(group.iter().copied());
            let Some((cavity, before)) = *cavity else { continue };
            let [any, real] = found.mixture.kept(&cavity);
            let mut kept = cavity.kept(precision.recip());
            if shape == Shape::Mixture {
                kept = any.mean;
                *ratio *= (1.0 / kept - 1.0) / cavity.noise / precision;
            }
            let lost = real.lost(kept);
            for &term in group {
                let bias = (lost * self.problem.start.weights()[term] / before).abs() as f32;
                self.shrinkage[term] =
                    Shrinkage { kept: kept as f32, widening: (real.mean / kept) as f32, bias };
            }
            moved += cavity.freedom * (kept - before).abs();
            total += cavity.freedom * kept;
        }
        let last = std::mem::replace(&mut self.precision, precision);
        match (std::mem::replace(&mut self.shape, shape), shape) {
            (Shape::Mixture, Shape::Mixture) => moved < MIXTURE_TOLERANCE * total,
            (before, now) => before == now && (precision / last).ln().abs() < TOLERANCE,
        }
    }
}

struct Priors {
    cavities: Vec<Option<(Cavity, f64)>>,
    /// The variance of the best normal prior.
    normal: f64,
    mixture: Mixture,
}

impl Priors {
    fn shape(&self) -> Shape {
        if self.mixture.is_clearly_better() { Shape::Mixture } else { Shape::Normal }
    }
}
