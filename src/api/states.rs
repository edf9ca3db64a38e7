//! States as users give them, and as they are shown.

use super::Summary;
use crate::machine::Unit;
use crate::{Error, Machine, Result, Setting, UNKNOWN, formats, message};
use itertools::Itertools;
use serde_json::Value;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

const NAMES_LISTED: usize = 8;
const STATES_SHOWN: usize = 40;

/// A unit's state, in the machine's own words. It is made from text such as `a=1`, or a bare `1`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    /// The unit's name. A list without names covers all the units, or all visible ones, in order.
    pub unit: Option<String>,
    /// The state.
    pub state: String,
}

impl From<&str> for Assignment {
    fn from(text: &str) -> Self {
        let (unit, state) = text.rsplit_once('=').unzip();
        Self { unit: unit.map(Into::into), state: state.unwrap_or(text).into() }
    }
}

impl Assignment {
    /// The unit's number and its state, or else the whole text. Names and states may both hold `=`,
    /// so the text is split where a unit's name ends.
    fn split(&self, places: &HashMap<&str, usize>, units: &[Unit]) -> (Option<usize>, String) {
        let Some(unit) = &self.unit else { return (None, self.state.clone()) };
        let text = format!("{unit}={}", self.state);
        let place = |name: &str| places.get(name).or_else(|| places.get(name.trim())).copied();
        let split = |(at, _): (usize, &str)| match place(&text[..at]) {
            Some(unit) => Some((unit, &text[at + 1..])),
            // As in `age>=40`.
            None => Some((place(text[..at].strip_suffix('>')?)?, &text[at - 1..])),
        };
        let splits = text.rmatch_indices('=').filter_map(split);
        let best =
            splits.min_by_key(|&(unit, state)| units[unit].spelling.typed_state(state).is_none());
        best.map_or((None, text.clone()), |(unit, state)| (Some(unit), state.into()))
    }
}

/// Where a run begins.
#[derive(Clone, Debug, Default)]
pub enum InitialState {
    /// Anywhere.
    #[default]
    Random,
    /// With these units in these states.
    Given(Vec<Assignment>),
    /// In the first row of this file.
    File(PathBuf),
}

/// One word that names a file is that file, and any others are [`Assignment`]s.
impl From<Vec<String>> for InitialState {
    fn from(words: Vec<String>) -> Self {
        match &words[..] {
            [] => Self::Random,
            [path] if Path::new(path).is_file() || path.ends_with(".csv") => {
                Self::File(path.into())
            }
            _ => Self::Given(words.iter().map(|word| word.as_str().into()).collect()),
        }
    }
}

impl InitialState {
    pub(super) fn resolve(&self, machine: &Machine) -> Result<Vec<(usize, u8)>> {
        match self {
            Self::Random => Ok(Vec::new()),
            Self::Given(states) => resolve(machine, Setting::Start, states),
            Self::File(path) => {
                let table = formats::read_table_for(path, &Default::default(), machine)?.table;
                let cells = machine.graph().visible().into_iter().zip(table.rows().row(0).to_vec());
                Ok(cells.filter(|&(_, cell)| cell != UNKNOWN).collect())
            }
        }
    }
}

/// The number of each unit that `setting` gives, with that of its state.
pub(super) fn resolve(
    machine: &Machine,
    setting: Setting,
    given: &[Assignment],
) -> Result<Vec<(usize, u8)>> {
    let (units, visible) = (machine.units(), machine.graph().visible());
    let places: HashMap<&str, usize> = match given.iter().any(|one| one.unit.is_some()) {
        true => units.iter().map(|unit| unit.name.as_str()).zip(0..).collect(),
        false => HashMap::new(),
    };
    let mut named: Vec<(Option<usize>, String)> = Vec::new();
    for one in given {
        match (one.split(&places, units), named.last_mut()) {
            // A state such as `1,2` was cut in two at its comma.
            ((None, rest), Some((Some(unit), state)))
                if one.unit.is_none()
                    && units[*unit].spelling.words().iter().any(|word| word.contains(',')) =>
            {
                *state += &format!(",{rest}");
            }
            (pair, _) => named.push(pair),
        }
    }
    let in_order = named.iter().all(|one| one.0.is_none())
        && [units.len(), visible.len()].contains(&named.len());
    let resolve_one = |(place, (unit, state)): (usize, &(Option<usize>, String))| {
        let in_turn =
            in_order.then(|| if named.len() == units.len() { place } else { visible[place] });
        let is_word =
            |&unit: &usize| !state.contains('=') || units[unit].spelling.state_of(state).is_some();
        let unit = unit.or(in_turn.filter(is_word)).ok_or_else(|| match state.split_once('=') {
            Some((name, _)) => no_such_unit(units, name),
            None => format!("write UNIT=STATE, or a state for each of the {} units", units.len()),
        })?;
        let number = units[unit].spelling.typed_state(state);
        Ok((unit, number.ok_or_else(|| no_such_state(&units[unit], state))?))
    };
    let resolved: std::result::Result<_, String> =
        named.iter().enumerate().map(resolve_one).collect();
    resolved.map_err(|cause| Error::invalid(message![setting, ": ", cause]))
}

fn no_such_unit(units: &[Unit], name: &str) -> String {
    let names = units.iter().take(NAMES_LISTED).map(|unit| &unit.name).join(", ");
    let more = if units.len() > NAMES_LISTED { ", …" } else { "" };
    format!("the machine has no unit {name:?}; its units are {names}{more}")
}

fn no_such_state(unit: &Unit, word: &str) -> String {
    let states = match unit.spelling.words() {
        [off, on] => format!("{off} and {on}"),
        words => words.join(", "),
    };
    format!("unit {:?} has no state {word:?}, only {states}", unit.name)
}

/// A state, with numbers as numbers.
pub(super) fn as_json(units: &[Unit], state: &[u8]) -> Value {
    let words = units.iter().zip(state).map(|(unit, &cell)| unit.spelling.word(cell));
    words.map(|word| word.parse().map_or_else(|_| word.into(), Value::Number)).collect()
}

/// A state as text, if it is short enough to read.
pub(super) fn as_text(units: &[Unit], state: &[u8]) -> Option<String> {
    let named = |(unit, &cell): (&Unit, &u8)| format!("{}={}", unit.name, unit.spelling.word(cell));
    (state.len() <= STATES_SHOWN).then(|| units.iter().zip(state).map(named).join(" "))
}

/// Gives the state a line, or says where it is to be had.
pub(super) fn tell(summary: &mut Summary, units: &[Unit], state: &[u8]) {
    if let Some(text) = as_text(units, state) {
        summary.line("state", text);
    } else if summary.written.is_empty() {
        let (file, json) = (Setting::Output.with("FILE.csv"), Setting::Json);
        let advice = message!["too long to show; ", file, " writes it, and ", json, " has it"];
        summary.line("state", advice);
    }
}
