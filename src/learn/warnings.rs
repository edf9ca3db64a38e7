//! What every learner warns of.

use crate::machine::Unit;
use crate::{Message, Setting, message};
use itertools::Itertools;

/// The first few of some units' names.
pub(super) fn named(all: &[Unit], units: &[usize]) -> String {
    let names = units.iter().take(12).map(|&unit| format!("{:?}", all[unit].name)).collect_vec();
    match units.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

/// Of any units that never change, whose weights may be `frozen`.
pub(super) fn constant(all: &[Unit], units: &[usize], frozen: bool) -> Option<Message> {
    let remedy = if frozen {
        "; the unseen state gets half a count, and no couplings are learned"
    } else {
        ""
    };
    (!units.is_empty()).then(|| {
        format!("the data shows at most one state of {}{remedy}", named(all, units)).into()
    })
}

/// Of any units whose weights could grow for ever.
pub(super) fn unbounded(all: &[Unit], units: &[usize]) -> Option<Message> {
    (!units.is_empty()).then(|| {
        message![
            "the likelihood has no finite optimum: some states of ",
            named(all, units),
            " never occur, so the size of their weights means little; give ",
            Setting::L2,
            " above 0"
        ]
    })
}

pub(super) fn too_slow_for_errors() -> Message {
    let cause = "the weights have no errors, which would take too long; give a longer ";
    message![cause, Setting::Time, ", or ", Setting::Bootstrap]
}
