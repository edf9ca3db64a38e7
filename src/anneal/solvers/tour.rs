//! Annealing of a tour, by 2-opt moves and by exchanges of two neighbouring segments, which also
//! suit distances that differ by direction. New links go to near neighbours.

use super::kronecker::Kronecker;
use super::thermostat::Thermostat;
use super::{Quota, Solver};
use crate::anneal::Candidate;
use crate::anneal::program::Program;
use crate::anneal::search::Search;
use crate::{Result, seed};
use itertools::{Itertools, iproduct};
use rand::RngExt;
use std::sync::Arc;

const NEIGHBOURS: usize = 10;
/// The proposals between two adjustments of the temperature, and the work of one.
const BLOCK: usize = 128;
const PROPOSAL_WORK: f64 = 15.0;

/// A permutation whose pair terms join only consecutive positions, all by the same distances.
struct Cities {
    model: Arc<Kronecker>,
    /// Whether the grid's groups are the cities, and its places the positions.
    is_transposed: bool,
    /// The grid's positions, in the order of the tour.
    positions: Vec<usize>,
    /// A path is closed through one more city, the last, as when the first city was fixed.
    count: usize,
    distances: Vec<f64>,
    is_symmetric: bool,
    /// For each city, the nearest ones that can follow it.
    nearest: Vec<Vec<usize>>,
}

impl Cities {
    fn of(model: &Arc<Kronecker>, is_transposed: bool) -> Option<Self> {
        let size = model.grid.size;
        let sides = model.products.iter().map(|own| {
            if is_transposed { (&own.distances, &own.flows) } else { (&own.flows, &own.distances) }
        });
        let (links, _) = sides.clone().next().filter(|_| !model.grid.allowed.contains(&false))?;
        let linked = |i: usize| (0..size).filter(move |&j| links[i * size + j] != 0.0);
        let end = (0..size).find(|&i| linked(i).count() == 1);
        let mut positions = vec![end.unwrap_or(0)];
        while let Some(next) = linked(*positions.last()?).find(|next| !positions.contains(next)) {
            positions.push(next);
        }
        if positions.len() < size || (0..size).any(|i| linked(i).count() > 2) {
            return None;
        }
        let steps =
            positions.iter().circular_tuple_windows().take(size - usize::from(end.is_some()));
        let near = |a: f64, b: f64| (a - b).abs() <= 1e-6 * a.abs().max(b.abs());
        let first = positions[0] * size + positions[1];
        if !iproduct!(steps, sides.clone())
            .all(|((i, j), (links, _))| near(links[i * size + j], links[first]))
        {
            return None;
        }
        // A city's own cost may differ only at the ends of a path, which is its distance from the last.
        let linear = |at: usize, city: usize| {
            let cell = |i: usize| {
                model.linear[if is_transposed { city * size + i } else { i * size + city }]
            };
            cell(positions[at]) - cell(positions[1])
        };
        let slack = 1e-9 * model.linear.iter().fold(0.0, |top: f64, own| top.max(own.abs()));
        let inner = if end.is_some() { 1..size - 1 } else { 0..size };
        if !iproduct!(inner, 0..size)
            .all(|(at, city)| (linear(at, city) - linear(at, 0)).abs() <= slack)
        {
            return None;
        }
        let count = size + usize::from(end.is_some());
        let distance = |(a, b): (usize, usize)| match (a == size, b == size) {
            (false, false) => {
                sides.clone().map(|(links, lengths)| links[first] * lengths[a * size + b]).sum()
            }
            (true, false) => linear(0, b),
            (false, true) => linear(size - 1, a),
            (true, true) => 0.0,
        };
        let distances = iproduct!(0..count, 0..count).map(distance).collect_vec();
        let is_symmetric = iproduct!(0..count, 0..count)
            .all(|(a, b)| near(distances[a * count + b], distances[b * count + a]));
        let nearest = |a: usize| {
            let by_distance = |&b: &usize, &c: &usize| {
                distances[a * count + b].total_cmp(&distances[a * count + c])
            };
            (0..count).filter(|&b| b != a).k_smallest_by(NEIGHBOURS, by_distance).collect()
        };
        let nearest = (0..count).map(nearest).collect();
        Some(Self {
            model: model.clone(),
            is_transposed,
            positions,
            count,
            distances,
            is_symmetric,
            nearest,
        })
    }

