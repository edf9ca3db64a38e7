//! Real columns are learned in their standard deviations, from their means. So no choice of units
//! changes a fit, or takes its numbers out of single precision.

use super::Settings;
use crate::machine::{Kind, Unit};
use crate::{Error, Machine, Result, Setting, Table, message};
use std::borrow::Cow;

/// The real columns, each with its mean and standard deviation.
#[derive(Clone, Default)]
pub(super) struct Standardisation(Vec<(usize, [f64; 2])>);

/// A numeric column's mean and standard deviation, if it can be learned.
pub(super) fn checked_moments(unit: &Unit, [mean, deviation]: [f64; 2]) -> Result<[f64; 2]> {
    let (name, kind) = (&unit.name, unit.kind());
    Err(Error::invalid(if kind != Kind::Real {
        message![format!("only hidden units can be learned as {kind}; make column {name:?} real")]
    } else if deviation <= 1e-15 * mean.abs() {
        let cause = format!("real column {name:?} is constant, so it has no variance; give ");
        message![cause, Setting::Drop.with(name)]
    } else if !(1e-100..1e100).contains(&deviation) {
        message![format!("real column {name:?} has a deviation of {deviation:e}; change its unit")]
    } else {
        return Ok([mean, deviation]);
    }))
}

impl Standardisation {
    pub fn of(table: &Table) -> Result<Self> {
        let of_column = |(&column, moments): (&usize, [f64; 2])| {
            Ok((column, checked_moments(&table.columns()[column], moments)?))
        };
        let columns = table.rows().numeric_columns();
        columns
            .iter()
            .zip(table.moments_of(columns))
            .map(of_column)
            .collect::<Result<_>>()
            .map(Self)
    }

    /// Numbers are rounded to single precision, which takes away what their units had left in the
    /// last digits.
    pub fn table<'a>(&self, table: &'a Table) -> Cow<'a, Table> {
        let mut table = Cow::Borrowed(table);
        if !self.0.is_empty() {
            table.to_mut().map_numbers(|place, number| {
                let [mean, deviation] = self.0[place].1;
                f64::from(((number - mean) / deviation) as f32)
            });
        }
        table
    }

    /// The settings, with their held-out rows and the machine to start from standardised.
    pub fn settings<'a>(&self, table: &Table, settings: &'a Settings) -> Result<Cow<'a, Settings>> {
        if self.0.is_empty() {
            return Ok(Cow::Borrowed(settings));
        }
        let graph = settings.graph(table)?;
        [table].into_iter().chain(&settings.valid).try_for_each(|rows| rows.check_fits(&graph))?;
        let from = settings.from.as_ref().map(|machine| {
            let visible = graph.visible();
            let change = |&(column, [mean, deviation]): &(usize, [f64; 2])| {
                (visible[column], [mean, deviation.recip(), 0.0])
            };
            machine.remeasured(self.0.iter().map(change))
        });
        let valid = settings.valid.as_ref().map(|rows| self.table(rows).into_owned());
        Ok(Cow::Owned(Settings { from: from.transpose()?, valid, ..settings.clone() }))
    }

    /// A machine of the standardised data, in the data's own units.
    pub fn restore(&self, machine: Machine) -> Result<Machine> {
        if self.0.is_empty() {
            return Ok(machine);
        }
        let visible = machine.graph().visible();
        let change = |&(column, [mean, deviation]): &(usize, [f64; 2])| {
            (visible[column], [0.0, deviation, mean])
        };
        let mut machine = machine.remeasured(self.0.iter().map(change))?;
        machine.origin.spreads = vec![1.0; machine.units().len()];
        self.0.iter().for_each(|&(column, own)| machine.origin.spreads[visible[column]] = own[1]);
        Ok(machine)
    }

    /// How much higher the log density of these rows is once they are standardised, over them all.
    pub fn log_jacobian(&self, table: &Table) -> f64 {
        if self.0.is_empty() {
            return 0.0;
        }
        let counts = table.counts();
        self.0.iter().map(|&(column, own)| counts[column][0] * own[1].ln()).sum()
    }
}
