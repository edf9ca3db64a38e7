//! The order in which units are eliminated, and the cliques that it makes.

use crate::machine::{Adjacency, Graph};
use itertools::Itertools;
use std::collections::HashSet;

/// The most neighbours that a unit may have when it is eliminated.
pub(super) const MAX_WIDTH: usize = 24;
/// In a large graph, a neighbourhood of so many units is tried first. It shows at once that a
/// lattice is too wide.
const PROBE: usize = 4096;
/// With tables this small on average, a second order costs more to find than it can save.
const SMALL_TABLE: f64 = 64.0;

/// One clique for each unit, in the order of elimination: the unit, and then its separator, which
/// is the neighbours that it has by then.
#[derive(Clone, Debug)]
pub(super) struct Cliques {
    members: Vec<u32>,
    /// Each clique's first member and the first entry of its table, and last their numbers.
    starts: Vec<[usize; 2]>,
}

/// A lower bound on the entries of all tables, for units of at least so many states. Each link is
/// in a separator, and tables are smallest when the separators are equal.
pub(super) fn least_entries(units: f64, links: f64, states: f64) -> f64 {
    units * states.powf(1.0 + links / units.max(1.0))
}

impl Cliques {
    /// The smaller of two triangulations, if its tables have at most `limit` entries: by minimum
    /// degree, which suits graphs like trees, and by a breadth-first sweep (Cuthill–McKee), which
    /// suits strips. `links` has each unit's neighbours in rising order.
    pub fn new(graph: &Graph, links: &Adjacency, units: &[u32], limit: f64) -> Option<Self> {
        let outward = breadth_first(links, units);
        if units.len() > 4 * PROBE {
            Self::new(graph, links, &outward[..PROBE], limit)?;
        }
        let greedy = Self::eliminate(graph, links, units, MAX_WIDTH, limit);
        let limit = greedy.as_ref().map_or(limit, |cliques| cliques.entry_count() as f64);
        if greedy.is_some() && limit <= SMALL_TABLE * units.len() as f64 {
            return greedy;
        }
        // A sweep that starts where another ended starts at a far end.
        let sweep = breadth_first(links, &outward.into_iter().rev().collect_vec());
        Self::eliminate(graph, links, &sweep, 2, limit).or(greedy)
    }

    /// Eliminates a unit of the lowest degree while that is at most `greedy_degree`, and otherwise
    /// the next of `units`.
    fn eliminate(
        graph: &Graph,
        links: &Adjacency,
        units: &[u32],
        greedy_degree: usize,
        limit: f64,
    ) -> Option<Self> {
        let mut rest = RemainingGraph::new(links, units, greedy_degree);
        let mut cliques = Self { members: Vec::new(), starts: vec![[0, 0]] };
        let (mut in_turn, mut entries) = (units.iter().copied(), 0.0);
        for left in (0..units.len()).rev() {
            let unit = rest.lowest().or_else(|| in_turn.find(|&unit| rest.has(unit)))?;
            if rest.degrees[unit as usize] > MAX_WIDTH {
                return None;
            }
            let first = cliques.members.len();
            cliques.members.push(unit);
            cliques.members.extend(rest.neighbours(unit));
            let members = &cliques.members[first..];
            rest.eliminate(unit, &members[1..]);
            let states = |&unit: &u32| graph.units()[unit as usize].state_count() as f64;
            entries += members.iter().map(states).product::<f64>();
            if entries + least_entries(left as f64, rest.link_count as f64, 2.0) > limit {
                return None;
            }
            cliques.starts.push([cliques.members.len(), entries as usize]);
        }
        Some(cliques)
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn entry_count(&self) -> usize {
        self.starts[self.count()][1]
    }

    pub fn members(&self, clique: usize) -> &[u32] {
        &self.members[self.starts[clique][0]..self.starts[clique + 1][0]]
    }

    /// Where a clique's table lies among all of them. It has an entry for each joint state of the
    /// members, of which the first moves fastest.
    pub fn entries(&self, clique: usize) -> std::ops::Range<usize> {
        self.starts[clique][1]..self.starts[clique + 1][1]
    }
}

/// The units of each connected part in turn, by their distance from its first in `units`.
fn breadth_first(links: &Adjacency, units: &[u32]) -> Vec<u32> {
    let (mut waiting, mut order, mut next) = (vec![false; links.row_count()], Vec::new(), 0);
    units.iter().for_each(|&unit| waiting[unit as usize] = true);
    let mut is_new = |unit: &u32| std::mem::take(&mut waiting[*unit as usize]);
    for &seed in units {
        order.extend(Some(seed).filter(&mut is_new));
        while let Some(&unit) = order.get(next) {
            order.extend(links.neighbours(unit as usize).iter().copied().filter(&mut is_new));
            next += 1;
        }
    }
    order
}

/// The units that are not yet eliminated. A unit's lists are read through only when it is
/// eliminated, so that a hub costs no more than its links do.
struct RemainingGraph<'a> {
    links: &'a Adjacency,
    present: Vec<bool>,
    degrees: Vec<usize>,
    link_count: usize,
    /// The links that eliminations added, as pairs in rising order and for each unit.
    fill: HashSet<[u32; 2]>,
    fill_of: Vec<Vec<u32>>,
    /// For each low degree, the units that have it or once had it.
    by_degree: Vec<Vec<u32>>,
}

