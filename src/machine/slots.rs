//! Slots, which terms multiply: a binary unit has one, which is −1 or +1, and a categorical unit
//! has one for each state, which is 1 in that state and otherwise 0. A numeric unit has one,
//! which is its number.
//!
//! Slots are numbered unit after unit, so where all units are binary, slots are units.

use super::{Graph, Unit};
use crate::states::spin;
use crate::{Error, Message, Result, Setting, UNKNOWN, message};
use std::ops::Range;

impl Graph {
    /// Whether every unit is binary, so that slots are units.
    #[inline]
    pub fn is_binary(&self) -> bool {
        self.layout.is_binary()
    }

    /// Whether no unit is [numeric](super::Kind::is_numeric), so that a byte holds each one's state.
    #[inline]
    pub fn is_discrete(&self) -> bool {
        self.layout.numeric.is_none()
    }

    /// Refuses numeric units, for a job that has no meaning with them.
    pub(crate) fn check_discrete(&self, job: impl Into<Message>) -> Result<()> {
        let Some(unit) = self.layout.numeric.map(|unit| &self.units()[unit]) else { return Ok(()) };
        let (name, kind) = (&unit.name, unit.kind());
        let cause = format!(" takes binary, ordered and categorical units, and {name:?} is {kind}");
        Err(Error::invalid(message![job, cause]))
    }

    /// Refuses all but binary units likewise.
    pub(crate) fn check_binary(&self, job: impl Into<Message>) -> Result<()> {
        if let Some(unit) = self.layout.numeric.map(|unit| &self.units()[unit]) {
            let (name, kind) = (&unit.name, unit.kind());
            let cause = format!(" needs units of two states, and {name:?} is {kind}");
            return Err(Error::invalid(message![job, cause]));
        }
        match self.units().iter().find(|unit| unit.is_categorical()) {
            None => Ok(()),
            Some(unit) => Err(Error::invalid(message![
                job,
                format!(" needs units of two states, and {:?} is {}; ", unit.name, unit.kind()),
                "leave such columns out, or give ",
                Setting::Threshold,
            ])),
        }
    }

    /// The number of slots, and so of biases.
    #[inline]
    pub fn slot_count(&self) -> usize {
        self.layout.start(self.units().len()) as usize
    }

    /// A unit's slots.
    #[inline]
    pub fn slots(&self, unit: usize) -> Range<usize> {
        self.layout.start(unit) as usize..self.layout.start(unit + 1) as usize
    }

    /// The number of the unit that a slot belongs to.
    #[inline]
    pub fn unit_of(&self, slot: u32) -> usize {
        self.layout.unit_of(slot)
    }

    /// The state that a categorical unit's slot stands for; nothing for a binary unit's.
    #[inline]
    pub fn state_of(&self, slot: u32) -> Option<u8> {
        let first = self.layout.start(self.unit_of(slot));
        self.layout.is_indicator(slot).then(|| (slot - first) as u8)
    }

    /// The unit's name, with `=` and the state for a categorical unit's slot.
    pub fn slot_name(&self, slot: u32) -> String {
        let Unit { name, spelling, .. } = &self.units()[self.unit_of(slot)];
        self.state_of(slot).map_or(name.clone(), |state| format!("{name}={}", spelling.word(state)))
    }

    /// The slots of some units, in their order.
    pub(crate) fn slots_of(&self, units: &[usize]) -> Vec<usize> {
        units.iter().flat_map(|&unit| self.slots(unit)).collect()
    }

    /// Whether a slot's binary unit is on, or its categorical unit is in its state.
    #[inline]
    pub(crate) fn is_on(&self, slot: u32, state: &[u8]) -> bool {
        state[self.unit_of(slot)] == self.state_of(slot).unwrap_or(1)
    }

    /// A term's feature in one state of all the units.
    #[inline]
    pub fn feature(&self, slots: &[u32], state: &[u8]) -> f64 {
        if self.is_binary() {
            return slots.iter().map(|&unit| spin(state[unit as usize])).product();
        }
        let value = |&slot: &u32| {
            let cell = state[self.unit_of(slot)];
            self.state_of(slot).map_or(spin(cell), |own| f64::from(own == cell))
        };
        slots.iter().map(value).product()
    }

    /// Each slot's value in a row of all the units, and 0 where the unit is [`UNKNOWN`].
    pub(crate) fn known_values(&self, row: &[u8]) -> Vec<f64> {
        if self.is_binary() {
            let value = |&cell: &u8| if cell == UNKNOWN { 0.0 } else { spin(cell) };
            return row.iter().map(value).collect();
        }
        let mut values = vec![0.0; self.slot_count()];
        for (unit, &cell) in row.iter().enumerate().filter(|(_, cell)| **cell != UNKNOWN) {
            let (slot, value) = self.active(unit, cell);
            values[slot] = value;
        }
        values
    }

    /// The one slot of a unit that is not 0 in a state, and its value.
    #[inline]
    pub(crate) fn active(&self, unit: usize, state: u8) -> (usize, f64) {
        match self.slots(unit) {
            slots if slots.len() == 1 => (slots.start, spin(state)),
            slots => (slots.start + usize::from(state), 1.0),
        }
    }

    /// The chance that a slot is 1, from its mean.
    pub(crate) fn chance(&self, slot: usize, mean: f64) -> f64 {
        if self.layout.is_indicator(slot as u32) { mean } else { 0.5 + 0.5 * mean }
    }

    /// A slot's mean, from the chance that it is 1.
    pub(crate) fn mean(&self, slot: usize, chance: f64) -> f64 {
        if self.layout.is_indicator(slot as u32) { chance } else { 2.0 * chance - 1.0 }
    }

    /// The chance that each slot is 1 under the uniform distribution.
    pub(crate) fn even_chances(&self) -> Vec<f64> {
        let of_unit = |unit: &Unit| {
            std::iter::repeat_n(1.0 / unit.state_count().max(2) as f64, unit.slot_count())
        };
        self.units().iter().flat_map(of_unit).collect()
    }
}

/// A unit's state, from the 0 or 1 of each of its slots.
pub(crate) fn state_in(bits: &[u8]) -> u8 {
    match *bits {
        [bit] => bit,
        _ => bits.iter().position(|&bit| bit == 1).unwrap_or(0) as u8,
    }
}

/// `−E` of each state of a unit, up to a constant, given its slots' local fields.
pub(crate) fn state_log_weights(fields: &[f64]) -> Vec<f64> {
    match *fields {
        [field] => vec![-field, field],
        _ => fields.to_vec(),
    }
}

/// Replaces one unit's local fields by its slots' conditional means (tanh, or softmax), and returns
/// its log partition function.
pub(crate) fn conditional_means(fields: &mut [f64]) -> f64 {
    if let [field] = fields {
        let (size, odds) = (field.abs(), (-2.0 * field.abs()).exp());
        *field = ((1.0 - odds) / (1.0 + odds)).copysign(*field);
        return size + odds.ln_1p();
    }
    let top = crate::statistics::largest(fields);
    fields.iter_mut().for_each(|field| *field = (*field - top).exp());
    let sum: f64 = fields.iter().sum();
    fields.iter_mut().for_each(|field| *field /= sum);
    top + sum.ln()
}

/// Samples a unit by inverting its distribution function, from its slots' means and a uniform draw.
pub(crate) fn state_at(means: &[f64], mut draw: f64) -> u8 {
    if let [mean] = means {
        return u8::from(draw < 0.5 + 0.5 * mean);
    }
    let passed = means[..means.len() - 1].iter().filter(|&mean| {
        draw -= mean;
        draw >= 0.0
    });
    passed.count() as u8
}
