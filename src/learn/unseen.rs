//! Pseudocounts for states of categorical units that the data never shows, or shows in rows that
//! weigh less than one count together, as reweighted sequences do.
//!
//! Learning leaves unseen states out, behind a very low bias and with no couplings. Afterwards each
//! of these states gets the bias that makes it worth its [pseudocount](with_pseudocount).

use super::imputation::{Copies, Imputation};
use super::{Data, Problem};
use crate::chains::{self, Setup};
use crate::equilibrium::clamped::{ClampedChains, Start};
use crate::{Machine, Result, Table, seed};
use itertools::Itertools;

const ROWS: usize = 1024;
const SWEEPS: usize = 20;

/// A count of 0 becomes a `half` count, and two of those or more stay as they are. In between it
/// rises strictly, so that a state that was seen is more frequent than one that was not.
pub(super) fn with_pseudocount(count: f64, half: f64) -> f64 {
    count.max(half + count / 2.0)
}

/// Half a count, unless the rows are fewer than two or an exact distribution.
pub(super) fn half_count(table: &Table) -> f64 {
    if table.is_distribution() { 1e-6 } else { 0.5f64.min(table.total_weight() / 4.0) }
}

/// Each state's share of a column's counts, with their pseudocounts.
pub(super) fn shares(counts: &[f64], half: f64) -> Vec<f64> {
    let raised = counts.iter().map(|&count| with_pseudocount(count, half));
    let total: f64 = raised.clone().sum();
    raised.map(|count| count / total).collect()
}

/// Sets those biases, and gives the fall in the data's log-likelihood per row.
pub(super) fn give_half_counts(
    problem: &Problem,
    machine: &mut Machine,
    data: &Data,
) -> Result<f64> {
    let slots = problem.unseen.iter().merge(&problem.scarce).copied().collect_vec();
    if slots.is_empty() {
        return Ok(0.0);
    }
    let (graph, rates) = (problem.graph(), rates(problem, &slots, machine, data)?);
    let mut lost = 0.0;
    for alike in slots.chunk_by(|&a, &b| graph.unit_of(a as u32) == graph.unit_of(b as u32)) {
        let rest = |shares: &[f64]| 1.0 - alike.iter().map(|&slot| shares[slot]).sum::<f64>();
        let has_others = alike.len() < graph.slots(graph.unit_of(alike[0] as u32)).len();
        // What the other states keep of their probability.
        let kept = if has_others { rest(&problem.means) / rest(&rates).max(1e-9) } else { 1.0 };
        let kept = kept.min(1.0);
        for &slot in alike {
            let rise = (problem.means[slot] / kept / rates[slot]).ln();
            let rise = if problem.constant[slot] { rise } else { rise.max(0.0) };
            machine.weights_mut()[slot] += rise;
            lost -= rates[slot] * rise;
        }
        lost -= kept.ln();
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
