//! Draws from `P(x) ∝ exp(−E(x)/T)`, with no burn-in to choose.
//!
//! A small machine is enumerated. Otherwise chains start far apart and double the sweeps between
//! draws until they cannot be told from each other; if they stick, they go on with tempering.

mod drawing;
mod ladder;
mod mixing;
mod reconstruct;
#[cfg(test)]
mod tests;

pub(crate) use drawing::Drawing;
pub(crate) use ladder::Ladder;
pub use reconstruct::reconstruct;

use crate::chains::{self, BATCH, Base, Device, Setup};
use crate::exact::{self, Plan};
use crate::machine::Unit;
use crate::states::MAX_CELLS;
use crate::statistics::largest;
use crate::{Error, Machine, Observer, Result, States, Temperature, UNKNOWN, seed};
use mixing::{HALF, Mixing, Watch};

/// The work, at an effort of 1, after which chains that have not mixed are given up on.
pub(crate) const FULL_EFFORT: f64 = 4e10;

/// What to draw.
#[derive(Clone, Debug)]
pub struct Settings {
    /// How many states.
    pub count: usize,
    /// At 0, all ground states are equally likely.
    pub temperature: Temperature,
    /// Units to hold, each with its state.
    pub clamps: Vec<(usize, u8)>,
    /// Overrides the automatic choice.
    pub method: Option<Method>,
    /// Multiplies the work that chains may spend on mixing; 1 is about a minute of one core.
    pub effort: f64,
    /// The same seed gives the same states.
    pub seed: u64,
    /// Where chains run.
    pub device: Device,
}

impl Default for Settings {
    fn default() -> Self {
        let (temperature, clamps, device) = Default::default();
        Self { count: 1000, temperature, clamps, method: None, effort: 1.0, seed: 0, device }
    }
}

/// How states are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Independent draws by enumeration
    Exact,
    /// Plain heat-bath sweeps
    Sweeps,
    /// Heat-bath sweeps with parallel tempering
    Tempering,
}

/// States, and how far they can be trusted.
#[derive(Clone, Debug)]
pub struct Samples {
    /// One row of all units, hidden ones too, for each draw.
    pub states: States,
    /// How they were drawn.
    pub method: Method,
    /// Whether the draws are exact, or come from chains that passed every check of mixing.
    pub converged: bool,
    /// The worst split R-hat over the units, the energy and the number of units on; 1 is ideal.
    pub r_hat: f64,
    /// How many independent draws these are worth, at least, for the slowest of the same.
    pub effective: f64,
    /// Sweeps between two draws of one chain.
    pub spacing: usize,
}

/// Draws states. If the observer stops it, there may be fewer than were asked for.
///
/// ```
/// use heatbath::machine::{Builder, Spelling, Unit};
/// use heatbath::{Silent, sample};
///
/// let mut pair = Builder::new(Unit::numbered(2, &Spelling::spins()));
/// pair.add(&[0, 1], 1.0);
/// let samples = sample::sample(&pair.build()?, &sample::Settings::default(), &Silent)?;
/// let agreeing = samples.states.rows().filter(|x| x[0] == x[1]).count();
/// assert!(samples.converged && (840..920).contains(&agreeing));
/// # Ok::<(), heatbath::Error>(())
/// ```
pub fn sample(machine: &Machine, settings: &Settings, observer: &dyn Observer) -> Result<Samples> {
    sample_affordable(machine, settings, settings.count, observer)
}

/// Like [`sample`], but slow chains give only as many states as the effort affords, down to `fewest`.
pub(crate) fn sample_affordable(
    machine: &Machine,
    settings: &Settings,
    fewest: usize,
    observer: &dyn Observer,
) -> Result<Samples> {
    let (count, units) = (settings.count, machine.units().len());
    if count.saturating_mul(units.max(8)) > MAX_CELLS {
        return Err(Error::invalid(format!(
            "{count} samples of {units} units do not fit in memory; draw at most {} at a time",
            MAX_CELLS / units.max(8)
        )));
    }
    if settings.effort.is_nan() || settings.effort <= 0.0 {
        return Err(Error::invalid("the effort must be above 0"));
    }
    settings.device.check()?;
    let clamps = machine.row_with(&settings.clamps)?;
    let machine = &match settings.temperature.value() {
        // So cold that only ground states count, yet not so cold that rounding tells them apart.
        0.0 => machine.scaled((1e-4 / machine.energy_rounding()).min(1e300))?,
        _ => settings.temperature.absorbed_in(machine)?,
    };
    let plan = match settings.method {
        None => Plan::new(machine.graph(), &clamps, exact::CHEAP / 8.0),
        Some(Method::Exact) => Some(exact::feasible_plan(machine.graph(), &clamps)?),
        Some(_) => None,
    };
    let Some(plan) = plan else {
        return settings.device.run(|| by_chains(machine, &clamps, settings, fewest, observer));
    };
    let states = plan.draw(machine, &clamps, count, settings.seed, observer)?;
    Ok(Samples {
        states,
        method: Method::Exact,
        converged: true,
        r_hat: 1.0,
        effective: count as f64,
        spacing: 0,
    })
}

/// Heating toward the base rates keeps a large machine's ladder short, but hides a well that is far
/// from them. So if one kind of heating fails, the other is tried.
fn by_chains(
    machine: &Machine,
    clamps: &[u8],
    settings: &Settings,
    fewest: usize,
    observer: &dyn Observer,
) -> Result<Samples> {
    let Some(base) = Base::of(machine) else {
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
    base: Option<Base>,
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
    base: Option<Base>,
    clamps: &[u8],
    seed: u64,
    device: Device,
) -> Ladder {
    let units = machine.units().len();
    let setup = Setup { seed: seed::derive(seed, 1), base, device, ..Setup::default() };
    let mut chains =
        chains::start(machine, if units > 100_000 { 2 * BATCH } else { 4 * BATCH }, &setup);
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
            watch.record(&ladder.cold_states(), &ladder.chains.energies());
            self.spent += spacing as f64 * self.ladder_work(ladder);
            if self.observer.stops(stage, self.spent / self.allowance, None) {
                return None;
            }
        }
        Some(watch.verdict(100.0 * self.machine.energy_rounding()))
    }
}
