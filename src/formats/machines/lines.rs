//! Splits a problem file into lines of cells, and gives errors their line.

use crate::formats::input::InputFile;
use crate::formats::number::{self, ThousandsCheck};
use crate::formats::wording::{or_other_format, quoted};
use crate::machine::{Decimal, Graph};
use crate::{Error, Message, Result, Setting, message};
use std::ops::Range;

/// A spreadsheet's error values, which must not pass for comments.
const SHEET_ERRORS: [&str; 6] = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"];

/// Two units, counted from 0, and a weight.
pub(super) type Triplet = ([u32; 2], f64);

#[derive(Clone)]
pub(super) struct Lines<'a> {
    pub input: &'a InputFile,
    rest: &'a str,
    number: usize,
    /// Whether any line that starts with `c` is a comment, as in DIMACS.
    dimacs: bool,
    semicolons: bool,
    points: ThousandsCheck,
    /// Whether the last comment was a lone `%`, just before this line.
    pub after_percent: bool,
    /// The current line as it is written.
    pub line: &'a str,
    /// The cells of the current line, of which there is at least one.
    pub cells: Vec<&'a str>,
}

impl<'a> Lines<'a> {
    pub fn new(input: &'a InputFile, text: &'a str, dimacs: bool) -> Self {
        Self {
            input,
            rest: text,
            number: 0,
            dimacs,
            semicolons: false,
            points: ThousandsCheck::default(),
            after_percent: false,
            line: "",
            cells: Vec::new(),
        }
    }

    /// Moves to the next line that is neither blank nor a comment, if there is one.
    pub fn advance(&mut self) -> bool {
        self.after_percent = false;
        while let Some(line) = next_line(&mut self.rest) {
            self.number += 1;
            self.split(line);
            match self.cells.first() {
                None => {}
                Some(first) if self.is_comment(first) => self.after_percent = self.cells == ["%"],
                Some(_) => return true,
            }
        }
        false
    }

    /// Moves to the first line, which must exist.
    pub fn start(&mut self) -> Result<()> {
        let empty = "the file is empty, but for blank lines or comments";
        if self.advance() { Ok(()) } else { Err(self.input.error(empty)) }
    }

    fn is_comment(&self, first: &str) -> bool {
        // Besides remarks, a Markdown fence and Excel's `sep=` hold no data.
        first.starts_with(['%', '`'])
            || first.starts_with("sep=")
            || self.dimacs && first.starts_with(['c', 'C'])
    }

    fn split(&mut self, line: &'a str) {
        self.line = line;
        self.cells.clear();
        self.semicolons = false;
        // A fold without early exit is vectorised, and nearly every line is this plain.
        let is_odd = |byte: u8| matches!(byte, b',' | b';' | b'"' | b'#' | 0x80..);
        if !line.bytes().fold(false, |odd, byte| odd | is_odd(byte)) {
            return self.cells.extend(line.split_ascii_whitespace());
        }
        let is_cell = |at: usize| SHEET_ERRORS.iter().any(|error| line[at..].starts_with(error));
        let comment = line.match_indices('#').map(|(at, _)| at).find(|&at| !is_cell(at));
        let line = line[..comment.unwrap_or(line.len())].trim();
        self.semicolons = line.contains(';');
        // Between spaces, a comma inside a number is its decimal point.
        let is_number = |word: &str| number::parse(word.trim_matches('"'), true).is_some();
        let spaced = || {
            line.contains([' ', '\t'])
                && line.split_whitespace().all(|word| is_number(word) && !word.ends_with(','))
                && !line.contains(" ,")
        };
        let mark = match self.semicolons {
            true => Some(';'),
            false => (line.contains(',') && !spaced()).then_some(','),
        };
        let mut quoted = false;
        let cells = line.split(|letter: char| {
            quoted ^= letter == '"';
            !quoted && mark.map_or(letter.is_whitespace(), |mark| letter == mark)
        });
        let cells = cells.map(|cell| cell.trim().trim_matches('"').trim());
        self.cells.extend(cells.filter(|cell| mark.is_some() || !cell.is_empty()));
        // Spreadsheets pad short rows.
        while self.cells.pop_if(|cell| cell.is_empty()).is_some() {}
    }

    /// Whether a later line is a diagonal entry, `i i w`. Only its first two cells are looked at.
    pub fn has_diagonal(&self) -> bool {
        let mut rest = self.rest;
        std::iter::from_fn(|| next_line(&mut rest)).any(|line| {
            let cells =
                line.as_bytes().split(|byte| matches!(byte, b' ' | b'\t' | b',' | b';' | b'"'));
            let mut cells = cells.filter(|cell| !cell.is_empty());
            cells.next().is_some_and(|i| i[0].is_ascii_digit() && cells.next() == Some(i))
        })
    }

    /// The current line's number, from 1.
    pub fn number(&self) -> usize {
        self.number
    }

    pub fn error(&self, message: impl Into<Message>) -> Error {
        self.input.error_at(self.number, message)
    }

