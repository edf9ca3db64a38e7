//! Tells a file's format: by what it declares, then by its extension, then by its shape.

use super::constants::Constants;
use super::constrained::{lp, mps, opb, qplib};
use super::graphs::edge_list::{self, Evidence};
use super::graphs::{self, market};
use super::lines::{Lines, is_name, whole_number};
use super::{Format, Vartype, coo, dimod, matrix, potts};
use crate::formats::input::{InputFile, extension};
use crate::formats::numpy::{ARRAY_MAGIC, Archive};
use crate::{Result, Setting, message};
use std::collections::HashSet;

/// The format of a file that is not text.
pub(super) fn binary(input: &InputFile) -> Option<Format> {
    match input.magic() {
        _ if Archive::is_at(input) => Some(Format::RbmArrays),
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => Some(Format::Safetensors),
        magic if magic.starts_with(ARRAY_MAGIC) => Some(Format::Matrix),
        magic if dimod::binary::is_in(magic) => Some(Format::Dimod),
        _ => None,
    }
}

pub(super) fn text(input: &InputFile, text: &str, vartype: Option<Vartype>) -> Result<Format> {
    let named = Format::of_extension(input.path());
    match text.trim_start() {
        "" => return Err(input.error("the file is empty, but for blank lines")),
        _ if named == Some(Format::Opb) => {}
        json if json.starts_with(['{', '[']) || named == Some(Format::Json) => {
            return Ok(if dimod::is_in(text) { Format::Dimod } else { Format::Json });
        }
        _ if market::banner(text).is_some() => return Ok(Format::MatrixMarket),
        _ => {}
    }
    let mut lines = Lines::new(input, text, true);
    if lines.advance()
        && let ["p" | "P", kind, ..] = lines.cells[..]
    {
        match kind.parse() {
            Ok(format @ (Format::Qubo | Format::Cnf | Format::Wcnf)) => return Ok(format),
            _ if graphs::dimacs::KINDS.contains(&&*kind.to_lowercase()) => {
                return Ok(Format::DimacsGraph);
            }
            _ => {}
        }
    }
    // A graph with the header `n m` is a Gset graph under any of its names.
    if let Some(format) = named.filter(|&own| own != Format::EdgeList || !has_counts(input, text)) {
        return Ok(format);
    }
    if memchr::memchr(0, text.as_bytes()).is_some() {
        return Err(input.error("this binary file is not a machine or a problem"));
    }
    for (format, is_in) in [
        (Format::Lp, lp::is_in as fn(_, _) -> bool),
        (Format::Mps, |_, text| mps::is_in(text)),
        (Format::Opb, opb::is_in),
        (Format::Qplib, qplib::is_in),
        (Format::Metis, graphs::metis::is_in),
    ] {
        if is_in(input, text) {
            return Ok(format);
        }
    }
    if potts::is_in(&lines) {
        return Ok(Format::AdabmDca);
    }
    let declared = coo::declared(input, text)?;
    // Only DIMACS has both comments that start with c and clauses that end with 0.
    let is_clause = |lines: &Lines| lines.cells.len() > 2 && lines.cells.last() == Some(&"0");
    let is_hard = |line: &str| line.starts_with("h ") && line.trim_end().ends_with(" 0");
    if declared.is_none()
        && is_clause(&lines)
        && (text.starts_with("c ") || text.lines().any(is_hard))
    {
        return Ok(Format::Wcnf);
    }
    let mut start = Lines::new(input, text, false);
    match (start.advance().then(|| edge_list::evidence(&start)).flatten(), declared.or(vartype)) {
        (Some(Evidence::List), None) => {
            let [spin, binary] = ["spin", "binary"].map(|name| Setting::Vartype.with(name));
            let cause = "this list could be a graph to cut or the terms of an energy; add ";
            let graph = message![Setting::Format.with(Format::EdgeList), " for the graph"];
            Err(input.error(message![cause, graph, ", or else ", spin, " or ", binary]))
        }
        (Some(_), _) => Ok(Format::EdgeList),
        _ if declared.is_some() => Ok(Format::Coo),
        _ => by_shape(Lines::new(input, text, false), text),
    }
}

/// Whether the first line is `n m`, and no edge.
fn has_counts(input: &InputFile, text: &str) -> bool {
    let mut lines = Lines::new(input, text, false);
    lines.advance()
        && lines.counts::<2>(0).is_some()
        && (matches!(of_pairs(&lines), Ok(Format::Gset))
            || lines.advance() && lines.cells.len() == 3)
}

