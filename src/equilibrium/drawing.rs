//! Draws from chains that have mixed. Many draws are made in parts, which each go on from the same
//! states with random numbers of their own.

use super::tempering::{Snapshot, Tempering};
use crate::chains::{ReferenceDistribution, Setup};
use crate::run::job::Job;
use crate::{Device, Machine, Observer, Result, States, seed};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// The draws of each chain in a part, at least, and the most parts.
const LEAST_DRAWS: usize = 16;
const MOST_PARTS: usize = 256;

#[derive(Serialize, Deserialize)]
pub(crate) struct Drawing<'a> {
    machine: Cow<'a, Machine>,
    reference: Option<ReferenceDistribution>,
    device: Device,
    ladder: Snapshot,
    thinning: usize,
}

/// Fewer than `count` if the observer stops it.
pub(super) fn collect(
    ladder: &mut Tempering,
    thinning: usize,
    count: usize,
    observer: &dyn Observer,
) -> Result<States> {
    let mut states = ladder.chains.states(0..0)?;
    loop {
        ladder.cold_states()?.rows().take(count - states.len()).for_each(|row| states.push(row));
        if states.len() == count
            || observer.stops("drawing", states.len() as f64 / count as f64, None)
        {
            return Ok(states);
        }
        ladder.advance(thinning)?;
    }
}

/// The same in parts, if the draws are many.
pub(super) fn in_parts(
    machine: &Machine,
    setup: &Setup,
    ladder: &mut Tempering,
    thinning: usize,
    count: usize,
    observer: &dyn Observer,
) -> Result<States> {
    let size = ladder.width() * count.div_ceil(ladder.width() * MOST_PARTS).max(LEAST_DRAWS);
    if count <= size {
        return collect(ladder, thinning, count, observer);
    }
    let part = |first: usize| (seed::derive(!setup.seed, first as u64), size.min(count - first));
    let drawing = Drawing {
        machine: Cow::Borrowed(machine),
        reference: setup.reference.clone(),
        device: setup.device,
        ladder: ladder.snapshot()?,
        thinning,
    };
    let parts =
        drawing.spread(&(0..count).step_by(size).map(part).collect::<Vec<_>>(), observer)?;
    let mut states = States::filled(0, machine.units().len(), 0);
    parts.into_iter().for_each(|part| part.rows().for_each(|state| states.push(state)));
    if states.is_empty() { ladder.cold_states() } else { Ok(states) }
}

impl Job for Drawing<'_> {
    const NAME: &'static str = "draws";
    /// A seed and a count.
    type Task = (u64, usize);
    type Outcome = States;

    fn perform(&self, &(seed, count): &(u64, usize), observer: &dyn Observer) -> Result<States> {
        if observer.stops("drawing", 0.0, None) {
            return Ok(States::default());
        }
        let setup = Setup {
            seed,
            reference: self.reference.clone(),
            device: self.device,
            ..Setup::default()
        };
        let mut ladder = self.ladder.resume(&self.machine, &setup)?;
        // The parts must forget the start that they share.
        ladder.advance(2 * self.thinning)?;
        collect(&mut ladder, self.thinning, count, observer)
    }
}
