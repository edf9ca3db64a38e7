//! Tabu search (Glover 1989): always the best flip, except of a unit that has just flipped.
//!
//! It climbs over a penalty and down the other side in two moves, at any size of penalty, which is
//! how one-hot and cardinality constraints are crossed. No temperature does both that and tells
//! small costs apart.

use super::limits::{Candidate, Limits};
use crate::{Machine, seed};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use rand::RngExt;

/// Every step looks at every unit.
const MAX_UNITS: usize = 6000;
/// A listed link costs as much as this many in a dense row.
const LISTED_COST: f64 = 7.0;
/// Steps between two fresh counts of the fields, and looks at the limits.
const STRETCH: usize = 2048;
/// More than any tenure.
const CALENDAR: usize = 1024;

pub(super) struct Tabu<'a> {
    machine: &'a Machine,
    links: Links,
    scale: f64,
    step_work: f64,
}

/// Four times each weight over the scale, for each unit.
enum Links {
    /// Its neighbours, with their weights.
    Listed(Vec<Vec<(u32, f32)>>),
    /// A weight for every unit.
    Dense(Vec<Vec<f32>>),
}

struct Walk {
    spins: Vec<f32>,
    /// What flipping each unit would add to the energy, and infinity to fill the last vector.
    costs: Vec<f32>,
    /// Infinite while a unit is tabu, and otherwise 0.
    bars: Vec<f32>,
    /// The units that are freed at each of the coming steps, and when each was last due.
    calendar: Vec<Vec<u32>>,
    due: Vec<usize>,
    step: usize,
    tenure: usize,
    /// Above the best so far.
    excess: f32,
    best: Option<Vec<f32>>,
}

impl<'a> Tabu<'a> {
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
        let listed_cost = LISTED_COST * 2.0 * machine.couplings().len() as f64 / units as f64;
        let mut links = match listed_cost < units as f64 {
            true => Links::Listed(vec![Vec::new(); units]),
            false => Links::Dense(vec![vec![0.0; units]; units]),
        };
        machine.graph().for_each_term(|term, ends| {
            if let (&[a, b], weight) = (ends, (4.0 * machine.weights()[term] / scale) as f32) {
                for (unit, other) in [(a as usize, b), (b as usize, a)] {
                    match &mut links {
                        Links::Listed(lists) => lists[unit].push((other, weight)),
                        Links::Dense(rows) => rows[unit][other as usize] += weight,
                    }
                }
            }
        });
        let step_work = 50.0 + units as f64 / 8.0 + 0.21 * listed_cost.min(units as f64);
        Some(Self { machine, links, scale, step_work })
    }

    /// The best state on a walk of about `work` from `start`.
    pub fn improve(&self, start: Candidate, work: f64, limits: &mut Limits) -> Candidate {
        let (units, end) = (self.machine.units().len(), limits.work + work);
        let padded = units.next_multiple_of(16);
        let mut walk = Walk {
            spins: self
                .machine
                .graph()
                .known_values(&start.state)
                .iter()
                .map(|&spin| spin as f32)
                .collect(),
            costs: vec![f32::INFINITY; padded],
            bars: vec![0.0; padded],
            calendar: vec![Vec::new(); CALENDAR],
            due: vec![0; units],
            step: 0,
            tenure: 0,
            excess: 0.0,
            best: None,
        };
        let mut best = start;
        while limits.work < end && !limits.must_stop() {
            let spins: Vec<f64> = walk.spins.iter().map(|&spin| spin.into()).collect();
            let (energy, fields) = self.machine.mean_fields(&spins);
            for ((cost, spin), field) in walk.costs.iter_mut().zip(spins).zip(fields) {
                *cost = (2.0 * spin * field / self.scale) as f32;
            }
            walk.excess = ((energy - best.energy) / self.scale) as f32;
            // The best tenure differs from problem to problem, so each stretch draws its own.
            walk.tenure = (units as f64 / 4.0)
                .clamp(4.0, 400.0)
                .powf(limits.random.random_range(0.2..1.0)) as usize;
            let steps = (((end - limits.work) / self.step_work) as usize)
                .clamp(units.min(STRETCH), STRETCH.max(2 * units));
            dispatch!(Level::new(), simd => for _ in 0..steps {
                walk.advance(simd, &self.links, &mut limits.random);
            });
            limits.work += (steps + units) as f64 * self.step_work;
            if let Some(spins) = walk.best.take() {
                let found = Candidate::of(
                    self.machine,
                    spins.iter().map(|&spin| u8::from(spin > 0.0)).collect(),
                );
                if limits.is_lower(found.energy, best.energy) {
                    limits.note(found.energy);
                    best = found;
                }
            }
        }
        best
    }
}