/// Lines of two cells that are no matrix: a graph without weights, or else data.
fn of_pairs(start: &Lines) -> Result<Format> {
    let (mut lines, mut pairs, mut largest) = (start.clone(), HashSet::new(), Some(0));
    let (mut count, mut is_simple, mut are_names) = (0, true, true);
    while lines.advance() {
        let (a, b) = (lines.cells[0], lines.cells[lines.cells.len() - 1]);
        count += 1;
        // Data of two columns soon repeats a row, and a graph has no reason to.
        is_simple &= a != b && pairs.insert((a, b));
        are_names &= is_name(a) && is_name(b);
        largest =
            largest.and_then(|most: usize| Some(most.max(whole_number(a)?).max(whole_number(b)?)));
    }
    let format = |format: Format| Setting::Format.with(format);
    match (start.counts(0), largest) {
        (Some([nodes, edges]), Some(largest)) if largest <= nodes && edges == count => {
            Ok(Format::Gset)
        }
        (Some([nodes, edges]), Some(largest)) if largest <= nodes => {
            let cause = format!(
                "as a header this line promises {edges} edges, and {count} follow; correct it \
                 or, if it is an edge itself, add "
            );
            Err(start.error(message![cause, format(Format::EdgeList)]))
        }
        _ if is_simple && count > 2 && (are_names || largest.is_some()) => Ok(Format::EdgeList),
        _ => {
            let cause = "this is not the header `n m`; if each line is an edge, add ";
            Err(start.error(message![
                cause,
                format(Format::EdgeList),
                ". If this is data, `heatbath fit` learns a machine from it"
            ]))
        }
    }
}

fn by_shape(mut lines: Lines, text: &str) -> Result<Format> {
    lines.start()?;
    let start = lines.clone();
    // Five rows are enough to rule out a matrix as narrow as a list.
    let mut rows = vec![lines.cells.clone()];
    while rows.len() < 5 && lines.advance() {
        rows.push(lines.cells.clone());
    }
    let extension = extension(lines.input.path());
    let sheet = ["csv", "tsv"].contains(&&*extension);
    let (first, width) = (&rows[0], rows[0].len());
    let named = first.iter().all(|cell| is_name(cell));
    let headed = rows.len() == width + 1 && (named || sheet && matrix::counts_up(first));
    let body = &rows[usize::from(headed)..];
    let square = body.len() == width && body.iter().all(|row| row.len() == width);
    let labels = |row: &Vec<&str>| row.iter().take(2).all(|cell| whole_number(cell).is_some());
    let second = rows.get(1).map_or(&[][..], |row| row);
    let setting = |format: Format| Setting::Format.with(format);
    let either = |other: &str, format| {
        let cause =
            message![format!("this could be a square matrix or {other} ("), setting(format)];
        let remedy = message!["); add ", setting(Format::Matrix), ", or name the other"];
        Err(start.input.error(cause.then(remedy)))
    };
    let is_pairs =
        rows.len() > 1 && !square && rows.iter().all(|row| row.len() == 2) && !first[0].is_empty();
    match width {
        2 if is_pairs => of_pairs(&start),
        3 if second.len() == 2 && market::fits_sizes(start.clone()) => Ok(Format::MatrixMarket),
        _ if first[0].is_empty() || named && second.first().is_some_and(|cell| is_name(cell)) => {
            Ok(Format::Matrix)
        }
        _ if square && sheet && !(headed && width == 3) => Ok(Format::Matrix),
        3 if square && body.iter().all(labels) => either("a list of `i j w`", Format::Coo),
        2 if square && start.counts::<2>(0).is_some_and(|[n, edges]| n > 1 && edges == 1) => {
            either("a graph whose edge has lost its weight", Format::Gset)
        }
        2 | 3 if square && (width == 3 || !named) => Ok(Format::Matrix),
        _ if !headed && first.iter().any(|cell| is_name(cell)) && width != second.len() => {
            let cause = "this line is no header that is known (a title needs a # before it); ";
            Err(start.error(message![cause, Setting::Format, " names the format"]))
        }
        1 if second.len() > 2 => Ok(Format::Matrix),
        1 => Ok(Format::OrLibrary),
        2 if extension == "ising" => {
            let cause = "this could be an Ising problem or a graph to cut; add ";
            let ising = message![setting(Format::Coo), " ", Setting::Vartype.with("spin")];
            Err(start.input.error(message![cause, ising, ", or ", setting(Format::Gset)]))
        }
        2 if start.has_diagonal() || Constants::find(text).are_of_qubo() => Ok(Format::BiqMac),
        2 => Ok(Format::Gset),
        3 if market::fits_sizes(start.clone()) => {
            let cause = "this could be Matrix Market's line of sizes, or a term; add ";
            Err(start.error(message![
                cause,
                setting(Format::MatrixMarket),
                " or ",
                setting(Format::Coo)
            ]))
        }
        3 => Ok(Format::Coo),
        _ => Ok(Format::Matrix),
    }
}
