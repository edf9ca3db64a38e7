//! What a command needs of the program around it.

use crate::formats::{self, Loaded, ProblemOptions, Reading, TableOptions};
use crate::{Machine, Observer, Result};
use std::path::Path;

/// The terminal, or a program that [calls](super::call) commands and may keep inputs in memory.
pub trait Front: Observer {
    /// Whether there is an input of that name.
    fn has(&self, name: &Path) -> bool {
        name.exists()
    }

    /// The machine of that name.
    fn read_problem(&self, name: &Path, options: &ProblemOptions) -> Result<Loaded> {
        formats::read_problem(name, options)
    }

    /// The table of that name, in the order and spelling of `machine` if there is one.
    fn read_table(
        &self,
        name: &Path,
        options: &TableOptions,
        machine: Option<&Machine>,
    ) -> Result<Reading> {
        read_table(name, options, machine)
    }

    /// Passes on a note or a warning that cannot wait for the result.
    fn say(&self, kind: &str, message: &str);

    /// Long work begins, which has a result to keep if it is stopped.
    fn begin(&self) {}

    /// That work is over.
    fn end(&self) {}

    /// Whether the user has asked for a stop.
    fn interrupted(&self) -> bool;
}

/// What [`Front::read_table`] does with a file.
pub fn read_table(
    path: &Path,
    options: &TableOptions,
    machine: Option<&Machine>,
) -> Result<Reading> {
    match machine {
        Some(machine) => formats::read_table_for(path, options, machine),
        None => formats::read_table(path, options),
    }
}
