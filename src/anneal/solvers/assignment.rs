//! Iterated tabu search over swaps, for quadratic assignments (Taillard 1991; Misevičius 2005).
//!
//! It keeps the cost of every swap. After one is made, the others change by a product of two
//! differences, so a step is one pass of vectors over a small matrix.

use super::kronecker::Kronecker;
use super::thermostat::log_uniform;
use super::{Quota, Solver};
use crate::anneal::Candidate;
use crate::anneal::program::Program;
use crate::anneal::search::Search;
use crate::{Result, seed};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use itertools::Itertools;
use rand::RngExt;
use rand::seq::SliceRandom;
use std::sync::Arc;

/// Each round draws its steps, its tenure and the random swaps before it from these ranges, as
/// multiples of the size. Random instances want long rounds, and structured ones strong kicks.
const STEPS: [f64; 2] = [1.0, 60.0];
const TENURES: [f64; 2] = [0.1, 1.0];
const KICKS: [f64; 2] = [0.08, 0.5];
/// The chance that a round's result is the next one's start although it is worse.
const DRIFT: f64 = 0.25;

/// Rows padded to whole vectors.
#[derive(Clone)]
struct Matrix {
    width: usize,
    cells: Vec<f32>,
}

impl Matrix {
    fn new(size: usize, padding: f32, cell: impl Fn(usize) -> f64) -> Self {
        let width = size.next_multiple_of(16);
        let padded = |at: usize| {
            if at % width < size { cell(at / width * size + at % width) as f32 } else { padding }
        };
        Self { width, cells: (0..size * width).map(padded).collect() }
    }

    #[inline(always)]
    fn row(&self, row: usize) -> &[f32] {
        &self.cells[row * self.width..][..self.width]
    }

    #[inline(always)]
    fn row_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.cells[row * self.width..][..self.width]
    }
}

#[derive(Clone)]
pub(super) struct AssignmentTabu<'a> {
    program: &'a Program,
    model: Arc<Kronecker>,
    /// Scaled to suit f32. A cell that may not be taken costs more than any move gains.
    linear: Matrix,
    products: Vec<[Matrix; 2]>,
    /// Each group's place.
    places: Vec<usize>,
    /// What each group would cost at each place, with the others where they are.
    fields: Matrix,
    /// For i < j, the cost of swapping them, and the step until which that is tabu.
    swaps: Matrix,
    tabu: Matrix,
    /// The start of the next round, with its cost.
    base: Option<(f64, Vec<usize>)>,
}

impl<'a> AssignmentTabu<'a> {
    pub fn new(program: &'a Program, model: Arc<Kronecker>) -> Self {
        let size = model.grid.size;
        let largest = |values: &[f64]| values.iter().fold(0.0, |top: f64, own| top.max(own.abs()));
        let of_pairs: f64 =
            model.products.iter().map(|own| largest(&own.flows) * largest(&own.distances)).sum();
        let scale = (largest(&model.linear) + size as f64 * of_pairs).max(f64::MIN_POSITIVE);
        let linear = Matrix::new(size, 0.0, |at| {
            if model.grid.allowed[at] { model.linear[at] / scale } else { 8.0 }
        });
        let products = (model.products.iter())
            .map(|own| {
                [
                    Matrix::new(size, 0.0, |at| own.flows[at]),
                    Matrix::new(size, 0.0, |at| own.distances[at] / scale),
                ]
            })
            .collect();
        let blank = Matrix::new(size, f32::INFINITY, |_| f64::INFINITY);
        let (fields, swaps, tabu) = (linear.clone(), blank.clone(), blank);
        Self {
            program,
            model,
            linear,
            products,
            places: (0..size).collect(),
            fields,
            swaps,
            tabu,
            base: None,
        }
    }

