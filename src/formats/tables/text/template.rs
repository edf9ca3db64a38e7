//! Writes a text table again as CSV, with its gaps filled.

use super::cell::bare;
use super::layout::TextLayout;
use super::records::Records;
use crate::formats::formula_guard::guard;
use crate::formats::input::InputFile;
use crate::formats::number::DecimalMark;
use crate::formats::output::replace;
use crate::formats::tables::IMPUTATION_COLUMNS;
use crate::formats::tables::matching::UnitSource;
use crate::{Result, States, Table, UNKNOWN};
use csv::ByteRecord;
use std::io;
use std::path::Path;

/// Where a table's cells lie in its file.
#[derive(Clone, Debug)]
pub(in crate::formats::tables) struct Template {
    pub(super) input: InputFile,
    pub(super) layout: TextLayout,
    pub(super) transpose: bool,
    pub(super) has_header: bool,
    /// The number of columns, up to the last with a name or any text, or that is a unit's.
    pub(super) width: usize,
    pub(super) sources: Vec<UnitSource>,
    /// How each unit's states are written in its column.
    pub(super) words: Vec<Vec<String>>,
    /// That of the numeric units' columns.
    pub(super) decimal_mark: DecimalMark,
}

impl Template {
    pub fn write_filled(&self, path: &Path, table: &Table, filled: &States) -> Result<()> {
        replace(path, |out| {
            let mut writer = csv::Writer::from_writer(out);
            let mut held = Vec::new();
            self.for_each_record(table, self.has_header, (filled, 0), |record| {
                match self.transpose {
                    true => held.push(record.clone()),
                    false => writer.write_byte_record(record)?,
                }
                Ok(())
            })?;
            for line in 0..held.first().map_or(0, ByteRecord::len) {
                writer.write_record(held.iter().map(|record| &record[line]))?;
            }
            writer.flush()
        })
    }

    /// Writes a line for each row of each copy, even if the file is transposed.
    pub fn write_imputations(&self, path: &Path, table: &Table, copies: &States) -> Result<()> {
        let rows = table.rows().len();
        replace(path, |out| {
            let mut writer = csv::Writer::from_writer(out);
            for copy in 0..copies.len() / rows {
                let mut row = usize::from(copy > 0);
                self.for_each_record(table, copy == 0, (copies, copy * rows), |record| {
                    let numbers = [copy + 1, row].map(|number| number.to_string());
                    let first =
                        if row == 0 { IMPUTATION_COLUMNS } else { [&*numbers[0], &*numbers[1]] };
                    row += 1;
                    Ok(writer.write_record(first.map(str::as_bytes).into_iter().chain(record))?)
                })?;
            }
            writer.flush()
        })
    }

    /// Visits the header if it is wanted, and then each row, with the table's gaps from the rows of
    /// `filled` that start at `first`.
    fn for_each_record(
        &self,
        table: &Table,
        with_header: bool,
        (filled, first): (&States, usize),
        mut visit: impl FnMut(&ByteRecord) -> io::Result<()>,
    ) -> io::Result<()> {
        let changed =
            || io::Error::other(self.input.error("the file has changed since it was read"));
        let mut unit_at = vec![None; self.width];
        for (unit, source) in self.sources.iter().enumerate() {
            match source.place() {
                Some(place) => unit_at[place] = Some(unit),
                None => unit_at.push(Some(unit)),
            }
        }
        let mut records =
            Records::open(&self.input, &self.layout, self.transpose).map_err(io::Error::other)?;
        let mut next = |record: &mut ByteRecord| records.next(record).map_err(io::Error::other);
        let (mut old, mut new) = (ByteRecord::new(), ByteRecord::new());
        if self.has_header {
            next(&mut old)?.ok_or_else(changed)?;
        }
        if with_header {
            for (place, &unit) in unit_at.iter().enumerate() {
                let name =
                    unit.map_or((place + 1).to_string(), |unit| table.columns()[unit].name.clone());
                new.push_field(&guard(
                    old.get(place).filter(|_| place < self.width).map_or(name.as_bytes(), bare),
                ));
            }
            visit(&new)?;
        }
        for (known, row) in table.rows().rows().zip(first..) {
            next(&mut old)?.ok_or_else(changed)?;
            new.clear();
            for (place, &unit) in unit_at.iter().enumerate() {
                let digits;
                let text = match unit.filter(|&unit| known[unit] == UNKNOWN) {
                    Some(unit) if table.columns()[unit].kind().is_numeric() => {
                        digits = self.decimal_mark.write(filled.number(row, unit));
                        digits.as_bytes()
                    }
                    Some(unit) => self.words[unit][usize::from(filled.row(row)[unit])].as_bytes(),
                    None => bare(old.get(place).unwrap_or_default()),
                };
                new.push_field(&guard(text));
            }
            visit(&new)?;
        }
        next(&mut old)?.map_or(Ok(()), |_| Err(changed()))
    }
}
