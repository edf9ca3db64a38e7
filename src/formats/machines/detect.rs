//! Tells a file's format: by what it declares, then by its extension, then by its shape.

use super::lines::{Lines, is_name, whole_number};
use super::{Format, coo, dimod, matrix, potts};
use crate::formats::input::{InputFile, extension};
use crate::formats::numpy::{ARRAY_MAGIC, Archive};
use crate::{Result, Setting, message};

/// The format of a file that is not text.
pub(super) fn binary(input: &InputFile) -> Option<Format> {
    match input.magic() {
        _ if Archive::is_at(input) => Some(Format::RbmArrays),
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => Some(Format::Safetensors),
        magic if magic.starts_with(ARRAY_MAGIC) => Some(Format::Matrix),
        _ => None,
    }
}

pub(super) fn text(input: &InputFile, text: &str) -> Result<Format> {
    let named = Format::of_extension(input.path());
    match text.trim_start() {
        "" => return Err(input.error("the file is empty, but for blank lines")),
        json if json.starts_with(['{', '[']) || named == Some(Format::Json) => {
            return Ok(if dimod::is_in(text) { Format::Dimod } else { Format::Json });
        }
        // Its line of sizes would pass for an entry.
        market if market.starts_with("%%MatrixMarket") => {
            return Err(input.error(
                "Matrix Market files are not read; save the matrix as .npy or CSV, or a graph \
                 as a line `n m` and lines `i j w`",
            ));
        }
        _ => {}
    }
    let mut lines = Lines::new(input, text, true);
    if lines.advance()
        && let ["p" | "P", kind, ..] = lines.cells[..]
        && let Ok(format @ (Format::Qubo | Format::Cnf | Format::Wcnf)) = kind.parse()
    {
        return Ok(format);
    }
    if let Some(format) = named {
        return Ok(format);
    }
    if memchr::memchr(0, text.as_bytes()).is_some() {
        return Err(input.error("this binary file is not a machine or a problem"));
    }
    if potts::is_in(&lines) {
        return Ok(Format::AdabmDca);
    }
    if coo::declared(input, text)?.is_some() {
        return Ok(Format::Coo);
    }
    // Only DIMACS has both comments that start with c and clauses that end with 0.
    let is_clause = |lines: &Lines| lines.cells.len() > 2 && lines.cells.last() == Some(&"0");
    let is_hard = |line: &str| line.starts_with("h ") && line.trim_end().ends_with(" 0");
    if is_clause(&lines) && (text.starts_with("c ") || text.lines().any(is_hard)) {
        return Ok(Format::Wcnf);
    }
    by_shape(Lines::new(input, text, false))
}

fn by_shape(mut lines: Lines) -> Result<Format> {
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
    match width {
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
        2 if start.has_diagonal() => Ok(Format::BiqMac),
        2 => Ok(Format::Gset),
        3 => Ok(Format::Coo),
        _ => Ok(Format::Matrix),
    }
}
