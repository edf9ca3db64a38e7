//! Penalties in place of hard factors, each about as weak as keeps its factor, so that chains still
//! cross between feasible states.

use crate::chains::{self, BATCH, Betas, Rule, Setup};
use crate::machine::{Cost, Factor, decimal, real};
use crate::run::Budget;
use crate::{Device, Error, Machine, Observer, Result, States, seed};
use itertools::Itertools;
use rayon::prelude::*;

/// Tuning multiplies penalties by this, after so many sweeps, until this share of chains is feasible.
const GROWTH: f64 = 1.4;
const SWEEPS: usize = 12;
const TARGET_SHARE: f64 = 0.4;
/// Its share of the budget.
const TUNING: f64 = 0.2;
/// What the largest step of a factor's sum costs at first.
const FIRST_COST: f64 = 0.5;
/// No factor may cost more, so that the sum of all keeps within 28 digits.
const LARGEST_COST: f64 = 1e19;

pub(super) struct Relaxation<'a> {
    machine: &'a Machine,
    /// For each hard factor, by its number.
    penalties: Vec<(usize, Penalty)>,
}

struct Penalty {
    /// For each unit of distance from the bounds.
    weight: f64,
    largest: f64,
    /// No distance is smaller.
    least_distance: f64,
}

/// What some states break.
pub(super) struct Violations {
    /// How many of them break each factor.
    counts: Vec<usize>,
    pub feasible_share: f64,
}

impl Violations {
    pub fn most_broken(&self) -> usize {
        self.counts.iter().position_max().unwrap_or(0)
    }
}

impl<'a> Relaxation<'a> {
    /// Starts with weak penalties, and raises those that chains go on breaking.
    pub fn tuned(
        machine: &'a Machine,
        budget: &mut Budget,
        device: Device,
        seed: u64,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let hard = machine.factors().iter().enumerate().filter(|(_, factor)| factor.is_hard());
        let penalties = hard.map(|(number, factor)| (number, Penalty::first(factor))).collect();
        let mut relaxation = Self { machine, penalties };
        // Chains that break a factor at such a cost are stuck, and a higher one would not free them.
        let ample = 4.0 * machine.largest_field()
            + 2.0 * (machine.graph().size() as f64 + machine.factors().len() as f64).ln();
        let members: usize = machine.factors().iter().map(|own| own.members().len()).sum();
        let mut states = None;
        for round in 0.. {
            let relaxed = relaxation.machine()?;
            let setup = Setup { seed: seed::derive(!seed, round), device, ..Setup::default() };
            let mut chains = chains::start(&relaxed, 2 * BATCH, &setup)?;
            states.iter().for_each(|states| chains.set_states(states));
            chains.sweep(Rule::HeatBath, Betas::unit(SWEEPS));
            let violations = relaxation.violations(states.insert(chains.states(0..2 * BATCH)?));
            budget.spend(
                2.0 * (SWEEPS as f64 * chains::sweep_work_of(&relaxed)
                    + (20 * BATCH * members) as f64),
            );
            if budget.report(observer, "weighing constraints", None) {
                return Err(Error::Interrupted);
            }
            let is_done =
                violations.feasible_share >= TARGET_SHARE || budget.work_left(TUNING) == 0.0;
            if is_done || !relaxation.tighten(&violations, GROWTH, ample) {
                break;
            }
        }
        Ok(relaxation)
    }

    /// The machine with these penalties, and no hard factor.
    pub fn machine(&self) -> Result<Machine> {
        let mut factors = self.machine.factors().to_vec();
        for (number, penalty) in &self.penalties {
            let weight = decimal(penalty.weight).unwrap_or_default();
            factors[*number] = factors[*number].clone().costing(Cost::Linear(weight));
        }
        Ok(self.machine.clone().with_factors(factors)?.lowered()?.into_owned())
    }

    pub fn violations(&self, states: &States) -> Violations {
        let of_state = |row: usize| self.machine.broken(states.row(row)).collect_vec();
        let broken: Vec<_> = (0..states.len()).into_par_iter().map(of_state).collect();
        let mut counts = vec![0; self.machine.factors().len()];
        broken.iter().flatten().for_each(|&factor| counts[factor] += 1);
        let feasible = broken.iter().filter(|own| own.is_empty()).count();
        Violations { counts, feasible_share: feasible as f64 / states.len() as f64 }
    }

    /// Raises the penalties of the factors that are broken more than most, unless their least
    /// violation already costs `ample`. Says whether any rose.
    pub fn tighten(&mut self, violations: &Violations, growth: f64, ample: f64) -> bool {
        let mean = violations.counts.iter().sum::<usize>() as f64 / self.penalties.len() as f64;
        let mut rose = false;
        for (number, Penalty { weight, largest, least_distance }) in &mut self.penalties {
            if 2.0 * violations.counts[*number] as f64 > mean
                && *weight < largest.min(ample / *least_distance)
            {
                (*weight, rose) = (*weight * growth, true);
            }
        }
        rose
    }

    /// Adds the feasible ones of some states to others.
    pub fn keep_feasible(&self, states: &States, kept: &mut States) {
        let is_feasible = |&row: &usize| self.machine.broken(states.row(row)).next().is_none();
        let rows: Vec<usize> = (0..states.len()).into_par_iter().filter(is_feasible).collect();
        rows.into_iter().for_each(|row| kept.push(states.row(row)));
    }
}

impl Penalty {
    fn first(factor: &Factor) -> Self {
        let whole = factor.whole();
        let step =
            factor.members().iter().map(|member| real(member.1).abs()).fold(whole.unit, f64::max);
        let reach =
            factor.range().map(|sum| real(factor.distance(sum))).into_iter().fold(step, f64::max);
        Self {
            weight: FIRST_COST / step,
            largest: LARGEST_COST / reach,
            least_distance: whole.unit,
        }
    }
}
