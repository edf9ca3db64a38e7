//! Judges graphs by the extended Bayesian information criterion (Foygel and Drton 2010).

use super::path::{FittedGraph, LassoPath, MOST_PENALTIES};
use super::support::on_own_graph;

use crate::learn::uncertainty::Curvature;
use crate::{Machine, Result};

/// The best graph of the path, or of those that pruning its last one leads through.
pub(super) fn best(path: &mut LassoPath, strongest: f64, gamma: f64) -> Result<FittedGraph> {
    let units = path.problem.start.units().len() as f64;
    let cost = path.rows.ln().max(1.0) + 4.0 * gamma * units.ln();
    // Minus the log pseudolikelihood is near minus twice the log-likelihood, in its changes.
    let effective_rows = path.rows * path.imputation.known_share();
    let mut best: Option<(f64, FittedGraph)> = None;
    let mut judge = |candidate: &FittedGraph| {
        let score = effective_rows * candidate.loss + cost * candidate.size() as f64;
        if best.as_ref().is_none_or(|best| score < best.0) {
            best = Some((score, candidate.clone()));
        }
        Ok(Some(score))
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
fn pruned(path: &LassoPath, machine: &Machine, cost: f64) -> Result<Option<Machine>> {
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
            weak.extend((wald < cost).then(|| (wald, term, slots.to_vec())));
        }
    });
    weak.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut pruned, mut losses) = (machine.clone(), vec![0.0; biases]);
    for (wald, term, slots) in &weak {
        if slots.iter().all(|&slot| losses[slot as usize] + wald < cost) {
            slots.iter().for_each(|&slot| losses[slot as usize] += wald);
            let weight = std::mem::take(&mut pruned.weights_mut()[*term]);
            if let (&[a, b], true) = (&slots[..], problem.learns_biases) {
                pruned.weights_mut()[a as usize] += weight * problem.means[b as usize];
                pruned.weights_mut()[b as usize] += weight * problem.means[a as usize];
            }
        }
    }
    Ok((!weak.is_empty()).then_some(pruned))
}
