//! Chooses and names an alignment's sites: all its columns, or the residues of a focus sequence.

use super::inserts::Inserts;
use super::records::Records;
use crate::formats::tables::{TableOptions, counted, listed, quoted};
use crate::{Error, Machine, Result};
use itertools::Itertools;
use std::collections::BTreeMap;

/// The keys under which a table, and then its machine, remembers where its sites came from.
const FOCUS_NOTE: &str = "focus";
const COLUMNS_NOTE: &str = "alignment_columns";

pub(super) struct Focus {
    pub row: usize,
    name: String,
    /// The column and the number of each aligned residue.
    residues: Vec<(usize, i64)>,
}

impl Focus {
    /// The sequence that the options name, or else the machine's, if the file has it.
    pub fn find(
        records: &Records,
        inserts: &Inserts,
        options: &TableOptions,
        machine: Option<&Machine>,
        notes: &mut Vec<String>,
    ) -> Result<Option<Self>> {
        let own = machine.and_then(|machine| machine.origin.notes.get(FOCUS_NOTE));
        let row = match &options.focus {
            Some(wanted) => match row_named(&records.names, wanted) {
                // Held-out sequences are cut as the machine's were, without the focus among them.
                Err(_)
                    if own.is_some_and(|own| {
                        row_named(std::slice::from_ref(own), wanted).is_ok()
                    }) =>
                {
                    None
                }
                row => Some(row?),
            },
            None => records.names.iter().position(|name| Some(name) == own),
        };
        let Some(row) = row else { return Ok(None) };
        let name = records.names[row].clone();
        let range = residue_range(&name);
        // Rfam counts down along a minus strand.
        let (first, step) =
            range.map_or((1, 1), |(start, end)| (start, if end < start { -1 } else { 1 }));
        let (mut residues, mut column, mut number) = (Vec::new(), 0, first);
        for (place, &letter) in records.sequence(row).iter().enumerate() {
            let is_aligned = inserts.is_aligned(place, letter);
            if letter.is_ascii_alphabetic() || letter == b'?' {
                residues.extend(is_aligned.then_some((column, number)));
                number += step;
            }
            column += usize::from(is_aligned);
        }
        if residues.is_empty() {
            return Err(Error::invalid(format!("the focus {} has only gaps", quoted(&name))));
        }
        if machine.is_none() && range.is_some_and(|(_, end)| end != number - step) {
            notes.push(format!(
                "The residues of {} count from {first} to {}, not as its name says; if inserts \
                 were cut from the file, the numbers after them are off.",
                quoted(&name),
                number - step
            ));
        }
        Ok(Some(Self { row, name, residues }))
    }
}

/// From a name such as `DYR_ECOLI/1-159`.
fn residue_range(name: &str) -> Option<(i64, i64)> {
    let (start, end) = name.rsplit_once('/')?.1.split_once('-')?;
    Some((start.parse::<u32>().ok()?.into(), end.parse::<u32>().ok()?.into()))
}

/// A name may be given without its range, or as one of the parts of `sp|P0ABQ4|DYR_ECOLI`.
fn row_named(names: &[String], wanted: &str) -> Result<usize> {
    let wanted = wanted.trim().trim_start_matches('>');
    if let Some(row) = names.iter().position(|name| name == wanted) {
        return Ok(row);
    }
    let is_like = |name: &String| {
        let id = name.rsplit_once('/').map_or(&**name, |(id, _)| id);
        [name, id].into_iter().chain(id.split('|')).any(|part| part.eq_ignore_ascii_case(wanted))
    };
    let (rows, wanted): (Vec<usize>, _) =
        (names.iter().positions(is_like).collect(), quoted(wanted));
    match rows[..] {
        [row] => Ok(row),
        [] => Err(Error::invalid(format!(
            "--focus names {wanted}, which is not a sequence; they are {}",
            listed(names)
        ))),
        _ => Err(Error::invalid(format!(
            "--focus {wanted} fits {}; give one of them in full",
            listed(rows.iter().map(|&row| &names[row]))
        ))),
    }
}

