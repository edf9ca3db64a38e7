//! Puts the [pseudocounts](super::pseudocounts) into a machine that has learned.
//!
//! Learning fits the counts as they are, and leaves unseen states out, behind a very low bias and
//! with no couplings. Afterwards the biases rise to what the raised counts ask for.

use super::imputation::{Copies, Imputation};
use super::pseudocounts::Pseudocount;
use super::{Data, Problem};
use crate::chains::{self, Setup};
use crate::equilibrium::clamped::{ClampedChains, Start};
use crate::{Machine, Result, seed};

const ROWS: usize = 1024;
const SWEEPS: usize = 20;

/// Raises the biases, and gives the fall in the data's log-likelihood per row.
pub(super) fn give_half_counts(
    problem: &Problem,
    machine: &mut Machine,
    data: &Data,
) -> Result<f64> {
    let (graph, all) = (problem.graph(), &problem.pseudocounts);
    let scarce: Vec<usize> = all.iter().filter(|own| own.is_scarce).map(|own| own.slot).collect();
    let rates =
        if scarce.is_empty() { Vec::new() } else { rates(problem, &scarce, machine, data)? };
    let mut lost = 0.0;
    for alike in all.chunk_by(|a, b| graph.unit_of(a.slot as u32) == graph.unit_of(b.slot as u32)) {
        let mut total = 1.0;
        for &Pseudocount { slot, shares: [share, raised], is_scarce } in alike {
            let rate = if is_scarce { rates[slot] } else { share };
            // The rows behind a rate may overstate a state that was seen in a few of them.
            let rise = (raised / if share > 0.0 { rate.min(raised) } else { rate }).ln();
            machine.weights_mut()[slot] += rise;
            total += rate * rise.exp_m1();
            lost -= share * rise;
        }
        lost += total.ln();
    }
    Ok(lost)
}

/// For these slots, their mean chances of being 1 given the rest of a row of the data.
fn rates(problem: &Problem, slots: &[usize], machine: &Machine, data: &Data) -> Result<Vec<f64>> {
    let picked = data.picked(ROWS, &mut seed::stream(problem.seed, 0));
    if !problem.graph().is_discrete() {
        return rates_beside_numbers(machine, &picked, problem.seed);
    }
    let mut imputation = Imputation::new(
        problem.graph(),
        if data.members.len() > ROWS { &picked } else { data },
        Copies { per_row: 2, total: ROWS },
        problem.seed,
    );
    imputation.draw(machine)?;
    let (width, total) = (problem.means.len(), imputation.weights.iter().sum::<f64>());
    let mut rates = vec![f64::MIN_POSITIVE; width];
    imputation.for_each_page(machine, |rows, chances| {
        for (weight, chances) in imputation.weights[rows].iter().zip(chances.chunks(width)) {
            slots.iter().for_each(|&slot| rates[slot] += weight / total * f64::from(chances[slot]));
        }
        Ok(())
    })?;
    Ok(rates)
}

/// The same for every slot, from rows of equal weight that an [`Imputation`] cannot hold.
fn rates_beside_numbers(machine: &Machine, rows: &Data, seed: u64) -> Result<Vec<f64>> {
    let rows = rows.clamps(machine.graph(), &mut seed::stream(seed, 1))?;
    let mut clamped = ClampedChains::new(chains::start(
        machine,
        rows.len(),
        &Setup { seed, ..Setup::default() },
    )?);
    let states = clamped.draw(&rows, Start::Present, SWEEPS)?;
    clamped.chains.set_states(&states);
    let (chances, width) = (clamped.chains.conditionals()?, machine.biases().len());
    let sum =
        |slot| chances.iter().skip(slot).step_by(width).map(|&own| f64::from(own)).sum::<f64>();
    Ok((0..width).map(|slot| sum(slot) / rows.len() as f64).collect())
}
