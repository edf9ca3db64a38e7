//! Tells columns of states from those that name the rows or hold free text.

use super::dictionary::Dictionary;
use crate::formats::tables::categories::MOST_CATEGORIES;
use crate::formats::tables::selection::ColumnKind;
use crate::formats::tables::value::{Distinct, folded};

/// Names that mark a column of different values as identifiers, however few its rows.
const LABEL_NAMES: [&str; 8] = ["", "#", "id", "index", "name", "row", "rownames", "unnamed: 0"];
/// How the words start that mark a column as comments.
const COMMENT_NAMES: [&str; 12] = [
    "comment",
    "note",
    "remark",
    "feedback",
    "specify",
    "text",
    "kommentar",
    "bemerkung",
    "anmerkung",
    "remarque",
    "comentario",
    "opmerking",
];
/// In a shorter table, a state may well occur only once.
const FEWEST_ROWS_TO_RECUR: usize = 20;

pub(super) struct ColumnContent<'a> {
    pub dictionary: &'a Dictionary,
    pub values: &'a [Distinct],
    /// Its name, if there is a header.
    pub name: Option<&'a str>,
    pub is_first: bool,
    pub rows: usize,
    /// Whether all columns of numbers are to be real, or cut at a threshold.
    pub is_measured: bool,
}

impl ColumnContent<'_> {
    pub fn kind(&self) -> ColumnKind {
        if self.values.is_empty() {
            let is_nothing =
                self.name.is_none_or(str::is_empty) && self.dictionary.count("") == self.rows;
            if is_nothing { ColumnKind::Nothing } else { ColumnKind::Gaps }
        } else if self.is_free_text() {
            ColumnKind::Text
        } else if self.is_labels() {
            ColumnKind::Labels
        } else {
            ColumnKind::Values
        }
    }

    fn is_labels(&self) -> bool {
        let Self { values, is_first, .. } = *self;
        let named_so = self.name.map(str::to_lowercase).is_some_and(|name| {
            LABEL_NAMES.contains(&&*name) && (is_first || !name.is_empty() || values.len() > 2)
                || ["_id", " id", ".id"].iter().any(|end| name.ends_with(end))
        });
        let once = values.iter().filter(|seen| seen.count == 1).count();
        let all_numbers = values.iter().map(|seen| seen.value.number());
        match all_numbers.collect::<Option<Vec<f64>>>() {
            // Different whole numbers may as well be counts or measurements.
            Some(all) => {
                let counting = all.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
                let leading = is_first && !self.is_measured && all.is_sorted();
                once == all.len()
                    && all.iter().all(|number| number.fract() == 0.0)
                    && (named_so || all.len() > 3 && leading || all.len() > 7 && counting)
            }
            // A column of numbers or of yes and no, with a slip in it, must not pass for names.
            None => {
                let names = values.iter().filter(|seen| seen.value.is_prose()).count();
                // Among many names or times, a few may coincide.
                let differ =
                    once == values.len() || once > MOST_CATEGORIES && 4 * once > 3 * values.len();
                differ
                    && (named_so
                        || 3 * names > 2 * values.len() && names > if is_first { 2 } else { 3 })
            }
        }
    }

    /// Comments are mostly absent, and seldom recur. One text that often recurs is a ticked box.
    fn is_free_text(&self) -> bool {
        let Self { values, rows, .. } = *self;
        let mostly = |test: fn(&Distinct) -> bool| {
            2 * values.iter().filter(|seen| test(seen)).count() >= values.len()
        };
        if !mostly(|seen| seen.value.is_prose() && seen.text.contains(char::is_alphabetic)) {
            return false;
        }
        let filled = rows - self.dictionary.count_missing();
        let (is_sparse, several) = (2 * filled < rows, values.len() > 1);
        let recurs_at_most = |times: usize| filled <= times * values.len();
        let is_phrase =
            |seen: &&Distinct| seen.count == 1 && seen.text.split_whitespace().count() > 2;
        let has_own_words = values.iter().filter(is_phrase).count() > 1
            || values.iter().any(|seen| seen.count == 1 && seen.is_sentence());
        let (are_sentences, are_unique) =
            (mostly(Distinct::is_sentence), mostly(|seen| seen.count == 1));
        if self.is_named_like_comments() && several && (is_sparse || are_sentences) {
            return true;
        }
        let seldom_recur =
            recurs_at_most(2) || several && (recurs_at_most(5) || 10 * filled < rows);
        if is_sparse && seldom_recur && (are_sentences || self.is_named_like_comments()) {
            return true;
        }
        rows >= FEWEST_ROWS_TO_RECUR
            && (is_sparse && several && (are_unique || recurs_at_most(2))
                || are_unique && has_own_words)
    }

    fn is_named_like_comments(&self) -> bool {
        let name = folded(self.name.unwrap_or_default());
        let mut words =
            name.split(|sign: char| !sign.is_alphabetic()).filter(|word| !word.is_empty());
        // A longer name is a question, which may be about comments.
        words.clone().count() <= 3
            && words.any(|word| COMMENT_NAMES.iter().any(|start| word.starts_with(start)))
    }
}
