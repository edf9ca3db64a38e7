//! Writes a text table again as CSV, with its gaps filled.

use super::cell::{bare, text_of};
use super::layout::TextLayout;
use super::records::Records;
use crate::formats::formula_guard::guard;
use crate::formats::input::InputFile;
use crate::formats::output::replace;
use crate::formats::tables::matching::UnitSource;
use crate::formats::tables::value::Value;
use crate::machine::Unit;
use crate::{Result, States};
use csv::ByteRecord;
use std::io;
use std::path::Path;

/// Where a unit is in a file, and how its states are written there.
#[derive(Clone, Debug)]
pub(super) struct UnitColumn {
    pub source: UnitSource,
    pub words: Vec<String>,
    /// Its cells are measurements, all of which are replaced by states.
    pub thresholded: bool,
}

/// Where a table's cells lie in its file.
#[derive(Clone, Debug)]
pub(in crate::formats::tables) struct Template {
    pub(super) input: InputFile,
    pub(super) layout: TextLayout,
    pub(super) transpose: bool,
    pub(super) has_header: bool,
    /// The number of columns, up to the last with a name or any text, or that is a unit's.
    pub(super) width: usize,
    pub(super) unit_columns: Vec<UnitColumn>,
}

impl Template {
    pub fn write_filled(&self, path: &Path, units: &[Unit], filled: &States) -> Result<()> {
        replace(path, |out| {
            let mut writer = csv::Writer::from_writer(out);
            let mut held = Vec::new();
            self.for_each_record(units, filled, |record| {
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

    fn for_each_record(
        &self,
        units: &[Unit],
        filled: &States,
        mut visit: impl FnMut(&ByteRecord) -> io::Result<()>,
    ) -> io::Result<()> {
        let changed =
            || io::Error::other(self.input.error("the file has changed since it was read"));
        let mut unit_at = vec![None; self.width];
        for (unit, column) in self.unit_columns.iter().enumerate() {
            match column.source {
                UnitSource::Column(place) | UnitSource::Removed(place) => {
                    unit_at[place] = Some(unit)
                }
                UnitSource::Absent => unit_at.push(Some(unit)),
            }
        }
        let mut records =
            Records::open(&self.input, &self.layout, self.transpose).map_err(io::Error::other)?;
        let (mut old, mut new) = (ByteRecord::new(), ByteRecord::new());
        let header = self.has_header.then_some(None);
        for states in header.into_iter().chain(filled.rows().map(Some)) {
            records.next(&mut old).map_err(io::Error::other)?.ok_or_else(changed)?;
            new.clear();
            for (place, &unit) in unit_at.iter().enumerate() {
                let cell = old.get(place).filter(|_| place < self.width);
                let text = match (unit, states) {
                    (Some(unit), None) if cell.is_none() => units[unit].name.as_bytes(),
                    (Some(unit), Some(states)) if self.unit_columns[unit].takes_state(cell) => {
                        self.unit_columns[unit].words[usize::from(states[unit])].as_bytes()
                    }
                    _ => bare(cell.unwrap_or_default()),
                };
                new.push_field(&guard(text));
            }
            visit(&new)?;
        }
        match records.next(&mut old).map_err(io::Error::other)? {
            None => Ok(()),
            Some(_) => Err(changed()),
        }
    }
}

impl UnitColumn {
    fn takes_state(&self, cell: Option<&[u8]>) -> bool {
        let is_gap = |cell: &[u8]| {
            self.words.iter().all(|word| word.as_bytes() != cell)
                && Value::of(&text_of(cell)) == Value::Missing
        };
        self.thresholded || matches!(self.source, UnitSource::Removed(_)) || cell.is_none_or(is_gap)
    }
}
