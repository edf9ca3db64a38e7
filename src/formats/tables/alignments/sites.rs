//! Chooses and names an alignment's sites: all its columns, or the residues of a focus sequence.

use super::dialect::MARKS;
use super::inserts::Inserts;
use super::letters;
use super::placement::place;
use super::records::Alignment;
use crate::formats::tables::{TableReader, counted, listed, quoted};
use crate::machine::{Alphabet, KeptColumns, Preprocessing};
use crate::{Error, Machine, Result, Setting, message};
use itertools::Itertools;
use std::slice::from_ref;

/// Sequences of one length that differ in so few places have no indel between them.
const MOST_SUBSTITUTIONS: usize = 10;

pub(super) struct Focus {
    pub row: usize,
    name: String,
    /// The column and the number of each aligned residue.
    residues: Vec<(usize, i64)>,
}

impl Focus {
    /// The sequence that the options name, or else the machine's, if the file has it.
    pub fn find(
        records: &Alignment,
        inserts: &Inserts,
        reader: &mut TableReader,
    ) -> Result<Option<Self>> {
        let TableReader { options, machine, .. } = *reader;
        let own = machine.and_then(|machine| machine.origin.preprocessing.focus.as_ref());
        let is_own = |wanted| own.is_some_and(|own| row_named(from_ref(own), wanted).is_ok());
        let row = match &options.focus {
            Some(wanted) => match row_named(&records.names, wanted) {
                // Held-out sequences may lack the focus; the machine's stored columns then serve.
                Err(_) if is_own(wanted) => None,
                row => Some(row?),
            },
            None => records.names.iter().position(|name| Some(name) == own),
        };
        let Some(row) = row else { return Ok(None) };
        let name = records.names[row].clone();
        let range = residue_range(&name);
        let (first, step) = counting(range);
        let (mut residues, mut column, mut number) = (Vec::new(), 0, first);
        for (place, &letter) in records.sequence(row).iter().enumerate() {
            let is_aligned = inserts.is_aligned(place, letter);
            if letter == b'?' || !MARKS.contains(&letter) {
                residues.extend(is_aligned.then_some((column, number)));
                number += step;
            }
            column += usize::from(is_aligned);
        }
        if residues.is_empty() {
            return Err(Error::invalid(format!("the focus {} has only gaps", quoted(&name))));
        }
        if machine.is_none() && range.is_some_and(|(_, end)| end != number - step) {
            let (name, last) = (quoted(&name), number - step);
            reader.note(format!(
                "The residues of {name} count from {first} to {last}, not as its name says; if \
                 inserts were cut from the file, the numbers after them are off."
            ));
        }
        Ok(Some(Self { row, name, residues }))
    }
}

/// From a name such as `DYR_ECOLI/1-159`.
pub(super) fn residue_range(name: &str) -> Option<(i64, i64)> {
    let (start, end) = name.rsplit_once('/')?.1.split_once('-')?;
    Some((start.parse::<u32>().ok()?.into(), end.parse::<u32>().ok()?.into()))
}

/// The first residue's number, and the step to the next. Rfam counts down along a minus strand.
pub(super) fn counting(range: Option<(i64, i64)>) -> (i64, i64) {
    range.map_or((1, 1), |(start, end)| (start, if end < start { -1 } else { 1 }))
}

/// A name may be given without its range, or as one of the parts of `sp|P0ABQ4|DYR_ECOLI`.
fn row_named(names: &[String], wanted: &str) -> Result<usize> {
    let wanted = wanted.trim().trim_start_matches('>');
    if let Some(row) = names.iter().position(|name| name == wanted) {
        return Ok(row);
    }
    // A whole name goes before a part of one.
    let likeness = |name: &String| {
        let id = name.rsplit_once('/').map_or(&**name, |(id, _)| id);
        let is_it = |part: &str| part.eq_ignore_ascii_case(wanted);
        (is_it(name) || is_it(id), id.split('|').any(is_it))
    };
    let alike = names.iter().positions(|name| likeness(name) != (false, false));
    let (rows, wanted) = (alike.max_set_by_key(|&row| likeness(&names[row]).0), quoted(wanted));
    let cause = match rows[..] {
        [row] => return Ok(row),
        [] => format!(" names {wanted}, which is not a sequence; they are {}", listed(names)),
        _ => {
            let names = listed(rows.iter().map(|&row| &names[row]));
            format!(" {wanted} fits {names}; give one of them in full")
        }
    };
    Err(Error::invalid(message![Setting::Focus, cause]))
}

