//! Splits a table by one of its columns, and checks that both groups can be fitted.

use crate::learn::defaults::comparison::least_rows;
use crate::machine::Unit;
use crate::table::Cells;
use crate::{Error, Result, Setting, Table, UNKNOWN, message};
use itertools::Itertools;

/// The rows of two groups.
pub(super) struct Split {
    pub names: [String; 2],
    /// Without the grouping column. Survey weights are scaled in each by itself.
    pub tables: [Table; 2],
}

impl Split {
    /// `between` names two states of the column `by`, unless it has only two.
    pub fn new(table: &Table, by: usize, between: &[String]) -> Result<Self> {
        let column = table.columns().get(by).filter(|own| !own.kind().is_numeric());
        let column =
            column.ok_or_else(|| Error::invalid("the groups must be a column of states"))?;
        check_rows(table)?;
        let others = (0..table.columns().len()).filter(|&own| own != by).collect_vec();
        if others.len() < 2 {
            let cause = format!("a network needs two columns beside {:?}", column.name);
            return Err(Error::invalid(cause));
        }
        let states = chosen_states(column, &table.counts()[by], between)?;
        let names = states.map(|state| column.spelling.word(state).to_owned());
        let group = |place: usize| {
            let is_member = |&row: &usize| {
                let cells = table.rows().row(row);
                cells[by] == states[place]
                    && table.weight(row) > 0.0
                    && others.iter().any(|&own| cells[own] != UNKNOWN)
            };
            let rows = (0..table.rows().len()).filter(is_member).collect_vec();
            let label = format!("the group {:?} of {:?}", names[place], column.name);
            let weights = rows.iter().map(|&row| table.weight(row)).collect_vec();
            let count = if table.is_sampled() { rows.len() as f64 } else { weights.iter().sum() };
            let (least, width) = (least_rows(others.len()), others.len());
            if count < least as f64 {
                return Err(Error::invalid(format!(
                    "{label} has too few rows: {count}, where a network of {width} columns needs {least}"
                )));
            }
            let units = others.iter().map(|&own| table.columns()[own].clone()).collect();
            let group =
                Table::new(units, table.rows().picked(rows).columns(&others), Cells::States)?;
            check_variation(&group, &label)?;
            if table.is_sampled() { group.sampled(weights) } else { group.weighted(weights) }
        };
        Ok(Self { tables: [group(0)?, group(1)?], names })
    }
}

/// Only rows that were each seen some whole number of times can be dealt out anew.
fn check_rows(table: &Table) -> Result<()> {
    if table.cells() == Cells::Grey {
        let remedy = Setting::Threshold.with("X");
        return Err(Error::invalid(message!["grey levels are no states; add ", remedy]));
    }
    let are_counts = (0..table.rows().len()).all(|row| table.weight(row).fract() == 0.0);
    if are_counts || table.is_sampled() {
        return Ok(());
    }
    Err(Error::invalid(match table.is_reweighted() {
        true => message!["reweighted rows cannot be permuted; leave out ", Setting::Identity],
        false => message![
            "shares do not say how many rows were seen; give whole counts, or survey weights as ",
            Setting::SamplingWeights
        ],
    }))
}

fn chosen_states(column: &Unit, counts: &[f64], between: &[String]) -> Result<[u8; 2]> {
    let Unit { name, spelling, .. } = column;
    let seen = counts.iter().positions(|&count| count > 0.0).map(|state| state as u8).collect_vec();
    let mut words = seen.iter().take(12).map(|&state| format!("{:?}", spelling.word(state)));
    let words = words.join(", ") + if seen.len() > 12 { " and more" } else { "" };
    let state = |word: &String| {
        spelling.typed_state(word.trim()).filter(|own| seen.contains(own)).ok_or_else(|| {
            let cause = format!(" names {word:?}, but the groups of {name:?} are {words}");
            Error::invalid(message![Setting::Between, cause])
        })
    };
    Err(Error::invalid(match (between, &seen[..]) {
        ([], &[first, second]) => return Ok([first, second]),
        ([first, second], _) if state(first)? != state(second)? => {
            return Ok([state(first)?, state(second)?]);
        }
        (_, []) => {
            message![format!("the column {name:?} is empty; choose another with "), Setting::By]
        }
        (_, [_]) => {
            let cause =
                format!("the column {name:?} has only one group, {words}; choose another with ");
            message![cause, Setting::By]
        }
        ([], _) => {
            let cause =
                format!("the column {name:?} has {} groups: {words}; choose two with ", seen.len());
            let split =
                message![", or split them with ", Setting::Threshold.with(format!("{name}=X"))];
            let are_numbers = spelling.words().iter().all(|word| word.parse::<f64>().is_ok());
            message![
                cause,
                Setting::Between.with("A,B"),
                if are_numbers { split } else { message![] }
            ]
        }
        _ => message![Setting::Between, format!(" takes two different groups of {words}")],
    }))
}

/// A column that does not vary in a group has no edges there.
fn check_variation(group: &Table, label: &str) -> Result<()> {
    let (rows, columns) = (group.rows(), group.columns());
    let is_constant = |&column: &usize| {
        (0..rows.len()).map(|row| rows.number(row, column)).filter(|own| !own.is_nan()).all_equal()
    };
    let names = (0..columns.len()).filter(is_constant).map(|own| &columns[own].name).collect_vec();
    let (noun, verb, them) = match names.len() {
        0 => return Ok(()),
        1 => ("column", "is", "it"),
        _ => ("columns", "are", "them"),
    };
    let names = names.iter().map(|name| format!("{name:?}")).join(", ");
    Err(Error::invalid(message![
        format!(
            "the {noun} {names} {verb} constant or empty in {label}, which leaves no edges to "
        ),
        format!("compare; leave {them} out with "),
        Setting::Drop
    ]))
}
