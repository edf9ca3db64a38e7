//! The node measures in words.

use super::summary::{Line, under};
use super::words::{counted, on_rows, rounded, with_error};
use crate::evaluate::{NodeMeasures, Stability};
use itertools::Itertools;

const NODES_SHOWN: usize = 10;

/// Up to `count` units, from the strongest down.
pub(super) fn strongest_nodes(nodes: &NodeMeasures, count: usize) -> Vec<usize> {
    let strengths = &nodes.strength.values;
    let stronger = |&a: &usize, &b: &usize| strengths[b].total_cmp(&strengths[a]).then(a.cmp(&b));
    (0..strengths.len()).k_smallest_by(count, stronger).collect()
}

/// The measures of the strongest nodes, in the form of the [summary](super::summary()).
pub fn node_summary(nodes: &NodeMeasures) -> Vec<Line> {
    let shown = strongest_nodes(nodes, NODES_SHOWN);
    let mut rows = vec![String::new(); shown.len() + 1];
    for (name, measure) in nodes.named() {
        let cell = |&unit: &usize| match (measure.values[unit], measure.errors[unit]) {
            (value, _) if value.is_nan() => String::new(),
            (value, error) if error > 0.0 => with_error(value, error),
            (value, _) => rounded(value, 4),
        };
        let cells =
            [name.replace('_', " ")].into_iter().chain(shown.iter().map(cell)).collect_vec();
        let width = cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
        rows.iter_mut().zip(cells).for_each(|(row, cell)| *row += &format!("{cell:>width$}  "));
    }
    let names = ["unit"].into_iter().chain(shown.iter().map(|&unit| &*nodes.units[unit]));
    rows.iter_mut().zip(names).for_each(|(row, name)| *row += name);
    let more = nodes.units.len() - shown.len();
    rows.extend((more > 0).then(|| format!("and {}", counted(more, "weaker unit"))));
    let mut lines = under("nodes", rows).collect_vec();
    if nodes.predictability.is_some() {
        let meaning = "R² or normalised accuracy, given the other units";
        lines.push(("predictability", format!("{meaning}{}", on_rows(nodes.training_rows))));
    }
    lines.extend(nodes.stability.iter().map(|Stability { curves, subsets, .. }| {
        let own = curves
            .iter()
            .map(|own| format!("{} {:.2}", own.measure.replace('_', " "), own.coefficient));
        let meaning = format!("CS coefficients, from {subsets} subsets of each size");
        ("stability", format!("{} ({meaning})", own.format(", ")))
    }));
    lines
}
