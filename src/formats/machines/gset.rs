//! Gset (rudy) graphs: `n m`, then `i j w` for each edge, with `E = −cut = Σ w·(xᵢxⱼ − 1)/2`.

use super::Vartype;
use super::lines::Lines;
use super::quadratic::{Quadratic, numbered};
use super::remark::Remark;
use crate::machine::Sense;
use crate::{Error, Result, Setting, message};
use std::io::{self, Write};

pub(super) fn read(lines: &mut Lines) -> Result<Quadratic> {
    lines.start()?;
    let [nodes, promised] = lines.header()?;
    let mut edges = lines.entries(promised, 1..nodes + 1, |lines, [i, j]| {
        if i != j {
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
    edges.iter_mut().for_each(|(_, weight)| *weight /= 2.0);
    let offset = -edges.iter().map(|(_, weight)| weight).sum::<f64>();
    let graph = Quadratic::new(numbered(1..nodes + 1), Vartype::Spin, edges);
    Ok(Quadratic { offset, sense: Sense::Maximise, ..graph })
}

/// The constant `E + cut`. With biases there is none, and the graph is refused.
pub(super) fn excess(graph: &Quadratic, rounding: f64) -> Result<f64> {
    let (biases, edges) = graph.parts();
    if biases.iter().any(|(_, bias)| bias.abs() > rounding) {
        return Err(Error::invalid(
            "a Gset graph has no place for biases; write this machine as .coo, .qubo or .bqm.json",
        ));
    }
    Ok(graph.offset + edges.iter().map(|(_, weight)| weight).sum::<f64>())
}

pub(super) fn write(out: &mut dyn Write, graph: &Quadratic, remark: Remark) -> io::Result<()> {
    let (_, edges) = graph.parts();
    writeln!(out, "{} {}", graph.names.len(), edges.len())?;
    for ([i, j], weight) in edges {
        writeln!(out, "{} {} {}", i + 1, j + 1, 2.0 * weight)?;
    }
    // Last, since other programs expect the header on the first line.
    remark.write(out, '#')
}