pub(super) struct Sites {
    /// Counted from 0 among the aligned columns.
    pub columns: Vec<usize>,
    pub names: Vec<String>,
}

impl Sites {
    pub fn choose(
        width: usize,
        focus: Option<&Focus>,
        options: &TableOptions,
        machine: Option<&Machine>,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let (columns, names) = match focus {
            Some(focus) => {
                focus.residues.iter().map(|&(at, number)| (at, number.to_string())).unzip()
            }
            None => (0..width).map(|column| (column, (column + 1).to_string())).unzip(),
        };
        let sites = Self { columns, names };
        let Some(machine) = machine else {
            if let Some(focus) = focus.filter(|_| sites.columns.len() < width) {
                let gaps = counted(width - sites.columns.len(), "column");
                notes.push(format!("Left out {gaps} where {} has a gap.", quoted(&focus.name)));
            }
            return Ok(sites);
        };
        let visible = machine.units().iter().filter(|unit| !unit.hidden);
        let names: Vec<String> = visible.map(|unit| unit.name.clone()).collect();
        let note = machine.origin.notes.get(COLUMNS_NOTE);
        let own =
            note.and_then(|note| recalled(note, width)).filter(|own| own.len() == names.len());
        // The file's own numbers hold wherever the user speaks of them, and the focus is at hand.
        let chooses = !(options.drop.is_empty() && options.columns.is_empty());
        let numbered_alike = focus.is_some() || !machine.origin.notes.contains_key(FOCUS_NOTE);
        match own {
            _ if focus.is_some() && options.focus.is_some() => Ok(sites),
            _ if width == names.len() => Ok(Self { columns: (0..width).collect(), names }),
            _ if chooses && numbered_alike => Ok(sites),
            Some(columns) => Ok(Self { columns, names }),
            None if focus.is_some() => Ok(sites),
            None => Err(Error::invalid(format!(
                "the alignment has {}, but the machine has {}; align the sequences as the \
                 machine's were, or choose columns with --focus",
                counted(width, "column"),
                counted(names.len(), "site")
            ))),
        }
    }
}

/// The focus, and the columns in use as runs, such as `1-51,55-171 of 171`.
pub(super) fn remembered(
    width: usize,
    columns: &[Option<usize>],
    focus: Option<&Focus>,
) -> BTreeMap<String, String> {
    let numbers: Vec<usize> = columns.iter().flatten().map(|column| column + 1).collect();
    let runs = numbers.chunk_by(|a, b| a + 1 == *b);
    let runs = runs.map(|run| format!("{}-{}", run[0], run[run.len() - 1])).join(",");
    let columns =
        (numbers.len() < width).then(|| (COLUMNS_NOTE.into(), format!("{runs} of {width}")));
    columns.into_iter().chain(focus.map(|focus| (FOCUS_NOTE.into(), focus.name.clone()))).collect()
}

/// What a machine [`remembered`] of its alignment.
pub(super) fn inherited(machine: &Machine) -> BTreeMap<String, String> {
    let note = |key: &str| Some((key.into(), machine.origin.notes.get(key)?.clone()));
    [FOCUS_NOTE, COLUMNS_NOTE].into_iter().filter_map(note).collect()
}

/// The columns of a note, if it is about an alignment of this width.
fn recalled(note: &str, width: usize) -> Option<Vec<usize>> {
    let mut columns = Vec::new();
    for run in note.strip_suffix(&format!(" of {width}"))?.split(',') {
        let (first, last) = run.split_once('-')?;
        let run = first.parse::<usize>().ok()?.checked_sub(1)?..last.parse().ok()?;
        if run.end > width || columns.last().is_some_and(|&before| before >= run.start) {
            return None;
        }
        columns.extend(run);
    }
    Some(columns)
}
