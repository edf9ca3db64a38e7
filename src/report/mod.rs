//! A machine for people and for other programs: a summary, its couplings as a file, and a page.
//!
//! ```
//! use heatbath::machine::{Builder, Spelling, Unit};
//! use heatbath::{Silent, report};
//!
//! let mut pair = Builder::new(Unit::numbered(2, &Spelling::spins()));
//! pair.add(&[0, 1], 0.5);
//! let pair = pair.build()?;
//! assert_eq!(report::summary(&pair)[0], ("machine", "2 units, 1 coupling".into()));
//! let html = report::page(&pair, None, &report::Options::default(), &Silent)?;
//! assert!(html.contains("<svg"));
//! # Ok::<(), heatbath::Error>(())
//! ```

mod method;
mod page;
mod summary;
pub(crate) mod words;

pub use method::method;
pub use page::page;
pub use summary::{Term, check_summary, check_warnings, facts, shape, strongest, summary};

use crate::evaluate::{self, Checks};
use crate::machine::{Alphabet, Block, Coding, Network};
use crate::{Error, Machine, Observer, Result, formats};
use std::path::Path;
use words::counted;

/// What to write.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The coding of binary units.
    pub coding: Coding,
    /// Whether a CSV file is a labelled matrix, and not a list.
    pub matrix: bool,
    /// Whether a machine of sequences gives its couplings, and not its contacts.
    pub pairs: bool,
    /// The page's heading.
    pub title: String,
    /// For the samples of an image model.
    pub seed: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Page,
    Csv,
    GraphMl,
}

impl Kind {
    fn of(path: &Path, options: &Options) -> Result<Self> {
        let kind = match &*formats::extension(path) {
            "html" | "htm" => Self::Page,
            "graphml" => Self::GraphMl,
            "csv" | "txt" | "" => Self::Csv,
            _ => {
                let message =
                    "the extension names nothing that show writes; use .html, .csv or .graphml";
                return Err(Error::content(path, None, message));
            }
        };
        if options.matrix && kind != Self::Csv || options.pairs && kind == Self::Page {
            let option = if options.matrix { "--matrix" } else { "--pairs" };
            let message = format!("{option} is for a table; end the name in .csv, or leave it out");
            return Err(Error::content(path, None, message));
        }
        Ok(kind)
    }
}

/// Checks, before long work, that [`write`] knows the extension and that the options suit it.
pub fn check_path(path: &Path, options: &Options) -> Result<()> {
    Kind::of(path, options).map(drop)
}

/// Writes the [`page`] as `.html`, or the couplings as `.csv` or `.graphml`; for a machine of
/// sequences, its [contacts](evaluate::contacts). Gives notes on what the file leaves out.
pub fn write(
    path: &Path,
    machine: &Machine,
    checks: Option<&Checks>,
    options: &Options,
    observer: &dyn Observer,
) -> Result<Vec<String>> {
    let kind = Kind::of(path, options)?;
    if kind == Kind::Page {
        formats::write_text(path, &page(machine, checks, options, observer)?)?;
        return Ok(Vec::new());
    }
    let ranked = !options.pairs && Alphabet::of(machine.units()).is_some();
    let network =
        if ranked { evaluate::contacts(machine)? } else { Network::of(machine, options.coding) };
    match kind {
        Kind::GraphMl => formats::write_graphml(path, &network),
        _ if options.matrix => formats::write_matrix(path, &network),
        _ if ranked => formats::write_contacts(path, &network),
        _ => formats::write_pairs(path, &network),
    }?;
    let longer =
        machine.graph().blocks().iter().filter(|block| matches!(block, Block::Products(_)));
    let longer = longer.map(Block::term_count).sum::<usize>() + machine.clause_costs().len();
    let notes = [
        (longer > 0).then(|| {
            format!("the file leaves out {} of three or more units", counted(longer, "term"))
        }),
        (ranked && !machine.graph().hidden().is_empty()).then(|| {
            "the scores are of the couplings that the hidden units induce, to second order".into()
        }),
    ];
    Ok(notes.into_iter().flatten().collect())
}
