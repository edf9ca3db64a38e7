//! The L2 penalty that maximises the evidence, or marginal likelihood (MacKay 1992).
//!
//! The penalty is the precision of a normal prior on the couplings. At the best one it equals
//! `γ / Σ w²`, where γ is the number of couplings that the data determines.

use super::two_digits;
use crate::learn::gradient::pseudolikelihood::l2_per_precision;
use crate::learn::plan::EvidencePlan;
use crate::learn::train::{Learner, LineSearch};
use crate::learn::uncertainty::Curvature;
use crate::learn::{Data, Problem, Purpose, Stage, Stages};
use crate::vector::dot;
use crate::{Error, Result};

const MOST_ROUNDS: usize = 8;
/// The share of the budget that a round may take, and that after which no round begins.
const ROUND_SHARE: f64 = 0.04;
const MOST_SHARE: f64 = 0.25;
/// The iteration has converged when the log of the precision moves by less.
const TOLERANCE: f64 = 0.08;
/// One more coupling of this size is imagined, so that a few that are small by chance do not make
/// the prior certain of zero.
const PSEUDO_COUPLING: f64 = 0.3;

pub(in crate::learn) fn choose<'a>(
    plan: &EvidencePlan,
    problem: &'a Problem,
    data: &'a Data<'a>,
    stages: &mut Stages,
) -> Result<f64> {
    let l2 = |method, precision| l2_per_precision(method) * precision / problem.temperature.powi(2);
    let mut curvature = Curvature::new(problem, data, plan.curvature);
    let mut learner = LineSearch::new(problem, plan.driver);
    let mut couplings = 0.0;
    (problem.graph())
        .for_each_term(|_, slots| couplings += f64::from(slots.len() > 1 && problem.learns(slots)));
    let (mut precision, mut machine) = (plan.first_precision, problem.start.clone());
    for _ in 0..MOST_ROUNDS {
        let l2 = l2(plan.driver.method(), precision);
        let stage = Stage { purpose: Purpose::Start, share: ROUND_SHARE, data, l2 };
        machine = learner.train(&machine, stage, stages)?.machine;
        if stages.is_interrupted() {
            break;
        }
        let work = stages.work(ROUND_SHARE, plan.round_work / ROUND_SHARE);
        let variances = match curvature.variances(&machine, precision, work, stages.observer) {
            Err(Error::Interrupted) => break,
            variances => variances?,
        };
        let determined = couplings * variances.determined_share(problem.means.len());
        let squares = dot(machine.couplings(), machine.couplings()) + PSEUDO_COUPLING.powi(2);
        let last = std::mem::replace(&mut precision, (determined + 1.0) / squares);
        if (precision / last).ln().abs() < TOLERANCE || stages.spent() > MOST_SHARE {
            break;
        }
    }
    Ok(two_digits(l2(plan.method, precision)))
}
