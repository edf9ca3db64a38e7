//! What ends a search: the clock, its allowance of work, its target, or its observer.

use super::Settings;
use crate::machine::Sense;
use crate::{Device, Machine, Observer, seed};
use std::time::{Duration, Instant};

/// A state with its energy.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Candidate {
    /// One state for each unit.
    pub state: Vec<u8>,
    /// Its energy.
    pub energy: f64,
}

impl Candidate {
    pub(super) fn of(machine: &Machine, state: Vec<u8>) -> Self {
        Self { energy: machine.energy(&state), state }
    }
}

/// Shared by every part of a search. Smaller machines that stand in for the user's keep its
/// energies, so any part can report one.
pub(super) struct Limits<'a> {
    pub observer: &'a dyn Observer,
    started: Instant,
    time: Option<Duration>,
    sense: Sense,
    goal: Option<f64>,
    /// Energies closer than this are equal.
    pub rounding: f64,
    /// The work after which the search ends, if there is no time limit.
    pub allowance: f64,
    pub work: f64,
    /// Summed over all chains, on machines of any size.
    pub sweeps: u64,
    lowest: f64,
    /// The seconds at which each new lowest energy was seen.
    pub history: Vec<(f64, f64)>,
    stopped: bool,
    pub random: seed::Random,
    pub device: Device,
}

impl<'a> Limits<'a> {
    pub fn new(machine: &Machine, settings: &Settings, observer: &'a dyn Observer) -> Self {
        let sense = machine.origin.sense;
        Self {
            observer,
            started: Instant::now(),
            time: settings.time,
            sense,
            goal: settings.target.map(|target| sense.convert(target)),
            rounding: 16.0 * machine.energy_rounding(),
            allowance: f64::INFINITY,
            work: 0.0,
            sweeps: 0,
            lowest: f64::INFINITY,
            history: Vec::new(),
            stopped: false,
            random: seed::stream(settings.seed, 0),
            device: settings.device,
        }
    }

    /// Hears of an energy that will be part of the result.
    pub fn note(&mut self, energy: f64) {
        if self.is_lower(energy, self.lowest) {
            self.lowest = energy;
            self.history.push((self.started.elapsed().as_secs_f64(), self.sense.convert(energy)));
        }
    }

    pub fn is_lower(&self, energy: f64, other: f64) -> bool {
        energy < other - self.rounding
    }

    /// Orders energies so that rounding decides no ties.
    pub fn rank(&self, energy: f64) -> i64 {
        ((energy - self.lowest) / (4.0 * self.rounding).max(f64::MIN_POSITIVE)).round() as i64
    }

    pub fn meets_target(&self, energy: f64) -> bool {
        // A fraction is typed with fewer digits than an energy has.
        self.goal.is_some_and(|goal| {
            energy
                <= goal
                    + self.rounding
                    + if goal.fract() == 0.0 { 0.0 } else { (1e-8 * goal.abs()).min(5e-7) }
        })
    }

    /// The share of the time, or else of the allowance, that is spent.
    pub fn fraction(&self) -> f64 {
        match self.time {
            Some(time) => self.started.elapsed().as_secs_f64() / time.as_secs_f64().max(1e-9),
            None => self.work / self.allowance,
        }
    }

    pub fn time_left(&self) -> Option<Duration> {
        self.time.map(|time| time.saturating_sub(self.started.elapsed()))
    }

    /// Whether so much work would take more than a share of the time allowed.
    pub fn is_short_for(&self, work: f64, share: f64) -> bool {
        self.time.is_some_and(|time| work > share * 1e9 * time.as_secs_f64())
    }

    /// Reports progress, and says whether the search is over.
    pub fn must_stop(&mut self) -> bool {
        let (best, fraction) = (
            self.lowest.is_finite().then(|| ("best", self.sense.convert(self.lowest))),
            self.fraction(),
        );
        self.stopped = self.stopped
            || self.observer.stops("annealing", fraction, best)
            || fraction >= 1.0
            || self.meets_target(self.lowest);
        self.stopped
    }
}
