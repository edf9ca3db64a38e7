//! A descent that needs nothing but the machine, for when setting up chains would take all the time.

use super::limits::{Candidate, Limits};
use crate::machine::Unit;
use crate::{Machine, UNKNOWN};
use rand::RngExt;

/// What chains cost to set up, for each term.
const SETUP_WORK: f64 = 200.0;
/// With less set-up than this, no one would notice the delay.
const UNNOTICED: f64 = 1e7;

pub(super) fn is_needed(machine: &Machine, limits: &Limits) -> bool {
    let work = SETUP_WORK * machine.weights().len() as f64;
    work > UNNOTICED && limits.is_short_for(work, 1.0)
}

/// Makes many downhill moves at once, and fewer whenever they spoil each other.
pub(super) fn descend(machine: &Machine, start: Option<&[u8]>, limits: &mut Limits) -> Candidate {
    let cell = |(place, unit): (usize, &Unit)| match start.map_or(UNKNOWN, |start| start[place]) {
        UNKNOWN => limits.random.random_range(0..unit.state_count() as u8),
        known => known,
    };
    let mut best = Candidate::of(machine, machine.units().iter().enumerate().map(cell).collect());
    let (mut moves, mut share) = (Vec::new(), 0.5);
    limits.note(best.energy);
    while !limits.must_stop() {
        if moves.is_empty() {
            moves = machine.moves_from(&best.state);
            moves.retain(|&(cost, ..)| limits.is_lower(cost, 0.0));
        }
        if moves.is_empty() {
            break;
        }
        let (mut state, sure) = (best.state.clone(), limits.random.random_range(0..moves.len()));
        for (place, &(_, unit, cell)) in moves.iter().enumerate() {
            if place == sure || limits.random.random_bool(share) {
                state[unit] = cell;
            }
        }
        let found = Candidate::of(machine, state);
        if limits.is_lower(found.energy, best.energy) {
            limits.note(found.energy);
            (best, moves, share) = (found, Vec::new(), f64::min(1.5 * share, 0.8));
        } else {
            share /= 3.0;
        }
    }
    best
}
