//! Moves that propose a whole new state, and accept it by the Metropolis–Hastings rule.

use super::Marginal;
use crate::equilibrium::wells::Mixture;
use crate::machine::MAX_STATES;
use crate::{Result, States, seed};
use rand::RngExt;
use rand::seq::SliceRandom;

/// Jumps between wells: the independence sampler (Tierney 1994), which proposes a draw of the
/// mixture whatever the present state is. Gives the share of the jumps that were accepted.
pub(crate) fn jump(
    states: &mut States,
    mixture: &Mixture,
    marginal: &mut Marginal,
    random: &mut seed::Random,
) -> Result<f64> {
    let mut proposals = mixture.draw(states.len(), random.random());
    let new = mixture.log_importances(&mut proposals, marginal)?;
    let old = mixture.log_importances(states, marginal)?;
    Ok(accept(states, &proposals, &old, &new, random))
}

/// Proposes a random permutation of the states, the same for all units that have equally many: a
/// global flip where they are binary. A symmetric machine always accepts it, and a nearly symmetric
/// one often. Gives the share of the chains that it changed.
pub(super) fn permute(
    states: &mut States,
    marginal: &mut Marginal,
    random: &mut seed::Random,
) -> Result<f64> {
    let (mut proposals, units) = (states.clone(), marginal.graph().units());
    let counts: Vec<usize> = units.iter().map(|unit| unit.state_count()).collect();
    let mut images = vec![Vec::new(); MAX_STATES + 1];
    counts.iter().for_each(|&count| images[count] = (0..count as u8).collect());
    for chain in 0..states.len() {
        images.iter_mut().for_each(|image| image.shuffle(random));
        for (cell, &count) in proposals.row_mut(chain).iter_mut().zip(&counts) {
            *cell = images[count][usize::from(*cell)];
        }
    }
    let unchanged: Vec<bool> = states.rows().zip(proposals.rows()).map(|(a, b)| a == b).collect();
    let (old, mut new) = (marginal.log_weights(states)?, marginal.log_weights(&mut proposals)?);
    new.iter_mut().zip(unchanged).filter(|(_, same)| *same).for_each(|(log, _)| *log = f64::MIN);
    Ok(accept(states, &proposals, &old, &new, random))
}

/// Takes each proposal with the chance `min(1, exp(new − old))`, and gives the share taken.
fn accept(
    states: &mut States,
    proposals: &States,
    old: &[f64],
    new: &[f64],
    random: &mut seed::Random,
) -> f64 {
    let mut accepted = 0;
    for (chain, proposal) in proposals.rows().enumerate() {
        if random.random::<f64>() < (new[chain] - old[chain]).exp() {
            states.row_mut(chain).copy_from_slice(proposal);
            accepted += 1;
        }
    }
    f64::from(accepted) / states.len() as f64
}
