//! Columns that come with types, from a data frame or a file.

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
    /// Codes and their labels, as SPSS has them. The cells hold the codes, which thresholds and
    /// missing values go by. If every code that occurs has a label, the labels name the states.
    Labels(Vec<(String, String)>),
}

impl Declared {
    /// The code that has this label, or else the word itself.
    pub(super) fn code_of<'a>(&'a self, word: &'a str) -> &'a str {
        let Self::Labels(labels) = self else { return word };
        let has_label = |(_, label): &&(_, String)| label.to_lowercase() == word.to_lowercase();
        labels.iter().find(has_label).map_or(word, |(code, _)| code)
    }
}
