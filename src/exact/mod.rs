//! Exact answers: the log partition function and means. Sampling, annealing, learning and scoring
//! use them automatically where they are cheap.
//!
//! Enumeration sums out units that share no term in closed form, so a restricted machine is within
//! reach when its smaller layer is. Variable elimination reaches trees, rings, strips and other
//! graphs of small treewidth, of any size. Everything is at temperature 1; see [`Machine::scaled`].
//!
//! ```
//! use heatbath::machine::{Builder, Spelling, Unit};
//! use heatbath::{Silent, exact};
//!
//! let mut pair = Builder::new(Unit::numbered(2, &Spelling::spins()));
//! pair.add(&[0, 1], 1.0);
//! let pair = pair.build()?;
//! let means = exact::means(&pair, &Silent)?;
//! assert!((means.log_z - (4.0 * 1f64.cosh()).ln()).abs() < 1e-12);
//! assert!((means.terms(&pair)[2] - 1f64.tanh()).abs() < 1e-12);
//! # Ok::<(), heatbath::Error>(())
//! ```

mod categorical;
mod curvature;
mod elimination;
mod enumeration;
mod expansion;
mod plan;
mod rows;
mod states;
mod sums;
#[cfg(test)]
mod tests;
mod walsh;

pub(crate) use plan::Plan;
pub(crate) use rows::{GapGroups, full_row};
pub use sums::Means;

use crate::machine::Graph;
use crate::{Error, Machine, Observer, Result, UNKNOWN};
use categorical::CategoricalSum;
use enumeration::Enumeration;
use expansion::WalshExpansion;
use sums::{closed_form, moments};

/// The [`Plan::work`] that is done without being asked: 2³⁰ states, a second or two.
pub(crate) const CHEAP: f64 = (1u64 << 31) as f64;
/// The [`Plan::work`] that is done when asked: 2³⁶ states, a few minutes.
pub(crate) const FEASIBLE: f64 = (1u64 << 37) as f64;

/// A row that leaves every unit free.
pub(crate) fn all_free(graph: &Graph) -> Vec<u8> {
    vec![UNKNOWN; graph.units().len()]
}

/// A plan for the units that `row` leaves free, or an error that says why there is none.
pub(crate) fn feasible_plan(graph: &Graph, row: &[u8]) -> Result<Plan> {
    Plan::new(graph, row, FEASIBLE).ok_or_else(|| too_large(graph))
}

pub(crate) fn too_large(graph: &Graph) -> Error {
    Error::invalid(format!(
        "this machine of {} units is too large to enumerate (the limit is 2^36 states, and fewer with categorical units), \
         and too unlike a tree to sum unit by unit; \
         leave the method to be chosen automatically",
        graph.units().len()
    ))
}

/// Log Z and all means.
pub fn means(machine: &Machine, observer: &dyn Observer) -> Result<Means> {
    if !machine.factors().is_empty() {
        return Err(machine.refusal("a sum of every term's mean", 0));
    }
    let free = all_free(machine.graph());
    feasible_plan(machine.graph(), &free)?.means(machine, &free, observer)
}

impl Enumeration {
    fn log_z(&self, machine: &Machine, row: &[u8], observer: &dyn Observer) -> Result<f64> {
        if self.is_closed_form() {
            return Ok(closed_form(machine, row).log_z);
        }
        if self.categorical_work.is_some() {
            return Ok(CategoricalSum { plan: self, machine, row }.sums(false, observer)?.log_z);
        }
        Ok(moments(&WalshExpansion::new(self, machine, row), &[], false, observer)?.0)
    }

    fn means(&self, machine: &Machine, row: &[u8], observer: &dyn Observer) -> Result<Means> {
        if self.is_closed_form() {
            return Ok(closed_form(machine, row));
        }
        if self.categorical_work.is_some() {
            return CategoricalSum { plan: self, machine, row }.sums(true, observer);
        }
        let among_enumerated = &self.couplings[self.summed.len()];
        let singles = (0..self.enumerated.len()).map(|bit| 1 << bit);
        let masks: Vec<u64> =
            among_enumerated.iter().map(|coupling| coupling.mask).chain(singles).collect();
        let (log_z, found) =
            moments(&WalshExpansion::new(self, machine, row), &masks, true, observer)?;
        let mut means =
            Means { log_z, slots: machine.graph().known_values(row), couplings: Vec::new() };
        let mut found = found.into_iter();
        let summed = self.couplings.iter().zip(self.summed.chunks(1));
        for (couplings, units) in
            [(among_enumerated, &self.enumerated[..])].into_iter().chain(summed)
        {
            for (coupling, mean) in couplings.iter().zip(&mut found) {
                let sign = machine.graph().feature(&coupling.clamped, row);
                means.couplings.push((coupling.term, mean * sign));
            }
            units.iter().zip(&mut found).for_each(|(&unit, mean)| means.slots[unit] = mean);
        }
        Ok(means)
    }
}
