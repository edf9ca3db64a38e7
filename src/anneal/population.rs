//! One run of many chains from hot to cold, which may be resampled by Boltzmann weight on the way
//! (Hukushima and Iba 2003).

use super::limits::{Candidate, Limits};
use super::schedule::{self, BetaRange};
use crate::chains::{self, BATCH, Betas, Chains, Device, Precision, Rule, Setup};
use crate::statistics::{relative_weights, resample, variance};
use crate::{Machine, Result, States};
use rand::RngExt;

const RESAMPLINGS: usize = 60;
const LEAST_INTERVAL: usize = 20;
/// The share of the Boltzmann exponent that resampling goes by, and the most that log weights may
/// spread in one resampling. More would leave too few families for the search.
const SELECTION: f64 = 0.5;
const WEIGHT_SPREAD: f64 = 0.5;

/// Makes populations on one machine.
pub(super) struct Breeder {
    origin: Box<dyn Chains>,
    pub sweep_work: f64,
}

pub(super) struct Population {
    chains: Box<dyn Chains>,
    sweep_work: f64,
    /// The best state that was seen at any time.
    best: Option<Candidate>,
    /// Each chain's energy when it was last looked at.
    pub energies: Vec<f64>,
}

impl Breeder {
    pub fn new(machine: &Machine, device: Device, limits: &mut Limits) -> Self {
        // Soft clauses must not be lost in the rounding of hard ones.
        let precision =
            if machine.origin.hard_cost.is_some() { Precision::Full } else { Precision::Relative };
        let sweep_work = chains::sweep_work(machine.graph());
        limits.work += 30.0 * sweep_work;
        Self {
            origin: chains::start(machine, 0, &Setup { seed: 0, base: None, precision, device })
                .expect("device"),
            sweep_work,
        }
    }

    /// Where a start, which may have unknown cells, leads at zero temperature.
    pub fn settled(&self, start: &[u8], limits: &mut Limits) -> Candidate {
        let mut descent = self.population(BATCH, Some(start), limits);
        descent.sweep(&[f64::INFINITY; 10], limits);
        descent.look(limits);
        descent.fittest(1, limits).remove(0)
    }

    /// Chains at random, or in the known cells of `start`.
    pub fn population(
        &self,
        count: usize,
        start: Option<&[u8]>,
        limits: &mut Limits,
    ) -> Population {
        let mut chains = self.origin.sibling(count, limits.random.random()).expect("device");
        start
            .into_iter()
            .for_each(|start| chains.set_states(&States::from_rows(start.len(), [start])));
        Population {
            chains,
            sweep_work: self.sweep_work * count.div_ceil(BATCH) as f64,
            best: None,
            energies: Vec::new(),
        }
    }
}

impl Population {
    /// Cools the chains in so many sweeps, or quenches them if the search must stop.
    pub fn cool(
        &mut self,
        range: BetaRange,
        sweeps: usize,
        resampled: bool,
        limits: &mut Limits,
    ) -> Result<()> {
        let interval =
            if resampled { (sweeps / RESAMPLINGS).max(LEAST_INTERVAL) } else { usize::MAX };
        let schedule = range.schedule(sweeps);
        let mut last_resampled = 0;
        schedule::follow(
            &schedule,
            1,
            interval.min(schedule::sweeps_between_checks(self.sweep_work)),
            |betas, made| {
                self.sweep(betas, limits);
                let stops = made.is_some() && limits.must_stop();
                if let Some(made) = made.filter(|made| !stops && made - last_resampled >= interval)
                {
                    self.resample(schedule.beta(made) - schedule.beta(last_resampled), limits);
                    last_resampled = made;
                }
                Ok(stops)
            },
        )?;
        self.look(limits);
        Ok(())
    }

    fn sweep(&mut self, betas: &[f64], limits: &mut Limits) {
        self.chains.sweep(Rule::Metropolis, Betas::PerSweep(betas));
        limits.sweeps += (betas.len() * self.chains.count()) as u64;
        limits.work += betas.len() as f64 * self.sweep_work;
    }

    fn look(&mut self, limits: &mut Limits) {
        self.energies = self.chains.energies().expect("device");
        limits.work += 2.0 * self.sweep_work;
        let (mut lowest, mut winner) =
            (self.best.as_ref().map_or(f64::INFINITY, |best| best.energy), None);
        for (chain, &energy) in self.energies.iter().enumerate() {
            if limits.is_lower(energy, lowest) {
                (lowest, winner) = (energy, Some(chain));
            }
        }
        if let Some(chain) = winner {
            self.best = Some(self.found(chain));
            limits.note(lowest);
        }
    }

    fn resample(&mut self, colder: f64, limits: &mut Limits) {
        self.look(limits);
        let spread = variance(&self.energies).sqrt();
        if colder.is_finite() && spread > limits.rounding {
            let pressure = (SELECTION * colder).min(WEIGHT_SPREAD / spread);
            let log_weights: Vec<f64> =
                self.energies.iter().map(|energy| -pressure * energy).collect();
            self.chains.select(&resample(
                &relative_weights(&log_weights),
                log_weights.len(),
                limits.random.random(),
            ));
        }
    }

    fn found(&self, chain: usize) -> Candidate {
        Candidate {
            state: self.chains.states(chain..chain + 1).expect("device").row(0).to_vec(),
            energy: self.energies[chain],
        }
    }

    /// The best state seen, and then the chains' last states from the best down, without repeats.
    pub fn fittest(&self, count: usize, limits: &Limits) -> Vec<Candidate> {
        let mut order: Vec<usize> = (0..self.energies.len()).collect();
        order.sort_by_key(|&chain| limits.rank(self.energies[chain]));
        let mut fittest: Vec<Candidate> = self.best.iter().cloned().collect();
        for chain in order {
            if fittest.len() >= count {
                break;
            }
            let found = self.found(chain);
            if fittest.iter().all(|other| other.state != found.state) {
                fittest.push(found);
            }
        }
        fittest
    }
}
