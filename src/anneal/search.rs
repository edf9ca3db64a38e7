//! What all parts of one search share: its budget, its target, and the lowest energy so far.

use super::program::Program;
use super::{Candidate, Settings};
use crate::machine::Sense;
use crate::run::Budget;
use crate::{Device, Machine, Observer, seed};

/// A search under way. Presolve keeps energies as they are, so a solver can report one from any
/// smaller machine that stands in for the user's.
pub(super) struct Search<'a> {
    pub observer: &'a dyn Observer,
    pub budget: Budget,
    pub random: seed::Random,
    pub device: Device,
    sense: Sense,
    target_energy: Option<f64>,
    /// Energies closer than this are equal.
    pub tolerance: f64,
    /// Summed over all chains, on machines of any size.
    pub sweeps: u64,
    lowest: f64,
    /// The seconds at which each new lowest energy was seen, with its objective.
    pub history: Vec<(f64, f64)>,
    /// Until a feasible state is found: the fewest hard rows that one broke, and that state.
    pub nearest: Option<(usize, Vec<u8>)>,
}

impl<'a> Search<'a> {
    pub fn new(machine: &Machine, settings: &Settings, observer: &'a dyn Observer) -> Self {
        let sense = machine.origin.sense;
        Self {
            observer,
            budget: Budget::new(f64::INFINITY, settings.time),
            random: seed::stream(settings.seed, 0),
            device: settings.device,
            sense,
            target_energy: settings.target.map(|target| sense.convert(target)),
            tolerance: 16.0 * machine.energy_rounding(),
            sweeps: 0,
            lowest: f64::INFINITY,
            history: Vec::new(),
            nearest: None,
        }
    }

    /// Takes the energy of a state that will not be lost, for the history and the target.
    pub fn record(&mut self, energy: f64) {
        if self.is_lower(energy, self.lowest) {
            self.lowest = energy;
            self.history.push((self.budget.elapsed().as_secs_f64(), self.sense.convert(energy)));
        }
    }

    /// Evaluates a program's state afresh, and if it is feasible, adds it to `states`, first if it
    /// is the lowest, and gives its objective.
    pub fn offer(
        &mut self,
        program: &Program,
        bits: &[u8],
        states: &mut Vec<Candidate>,
    ) -> Option<f64> {
        self.budget.spend(program.members.indices().len() as f64 + 4.0 * program.len() as f64);
        let (energy, broken) = program.evaluate(bits);
        if broken > 0 {
            if self.nearest.as_ref().is_none_or(|(fewest, _)| broken < *fewest) {
                self.nearest = Some((broken, bits.into()));
            }
            return None;
        }
        let is_best = states.first().is_none_or(|best| self.is_lower(energy, best.energy));
        states.insert(
            if is_best { 0 } else { states.len() },
            Candidate { state: bits.into(), energy },
        );
        self.record(energy);
        Some(energy)
    }

    pub fn is_lower(&self, energy: f64, other: f64) -> bool {
        energy < other - self.tolerance
    }

    /// A key for sorting energies, so coarse that rounding errors break no ties.
    pub fn rank(&self, energy: f64) -> i64 {
        ((energy - self.lowest) / (4.0 * self.tolerance).max(f64::MIN_POSITIVE)).round() as i64
    }

    pub fn meets_target(&self, energy: f64) -> bool {
        self.target_energy.is_some_and(|target| {
            // A target that is not whole was typed with fewer digits than an energy has.
            let slack = if target.fract() == 0.0 { 0.0 } else { (1e-8 * target.abs()).min(5e-7) };
            energy <= target + self.tolerance + slack
        })
    }

    /// Whether so much work would take more than a share of the time limit.
    pub fn lacks_time_for(&self, work: f64, share: f64) -> bool {
        self.budget.work_in_time().is_some_and(|all| work > share * all)
    }

    /// Reports progress, and says whether the search is over. Once it is, it stays so.
    pub fn must_stop(&mut self) -> bool {
        let best = self.lowest.is_finite().then(|| ("best", self.sense.convert(self.lowest)));
        self.budget.report(self.observer, "annealing", best)
            || self.budget.fraction() >= 1.0
            || self.meets_target(self.lowest)
    }
}
