//! Typed values among a machine's notes.

use std::collections::BTreeMap;
use std::str::FromStr;

pub(super) type Notes = BTreeMap<String, String>;

pub(super) fn text(value: &Option<impl ToString>) -> Option<String> {
    value.as_ref().map(ToString::to_string)
}

/// Removes a note, if it parses.
pub(super) fn take<T: FromStr>(notes: &mut Notes, name: &str) -> Option<T> {
    notes.get(name)?.parse().ok().inspect(|_| _ = notes.remove(name))
}
