//! Rewrites rows that were printed as lists, such as `[[0, 1], [1, 0]]` or `[0 1]`, as CSV.

use super::cell::push_line;
use crate::Result;
use crate::formats::bounds::TABLE_LINE;
use crate::formats::input::InputFile;
use crate::formats::tables::{check_width, quoted};
use std::io::BufRead;

/// The lists start within so many lines, below any header or title.
const MOST_LINES_ABOVE: usize = 8;
/// Brackets within brackets, counting those of `array(`.
const DEEPEST: usize = 4;
const WRAPPERS: [&str; 4] = ["array(", "np.array(", "tensor(", "matrix("];
const ELIDED: &str = "printing left cells out here; save the array with numpy.save";
const WORDS: [&str; 7] = ["True", "False", "true", "false", "None", "null", "nan"];

/// The file as CSV with each row on its old line where it can be, if it is made of lists.
pub(super) fn as_csv(input: &InputFile) -> Result<Option<InputFile>> {
    let mut rows = ListParser::default();
    for (line, number) in input.lines(TABLE_LINE)?.split(b'\n').zip(1..) {
        let line = line.map_err(|source| input.failed(source))?;
        let line = String::from_utf8_lossy(&line);
        if rows.started || starts_list(&line) {
            let first = !std::mem::replace(&mut rows.started, true);
            match rows.scan(&line, number) {
                Ok(()) => {}
                Err(_) if first && !line.contains("...") => return Ok(None),
                Err(cause) => return Err(input.error_at(number, cause)),
            }
        } else if number > MOST_LINES_ABOVE {
            return Ok(None);
        } else {
            rows.csv.extend(line.bytes().chain([b'\n']));
            rows.lines += 1;
        }
    }
    if !rows.open.is_empty() {
        return Err(input.error("a list is never closed; check that the file is not truncated"));
    }
    Ok(rows.started.then(|| input.rewritten(rows.csv)))
}

/// The text from the bracket on, if it starts like `array(`.
fn unwrapped(text: &str) -> &str {
    let wrapper = WRAPPERS.iter().find(|wrapper| text.starts_with(**wrapper));
    wrapper.map_or(text, |wrapper| &text[wrapper.len() - 1..])
}

/// Whether a line opens a list of cells, and is not a name such as `(kg)` or `[a]`.
fn starts_list(line: &str) -> bool {
    let line = unwrapped(line.trim());
    let inner =
        unwrapped(line.trim_start_matches(['[', '(', ' '])).trim_start_matches(['[', '(', ' ']);
    let is_cell = inner.starts_with(|sign: char| sign.is_ascii_digit() || "+-.'\"".contains(sign))
        || WORDS.iter().any(|word| inner.starts_with(word));
    line.starts_with(['[', '(']) && (inner.is_empty() || is_cell && inner.contains([',', ' ']))
}

#[derive(Default)]
struct ListParser {
    started: bool,
    csv: Vec<u8>,
    /// The lines of `csv`.
    lines: usize,
    /// The bracket that will close each open list.
    open: Vec<char>,
    /// The cells of the innermost open list.
    cells: Vec<String>,
}

impl ListParser {
    fn scan(&mut self, line: &str, number: usize) -> std::result::Result<(), String> {
        let mut rest = line;
        loop {
            let is_gap = |sign: char| sign.is_whitespace() || sign == ',';
            rest = unwrapped(rest.trim_start_matches(is_gap));
            let may_nest = self.cells.is_empty() && self.open.len() < DEEPEST;
            let length = match rest.chars().next() {
                None | Some('#') => return Ok(()),
                Some(bracket @ ('[' | '(')) if may_nest => {
                    self.open.push(if bracket == '[' { ']' } else { ')' });
                    1
                }
                Some(bracket @ (']' | ')')) if self.open.last() == Some(&bracket) => {
                    self.open.pop();
                    self.end_row(number);
                    1
                }
                Some(quote @ ('\'' | '"')) if !self.open.is_empty() => {
                    let (cell, _) = rest[1..].split_once(quote).ok_or("a quote is never closed")?;
                    self.cells.push(cell.into());
                    cell.len() + 2
                }
                Some(_) => {
                    let ends = |sign: char| is_gap(sign) || "[]()".contains(sign);
                    let word = rest.split(ends).next().unwrap_or_default();
                    match word {
                        "..." => return Err(ELIDED.into()),
                        _ if word.is_empty() || self.open.is_empty() => {
                            let cause = " does not fit in a list of rows; correct it";
                            return Err(quoted(rest) + cause);
                        }
                        _ if word.starts_with("dtype=") => {}
                        "None" => self.cells.push("NA".into()),
                        _ => self.cells.push(word.into()),
                    }
                    word.len()
                }
            };
            rest = &rest[length..];
            check_width(self.cells.len()).map_err(|error| error.to_string())?;
        }
    }

    fn end_row(&mut self, number: usize) {
        if !self.cells.is_empty() {
            self.csv.extend(std::iter::repeat_n(b'\n', number.saturating_sub(self.lines + 1)));
            push_line(&mut self.csv, self.cells.iter().map(String::as_str));
            self.lines = number.max(self.lines + 1);
            self.cells.clear();
        }
    }
}
