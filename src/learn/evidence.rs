//! The penalty that makes the data likeliest, with the couplings integrated out (MacKay 1992).
//!
//! The penalty is a normal prior's precision. At the best one, it is the number of couplings that
//! the data decides, over the sum of their squares.

use super::budget::Budget;
use super::data::Data;
use super::errors::Curvature;
use super::problem::Problem;
use super::pseudo::{Pseudo, PseudoLoss};
use super::{Learner, Method, Penalty, Settings, Stage};
use crate::machine::Alphabet;
use crate::vector::dot;
use crate::{Error, Observer, Result};

const FIRST: f64 = 10.0;
const MOST_ROUNDS: usize = 8;
/// The share of the budget, and the work for curvature, that a round may take.
const ROUND_SHARE: f64 = 0.04;
const ROUND_WORK: f64 = 1e9;
/// One more coupling of this size is imagined, so that a few that are small by chance do not make
/// the prior certain of zero.
const IMAGINED: f64 = 0.3;

/// The penalty for a machine without hidden units. An `exact` learner makes the
/// trial fits if there is one, and otherwise pseudolikelihood does.
pub(super) fn choose<'a>(
    problem: &'a Problem,
    data: &Data<'a>,
    exact: Option<&mut dyn Learner<'a>>,
    settings: &Settings,
    budget: &mut Budget,
    observer: &dyn Observer,
) -> Result<(f64, Penalty)> {
    let (graph, scale, seed) = (problem.graph(), problem.temperature.powi(2), settings.seed);
    let usual = (by_rule(problem, settings.method) / scale, Penalty::Rule);
    if Alphabet::of(graph.units()).is_some() || (exact.is_none() && !PseudoLoss::suits(problem)) {
        return Ok(usual);
    }
    let mut curvature = Curvature::new(problem, data, exact.is_some(), seed);
    if curvature.work()[1] > 10.0 * ROUND_WORK {
        return Ok(usual);
    }
    let mut couplings = 0.0;
    graph.for_each_term(|_, slots| couplings += f64::from(slots.len() > 1 && problem.moves(slots)));
    let mut pseudo = Pseudo { problem, seed };
    let times = if exact.is_some() { 1.0 } else { Method::Pseudolikelihood.evidence_count() };
    let learner = match exact {
        Some(exact) => exact,
        None => &mut pseudo,
    };
    let (mut precision, mut machine) = (FIRST, problem.start.clone());
    for _ in 0..MOST_ROUNDS {
        machine = learner
            .train(
                &machine,
                data,
                times * precision / scale,
                Stage::Start(ROUND_SHARE),
                budget,
                observer,
            )?
            .machine;
        if budget.stopped {
            break;
        }
        let variances = match curvature.variances(
            &machine,
            precision,
            budget.work(ROUND_SHARE, ROUND_WORK / ROUND_SHARE),
            observer,
        ) {
            Err(Error::Interrupted) => break,
            variances => variances?,
        };
        let decided = couplings * variances.decided_share(problem.means.len());
        let next =
            (decided + 1.0) / (dot(machine.couplings(), machine.couplings()) + IMAGINED.powi(2));
        let change = (next / std::mem::replace(&mut precision, next)).ln().abs();
        if change < 0.08 || budget.spent() > 0.25 {
            break;
        }
    }
    Ok((
        rounded(settings.method.map_or(1.0, Method::evidence_count) * precision / scale),
        Penalty::Evidence,
    ))
}

/// Pseudolikelihood on sequences is for ranking contacts, which gain from a strong penalty; samples
/// need a weak one.
fn by_rule(problem: &Problem, method: Option<Method>) -> f64 {
    let states = (problem.means.len() as f64 / problem.start.units().len() as f64).max(2.0);
    let for_each_state = if method == Some(Method::Pseudolikelihood) { 5.0 } else { 0.4 };
    rounded((for_each_state * (states - 1.0)).max(super::WEAK_PENALTY))
}

/// To two digits, so that the figure shown repeats the fit.
fn rounded(penalty: f64) -> f64 {
    format!("{penalty:.1e}").parse().unwrap_or(penalty)
}
