//! Pairs units with a file's columns: a machine's by name or by position, or else new ones.

use super::cut::{Cut, cuts};
use super::selection::{ColumnKind, FileColumns, Heading, NameIndex, Role, repeated};
use super::value::is_numbering;
use super::weights::check_weights;
use super::{Declared, TableReader, counted, listed, quoted};
use crate::machine::{Kind, Spelling, Unit};
use crate::{Error, Message, Result, Setting, message};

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

    /// Its column, even if that is left out.
    pub fn place(self) -> Option<usize> {
        match self {
            Self::Column(place) | Self::Removed(place) => Some(place),
            Self::Absent => None,
        }
    }
}

/// What the options, the source and the machine say of a unit, before its values are looked at.
pub(super) struct UnitRule {
    /// Whether it is categorical whatever its values.
    pub categorical: bool,
    pub cut: Option<Cut>,
    /// The user's states for its column.
    pub levels: Option<Vec<String>>,
    pub declared: Declared,
}

pub(super) struct Matched {
    pub units: Vec<Unit>,
    pub sources: Vec<UnitSource>,
    pub absent: Vec<String>,
    pub rules: Vec<UnitRule>,
    /// The column of the rows' weights.
    pub weights: Option<usize>,
    /// The columns of which neither the options nor the machine say what they are.
    pub unexplained: Vec<usize>,
}

impl TableReader<'_> {
    /// Pairs units with a file's columns, whose names are `named` by a header or else numbers.
    pub fn match_columns(
        &mut self,
        columns: impl Iterator<Item = (String, ColumnKind)>,
        named: bool,
        is_measurable: impl Fn(usize) -> bool,
    ) -> Result<Matched> {
        // An exact distribution may come as a list, which only the caller has.
        check_weights(self.options, self.options.distribution, false)?;
        // With a machine, `all` can only repeat what its fit was told.
        let is_new = self.machine.is_none();
        let is_measurable = |place| is_new && is_measurable(place);
        let selection = FileColumns::new(columns, named, is_measurable, self.options)?;
        let matched = Matched::new(&selection, self)?;
        if let Some(place) = selection.by {
            let unit = matched.sources.iter().position(|own| own.column() == Some(place));
            let cause =
                format!(" names {}, which has no values", quoted(&selection.headings[place].name));
            self.by = Some(unit.ok_or_else(|| Error::invalid(message![Setting::By, cause]))?);
        }
        self.sources = matched.sources.iter().map(|source| source.place()).collect();
        Ok(matched)
    }
}

impl Matched {
    /// Without a machine, each column of states gets a unit, whose spelling is yet to be found.
    fn new(selection: &FileColumns, reader: &mut TableReader) -> Result<Self> {
        let (units, sources): (Vec<Unit>, Vec<UnitSource>) = if reader.machine.is_some() {
            let units: Vec<Unit> = reader.units().cloned().collect();
            let sources = sources(selection, &units, &mut reader.notes)?;
            (units, sources)
        } else {
            let places = selection.unit_columns(&mut reader.notes)?;
            let units = places.iter().map(|&place| &selection.headings[place]).map(|own| {
                Unit::visible(&own.name, if own.real { Spelling::real() } else { Spelling::bits() })
            });
            (units.collect(), places.iter().copied().map(UnitSource::Column).collect())
        };
        let mut is_explained: Vec<bool> = selection
            .headings
            .iter()
            .map(|own| own.role != Role::Kept || own.is_described())
            .collect();
        let (mut rules, mut absent) = (Vec::new(), Vec::new());
        for (unit, source, cut) in itertools::izip!(&units, &sources, cuts(&units, reader)) {
            let heading = source.column().map(|place| &selection.headings[place]);
            let named = heading.and_then(|heading| heading.threshold);
            let asked = heading.is_some_and(|heading| heading.categorical) && named.is_none();
            if reader.machine.is_some() {
                heading.map(|own| check_kind(unit, own, reader.is_learning())).transpose()?;
                source.column().inspect(|&place| is_explained[place] = true);
            }
            let categorical = asked || unit.is_categorical();
            let named = named.map(|on| Cut { on, is_given: true, is_named: true });
            let declared = source.place().and_then(|place| reader.declared.get(place));
            rules.push(UnitRule {
                categorical,
                cut: named.or(cut).filter(|_| !categorical && !unit.kind().is_numeric()),
                levels: heading.and_then(|heading| heading.levels.clone()),
                declared: declared.cloned().unwrap_or_default(),
            });
            absent.extend(
                (*source == UnitSource::Absent && !selection.exclusive).then(|| unit.name.clone()),
            );
        }
        let unexplained = (0..is_explained.len()).filter(|&place| !is_explained[place]).collect();
        Ok(Self { units, sources, absent, rules, weights: selection.weights(), unexplained })
    }
}

/// Refuses an option that asks for another kind of unit than the machine has.
fn check_kind(unit: &Unit, heading: &Heading, is_learning: bool) -> Result<()> {
    let kind = unit.kind();
    let is_unordered = kind == Kind::Categorical || kind == Kind::Ordered && !is_learning;
    let setting = match heading.threshold {
        Some(_) if kind != Kind::Binary => Setting::Threshold,
        None if heading.categorical && !is_unordered => Setting::Categorical,
        _ if heading.real && !kind.is_numeric() => Setting::Real,
        _ if heading.levels.is_some() && kind.is_numeric() => Setting::Levels,
        _ => return Ok(()),
    };
    let cause = format!(" names {}, whose unit in the machine is {kind}", quoted(&unit.name));
    Err(Error::invalid(message![setting, cause, "; leave it out"]))
}

/// Where each of a machine's units is in the file.
fn sources(
    selection: &FileColumns,
    units: &[Unit],
    notes: &mut Vec<Message>,
) -> Result<Vec<UnitSource>> {
    if units.is_empty() {
        return Err(Error::invalid("the machine has no visible units for this data to match"));
    }
    let names: Vec<&str> = units.iter().map(|unit| &*unit.name).collect();
    let source = |place: Option<usize>| match place {
        Some(place) if selection.headings[place].role == Role::Kept => UnitSource::Column(place),
        Some(place) => UnitSource::Removed(place),
        None => UnitSource::Absent,
    };
    let sources: Vec<UnitSource> =
        places(selection, &names, notes)?.into_iter().map(source).collect();
    let used: Vec<usize> = sources.iter().filter_map(|source| source.column()).collect();
    if used.is_empty() {
        return Err(Error::invalid(format!(
            "no column that is kept matches a unit of the machine: the columns are {}, and the \
             units {}; rename the columns, or remove the header to match by position",
            listed(selection.headings.iter().map(|heading| &heading.name)),
            listed(names)
        )));
    }
    selection.note_left_out(&used, notes);
    Ok(sources)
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
        (false, true) => {
            selection.named && (all_in_file || all_in_machine && kept.len() != units.len())
        }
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
        roles.contains(&headings[place].role) && !headings[place].content.is_aside()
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