impl<'a> RemainingGraph<'a> {
    fn new(links: &'a Adjacency, units: &[u32], greedy_degree: usize) -> Self {
        let count = links.row_count();
        let mut rest = Self {
            links,
            present: vec![false; count],
            degrees: vec![0; count],
            link_count: 0,
            fill: HashSet::new(),
            fill_of: vec![Vec::new(); count],
            by_degree: vec![Vec::new(); greedy_degree + 1],
        };
        units.iter().for_each(|&unit| rest.present[unit as usize] = true);
        for &unit in units.iter().rev() {
            rest.degrees[unit as usize] = rest.neighbours(unit).count();
            rest.queue(unit);
        }
        rest.link_count = rest.degrees.iter().sum::<usize>() / 2;
        rest
    }

    fn has(&self, unit: u32) -> bool {
        self.present[unit as usize]
    }

    fn neighbours(&self, unit: u32) -> impl Iterator<Item = u32> {
        let all = self.links.neighbours(unit as usize).iter().chain(&self.fill_of[unit as usize]);
        all.copied().filter(|&other| self.has(other))
    }

    fn queue(&mut self, unit: u32) {
        if let Some(units) = self.by_degree.get_mut(self.degrees[unit as usize]) {
            units.push(unit);
        }
    }

    /// A unit of the lowest degree, if that is low.
    fn lowest(&mut self) -> Option<u32> {
        self.by_degree.iter_mut().enumerate().find_map(|(degree, units)| {
            std::iter::from_fn(|| units.pop())
                .find(|&unit| self.present[unit as usize] && self.degrees[unit as usize] == degree)
        })
    }

    /// Removes a unit, and links all its neighbours to each other.
    fn eliminate(&mut self, unit: u32, neighbours: &[u32]) {
        self.present[unit as usize] = false;
        self.link_count -= neighbours.len();
        for [a, b] in neighbours.iter().copied().array_combinations() {
            let is_linked = self.links.neighbours(a as usize).binary_search(&b).is_ok();
            if !is_linked && self.fill.insert([a.min(b), a.max(b)]) {
                self.link_count += 1;
                for (own, other) in [(a, b), (b, a)] {
                    self.fill_of[own as usize].push(other);
                    self.degrees[own as usize] += 1;
                }
            }
        }
        for &other in neighbours {
            self.degrees[other as usize] -= 1;
            self.queue(other);
        }
    }
}
