//! Exact answers for machines with numeric units.
//!
//! Gaussian units integrate out in closed form, and a binomial unit is a categorical one. That leaves
//! a *reduced* machine, which a [`Plan`] sums or chains sample. Rectified units stay in it, and are
//! summed out if no two of them are linked there.
//!
//! A row has a [number](crate::machine::Conditional) for each unit, and NaN for one that is free.

mod cholesky;
mod moments;
mod reduction;
mod shape;

pub(crate) use moments::Moments;
pub(crate) use reduction::Reduction;
pub(crate) use shape::Shape;

use super::{FEASIBLE, Means, Plan, all_free};
use crate::{Error, Machine, Observer, Result, States, seed};
use itertools::Itertools;
use reduction::Reduced;

/// How to integrate over the free units of one pairwise graph, at temperature 1. It serves any weights
/// and potentials, and any row with the same free units.
#[derive(Clone, Debug)]
pub(crate) struct Integral {
    shape: Shape,
    plan: Plan,
}

/// An integral with one machine's weights, whose rows share a factorisation.
pub(crate) struct Weighted<'a> {
    reduction: Reduction<'a>,
    plan: &'a Plan,
}

impl Integral {
    /// One whose [`work`](Self::work) is within about `limit`, or less than chains would take.
    pub fn new(machine: &Machine, row: &[f64], limit: f64) -> Option<Self> {
        let graph = machine.graph();
        let shape = Shape::new(graph, row, true).filter(|shape| shape.is_within(limit))?;
        // The units around a group become a clique, of which all but one are enumerated.
        let clique = |group: &shape::Group| {
            group.neighbours.iter().map(|&slot| graph.unit_of(slot)).dedup().count()
        };
        let widest = shape.groups.iter().map(clique).max().unwrap_or(0);
        if widest > 1 && 2f64.powf(widest as f64) > limit {
            return None;
        }
        let reduced = shape.reduced_graph()?;
        Some(Self { plan: Plan::new(&reduced, &all_free(&reduced), limit)?, shape })
    }

    /// One at any cost that can be met, or an error that says why there is none.
    pub fn feasible(machine: &Machine, row: &[f64]) -> Result<Self> {
        Self::new(machine, row, FEASIBLE).ok_or_else(|| match Shape::new(machine.graph(), row, true) {
            Some(_) => super::too_large(machine.graph()),
            None => Error::invalid(
                "rectified units that are linked to each other, or through real units, have no exact \
                 integral; leave the method to be chosen automatically",
            ),
        })
    }

    /// What one integral costs, in units of roughly a nanosecond.
    pub fn work(&self) -> f64 {
        self.shape.work_and_bytes().0 + self.plan.work()
    }

    pub fn weighted<'a>(
        &'a self,
        machine: &'a Machine,
        observer: &dyn Observer,
    ) -> Result<Weighted<'a>> {
        Ok(Weighted {
            reduction: Reduction::new(&self.shape, machine, observer)?,
            plan: &self.plan,
        })
    }

    pub fn moments(
        &self,
        machine: &Machine,
        row: &[f64],
        observer: &dyn Observer,
    ) -> Result<Moments> {
        self.weighted(machine, observer)?.moments(row, observer)
    }
}

impl Weighted<'_> {
    /// The log of the sum or integral of `exp(−E)` over a row's free units, with all multiplicities.
    pub fn log_z(&self, row: &[f64], observer: &dyn Observer) -> Result<f64> {
        let Reduced { machine, log_factor, .. } = self.reduction.given(row);
        Ok(log_factor + self.plan.log_z(&machine, &all_free(machine.graph()), observer)?)
    }

    /// Each slot's mean.
    pub fn means(&self, row: &[f64], observer: &dyn Observer) -> Result<Vec<f64>> {
        let reduced = self.reduction.given(row);
        Ok(reduced.lifted(&self.reduced_means(&reduced, observer)?.slots, || 0.0))
    }

    pub fn moments(&self, row: &[f64], observer: &dyn Observer) -> Result<Moments> {
        let reduced = self.reduction.given(row);
        Ok(reduced.moments(&self.reduced_means(&reduced, observer)?))
    }

    /// Independent draws of all units. If the observer stops it late, there are fewer.
    pub fn draw(
        &self,
        row: &[f64],
        count: usize,
        seed: u64,
        observer: &dyn Observer,
    ) -> Result<States> {
        let reduced = self.reduction.given(row);
        let free = all_free(reduced.machine.graph());
        let draws = self.plan.draw(&reduced.machine, &free, count, seed, observer)?;
        Ok(reduced.completed(&draws, seed::derive(seed, 1), observer))
    }

    fn reduced_means(&self, reduced: &Reduced, observer: &dyn Observer) -> Result<Means> {
        self.plan.means(&reduced.machine, &all_free(reduced.machine.graph()), observer)
    }
}
