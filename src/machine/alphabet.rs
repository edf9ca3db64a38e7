//! The letters of aligned sequences.

use super::{Spelling, Unit};
use crate::{Error, Result};
use itertools::Itertools;
use std::str::FromStr;

/// The states of an alignment's columns. State 0 is the gap.
///
/// It is parsed from `protein`, `rna` or `dna`, or from its letters, such as `HP` or `-012`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alphabet {
    /// The twenty amino acids.
    Protein,
    /// A, C, G and U.
    Rna,
    /// A, C, G and T.
    Dna,
    /// Any other letters.
    Custom(CustomLetters),
}

/// The gap and then the other letters of an [`Alphabet::Custom`], padded with spaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CustomLetters([u8; 64]);

/// Lower case marks inserts, and the other signs mark gaps, titles, comments, cells or spins.
fn is_letter(sign: char) -> bool {
    sign.is_ascii_uppercase() || sign.is_ascii_digit() || "*=_@$%&!^:()[]{}/".contains(sign)
}

impl Alphabet {
    const STANDARD: [(&str, Self); 3] =
        [("protein", Self::Protein), ("rna", Self::Rna), ("dna", Self::Dna)];

    /// The letter of each state.
    pub fn letters(&self) -> &str {
        match self {
            Self::Protein => "-ACDEFGHIKLMNPQRSTVWY",
            Self::Rna => "-ACGU",
            Self::Dna => "-ACGT",
            Self::Custom(own) => str::from_utf8(&own.0).expect("the letters are ASCII").trim_end(),
        }
    }

    /// The spelling of a column.
    pub fn spelling(self) -> Spelling {
        Spelling::categorical(self.letters().chars()).expect("the letters differ")
    }

    /// The alphabet that all the visible units are spelled in, if there is one. The sites of a
    /// custom one must be named by numbers, since a table's states may be a dash and letters too.
    pub fn of(units: &[Unit]) -> Option<Self> {
        let mut visible = units.iter().filter(|unit| !unit.hidden);
        let spelling = &visible.clone().next()?.spelling;
        let alphabet = Self::with_letters(&spelling.words().concat())?;
        let is_standard = !matches!(alphabet, Self::Custom(_));
        let is_site = |unit: &Unit| {
            unit.spelling == *spelling && (is_standard || unit.name.parse::<i64>().is_ok())
        };
        (alphabet.spelling() == *spelling && visible.all(is_site)).then_some(alphabet)
    }

    /// A standard alphabet's letters, in any order, are that alphabet.
    fn with_letters(text: &str) -> Option<Self> {
        let own = || text.chars().filter(|&sign| sign != '-');
        if own().count() < 2 || !own().all(is_letter) || !own().all_unique() {
            return None;
        }
        let mut letters = [b' '; 64];
        letters.iter_mut().zip("-".chars().chain(own())).for_each(|(to, sign)| *to = sign as u8);
        let mut standard = Self::STANDARD.into_iter().map(|(_, alphabet)| alphabet);
        let same = standard.find(|known| known.letters()[1..].chars().eq(own().sorted()));
        Some(same.unwrap_or(Self::Custom(CustomLetters(letters))))
    }
}

impl FromStr for Alphabet {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let named = Self::STANDARD.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        let own = || Self::with_letters(&text.replace([',', ' '], ""));
        named.map(|(_, alphabet)| alphabet).or_else(own).ok_or_else(|| {
            Error::invalid(
                "give protein, rna or dna, or the letters themselves: two or more different \
                 capitals or digits, such as HP",
            )
        })
    }
}
