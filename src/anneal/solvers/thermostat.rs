//! Simulated annealing's temperature, steered by the rate at which uphill moves are accepted (as in
//! Lam and Delosme 1988), so that it needs no scale of energy.

use crate::seed;
use rand::RngExt;
use rand_distr::Exp1;

/// Each run draws its first rate of acceptance from this range, and the factor by which that falls.
const HOT_RATES: [f64; 2] = [0.003, 0.3];
const FALLS: [f64; 2] = [20.0, 300.0];
/// A gentle run begins at this share of the hottest temperature, and at this rate.
const GENTLE: [f64; 2] = [0.02, 0.01];
/// The last share of a run only goes downhill.
const QUENCH: f64 = 0.02;
/// Each run is so much longer than the last.
const GROWTH: f64 = 1.3;
/// A temperature that is too low grows by a factor of e this many times in a run.
const RESPONSE: f64 = 30.0;

#[derive(Clone)]
pub(super) struct Thermostat {
    temperature: f64,
    /// A temperature at which nearly every move is accepted.
    hottest: f64,
    hot_rate: f64,
    fall: f64,
    /// The moves that this run proposes, and has proposed.
    length: f64,
    proposed: f64,
    /// Since the last adjustment.
    uphill: u32,
    climbed: u32,
}

impl Thermostat {
    /// Its first run has about so many moves.
    pub fn new(hottest: f64, length: usize) -> Self {
        let (hottest, length) = (hottest.max(f64::MIN_POSITIVE), length.max(1000) as f64);
        Self {
            temperature: hottest,
            hottest,
            hot_rate: HOT_RATES[1],
            fall: FALLS[1],
            length,
            proposed: 0.0,
            uphill: 0,
            climbed: 0,
        }
    }

    /// Makes the first run so long. One that is to keep most of its start begins cool.
    pub fn plan(&mut self, length: usize, is_gentle: bool) {
        self.length = length as f64;
        if is_gentle {
            (self.temperature, self.hot_rate) = (GENTLE[0] * self.hottest, GENTLE[1]);
        }
    }

    /// The largest rise in energy that the next move may make.
    #[inline(always)]
    pub fn threshold(&self, random: &mut seed::Random) -> f64 {
        self.temperature() * random.sample::<f64, _>(Exp1)
    }

    #[inline(always)]
    pub fn temperature(&self) -> f64 {
        if self.proposed < (1.0 - QUENCH) * self.length { self.temperature } else { 0.0 }
    }

    /// Counts a move by its change of energy.
    #[inline(always)]
    pub fn observe(&mut self, change: f64, accepted: bool) {
        let is_uphill = change > 1e-12 * self.hottest;
        self.uphill += u32::from(is_uphill);
        self.climbed += u32::from(is_uphill & accepted);
    }

    /// Moves on by so many proposals, and says whether the run is over.
    pub fn adjust(&mut self, proposals: usize) -> bool {
        let rate = self.hot_rate * self.fall.powf(-self.proposed / self.length);
        let gain = (RESPONSE / (rate * self.length)).min(0.2);
        let error = rate * f64::from(self.uphill) - f64::from(self.climbed);
        if self.temperature() > 0.0 {
            let adjusted = self.temperature * (gain * error).clamp(-0.3, 0.3).exp();
            self.temperature = adjusted.clamp(1e-12 * self.hottest, self.hottest);
        }
        (self.uphill, self.climbed, self.proposed) = (0, 0, self.proposed + proposals as f64);
        self.proposed >= self.length
    }

    /// Begins a longer run, which either melts the state or warms it gently.
    pub fn restart(&mut self, melts: bool, random: &mut seed::Random) {
        [self.hot_rate, self.fall] = [HOT_RATES, FALLS].map(|range| log_uniform(range, random));
        (self.length, self.proposed) = (GROWTH * self.length, 0.0);
        if melts {
            self.temperature = self.hottest;
        }
    }
}

/// A parameter from a range in which every order of magnitude is as likely to suit.
pub(super) fn log_uniform([low, high]: [f64; 2], random: &mut seed::Random) -> f64 {
    low * (high / low).powf(random.random())
}
