//! Judges graphs by the extended Bayesian information criterion (Foygel and Drton 2010).

use super::path::{FittedGraph, LassoPath, MOST_PENALTIES};
use super::support::on_own_graph;
use crate::learn::curvature::{Curvature, design_effects};
use crate::learn::prior::Factors;
use crate::{Machine, Result, Table};

/// The search is made again if its graph lowers the mean design effect to this share.
const RENEWAL: f64 = 0.8;

/// What a coupling with this design effect must gain, in twice the log-likelihood.
pub(in crate::learn) fn ebic_cost(rows: f64, units: usize, gamma: f64, effect: f64) -> f64 {
    effect * ((rows / effect).ln().max(1.0) + 4.0 * gamma * (units as f64).ln())
}

/// The best graph. Design effects are first those of independent units, which are too large where
/// the edges explain what moves slowly.
pub(super) fn best(
    path: &mut LassoPath,
    table: &Table,
    strongest: f64,
    gamma: f64,
) -> Result<FittedGraph> {
    let (problem, terms) = (path.problem, path.problem.start.weights().len());
    let size = |effects: &Factors| effects.mean(problem.means.len()..terms);
    let first = design_effects(problem, table, &problem.independent().start)?;
    let found = search(path, strongest, gamma, &first)?;
    let second = design_effects(problem, table, &found.machine)?;
    match size(&second) < RENEWAL * size(&first) && !path.is_late() {
        true => search(path, strongest, gamma, &second),
        false => Ok(found),
    }
}

/// The best graph of the path, or of those that pruning its last one leads through.
fn search(
    path: &mut LassoPath,
    strongest: f64,
    gamma: f64,
    effects: &Factors,
) -> Result<FittedGraph> {
    let (rows, units) = (path.rows, path.problem.start.units().len());
    let cost = |term: usize| ebic_cost(rows, units, gamma, effects.of(term));
    let couplings = path.problem.means.len()..path.problem.start.weights().len();
    let cheapest = couplings.clone().map(cost).reduce(f64::min).unwrap_or(0.0);
    // Minus the log pseudolikelihood is near minus twice the log-likelihood, in its changes.
    let effective_rows = rows * path.imputation.known_share();
    let mut best: Option<(f64, FittedGraph)> = None;
    let mut judge = |candidate: &FittedGraph| {
        let edges = couplings.clone().filter(|&term| candidate.machine.weights()[term] != 0.0);
        let score = effective_rows * candidate.loss + edges.map(cost).sum::<f64>();
        if best.as_ref().is_none_or(|best| score < best.0) {
            best = Some((score, candidate.clone()));
        }
        // The path goes on while cheap edges gain, though costly ones may have come in before them.
        Ok(Some(effective_rows * candidate.loss + cheapest * candidate.size() as f64))
    };
    let mut candidate = path.follow(strongest, MOST_PENALTIES, &mut judge)?.0;
    while !path.is_late()
        && let Some(pruned) = pruned(path, &candidate.machine, cost)?
    {
        candidate = path.refit(pruned)?;
        judge(&candidate)?;
    }
    Ok(best.expect("the empty graph was judged").1)
}

/// The machine without the weakest of the edges that are not worth their cost, if there are any.
/// Of two such edges at one unit, either may stand in for the other, so only very weak ones go
/// together.
fn pruned(
    path: &LassoPath,
    machine: &Machine,
    cost: impl Fn(usize) -> f64,
) -> Result<Option<Machine>> {
    let own = on_own_graph(machine, false)?;
    let problem = path.problem.starting_from(own);
    let variances = Curvature::on(&problem, path.imputation.clone()).variances(
        &problem.start,
        path.plan.l2,
        f64::MAX,
        path.observer,
    )?;
    let (biases, mut weak) = (problem.means.len(), Vec::new());
    let mut variances = variances.of_weights[biases..].iter();
    machine.graph().for_each_term(|term, slots| {
        if term >= biases && machine.weights()[term] != 0.0 {
            let wald =
                machine.weights()[term].powi(2) / variances.next().expect("each edge has one");
            let worth = wald / cost(term);
            weak.extend((worth < 1.0).then(|| (worth, term, slots.to_vec())));
        }
    });
    weak.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut pruned, mut losses) = (machine.clone(), vec![0.0; biases]);
    for (worth, term, slots) in &weak {
        if slots.iter().all(|&slot| losses[slot as usize] + worth < 1.0) {
            slots.iter().for_each(|&slot| losses[slot as usize] += worth);
            let weight = std::mem::take(&mut pruned.weights_mut()[*term]);
            if let (&[a, b], true) = (&slots[..], problem.learns_biases) {
                pruned.weights_mut()[a as usize] += weight * problem.means[b as usize];
                pruned.weights_mut()[b as usize] += weight * problem.means[a as usize];
            }
        }
    }
    Ok((!weak.is_empty()).then_some(pruned))
}