impl Walk {
    #[inline(always)]
    fn advance<S: Simd>(&mut self, simd: S, links: &Links, random: &mut seed::Random) {
        self.step += 1;
        for unit in self.calendar[self.step % CALENDAR].drain(..).map(|unit| unit as usize) {
            if self.due[unit] == self.step {
                self.bars[unit] = 0.0;
            }
        }
        let Some(unit) = self.choose(simd, random) else { return };
        let (cost, spin) = (self.costs[unit], self.spins[unit]);
        match links {
            Links::Listed(lists) => {
                for &(other, weight) in &lists[unit] {
                    self.costs[other as usize] -= spin * weight * self.spins[other as usize];
                }
            }
            Links::Dense(rows) => {
                for ((cost, other), weight) in
                    self.costs.iter_mut().zip(&self.spins).zip(&rows[unit])
                {
                    *cost -= spin * weight * other;
                }
            }
        }
        (self.costs[unit], self.spins[unit], self.bars[unit]) = (-cost, -spin, f32::INFINITY);
        self.due[unit] = self.step + 2 + self.tenure / 2 + random.random_range(0..=self.tenure);
        self.calendar[self.due[unit] % CALENDAR].push(unit as u32);
        self.excess += cost;
        if self.excess < 0.0 {
            self.excess = 0.0;
            self.best.get_or_insert_default().clone_from(&self.spins);
        }
    }

    /// The cheapest unit that is not tabu, or any that gives a new best; among equals, at random.
    #[inline(always)]
    fn choose<S: Simd>(&self, simd: S, random: &mut seed::Random) -> Option<usize> {
        let (costs, bars) = (self.costs.as_chunks::<16>().0, self.bars.as_chunks::<16>().0);
        let [mut of_all, mut of_free] = [f32x16::splat(simd, f32::INFINITY); 2];
        for (costs, bars) in costs.iter().zip(bars) {
            let costs = f32x16::from_slice(simd, costs);
            of_all = of_all.min(costs);
            of_free = of_free.min(costs + f32x16::from_slice(simd, bars));
        }
        let aspires = self.excess + of_all.reduce_min() < -1e-6;
        let least = if aspires { of_all.reduce_min() } else { of_free.reduce_min() };
        let first = random.random_range(0..self.spins.len());
        for vector in (first / 16..costs.len()).chain(0..first / 16).filter(|_| least.is_finite()) {
            let mut candidates = f32x16::from_slice(simd, &costs[vector]);
            if !aspires {
                candidates += f32x16::from_slice(simd, &bars[vector]);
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
    fn dense_rows_and_lists_take_the_same_walk() {
        let machine = weighted(Graph::complete(spins(150)).unwrap(), 1.0, 1);
        let dense = Tabu::new(&machine).unwrap();
        let Links::Dense(rows) = &dense.links else { panic!("every pair is linked") };
        let lists = rows.iter().map(|row| (0..).zip(row.iter().copied()).collect()).collect();
        let listed = Tabu { links: Links::Listed(lists), ..dense };
        let start = Candidate::of(&machine, vec![0; 150]);
        let [first, second] = [&dense, &listed].map(|tabu| {
            let limits = &mut Limits::new(&machine, &Settings::default(), &Silent);
            tabu.improve(start.clone(), 1e4, limits)
        });
        assert!(first == second && first.energy < start.energy - 100.0);
    }
}
