//! Finds where the table lies in a text file: its width, and the first line after any titles.

use super::cell::{extent, filled, line_breaks, text_of};
use super::separator::usual_width;
use super::splitter::Separator;
use crate::formats::bounds::TABLE_LINE;
use crate::formats::input::InputFile;
use crate::formats::tables::value::Value;
use crate::formats::tables::{TableReader, quoted};
use crate::{Result, Setting, message};
use csv::ByteRecord;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::io::BufRead;

/// The layout is judged from this many lines, or from fewer if they are long.
const SAMPLE_LINES: usize = 200;
const SAMPLE_BYTES: usize = 1 << 18;
const FEWEST_SAMPLE_LINES: usize = 8;
/// The most lines of the sample, comments and blank lines included.
const MOST_SAMPLE_LINES: usize = 100_000;
/// A title is told from a row by this many of its cells.
const SAMPLE_CELLS: usize = 64;
const COMMAS: Separator = Separator::Mark(b',');

/// What the caller already knows of a text's layout.
#[derive(Clone, Copy)]
pub(in crate::formats::tables) enum LayoutHint {
    Nothing,
    /// If it has one column, its states or numbers, such as `10`, must not be split into digits.
    LongStates,
    /// Commas separate its cells.
    Commas,
    /// Commas separate its cells, and every line is a row, but for any header.
    Everything {
        width: usize,
        header: bool,
    },
}

#[derive(Clone, Debug)]
pub(super) struct TextLayout {
    pub separator: Separator,
    /// The line of the header, or of the first row.
    pub first_line: usize,
    pub width: usize,
    /// The width without empty columns at the right, which a row need not spell out.
    pub least_width: usize,
    /// The first line lacks a cell, as R leaves out the one above its row names.
    pub short_header: bool,
    /// The first line is a comment that holds the names, as `numpy.savetxt` writes them.
    pub commented_header: bool,
    /// Every cell of the first line is quoted, and those below only where they hold a comma.
    pub quoted_header: bool,
    /// Whether there is a header, if that is known.
    pub given_header: Option<bool>,
    /// The last line of any further header rows.
    pub header_end: usize,
    /// Whether [everything](LayoutHint::Everything) is known.
    pub is_exact: bool,
    /// Whether a row of empty cells is a row.
    pub keeps_empty_rows: bool,
    /// Whether the table has one column and is not double-spaced, so that such a row is an empty line.
    pub has_bare_cells: bool,
}

impl TextLayout {
    /// CSV in which every line is a row, but for any header.
    pub fn csv(width: usize, header: bool) -> Self {
        Self {
            first_line: 1,
            given_header: Some(header),
            is_exact: true,
            ..Self::plain(COMMAS, width)
        }
    }

    fn plain(separator: Separator, width: usize) -> Self {
        Self {
            separator,
            first_line: 0,
            width,
            least_width: width,
            short_header: false,
            commented_header: false,
            quoted_header: false,
            given_header: None,
            header_end: 0,
            is_exact: false,
            keeps_empty_rows: false,
            has_bare_cells: false,
        }
    }

