//! How far results that are inferred row by row can be trusted.

use super::Summary;
use super::invocation::Invocation;
use crate::report::words::{counted, needs_time};
use serde_json::json;

/// How the rows' hidden and missing units were inferred.
#[derive(Clone, Copy, Debug)]
pub struct RowVerdict {
    /// Whether every row is exact, and none is from chains.
    pub exact: bool,
    /// The number of rows whose chains did not converge.
    pub unconverged: usize,
}

impl RowVerdict {
    /// Whether every row is exact, or from chains that converged.
    pub fn converged(self) -> bool {
        self.unconverged == 0
    }

    /// Warns if some of so many rows did not converge.
    pub(super) fn check(self, rows: usize, call: &mut Invocation) {
        if !self.converged() {
            let rows = format!("{} of {}", self.unconverged, counted(rows, "row"));
            let fault = format!("the chains did not mix in {rows}, whose results may be wrong");
            call.fail_check(needs_time(fault));
        }
    }

    pub(super) fn summarise(self, summary: &mut Summary) {
        let (Self { exact, unconverged }, converged) = (self, self.converged());
        summary.extend(
            json!({"exact": exact, "converged": converged, "unconverged_rows": unconverged}),
        );
        let method = match unconverged {
            _ if exact => "exact".into(),
            0 => "by chains: converged".into(),
            rows => format!("by chains: NOT converged in {}", counted(rows, "row")),
        };
        summary.line("method", method);
    }
}
