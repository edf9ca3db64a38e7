//! States as users type them in options, and as they are shown.

use crate::machine::Unit;
use crate::{Error, Machine, Result};
use serde_json::Value;

/// Reads `UNIT=STATE` items, or bare states for all the units or all the visible ones, in order.
pub(super) fn parse(machine: &Machine, option: &str, items: &[String]) -> Result<Vec<(usize, u8)>> {
    let (units, visible) = (machine.units(), machine.graph().visible());
    let in_order = !items.iter().any(|item| item.contains('='))
        && [units.len(), visible.len()].contains(&items.len());
    let parse_item = |(place, item): (usize, &String)| {
        let fault = |cause: String| Error::invalid(format!("{option} {item}: {cause}"));
        let (unit, word) = match item.rsplit_once('=') {
            None if in_order => {
                (if items.len() == units.len() { place } else { visible[place] }, item.as_str())
            }
            None => {
                return Err(fault(format!(
                    "write UNIT=STATE, or a state for each of the {} units",
                    units.len()
                )));
            }
            Some((name, word)) => {
                let unit = [name, name.trim()]
                    .iter()
                    .find_map(|name| units.iter().position(|unit| unit.name == *name));
                (
                    unit.ok_or_else(|| {
                        fault(format!(
                            "the machine has no unit {name:?}; `heatbath show` lists its units"
                        ))
                    })?,
                    word,
                )
            }
        };
        let spelling = &units[unit].spelling;
        let state = spelling.state_of(word).ok_or_else(|| {
            fault(format!(
                "the unit's states are {}",
                match spelling.words() {
                    [off, on] => format!("{off} and {on}"),
                    words => words.join(", "),
                }
            ))
        })?;
        Ok((unit, state))
    };
    items.iter().enumerate().map(parse_item).collect()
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
pub(super) fn summary(machine: &Machine, state: &[u8]) -> String {
    if state.len() > 40 {
        return "add -o FILE.csv or --json to get it".into();
    }
    let named = machine
        .units()
        .iter()
        .zip(state)
        .map(|(unit, &cell)| format!("{}={}", unit.name, unit.spelling.word(cell)));
    named.collect::<Vec<_>>().join(" ")
}