    #[inline(always)]
    fn distance(&self, from: usize, to: usize) -> f64 {
        self.distances[from * self.count + to]
    }

    fn bits(&self, tour: &[usize]) -> Vec<u8> {
        let last = tour.iter().position(|&city| city == self.count - 1).unwrap_or(0);
        let visits = self.positions.iter().zip(tour.iter().cycle().skip(last + 1));
        self.model.grid.bits(
            visits.map(|(&at, &city)| if self.is_transposed { [city, at] } else { [at, city] }),
        )
    }
}

#[derive(Clone)]
pub(super) struct TourAnnealing<'a> {
    program: &'a Program,
    cities: Arc<Cities>,
    tour: Vec<usize>,
    /// Each city's place in the tour.
    ranks: Vec<usize>,
    thermostat: Thermostat,
}

impl<'a> TourAnnealing<'a> {
    pub fn new(program: &'a Program, model: &Arc<Kronecker>) -> Option<Self> {
        let cities = Cities::of(model, false).or_else(|| Cities::of(model, true))?;
        let longest = cities.distances.iter().fold(0.0, |top: f64, own| top.max(own.abs()));
        let (thermostat, tour) =
            (Thermostat::new(longest, 100 * cities.count), (0..cities.count).collect_vec());
        Some(Self { program, cities: cities.into(), ranks: tour.clone(), tour, thermostat })
    }

    /// Proposes a link from a random city a to a city c, and gives the change of length.
    #[inline(always)]
    fn step(&mut self, random: &mut seed::Random) -> f64 {
        let (cities, count) = (&*self.cities, self.tour.len());
        let start = random.random_range(0..count);
        // Now and then any city is tried, since the nearest may all lie in one cluster.
        let mut near = |city: usize| match random.random_range(0..=cities.nearest[city].len()) {
            rank if rank < cities.nearest[city].len() => cities.nearest[city][rank],
            _ => random.random_range(0..count),
        };
        let wrap = |rank: usize| if rank < count { rank } else { rank - count };
        let a = self.tour[start];
        let (at, ahead) = (
            |offset: usize| self.tour[wrap(start + offset)],
            |city: usize| wrap(self.ranks[city] + count - start),
        );
        let to_c = ahead(near(a));
        if to_c < 2 {
            return 0.0;
        }
        let (b, c) = (at(to_c - 1), at(to_c));
        let to_d = wrap(ahead(near(b)) + count - 1) + 1;
        let length = |from, to| cities.distance(from, to);
        let reverses = cities.is_symmetric && (to_d <= to_c || random.random());
        let change = length(a, c) - length(a, at(1))
            + match reverses {
                true => length(at(1), at(to_c + 1)) - length(c, at(to_c + 1)),
                false if to_d <= to_c => return 0.0,
                false => {
                    length(b, at(to_d)) + length(at(to_d - 1), at(1))
                        - length(b, c)
                        - length(at(to_d - 1), at(to_d))
                }
            };
        let accepted = change <= self.thermostat.threshold(random);
        self.thermostat.observe(change, accepted);
        if !accepted {
            return 0.0;
        }
        self.tour.rotate_left(start);
        match reverses {
            true => self.tour[1..=to_c].reverse(),
            false => self.tour[1..to_d].rotate_left(to_c - 1),
        }
        self.tour.iter().enumerate().for_each(|(rank, &city)| self.ranks[city] = rank);
        change
    }
}

impl Solver for TourAnnealing<'_> {
    fn solve(
        &mut self,
        states: &mut Vec<Candidate>,
        quota: Quota,
        search: &mut Search,
    ) -> Result<()> {
        let (end, mut best, mut excess) =
            (search.budget.spent() + quota.work, self.tour.clone(), 0.0);
        while search.budget.spent() < end && !search.must_stop() {
            for _ in 0..64 {
                for _ in 0..BLOCK {
                    excess += self.step(&mut search.random);
                    if excess < 0.0 {
                        excess = 0.0;
                        best.clone_from(&self.tour);
                    }
                }
                if self.thermostat.adjust(BLOCK) {
                    self.thermostat.restart(search.random.random(), &mut search.random);
                }
            }
            search
                .budget
                .spend((64 * BLOCK) as f64 * (PROPOSAL_WORK + 0.05 * self.tour.len() as f64));
        }
        search.offer(self.program, &self.cities.bits(&best), states);
        Ok(())
    }
}
