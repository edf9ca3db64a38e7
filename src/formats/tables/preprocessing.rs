//! What a reader does beyond parsing: it applies a fit's threshold, and reweights similar rows.

use super::{Reading, TableOptions};
use crate::table::Cells;
use crate::{Machine, Result};

/// The usual threshold of sequence identity for reweighting (Morcos et al. 2011).
const USUAL_IDENTITY: f64 = 0.8;

/// Reads at the threshold of the options. Without one, data that does not hold the machine's own
/// states is read at the threshold of its fit. The table records either.
pub(super) fn thresholded(
    options: &TableOptions,
    machine: Option<&Machine>,
    read: impl Fn(&TableOptions) -> Result<Reading>,
) -> Result<Reading> {
    let fitted = machine.and_then(|machine| machine.origin.preprocessing.threshold);
    let mut reading = match (read(options), fitted.filter(|_| options.threshold.is_none())) {
        // The machine's own samples are states already, and its threshold could turn them all off.
        (Ok(states), _) if states.table.cells() == Cells::States => states,
        (as_given, None) => as_given?,
        (as_given, Some(threshold)) => {
            drop(as_given);
            let mut cut = read(&TableOptions { threshold: fitted, ..options.clone() })?;
            cut.notes
                .push(format!("Numbers are on at {threshold} and above, as in the fit.").into());
            cut
        }
    };
    reading.table.preprocessing.threshold = options.threshold.or(fitted);
    Ok(reading)
}

/// Reweights at the identity of the options, or at the usual one if an alignment is learned from.
pub(super) fn reweighted(
    reading: Reading,
    options: &TableOptions,
    machine: Option<&Machine>,
) -> Result<Reading> {
    let by_default = !reading.row_names.is_empty() && (machine.is_none() || options.learning);
    match options.identity.or(by_default.then_some(USUAL_IDENTITY)) {
        None | Some(0.0) => Ok(reading),
        Some(identity) => {
            let mut table = reading.table.reweighted(identity)?;
            table.preprocessing.identity = Some(identity);
            Ok(Reading { table, identity: Some(identity), ..reading })
        }
    }
}
