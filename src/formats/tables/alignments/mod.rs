//! Turns aligned sequences into a table, with a categorical unit for each site.

mod dialect;
mod inserts;
mod letters;
mod mutants;
mod placement;
mod records;
mod sites;
mod write;

pub(super) use dialect::Dialect;
pub(super) use letters::{described as described_alphabet, name as alphabet_name};
pub use mutants::MutantList;
pub(crate) use mutants::written_sequence;
pub(crate) use write::is_sequence_path;
pub(super) use write::write_named;
pub use write::{check_sequence_units, write_sequences};

use super::matching::Matched;
use super::selection::ColumnKind;
use super::{Reading, TableOptions, TableReader, counted, recode};
use crate::formats::input::InputFile;
use crate::formats::wording::leave_out;
use crate::machine::Alphabet;
use crate::table::Cells;
use crate::{Error, Machine, Result, Setting, Table};
use inserts::Inserts;
use letters::Letters;
use records::Alignment;
use sites::{Focus, Sites};

pub(super) fn read(
    input: &InputFile,
    dialect: Dialect,
    mut reader: TableReader,
) -> Result<Reading> {
    let TableReader { options, machine, .. } = reader;
    let known = machine.map(|machine| alphabet_of(machine, options)).transpose()?;
    let mut records =
        Alignment::read(input, dialect, known.or(options.alphabet), &mut reader.notes)?;
    let inserts = Inserts::of(&records, input, &mut reader.notes)?;
    let focus = Focus::find(&records, &inserts, &mut reader)?;
    let sites = Sites::choose(&records, inserts.width, focus.as_ref(), &mut reader)?;

    let headings = sites.names.iter().map(|name| (name.clone(), ColumnKind::Values));
    let Matched { mut units, sources, absent, .. } =
        reader.match_columns(headings, false, |_| false)?;
    let columns: Vec<Option<usize>> =
        sources.iter().map(|source| Some(sites.columns[source.column()?])).collect();
    let row_names = std::mem::take(&mut records.names);
    let aligned = inserts.remove(records);
    let letters = Letters::count(&aligned, inserts.width, &columns);
    let alphabet = known.or(options.alphabet).unwrap_or_else(|| letters.likeliest_alphabet());
    letters.check(alphabet, known.is_some(), &mut reader.notes)?;

    let (spelling, states) = (alphabet.spelling(), letters::states(alphabet));
    units.iter_mut().for_each(|unit| unit.spelling = spelling.clone());
    let lookups: Vec<_> = columns.iter().map(|&column| Some((column?, &states[..]))).collect();
    let rows = recode(aligned, inserts.width, &lookups)?;
    let mut table = Table::new(units, rows, Cells::States)?;
    table.preprocessing = sites::preprocessing(inserts.width, &columns, focus.as_ref(), machine);
    let focus = focus.map(|focus| focus.row);
    Ok(Reading { row_names, focus, ..reader.finish(table, absent) })
}

fn alphabet_of(machine: &Machine, options: &TableOptions) -> Result<Alphabet> {
    match Alphabet::of(machine.units()) {
        None => Err(Error::invalid(format!(
            "this is an alignment, but the machine's {} are not the sites of sequences; \
             give a table, or fit a machine to the alignment",
            counted(machine.graph().visible().len(), "visible unit")
        ))),
        Some(own) if options.alphabet.is_some_and(|given| given != own) => {
            let cause = format!("the machine is of {}", letters::described(own));
            Err(Error::invalid(leave_out(cause, Setting::Alphabet)))
        }
        Some(own) => Ok(own),
    }
}
