//! Which wells some chains are in, and how much of Z each holds.

use super::clustering::{Profile, cluster, distance, embedded};
use super::mixture::Mixture;
use crate::chains::{self, BATCH, Betas, Chains, Rule};
use crate::equilibrium::moves::Marginal;
use crate::machine::Component;
use crate::statistics::{log_mean_exp, relative_weights};
use crate::vector::add_singles;
use crate::{Result, States};
use itertools::Itertools;
use rayon::prelude::*;

/// A profile is the mean of twice so many conditionals, with so many sweeps before each.
const LOOKS_PER_HALF: usize = 4;
const SWEEPS_PER_LOOK: usize = 2;
/// Draws of the mixture that weigh the wells, for each chain.
const DRAWS_PER_CHAIN: usize = 8;
const MOST_WELLS: usize = 160;
/// A well is negligible if a bound on its part of Z is this many nats below a bound on the whole.
const NEGLIGIBLE: f64 = 10.0;

pub(crate) struct Survey {
    /// The known wells and the chains' own. Half of their shares is by weight and half is even, so
    /// that a well whose weight was underrated is still proposed.
    pub wells: Vec<Component>,
    /// An unbiased estimate of Z, as a log. It is too high by `t` with a chance below `exp(−t)`.
    pub log_z: f64,
    /// Where the chains ended.
    pub states: States,
    /// Whether each is in a well that holds next to none of Z.
    pub negligible: Vec<bool>,
    /// The work that the survey took.
    pub work: f64,
}

impl Survey {
    /// Runs the chains for some plain sweeps, in which each stays in its well.
    pub fn new(
        chains: &mut dyn Chains,
        marginal: &mut Marginal,
        known: &[Component],
        seed: u64,
    ) -> Result<Self> {
        let (count, slots) = (chains.count(), marginal.graph().slots_of(&marginal.kept));
        let found = cluster(&profiles(chains, &slots)?, &slots, count);
        let even = known.iter().cloned().chain(found).map(|own| Component { share: 1.0, ..own });
        let mixture = Mixture::new(marginal.graph(), &marginal.kept, even.collect());
        let mut draws = mixture.draw(DRAWS_PER_CHAIN * count, seed);
        let logs = mixture.log_importances(&mut draws, marginal)?;
        let (log_z, weights) = (log_mean_exp(&logs), relative_weights(&logs));
        let (mut masses, total) =
            (vec![0.0; mixture.components().len()], weights.iter().sum::<f64>());
        for ((well, _), weight) in mixture.nearest(&draws).into_iter().zip(weights) {
            masses[well] += weight / total;
        }

        // For a state from a well, and any q, exp(−E)/q is below the well's part of Z by `t` nats
        // with a chance below exp(−t). The state must not be one that q was fitted to.
        chains.sweep(Rule::HeatBath, Betas::unit(2 * SWEEPS_PER_LOOK));
        let states = chains.states(0..count)?;
        let (nearest, logs) =
            (mixture.nearest(&states), marginal.log_weights(&mut states.clone())?);
        let bounds = logs.iter().zip(&nearest).map(|(log, (_, log_density))| log - log_density);
        let negligible = bounds.map(|bound| bound < log_z - NEGLIGIBLE).collect_vec();

        let mut occupied = vec![false; masses.len()];
        nearest.iter().zip(&negligible).for_each(|((well, _), skip)| occupied[*well] |= !skip);
        let rank = |&well: &usize| masses[well] + if occupied[well] { 1e-3 } else { 0.0 };
        let kept = (0..masses.len())
            .filter(|&well| well < known.len() || rank(&well) > 1e-4)
            .k_largest_by(MOST_WELLS, |a, b| rank(a).total_cmp(&rank(b)))
            .collect_vec();
        let well = |&well: &usize| Component {
            share: 0.5 * masses[well] + 0.5 / kept.len() as f64,
            rates: mixture.components()[well].rates.clone(),
        };
        let sweep = chains::sweep_work(marginal.graph()) / BATCH as f64;
        let weighing = DRAWS_PER_CHAIN as f64 * (marginal.sweeps() * sweep + 3.0 * mixture.work());
        let looking = (2 * LOOKS_PER_HALF) as f64 * (4.0 * sweep + 2.0 * states.width() as f64);
        let work = count as f64 * (weighing + looking);
        Ok(Self { wells: kept.iter().map(well).collect(), log_z, states, negligible, work })
    }
}

/// Each chain's mean conditionals over some plain sweeps. The noise is that of `slots`.
pub(crate) fn profiles(chains: &mut dyn Chains, slots: &[usize]) -> Result<Vec<Profile>> {
    let mut halves = [Vec::new(), Vec::new()];
    for look in 0..2 * LOOKS_PER_HALF {
        chains.sweep(Rule::HeatBath, Betas::unit(SWEEPS_PER_LOOK));
        let (rates, sums) = (chains.conditionals()?, &mut halves[look / LOOKS_PER_HALF]);
        sums.resize(rates.len(), 0.0);
        add_singles(sums, 1.0 / LOOKS_PER_HALF as f32, &rates);
    }
    let profile = |(first, second): (&[f32], &[f32])| Profile {
        rates: first.iter().zip(second).map(|(a, b)| (a + b) / 2.0).collect(),
        noise: distance(&embedded(first, slots), &embedded(second, slots)) / 2.0,
    };
    let width = halves[0].len() / chains.count();
    Ok(halves[0].par_chunks(width).zip(halves[1].par_chunks(width)).map(profile).collect())
}
