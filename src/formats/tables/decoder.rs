//! Decides how each column's values become its unit's states, whatever file they came from.

use super::cut::{Cut, has_plain_states};
use super::levels::{self, StateOrder};
use super::matching::Matched;
use super::thresholds;
use super::value::{BadColumn, Distinct, RawColumn, Value};
use super::{Declared, TableReader, codes, listed, quoted, spelling, threshold_for};
use crate::machine::{MAX_STATES, Spelling, Unit};
use crate::{Error, Message, Result, Setting, message};
use itertools::{Itertools, izip};

/// How one column is read, and how its states are written there.
pub(super) struct Decoder {
    pub cut: Option<Cut>,
    /// What reads the values that no threshold does.
    spelling: Spelling,
    /// The column's own word for each state.
    pub words: Vec<String>,
}

impl Decoder {
    pub fn state_of(&self, seen: &Distinct) -> Option<u8> {
        self.cut.map_or_else(|| spelling::state_of(&self.spelling, seen), |cut| cut.state_of(seen))
    }
}

/// The columns that are to be read, one for each unit. A numeric unit's has no values here.
pub(super) struct UnitValues<'a> {
    pub values: &'a [&'a [Distinct]],
    pub rows: usize,
    pub has_header: bool,
    pub is_array: bool,
    /// Puts the file and the line to an error.
    pub blame: &'a dyn Fn(BadColumn) -> Error,
}

/// A decoder for each unit. Without a machine, the units get their spellings too.
pub(super) fn decoders(
    matched: &mut Matched,
    columns: &UnitValues,
    reader: &mut TableReader,
) -> Result<Vec<Decoder>> {
    let UnitValues { values, blame, .. } = *columns;
    let orders = orders(matched, columns, reader)?;
    thresholds::settle_doubt(matched, values, (columns.rows, columns.is_array), reader)
        .map_err(blame)?;
    check_numbers(matched, values, &orders, reader).map_err(blame)?;
    if reader.machine.is_none() {
        spell(matched, columns, &orders, reader).map_err(blame)?;
    }
    thresholds::remember(matched, reader.machine.is_none(), &mut reader.preprocessing);

    let spellings = izip!(&matched.units, orders)
        .map(|(unit, order)| order.map_or_else(|| unit.spelling.clone(), |order| order.cells))
        .collect_vec();
    let uncut = izip!(&spellings, &matched.rules, values)
        .map(|(spelling, rule, &values)| (spelling, if rule.cut.is_some() { &[] } else { values }));
    let words = spelling::translate(&uncut.collect_vec()).map_err(blame)?;
    let decoder =
        |(unit, cut, values, spelling, words): (&Unit, Option<Cut>, &[Distinct], _, _)| {
            let holds_states = |cut: Cut| {
                let is_state = |seen| spelling::own_state(&unit.spelling, seen).is_some();
                cut.keeps_states() && has_plain_states(unit) && values.iter().all(is_state)
            };
            let marks = cut.filter(|&cut| !holds_states(cut)).map(|cut| Spelling::cut(cut.on));
            Decoder { cut, spelling, words: marks.map_or(words, |marks| marks.words().to_vec()) }
        };
    let cuts = matched.rules.iter().map(|rule| rule.cut);
    Ok(izip!(&matched.units, cuts, values.iter().copied(), spellings, words).map(decoder).collect())
}

