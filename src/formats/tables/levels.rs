//! Finds the order of a column's states, where the user or the column's source declares one.

use super::matching::UnitRule;
use super::spelling::own_state;
use super::value::{Distinct, Value};
use super::{Declared, Levels, TableReader, codes, listed, polarity, quoted, scales};
use crate::machine::{MAX_STATES, Spelling, Unit};
use crate::{Error, Message, Result, Setting, message};
use itertools::Itertools;

/// A column's states in rising order.
pub(super) struct StateOrder {
    /// As its cells write them.
    pub cells: Spelling,
    /// As its unit names them, which differs where the cells are codes with labels.
    pub names: Spelling,
}

impl StateOrder {
    /// None unless the names can be a unit's. They are `ranked` if they rise in size.
    fn new(names: &[String], ranked: bool, rule: &UnitRule) -> Option<Self> {
        let spelled = |words: &[String]| match words {
            [off, on] if off != on && !rule.categorical => Some(Spelling::binary(off, on)),
            _ if ranked && !rule.categorical => Spelling::ordered(words).ok(),
            _ => Spelling::categorical(words).ok(),
        };
        let cells = names.iter().map(|name| rule.declared.code_of(name).into()).collect_vec();
        Some(Self { cells: spelled(&cells)?, names: spelled(names)? })
    }

    fn lacks<'a>(&self, values: &'a [Distinct]) -> Option<&'a Distinct> {
        values.iter().find(|seen| own_state(&self.cells, seen).is_none())
    }
}

/// Refuses levels that no unit could have, or that reorder the states of a machine's unit.
pub(super) fn check(reader: &TableReader) -> Result<()> {
    for Levels { column, states } in &reader.options.levels {
        let values = states.iter().map(|state| Value::of(state)).collect_vec();
        if Spelling::categorical(states).is_err() {
            let cause = format!(" needs from 2 to {MAX_STATES} different states");
            return Err(Error::invalid(message![Setting::Levels, cause]));
        }
        let is_shuffled = |unit: &&Unit| {
            let own = unit.spelling.words().iter().map(|word| Value::of(word)).collect_vec();
            own != values
                && own.len() == values.len()
                && own.iter().all(|word| values.contains(word))
        };
        let mut units =
            reader.units().filter(|unit| column.as_ref().is_none_or(|name| *name == unit.name));
        if let Some(unit) = units.clone().find(is_shuffled)
            && !units.any(|unit| is_spelled(unit, states))
        {
            let (name, own) = (quoted(&unit.name), listed(unit.spelling.words()));
            let cause = format!(" differs from the machine, whose unit {name} has the order {own}");
            return Err(Error::invalid(message![Setting::Levels, cause, "; leave it out"]));
        }
    }
    Ok(())
}

fn is_spelled(unit: &Unit, states: &[String]) -> bool {
    let own = unit.spelling.words().iter().map(|word| Value::of(word));
    own.eq(states.iter().map(|state| Value::of(state)))
}

/// The user's levels that are for every column that holds them, less those that only repeat the fit's.
pub(super) fn shared<'a>(reader: &TableReader<'a>) -> Vec<&'a [String]> {
    let shared = reader.options.levels.iter().filter(|levels| levels.column.is_none());
    let is_new = |states: &&[String]| !reader.units().any(|unit| is_spelled(unit, states));
    shared.map(|levels| &levels.states[..]).filter(is_new).collect()
}

/// The order that the user gives, or else the value to blame and why. `unit` is the machine's.
pub(super) fn given(
    rule: &UnitRule,
    unit: Option<&Unit>,
    values: &[Distinct],
    shared: &[&[String]],
) -> std::result::Result<Option<StateOrder>, (usize, Message)> {
    let fits = |order: &StateOrder| {
        unit.is_none_or(|unit| unit.state_count() == order.cells.words().len())
    };
    if let Some(order) = rule.levels.as_ref().and_then(|levels| StateOrder::new(levels, true, rule))
    {
        let levels = listed(order.names.words());
        return match order.lacks(values) {
            Some(seen) => {
                let cause =
                    format!("holds {}, which is not among {levels} in ", quoted(&seen.text));
                Err((
                    seen.line,
                    message![
                        cause,
                        Setting::Levels,
                        "; add it there, or ",
                        codes::give_missing(seen)
                    ],
                ))
            }
            None if fits(&order) => Ok(Some(order)),
            None => {
                let cause = "has another number of states in the machine than in ";
                Err((values.first().map_or(1, |seen| seen.line), message![cause, Setting::Levels]))
            }
        };
    }
    if values.is_empty() || rule.cut.is_some_and(|cut| cut.is_named || !cut.is_given) {
        return Ok(None);
    }
    let mut orders = shared.iter().filter_map(|states| StateOrder::new(states, true, rule));
    Ok(orders.find(|order| fits(order) && order.lacks(values).is_none()))
}

/// The order that the column's source gives, if all its values have a place in it.
pub(super) fn declared(
    rule: &UnitRule,
    unit: Option<&Unit>,
    values: &[Distinct],
) -> Option<StateOrder> {
    let names = match (rule.declared.labels(), unit) {
        (Some(_), Some(unit)) => unit.spelling.words().to_vec(),
        (Some(labels), None) => {
            let labels = labels.iter().map(|(code, label)| (Value::of(code), label));
            let used = labels.filter(|(code, _)| values.iter().any(|seen| seen.value == *code));
            let by_code = |a: &(Value, _), b: &(Value, _)| {
                a.0.number().unwrap_or(0.0).total_cmp(&b.0.number().unwrap_or(0.0))
            };
            let mut names = used.sorted_by(by_code).map(|(_, label)| label.clone()).collect_vec();
            // Yes is on, although many surveys code it 1 and no 2.
            if names.len() == 2 && polarity::by_meaning(&names[0], &names[1]).is_gt() {
                names.reverse();
            }
            names
        }
        (None, None) => rule.declared.states()?.to_vec(),
        (None, Some(_)) => return None,
    };
    let is_ranked = matches!(rule.declared, Declared::Order(_) | Declared::RankedLabels(_));
    let order = match along_a_scale(&names).filter(|_| !is_ranked && unit.is_none()) {
        Some(rising) => StateOrder::new(&rising, true, rule),
        None => StateOrder::new(&names, is_ranked, rule),
    };
    order.filter(|order| order.lacks(values).is_none())
}

/// Three or more words of a usual scale in its order, or in the reverse if that is how they stand.
fn along_a_scale(names: &[String]) -> Option<Vec<String>> {
    if !(3..=MAX_STATES).contains(&names.len()) {
        return None;
    }
    let values =
        names.iter().map(|name| Distinct::once(Value::of(name), name.clone(), 0)).collect_vec();
    let rising = scales::order(&values.iter().collect_vec())?;
    let rising = rising.into_iter().map(|seen| seen.text.clone()).collect_vec();
    let are_words = values.iter().any(|seen| seen.value.is_word());
    are_words.then(|| if rising.iter().rev().eq(names) { names.into() } else { rising })
}
