//! One row of a machine's visible units, as a user types it.

use crate::machine::{Alphabet, Unit};
use crate::{Error, Machine, Result, UNKNOWN};

/// Reads states between commas, or a letter for each unit. `?` is unknown, as are a protein's `X`
/// and a nucleotide's `N`.
pub fn typed_row(text: &str, machine: &Machine) -> Result<Vec<u8>> {
    machine.graph().check_discrete("a typed row")?;
    let units: Vec<&Unit> = machine.units().iter().filter(|unit| !unit.hidden).collect();
    let cells: Vec<String> = match text.contains(',') || units.len() == 1 {
        true => text.split(',').map(|cell| cell.trim().into()).collect(),
        false => text.chars().filter(|letter| !letter.is_whitespace()).map(String::from).collect(),
    };
    if cells.len() != units.len() {
        return Err(Error::invalid(format!(
            "{text:?} is no file, and as a row it has {} states where the machine has {} visible \
             units; give a letter for each, or states between commas",
            cells.len(),
            units.len()
        )));
    }
    let alphabet = Alphabet::of(machine.units());
    let state = |(cell, Unit { name, spelling, .. }): (&String, &Unit)| {
        let word = match (&*cell.to_uppercase(), alphabet) {
            ("X", Some(Alphabet::Protein)) | ("N", Some(Alphabet::Rna | Alphabet::Dna)) => "?",
            (".", Some(_)) => "-",
            ("T", Some(Alphabet::Rna)) => "U",
            ("U", Some(Alphabet::Dna)) => "T",
            _ => cell,
        };
        spelling.typed_state(word).or((word == "?").then_some(UNKNOWN)).ok_or_else(|| {
            let words = spelling.words().join(", ");
            Error::invalid(format!("unit {name:?} has no state {cell:?}, only {words}"))
        })
    };
    cells.iter().zip(units).map(state).collect()
}
