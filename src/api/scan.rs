//! The effect of every single mutation, or of listed mutants.

use super::footprint::Footprint;
use super::invocation::{Invocation, refuse, require};
use super::{Compute, Dataset, Host, Input, Outcome, RawCells, Summarise, Summary, output};
use crate::evaluate::{self, Mutation};
use crate::formats::{self, Loaded, MutantList, ProblemOptions, TableOptions};
use crate::machine::Alphabet;
use crate::report::words::counted;
use crate::table::Cells;
use crate::{Error, Machine, Result, Setting, message};
use itertools::{Itertools, izip};
use serde_json::json;
use std::path::PathBuf;

/// What to [`scan()`].
#[derive(Clone, Debug, Default)]
pub struct ScanRequest {
    /// The machine.
    pub model: Input<Loaded>,
    /// The sequence or row to mutate.
    pub sequence: ScanSubject,
    /// A CSV file for the result.
    pub output: Option<PathBuf>,
    /// Which row of a table, from 1; by default the focus sequence, or else the first.
    pub row: Option<usize>,
    /// Mutants of a sequence to score, in place of every single mutation.
    pub mutants: Option<MutantList>,
    /// What is added to the numbers in their codes.
    pub offset: Option<i64>,
    /// How the row's table is read.
    pub table: TableOptions,
    /// How the machine is read.
    pub problem: ProblemOptions,
    /// The time and threads.
    pub compute: Compute,
}

/// The row that is mutated.
#[derive(Clone, Debug)]
pub enum ScanSubject {
    /// A sequence, or states between commas.
    Typed(String),
    /// A row of this table.
    Table(Input<Dataset>),
}

impl Default for ScanSubject {
    fn default() -> Self {
        Self::Typed(String::new())
    }
}

/// A word that names a file is that file, and any other is the row itself.
impl From<PathBuf> for ScanSubject {
    fn from(word: PathBuf) -> Self {
        if word.exists() {
            Self::Table(word.into())
        } else {
            Self::Typed(word.display().to_string())
        }
    }
}

/// What [`scan()`] found: columns with an entry for each mutation. Listed mutants have names,
/// and no units or states.
#[derive(Clone, Debug, Default)]
pub struct ScanResult {
    /// The name of the row.
    pub row: String,
    /// The name or the code of a listed mutant.
    pub mutants: Vec<String>,
    /// The unit that changes.
    pub units: Vec<String>,
    /// Its state in the row.
    pub from_states: Vec<String>,
    /// Its state in the mutant.
    pub to_states: Vec<String>,
    /// The mutant's log probability less the row's, in nats; NaN if the machine cannot score it.
    pub changes: Vec<f64>,
}

/// Scores every single mutation of a sequence, or of a row, or else the listed mutants.
pub fn scan(request: &ScanRequest, host: &dyn Host) -> Result<Outcome<ScanResult>> {
    refuse(request.row == Some(0), Setting::Row, "counts from 1")?;
    let offset = [(Setting::Offset, request.offset.is_some())];
    require(Setting::Mutants, request.mutants.is_some(), &offset)?;
    request.compute.run(host, |call| {
        let output = request.output.as_deref();
        let file =
            if let ScanSubject::Table(data) = &request.sequence { data.path() } else { None };
        let list = request.mutants.as_ref();
        output::check_csv(output, &[request.model.path(), file, list.and_then(MutantList::path)])?;
        let machine = &request.model.load(&request.problem)?.machine;
        Footprint::LISTING.check(machine)?;
        let subject = request.subject(machine, host)?;
        if let Some(list) = list {
            return request.score_list(list, machine, subject, call);
        }
        let mutations =
            call.timed(|observer| evaluate::scan(machine, &subject.states, observer))?;
        let spelled = |&Mutation { unit, from, to, change }: &Mutation| {
            let unit = &machine.units()[unit];
            let [from, to] = [from, to].map(|state| unit.spelling.word(state).to_owned());
            (unit.name.clone(), from, to, change)
        };
        let (units, from_states, to_states, changes) = mutations.iter().map(spelled).collect();
        let found = ScanResult {
            row: subject.name,
            mutants: Vec::new(),
            units,
            from_states,
            to_states,
            changes,
        };
        call.write(output, |path| {
            let header = ["unit", "from", "to", "change"].map(String::from).into();
            let records = izip!(&found.units, &found.from_states, &found.to_states, &found.changes)
                .map(|(unit, from, to, x)| {
                    vec![unit.into(), from.into(), to.into(), format!("{x:?}")]
                });
            formats::write_records(path, header, records)
        })?;
        Ok(found)
    })
}

/// The row that is mutated, as it was read.
struct Subject {
    name: String,
    states: Vec<u8>,
    /// A sequence's name and letters, with those that are no sites, if mutants need them.
    written: Option<(String, Vec<u8>)>,
}

