//! Frees the hidden units of a restricted machine that only repeat another.
//!
//! On clustered data all units rush to the widest gaps and saturate there. No gradient then parts
//! them, and smaller clusters are left with no unit of their own.

use crate::learn::Problem;
use crate::{States, seed};
use rand::RngExt;
use std::collections::HashMap;

/// Two units that are hardly ever on may agree by chance.
const LEAST_ROWS: usize = 10;
/// A freed unit's couplings lie within this of zero.
const JITTER: f32 = 0.005;

/// Where a hidden unit equals another in all `states`, or is its opposite, hands its weights to
/// that one, which leaves the energies of those states as they were. Says whether any did.
pub(in crate::learn) fn merge_duplicates(
    problem: &Problem,
    states: &States,
    weights: &mut [f32],
    random: &mut seed::Random,
) -> bool {
    let (graph, mut owners) = (problem.graph(), HashMap::new());
    // For each slot that repeats an earlier one: how much earlier, and with which sign.
    let mut originals = vec![None; graph.slot_count()];
    for unit in graph.hidden().into_iter().filter(|&unit| !graph.units()[unit].is_categorical()) {
        let (slot, first) = (graph.slots(unit).start, states.row(0)[unit]);
        let differs: Vec<bool> = states.rows().map(|state| state[unit] != first).collect();
        let count = differs.iter().filter(|&&differs| differs).count();
        if count.min(states.len() - count) >= LEAST_ROWS {
            let (owner, its_first) = *owners.entry(differs).or_insert((slot, first));
            let sign = if first == its_first { 1.0 } else { -1.0 };
            originals[slot] = (owner != slot).then_some((slot - owner, sign));
        }
    }
    // The hidden units' biases, like their couplings to one slot, are consecutive terms.
    graph.for_each_term(|term, slots| {
        if let Some((back, sign)) = originals[slots[slots.len() - 1] as usize]
            && problem.learns(slots)
        {
            weights[term - back] += sign * weights[term];
            weights[term] = random.random_range(-JITTER..JITTER);
        }
    });
    originals.iter().any(Option::is_some)
}