    /// The cells from `first` on, if they are exactly so many whole numbers.
    pub fn counts<const COUNT: usize>(&self, first: usize) -> Option<[usize; COUNT]> {
        let counts = self.cells.get(first..)?.iter().map(|cell| whole_number(cell));
        counts.collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// Refuses a header's claim before anything is allocated for it.
    pub fn check_size(&self, units: usize, terms: usize) -> Result<()> {
        Graph::check_size(units, units.saturating_add(terms))
            .map_err(|error| self.error(message!["the header claims too much: ", error]))
    }

    /// The current line as `n m`.
    pub fn header(&self) -> Result<[usize; 2]> {
        let form = "this is not the header `n m`, which counts the nodes and the lines that follow \
                    (a title needs a # before it)";
        let [units, entries] = self.counts(0).ok_or_else(|| self.error(or_other_format(form)))?;
        self.check_size(units, entries).map(|()| [units, entries])
    }

    pub fn weight(&mut self, text: &str) -> Result<f64> {
        if self.semicolons {
            self.points.see(self.number, text);
        }
        number::parse(text, self.semicolons).ok_or_else(|| {
            self.error(format!(
                "the weight {} is not a plain, finite number; correct it",
                quoted(text)
            ))
        })
    }

    /// A weight with all its digits.
    pub fn decimal(&mut self, text: &str) -> Result<Decimal> {
        self.weight(text)?;
        number::exact(text, self.semicolons)
            .ok_or_else(|| self.error(format!("{text} has over 28 digits; scale the numbers down")))
    }

    /// The current line as `i j w`, with the labels as they are written. If it may be `bare`, `i j`
    /// has a weight of 1.
    pub fn labelled(&mut self, labels: &Range<usize>, bare: bool) -> Result<([usize; 2], f64)> {
        self.cells.extend((bare && self.cells.len() == 2).then_some("1"));
        let [i, j, weight] = self.cells[..] else {
            let cause = "expected three numbers, two nodes and a weight; correct the line, put a # \
                         before a remark, or name another format with ";
            return Err(self.error(message![cause, Setting::Format]));
        };
        let label = |text: &str| {
            whole_number(text).filter(|label| labels.contains(label)).ok_or_else(|| {
                let rule = match labels.end {
                    usize::MAX => "labels are whole numbers from 0, so number the nodes".into(),
                    _ if labels.is_empty() => "the header counts none".into(),
                    end => format!("the header numbers them from {} to {}", labels.start, end - 1),
                };
                self.error(format!("{} is not a node: {rule}", quoted(text)))
            })
        };
        Ok(([label(i)?, label(j)?], self.weight(weight)?))
    }

    /// The next `promised` lines as entries. `check` may refuse one.
    pub fn entries(
        &mut self,
        promised: usize,
        labels: Range<usize>,
        bare: bool,
        mut check: impl FnMut(&Self, [usize; 2]) -> Result<()>,
    ) -> Result<Vec<Triplet>> {
        let mut entries = Vec::new();
        while entries.len() < promised {
            // A line of two is the next problem's header, unless the file stops there.
            if !self.advance() || !bare && self.cells.len() == 2 && self.is_before_entry() {
                return Err(self.too_few(promised, entries.len(), "lines"));
            }
            let (ends, weight) = self.labelled(&labels, bare)?;
            check(self, ends)?;
            entries.push((ends.map(|end| (end - labels.start) as u32), weight));
        }
        Ok(entries)
    }

    fn is_before_entry(&self) -> bool {
        let mut ahead = self.clone();
        self.counts::<2>(0).is_some() && ahead.advance() && ahead.cells.len() == 3
    }

    pub fn too_few(&self, promised: usize, found: usize, what: &str) -> Error {
        self.error(too_few(promised, found, what))
    }

    pub fn too_many(&self, promised: usize, what: &str) -> Error {
        self.error(format!(
            "there are more {what} than the {promised} that the header promises; \
             correct the header, or put a # before a remark"
        ))
    }

    /// Refuses any line after those that the header promised.
    pub fn end(&mut self, promised: usize, what: &str) -> Result<()> {
        if self.advance() { Err(self.too_many(promised, what)) } else { Ok(()) }
    }

    /// Refuses weights whose points may have grouped thousands.
    pub fn check_points(self) -> Result<()> {
        match self.points.doubt() {
            Some((line, doubt)) => Err(self.input.error_at(line, format!("the line {doubt}"))),
            None => Ok(()),
        }
    }
}

pub(super) fn too_few(promised: usize, found: usize, what: &str) -> String {
    format!(
        "the header promises {promised} {what}, but only {found} whole ones follow; \
         the file is truncated, or the header is wrong"
    )
}

/// Several times faster than [`str::lines`] on short lines.
fn next_line<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let end = memchr::memchr(b'\n', rest.as_bytes()).map_or(rest.len(), |at| at + 1);
    let line;
    (line, *rest) = rest.split_at(end);
    (end > 0).then(|| line.strip_suffix('\n').unwrap_or(line))
}

/// A whole number of 0 or more, even as `numpy.savetxt` writes it: `1.0e+00`.
pub(super) fn whole_number(text: &str) -> Option<usize> {
    let real = || number::parse(text, false).filter(|real| *real >= 0.0 && real.fract() == 0.0);
    text.parse().ok().or_else(|| Some(real()? as usize))
}

/// Whether a cell is a name, and not even a bad number such as `nan`.
pub(super) fn is_name(cell: &str) -> bool {
    cell.contains(char::is_alphabetic) && cell.parse::<f64>().is_err()
}
