//! Hopfield networks: any machine at zero temperature, as a memory.
//!
//! Patterns are stored by [`learn::fit`](crate::learn::fit), with Hebb's rule or by likelihood.

mod mean_field;
#[cfg(test)]
mod tests;

pub use mean_field::MeanField;

use crate::chains::{self, BATCH, Betas, Order, Setup};
use crate::exact::full_row;
use crate::{Error, Machine, Observer, Result, States, Table, Temperature, UNKNOWN, seed};
use rayon::prelude::*;

/// Asynchronous updates always settle long before this; synchronous ones need not.
const MAX_SWEEPS: usize = 10_000;
const CUES_AT_ONCE: usize = 16 * BATCH;

/// How units follow their fields.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Update {
    /// One after another, which never raises the energy.
    #[default]
    Asynchronous,
    /// All at once, which can end in a cycle of two states.
    Synchronous,
    /// As real activities, by [`MeanField`] at this temperature.
    Continuous(Temperature),
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    /// No unit would change.
    Settled,
    /// Two states follow each other for ever; the first that came round again is given.
    Cycle,
    /// Neither happened in the time allowed.
    Unsettled,
}

/// Where one cue led.
#[derive(Clone, Debug)]
pub struct Memory {
    /// The state of every unit: for the continuous network, its activity's sign.
    pub state: Vec<u8>,
    /// That state's energy.
    pub energy: f64,
    /// How the run ended.
    pub ending: Ending,
    /// Sweeps that changed something, or steps of the continuous network.
    pub sweeps: usize,
    /// The continuous network at its end, in units of its temperature.
    pub mean_field: Option<MeanField>,
}

impl Memory {
    fn new(machine: &Machine, state: Vec<u8>, ending: Ending, sweeps: usize) -> Self {
        Self { energy: machine.energy(&state), state, ending, sweeps, mean_field: None }
    }
}

/// Settles each cue. Missing and hidden units start by following the field of the known ones.
///
/// ```
/// use heatbath::{Silent, States, Table, UNKNOWN, hopfield, learn};
///
/// let patterns = [[1, 1, 1, 1, 0, 0, 0, 0], [1, 0, 1, 0, 1, 0, 1, 0]];
/// let patterns = Table::from_bits(States::from_rows(8, patterns))?;
/// let hebb = learn::Settings { method: Some(learn::Method::Hebb), ..Default::default() };
/// let network = learn::fit(&patterns, &hebb, &Silent)?.machine;
/// let cue = Table::from_bits(States::from_rows(8, [[0, 1, 1, 1, 0, 0, UNKNOWN, 0]]))?;
/// let memories = hopfield::recall(&network, &cue, Default::default(), 0, &Silent)?;
/// assert_eq!(memories[0].state, patterns.rows().row(0));
/// # Ok::<(), heatbath::Error>(())
/// ```
pub fn recall(
    machine: &Machine,
    cues: &Table,
    update: Update,
    seed: u64,
    observer: &dyn Observer,
) -> Result<Vec<Memory>> {
    cues.check_fits(machine.graph())?;
    machine.graph().check_binary("recall")?;
    let machine = &*machine.penalised_for("recall")?;
    let (cues, visible) = (cues.drawn(&mut seed::stream(seed, 0)), machine.graph().visible());
    let (count, mut memories) = (cues.rows().len(), Vec::new());
    for first in (0..count).step_by(CUES_AT_ONCE) {
        let page = (first..count.min(first + CUES_AT_ONCE))
            .map(|cue| full_row(machine.graph(), &visible, cues.rows().row(cue)));
        let (page, seed): (Vec<Vec<u8>>, _) =
            (page.collect(), seed::derive(seed, 1 + first as u64));
        let check_stop = || match observer.stops("recalling", first as f64 / count as f64, None) {
            true => Err(Error::Interrupted),
            false => Ok(()),
        };
        memories.extend(match update {
            Update::Asynchronous => descend(machine, page, Order::Fixed, seed, check_stop)?,
            Update::Synchronous => descend(machine, page, Order::Synchronous, seed, check_stop)?,
            Update::Continuous(temperature) => {
                let scaled = machine.at_temperature(Some(temperature))?;
                page.par_iter()
                    .map(|cue| check_stop().map(|()| relax(machine, &scaled, cue)))
                    .collect::<Result<_>>()?
            }
        });
    }
    Ok(memories)
}

/// Zero-temperature dynamics, until every cue is at a fixed point or in a cycle of two states.
fn descend(
    machine: &Machine,
    mut cues: Vec<Vec<u8>>,
    order: Order,
    seed: u64,
    check_stop: impl Fn() -> Result<()>,
) -> Result<Vec<Memory>> {
    // Unknown cells first follow the field of the known ones.
    let rounding = machine.energy_rounding();
    cues.par_iter_mut().filter(|cue| cue.contains(&UNKNOWN)).for_each(|cue| {
        let fields = machine.mean_fields(&machine.graph().known_values(cue)).1;
        let unknown = cue
            .iter_mut()
            .zip(fields)
            .filter(|(cell, field)| **cell == UNKNOWN && field.abs() > rounding);
        unknown.for_each(|(cell, field)| *cell = u8::from(field > 0.0));
    });
    let count = cues.len();
    let mut chains = chains::start_stepwise(machine, count, &Setup { seed, ..Setup::default() });
    chains.set_states(&States::from_rows(machine.units().len(), cues));
    let mut old = chains.states(0..count)?;
    let mut older = old.clone();
    let mut ends: Vec<Option<(Vec<u8>, Ending, usize)>> = vec![None; count];
    for sweep in 1..=MAX_SWEEPS {
        check_stop()?;
        chains.update(order, Betas::PerSweep(&[f64::INFINITY]));
        let new = chains.states(0..count)?;
        for (cue, end) in ends.iter_mut().enumerate().filter(|(_, end)| end.is_none()) {
            let state = new.row(cue);
            *end = match (state == old.row(cue), state == older.row(cue)) {
                (true, _) => Some((state.to_vec(), Ending::Settled, sweep - 1)),
                (_, true) => Some((state.to_vec(), Ending::Cycle, sweep)),
                _ => (sweep == MAX_SWEEPS).then(|| (state.to_vec(), Ending::Unsettled, sweep)),
            };
        }
        if ends.iter().all(Option::is_some) {
            break;
        }
        (older, old) = (old, new);
    }
    let memory = |(state, ending, sweeps)| Memory::new(machine, state, ending, sweeps);
    Ok(ends.into_par_iter().flatten().map(memory).collect())
}

/// The continuous network; `scaled` is the machine at its temperature.
fn relax(machine: &Machine, scaled: &Machine, cue: &[u8]) -> Memory {
    let rest = MeanField::settle(scaled, machine.graph().known_values(cue));
    let state: Vec<u8> = rest.means.iter().map(|&mean| u8::from(mean > 0.0)).collect();
    let ending = if rest.settled { Ending::Settled } else { Ending::Unsettled };
    let memory = Memory::new(machine, state, ending, rest.steps);
    Memory { mean_field: Some(rest), ..memory }
}
