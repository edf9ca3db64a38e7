//! Matrix Market files: a graph to cut or, over given values, a matrix with `E = xᵀQx`.

use super::{cut, undirected};
use crate::formats::machines::Vartype;
use crate::formats::machines::lines::{Lines, Triplet, whole_number};
use crate::formats::machines::quadratic::{Quadratic, numbered};
use crate::formats::wording::or_other_format;
use crate::{Result, Setting, message};

/// The words of the first line after `%%MatrixMarket`, in lower case. Some files have one `%`.
pub(in crate::formats::machines) fn banner(text: &str) -> Option<String> {
    let line = text.trim_start().strip_prefix('%')?.lines().next()?.to_lowercase();
    Some(line.trim_start_matches(['%', ' ']).strip_prefix("matrixmarket")?.into())
}

/// Whether the current line is `n n m`, and m entries within n follow.
pub(in crate::formats::machines) fn fits_sizes(mut lines: Lines) -> bool {
    let Some([size, _, promised]) =
        lines.counts(0).filter(|[n, m, promised]| n == m && *promised > 0)
    else {
        return false;
    };
    let is_node = |cell: &&str| whole_number(cell).is_some_and(|node| (1..=size).contains(&node));
    (0..promised).all(|_| lines.advance() && lines.cells.iter().take(2).all(is_node))
        && !lines.advance()
}

pub(in crate::formats::machines) fn read(
    lines: &mut Lines,
    text: &str,
    vartype: Option<Vartype>,
) -> Result<Quadratic> {
    let banner = banner(text).unwrap_or_default();
    if let Some(kind) =
        ["complex", "hermitian", "skew-symmetric"].into_iter().find(|kind| banner.contains(kind))
    {
        return Err(lines.input.error_at(
            1,
            format!(
                "a {kind} matrix is no graph or QUBO; save a real one that is general or symmetric"
            ),
        ));
    }
    let (is_dense, is_symmetric) = (banner.contains("array"), banner.contains("symmetric"));
    lines.start()?;
    let sizes = if is_dense {
        lines.counts(0).map(|[n, m]| [n, m, n.saturating_mul(n) / 2])
    } else {
        lines.counts(0)
    };
    let Some([size, columns, promised]) = sizes else {
        return Err(
            lines.error(or_other_format("expected the numbers of rows, columns and entries"))
        );
    };
    if size != columns {
        return Err(lines.error(format!("a problem is a square matrix, not {size} × {columns}")));
    }
    lines.check_size(size, promised)?;
    let (names, mut ahead) = (numbered(1..size + 1), lines.clone());
    let is_pattern = banner.contains("pattern")
        || banner.is_empty() && ahead.advance() && ahead.cells.len() == 2;
    let mut entries = match is_dense {
        true => dense(lines, size as u32, is_symmetric)?,
        false => lines.entries(promised, 1..size + 1, is_pattern, |_, _| Ok(()))?,
    };
    lines.end(entries.len(), "entries")?;
    entries.retain(|(_, weight)| *weight != 0.0);
    if let Some(vartype) = vartype.or(is_dense.then_some(Vartype::Binary)) {
        let mirrored = entries.iter_mut().filter(|([i, j], _)| is_symmetric && i != j);
        mirrored.for_each(|(_, weight)| *weight *= 2.0);
        return Ok(Quadratic::new(names, vartype, entries));
    }
    if !is_pattern && entries.iter().any(|([i, j], _)| i == j) {
        let [binary, spin] = ["binary", "spin"].map(|name| Setting::Vartype.with(name));
        let cause =
            "the matrix has a diagonal, which a graph to cut has not; to minimise xᵀQx, add ";
        return Err(lines.input.error(message![cause, binary, " or ", spin]));
    }
    Ok(cut(names, undirected(entries, !is_pattern)))
}

/// A number on each line, column after column, from the diagonal down if the matrix is symmetric.
fn dense(lines: &mut Lines, size: u32, is_symmetric: bool) -> Result<Vec<Triplet>> {
    let places =
        (0..size).flat_map(|j| (if is_symmetric { j } else { 0 }..size).map(move |i| [i, j]));
    let (mut entries, size) = (Vec::new(), size as usize);
    for place in places {
        if !lines.advance() || lines.cells.len() > 1 {
            let promised = if is_symmetric { size * (size + 1) / 2 } else { size * size };
            return Err(lines.too_few(promised, entries.len(), "lines of one number"));
        }
        crate::memory::reserve(&mut entries, 1)?;
        entries.push((place, lines.weight(lines.cells[0])?));
    }
    Ok(entries)
}
