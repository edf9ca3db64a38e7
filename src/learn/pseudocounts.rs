//! What is added to the counts of a categorical unit's states.

use crate::Table;

/// A state that gets a pseudocount.
#[derive(Clone)]
pub(super) struct Pseudocount {
    pub slot: usize,
    /// Its count without the pseudocount and with it, over the unit's count without any.
    pub shares: [f64; 2],
    /// Whether it has under one count, which is too little for learning to match.
    pub is_scarce: bool,
}

/// Half a count, unless the rows are fewer than two or an exact distribution.
pub(super) fn half_count(table: &Table) -> f64 {
    if table.is_distribution() { 1e-6 } else { 0.5f64.min(table.total_weight() / 4.0) }
}

/// A count of 0 becomes a `half` count, and two of those or more stay as they are. In between it
/// rises strictly, so that a state that was seen is more frequent than one that was not.
fn with_pseudocount(count: f64, half: f64) -> f64 {
    count.max(half + count / 2.0)
}

/// The same, but reweighted rows give counts of any size, and each gets that half (Jeffreys' prior).
pub(super) fn raised_count(count: f64, half: f64, table: &Table) -> f64 {
    if table.is_reweighted() { count + half } else { with_pseudocount(count, half) }
}

/// Each state's share of a column's counts, with their pseudocounts.
pub(super) fn shares(counts: &[f64], half: f64) -> Vec<f64> {
    let raised = counts.iter().map(|&count| with_pseudocount(count, half));
    let total: f64 = raised.clone().sum();
    raised.map(|count| count / total).collect()
}
