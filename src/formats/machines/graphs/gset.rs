//! Gset (rudy) graphs: `n m`, then `i j w` for each edge, or `i j` for all.

use super::{cut, undirected};
use crate::formats::machines::lines::Lines;
use crate::formats::machines::quadratic::{Quadratic, numbered};
use crate::formats::machines::remark::Remark;
use crate::{Error, Result, Setting, message};
use std::io::{self, Write};

pub(in crate::formats::machines) fn read(lines: &mut Lines) -> Result<Quadratic> {
    lines.start()?;
    let ([nodes, promised], mut ahead) = (lines.header()?, lines.clone());
    let is_unweighted =
        std::iter::from_fn(|| ahead.advance().then_some(ahead.cells.len())).all(|width| width == 2);
    let edges = lines.entries(promised, 1..nodes + 1, is_unweighted, |lines, [i, j]| {
        if i != j || is_unweighted {
            return Ok(());
        }
        let cause = format!(
            "node {i} is joined to itself, which no Gset graph has; remove the line, or name \
             the convention with "
        );
        let [biqmac, coo] = ["biqmac", "coo"].map(|name| Setting::Format.with(name));
        Err(lines.error(message![cause, biqmac, " or ", coo]))
    })?;
    lines.end(promised, "edges")?;
    Ok(cut(numbered(1..nodes + 1), if is_unweighted { undirected(edges, false) } else { edges }))
}

/// The constant `E + cut`. With biases there is none, and the graph is refused.
pub(in crate::formats::machines) fn excess(graph: &Quadratic, rounding: f64) -> Result<f64> {
    let (biases, edges) = graph.parts();
    if biases.iter().any(|(_, bias)| bias.abs() > rounding) {
        return Err(Error::invalid(
            "a Gset graph has no place for biases; write this machine as .coo, .qubo or .bqm.json",
        ));
    }
    Ok(graph.offset + edges.iter().map(|(_, weight)| weight).sum::<f64>())
}

pub(in crate::formats::machines) fn write(
    out: &mut dyn Write,
    graph: &Quadratic,
    remark: Remark,
) -> io::Result<()> {
    let (_, edges) = graph.parts();
    writeln!(out, "{} {}", graph.names.len(), edges.len())?;
    for ([i, j], weight) in edges {
        writeln!(out, "{} {} {}", i + 1, j + 1, 2.0 * weight)?;
    }
    // Last, since other programs expect the header on the first line.
    remark.write(out, '#')
}
