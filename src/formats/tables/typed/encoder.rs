//! Gathers a column's cells, putting each different value into words only once.

use crate::formats::tables::Column;
use crate::{Result, memory};
use std::collections::HashMap;

const BYTES_PER_WORD: f64 = 256.0;

pub(super) struct Encoder {
    /// The place of each value's word, by the value's bytes.
    places: HashMap<Box<[u8]>, u32>,
    pub column: Column,
}

impl Encoder {
    pub fn new() -> Self {
        let column = Column { words: vec![String::new()], ..Column::default() };
        Self { places: HashMap::new(), column }
    }

    /// The place of a value's word. Place 0 is a gap.
    pub fn place(&mut self, value: &[u8], word: impl FnOnce() -> String) -> u32 {
        self.places.get(value).copied().unwrap_or_else(|| {
            let place = self.column.words.len() as u32;
            self.column.words.push(word());
            self.places.insert(value.into(), place);
            place
        })
    }

    pub fn push(&mut self, place: u32) -> Result<()> {
        if self.column.words.len() == self.column.words.capacity() {
            // The words and their map are about to double.
            memory::check_reading(self.column.words.len() as f64 * BYTES_PER_WORD)?;
            self.column.words.reserve(1);
        }
        memory::reserve(&mut self.column.cells, 1)?;
        self.column.cells.push(place);
        Ok(())
    }
}
