//! qbsolv's QUBOs: `p qubo 0 size nodes couplers`, then `i j w`, with `E = Σ w·xᵢxⱼ` over 0/1.

use super::Vartype;
use super::lines::Lines;
use super::quadratic::{Quadratic, numbered};
use super::remark::Remark;
use crate::Result;
use crate::formats::wording::or_other_format;
use std::io::{self, Write};

pub(super) fn read(lines: &mut Lines) -> Result<Quadratic> {
    lines.start()?;
    let named =
        matches!(lines.cells[..], ["p" | "P", kind, ..] if kind.eq_ignore_ascii_case("qubo"));
    let Some([size, nodes, couplers]) = lines.counts(3).filter(|_| named) else {
        let form =
            "expected the header `p qubo 0 size nodes couplers` (a title needs a c before it)";
        return Err(lines.error(or_other_format(form)));
    };
    let promised = nodes.saturating_add(couplers);
    lines.check_size(size, promised)?;
    let header = lines.clone();
    let entries = lines.entries(promised, 0..size, false, |_, _| Ok(()))?;
    lines.end(promised, "lines")?;
    let found = entries.iter().filter(|([i, j], _)| i == j).count();
    if found != nodes {
        return Err(header.error(format!(
            "the header promises {nodes} nodes and {couplers} couplers, but {found} and {} \
             follow; correct the header",
            promised - found
        )));
    }
    Ok(Quadratic::new(numbered(0..size), Vartype::Binary, entries))
}

pub(super) fn write(out: &mut dyn Write, problem: &Quadratic, remark: Remark) -> io::Result<()> {
    let (nodes, couplers) = problem.parts();
    // The format forbids a coupler of zero.
    let couplers = || couplers.iter().filter(|(_, weight)| *weight != 0.0);
    remark.write(out, 'c')?;
    writeln!(out, "p qubo 0 {0} {0} {1}", nodes.len(), couplers().count())?;
    nodes.iter().chain(couplers()).try_for_each(|([i, j], w)| writeln!(out, "{i} {j} {w}"))
}
