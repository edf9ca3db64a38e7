//! Tabu search (Glover 1989): always the best flip, except of a unit that has just flipped.
//!
//! It climbs over a penalty and down the other side in two moves, at any size of penalty, which is
//! how one-hot and cardinality constraints are crossed. No temperature does both that and tells
//! small costs apart.

use super::{Quota, Solver};
use crate::anneal::Candidate;
use crate::anneal::search::Search;
use crate::machine::Adjacency;
use crate::states::spin;
use crate::{Machine, Result, seed};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use rand::RngExt;

/// Every step scans every unit, so larger machines would take too few steps.
const MAX_UNITS: usize = 6000;
/// An entry of a sparse row costs as much as this many in a dense one.
const SPARSE_COST: f64 = 7.0;
/// Steps between two looks at the budget, at which the fields are also recomputed in f64.
const STEPS_BETWEEN_CHECKS: usize = 2048;
/// The length of the ring of expiries, which is more than any tenure.
const RING: usize = 1024;

pub(super) struct TabuSearch<'a> {
    machine: &'a Machine,
    couplings: CouplingRows,
    /// The largest weight, which is the unit of energy in f32.
    scale: f64,
    step_work: f64,
}

/// `4·wᵢⱼ / scale`: by so much a flip of unit i changes the ΔE of unit j.
enum CouplingRows {
    Sparse(Adjacency<f32>),
    Dense(Vec<Vec<f32>>),
}

struct Walk {
    spins: Vec<f32>,
    /// The ΔE of each unit's flip, padded with infinity to whole vectors.
    costs: Vec<f32>,
    /// Infinite while a unit is tabu, and otherwise 0.
    tabu_masks: Vec<f32>,
    /// The units whose tenure ends at each of the coming steps, and each unit's latest such step.
    expiries: Vec<Vec<u32>>,
    due: Vec<usize>,
    step: usize,
    tenure: usize,
    /// The energy above the best so far.
    excess: f32,
    best: Option<Vec<f32>>,
}

impl<'a> TabuSearch<'a> {
    pub fn new(machine: &'a Machine) -> Option<Self> {
        let units = machine.units().len();
        if !(8..=MAX_UNITS).contains(&units)
            || !machine.graph().is_pairwise()
            || !machine.graph().is_binary()
        {
            return None;
        }
        let scale =
            machine.weights().iter().fold(f64::MIN_POSITIVE, |top, weight| top.max(weight.abs()));
        let sparse_cost = SPARSE_COST * 2.0 * machine.couplings().len() as f64 / units as f64;
        let coupling = |term: usize| (4.0 * machine.weights()[term] / scale) as f32;
        let couplings = if sparse_cost < units as f64 {
            CouplingRows::Sparse(Adjacency::of_pairs(machine.graph(), coupling))
        } else {
            let mut rows = vec![vec![0.0; units]; units];
            machine.graph().for_each_term(|term, ends| {
                if let &[a, b] = ends {
                    rows[a as usize][b as usize] += coupling(term);
                    rows[b as usize][a as usize] += coupling(term);
                }
            });
            CouplingRows::Dense(rows)
        };
        let step_work = 50.0 + units as f64 / 8.0 + 0.21 * sparse_cost.min(units as f64);
        Some(Self { machine, couplings, scale, step_work })
    }
}

impl Solver for TabuSearch<'_> {
    /// Walks from the first state, and leaves there the best state on the way.
    fn solve(
        &mut self,
        states: &mut Vec<Candidate>,
        quota: Quota,
        search: &mut Search,
    ) -> Result<()> {
        let (best, end) = (&mut states[0], search.budget.spent() + quota.work);
        let (units, padded) = (best.state.len(), best.state.len().next_multiple_of(16));
        let mut walk = Walk {
            spins: best.state.iter().map(|&cell| spin(cell) as f32).collect(),
            costs: vec![f32::INFINITY; padded],
            tabu_masks: vec![0.0; padded],
            expiries: vec![Vec::new(); RING],
            due: vec![0; units],
            step: 0,
            tenure: 0,
            excess: 0.0,
            best: None,
        };
        while search.budget.spent() < end && !search.must_stop() {
            let spins: Vec<f64> = walk.spins.iter().map(|&spin| spin.into()).collect();
            let (energy, fields) = self.machine.mean_fields(&spins);
            for ((cost, spin), field) in walk.costs.iter_mut().zip(spins).zip(fields) {
                *cost = (2.0 * spin * field / self.scale) as f32;
            }
            walk.excess = ((energy - best.energy) / self.scale) as f32;
            // The best tenure differs from problem to problem, so a new one is drawn each time.
            walk.tenure = (units as f64 / 4.0)
                .clamp(4.0, 400.0)
                .powf(search.random.random_range(0.2..1.0)) as usize;
            let steps = (((end - search.budget.spent()) / self.step_work) as usize)
                .clamp(units.min(STEPS_BETWEEN_CHECKS), STEPS_BETWEEN_CHECKS.max(2 * units));
            dispatch!(Level::new(), simd => for _ in 0..steps {
                walk.advance(simd, &self.couplings, &mut search.random);
            });
            search.budget.spend((steps + units) as f64 * self.step_work);
            if let Some(spins) = walk.best.take() {
                let state = spins.iter().map(|&spin| u8::from(spin > 0.0)).collect();
                let found = Candidate::of(self.machine, state);
                if search.is_lower(found.energy, best.energy) {
                    search.record(found.energy);
                    *best = found;
                }
            }
        }
        Ok(())
    }
}

