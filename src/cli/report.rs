//! What a command has to tell: a summary for people, and the same as JSON.

use super::terminal::{printable, say};
use crate::formats::{Loaded, Reading};
use crate::machine::Unit;
pub(super) use crate::report::words::{counted, number, with_error};
use crate::{Error, Result, States};
use serde_json::Value;
use std::io::{ErrorKind, Write};
use std::path::Path;

/// Something that a command made, and that only a file would show.
#[derive(Clone, Debug)]
pub enum Product {
    /// A machine.
    Machine(Box<Loaded>),
    /// Rows of these units' states.
    States(Vec<Unit>, States),
    /// Rows of numbers under a header.
    Numbers(Vec<String>, Vec<f64>),
    /// A list of numbers.
    Series(Vec<f64>),
    /// A list of names or states.
    Words(Vec<String>),
}

/// All that a command has to tell the program that [called](super::call) it.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// What it prints with `--json`.
    pub fields: Value,
    /// What it prints without.
    pub summary: String,
    /// What it made, by name.
    pub products: Vec<(&'static str, Product)>,
}

#[derive(Default)]
pub(super) struct Report {
    fields: Value,
    lines: Vec<(String, String)>,
    /// What was written, which the summary ends with.
    written: Vec<String>,
    warnings: Vec<String>,
    products: Vec<(&'static str, Product)>,
}

impl Report {
    pub fn new(fields: Value) -> Self {
        Self { fields, ..Self::default() }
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
        self.field("notes", reading.notes.iter().map(ToString::to_string).collect::<Vec<_>>());
    }

    /// Writes a file, if one was asked for, and says so.
    pub fn write(
        &mut self,
        path: Option<&Path>,
        write: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<()> {
        if let Some(path) = path {
            write(path)?;
            self.written.push(path.display().to_string());
        }
        Ok(())
    }

    pub fn warn(&mut self, warning: impl ToString) {
        self.warnings.push(warning.to_string());
    }

    pub fn attach(&mut self, name: &'static str, product: Product) {
        self.products.push((name, product));
    }

    pub fn into_outcome(mut self) -> Outcome {
        if let Some(seconds) = self.fields["seconds"].as_f64() {
            self.line("time", format!("{seconds:.2} s"));
        }
        self.lines.extend(self.written.into_iter().map(|path| ("wrote".into(), path)));
        self.fields["warnings"] = self.warnings.into();
        let width = self.lines.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
        let lines = self.lines.iter().map(|(label, text)| format!("{label:width$}  {text}"));
        let summary = printable(&lines.collect::<Vec<_>>().join("\n"));
        Outcome { fields: self.fields, summary, products: self.products }
    }

    pub fn print(self, json: bool) -> Result<()> {
        self.warnings.iter().for_each(|warning| say("warning", warning));
        let Outcome { fields, summary, .. } = self.into_outcome();
        let text = if json { fields.to_string() } else { summary };
        match writeln!(std::io::stdout(), "{text}") {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(Error::io(Path::new("standard output"), error))
            }
            _ => Ok(()),
        }
    }
}
