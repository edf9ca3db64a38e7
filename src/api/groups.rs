//! The groups of units by which a report colours its nodes.

use super::Host;
use super::parse::ParsedValue;
use crate::formats::{self, NameIndex, listed};
use crate::machine::Unit;
use crate::report::Group;
use crate::{Error, Result, Setting, message};
use itertools::Itertools;
use std::path::{Path, PathBuf};
use std::str::FromStr;

/// Units that share a colour. It parses from a file's name, or from `NAME=a,b,c`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// A table with a column of units and a column of their groups.
    File(PathBuf),
    /// A group and its units. Unless it is part of a unit's name, `*` stands for any text.
    Named(String, Vec<String>),
}

impl FromStr for Grouping {
    type Err = &'static str;

    fn from_str(text: &str) -> ParsedValue<Self> {
        let named = text.split_once('=').filter(|_| !Path::new(text).is_file());
        let Some((name, units)) = named else { return Ok(Self::File(text.into())) };
        let units = units.split(',').map(str::trim).filter(|unit| !unit.is_empty());
        match (name.trim(), units.map(String::from).collect_vec()) {
            (name, units) if !name.is_empty() && !units.is_empty() => {
                Ok(Self::Named(name.into(), units))
            }
            _ => Err("give a file, or a group's name and its units, as in mood=sad,tired"),
        }
    }
}

impl Grouping {
    pub(super) fn path(&self) -> Option<&Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }
}

/// The groups in the order of their first mention. A unit that is named outright is in that group, and
/// another is in the first whose pattern fits it.
pub(super) fn resolve(given: &[Grouping], units: &[Unit], host: &dyn Host) -> Result<Vec<Group>> {
    if given.is_empty() {
        return Ok(Vec::new());
    }
    let names = units.iter().map(|unit| &*unit.name).collect_vec();
    let (index, mut mentions) = (NameIndex::new(&names), Vec::new());
    for grouping in given {
        match grouping {
            Grouping::File(path) => mentions.extend(read(path, &index, host)?),
            Grouping::Named(group, own) => {
                mentions.extend(own.iter().map(|unit| (unit.clone(), group.clone())));
            }
        }
    }
    let (mut named, mut fitted) = (vec![None; names.len()], vec![None; names.len()]);
    for (text, group) in &mentions {
        if let Some(&unit) = index.find(text).first() {
            if let Some(other) = named[unit].replace(group).filter(|&other| other != group) {
                let cause = format!(" puts {text:?} in both {other:?} and {group:?}; keep one");
                return Err(Error::invalid(message![Setting::Groups, cause]));
            }
            continue;
        }
        let found = names.iter().positions(|name| fits(text, name)).collect_vec();
        if found.is_empty() {
            let cause = format!(" names {text:?}, but the units are {}", listed(&names));
            return Err(Error::invalid(message![Setting::Groups, cause]));
        }
        found.into_iter().for_each(|unit| _ = fitted[unit].get_or_insert(group));
    }
    let member = |unit: usize| Some((named[unit].or(fitted[unit])?, names[unit].to_owned()));
    let mut members = (0..names.len()).filter_map(member).into_group_map();
    let group = |(_, name)| Some(Group { units: members.remove(name)?, name: String::clone(name) });
    Ok(mentions.iter().map(|(unit, group)| (unit, group)).filter_map(group).collect())
}

/// Whether a name fits a pattern in which `*` stands for any text.
fn fits(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return false };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    middle.split('*').fold(inside, |left, part| Some(left?.split_once(part)?.1)).is_some()
}

/// Each unit that a file gives a group, and that group. The units' column is known by its cells, and a
/// header by naming no unit there.
fn read(path: &Path, index: &NameIndex, host: &dyn Host) -> Result<Vec<(String, String)>> {
    let records = formats::read_records(path)?.into_iter().map(|(_, cells)| cells).collect_vec();
    let cell = |row: usize, column: usize| records[row].get(column).map_or("", String::as_str);
    let is_unit = |row: usize, column: usize| !index.find(cell(row, column)).is_empty();
    let width = records.iter().map(Vec::len).max().unwrap_or(0);
    let found = |column: usize| {
        let rows = (0..records.len()).filter(|&row| is_unit(row, column));
        rows.unique_by(|&row| cell(row, column)).count()
    };
    // R and pandas write row numbers under an empty name, and those may look like numbered units.
    let rank = |&column: &usize| (found(column) > 0, !cell(0, column).is_empty(), found(column));
    let Some(units) = (0..width).rev().max_by_key(rank).filter(|&column| found(column) > 0) else {
        let cause = "no cell names a unit; give a row for each unit, with its name and its group";
        return Err(Error::content(path, None, cause));
    };
    let has_header = !is_unit(0, units);
    let has_name = |&column: &usize| column != units && !(has_header && cell(0, column).is_empty());
    let others = (0..width).filter(has_name).collect_vec();
    let is_named = |&column: &usize| has_header && cell(0, column).eq_ignore_ascii_case("group");
    let groups =
        others.iter().copied().find(is_named).or(others.iter().copied().exactly_one().ok());
    let Some(groups) = groups else {
        let cause =
            "the units need one column of groups beside them, or one that is named \"group\"";
        return Err(Error::content(path, None, cause));
    };
    let rows =
        (usize::from(has_header)..records.len()).filter(|&row| !cell(row, groups).is_empty());
    let (known, unknown): (Vec<_>, Vec<_>) = rows.partition(|&row| is_unit(row, units));
    if !unknown.is_empty() {
        let names = listed(unknown.iter().map(|&row| cell(row, units)));
        host.note(
            &format!("{}: these name no unit, and are left out: {names}", path.display()).into(),
        );
    }
    Ok(known.into_iter().map(|row| (cell(row, units).into(), cell(row, groups).into())).collect())
}
