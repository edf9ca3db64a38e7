//! The distribution over states, estimated in both of the textbook's ways and found exactly.

use super::Settings;
use crate::exact::{self, Plan};
use crate::statistics::{mean, variance};
use crate::{Error, Machine, Observer, Result, Silent, States, UNKNOWN, seed};
use rayon::prelude::*;

/// The most units whose states are listed.
const MAX_LISTED: usize = 20;
/// The long run is cut into this many blocks, for standard errors by batch means.
const BLOCKS: usize = 20;

/// How often each state was seen.
#[derive(Clone, Debug)]
pub struct Histogram {
    /// Each state's share.
    pub shares: Vec<f64>,
    /// One standard error of each. It covers sampling noise, and not the bias of too short a run.
    pub errors: Vec<f64>,
    /// The total variation distance from the exact distribution.
    pub distance: f64,
}

/// Three views of one distribution.
#[derive(Clone, Debug)]
pub struct Distributions {
    /// The units that are listed.
    pub units: Vec<usize>,
    /// Every state of them.
    pub states: States,
    /// Each one's probability, with the other units summed out.
    pub exact: Vec<f64>,
    /// From the last states of independent runs.
    pub restarts: Histogram,
    /// From one run as long as all of those together, less its burn-in.
    pub long_run: Histogram,
}

/// Compares `runs` restarts and one long run with enumeration, over the free visible units or, if
/// `with_hidden`, all free units. Each restart follows the cooling; the long run follows it once,
/// and stays at its last temperature, which is that of the exact distribution.
pub fn equilibrium(
    machine: &Machine,
    settings: &Settings,
    runs: usize,
    with_hidden: bool,
    observer: &dyn Observer,
) -> Result<Distributions> {
    machine.graph().check_binary("the activity rule")?;
    let machine = &*machine.penalised_for("the activity rule")?;
    let clamps = machine.row_with(&settings.clamps)?;
    let is_listed =
        |&unit: &usize| clamps[unit] == UNKNOWN && (with_hidden || !machine.units()[unit].hidden);
    let units: Vec<usize> = (0..clamps.len()).filter(is_listed).collect();
    if units.len() > MAX_LISTED {
        return Err(Error::invalid(format!(
            "{0} units have 2^{0} states, and at most 2^{MAX_LISTED} are listed; clamp some, or use `sample`",
            units.len()
        )));
    }
    if runs == 0 || settings.steps == 0 {
        return Err(Error::invalid("runs and steps must be at least 1"));
    }
    let state = |number: usize| {
        (0..units.len()).rev().map(|bit| (number >> bit & 1) as u8).collect::<Vec<_>>()
    };
    let states = States::from_rows(units.len(), (0..1 << units.len()).map(state));
    let number =
        |state: &[u8]| units.iter().fold(0, |number, &unit| 2 * number + usize::from(state[unit]));
    let last = settings.temperature_at(settings.steps - 1, machine)?;
    let exact = enumerated(&*machine.at_temperature(Some(last))?, &clamps, &units, &states)?;
    let make_step =
        |chains: &mut dyn crate::chains::Stepwise, temperature, stage, done: usize, all: usize| {
            let stops = || observer.stops(stage, done as f64 / all as f64, None);
            if settings.step(chains, temperature, stops) && !stops() {
                Ok(())
            } else {
                Err(Error::Interrupted)
            }
        };

    let mut chains = settings.start_chains(machine, runs, settings.seed)?;
    for step in 0..settings.steps {
        make_step(
            &mut *chains,
            settings.temperature_at(step, machine)?,
            "restarting",
            step,
            settings.steps,
        )?;
    }
    let mut shares = vec![0.0; states.len()];
    chains.states(0..runs)?.rows().for_each(|state| shares[number(state)] += 1.0 / runs as f64);
    let errors =
        shares.iter().map(|share| (share * (1.0 - share).max(0.0) / runs as f64).sqrt()).collect();
    let restarts = Histogram::new(shares, errors, &exact);

    let mut chain = settings.start_chains(machine, 1, seed::derive(settings.seed, 1))?;
    for step in 0..settings.steps {
        make_step(&mut *chain, settings.temperature_at(step, machine)?, "running", 0, 1)?;
    }
    let length = (runs - 1).saturating_mul(settings.steps).div_ceil(BLOCKS).max(1);
    let mut blocks = vec![[0.0; BLOCKS]; states.len()];
    for step in 0..length.saturating_mul(BLOCKS) {
        make_step(&mut *chain, last, "running", step / BLOCKS, length)?;
        blocks[number(chain.states(0..1)?.row(0))][step / length] += 1.0 / length as f64;
    }
    let errors =
        blocks.iter().map(|shares| (variance(shares) / (BLOCKS - 1) as f64).sqrt()).collect();
    let long_run =
        Histogram::new(blocks.iter().map(|shares| mean(shares)).collect(), errors, &exact);
    Ok(Distributions { units, states, exact, restarts, long_run })
}

impl Histogram {
    fn new(shares: Vec<f64>, errors: Vec<f64>, exact: &[f64]) -> Self {
        let distance =
            shares.iter().zip(exact).map(|(share, exact)| (share - exact).abs() / 2.0).sum();
        Self { shares, errors, distance }
    }
}

/// The exact marginal probability of each of the `states` of some units.
fn enumerated(
    machine: &Machine,
    clamps: &[u8],
    units: &[usize],
    states: &States,
) -> Result<Vec<f64>> {
    let row = |index: usize| {
        let mut row = clamps.to_vec();
        units.iter().zip(states.row(index)).for_each(|(&unit, &cell)| row[unit] = cell);
        row
    };
    let plan = Plan::new(machine.graph(), &row(0), exact::CHEAP / states.len() as f64).ok_or_else(
        || Error::invalid("the hidden units are too many to sum out for every state; use `sample`"),
    )?;
    let logs =
        (0..states.len()).into_par_iter().map(|index| plan.log_z(machine, &row(index), &Silent));
    let weights = crate::statistics::relative_weights(&logs.collect::<Result<Vec<_>>>()?);
    let total: f64 = weights.iter().sum();
    Ok(weights.iter().map(|weight| weight / total).collect())
}