    /// The cost of the present places, in the scaled units.
    fn cost(&self) -> f64 {
        let own = |(group, &place): (usize, &usize)| f64::from(self.linear.row(group)[place]);
        let mut cost: f64 = self.places.iter().enumerate().map(own).sum();
        for ([flows, distances], (i, &a)) in
            self.products.iter().cartesian_product(self.places.iter().enumerate())
        {
            let pair = |(flow, &b): (&f32, &usize)| f64::from(flow * distances.row(a)[b]);
            cost += flows.row(i).iter().zip(&self.places[..i]).map(pair).sum::<f64>();
        }
        cost
    }

    /// Computes the fields and the swaps afresh, which also ends their rounding's drift.
    #[inline(always)]
    fn refresh(&mut self) {
        self.fields.cells.copy_from_slice(&self.linear.cells);
        for (number, [flows, distances]) in self.products.iter().enumerate() {
            for group in 0..self.places.len() {
                for (&flow, &place) in flows.row(group).iter().zip(&self.places) {
                    let flow = if number == 0 { flow } else { -flow };
                    crate::vector::add_multiple(
                        self.fields.row_mut(group),
                        flow,
                        distances.row(place),
                    );
                }
            }
        }
        (0..self.places.len()).for_each(|group| self.refresh_swaps(group));
        // Swaps of two idle groups change nothing, and would take every step.
        let (busy, idle) = self.tabu.cells.split_at_mut(self.model.grid.busy * self.fields.width);
        busy.fill(0.0);
        idle.fill(f32::INFINITY);
    }

    #[inline(always)]
    fn refresh_swaps(&mut self, i: usize) {
        let (a, own, width) = (self.places[i], self.fields.row(i), self.fields.width);
        let pair = self.products.first().map(|[flows, distances]| (flows.row(i), distances.row(a)));
        for (j, &b) in self.places.iter().enumerate().filter(|&(j, _)| j != i) {
            let (other, shared) = (
                self.fields.row(j),
                pair.map_or(0.0, |(flows, distances)| flows[j] * distances[b]),
            );
            self.swaps.cells[i.min(j) * width + i.max(j)] =
                own[b] - own[a] + other[a] - other[b] + 2.0 * shared;
        }
    }

    /// `scratch` has room for three rows.
    #[inline(always)]
    fn swap<S: Simd>(&mut self, simd: S, [r, s]: [usize; 2], scratch: &mut [f32]) {
        let (size, width) = (self.places.len(), self.fields.width);
        let (by_group, rest) = scratch.split_at_mut(width);
        let (by_place, placed) = rest.split_at_mut(width);
        let load = |values: &[f32; 16]| f32x16::from_slice(simd, values);
        for [flows, distances] in &self.products {
            let (to, from) = (distances.row(self.places[s]), distances.row(self.places[r]));
            by_group
                .iter_mut()
                .zip(flows.row(r).iter().zip(flows.row(s)))
                .for_each(|(own, (r, s))| *own = r - s);
            by_place
                .iter_mut()
                .zip(to.iter().zip(from))
                .for_each(|(own, (to, from))| *own = to - from);
            placed.iter_mut().zip(&self.places).for_each(|(own, &place)| *own = by_place[place]);
            for i in 0..size {
                let (u, v, first) = (
                    f32x16::splat(simd, by_group[i]),
                    f32x16::splat(simd, placed[i]),
                    (i + 1) / 16 * 16,
                );
                let fields = self.fields.row_mut(i).as_chunks_mut::<16>().0;
                for (field, change) in fields.iter_mut().zip(by_place.as_chunks().0) {
                    u.mul_add(load(change), load(field)).store_slice(field);
                }
                let others =
                    by_group[first..].as_chunks().0.iter().zip(placed[first..].as_chunks().0);
                for (cost, (other_u, other_v)) in
                    self.swaps.row_mut(i)[first..].as_chunks_mut::<16>().0.iter_mut().zip(others)
                {
                    (u - load(other_u)).mul_add(load(other_v) - v, load(cost)).store_slice(cost);
                }
            }
        }
        self.places.swap(r, s);
        self.refresh_swaps(r);
        self.refresh_swaps(s);
    }

