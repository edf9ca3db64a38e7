//! Finds where each unit's numbers are cut, by the options and by the machine's fit.

use super::TableReader;
use super::value::Distinct;
use crate::machine::{Spelling, Unit};
use itertools::Itertools;

/// A unit's threshold.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Cut {
    /// Numbers are on at this value and above.
    pub on: f64,
    /// Whether it is from the options, and not from the machine's fit.
    pub is_given: bool,
    /// Whether it is for this column alone.
    pub is_named: bool,
}

impl Cut {
    /// The state of a number, or of a word such as `>=2`.
    pub fn state_of(self, seen: &Distinct) -> Option<u8> {
        match seen.value.number() {
            Some(number) => Some(u8::from(number >= self.on)),
            None => Spelling::cut(self.on).state_of(&seen.text),
        }
    }

    /// Whether the values are for cutting. Words such as `yes` and `no` are left alone.
    pub fn applies_to(self, values: &[Distinct]) -> bool {
        self.is_given && self.is_named
            || values.iter().any(|seen| !seen.value.is_word())
            || values.iter().all(|seen| self.state_of(seen).is_some())
    }

    /// Whether 0 or −1 is off and 1 is on, so that states pass through it.
    pub fn keeps_states(self) -> bool {
        0.0 < self.on && self.on <= 1.0
    }
}

/// Whether a unit's states are written as plain numbers, which could pass for measurements.
pub(super) fn has_plain_states(unit: &Unit) -> bool {
    [Spelling::bits(), Spelling::spins()].contains(&unit.spelling)
}

/// Whether a plain threshold of their fit was for each unit. Named ones say so in their spelling.
pub(super) fn were_cut(units: &[Unit]) -> Vec<bool> {
    let spelled = units.iter().map(|unit| unit.spelling.threshold().is_some()).collect_vec();
    if spelled.contains(&true) { spelled } else { units.iter().map(has_plain_states).collect() }
}

/// Each unit's threshold, unless one is given for its own column.
pub(super) fn cuts(units: &[Unit], reader: &TableReader) -> Vec<Option<Cut>> {
    let given = reader.options.threshold.map(|on| Cut { on, is_given: true, is_named: false });
    let Some(fit) = reader.remembered() else { return vec![given; units.len()] };
    let cut = |(unit, was_cut): (&Unit, bool)| match (fit.thresholds.get(&unit.name), fit.threshold)
    {
        (Some(&on), _) => Some(Cut { on, is_given: false, is_named: true }),
        (None, Some(on)) => {
            given.or(Some(Cut { on, is_given: false, is_named: false })).filter(|_| was_cut)
        }
        (None, None) => given,
    };
    units.iter().zip(were_cut(units)).map(cut).collect()
}