pub(super) struct Sites {
    /// Counted from 0 among the aligned columns.
    pub columns: Vec<usize>,
    pub names: Vec<String>,
}

impl Sites {
    pub fn choose(
        records: &Alignment,
        width: usize,
        focus: Option<&Focus>,
        reader: &mut TableReader,
    ) -> Result<Self> {
        let TableReader { options, machine, .. } = *reader;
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
                reader.note(format!("Left out {gaps} where {} has a gap.", quoted(&focus.name)));
            }
            return Ok(sites);
        };
        let names: Vec<String> = reader.units().map(|unit| unit.name.clone()).collect();
        let Preprocessing { focus: own_focus, columns: own, .. } = &machine.origin.preprocessing;
        let own = own.as_ref().and_then(|own| stored_columns(own, width));
        // Columns that the user chooses go by the file's numbers, if those are the machine's too.
        let chooses = !(options.drop.is_empty() && options.columns.is_empty());
        let numbered_alike = focus.is_some() || own_focus.is_none();
        match own.filter(|own| own.len() == names.len()) {
            _ if focus.is_some() && options.focus.is_some() => Ok(sites),
            _ if width == names.len() => Ok(Self { columns: (0..width).collect(), names }),
            _ if chooses && numbered_alike => Ok(sites),
            Some(columns) => Ok(Self { columns, names }),
            None if focus.is_some() => Ok(sites),
            None => {
                if let Some(columns) = placed(records, width, machine) {
                    let ends = format!("{} to {}", columns[0] + 1, columns[columns.len() - 1] + 1);
                    reader.note(format!("Found the machine's sites among the residues {ends}."));
                    return Ok(Self { columns, names });
                }
                let (columns, sites) = (counted(width, "column"), counted(names.len(), "site"));
                let cause = format!("the alignment has {columns}, but the machine has {sites}; ");
                let remedy = "align the sequences as the machine's were, or choose columns with ";
                Err(Error::invalid(message![cause, remedy, Setting::Focus]))
            }
        }
    }
}

/// Where the sites of a machine with a focus lie in full-length sequences, such as its mutants, if
/// they lie alike in all of them.
fn placed(records: &Alignment, width: usize, machine: &Machine) -> Option<Vec<usize>> {
    let (graph, origin) = (machine.graph(), &machine.origin);
    let rates = origin.preprocessing.focus.as_ref().and(origin.base_rates.as_ref())?;
    let (visible, states) = (graph.visible(), letters::states(Alphabet::of(graph.units())?));
    let numbers: Vec<i64> =
        visible.iter().map(|&unit| graph.units()[unit].name.parse()).try_collect().ok()?;
    let log_odds = |site: usize, letter: u8| {
        let rates = &rates[graph.slots(visible[site])];
        let rate = rates.get(usize::from(states[usize::from(letter)]));
        // No single letter may rule a place out.
        rate.map_or(0.0, |rate| (0.1 + 0.9 * rate * rates.len() as f64).ln())
    };
    let first = records.sequence(0);
    let is_near = |letters: &[u8]| {
        let differences = letters.iter().zip(first).filter(|(a, b)| a != b).count();
        letters.len() == width && differences <= MOST_SUBSTITUTIONS
    };
    let columns = place(first, &numbers, log_odds)?;
    let lies_alike = |letters: &[u8]| {
        is_near(letters)
            || letters.len() == width
                && place(letters, &numbers, log_odds).as_ref() == Some(&columns)
    };
    records.sequences().all(lies_alike).then_some(columns)
}

/// The focus and the columns in use: the machine's, where it has them.
pub(super) fn preprocessing(
    width: usize,
    columns: &[Option<usize>],
    focus: Option<&Focus>,
    machine: Option<&Machine>,
) -> Preprocessing {
    let columns: Vec<usize> = columns.iter().flatten().copied().collect();
    let runs = columns.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len()).collect();
    let own = machine.map(|machine| machine.origin.preprocessing.clone()).unwrap_or_default();
    Preprocessing {
        focus: own.focus.or(focus.map(|focus| focus.name.clone())),
        columns: own.columns.or((columns.len() < width).then_some(KeptColumns { runs, width })),
        ..Preprocessing::default()
    }
}

/// The columns that a fit kept, if they are of an alignment of this width and in rising order.
pub(super) fn stored_columns(kept: &KeptColumns, width: usize) -> Option<Vec<usize>> {
    let sound =
        kept.width == width && kept.runs.is_sorted_by(|a, b| a.start < a.end && a.end <= b.start);
    sound.then(|| kept.runs.iter().cloned().flatten().collect())
}