impl ScanRequest {
    fn score_list(
        &self,
        list: &MutantList,
        machine: &Machine,
        Subject { name, states, written }: Subject,
        call: &mut Invocation,
    ) -> Result<ScanResult> {
        let written = written.as_ref().map(|(name, letters)| (&name[..], &letters[..]));
        let listed = list.read(machine, &states, written, self.offset.unwrap_or(0))?;
        listed.notes.iter().for_each(|note| call.host.note(note));
        listed.warnings.into_iter().for_each(|warning| call.warn(warning));
        let known = listed.changes.iter().flatten().map(Vec::as_slice).collect_vec();
        let scores = call.timed(|by| evaluate::score_mutants(machine, &states, &known, by))?;
        let mut scores = scores.into_iter();
        let score = |own: &Option<_>| own.as_ref().and_then(|_| scores.next()).unwrap_or(f64::NAN);
        let changes = listed.changes.iter().map(score).collect_vec();
        call.write(self.output.as_deref(), |path| {
            let records = izip!(&listed.names, &changes)
                .map(|(name, change)| vec![name.clone(), format!("{change:?}")]);
            formats::write_records(path, ["mutant", "change"].map(String::from).into(), records)
        })?;
        Ok(ScanResult { row: name, mutants: listed.names, changes, ..Default::default() })
    }

    fn subject(&self, machine: &Machine, host: &dyn Host) -> Result<Subject> {
        let data = match &self.sequence {
            ScanSubject::Table(data) => data,
            ScanSubject::Typed(text) if self.row.is_some() || self.table != Default::default() => {
                let cause = message![format!("{text:?} is no file; leave out "), Setting::Row];
                return Err(Error::invalid(cause.then(" and the options for reading data")));
            }
            ScanSubject::Typed(text) => {
                let (name, written) = (text.clone(), None);
                let fault = match formats::typed_row(text, machine) {
                    Ok(states) => return Ok(Subject { name, states, written }),
                    Err(fault) => fault,
                };
                // It may have more residues than the machine has sites.
                let cells = RawCells::Sequences(vec![(String::new(), text.clone())]);
                let data = Dataset { cells, weights: None, sampling_weights: None };
                let is_longer = text.len() > machine.graph().visible().len() && !text.contains(',');
                let whole =
                    is_longer.then(|| self.row_of(&Input::Memory(data.into()), machine, host));
                return whole.and_then(Result::ok).map(|own| Subject { name, ..own }).ok_or(fault);
            }
        };
        self.row_of(data, machine, host)
    }

    fn row_of(&self, data: &Input<Dataset>, machine: &Machine, host: &dyn Host) -> Result<Subject> {
        let reading = data.read_whole(&self.table, Some(machine), host)?;
        let rows = reading.table.rows();
        let row = self.row.map(|row| row - 1).or(reading.focus).unwrap_or(0);
        if row >= rows.len() {
            let rows = counted(rows.len(), "row");
            return Err(data.fault(message![Setting::Row, " is past the end: there are ", rows]));
        }
        if reading.table.cells() == Cells::Grey {
            let remedy = Setting::Threshold.with(128);
            return Err(data.fault(message!["grey levels are no states; add ", remedy]));
        }
        let name = reading.row_names.get(row).cloned().unwrap_or(format!("row {}", row + 1));
        let written = match data {
            _ if self.mutants.is_none() || Alphabet::of(machine.units()).is_none() => None,
            // A pipe cannot be read again.
            Input::File(path) if !path.is_file() => None,
            Input::File(path) => formats::written_sequence(path, row, machine)?,
            Input::Memory(data) => match &data.cells {
                RawCells::Sequences(all) => all.get(row).map(|(_, text)| {
                    (name.clone(), text.split_whitespace().flat_map(str::bytes).collect())
                }),
                _ => None,
            },
        };
        Ok(Subject { name, states: rows.row(row).to_vec(), written })
    }
}

impl Summarise for ScanResult {
    fn summarise(&self, summary: &mut Summary) {
        let Self { row, mutants, units, from_states: from, to_states: to, changes } = self;
        let scored = changes.iter().positions(|change| !change.is_nan()).collect_vec();
        let noun = if mutants.is_empty() { "mutation" } else { "mutant" };
        summary.extend(json!({"row": row, "mutations": scored.len()}));
        if !mutants.is_empty() {
            summary.field("unscored", changes.len() - scored.len());
        }
        summary.line("scanned", format!("{} of {row}", counted(scored.len(), noun)));
        if let Some((worst, best)) =
            scored.into_iter().minmax_by_key(|&at| changes[at]).into_option()
        {
            for (label, at) in [("best", best), ("worst", worst)] {
                let mutation = mutants
                    .get(at)
                    .cloned()
                    .unwrap_or_else(|| format!("{} from {} to {}", units[at], from[at], to[at]));
                summary.line(label, format!("{:+.3} nats: {mutation}", changes[at]));
            }
        }
    }
}