    pub fn of(input: &InputFile, known: LayoutHint, reader: &mut TableReader) -> Result<Self> {
        let TableReader { options, machine, notes, .. } = reader;
        if let LayoutHint::Everything { width, header } = known {
            return Ok(Self::csv(width, header));
        }
        let head = head(input)?;
        let separator = match (known, options.delimiter) {
            (LayoutHint::Commas, _) => COMMAS,
            (_, Some(b' ')) => Separator::Spaces,
            (_, Some(mark)) => Separator::Mark(mark),
            _ => match (Separator::of(&head), known) {
                (Separator::Digits(_) | Separator::Signs(_), LayoutHint::LongStates) => COMMAS,
                (found, _) => found,
            },
        };
        let sample = separator.sample(&head).into_iter();
        let (comments, body): (Vec<_>, Vec<_>) =
            sample.partition(|(_, record)| separator.is_comment(record));
        let width = usual_width(body.iter().map(|(_, record)| record.len())).unwrap_or(1);
        let full = body.iter().filter(|(_, record)| record.len() == width);
        let least_width = full.map(|(_, record)| extent(record)).max().unwrap_or(1);
        let mut layout =
            Self { least_width, given_header: options.header, ..Self::plain(separator, width) };
        layout.has_bare_cells = width == 1
            && (body.len() < 3 || body.windows(2).any(|pair| pair[0].0 + 1 == pair[1].0));
        let tens = |(_, record): &(usize, ByteRecord)| record.as_slice().starts_with(b"1");
        let may_be_numbers = body.iter().skip(1).all(tens) && body.iter().any(tens);
        if separator == Separator::Digits(2) && may_be_numbers && machine.is_none() {
            return Err(input.error(message![
                "10 and 11 could be the two states of one column, or rows of two bits; give ",
                message![
                    Setting::Delimiter.with(','),
                    " for the first, or put a comma between the bits"
                ]
            ]));
        }
        let lines = profiles(&body);
        let start = layout.start(&lines);
        let Some(first) = lines.get(start) else { return Ok(layout) };
        layout.first_line = first.number;
        layout.short_header = first.width + 1 == least_width && options.header != Some(false);

        let raw: Vec<&[u8]> = head.split(|&byte| byte == b'\n').collect();
        let raw = |line: &LineProfile| raw.get(line.number - 1).copied().unwrap_or_default();
        let quotes = |line| raw(line).iter().filter(|&&byte| byte == b'"').count();
        let has_needless_quotes = |index: usize| {
            let with_commas = body[index].1.iter().filter(|cell| cell.contains(&b',')).count();
            quotes(&lines[index]) > 2 * with_commas
        };
        layout.quoted_header = quotes(first) == 2 * width
            && (lines.get(start + 1).is_none_or(|next| quotes(next) == 0)
                || has_needless_quotes(start)
                    && !(start + 1..lines.len()).any(has_needless_quotes));
        if start > 0 {
            let (title, line) = (quoted(&text_of(raw(&lines[0]))), first.number);
            notes.push(format!("Left out the text above line {line} as a title: {title}.").into());
        }
        let above = comments.iter().find(|(line, _)| line + 1 == first.number);
        if let Some((line, comment)) =
            above.filter(|_| !first.is_wordy() && options.header != Some(false))
        {
            let names = uncommented(comment, separator);
            let different: HashSet<_> = names.iter().filter_map(filled).collect();
            let has_text = |name: &&[u8]| name.iter().any(u8::is_ascii_alphabetic);
            let worded = different.into_iter().filter(has_text).count();
            if width > 1 && names.len() == width && worded == width {
                (layout.first_line, layout.commented_header) = (*line, true);
                layout.short_header = false;
                notes
                    .push(format!("Took the comment on line {line} as the columns' names.").into());
            }
        }
        Ok(layout)
    }

    /// The index of the first line that is not a title.
    fn start(&self, lines: &[LineProfile]) -> usize {
        let width = self.least_width.min(SAMPLE_CELLS);
        let is_row =
            |line: &LineProfile| line.width >= self.least_width && 2 * line.values >= width;
        let first_row = lines.iter().position(is_row).unwrap_or(lines.len());
        let gap_after = |index: usize| {
            lines
                .get(index + 1)
                .is_some_and(|next| next.number - next.breaks > lines[index].number + 1)
        };
        let could_name = |&index: &usize| {
            let line = &lines[index];
            let least = self.least_width - usize::from(!gap_after(index));
            line.is_wordy()
                && line.width >= least
                && line.extent <= self.width
                && 2 * line.names > width
        };
        // Of equally full lines the first is the header, unless an empty line sets it apart.
        let merit = |&index: &usize| {
            let heads_rows = index + 1 == first_row && first_row < lines.len();
            (lines[index].names, heads_rows && index > 0 && gap_after(index - 1), Reverse(index))
        };
        let is_title = |index: usize| {
            let line = &lines[index];
            let set_apart = (index..first_row).any(gap_after);
            let misshapen = line.width != self.width || 2 * line.filled <= width;
            line.values < line.filled && (line.filled == 1 && width > 1 || set_apart && misshapen)
        };
        let header = (0..first_row).filter(could_name).max_by_key(merit);
        let after_titles = || (0..first_row).find(|&index| !is_title(index)).unwrap_or(first_row);
        header.unwrap_or_else(after_titles).min(lines.len().saturating_sub(1))
    }

