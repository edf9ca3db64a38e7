//! States as FASTA.

use crate::formats::input::extension;
use crate::formats::output::replace;
use crate::machine::{Alphabet, Unit};
use crate::{Error, Result, States, UNKNOWN};
use std::path::Path;

/// Whether a file's name, apart from `.gz`, ends as those of aligned FASTA do.
pub(crate) fn is_sequence_path(path: &Path) -> bool {
    ["fasta", "fas", "fa", "faa", "fna", "afa", "a2m", "a3m"].contains(&&*extension(path))
}

/// The alphabet in which the visible units can be written as FASTA.
pub fn check_sequence_units(units: &[Unit]) -> Result<Alphabet> {
    Alphabet::of(units).ok_or_else(|| {
        Error::invalid("FASTA is for machines of aligned sequences; end the output's name in .csv")
    })
}

/// Writes FASTA, with records named `sample_1`, `sample_2`, …. An [`UNKNOWN`] cell is X in a
/// protein, N in RNA or DNA, and else `?`.
pub fn write_sequences(path: &Path, units: &[Unit], states: &States) -> Result<()> {
    write_named(path, units, states, &[])
}

pub(in crate::formats::tables) fn write_named(
    path: &Path,
    units: &[Unit],
    states: &States,
    names: &[String],
) -> Result<()> {
    let alphabet = check_sequence_units(units)?;
    let letters = alphabet.letters().as_bytes();
    let is_state = |&state: &u8| usize::from(state) < letters.len() || state == UNKNOWN;
    if states.width() != units.len() || !states.cells().iter().all(is_state) {
        return Err(Error::invalid("each row must hold a state of each unit"));
    }
    let unknown = match alphabet {
        Alphabet::Protein => b'X',
        Alphabet::Rna | Alphabet::Dna => b'N',
        Alphabet::Custom(_) => b'?',
    };
    replace(path, |out| {
        for (index, row) in states.rows().enumerate() {
            match names.get(index) {
                Some(name) => writeln!(out, ">{name}")?,
                None => writeln!(out, ">sample_{}", index + 1)?,
            }
            let letter = |&state: &u8| *letters.get(usize::from(state)).unwrap_or(&unknown);
            out.write_all(&row.iter().map(letter).chain([b'\n']).collect::<Vec<u8>>())?;
        }
        Ok(())
    })
}
