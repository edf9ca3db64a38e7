//! Finds an alignment's alphabet, and the state of each of its letters.

use crate::formats::tables::counted;
use crate::machine::Alphabet;
use crate::{Error, Message, Result, Setting, UNKNOWN, message};
use itertools::Itertools;

/// Amino acids whose letters are not IUPAC codes for nucleotides.
const ONLY_IN_PROTEINS: &str = "EFILPQ";
/// What stands for any letter, in an alphabet that lacks it.
const WILDCARDS: [char; 3] = ['X', 'N', '?'];

pub(in crate::formats::tables) fn name(alphabet: Alphabet) -> &'static str {
    match alphabet {
        Alphabet::Protein => "protein",
        Alphabet::Rna => "RNA",
        Alphabet::Dna => "DNA",
        Alphabet::Custom(_) => "custom",
    }
}

/// Its name in a sentence.
pub(in crate::formats::tables) fn described(alphabet: Alphabet) -> String {
    match alphabet {
        Alphabet::Custom(_) => format!("the alphabet {}", alphabet.letters()),
        _ => name(alphabet).into(),
    }
}

/// The state for each byte. A letter that is not the alphabet's is missing.
pub(super) fn states(alphabet: Alphabet) -> [u8; 256] {
    std::array::from_fn(|byte| {
        let letter = match ((byte as u8).to_ascii_uppercase(), alphabet) {
            (b'*', _) if alphabet.letters().contains('*') => b'*',
            (b'.' | b'~' | b'*', _) => b'-',
            (b'T', Alphabet::Rna) => b'U',
            (b'U', Alphabet::Dna) => b'T',
            (letter, _) => letter,
        };
        let state = alphabet.letters().bytes().position(|own| own == letter);
        state.map_or(UNKNOWN, |state| state as u8)
    })
}

/// How often each letter, in either case, is in the columns that are used.
pub(super) struct Letters([usize; 256]);

impl Letters {
    pub fn count(aligned: &[u8], width: usize, columns: &[Option<usize>]) -> Self {
        let mut counts = [0; 256];
        for row in aligned.chunks(width) {
            for &column in columns.iter().flatten() {
                counts[usize::from(row[column].to_ascii_uppercase())] += 1;
            }
        }
        Self(counts)
    }

    fn of(&self, letters: &str) -> usize {
        letters.bytes().map(|letter| self.0[usize::from(letter)]).sum()
    }

    fn all(&self) -> usize {
        self.0[usize::from(b'A')..=usize::from(b'Z')].iter().sum()
    }

    pub fn likeliest_alphabet(&self) -> Alphabet {
        let (bases, telling) = (self.of("ACGTU"), self.all() - self.of("NX"));
        let mostly_bases = 10 * bases >= 9 * telling || 20 * self.of("U") > telling;
        if bases == 0 || !mostly_bases || 100 * self.of(ONLY_IN_PROTEINS) > telling {
            Alphabet::Protein
        } else if self.of("U") > self.of("T") {
            Alphabet::Rna
        } else {
            Alphabet::Dna
        }
    }

    /// Refuses sequences of another kind, and notes the letters that are read as missing.
    pub fn check(&self, alphabet: Alphabet, given: bool, notes: &mut Vec<Message>) -> Result<()> {
        let states = states(alphabet);
        let is_unknown = |&byte: &u8| self.0[byte as usize] > 0 && states[byte as usize] == UNKNOWN;
        let unknown: String = (0..=255).filter(is_unknown).map(char::from).collect();
        if unknown.is_empty() {
            return Ok(());
        }
        let list = unknown.chars().join(", ");
        let (count, name) = (counted(self.of(&unknown), "letter"), described(alphabet));
        let stray = self.of(&unknown.replace(WILDCARDS, ""));
        let foreign = if alphabet == Alphabet::Protein { "U" } else { ONLY_IN_PROTEINS };
        let is_of_another_kind = match alphabet {
            Alphabet::Custom(_) => stray > 0,
            _ => 10 * self.of(foreign) > self.all() || stray >= 10 && 10 * stray > self.all(),
        };
        if is_of_another_kind {
            let cause = match given {
                true => format!("the machine is of {name}, but {count} of the alignment are not"),
                false => format!("{count} are not those of {name}"),
            };
            let remedy =
                message!["; give ", Setting::Alphabet, " another name, or all the letters"];
            let remedy = (!given).then_some(remedy);
            let cause = message![format!("{cause} ({list})"), remedy.unwrap_or_default()];
            return Err(Error::invalid(cause));
        }
        notes.push(
            format!("Read {count} ({list}) as missing, for naming no single residue of {name}.")
                .into(),
        );
        Ok(())
    }
}
