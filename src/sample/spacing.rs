//! Doubles the sweeps between draws until chains that started far apart have mixed, with tempering
//! if they stick.

use super::mixing::{HALF, Mixing, Watch};
use super::{Ladder, Method, Samples, Settings, drawing};
use crate::chains::{self, BATCH, Device, ReferenceDistribution, Setup};
use crate::machine::Unit;
use crate::statistics::largest;
use crate::{Machine, Observer, Result, States, UNKNOWN, seed};

/// The work, at an effort of 1, after which chains that have not mixed are given up on.
pub(crate) const FULL_EFFORT: f64 = 4e10;

/// Heating toward the base rates keeps a large machine's ladder short, but hides a well that is far
/// from them. So if one kind of heating fails, the other is tried.
pub(super) fn by_chains(
    machine: &Machine,
    clamps: &[u8],
    settings: &Settings,
    fewest: usize,
    observer: &dyn Observer,
) -> Result<Samples> {
    let Some(base) = ReferenceDistribution::of(machine) else {
        return heated_toward(None, machine, clamps, settings, fewest, observer);
    };
    let [first, second] =
        if machine.graph().hidden().is_empty() { [None, Some(base)] } else { [Some(base), None] };
    let settings = &Settings { effort: settings.effort / 2.0, ..settings.clone() };
    let samples = heated_toward(first, machine, clamps, settings, fewest, observer)?;
    if samples.converged
        || samples.method == Method::Sweeps
        || observer.stops("tempering", 0.5, None)
    {
        return Ok(samples);
    }
    let others = heated_toward(second, machine, clamps, settings, fewest, observer)?;
    Ok(if others.converged && others.states.len() >= fewest { others } else { samples })
}

fn heated_toward(
    base: Option<ReferenceDistribution>,
    machine: &Machine,
    clamps: &[u8],
    settings: &Settings,
    fewest: usize,
    observer: &dyn Observer,
) -> Result<Samples> {
    let sweep_work = chains::sweep_work(machine.graph());
    let allowance = FULL_EFFORT * settings.effort;
    let mut ladder = dispersed(machine, base.clone(), clamps, settings.seed, settings.device);
    let mut run = Run { machine, observer, sweep_work, allowance, spent: 0.0 };
    let (mut spacing, mut mixing, mut converged) = (1, Mixing::UNSEEN, false);
    while let Some(seen) = run.watch(&mut ladder, spacing) {
        mixing = seen;
        let plain = ladder.rungs() == 1;
        let hopeless = spacing >= 128 || (spacing >= 16 && mixing.slowest > 6.0);
        let temper = match settings.method {
            Some(method) => method == Method::Tempering,
            None => hopeless,
        };
        let trusted = match plain {
            true => settings.method != Some(Method::Tempering),
            false => ladder.renewed_share() > 0.98,
        };
        converged = trusted && mixing.is_good();
        let ahead = (4 * HALF * spacing) as f64 * run.ladder_work(&ladder);
        if converged || run.spent + ahead > allowance {
            break;
        }
        if plain && temper && machine.units().len() <= 100_000 {
            ladder.raise(BATCH, 0.2 / largest(&machine.typical_fields()));
            spacing = 1;
        } else {
            ladder.respace();
            spacing *= 2;
        }
    }

    let paid_draws = allowance / (2.0 * spacing as f64 * run.ladder_work(&ladder));
    let count = ((paid_draws * ladder.width() as f64) as usize).clamp(fewest, settings.count);
    let draws = count.div_ceil(ladder.width());
    let affordable = allowance / 4.0 / (draws as f64 * run.ladder_work(&ladder));
    let spacing = if converged { 2 * spacing } else { spacing.min(affordable as usize).max(1) };
    let settings = &Settings { count, ..settings.clone() };
    let states = match converged {
        true => drawing::collect_in_parts(machine, base, &mut ladder, spacing, settings, observer)?,
        false => drawing::collect(&mut ladder, spacing, count, observer),
    };
    let lag =
        if converged { mixing.slowest.min(draws as f64).max(1.0) } else { draws.max(1) as f64 };
    Ok(Samples {
        method: if ladder.rungs() == 1 { Method::Sweeps } else { Method::Tempering },
        converged,
        r_hat: mixing.r_hat(),
        effective: states.len() as f64 / lag,
        spacing,
        states,
    })
}

/// Chains that start all off, all on, and at random, so that a well near either end is found. For
/// categorical units, the ends are all states in turn.
pub(crate) fn dispersed(
    machine: &Machine,
    base: Option<ReferenceDistribution>,
    clamps: &[u8],
    seed: u64,
    device: Device,
) -> Ladder {
    let units = machine.units().len();
    let setup = Setup { seed: seed::derive(seed, 1), base, device, ..Setup::default() };
    let mut chains =
        chains::start(machine, if units > 100_000 { 2 * BATCH } else { 4 * BATCH }, &setup)
            .expect("device");
    let ends = machine.units().iter().map(Unit::state_count).max().unwrap_or(2);
    let end =
        |end: usize| machine.units().iter().map(|unit| (end % unit.state_count()) as u8).collect();
    chains.set_states(&States::from_rows(
        units,
        (0..ends).flat_map(|place| [vec![UNKNOWN; units], end(place)]),
    ));
    Ladder::plain(chains, clamps, seed::derive(seed, 2))
}

struct Run<'a> {
    machine: &'a Machine,
    observer: &'a dyn Observer,
    sweep_work: f64,
    allowance: f64,
    spent: f64,
}

impl Run<'_> {
    fn ladder_work(&self, ladder: &Ladder) -> f64 {
        let exchanging =
            if ladder.rungs() > 1 { 1.5 * self.sweep_work + 1500.0 } else { self.sweep_work };
        exchanging * ladder.batches() as f64
    }

    /// Watches one round of draws, unless the observer stops it.
    fn watch(&mut self, ladder: &mut Ladder, spacing: usize) -> Option<Mixing> {
        let stage = if ladder.rungs() == 1 { "mixing" } else { "tempering" };
        let mut watch = Watch::new(ladder.width(), self.machine.graph());
        for _ in 0..2 * HALF {
            ladder.advance(spacing);
            watch.record(&ladder.cold_states(), &ladder.chains.energies().expect("device"));
            self.spent += spacing as f64 * self.ladder_work(ladder);
            if self.observer.stops(stage, self.spent / self.allowance, None) {
                return None;
            }
        }
        Some(watch.verdict(100.0 * self.machine.energy_rounding()))
    }
}
