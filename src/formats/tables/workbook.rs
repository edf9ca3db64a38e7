//! Turns a sheet of an Excel workbook into CSV, line for row, so that it is read as text is.

use super::text::push_line;
use super::{append_cells, counted, listed, quoted};
use crate::formats::bounds::FREELY_UNPACKED;
use crate::formats::input::{InputFile, Seekable};
use crate::{Error, Message, Result, Setting, message};
use calamine::{Data, Reader, SheetType, SheetVisible, Xls, XlsOptions, Xlsx};
use itertools::Itertools;
use std::fmt::{Display, Write};
use std::io::{self, BufReader, Read};
use zip::ZipArchive;

/// The start of an `.xls` file, and of a workbook that has a password.
const COMPOUND_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0";
/// The most cells from a sheet's first value to its last, without empty rows: all that `.xls` has.
const MOST_CELLS: usize = 1 << 24;
/// The most text in a sheet's cells.
const MOST_TEXT: usize = 1 << 28;
/// The highest compression ratio of a workbook larger than [`FREELY_UNPACKED`].
const HIGHEST_RATIO: u64 = 100;

pub(super) fn is_at(input: &InputFile) -> Result<bool> {
    if !input.magic().starts_with(b"PK\x03\x04") {
        return Ok(input.magic().starts_with(COMPOUND_MAGIC));
    }
    let Ok(zip) = ZipArchive::new(input.seekable()?) else { return Ok(false) };
    let has = |name| zip.index_for_name(name).is_some();
    if has("content.xml") || has("xl/workbook.bin") {
        return Err(input.error("this kind of workbook is not read; save it as .xlsx or CSV"));
    }
    Ok(has("[Content_Types].xml"))
}

/// The `wanted` sheet, or else the visible one with the most values.
pub(super) fn as_csv(
    input: &InputFile,
    wanted: Option<&str>,
    notes: &mut Vec<Message>,
) -> Result<InputFile> {
    let mut book = Book::open(input)?;
    let all = book.sheets();
    let candidates: Vec<&String> = match wanted {
        Some(wanted) => vec![sheet_named(&all, wanted)?],
        None => all.iter().filter(|(_, shown)| *shown).map(|(name, _)| name).collect(),
    };
    let (mut best, mut filled) = (None::<(&String, Sheet)>, Vec::new());
    for name in candidates {
        let sheet = book.read(name)?;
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
            let mut options = XlsOptions::default();
            options.max_cells = MOST_CELLS;
            let book = Xls::new_with_options(input.seekable()?, options).map_err(unreadable)?;
            return Ok(Self::Old(book.into()));
        }
        check_unpacked_size(input)?;
        Ok(Self::New(Xlsx::new(BufReader::new(input.seekable()?)).map_err(unreadable)?.into()))
    }

    /// The name of each sheet of cells, and whether it is shown.
    fn sheets(&self) -> Vec<(String, bool)> {
        let sheets = match self {
            Self::Old(book) => book.sheets_metadata(),
            Self::New(book) => book.sheets_metadata(),
        };
        let sheets = sheets.iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
        sheets.map(|sheet| (sheet.name.clone(), sheet.visible == SheetVisible::Visible)).collect()
    }

    fn read(&mut self, name: &str) -> Result<Sheet> {
        let mut sheet = Sheet::default();
        match self {
            Self::Old(book) => {
                let range = book.worksheet_range(name).map_err(unreadable)?;
                let (top, left) = range.start().unwrap_or_default();
                for (row, column, value) in range.used_cells() {
                    sheet.add((top + row as u32, left + column as u32), value)?;
                }
            }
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
fn check_unpacked_size(input: &InputFile) -> Result<()> {
    let mut zip = ZipArchive::new(input.seekable()?).map_err(unreadable)?;
    let mut room = FREELY_UNPACKED.max(HIGHEST_RATIO * zip.central_directory_start());
    for index in 0..zip.len() {
        let mut part = zip.by_index(index).map_err(unreadable)?.take(room);
        room -= io::copy(&mut part, &mut io::sink()).map_err(unreadable)?;
        if room == 0 {
            return Err(Error::invalid(format!(
                "the workbook unpacks to over {HIGHEST_RATIO} times its size; save the sheet as CSV"
            )));
        }
    }
    Ok(())
}

/// The cells that hold anything.
#[derive(Default)]
struct Sheet {
    /// The row and column of each, and where its text starts and ends.
    cells: Vec<[u32; 4]>,
    text: String,
}

impl Sheet {
    fn add(&mut self, (row, column): (u32, u32), value: &Data) -> Result<()> {
        let start = self.text.len();
        let written = match value {
            Data::Bool(true) => self.text.write_str("TRUE"),
            Data::Bool(false) => self.text.write_str("FALSE"),
            Data::Error(_) => self.text.write_str("#N/A"),
            value => write!(self.text, "{value}"),
        };
        if written.is_ok() && !self.text[start..].trim().is_empty() {
            self.cells.push([row, column, start as u32, self.text.len() as u32]);
        }
        if self.cells.len() > MOST_CELLS || self.text.len() > MOST_TEXT {
            return Err(Error::invalid("a sheet holds too much to be read; save it as CSV"));
        }
        Ok(())
    }

    fn into_csv(mut self) -> Result<Vec<u8>> {
        self.cells.sort_unstable();
        let columns = self.cells.iter().map(|&[_, column, ..]| column as usize);
        let (left, right) = columns.minmax().into_option().unwrap_or_default();
        let rows = self.cells.chunk_by(|a, b| a[0] == b[0]);
        let (height, width) = (rows.clone().count(), right - left + 1);
        if height.saturating_mul(width) > MOST_CELLS {
            return Err(Error::invalid(format!(
                "the sheet's values spread over {} and {}, which is more than {MOST_CELLS} cells; \
                 clear any stray ones, or save it as CSV",
                counted(height, "row"),
                counted(width, "column")
            )));
        }
        let (mut csv, mut next_row, mut texts) = (Vec::new(), 0, vec![""; width]);
        for cells in rows {
            let row = cells[0][0] as usize;
            append_cells(&mut csv, std::iter::repeat_n(b'\n', row - next_row))?;
            texts.fill("");
            for &[_, column, start, end] in cells {
                texts[column as usize - left] = &self.text[start as usize..end as usize];
            }
            push_line(&mut csv, texts.iter().copied());
            next_row = row + 1;
        }
        Ok(csv)
    }
}
