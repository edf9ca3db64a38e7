//! Turns a sheet of an Excel or OpenDocument workbook into CSV, line for row, so that it is read as text is.

mod repeats;

use super::text::push_line;
use super::{append_cells, counted, iso_date, listed, quoted};
use crate::formats::bounds::FREELY_UNPACKED;
use crate::formats::contain::contained;
use crate::formats::input::{InputFile, Seekable};
use crate::{Error, Message, Result, Setting, memory, message};
use calamine::{
    Data, ExcelDateTime, Ods, Range, Reader, SheetType, SheetVisible, Xls, XlsOptions, Xlsx,
};
use itertools::Itertools;
use std::fmt::{Display, Write};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use zip::ZipArchive;

/// The start of an `.xls` file, and of a workbook that has a password.
const COMPOUND_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0";
const ODS_CONTENT: &str = "content.xml";
/// The most cells from a sheet's first value to its last: all that `.xls` has.
const MOST_CELLS: usize = 1 << 24;
/// The most text in a sheet's cells.
const MOST_TEXT: usize = 1 << 28;
/// The most bytes that Excel lets a cell hold.
const LONGEST_CELL: usize = 1 << 17;
/// How many times its size an `.xls` file may take in memory: 6 bytes can become two cells of 40.
const XLS_GROWTH: f64 = 16.0;
/// The highest compression ratio of a workbook larger than [`FREELY_UNPACKED`].
const HIGHEST_RATIO: u64 = 100;

/// `parts` are the names in the file, if it is a zip archive.
pub(super) fn is_at(input: &InputFile, parts: &[String]) -> bool {
    input.magic().starts_with(COMPOUND_MAGIC)
        || parts.iter().any(|part| part == "[Content_Types].xml" || part == ODS_CONTENT)
}

/// The `wanted` sheet, or else the visible one with the most values.
pub(super) fn as_csv(
    input: &InputFile,
    wanted: Option<&str>,
    notes: &mut Vec<Message>,
) -> Result<InputFile> {
    let mut book = contained("workbook", || Book::open(input))?;
    let all = book.sheets();
    let candidates: Vec<&String> = match wanted {
        Some(wanted) => vec![sheet_named(&all, wanted)?],
        None => all.iter().filter(|(_, shown)| *shown).map(|(name, _)| name).collect(),
    };
    let (mut best, mut filled) = (None::<(&String, Sheet)>, Vec::new());
    for name in candidates {
        let sheet = contained("workbook", || book.read(name))?;
        filled.extend((!sheet.cells.is_empty()).then_some(name));
        if sheet.cells.len() > best.as_ref().map_or(0, |(_, best)| best.cells.len()) {
            best = Some((name, sheet));
        }
    }
    let (name, sheet) = best.ok_or_else(|| {
        let cause = "no cell has a value; name a sheet with ";
        let remedy = ", or save the workbook again so that its formulas have results";
        Error::invalid(message![cause, Setting::Sheet, remedy])
    })?;
    if filled.len() > 1 {
        let others = listed(filled.into_iter().filter(|&other| other != name));
        let read = format!("Read the fullest sheet, {}, and not {others}; ", quoted(name));
        notes.push(message![read, Setting::Sheet, " chooses another."]);
    }
    Ok(input.rewritten(sheet.into_csv()?))
}

/// By its name in any letter case, or by its number from 1.
fn sheet_named<'a>(all: &'a [(String, bool)], wanted: &str) -> Result<&'a String> {
    let names = || all.iter().map(|(name, _)| name);
    let numbered = || names().nth(wanted.parse::<usize>().ok()?.checked_sub(1)?);
    let named = names().find(|name| name.trim().to_lowercase() == wanted.trim().to_lowercase());
    named.or_else(numbered).ok_or_else(|| {
        let (wanted, names) = (quoted(wanted), listed(names()));
        let cause = format!(" names {wanted}, which is not a sheet; they are {names}");
        Error::invalid(message![Setting::Sheet, cause])
    })
}

enum Book {
    Old(Box<Xls<Box<dyn Seekable>>>),
    New(Box<Xlsx<BufReader<Box<dyn Seekable>>>>),
    Open(Box<Ods<Box<dyn Seekable>>>),
}

fn unreadable(cause: impl Display) -> Error {
    Error::invalid(format!(
        "the workbook cannot be read ({}); save it again without a password, as .xlsx or CSV",
        quoted(&cause.to_string())
    ))
}

impl Book {
    fn open(input: &InputFile) -> Result<Self> {
        if input.magic().starts_with(COMPOUND_MAGIC) {
            let size = input.seekable()?.seek(SeekFrom::End(0));
            memory::check_reading(
                XLS_GROWTH * size.map_err(|source| input.failed(source))? as f64,
            )?;
            let mut options = XlsOptions::default();
            options.max_cells = MOST_CELLS;
            let book = Xls::new_with_options(input.seekable()?, options).map_err(unreadable)?;
            return Ok(Self::Old(book.into()));
        }
        let mut zip = ZipArchive::new(input.seekable()?).map_err(unreadable)?;
        check_unpacked_size(&mut zip)?;
        if let Ok(content) = zip.by_name(ODS_CONTENT) {
            repeats::check(BufReader::new(content))?;
            return Ok(Self::Open(Ods::new(input.seekable()?).map_err(unreadable)?.into()));
        }
        Ok(Self::New(Xlsx::new(BufReader::new(input.seekable()?)).map_err(unreadable)?.into()))
    }

    /// The name of each sheet of cells, and whether it is shown.
    fn sheets(&self) -> Vec<(String, bool)> {
        let sheets = match self {
            Self::Old(book) => book.sheets_metadata(),
            Self::New(book) => book.sheets_metadata(),
            Self::Open(book) => book.sheets_metadata(),
        };
        let sheets = sheets.iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
        sheets.map(|sheet| (sheet.name.clone(), sheet.visible == SheetVisible::Visible)).collect()
    }

