//! What a command gives back, and the same as JSON fields and as text.

use super::objective::Objective;
use crate::machine::Decimal;
use crate::{Message, Setting};
use itertools::Itertools;
use serde_json::{Map, Value};
use std::path::PathBuf;

/// A command's own result, with what every command tells.
#[derive(Clone, Debug, Default)]
pub struct Outcome<T> {
    /// What it found or made.
    pub result: T,
    /// How long the work took, without reading and writing.
    pub seconds: Option<f64>,
    /// The seed that gives the same result again, where that is a draw.
    pub seed: Option<u64>,
    /// The files that it wrote.
    pub written: Vec<PathBuf>,
    /// What the user should know before trusting the result.
    pub warnings: Vec<Message>,
    /// Those of the warnings that tell of a failed check of convergence.
    pub failed_checks: Vec<Message>,
    /// Whether such a check failed although the request set no budget or method, and the host did
    /// not stop the work.
    pub failed_by_default: bool,
}

/// How a front end writes a setting, and a value for it.
pub type Spell = fn(Setting, Option<&str>) -> String;

/// A command's result.
pub trait Summarise {
    /// Adds its own fields and lines. [`Outcome::summary`] calls this.
    fn summarise(&self, summary: &mut Summary);
}

impl<T: Summarise> Outcome<T> {
    /// The outcome for programs and for people, with settings as `spell` writes them.
    pub fn summary(&self, spell: Spell) -> Summary {
        let written = self.written.iter().map(|path| path.display().to_string()).collect();
        let (fields, digits, lines) = Default::default();
        let mut summary = Summary { fields, digits, lines, written, spell };
        self.result.summarise(&mut summary);
        if let Some(seed) = self.seed {
            summary.field("seed", seed);
            summary.line("seed", seed.to_string());
        }
        if let Some(seconds) = self.seconds {
            summary.field("seconds", seconds);
            summary.line("time", format!("{seconds:.2} s"));
        }
        summary.messages("warnings", &self.warnings);
        summary
    }
}

/// An outcome as JSON fields, and as labelled lines of text.
pub struct Summary {
    /// The fields, by name.
    pub fields: Map<String, Value>,
    /// Every digit of those fields that a float cannot hold.
    pub digits: Vec<(&'static str, Decimal)>,
    lines: Vec<(String, String)>,
    /// The files, which the text ends with.
    pub(super) written: Vec<String>,
    spell: Spell,
}

impl Summary {
    /// The lines, with their labels in a column.
    pub fn text(&self) -> String {
        let own = self.lines.iter().map(|(label, text)| (label.as_str(), text));
        let lines = own.chain(self.written.iter().map(|path| ("wrote", path)));
        let width = lines.clone().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
        printable(&lines.map(|(label, text)| format!("{label:width$}  {text}")).join("\n"))
    }

    /// The fields as a JSON object, with every digit.
    pub fn json(&self) -> String {
        let field = |(name, value): (&String, &Value)| {
            let digits = self.digits.iter().find(|own| own.0 == name);
            let value = digits.map_or_else(|| value.to_string(), |own| own.1.to_string());
            format!("{}:{value}", Value::from(name.as_str()))
        };
        format!("{{{}}}", self.fields.iter().map(field).join(","))
    }

    pub(super) fn exact_field(&mut self, name: &'static str, value: Objective) {
        self.field(name, value.json());
        self.digits.extend(value.beyond_floats().map(|digits| (name, digits)));
    }

    pub(super) fn field(&mut self, name: &str, value: impl Into<Value>) {
        self.fields.insert(name.into(), value.into());
    }

    /// Adds the fields of a JSON object.
    pub(super) fn extend(&mut self, object: Value) {
        if let Value::Object(fields) = object {
            self.fields.extend(fields);
        }
    }

    pub(super) fn messages(&mut self, name: &str, messages: &[Message]) {
        self.field(name, messages.iter().map(|message| message.spelled(self.spell)).collect_vec());
    }

    pub(super) fn line(&mut self, label: &str, text: impl Into<Message>) {
        self.lines.push((label.into(), text.into().spelled(self.spell)));
    }

    pub(super) fn lines(&mut self, lines: Vec<(&str, impl Into<Message>)>) {
        lines.into_iter().for_each(|(label, text)| self.line(label, text));
    }
}

/// Text without control characters. Names come from users' files, and must not steer a terminal.
pub fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && letter != '\n', "\u{fffd}")
}
