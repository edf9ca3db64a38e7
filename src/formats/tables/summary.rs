//! Describes how a table was read, for people and for programs.

use super::{Reading, alignments, counted, listed};
use crate::UNKNOWN;
use crate::machine::{Alphabet, Kind, Spelling, Unit};
use crate::table::Cells;
use itertools::Itertools;
use serde::Serialize;

/// Further spellings are only counted.
const SHOWN_SPELLINGS: usize = 6;

/// How a file was read, for programs.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Facts {
    /// The sum of the rows' weights.
    pub effective_rows: f64,
    /// The number of missing cells.
    pub missing: usize,
    /// The names of the columns of unordered states, unless they are the sites of sequences.
    pub categorical: Vec<String>,
    /// The names of the ordered columns.
    pub ordered: Vec<String>,
    /// The names of the real columns.
    pub real: Vec<String>,
    /// `protein`, `RNA`, `DNA` or `custom`, for sequences.
    pub alphabet: Option<&'static str>,
    /// The identity at which the rows were reweighted.
    pub identity: Option<f64>,
}

impl Reading {
    /// How the file was read, for programs.
    pub fn facts(&self) -> Facts {
        let (table, alphabet) = (&self.table, Alphabet::of(self.table.columns()));
        let names = |kind: Kind| {
            let units =
                table.columns().iter().filter(|unit| unit.kind() == kind && alphabet.is_none());
            units.map(|unit| unit.name.clone()).collect()
        };
        Facts {
            effective_rows: table.total_weight(),
            missing: self.gaps_by_row().sum(),
            categorical: names(Kind::Categorical),
            ordered: names(Kind::Ordered),
            real: names(Kind::Real),
            alphabet: alphabet.map(alignments::alphabet_name),
            identity: self.identity,
        }
    }

    /// How the file was read, for people: a label and a text for each line. The
    /// [`notes`](Self::notes) say what was left out.
    pub fn summary(&self) -> Vec<(&'static str, String)> {
        let (table, alphabet) = (&self.table, Alphabet::of(self.table.columns()));
        let (row, column) =
            if alphabet.is_some() { ("sequence", "site") } else { ("row", "column") };
        let rows = counted(table.rows().len(), row);
        let size = format!("{rows} of {}", counted(table.columns().len(), column));
        let kind = match (alphabet, table.image) {
            (Some(alphabet), _) => {
                format!(", read as {}", alignments::described_alphabet(alphabet))
            }
            (None, Some([height, width])) => format!(", images of {height} × {width}"),
            (None, None) => String::new(),
        };
        let mut lines = vec![("data", size + &kind)];
        lines.extend(self.focus.map(|row| ("focus", self.row_names[row].clone())));
        if table.cells() == Cells::Grey {
            lines.push(("states", "grey levels, as the chance of being on".into()));
        } else if alphabet.is_none() {
            lines.extend(spellings(table.columns()));
        }
        let (gaps, rows) = (self.gaps_by_row().sum(), self.gaps_by_row().filter(|&gaps| gaps > 0));
        if gaps > 0 {
            let (cells, rows) = (counted(gaps, "cell"), counted(rows.count(), row));
            lines.push(("missing", format!("{cells} in {rows}; no {row} is dropped")));
        }
        let total = (table.total_weight() * 10.0).round() / 10.0;
        if let Some(identity) = self.identity {
            let percent = (identity * 1e4).round() / 100.0;
            let rows = format!("{total} effective {row}{}", if total == 1.0 { "" } else { "s" });
            lines.push(("weights", format!("{rows} at {percent}% identity")));
        } else if table.is_sampled() {
            lines.push(("weights", format!("a survey's, which make the rows worth {total}")));
        } else if table.is_distribution() {
            lines.push(("weights", "sum to 1, so they are an exact distribution".into()));
        } else if (0..table.rows().len()).any(|row| table.weight(row) != 1.0) {
            lines.push(("weights", format!("counts that sum to {total}")));
        }
        lines
    }

    fn gaps_by_row(&self) -> impl Iterator<Item = usize> {
        let rows = self.table.has_gaps().then(|| self.table.rows().rows()).into_iter().flatten();
        rows.map(|row| row.iter().filter(|&&cell| cell == UNKNOWN).count())
    }
}

/// A line for each way of spelling states, with the columns that use it.
fn spellings(units: &[Unit]) -> Vec<(&'static str, String)> {
    let users = units.iter().map(|unit| (&unit.spelling, &*unit.name)).into_group_map();
    let line = |spelling: &Spelling| {
        let columns = match &users[spelling] {
            _ if users.len() == 1 && units.len() > 1 => "every column".into(),
            names => listed(names),
        };
        let words = spelling.words();
        match spelling.kind() {
            Kind::Binary => {
                let [off, on] = [&words[0], &words[1]].map(|word| listed([word]));
                format!("{off} is −1 and {on} is +1 in {columns}")
            }
            Kind::Categorical => format!("{} states ({}) in {columns}", words.len(), listed(words)),
            Kind::Ordered => format!("{} levels ({}) in {columns}", words.len(), listed(words)),
            Kind::Binomial(trials) => format!("counts from 0 to {trials} in {columns}"),
            Kind::Real | Kind::Rectified => format!("numbers in {columns}"),
        }
    };
    let label_of = |spelling: &Spelling| match spelling.kind() {
        Kind::Binary => "states",
        Kind::Categorical => "categorical",
        Kind::Ordered => "ordered",
        Kind::Real => "real",
        Kind::Rectified => "rectified",
        Kind::Binomial(_) => "binomial",
    };
    let mut lines = Vec::new();
    for label in ["states", "categorical", "ordered", "real", "rectified", "binomial"] {
        let all = units.iter().map(|unit| &unit.spelling);
        let mut kind = all.filter(|spelling| label_of(spelling) == label).unique();
        lines.extend(kind.by_ref().take(SHOWN_SPELLINGS).map(|own| (label, line(own))));
        let others: Vec<&str> = kind.flat_map(|spelling| users[spelling].clone()).collect();
        lines
            .extend((!others.is_empty()).then(|| (label, format!("others in {}", listed(others)))));
    }
    lines
}
