//! States as users type them in options, and as they are shown.

use super::report::Report;
use crate::machine::Unit;
use crate::{Error, Machine, Result, UNKNOWN, formats};
use itertools::Itertools;
use serde_json::Value;
use std::path::Path;

const NAMES_LISTED: usize = 8;
const STATES_SHOWN: usize = 40;

/// Reads `UNIT=STATE` items, or bare states for all the units or all the visible ones, in order.
pub(super) fn parse(machine: &Machine, option: &str, items: &[String]) -> Result<Vec<(usize, u8)>> {
    let (units, visible) = (machine.units(), machine.graph().visible());
    let in_order = !items.iter().any(|item| item.contains('='))
        && [units.len(), visible.len()].contains(&items.len());
    let parse_item = |(place, item): (usize, &String)| {
        let (unit, word) = match item.rsplit_once('=') {
            Some((name, word)) => (place_of(units, name)?, word),
            None if !in_order => {
                let count = units.len();
                return Err(format!("write UNIT=STATE, or a state for each of the {count} units"));
            }
            None if items.len() == units.len() => (place, item.as_str()),
            None => (visible[place], item.as_str()),
        };
        Ok((unit, state_of(&units[unit], word)?))
    };
    let parsed: std::result::Result<_, _> = items.iter().enumerate().map(parse_item).collect();
    parsed.map_err(|cause| Error::invalid(format!("{option}: {cause}")))
}

fn place_of(units: &[Unit], name: &str) -> std::result::Result<usize, String> {
    let place = |name: &str| units.iter().position(|unit| unit.name == name);
    place(name).or_else(|| place(name.trim())).ok_or_else(|| {
        let names = units.iter().take(NAMES_LISTED).map(|unit| &unit.name).join(", ");
        let more = if units.len() > NAMES_LISTED { ", …" } else { "" };
        format!("the machine has no unit {name:?}; its units are {names}{more}")
    })
}

fn state_of(unit: &Unit, word: &str) -> std::result::Result<u8, String> {
    unit.spelling.state_of(word).ok_or_else(|| {
        let states = match unit.spelling.words() {
            [off, on] => format!("{off} and {on}"),
            words => words.join(", "),
        };
        format!("unit {:?} has no state {word:?}, only {states}", unit.name)
    })
}

/// Reads `--start`: states as [`parse`] takes them, or a file whose first row holds them.
pub(super) fn start(machine: &Machine, items: &[String]) -> Result<Vec<(usize, u8)>> {
    match items {
        [path] if Path::new(path).is_file() || path.ends_with(".csv") => {
            let table =
                formats::read_table_for(Path::new(path), &Default::default(), machine)?.table;
            let cells = machine.graph().visible().into_iter().zip(table.rows().row(0).to_vec());
            Ok(cells.filter(|&(_, cell)| cell != UNKNOWN).collect())
        }
        items => parse(machine, "--start", items),
    }
}

/// A state of some units, in their own words.
pub(super) fn words<'a>(
    machine: &'a Machine,
    units: &'a [usize],
    state: &'a [u8],
) -> impl Iterator<Item = String> + 'a {
    units
        .iter()
        .zip(state)
        .map(|(&unit, &cell)| machine.units()[unit].spelling.word(cell).to_owned())
}

pub(super) fn units(machine: &Machine, units: &[usize]) -> Vec<Unit> {
    units.iter().map(|&unit| machine.units()[unit].clone()).collect()
}

pub(super) fn names<'a>(
    machine: &'a Machine,
    units: &'a [usize],
) -> impl Iterator<Item = String> + 'a {
    units.iter().map(|&unit| machine.units()[unit].name.clone())
}

/// A state of all the units, with numbers as numbers.
pub(super) fn as_json(machine: &Machine, state: &[u8]) -> Value {
    let words = machine.units().iter().zip(state).map(|(unit, &cell)| unit.spelling.word(cell));
    words.map(|word| word.parse().map_or(word.into(), Value::Number)).collect()
}

/// A state of all the units, if it is short enough to read.
pub(super) fn summary(machine: &Machine, state: &[u8]) -> Option<String> {
    let named = |(unit, &cell): (&Unit, &u8)| format!("{}={}", unit.name, unit.spelling.word(cell));
    (state.len() <= STATES_SHOWN).then(|| machine.units().iter().zip(state).map(named).join(" "))
}

/// Gives the state a line, or says where it is to be had.
pub(super) fn tell(report: &mut Report, machine: &Machine, state: &[u8], is_written: bool) {
    match summary(machine, state) {
        Some(text) => report.line("state", text),
        None if is_written => {}
        None => report.line("state", "too long to show; -o FILE.csv writes it, and --json has it"),
    }
}
