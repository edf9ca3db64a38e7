//! The numbering of slots: unit after unit.

use super::{Kind, Unit};

/// Which slots belong to which unit. Both lists are empty where all units are binary.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(super) struct SlotLayout {
    /// Each unit's first slot, and last the number of slots.
    starts: Vec<u32>,
    owners: Vec<u32>,
    /// The first numeric unit.
    pub numeric: Option<usize>,
}

impl SlotLayout {
    pub fn new(units: &[Unit]) -> Self {
        let mut layout = Self::default();
        if units.iter().any(|unit| unit.kind() != Kind::Binary) {
            layout.numeric = units.iter().position(|unit| unit.kind().is_numeric());
            for (number, unit) in (0..).zip(units) {
                layout.starts.push(layout.owners.len() as u32);
                layout.owners.extend(std::iter::repeat_n(number, unit.slot_count()));
            }
            layout.starts.push(layout.owners.len() as u32);
        }
        layout
    }

    #[inline]
    pub fn is_binary(&self) -> bool {
        self.starts.is_empty()
    }

    /// The first slot of a unit or, one past the last unit, the number of slots.
    #[inline]
    pub fn start(&self, unit: usize) -> u32 {
        self.starts.get(unit).copied().unwrap_or(unit as u32)
    }

    #[inline]
    pub fn unit_of(&self, slot: u32) -> usize {
        self.owners.get(slot as usize).copied().unwrap_or(slot) as usize
    }

    #[inline]
    pub fn is_indicator(&self, slot: u32) -> bool {
        let unit = self.unit_of(slot);
        self.start(unit + 1) - self.start(unit) > 1
    }
}
