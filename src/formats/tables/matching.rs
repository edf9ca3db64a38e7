//! Pairs units with a file's columns: a machine's by name or by position, or else new ones.

use super::categories::is_named_like_counts;
use super::selection::{ColumnKind, FileColumns, Heading, NameIndex, Role, repeated};
use super::value::is_numbering;
use super::{counted, listed, quoted};
use crate::machine::{Spelling, Unit};
use crate::{Error, Machine, Message, Result, Setting, message};

/// Where a unit's cells come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum UnitSource {
    Column(usize),
    /// The file has a column for it, which the user left out.
    Removed(usize),
    Absent,
}

impl UnitSource {
    pub fn column(self) -> Option<usize> {
        match self {
            Self::Column(place) => Some(place),
            _ => None,
        }
    }
}

pub(super) struct Matched {
    pub units: Vec<Unit>,
    pub sources: Vec<UnitSource>,
    pub absent: Vec<String>,
    /// Whether each unit is categorical by the machine or by the options, whatever its values.
    pub categorical: Vec<bool>,
    /// The column of the rows' weights.
    pub weights: Option<usize>,
}

impl Matched {
    /// Without a machine, each column of states gets a unit, whose spelling is yet to be found.
    pub fn new(
        selection: &FileColumns,
        machine: Option<&Machine>,
        notes: &mut Vec<Message>,
    ) -> Result<Self> {
        let weights = selection.weights();
        let Some(machine) = machine else {
            let places = selection.unit_columns(notes)?;
            let units = selection.names(&places).map(|name| Unit::visible(name, Spelling::bits()));
            let sources = places.iter().copied().map(UnitSource::Column).collect();
            let categorical =
                places.iter().map(|&place| selection.headings[place].categorical).collect();
            let (units, absent) = (units.collect(), Vec::new());
            return Ok(Self { units, sources, absent, categorical, weights });
        };
        let units: Vec<Unit> =
            machine.units().iter().filter(|unit| !unit.hidden).cloned().collect();
        if units.is_empty() {
            return Err(Error::invalid("the machine has no visible units for this data to match"));
        }
        let names: Vec<&str> = units.iter().map(|unit| &*unit.name).collect();
        let places = places(selection, &names, notes)?;
        let source = |place: Option<usize>| match place {
            Some(place) if selection.headings[place].role == Role::Kept => {
                UnitSource::Column(place)
            }
            Some(place) => UnitSource::Removed(place),
            None => UnitSource::Absent,
        };
        let sources: Vec<UnitSource> = places.into_iter().map(source).collect();
        let used: Vec<usize> = sources.iter().filter_map(|source| source.column()).collect();
        if used.is_empty() {
            return Err(Error::invalid(format!(
                "no column that is kept matches a unit of the machine: the columns are {}, and the \
                 units {}; rename the columns, or remove the header to match by position",
                listed(selection.headings.iter().map(|heading| &heading.name)),
                listed(names)
            )));
        }
        check_no_counts_are_lost(selection, &used)?;
        selection.note_left_out(&used, notes);
        let lacking =
            |&(_, source): &(_, &UnitSource)| *source == UnitSource::Absent && !selection.exclusive;
        let absent =
            names.iter().zip(&sources).filter(lacking).map(|(&name, _)| name.into()).collect();
        let is_misnamed = |(unit, source): &(&Unit, &UnitSource)| {
            let asked = source.column().is_some_and(|place| selection.headings[place].categorical);
            asked && !unit.is_categorical()
        };
        if let Some((unit, _)) = units.iter().zip(&sources).find(is_misnamed) {
            let cause =
                format!(" names {}, which the machine has as a binary unit", quoted(&unit.name));
            return Err(Error::invalid(message![Setting::Categorical, cause]));
        }
        let categorical = units.iter().map(Unit::is_categorical).collect();
        Ok(Self { units, sources, absent, categorical, weights })
    }
}

