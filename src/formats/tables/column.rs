//! Columns that come with types, from a data frame or a file.

use super::value::{Distinct, Value};

/// A column of a data frame, or of a file that has types.
#[derive(Clone, Debug, Default)]
pub struct Column {
    /// Its different cells, as text. An empty word is an empty cell, and `NA` a missing one.
    pub words: Vec<String>,
    /// Each row's place among the words.
    pub cells: Vec<u32>,
    /// What its source says of its states.
    pub declared: Declared,
}

/// What a source says of a column's states. The user's own [`Levels`](super::Levels) come first.
#[derive(Clone, Debug, Default)]
pub enum Declared {
    /// Only the cells tell.
    #[default]
    Nothing,
    /// The states in rising order, as an ordered Categorical has them.
    Order(Vec<String>),
    /// The states, which have no order of size, as an unordered Categorical lists them.
    States(Vec<String>),
    /// Codes and their labels, as SPSS has them. The cells hold the codes, which thresholds and
    /// missing values go by. If every code that occurs has a label, the labels name the states.
    Labels(Vec<(String, String)>),
    /// The same where the codes rank the states, as in an ordinal variable.
    RankedLabels(Vec<(String, String)>),
}

impl Declared {
    /// The states, if it lists them all.
    pub(super) fn states(&self) -> Option<&[String]> {
        match self {
            Self::Order(states) | Self::States(states) => Some(states),
            _ => None,
        }
    }

    pub(super) fn labels(&self) -> Option<&[(String, String)]> {
        match self {
            Self::Labels(labels) | Self::RankedLabels(labels) => Some(labels),
            _ => None,
        }
    }

    /// Whether it names a state for each of these values.
    pub(super) fn names_all(&self, values: &[Distinct]) -> bool {
        let codes = self.labels().unwrap_or_default().iter().map(|(code, _)| Value::of(code));
        self.states().is_some()
            || values.iter().all(|seen| codes.clone().any(|own| own == seen.value))
    }

    /// The code that has this label, or else the word itself.
    pub(super) fn code_of<'a>(&'a self, word: &'a str) -> &'a str {
        let Some(labels) = self.labels() else { return word };
        let has_label = |(_, label): &&(_, String)| label.to_lowercase() == word.to_lowercase();
        labels.iter().find(has_label).map_or(word, |(code, _)| code)
    }
}
