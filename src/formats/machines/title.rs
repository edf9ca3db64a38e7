//! Lines of words above a problem, as people put over a matrix in a spreadsheet.

use super::lines::{Lines, is_name};
use crate::formats::input::InputFile;
use std::borrow::Cow;

/// The most lines that a title may have.
pub(super) const MOST_LINES: usize = 3;
const SEPARATORS: [char; 3] = ['\t', ',', ';'];

/// Turns the first line into a comment, if it is more words than numbers.
pub(super) fn hide(input: &InputFile, text: &mut Cow<str>) -> bool {
    let mut lines = Lines::new(input, text, false);
    if !lines.advance() {
        return false;
    }
    let names = || lines.cells.iter().filter(|cell| is_name(cell));
    let filled = lines.cells.iter().filter(|cell| !cell.is_empty()).count();
    let start: usize = text.split_inclusive('\n').take(lines.number() - 1).map(str::len).sum();
    let mut next = lines.clone();
    let is_header = names().count() == filled
        && next.advance()
        && [filled, lines.cells.len()].contains(&next.cells.len())
        && text[start..].lines().next().is_some_and(|line| line.contains(SEPARATORS));
    // Neither a typo in a row of numbers nor a format's own first line is a title.
    let is_title = !is_header
        && (names().count() == filled
            || 2 * names().count() >= filled && names().any(|name| name.len() > 2))
        && !lines.cells[0].eq_ignore_ascii_case("p")
        && !lines.cells[0].starts_with(['{', '[']);

    if is_title {
        text.to_mut().insert(start, '#');
    }
    is_title
}

/// Whether the first line is a single cell above several, where its words could pass for a header.
pub(super) fn is_one_cell(input: &InputFile, text: &str) -> bool {
    let mut lines = Lines::new(input, text, false);
    let mut next_has_marks = || {
        let line = lines.advance().then(|| text.lines().nth(lines.number() - 1))??;
        Some((line.contains(SEPARATORS), lines.cells.len()))
    };
    matches!([next_has_marks(), next_has_marks(), next_has_marks()],
        [Some((false, _)), Some((true, width)), Some((true, next))] if width == next)
}
