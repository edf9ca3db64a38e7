//! What a machine remembers of how its data was read.

use super::texts::{Notes, take, text};
use crate::{Error, Result};
use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::str::FromStr;

/// What a reader did to turn a file's cells into a table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Preprocessing {
    /// Numbers are on at this value and above.
    pub threshold: Option<f64>,
    /// The thresholds of single units, by name.
    pub thresholds: BTreeMap<String, f64>,
    /// Further values that are missing.
    pub missing: Vec<String>,
    /// The value of an empty cell.
    pub blank: Option<String>,
    /// Rows that agree in this share of their columns share one weight.
    pub identity: Option<f64>,
    /// The name of the sequence whose residues are an alignment's sites.
    pub focus: Option<String>,
    /// The alignment's columns that are sites, unless all are.
    pub columns: Option<KeptColumns>,
}

/// Some of an alignment's columns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeptColumns {
    /// Runs of neighbouring columns, counted from 0.
    pub runs: Vec<Range<usize>>,
    /// The number of all its columns.
    pub width: usize,
}

impl Preprocessing {
    /// Its notes, by name.
    pub(super) fn texts(&self) -> Vec<(&'static str, Option<String>)> {
        vec![
            ("threshold", text(&self.threshold)),
            ("thresholds", json(&self.thresholds).filter(|_| !self.thresholds.is_empty())),
            ("missing", json(&self.missing).filter(|_| !self.missing.is_empty())),
            ("blank", text(&self.blank)),
            ("identity", text(&self.identity)),
            ("focus", text(&self.focus)),
            ("alignment_columns", text(&self.columns)),
        ]
    }

    /// Removes its notes from the others.
    pub(super) fn take(notes: &mut Notes) -> Self {
        Self {
            threshold: take(notes, "threshold"),
            thresholds: take_json(notes, "thresholds"),
            missing: take_json(notes, "missing"),
            blank: take(notes, "blank"),
            identity: take(notes, "identity"),
            focus: take(notes, "focus"),
            columns: take(notes, "alignment_columns"),
        }
    }
}

fn json(value: &impl Serialize) -> Option<String> {
    serde_json::to_string(value).ok()
}

/// Removes a note, if it is JSON of this type.
fn take_json<T: DeserializeOwned + Default>(notes: &mut Notes, name: &str) -> T {
    let value = notes.get(name).and_then(|text| serde_json::from_str(text).ok());
    value.inspect(|_| _ = notes.remove(name)).unwrap_or_default()
}

/// Such as `1-51,55-171 of 171`, counted from 1.
impl fmt::Display for KeptColumns {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let runs = self.runs.iter().map(|run| format!("{}-{}", run.start + 1, run.end));
        write!(formatter, "{} of {}", runs.format(","), self.width)
    }
}

impl FromStr for KeptColumns {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (runs, width) = text.split_once(" of ")?;
            let width = width.parse().ok()?;
            let run = |run: &str| {
                let (first, last) = run.split_once('-')?;
                let run = first.parse::<usize>().ok()?.checked_sub(1)?..last.parse().ok()?;
                (run.end <= width).then_some(run)
            };
            Some(Self { runs: runs.split(',').map(run).collect::<Option<_>>()?, width })
        };
        parse().ok_or_else(|| Error::invalid("columns are written as in \"1-51,55-171 of 171\""))
    }
}
