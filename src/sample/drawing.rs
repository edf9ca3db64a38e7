//! Draws from chains that have mixed. Many draws are made in parts, which each go on from the same
//! states with random numbers of their own.

use super::Ladder;
use crate::chains::{self, ReferenceDistribution, Setup};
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
    base: Option<ReferenceDistribution>,
    device: Device,
    ladder: super::ladder::Snapshot,
    spacing: usize,
}

/// Fewer than `count` if the observer stops it.
pub(super) fn collect(
    ladder: &mut Ladder,
    spacing: usize,
    count: usize,
    observer: &dyn Observer,
) -> States {
    let mut states = States::filled(0, ladder.chains.states(0..0).expect("device").width(), 0);
    loop {
        ladder.cold_states().rows().take(count - states.len()).for_each(|state| states.push(state));
        if states.len() == count
            || observer.stops("drawing", states.len() as f64 / count as f64, None)
        {
            return states;
        }
        ladder.advance(spacing);
    }
}

/// The same in parts, if the draws are many.
pub(super) fn collect_in_parts(
    machine: &Machine,
    base: Option<ReferenceDistribution>,
    ladder: &mut Ladder,
    spacing: usize,
    settings: &super::Settings,
    observer: &dyn Observer,
) -> Result<States> {
    let (count, device) = (settings.count, settings.device);
    let size = ladder.width() * count.div_ceil(ladder.width() * MOST_PARTS).max(LEAST_DRAWS);
    if count <= size {
        return Ok(collect(ladder, spacing, count, observer));
    }
    let part = |first: usize| (seed::derive(!settings.seed, first as u64), size.min(count - first));
    let drawing = Drawing {
        machine: Cow::Borrowed(machine),
        base,
        device,
        ladder: ladder.snapshot(),
        spacing,
    };
    let parts =
        drawing.spread(&(0..count).step_by(size).map(part).collect::<Vec<_>>(), observer)?;
    let mut states = States::filled(0, machine.units().len(), 0);
    parts.into_iter().for_each(|part| part.rows().for_each(|state| states.push(state)));
    Ok(if states.is_empty() { ladder.cold_states() } else { states })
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
        self.device.run(|| {
            let setup =
                Setup { seed, base: self.base.clone(), device: self.device, ..Setup::default() };
            let mut ladder = self.ladder.resume(
                |count| chains::start(&self.machine, count, &setup).expect("device"),
                !seed,
            );
            // The parts must forget the start that they share.
            ladder.advance(2 * self.spacing);
            Ok(collect(&mut ladder, self.spacing, count, observer))
        })
    }
}
