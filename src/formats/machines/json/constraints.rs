//! A JSON machine's constraints and integers.

use super::JsonText;
use super::members::{Members, json_text};
use crate::formats::machines::label::{Label, Member};
use crate::formats::number;
use crate::formats::wording::quoted;
use crate::machine::{Builder, Cost, Decimal, Factor, Graph, Integer};
use crate::{Error, Machine, Result};
use itertools::Itertools;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use std::collections::HashMap;
use std::io::{self, Write};

const CONSTRAINT_FORM: &str = r#"a constraint looks like {"sum": {"a": 4, "b": 3}, "max": 5}"#;
const INTEGER_FORM: &str = r#"an integer looks like {"name": "n", "min": 0, "max": 9}"#;

/// A JSON number with all its digits.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Box<RawValue>")]
struct Exact(Decimal);

impl TryFrom<Box<RawValue>> for Exact {
    type Error = String;

    fn try_from(text: Box<RawValue>) -> std::result::Result<Self, String> {
        let misfit = || format!("{} is not a number of up to 28 digits", quoted(text.get()));
        number::exact(text.get(), false).map(Self).ok_or_else(misfit)
    }
}

/// An object of units and coefficients, or a list of such pairs. Repeats add up in both.
#[derive(Default)]
struct JsonSum(Vec<(Member, Exact)>);

impl<'de> Deserialize<'de> for JsonSum {
    fn deserialize<D: Deserializer<'de>>(source: D) -> std::result::Result<Self, D::Error> {
        source.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for JsonSum {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("units with their coefficients")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> std::result::Result<Self, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).try_collect().map(Self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> std::result::Result<Self, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose()).try_collect().map(Self)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
struct JsonConstraint {
    name: Option<String>,
    sum: JsonSum,
    min: Option<Exact>,
    max: Option<Exact>,
    equals: Option<Exact>,
    cost: Option<Exact>,
    penalty: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
struct JsonInteger {
    name: Label,
    min: i64,
    max: i64,
    /// Where its digits are listed themselves: the place of the lowest among the units.
    first: Option<u32>,
}

#[derive(Default)]
pub(super) struct Integers {
    /// Those that stand among the units under their own names.
    named: HashMap<String, Integer>,
    /// Those whose digits do, and whose bounds are among the constraints.
    listed: Vec<Integer>,
}

impl Integers {
    /// Reads them, and puts its digits in the place of each that is among the `names`.
    pub fn read(source: &JsonText, items: &[&RawValue], names: &mut Vec<String>) -> Result<Self> {
        let (mut integers, mut waiting) = (Self::default(), HashMap::new());
        for &item in items {
            let JsonInteger { name, min, max, first } = source.parse(item, INTEGER_FORM)?;
            let integer =
                Integer { name: name.0, lower: min, upper: max, first: first.unwrap_or(0) };
            if min > max {
                return Err(source.blame(item, "\"min\" is above \"max\"; correct them"));
            } else if first.is_some() {
                integers.listed.push(integer);
            } else if waiting.insert(integer.name.clone(), (integer, item)).is_some() {
                return Err(source.blame(item, "this integer is listed twice; keep one"));
            }
        }
        for name in std::mem::take(names) {
            let Some((integer, _)) = waiting.remove(&name) else {
                names.push(name);
                continue;
            };
            let integer = Integer { first: names.len() as u32, ..integer };
            names.extend(integer.units().map(|unit| unit.name));
            Graph::check_size(names.len(), 0)?;
            integers.named.insert(name, integer);
        }
        match waiting.into_iter().min_by(|a, b| a.0.cmp(&b.0)) {
            Some((name, (_, item))) => Err(source.blame(item, super::members::unknown(&name))),
            None => Ok(integers),
        }
    }

    pub fn get(&self, member: &Member) -> Option<&Integer> {
        match member {
            Member::Text(name) => self.named.get(name),
            Member::Pair(..) => None,
        }
    }

    /// Those that stand under their own names, in the order of their units.
    pub fn named(&self) -> impl Iterator<Item = &Integer> {
        self.named.values().sorted_by_key(|own| (own.digits().start, own.digits().end, &own.name))
    }

