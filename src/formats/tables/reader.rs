//! What the readers of every kind of table share: their request, their notes, and preprocessing.

use super::value::Value;
use super::{Declared, Reading, TableOptions, codes};
use crate::formats::wording::leave_out;
use crate::machine::{Preprocessing, Unit};
use crate::{Error, Machine, Message, Result, Setting, Table};
use itertools::Itertools;

/// The usual threshold of sequence identity for reweighting (Morcos et al. 2011).
const USUAL_IDENTITY: f64 = 0.8;

#[derive(Clone)]
pub(super) struct TableReader<'a> {
    pub options: &'a TableOptions,
    /// The machine whose visible units the columns must match, if there is one.
    pub machine: Option<&'a Machine>,
    pub notes: Vec<Message>,
    /// What cells mean, by the options and else by the machine's fit.
    pub preprocessing: Preprocessing,
    /// What the source says of each column, if it has types.
    pub declared: Vec<Declared>,
    missing: Vec<Value>,
    /// Each unit's column.
    pub sources: Vec<Option<usize>>,
    /// The unit that sorts the rows into groups.
    pub by: Option<usize>,
}

impl<'a> TableReader<'a> {
    pub fn new(options: &'a TableOptions, machine: Option<&'a Machine>) -> Self {
        let fit = machine.map(|machine| machine.origin.preprocessing.clone()).unwrap_or_default();
        let missing = fit.missing.iter().chain(&options.missing).map(|text| text.trim().to_owned());
        let preprocessing = Preprocessing {
            threshold: options.threshold.or(fit.threshold),
            thresholds: fit.thresholds,
            missing: missing.unique().collect(),
            blank: options.blank.clone().or(fit.blank),
            ..Preprocessing::default()
        };
        let missing = preprocessing.missing.iter().map(|text| Value::of(text)).collect();
        let (notes, declared, sources) = Default::default();
        Self { options, machine, notes, preprocessing, declared, missing, sources, by: None }
    }

    pub fn note(&mut self, note: impl Into<Message>) {
        self.notes.push(note.into());
    }

    /// The machine's visible units; none without a machine.
    pub fn units(&self) -> impl Iterator<Item = &'a Unit> + Clone + use<'a> {
        self.machine.map_or(&[][..], Machine::units).iter().filter(|unit| !unit.hidden)
    }

    /// How the data of the machine's fit was read.
    pub fn remembered(&self) -> Option<&'a Preprocessing> {
        self.machine.map(|machine| &machine.origin.preprocessing)
    }

    /// Whether any column is to be kept as numbers.
    pub fn has_numeric(&self) -> bool {
        !self.options.real.is_empty() || self.units().any(|unit| unit.kind().is_numeric())
    }

    /// Whether any column is to be kept as numbers, or cut at a threshold.
    pub fn has_measurements(&self) -> bool {
        let Preprocessing { threshold, thresholds, .. } = &self.preprocessing;
        threshold.is_some()
            || !thresholds.is_empty()
            || !self.options.thresholds.is_empty()
            || self.has_numeric()
    }

    /// Whether the user has said that no further number stands for a missing value.
    pub fn knows_all_codes(&self) -> bool {
        self.preprocessing.missing.iter().any(|word| word == codes::NO_OTHERS)
    }

    /// Whether an empty cell has a value.
    pub fn fills_blanks(&self) -> bool {
        self.preprocessing.blank.as_ref().is_some_and(|blank| Value::of(blank) != Value::Missing)
    }

    /// The numbers that stand for a missing value.
    pub fn missing_numbers(&self) -> Vec<f64> {
        self.missing.iter().filter_map(Value::number).collect()
    }

    /// The codes whose labels the user has called missing.
    pub fn missing_codes(&self, declared: &Declared) -> Vec<Value> {
        let labels =
            self.preprocessing.missing.iter().filter(|word| declared.code_of(word) != *word);
        labels.map(|label| Value::of(declared.code_of(label))).collect()
    }

    /// What a source declares, less the states that the user has called missing.
    pub fn without_missing(&self, mut declared: Declared) -> Declared {
        if let Declared::Order(states) | Declared::States(states) = &mut declared {
            states.retain(|state| !self.missing.contains(&Value::of(state)));
        }
        declared
    }

    /// A cell's value, which is missing if the user says so.
    pub fn value_of(&self, text: &str, decimal_comma: bool) -> Value {
        let value = Value::in_locale(text, decimal_comma);
        if self.missing.contains(&value) { Value::Missing } else { value }
    }

    pub fn finish(self, mut table: Table, absent: Vec<String>) -> Reading {
        let Self { notes, sources, by, preprocessing, .. } = self;
        let Preprocessing { focus, columns, .. } = table.preprocessing;
        table.preprocessing = Preprocessing { focus, columns, ..preprocessing };
        let row_names = Vec::new();
        Reading {
            table,
            notes,
            absent,
            sources,
            by,
            row_names,
            focus: None,
            identity: None,
            template: None,
        }
    }

    /// Parses a table, and reweights it at the options' identity, or at the usual one if an
    /// alignment is learned from.
    pub fn preprocessed(self, parse: impl FnOnce(Self) -> Result<Reading>) -> Result<Reading> {
        let (options, learning) = (self.options, self.is_learning());
        let reading = parse(self)?;
        let usual = (learning && !reading.row_names.is_empty()).then_some(USUAL_IDENTITY);
        let identity = options.identity.or(usual).filter(|&identity| identity != 0.0);
        let Some(share) = identity else { return Ok(reading) };
        if reading.table.rows().has_numbers() {
            return Err(Error::invalid(leave_out("real columns never agree", Setting::Identity)));
        }
        let mut table = reading.table.reweighted(share)?;
        table.preprocessing.identity = identity;
        Ok(Reading { table, identity, ..reading })
    }

    pub fn is_learning(&self) -> bool {
        self.machine.is_none() || self.options.learning
    }
}