    /// Semicolons separate cells where the comma is the decimal point.
    pub fn has_decimal_comma(&self) -> bool {
        self.separator == Separator::Mark(b';')
    }
}

/// The first lines, from which the layout is judged.
pub(super) fn head(input: &InputFile) -> Result<Vec<u8>> {
    let (mut text, mut head, mut lines) = (input.lines(TABLE_LINE)?, Vec::new(), 0);
    let mut all_lines = 0;
    while lines < FEWEST_SAMPLE_LINES || (lines < SAMPLE_LINES && head.len() < SAMPLE_BYTES) {
        let start = head.len();
        if start > TABLE_LINE.bytes || all_lines > MOST_SAMPLE_LINES {
            break;
        }
        all_lines += 1;
        if text.read_until(b'\n', &mut head).map_err(|source| input.failed(source))? == 0 {
            break;
        }
        if head[start..].contains(&0) {
            return Err(input.error_at(
                all_lines,
                "a zero byte shows that this is not UTF-8 text, nor is it a workbook, idx images, \
                 .npy or .npz; save the table as CSV in UTF-8",
            ));
        }
        lines += usize::from(!matches!(head[start..].trim_ascii(), [] | [b'#', b' ', ..]));
    }
    Ok(head)
}

/// A comment's cells without its `#`.
pub(super) fn uncommented(comment: &ByteRecord, separator: Separator) -> ByteRecord {
    let first = comment.get(0).and_then(|cell| cell.trim_ascii().strip_prefix(b"#"));
    let first = first.filter(|cell| !cell.is_empty() || separator != Separator::Spaces);
    first.into_iter().chain(comment.iter().skip(1)).collect()
}

/// The counts by which a line is told to be a title, a header or a row.
struct LineProfile {
    /// The line on which it ends, and the line breaks within its cells.
    number: usize,
    breaks: usize,
    width: usize,
    /// Cells up to the last that holds anything.
    extent: usize,
    /// Cells that hold anything.
    filled: usize,
    /// Cells that look like data: numbers, standard words, and words that other lines have too.
    values: usize,
    /// Different cells, counting an empty corner.
    names: usize,
}

impl LineProfile {
    fn is_wordy(&self) -> bool {
        2 * self.values < self.filled
    }
}

fn profiles(records: &[(usize, ByteRecord)]) -> Vec<LineProfile> {
    fn cells(record: &ByteRecord) -> impl Iterator<Item = &[u8]> {
        record.iter().take(SAMPLE_CELLS).filter_map(filled)
    }
    let mut lines_with: HashMap<&[u8], usize> = HashMap::new();
    for (_, record) in records {
        let different: HashSet<_> = cells(record).collect();
        different.into_iter().for_each(|cell| *lines_with.entry(cell).or_default() += 1);
    }
    let is_value =
        |cell: &&[u8]| !Value::in_locale(&text_of(cell), true).is_prose() || lines_with[cell] > 1;
    let profile = |(number, record): &(usize, ByteRecord)| LineProfile {
        number: *number,
        breaks: line_breaks(record),
        width: record.len(),
        extent: extent(record),
        filled: cells(record).count(),
        values: cells(record).filter(is_value).count(),
        names: cells(record).collect::<HashSet<_>>().len()
            + usize::from(filled(&record[0]).is_none()),
    };
    records.iter().map(profile).collect()
}
