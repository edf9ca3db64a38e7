//! Graphs to cut, with `E = −cut = Σ w·(xᵢxⱼ − 1)/2`.

pub(super) mod dimacs;
pub(super) mod edge_list;
pub(super) mod gset;
pub(super) mod market;
pub(super) mod metis;

use super::Vartype;
use super::lines::Triplet;
use super::quadratic::Quadratic;
use crate::machine::Sense;

fn cut(names: Vec<String>, mut edges: Vec<Triplet>) -> Quadratic {
    edges.iter_mut().for_each(|(_, weight)| *weight /= 2.0);
    let offset = -edges.iter().map(|(_, weight)| weight).sum::<f64>();
    Quadratic { offset, sense: Sense::Maximise, ..Quadratic::new(names, Vartype::Spin, edges) }
}

/// The edges of a graph that may list them in both directions. One without a weight counts once
/// however often it is listed. Weights add up, unless every edge is mirrored. No loop is ever cut.
fn undirected(mut edges: Vec<Triplet>, is_weighted: bool) -> Vec<Triplet> {
    edges.retain(|([i, j], _)| i != j);
    let ends = |&([i, j], _): &Triplet| [i.min(j), i.max(j)];
    edges.sort_by_key(ends);
    let is_mirrored = |run: &[Triplet]| matches!(run, [a, b] if a.0 != b.0 && a.1 == b.1);
    if !is_weighted || edges.chunk_by(|a, b| ends(a) == ends(b)).all(is_mirrored) {
        edges.dedup_by_key(|edge| ends(edge));
    }
    edges
}
