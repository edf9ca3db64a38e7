//! Model selection by trial fits: of the L2 penalty, of the start and of a sparse graph.

pub(super) mod components;
pub(super) mod evidence;
pub(super) mod graph;
pub(super) mod mixture;
pub(super) mod starts;
pub(super) mod validation;

/// Rounds a chosen penalty, so that the figure shown repeats the fit.
pub(super) fn two_digits(penalty: f64) -> f64 {
    format!("{penalty:.1e}").parse().unwrap_or(penalty)
}
