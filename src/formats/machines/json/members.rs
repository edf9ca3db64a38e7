//! How a JSON term names its members: `"a"`, `"colour=red"`, or `["colour", "red"]`.

use crate::formats::machines::label::Member;
use crate::formats::wording::quoted;
use crate::machine::{Graph, Kind, Unit};
use itertools::Itertools;
use std::collections::HashMap;

/// The most `=` signs at which `unit=state` is tried. A name with more is written as a pair.
const MOST_EQUALS: usize = 64;

pub(super) fn json_text(name: &str) -> String {
    serde_json::Value::from(name).to_string()
}

pub(super) fn unknown(name: &str) -> String {
    format!("unknown unit {}; correct it, or add it to \"units\"", quoted(name))
}

pub(super) struct Members<'a> {
    graph: &'a Graph,
    units: HashMap<&'a str, usize>,
    has_ordered: bool,
}

impl<'a> Members<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let units = graph.units().iter().map(|unit| &*unit.name).zip(0..).collect();
        Self {
            graph,
            units,
            has_ordered: graph.units().iter().any(|own| own.kind() == Kind::Ordered),
        }
    }

    /// The rising slots of a term, or what is wrong with it.
    pub fn term(&self, members: &[Member]) -> Result<Vec<u32>, String> {
        let mut slots: Vec<u32> = members.iter().map(|member| self.slot(member)).try_collect()?;
        slots.sort_unstable();
        let units = slots.iter().map(|&slot| self.graph.unit_of(slot));
        match units.tuple_windows().find(|(a, b)| a == b) {
            Some((unit, _)) => {
                let name = &self.graph.units()[unit].name;
                let remedy = match self.graph.units()[unit].kind().is_continuous() {
                    true => "its square belongs under \"potentials\"",
                    false => "a bias names its unit once",
                };
                Err(format!("a term names {name:?} twice; {remedy}"))
            }
            None => Ok(slots),
        }
    }

    /// The ordered unit that a member names without a state.
    pub fn ordered(&self, member: &Member) -> Option<&'a Unit> {
        let (Member::Text(name), true) = (member, self.has_ordered) else { return None };
        let unit = &self.graph.units()[*self.units.get(&**name)?];
        (unit.kind() == Kind::Ordered).then_some(unit)
    }

    /// What a member is the sum of: an ordered unit's states times their scores, or else itself.
    pub fn scored(&self, member: &Member) -> Vec<(Member, f64)> {
        let Some(Unit { name, spelling, .. }) = self.ordered(member) else {
            return vec![(member.clone(), 1.0)];
        };
        let states = spelling.words().iter().map(|word| Member::Pair(name.clone(), word.clone()));
        states.zip(spelling.scores().unwrap_or_default()).collect()
    }

    pub fn slot(&self, member: &Member) -> Result<u32, String> {
        match member {
            Member::Pair(name, state) => self.state(name, state),
            Member::Text(text) => self.named(text),
        }
    }

    /// A binary unit's name comes first, and then the earliest `=` that gives a state.
    fn named(&self, text: &str) -> Result<u32, String> {
        let mut cause = match self.unit(text).map(|unit| (unit, &self.graph.units()[unit])) {
            Ok((_, unit)) if unit.is_categorical() => {
                let example = format!("{text}={}", unit.spelling.word(0));
                format!("{text:?} is {}; name one of its states, as in {example:?}", unit.kind())
            }
            Ok((number, _)) => return Ok(self.graph.slots(number).start as u32),
            Err(cause) => cause,
        };
        let ends =
            text.match_indices('=').take(MOST_EQUALS).map(|(at, _)| (&text[..at], &text[at + 1..]));
        for (name, state) in ends.filter(|(name, _)| self.units.contains_key(name)) {
            match self.state(name, state) {
                Ok(slot) => return Ok(slot),
                Err(wrong) => cause = wrong,
            }
        }
        Err(cause)
    }

    fn unit(&self, name: &str) -> Result<usize, String> {
        self.units.get(name).copied().ok_or_else(|| unknown(name))
    }

    fn state(&self, name: &str, word: &str) -> Result<u32, String> {
        let unit = self.unit(name)?;
        let spelling = &self.graph.units()[unit].spelling;
        if spelling.kind().is_numeric() {
            return Err(format!(
                "{name:?} is {}, so a term names it without a state",
                spelling.kind()
            ));
        } else if !spelling.is_categorical() {
            return Err(format!(
                "{name:?} is a ±1 unit, which a term names without a state; \
                 to weigh its states apart, list it under \"categorical\""
            ));
        }
        let exact = spelling.words().iter().position(|own| own == word);
        let state =
            exact.or_else(|| spelling.state_of(word).map(usize::from)).ok_or_else(|| {
                format!("{name:?} has no state {word:?}, only {}", spelling.words().join(", "))
            })?;
        Ok((self.graph.slots(unit).start + state) as u32)
    }

    /// Each slot as JSON, in the plainest form that reads back as it.
    pub fn written(&self) -> Vec<String> {
        let write = |slot: u32| {
            let (text, unit) = (self.graph.slot_name(slot), self.graph.unit_of(slot));
            let unit = &self.graph.units()[unit];
            match self.graph.state_of(slot).filter(|_| self.named(&text) != Ok(slot)) {
                Some(state) => {
                    format!("[{}, {}]", json_text(&unit.name), json_text(unit.spelling.word(state)))
                }
                None => json_text(&text),
            }
        };
        (0..self.graph.slot_count() as u32).map(write).collect()
    }
}