/// Each column's declared order. It keeps its cut only if it has no levels, and holds numbers.
fn orders(
    matched: &mut Matched,
    columns: &UnitValues,
    reader: &TableReader,
) -> Result<Vec<Option<StateOrder>>> {
    levels::check(reader)?;
    let (shared, mut orders) = (levels::shared(reader), Vec::new());
    for (column, (unit, rule, values)) in
        izip!(&matched.units, &mut matched.rules, columns.values).enumerate()
    {
        if unit.kind().is_numeric() {
            orders.push(None);
            continue;
        }
        let unit = reader.machine.and(Some(unit));
        let given = levels::given(rule, unit, values, &shared)
            .map_err(|(line, cause)| (columns.blame)(BadColumn { column, line, cause }))?;
        rule.cut = rule.cut.filter(|cut| given.is_none() && cut.applies_to(values));
        if let Some(order) = &given {
            rule.declared = Declared::Order(order.names.words().to_vec());
        }
        orders.push(
            given.or_else(|| rule.cut.is_none().then(|| levels::declared(rule, unit, values))?),
        );
    }
    let is_used =
        |states: &&&[String]| orders.iter().flatten().any(|order| order.names.words() == **states);
    match shared.iter().find(|states| !is_used(states)).filter(|_| reader.machine.is_none()) {
        Some(states) => Err(Error::invalid(message![
            format!("no column holds only {}, the states of ", listed(*states)),
            message![Setting::Levels, "; add the others there, or to ", Setting::Missing]
        ])),
        None => Ok(orders),
    }
}

/// Refuses codes for missing, and words that no threshold can read.
fn check_numbers(
    matched: &Matched,
    values: &[&[Distinct]],
    orders: &[Option<StateOrder>],
    reader: &TableReader,
) -> std::result::Result<(), BadColumn> {
    let mut unchecked = Vec::new();
    for (column, (rule, &values, order)) in izip!(&matched.rules, values, orders).enumerate() {
        if let Some(seen) =
            rule.cut.and_then(|cut| values.iter().find(|seen| cut.state_of(seen).is_none()))
        {
            let cause = format!(
                "holds {}, which is not a plain number to compare with ",
                quoted(&seen.text)
            );
            let remedy = match Value::in_locale(&seen.text, true) {
                Value::Number(_) => "its comma may group thousands or start a fraction, so save the numbers without it".into(),
                _ => message!["correct it, or ", codes::give_missing(seen)],
            };
            let cause = message![cause, Setting::Threshold, "; ", remedy];
            return Err(BadColumn { column, line: seen.line, cause });
        }
        let is_listed = order.is_some() && rule.declared.states().is_some();
        let is_known =
            rule.cut.is_none() && (is_listed || rule.categorical || reader.machine.is_some());
        // A few rows for a machine show no range, but its threshold lies in it.
        let usual = rule.cut.map(|cut| cut.on).filter(|_| reader.machine.is_some());
        unchecked.push((if is_known { &[] } else { values }, usual));
    }
    if reader.knows_all_codes() { Ok(()) } else { codes::check_numbers(&unchecked) }
}

/// Gives new units their spellings.
fn spell(
    matched: &mut Matched,
    columns: &UnitValues,
    orders: &[Option<StateOrder>],
    reader: &mut TableReader,
) -> std::result::Result<(), BadColumn> {
    let Matched { units, rules, .. } = matched;
    let named = columns.has_header && thresholds::are_named(units);
    let mut open = Vec::new();
    for (column, (unit, rule, &values, order)) in
        izip!(&*units, &*rules, columns.values, orders).enumerate()
    {
        let is_open = rule.cut.is_none() && order.is_none();
        let fault: Option<(&Distinct, Message)> = match rule.cut {
            Some(cut) if named => thresholds::flattening(&unit.name, cut, values),
            None if is_open && !rule.categorical => thresholds::overlap(&unit.name, values),
            None if is_open && reader.by == Some(column) => values.get(MAX_STATES).map(|seen| {
                let remedy = message!["; cut it in two with ", threshold_for(&unit.name, "X")];
                (seen, message!["has too many values to name groups for ", Setting::By, remedy])
            }),
            _ => None,
        };
        if let Some((seen, cause)) = fault {
            return Err(BadColumn { column, line: seen.line, cause });
        }
        let values = if is_open { values } else { &[] };
        open.push(RawColumn { name: &unit.name, values, categorical: rule.categorical });
    }
    let inferred = spelling::infer(&open, &mut reader.notes)?;
    for (unit, rule, order, inferred) in izip!(units, rules, orders, inferred) {
        if unit.kind().is_numeric() {
            continue;
        }
        let cut = rule.cut.filter(|_| named).map(|cut| Spelling::cut(cut.on));
        unit.spelling = order.as_ref().map(|order| order.names.clone()).or(cut).unwrap_or(inferred);
    }
    Ok(())
}
