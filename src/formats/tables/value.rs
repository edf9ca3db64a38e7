//! The value of a cell, whatever its spelling, and the different values of a column.

use crate::Message;
use crate::formats::number;
use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

const MISSING: [&str; 13] =
    ["", "?", ".", "..", "na", "n.a", "nan", "-nan", "n/a", "#n/a", "<na>", "null", "\\n"];
/// What a spreadsheet shows where a formula has no value.
const FORMULA_ERRORS: [&str; 6] = ["#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!"];

/// The usual spellings of off and on.
const STANDARD_PAIRS: [[&str; 2]; 22] = [
    ["0", "1"],
    ["-1", "1"],
    ["n", "y"],
    ["no", "yes"],
    ["false", "true"],
    ["f", "t"],
    ["off", "on"],
    ["-", "+"],
    ["unchecked", "checked"],
    ["nein", "ja"],
    ["nee", "ja"],
    ["nej", "ja"],
    ["nei", "ja"],
    ["non", "oui"],
    ["no", "sí"],
    ["no", "sì"],
    ["no", "si"],
    ["não", "sim"],
    ["falsch", "wahr"],
    ["faux", "vrai"],
    ["falso", "verdadero"],
    ["falso", "vero"],
];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    Missing,
    Number(f64),
    /// [`folded`], with single spaces and no closing full stop.
    Word(String),
}

impl Value {
    pub fn of(text: &str) -> Self {
        Self::in_locale(text, false)
    }

    pub fn in_locale(text: &str, decimal_comma: bool) -> Self {
        if let Some(number) = number::parse(text, decimal_comma) {
            return Self::Number(number);
        }
        let word = folded(text);
        if let Some(number) = number::parse(&word, decimal_comma) {
            return Self::Number(number);
        }
        // Some programs end each row, and so its last word, with a full stop.
        let stem = word.strip_suffix('.').filter(|stem| stem.ends_with(char::is_alphabetic));
        let word = stem.unwrap_or(&word);
        // Stata and SAS tell reasons apart as `.a` to `.z`.
        let has_reason = matches!(word.as_bytes(), [b'.', b'a'..=b'z']);
        match has_reason || MISSING.contains(&word) || FORMULA_ERRORS.contains(&word) {
            true => Self::Missing,
            false => Self::Word(word.split_whitespace().join(" ")),
        }
    }

    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Number(number) => Some(number),
            _ => None,
        }
    }

    pub fn is_whole(&self) -> bool {
        self.number().is_some_and(|number| number.fract() == 0.0)
    }

    pub fn is_word(&self) -> bool {
        matches!(self, Self::Word(_))
    }

    /// Whether this is a word that says neither off nor on.
    pub fn is_prose(&self) -> bool {
        self.is_word() && self.meaning().is_none()
    }

    /// Whether this is off (0) or on (1) in a standard pair.
    fn state_in(&self, pair: [&str; 2]) -> Option<usize> {
        pair.iter().position(|word| match self {
            Self::Missing => false,
            Self::Number(number) => word.parse() == Ok(*number),
            Self::Word(own) => own == word,
        })
    }

    /// Off (0) or on (1), on which all standard pairs that hold a value agree.
    pub fn meaning(&self) -> Option<usize> {
        STANDARD_PAIRS.into_iter().find_map(|pair| self.state_in(pair))
    }
}

/// The text for comparison: in lower case, in Unicode's composed form (NFC, which macOS does not
/// always use), and with full-width characters as ASCII.
pub(super) fn folded(text: &str) -> String {
    let narrow = |sign: char| match sign {
        '！'..='～' => char::from((u32::from(sign) - u32::from('！')) as u8 + b'!'),
        _ => sign,
    };
    match text.is_ascii() {
        true => text.to_ascii_lowercase(),
        false => text.to_lowercase().nfc().map(narrow).collect(),
    }
}

/// The first standard pair that holds all the values.
pub(super) fn standard_pair<'a>(
    values: impl IntoIterator<Item = &'a Value> + Clone,
) -> Option<[&'static str; 2]> {
    let holds_all =
        |&pair: &[&str; 2]| values.clone().into_iter().all(|v| v.state_in(pair).is_some());
    STANDARD_PAIRS.into_iter().find(holds_all)
}

/// Whether a text could list the numbers of several choices, as `1,3` does.
pub(super) fn is_list(text: &str) -> bool {
    let choice = |part: &str| {
        part.parse::<u8>().ok().filter(|&choice| choice < 100 && !part.starts_with('0'))
    };
    let choices: Option<Vec<u8>> = text.split(',').map(|part| choice(part.trim())).collect();
    choices.is_some_and(|choices| choices.len() > 1 && choices.iter().all_unique())
}

/// Whether the names are 0, 1, 2, … or 1, 2, 3, ….
pub(super) fn is_numbering<'a>(names: impl IntoIterator<Item = &'a str> + Clone) -> bool {
    let counts_from = |first: usize| {
        names.clone().into_iter().zip(first..).all(|(name, number)| name.parse() == Ok(number))
    };
    counts_from(0) || counts_from(1)
}

/// One of the different values in a column.
#[derive(Clone, Debug)]
pub(super) struct Distinct {
    pub value: Value,
    /// How it was first written.
    pub text: String,
    /// The line, or an array's row, where it was first written.
    pub line: usize,
    pub count: usize,
}

impl Distinct {
    pub fn once(value: Value, text: String, line: usize) -> Self {
        Self { value, text, line, count: 1 }
    }

    pub fn number(number: f64, row: usize) -> Self {
        Self::once(Value::Number(number), number.to_string(), row)
    }

    /// Whether it reads like something that a person wrote, rather than chose.
    pub fn is_sentence(&self) -> bool {
        let words = self.text.split_whitespace().count();
        // Chinese and Japanese have no spaces.
        let ideographs = self.text.chars().filter(|&sign| sign >= '\u{2e80}').count();
        words > 3 || words > 1 && self.text.ends_with(['.', '!', '?']) || ideographs >= 10
    }

    /// The value as a machine spells it: `1.0` and `+1` are both `1`.
    pub fn word(&self) -> String {
        self.value.number().map_or_else(|| self.text.clone(), |number| number.to_string())
    }
}

/// A column's different values, none of them missing.
pub(super) struct RawColumn<'a> {
    pub name: &'a str,
    pub values: &'a [Distinct],
    /// Whether the user asked for a categorical unit.
    pub categorical: bool,
}

/// A column that cannot be read: its place in the list given, the line to blame, and the rest of
/// a sentence that starts with its name.
pub(super) struct BadColumn {
    pub column: usize,
    pub line: usize,
    pub cause: Message,
}
