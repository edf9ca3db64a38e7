//! The effect of every single mutation.

use super::footprint::Footprint;
use super::invocation::refuse;
use super::{Compute, Dataset, Host, Input, Outcome, Summarise, Summary, output};
use crate::evaluate::{self, Mutation};
use crate::formats::{self, Loaded, ProblemOptions, TableOptions};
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
    /// How that table is read.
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

/// What [`scan()`] found: columns with an entry for each mutation.
#[derive(Clone, Debug)]
pub struct ScanResult {
    /// The name of the row.
    pub row: String,
    /// The unit that changes.
    pub units: Vec<String>,
    /// Its state in the row.
    pub from_states: Vec<String>,
    /// Its state in the mutant.
    pub to_states: Vec<String>,
    /// The mutant's log probability less the row's, in nats.
    pub changes: Vec<f64>,
}

/// Scores every single mutation of a sequence, or of a row.
pub fn scan(request: &ScanRequest, host: &dyn Host) -> Result<Outcome<ScanResult>> {
    refuse(request.row == Some(0), Setting::Row, "counts from 1")?;
    request.compute.run(host, |call| {
        let output = request.output.as_deref();
        let file =
            if let ScanSubject::Table(data) = &request.sequence { data.path() } else { None };
        output::check_csv(output, &[request.model.path(), file])?;
        let machine = &request.model.load(&request.problem)?.machine;
        Footprint::LISTING.check(machine)?;
        let (row, states) = request.subject(machine, host)?;
        let mutations = call.timed(|observer| evaluate::scan(machine, &states, observer))?;
        let spelled = |&Mutation { unit, from, to, change }: &Mutation| {
            let unit = &machine.units()[unit];
            let [from, to] = [from, to].map(|state| unit.spelling.word(state).to_owned());
            (unit.name.clone(), from, to, change)
        };
        let (units, from_states, to_states, changes) = mutations.iter().map(spelled).collect();
        let found = ScanResult { row, units, from_states, to_states, changes };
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

impl ScanRequest {
    /// The row's name, and its states.
    fn subject(&self, machine: &Machine, host: &dyn Host) -> Result<(String, Vec<u8>)> {
        let data = match &self.sequence {
            ScanSubject::Table(data) => data,
            ScanSubject::Typed(text) if self.row.is_some() || self.table != Default::default() => {
                let cause = message![format!("{text:?} is no file; leave out "), Setting::Row];
                return Err(Error::invalid(cause.then(" and the options for reading data")));
            }
            ScanSubject::Typed(text) => {
                return Ok((text.clone(), formats::typed_row(text, machine)?));
            }
        };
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
        Ok((name, rows.row(row).to_vec()))
    }
}

impl Summarise for ScanResult {
    fn summarise(&self, summary: &mut Summary) {
        let Self { row, units, from_states: from, to_states: to, changes } = self;
        summary.extend(json!({"row": row, "mutations": changes.len()}));
        summary.line("scanned", format!("{} of {row}", counted(changes.len(), "mutation")));
        if let Some((worst, best)) = changes.iter().position_minmax().into_option() {
            for (label, at) in [("best", best), ("worst", worst)] {
                let mutation = format!("{} from {} to {}", units[at], from[at], to[at]);
                summary.line(label, format!("{:+.3} nats: {mutation}", changes[at]));
            }
        }
    }
}
