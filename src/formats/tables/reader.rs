//! What the readers of every kind of table share: their request, their notes, and preprocessing.

use super::matching::Matched;
use super::selection::{ColumnKind, FileColumns};
use super::{Reading, TableOptions};
use crate::machine::Unit;
use crate::table::Cells;
use crate::{Machine, Message, Result, Table};

/// The usual threshold of sequence identity for reweighting (Morcos et al. 2011).
const USUAL_IDENTITY: f64 = 0.8;

#[derive(Clone)]
pub(super) struct TableReader<'a> {
    pub options: &'a TableOptions,
    /// The machine whose visible units the columns must match, if there is one.
    pub machine: Option<&'a Machine>,
    pub notes: Vec<Message>,
}

impl<'a> TableReader<'a> {
    pub fn new(options: &'a TableOptions, machine: Option<&'a Machine>) -> Self {
        Self { options, machine, notes: Vec::new() }
    }

    pub fn note(&mut self, note: impl Into<Message>) {
        self.notes.push(note.into());
    }

    /// The machine's visible units; none without a machine.
    pub fn units(&self) -> impl Iterator<Item = &'a Unit> + Clone + use<'a> {
        self.machine.map_or(&[][..], Machine::units).iter().filter(|unit| !unit.hidden)
    }

    /// Pairs units with a file's columns, whose names are `named` by a header or else numbers.
    pub fn match_columns(
        &mut self,
        columns: impl Iterator<Item = (String, ColumnKind)>,
        named: bool,
    ) -> Result<Matched> {
        Matched::new(
            &FileColumns::new(columns, named, self.options)?,
            self.machine,
            &mut self.notes,
        )
    }

    pub fn finish(self, table: Table, absent: Vec<String>) -> Reading {
        let (notes, row_names) = (self.notes, Vec::new());
        Reading { table, notes, absent, row_names, focus: None, identity: None, template: None }
    }

    /// Parses a table, and [reweights](Self::reweighted) it. Where the options give no threshold,
    /// data that does not hold the machine's own states is cut at the threshold of its fit.
    pub fn preprocessed(self, parse: impl Fn(TableReader) -> Result<Reading>) -> Result<Reading> {
        let given = self.options.threshold;
        let fitted = self.machine.and_then(|machine| machine.origin.preprocessing.threshold);
        let mut reading = match (parse(self.clone()), fitted.filter(|_| given.is_none())) {
            // The machine's samples are states already, and its threshold could turn them all off.
            (Ok(states), _) if states.table.cells() == Cells::States => states,
            (as_given, None) => as_given?,
            (as_given, Some(on)) => {
                drop(as_given);
                let options = &TableOptions { threshold: fitted, ..self.options.clone() };
                let mut cut = parse(TableReader { options, ..self.clone() })?;
                cut.notes.push(format!("Numbers are on at {on} and above, as in the fit.").into());
                cut
            }
        };
        reading.table.preprocessing.threshold = given.or(fitted);
        self.reweighted(reading)
    }

    /// Reweights at the options' identity, or at the usual one if an alignment is learned from.
    pub fn reweighted(&self, reading: Reading) -> Result<Reading> {
        let learning = self.machine.is_none() || self.options.learning;
        let usual = (learning && !reading.row_names.is_empty()).then_some(USUAL_IDENTITY);
        let identity = self.options.identity.or(usual).filter(|&identity| identity != 0.0);
        let Some(share) = identity else { return Ok(reading) };
        let mut table = reading.table.reweighted(share)?;
        table.preprocessing.identity = identity;
        Ok(Reading { table, identity, ..reading })
    }
}
