//! What a command has to tell: a summary for people, and the same as JSON.

use super::terminal::{printable, say};
use crate::formats::Reading;
pub(super) use crate::report::words::{counted, number, with_error};
use crate::{Error, Result};
use serde_json::Value;
use std::io::{ErrorKind, Write};
use std::path::Path;

pub(super) struct Report {
    fields: Value,
    lines: Vec<(String, String)>,
    warnings: Vec<String>,
}

impl Report {
    pub fn new(fields: Value) -> Self {
        Self { fields, lines: Vec::new(), warnings: Vec::new() }
    }

    pub fn field(&mut self, name: &str, value: impl Into<Value>) {
        self.fields[name] = value.into();
    }

    pub fn line(&mut self, label: &str, text: impl ToString) {
        self.lines.push((label.into(), text.to_string()));
    }

    /// Says how the data was read.
    pub fn reading(&mut self, reading: &Reading) {
        reading.summary().into_iter().for_each(|(label, text)| self.line(label, text));
        if let Ok(Value::Object(facts)) = serde_json::to_value(reading.facts()) {
            facts.into_iter().for_each(|(name, value)| self.field(&name, value));
        }
    }

    pub fn warn(&mut self, warning: impl ToString) {
        self.warnings.push(warning.to_string());
    }

    pub fn print(mut self, json: bool) -> Result<()> {
        self.warnings.iter().for_each(|warning| say("warning", warning));
        let text = if json {
            self.fields["warnings"] = self.warnings.into();
            self.fields.to_string()
        } else {
            let width =
                self.lines.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
            let lines = self.lines.iter().map(|(label, text)| format!("{label:width$}  {text}"));
            printable(&lines.collect::<Vec<_>>().join("\n"))
        };
        match writeln!(std::io::stdout(), "{text}") {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(Error::io(Path::new("standard output"), error))
            }
            _ => Ok(()),
        }
    }
}
