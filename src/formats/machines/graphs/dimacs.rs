//! DIMACS graphs: `p edge n m`, then `e i j` with or without a weight, from 1.

use super::{cut, undirected};
use crate::Result;
use crate::formats::machines::lines::Lines;
use crate::formats::machines::quadratic::{Quadratic, numbered};
use crate::formats::wording::or_other_format;

/// The words after `p` that mean a graph.
pub(in crate::formats::machines) const KINDS: [&str; 6] =
    ["edge", "edges", "col", "clq", "sp", "mat"];

pub(in crate::formats::machines) fn read(lines: &mut Lines) -> Result<Quadratic> {
    lines.start()?;
    let Some([nodes, promised]) =
        lines.counts(2).filter(|_| lines.cells[0].eq_ignore_ascii_case("p"))
    else {
        let form = "expected the header `p edge nodes edges` (a title needs a c before it)";
        return Err(lines.error(or_other_format(form)));
    };
    lines.check_size(nodes, promised)?;
    let (mut edges, mut is_weighted) = (Vec::new(), false);
    while lines.advance() {
        match lines.cells.remove(0) {
            "e" | "E" | "a" | "A" => {}
            // A node's own weight is no part of a cut.
            "n" | "N" => continue,
            _ => {
                return Err(lines.error(
                    "expected an edge `e i j`; correct the line, or put a c before a remark",
                ));
            }
        }
        is_weighted |= lines.cells.len() > 2;
        let (ends, weight) = lines.labelled(&(1..nodes + 1), true)?;
        edges.push((ends.map(|end| end as u32 - 1), weight));
    }
    let (listed, edges) = (edges.len(), undirected(edges, is_weighted));
    // The challenge's own files count an edge once or twice, whether they list it once or twice.
    match [listed, edges.len(), 2 * edges.len()].contains(&promised) {
        true => Ok(cut(numbered(1..nodes + 1), edges)),
        false if listed < promised => Err(lines.too_few(promised, listed, "edges")),
        false => Err(lines.too_many(promised, "edges")),
    }
}