    /// The cheapest swap that is not tabu at a step, or that costs less than `aspiration`.
    #[inline(always)]
    fn choose<S: Simd>(&self, simd: S, step: f32, aspiration: f32) -> Option<([usize; 2], f32)> {
        let (mut least, mut places) =
            (f32x16::splat(simd, f32::INFINITY), f32x16::splat(simd, 0.0));
        let (costs, tabu) =
            (self.swaps.cells.as_chunks::<16>().0, self.tabu.cells.as_chunks::<16>().0);
        let vectors = self.swaps.width / 16;
        for i in 0..self.places.len() {
            for at in i * vectors + (i + 1) / 16..(i + 1) * vectors {
                let cost = f32x16::from_slice(simd, &costs[at]);
                let is_open =
                    f32x16::from_slice(simd, &tabu[at]).simd_le(step) | cost.simd_lt(aspiration);
                let is_better = is_open & cost.simd_lt(least);
                least = is_better.select(cost, least);
                places = is_better.select(f32x16::splat(simd, at as f32), places);
            }
        }
        let cost = Some(least.reduce_min()).filter(|cost| cost.is_finite())?;
        let lane = least.simd_eq(cost).to_bitmask().trailing_zeros() as usize;
        let at = 16 * places.as_slice()[lane] as usize + lane;
        Some(([at / self.swaps.width, at % self.swaps.width], cost))
    }

    /// Kicks the base, and walks from there. Leaves the best places of the walk, and gives its steps.
    #[inline(always)]
    fn round<S: Simd>(&mut self, simd: S, most_steps: usize, random: &mut seed::Random) -> usize {
        let size = self.places.len();
        let [steps, tenure, kicks] = [STEPS, TENURES, KICKS]
            .map(|range| 2 + (size as f64 * log_uniform(range, random)) as usize);
        match &self.base {
            Some((_, base)) => self.places.clone_from(base),
            None => self.places.shuffle(random),
        }
        (0..kicks).for_each(|_| {
            self.places.swap(random.random_range(0..size), random.random_range(0..size))
        });
        self.refresh();
        let (mut best, mut excess, mut scratch) =
            (self.places.clone(), 0.0, vec![0.0; 3 * self.fields.width]);
        let steps = steps.min(most_steps);
        for step in 1..=steps {
            let Some((pair, cost)) = self.choose(simd, step as f32, -excess - 1e-6) else {
                continue;
            };
            self.swap(simd, pair, &mut scratch);
            self.tabu.row_mut(pair[0])[pair[1]] =
                (step + random.random_range(tenure..=2 * tenure)) as f32;
            excess += cost;
            if excess < 0.0 {
                excess = 0.0;
                best.clone_from(&self.places);
            }
        }
        self.places = best;
        steps
    }
}

impl Solver for AssignmentTabu<'_> {
    fn solve(
        &mut self,
        states: &mut Vec<Candidate>,
        quota: Quota,
        search: &mut Search,
    ) -> Result<()> {
        let (end, size, mut lowest) =
            (search.budget.spent() + quota.work, self.places.len(), f64::INFINITY);
        let step_work =
            8.0 * size as f64 + 0.1 * (self.fields.cells.len() * (1 + self.products.len())) as f64;
        // A round of a large problem must not outlast the time.
        let most_steps = (2e7 / step_work) as usize + size;
        while self.base.is_none() || (search.budget.spent() < end && !search.must_stop()) {
            let steps =
                dispatch!(Level::new(), simd => self.round(simd, most_steps, &mut search.random));
            search.budget.spend((steps + size) as f64 * step_work);
            let cost = self.cost();
            if cost < lowest {
                lowest = cost;
                let bits = self
                    .model
                    .grid
                    .bits(self.places.iter().enumerate().map(|(group, &place)| [group, place]));
                search.offer(self.program, &bits, states);
            }
            if self
                .base
                .as_ref()
                .is_none_or(|base| cost < base.0 || search.random.random_bool(DRIFT))
            {
                self.base = Some((cost, self.places.clone()));
            }
        }
        Ok(())
    }
}
