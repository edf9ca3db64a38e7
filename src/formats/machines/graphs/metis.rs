//! METIS graphs, as in the tenth DIMACS challenge: `n m`, then a line of neighbours for each node.

use super::{cut, undirected};
use crate::Result;
use crate::formats::input::{InputFile, extension};
use crate::formats::machines::lines::{Lines, whole_number};
use crate::formats::machines::quadratic::{Quadratic, numbered};
use crate::formats::wording::or_other_format;
use itertools::Itertools;

/// Lists of edges are named `.graph` too, but their lines are all of one width.
pub(in crate::formats::machines) fn is_in(input: &InputFile, text: &str) -> bool {
    let mut lines = Lines::new(input, text, false);
    extension(input.path()) == "graph"
        && (read(&mut lines.clone(), text).is_ok()
            || !std::iter::from_fn(|| lines.advance().then_some(lines.cells.len()))
                .skip(1)
                .all_equal())
}

pub(in crate::formats::machines) fn read(lines: &mut Lines, text: &str) -> Result<Quadratic> {
    lines.start()?;
    let counts: Option<Vec<usize>> = lines.cells.iter().map(|cell| whole_number(cell)).collect();
    let Some(&[nodes, promised, ref more @ ..]) = counts.as_deref().filter(|all| all.len() <= 4)
    else {
        return Err(lines.error(or_other_format("expected the header `n m`")));
    };
    lines.check_size(nodes, promised)?;
    // The digits of a third number say whether nodes have sizes and weights, and edges weights.
    let has = |digit: usize| usize::from(more.first().is_some_and(|own| own / digit % 10 == 1));
    let skipped = has(100).saturating_add(has(10) * more.get(1).unwrap_or(&1));
    // A node without neighbours has a blank line.
    let rows = (1..).zip(text.lines()).skip(lines.number());
    let rows = rows.filter(|(_, row)| !row.trim_start().starts_with(['%', '#']));
    let mut arcs = Vec::new();
    for (node, (number, row)) in rows.enumerate() {
        for entry in row.split_whitespace().skip(skipped).collect_vec().chunks(1 + has(1)) {
            let other =
                whole_number(entry[0]).filter(|other| (1..=nodes).contains(other) && node < nodes);
            let weight = entry.get(1).map_or((has(1) == 0).then_some(1), |own| whole_number(own));
            let (Some(other), Some(weight)) = (other, weight) else {
                let cause = format!(
                    "each of {nodes} lines lists a node's neighbours, from 1 to {nodes}, and this does not"
                );
                return Err(lines.input.error_at(number, or_other_format(cause)));
            };
            arcs.push(([node as u32, other as u32 - 1], weight as f64));
        }
    }
    let (listed, edges) = (arcs.len(), undirected(arcs, true));
    match [listed, edges.len()] == [2 * promised, promised] {
        true => Ok(cut(numbered(1..nodes + 1), edges)),
        false if listed < 2 * promised => Err(lines.too_few(promised, listed / 2, "edges")),
        false => Err(lines.error(format!("the header promises {promised} edges, each listed from both its ends; correct it or them"))),
    }
}