/// Leaving out a column of counts silently would change the distribution of the rows.
fn check_no_counts_are_lost(selection: &FileColumns, used: &[usize]) -> Result<()> {
    let lost = selection.headings.iter().enumerate().find(|(place, heading)| {
        heading.role == Role::Kept
            && heading.content != ColumnKind::Gaps
            && is_named_like_counts(&heading.name)
            && !used.contains(place)
    });
    let Some((_, Heading { name, .. })) = lost.filter(|_| selection.weights().is_none()) else {
        return Ok(());
    };
    let cause = format!("column {name:?} seems to say how many times each row counts; give ");
    let (weights, drop) = (Setting::Weights.with(name), Setting::Drop.with(name));
    Err(Error::invalid(message![cause, weights, ", or leave it out with ", drop]))
}

/// Each unit's column: by name where both sides have names that tell, and else by position.
fn places(
    selection: &FileColumns,
    units: &[&str],
    notes: &mut Vec<Message>,
) -> Result<Vec<Option<usize>>> {
    let names: Vec<&str> = selection.headings.iter().map(|heading| &*heading.name).collect();
    let (in_file, in_machine) = (NameIndex::new(&names), NameIndex::new(units));
    let kept = candidates(selection, &[Role::Kept], units.len());
    let whole = candidates(selection, &[Role::Kept, Role::Removed], units.len());

    let file_named = selection.named && !is_numbering(selection.names(&whole));
    let machine_named = units.iter().any(|name| name.parse::<usize>().is_err());
    let machine_counts = is_numbering(units.iter().copied());
    let all_in_file = units.iter().all(|name| in_file.has_exactly(name));
    let all_in_machine = selection.names(&kept).all(|name| in_machine.has_exactly(name));
    let any_in_file = units.iter().any(|name| in_file.has_exactly(name));
    // Numbers with gaps, as when some columns were dropped, still tell columns apart.
    let same_numbers = match (file_named, machine_counts) {
        (true, true) => all_in_file || all_in_machine,
        (true, false) => any_in_file,
        (false, true) => false,
        (false, false) => all_in_file && (selection.named || kept.len() != units.len()),
    };
    if file_named && machine_named || !machine_named && same_numbers {
        return by_name(&names, units, &in_file, &in_machine, notes);
    }
    let Some(columns) = [&kept, &whole].into_iter().find(|list| list.len() == units.len()) else {
        let (columns, units) =
            (counted(kept.len(), "column"), counted(units.len(), "visible unit"));
        return Err(Error::invalid(message![
            format!("the data has {columns}, but the machine has {units}, "),
            "and they have no names in common to match by; choose columns with ",
            message![Setting::Drop, " or ", Setting::Columns, ", or try ", Setting::Transpose]
        ]));
    };
    if file_named || machine_named {
        notes.push("Matched columns to the machine's units by position.".into());
    }
    Ok(columns.iter().copied().map(Some).collect())
}

/// The columns that could be matched by position, less any spare blank ones at the edges.
fn candidates(selection: &FileColumns, roles: &[Role], wanted: usize) -> Vec<usize> {
    let headings = &selection.headings;
    let usable = |&place: &usize| {
        roles.contains(&headings[place].role) && headings[place].content != ColumnKind::Labels
    };
    let places: Vec<usize> = (0..headings.len()).filter(usable).collect();
    let blank = |place: usize| headings[place].content == ColumnKind::Nothing;
    let mut places = &places[..];
    // Under a header, a column without a name is never one of the units.
    while selection.named || places.len() > wanted {
        places = match places {
            [rest @ .., last] if blank(*last) => rest,
            [first, rest @ ..] if blank(*first) => rest,
            _ => break,
        };
    }
    places.to_vec()
}

fn by_name(
    names: &[&str],
    units: &[&str],
    in_file: &NameIndex,
    in_machine: &NameIndex,
    notes: &mut Vec<Message>,
) -> Result<Vec<Option<usize>>> {
    let mut loose = Vec::new();
    let mut places = Vec::new();
    for (unit, &name) in units.iter().enumerate() {
        places.push(match *in_file.find(name) {
            [_, _, ..] => return Err(repeated(name)),
            // A loose match must be mutual, or two units could share a column.
            [place] if in_machine.find(names[place]) == [unit] => {
                loose.extend((names[place] != name).then_some(names[place]));
                Some(place)
            }
            _ => None,
        });
    }
    if !loose.is_empty() {
        notes.push(
            format!("Matched {} apart from letter case and punctuation.", listed(loose)).into(),
        );
    }
    Ok(places)
}
