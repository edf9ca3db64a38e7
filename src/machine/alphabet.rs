//! The letters of biological sequences.

use super::{Spelling, Unit};
use strum::{Display, EnumMessage, EnumString, VariantArray};

/// The states of an alignment's columns. State 0 is the gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumMessage, EnumString, VariantArray)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Alphabet {
    /// The twenty amino acids
    Protein,
    /// A, C, G and U
    Rna,
    /// A, C, G and T
    Dna,
}

impl Alphabet {
    /// The letter of each state.
    pub fn letters(self) -> &'static str {
        match self {
            Self::Protein => "-ACDEFGHIKLMNPQRSTVWY",
            Self::Rna => "-ACGU",
            Self::Dna => "-ACGT",
        }
    }

    /// The spelling of a column.
    pub fn spelling(self) -> Spelling {
        Spelling::categorical(self.letters().chars()).expect("the letters differ")
    }

    /// The alphabet that all the visible units are spelled in, if there is one.
    pub fn of(units: &[Unit]) -> Option<Self> {
        let mut visible = units.iter().filter(|unit| !unit.hidden);
        let spelling = &visible.next()?.spelling;
        let all = [Self::Protein, Self::Rna, Self::Dna];
        all.into_iter()
            .find(|alphabet| alphabet.spelling() == *spelling)
            .filter(|_| visible.all(|unit| unit.spelling == *spelling))
    }
}