impl Walk {
    #[inline(always)]
    fn advance<S: Simd>(&mut self, simd: S, couplings: &CouplingRows, random: &mut seed::Random) {
        self.step += 1;
        for unit in self.expiries[self.step % RING].drain(..).map(|unit| unit as usize) {
            if self.due[unit] == self.step {
                self.tabu_masks[unit] = 0.0;
            }
        }
        let Some(unit) = self.choose(simd, random) else { return };
        let (cost, spin) = (self.costs[unit], self.spins[unit]);
        match couplings {
            CouplingRows::Sparse(rows) => {
                for (other, weight) in rows.row(unit) {
                    self.costs[other as usize] -= spin * weight * self.spins[other as usize];
                }
            }
            CouplingRows::Dense(rows) => {
                for ((cost, other), weight) in
                    self.costs.iter_mut().zip(&self.spins).zip(&rows[unit])
                {
                    *cost -= spin * weight * other;
                }
            }
        }
        (self.costs[unit], self.spins[unit], self.tabu_masks[unit]) = (-cost, -spin, f32::INFINITY);
        self.due[unit] = self.step + 2 + self.tenure / 2 + random.random_range(0..=self.tenure);
        self.expiries[self.due[unit] % RING].push(unit as u32);
        self.excess += cost;
        if self.excess < 0.0 {
            self.excess = 0.0;
            self.best.get_or_insert_default().clone_from(&self.spins);
        }
    }

    /// The cheapest unit that is not tabu, or any that gives a new best (the aspiration criterion).
    /// Ties are broken at random.
    #[inline(always)]
    fn choose<S: Simd>(&self, simd: S, random: &mut seed::Random) -> Option<usize> {
        let (costs, tabu_masks) =
            (self.costs.as_chunks::<16>().0, self.tabu_masks.as_chunks::<16>().0);
        let [mut of_all, mut of_free] = [f32x16::splat(simd, f32::INFINITY); 2];
        for (costs, tabu_masks) in costs.iter().zip(tabu_masks) {
            let costs = f32x16::from_slice(simd, costs);
            of_all = of_all.min(costs);
            of_free = of_free.min(costs + f32x16::from_slice(simd, tabu_masks));
        }
        let aspires = self.excess + of_all.reduce_min() < -1e-6;
        let least = if aspires { of_all.reduce_min() } else { of_free.reduce_min() };
        let first = random.random_range(0..self.spins.len());
        for vector in (first / 16..costs.len()).chain(0..first / 16).filter(|_| least.is_finite()) {
            let mut candidates = f32x16::from_slice(simd, &costs[vector]);
            if !aspires {
                candidates += f32x16::from_slice(simd, &tabu_masks[vector]);
            }
            let lanes = (candidates.simd_eq(least).to_bitmask() as u16).rotate_right(first as u32);
            if lanes != 0 {
                return Some(16 * vector + (first + lanes.trailing_zeros() as usize) % 16);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Silent;
    use crate::anneal::Settings;
    use crate::machine::Graph;
    use crate::testing::*;

    #[test]
    fn dense_and_sparse_rows_take_the_same_walk() {
        let machine = weighted(Graph::complete(spins(150)).unwrap(), 1.0, 1);
        let dense = TabuSearch::new(&machine).unwrap();
        assert!(matches!(dense.couplings, CouplingRows::Dense(_)));
        let adjacency = Adjacency::of_pairs(machine.graph(), |term| {
            (4.0 * machine.weights()[term] / dense.scale) as f32
        });
        let sparse = TabuSearch { couplings: CouplingRows::Sparse(adjacency), ..dense };
        let start = Candidate::of(&machine, vec![0; 150]);
        let [first, second] = [dense, sparse].map(|mut tabu| {
            let search = &mut Search::new(&machine, &Settings::default(), &Silent);
            let mut states = vec![start.clone()];
            tabu.solve(&mut states, Quota { work: 1e4, ..Quota::default() }, search).unwrap();
            states.remove(0)
        });
        assert!(first == second && first.energy < start.energy - 100.0);
    }
}
