//! The schedule of an AIS run, from β = 0 to 1, spaced by what earlier runs showed.

use crate::equilibrium::Schedule;
use crate::equilibrium::spacing::equally_spaced;
use crate::statistics::mean;
use std::ops::Range;

/// The variance of the log weights is measured over this many segments of equally many steps.
const SEGMENTS: usize = 24;

/// A first guess at so many transitions, for a machine whose largest typical field is `field`:
/// linear while the fields are weak, and geometric after that.
pub(super) fn first(transitions: usize, field: f64) -> Schedule {
    let growth = (field / 8.0).max(1e-3).ln_1p();
    let beta = |step| (growth * step as f64 / transitions as f64).exp_m1() / growth.exp_m1();
    Schedule::Listed((0..transitions).map(beta).chain([1.0]).collect())
}

/// The transitions of each segment. Transition `k` leads from step `k` to the next.
pub(super) fn segments(
    path: &Schedule,
) -> impl DoubleEndedIterator<Item = Range<usize>> + ExactSizeIterator {
    let transitions = path.steps() - 1;
    let count = transitions.min(SEGMENTS);
    (0..count).map(move |at| at * transitions / count..(at + 1) * transitions / count)
}

/// A path of so many transitions, given the variance that each segment of the old one added to the
/// log weights. Their total is least when each transition covers an equal share of √variance.
pub(super) fn respaced(old: &Schedule, variances: &[f64], transitions: usize) -> Schedule {
    let lengths: Vec<f64> = variances.iter().map(|variance| variance.sqrt()).collect();
    let floor = 0.1 * mean(&lengths) + 1e-12;
    let of_transitions = segments(old).zip(lengths).flat_map(|(segment, length)| {
        std::iter::repeat_n((length + floor) / segment.len() as f64, segment.len())
    });
    equally_spaced(old, &of_transitions.collect::<Vec<_>>(), transitions)
}
