//! The exact curvature of a small machine's likelihood: the terms' covariance, less their covariance
//! over each row's missing cells (Louis 1982).

use super::variances::{Terms, Variances, add_squares, invert};
use crate::exact::Plan;
use crate::learn::Problem;
use crate::learn::imputation::{Copies, Imputation};

use crate::{Machine, Observer, Result};
use faer::Mat;

pub(super) const COPIES: Copies = Copies { per_row: 400, total: 20_000 };

pub(super) fn variances(
    problem: &Problem,
    plan: &Plan,
    machine: &Machine,
    imputation: &Imputation,
    precision: f64,
    observer: &dyn Observer,
) -> Result<Variances> {
    let (graph, mut terms) = (problem.graph(), Terms::new());
    graph.for_each_term(|term, slots| {
        terms.extend(problem.learns(slots).then(|| (term, slots.to_vec())))
    });
    let (covariance, total) =
        (plan.curvature(machine, observer)?.covariance, imputation.weights.iter().sum::<f64>());
    let mut information =
        Mat::from_fn(terms.len(), terms.len(), |i, j| total * covariance[(terms[i].0, terms[j].0)]);
    for groups in imputation.groups.chunks((imputation.groups.len() / 16).clamp(1, 256)) {
        let first = groups[0].start;
        let mut spreads = Mat::zeros(groups[groups.len() - 1].end - first, terms.len());
        for (column, (_, slots)) in terms.iter().enumerate() {
            for group in groups.iter().filter(|group| {
                slots.iter().any(|&unit| !imputation.is_known(group.start, unit as usize))
            }) {
                let features: Vec<f64> = group
                    .clone()
                    .map(|copy| graph.feature(slots, imputation.rows.row(copy)))
                    .collect();
                let (mean, copies) = (crate::statistics::mean(&features), group.len() as f64);
                let scale = (imputation.weights[group.start] * copies / (copies - 1.0)).sqrt();
                for (copy, feature) in group.clone().zip(features) {
                    spreads[(copy - first, column)] = (scale * (feature - mean)) as f32;
                }
            }
        }
        add_squares(&mut information, -1.0, spreads.as_ref());
    }
    let mut variances = Variances::unknown(graph.term_count());
    variances.improve(&terms, invert(problem, &terms, &information, precision));
    Ok(variances)
}
