//! Reads data for a machine with the threshold of its fit.

use super::{Reading, TableOptions};
use crate::table::Cells;
use crate::{Machine, Result};

/// The table notes the threshold, and a machine that is learned from it keeps that note.
pub(super) fn as_fitted(
    options: &TableOptions,
    machine: Option<&Machine>,
    read: impl Fn(&TableOptions) -> Result<Reading>,
) -> Result<Reading> {
    let fitted: Option<f64> = machine.and_then(|machine| machine.origin.preprocessing.threshold);
    let as_given = read(options);
    // The machine's own samples are states already, and its threshold would turn them all off.
    let holds_states = as_given.as_ref().is_ok_and(|found| found.table.cells() != Cells::Grey);
    let mut reading = match fitted {
        Some(threshold) if options.threshold.is_none() && !holds_states => {
            drop(as_given);
            let mut cut = read(&TableOptions { threshold: fitted, ..options.clone() })?;
            cut.notes.push(format!("Numbers are on at {threshold} and above, as in the fit."));
            cut
        }
        _ => as_given?,
    };
    reading.table.preprocessing.threshold = options.threshold.or(fitted);
    Ok(reading)
}