    fn read(&mut self, name: &str) -> Result<Sheet> {
        let mut sheet = Sheet::default();
        match self {
            Self::Old(book) => sheet.add_all(&book.worksheet_range(name).map_err(unreadable)?)?,
            Self::Open(book) => sheet.add_all(&book.worksheet_range(name).map_err(unreadable)?)?,
            // Cell by cell, since a range would hold every empty one too.
            Self::New(book) => {
                let mut cells = book.worksheet_cells_reader(name).map_err(unreadable)?;
                while let Some(cell) = cells.next_cell().map_err(unreadable)? {
                    sheet.add(cell.get_position(), &cell.get_value().clone().into())?;
                }
            }
        }
        Ok(sheet)
    }
}

/// Guards against a zip bomb by unpacking every part, since the declared sizes may be false.
fn check_unpacked_size(zip: &mut ZipArchive<Box<dyn Seekable>>) -> Result<()> {
    let mut room = FREELY_UNPACKED.max(HIGHEST_RATIO * zip.central_directory_start());
    for index in 0..zip.len() {
        let mut part = zip.by_index(index).map_err(unreadable)?.take(room);
        let size = io::copy(&mut part, &mut io::sink()).map_err(unreadable)?;
        room -= size;
        if part.get_ref().name().is_ok_and(|name| name.ends_with("sharedStrings.xml")) {
            memory::check_reading(4.0 * size as f64)?;
        }
        if room == 0 {
            return Err(Error::invalid(format!(
                "the workbook unpacks to over {HIGHEST_RATIO} times its size; save the sheet as CSV"
            )));
        }
    }
    Ok(())
}

fn too_full() -> Error {
    Error::invalid("a sheet holds too much to be read; clear any stray cells, or save it as CSV")
}

/// Excel stores a date as a count of days, and a time of day or a duration as a fraction of one.
fn date_or_time(moment: &ExcelDateTime) -> String {
    if moment.is_duration() || moment.as_f64() < 1.0 {
        let seconds = (moment.as_f64() * 86_400.0).round() as i64;
        let (sign, seconds) = (if seconds < 0 { "-" } else { "" }, seconds.unsigned_abs());
        return format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let time = format!("{hour:02}:{minute:02}:{second:02}.{milli:03}");
    iso_date(&format!("{year:04}-{month:02}-{day:02} {}", time.trim_end_matches(".000")))
}

/// The cells that hold anything.
#[derive(Default)]
struct Sheet {
    /// The row and column of each, and where its text starts and ends.
    cells: Vec<[u32; 4]>,
    text: String,
}

impl Sheet {
    fn add_all(&mut self, range: &Range<Data>) -> Result<()> {
        let (top, left) = range.start().unwrap_or_default();
        range.used_cells().try_for_each(|(row, column, value)| {
            self.add((top + row as u32, left + column as u32), value)
        })
    }

    fn add(&mut self, (row, column): (u32, u32), value: &Data) -> Result<()> {
        if self.text.capacity() - self.text.len() < LONGEST_CELL {
            memory::check_reading(2.0 * self.text.capacity() as f64)?;
            self.text.reserve(LONGEST_CELL);
        }
        memory::reserve(&mut self.cells, 1)?;
        let start = self.text.len();
        let written = match value {
            Data::Bool(true) => self.text.write_str("TRUE"),
            Data::Bool(false) => self.text.write_str("FALSE"),
            Data::Error(_) => self.text.write_str("#N/A"),
            Data::DateTime(moment) => self.text.write_str(&date_or_time(moment)),
            Data::DateTimeIso(moment) => self.text.write_str(&iso_date(moment)),
            value => write!(self.text, "{value}"),
        };
        if written.is_ok() && !self.text[start..].trim().is_empty() {
            self.cells.push([row, column, start as u32, self.text.len() as u32]);
        }
        if self.cells.len() > MOST_CELLS || self.text.len() > MOST_TEXT {
            return Err(too_full());
        }
        Ok(())
    }

    fn into_csv(mut self) -> Result<Vec<u8>> {
        self.cells.sort_unstable();
        let columns = self.cells.iter().map(|&[_, column, ..]| column as usize);
        let (left, right) = columns.minmax().into_option().unwrap_or_default();
        let rows = self.cells.chunk_by(|a, b| a[0] == b[0]);
        let numbers = self.cells.iter().map(|&[row, ..]| row as usize);
        let (top, bottom) = numbers.minmax().into_option().unwrap_or_default();
        let (height, width) = (bottom - top + 1, right - left + 1);
        if height.saturating_mul(width) > MOST_CELLS {
            return Err(Error::invalid(format!(
                "the sheet's values spread over {} and {}, which is more than {MOST_CELLS} cells; \
                 clear any stray ones, or save it as CSV",
                counted(height, "row"),
                counted(width, "column")
            )));
        }
        // Each cell has a comma, and the CSV doubles as it grows.
        memory::check_reading(2.0 * (self.text.len() + height * width) as f64)?;
        let (mut csv, mut next_row, mut texts) = (Vec::new(), top, vec![""; width]);
        append_cells(&mut csv, std::iter::repeat_n(b'\n', top))?;
        for cells in rows {
            let row = cells[0][0] as usize;
            texts.fill("");
            (next_row..row).for_each(|_| push_line(&mut csv, texts.iter().copied()));
            for &[_, column, start, end] in cells {
                texts[column as usize - left] = &self.text[start as usize..end as usize];
            }
            push_line(&mut csv, texts.iter().copied());
            next_row = row + 1;
        }
        Ok(csv)
    }
}
