//! Multiple starts: several short fits are compared by their exact loss, and the best goes on.

use crate::learn::{Fit, Problem, Purpose, Stage, Stages};

use crate::learn::train::Learner;
use crate::vector::dot;
use crate::{Result, seed};

/// The share of the budget for all starts together.
const SHARE: f64 = 0.5;
/// A start's couplings lie within this of the problem's own.
const SPREAD: f64 = 0.1;

pub(in crate::learn) fn learn<'a>(
    count: usize,
    problem: &Problem,
    learner: &mut dyn Learner<'a>,
    last: Stage<'a>,
    stages: &mut Stages,
) -> Result<Fit> {
    let mut random = seed::stream(problem.seed, 5);
    let stage = Stage { purpose: Purpose::Start, share: SHARE / count as f64, ..last };
    let l2 = problem.l2_per_row(last.l2, last.data);
    let mut best = (f64::INFINITY, problem.start.clone());
    for _ in 0..count {
        let start = problem.jittered(&problem.start, SPREAD, true, &mut random);
        let Fit { machine, log_likelihood, .. } = learner.train(&start, stage, stages)?;
        let whitened = problem.whitened(&machine);
        let squares = dot(whitened.couplings(), whitened.couplings());
        let loss = 0.5 * l2 * squares - log_likelihood.unwrap_or(f64::MIN);
        if loss < best.0 {
            best = (loss, machine);
        }
        if stages.is_interrupted() || log_likelihood.is_none() {
            break;
        }
    }
    learner.train(&best.1, last, stages)
}