    pub fn build(self, mut builder: Builder) -> Result<Machine> {
        self.named().for_each(|own| _ = builder.add_integer(own.clone()));
        let machine = builder.build()?;
        let all = machine
            .integers()
            .iter()
            .cloned()
            .merge_by(self.listed, |a, b| a.first <= b.first)
            .collect();
        machine.with_integers(all)
    }
}

/// Adds a term whose product has some slots and one or two integers.
pub(super) fn add_term(
    builder: &mut Builder,
    slots: &[u32],
    integers: &[&Integer],
    weight: f64,
) -> Result<()> {
    let Some((integer, others)) = integers.split_first() else {
        builder.add(slots, weight);
        return Ok(());
    };
    if others.len() > 1 {
        return Err(Error::invalid("a term may multiply two integers at most"));
    }
    // A digit is (1 + spin)/2.
    let mut middle = integer.lower as f64;
    for (place, unit) in (0..).zip(integer.digits()) {
        let (half, slots) =
            (2f64.powi(place - 1), [slots, &[builder.slot(unit as usize, 0)]].concat());
        add_term(builder, &slots, others, weight * half)?;
        middle += half;
    }
    add_term(builder, slots, others, weight * middle)
}

pub(super) fn read(
    source: &JsonText,
    item: &RawValue,
    members: &Members,
    integers: &Integers,
    builder: &Builder,
) -> Result<Factor> {
    let JsonConstraint { name, sum, min, max, equals, cost, penalty } =
        source.parse(item, CONSTRAINT_FORM)?;
    let blame = |cause: &str| source.blame(item, cause);
    let bounds = match (min, max, equals) {
        (None, None, Some(_)) => [equals; 2],
        (Some(_), _, None) | (_, Some(_), None) => [min, max],
        _ => return Err(blame("a constraint needs \"min\", \"max\" or both, or else \"equals\"")),
    };
    let cost = match (cost, penalty.as_deref()) {
        (None, None) => Cost::Hard,
        (Some(weight), None) => Cost::Once(weight.0),
        (Some(weight), Some("linear")) => Cost::Linear(weight.0),
        (Some(weight), Some("quadratic")) => Cost::Squared(weight.0),
        _ => return Err(blame("\"penalty\" is \"linear\" or \"quadratic\", and needs a \"cost\"")),
    };
    let too_large = || blame("the constraint's numbers pass 28 digits; scale them down");
    let (mut bounds, mut slots) = (bounds.map(|own| own.map(|own| own.0)), Vec::new());
    for (member, Exact(coefficient)) in sum.0 {
        let Some(integer) = integers.get(&member) else {
            slots.push((members.slot(&member).map_err(|cause| blame(&cause))?, coefficient));
            continue;
        };
        let times = |own: Decimal| own.checked_mul(coefficient).ok_or_else(too_large);
        for (place, unit) in integer.digits().enumerate() {
            slots.push((builder.slot(unit as usize, 0), times((1u64 << place).into())?));
        }
        for bound in bounds.iter_mut().flatten() {
            *bound = bound.checked_sub(times(integer.lower.into())?).ok_or_else(too_large)?;
        }
    }
    let mut factor = Factor::new(slots, bounds[0], bounds[1], cost).map_err(|_| too_large())?;
    factor.name = name.map(Into::into);
    Ok(factor)
}

pub(super) fn write(out: &mut dyn Write, machine: &Machine) -> io::Result<()> {
    write_list(out, "integers", machine.integers(), |Integer { name, lower, upper, first }| {
        format!(
            "\"name\": {}, \"min\": {lower}, \"max\": {upper}, \"first\": {first}",
            json_text(name)
        )
    })?;
    if machine.factors().is_empty() {
        return Ok(());
    }
    let names = Members::new(machine.graph()).written();
    write_list(out, "constraints", machine.factors(), |factor| {
        let members =
            || factor.members().iter().map(|&(slot, own)| (&names[slot as usize], own.normalize()));
        let sum = match members().all(|(name, _)| name.starts_with('"')) {
            true => {
                format!("{{{}}}", members().map(|(name, own)| format!("{name}: {own}")).join(", "))
            }
            false => {
                format!("[{}]", members().map(|(name, own)| format!("[{name}, {own}]")).join(", "))
            }
        };
        let (weight, penalty) = match factor.cost() {
            Cost::Hard => (None, None),
            Cost::Once(weight) => (Some(weight), None),
            Cost::Linear(weight) => (Some(weight), Some("linear")),
            Cost::Squared(weight) => (Some(weight), Some("quadratic")),
        };
        let spelled = |own: Option<Decimal>| own.map(|own| own.normalize().to_string());
        // One with no bound at all gets one that every sum meets.
        let [lower, upper] = factor.bounds();
        let lower = lower.or_else(|| upper.is_none().then(|| factor.range()[0]));
        let keys = [
            ("name", factor.name.as_deref().map(json_text)),
            ("sum", Some(sum)),
            ("min", spelled(lower.filter(|_| lower != upper))),
            ("max", spelled(upper.filter(|_| lower != upper))),
            ("equals", spelled(lower.filter(|_| lower == upper))),
            ("cost", spelled(weight)),
            ("penalty", penalty.map(json_text)),
        ];
        keys.into_iter()
            .filter_map(|(key, value)| Some(format!("\"{key}\": {}", value?)))
            .join(", ")
    })
}

/// A key whose list has a line for each object, unless it is empty.
pub(super) fn write_list<T>(
    out: &mut dyn Write,
    key: &str,
    items: impl IntoIterator<Item = T>,
    keys: impl Fn(T) -> String,
) -> io::Result<()> {
    let mut items = items.into_iter().peekable();
    if items.peek().is_none() {
        return Ok(());
    }
    write!(out, ",\n  \"{key}\": [\n    {{{}}}\n  ]", items.map(keys).format("},\n    {"))
}
