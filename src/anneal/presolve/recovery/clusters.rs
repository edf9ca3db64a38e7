//! Finds one-hot groups among conflicts as strong as their own couplings, as in a time-indexed
//! schedule. There the largest cliques mix several groups, but the members of a group form a chain
//! in which each has nearly the neighbours of the next, and no cover by cliques is smaller.

use super::estimates::{is_same, median, roundest};
use super::qubo::{Qubo, Square};
use crate::seed;
use itertools::Itertools;
use rand::seq::SliceRandom;

/// Each unit proposes to join so many of its most similar neighbours.
const PROPOSALS: usize = 4;
/// The words of a sketch of a unit's neighbours.
const WORDS: usize = 8;
/// A cover is final when so many rounds have not made it smaller.
const IDLE_ROUNDS: usize = 12;

/// A cover by few cliques of couplings of 2P or more, where P is the usual reward.
pub(super) fn groups(qubo: &Qubo) -> Option<Vec<Square>> {
    let reward = -median(&mut qubo.linear.clone());
    let mut weights = qubo.rows.iter().flat_map(|row| &row.weights);
    let level = *weights.find(|&&own| own > 0.0 && is_same(2.0 * reward, own))?;
    let entries: usize = qubo.rows.iter().map(|row| row.units.len()).sum();
    let links = qubo.spend(12 * entries).then_some(StrongLinks { qubo, level })?;
    let proposals = links.proposals();
    // Any graph has a cover by cliques. What vouches for one is the constant, which is P for each
    // group, or else long chains whose weakest links are just 2P.
    let is_counted = |count: usize| (qubo.offset / reward - count as f64).abs() < 1e-6;
    let usual_distance = proposals.get(qubo.len())?.0 as usize;
    let has_chains = 3 * usual_distance * qubo.len() < entries && 3 * entries < qubo.len().pow(2);
    if !has_chains && qubo.offset < reward {
        return None;
    }
    let mut cover = links.single_linkage(&proposals);
    let (mut latest, random, mut idle) = (cover.clone(), &mut seed::stream(0, 0), 0);
    while !is_counted(cover.len()) && idle < IDLE_ROUNDS && qubo.spend(2 * entries) {
        latest.shuffle(random);
        latest = links.first_fit(latest.concat());
        idle += 1;
        if latest.len() < cover.len() {
            (cover, idle) = (latest.clone(), 0);
        }
    }
    let shows_level = |clique: &&Vec<u32>| {
        let mut pairs = clique.iter().array_combinations();
        pairs.any(|[&a, &b]| is_same(level, qubo.rows[a as usize].get(b)))
    };
    let is_shown = has_chains
        && qubo.len() >= 8 * cover.len()
        && 2 * cover.iter().filter(shows_level).count() > cover.len();
    let penalty = roundest(0.5 * level, 0.0);
    let group = |clique: Vec<u32>| Square::one_hot(clique.into_iter().sorted(), penalty);
    (is_shown || is_counted(cover.len()))
        .then(|| cover.into_iter().filter(|own| own.len() > 1).map(group).collect())
}

/// The couplings at a level or above.
struct StrongLinks<'a> {
    qubo: &'a Qubo,
    level: f64,
}

impl StrongLinks<'_> {
    fn is_link(&self, weight: f64) -> bool {
        weight > self.level || is_same(self.level, weight)
    }

    fn of(&self, unit: usize) -> impl Iterator<Item = usize> {
        let links = self.qubo.rows[unit].iter().filter(|link| self.is_link(link.1));
        links.map(|link| link.0 as usize)
    }

    /// The links between the most similar units, each after the number of neighbours in which its
    /// ends differ, in rising order.
    fn proposals(&self) -> Vec<(u32, usize, usize)> {
        // Each neighbour flips one bit, so two sketches differ in about as many bits as their sets.
        let sketch = |unit: usize| {
            let mut words = [0u64; WORDS];
            for other in self.qubo.rows[unit].units.iter().chain([&(unit as u32)]) {
                let bit = (other.wrapping_mul(0x9E37_79B9) >> 16) as usize;
                words[bit / 64 % WORDS] ^= 1 << (bit % 64);
            }
            words
        };
        let sketches = (0..self.qubo.len()).map(sketch).collect_vec();
        let nearest = |unit: usize| {
            let with_distance = |other: usize| {
                let words = sketches[unit].iter().zip(&sketches[other]);
                (words.map(|(a, b)| (a ^ b).count_ones()).sum(), unit, other)
            };
            self.of(unit).map(with_distance).k_smallest(PROPOSALS)
        };
        (0..self.qubo.len()).flat_map(nearest).sorted_unstable().collect()
    }

    /// Joins the cliques at the ends of each link in turn, if they make a clique.
    fn single_linkage(&self, links: &[(u32, usize, usize)]) -> Vec<Vec<u32>> {
        let mut cliques = (0..self.qubo.len()).map(|unit| vec![unit as u32]).collect_vec();
        let mut homes = (0..self.qubo.len()).collect_vec();
        for &(_, a, b) in links {
            let mut ends = [homes[a], homes[b]];
            ends.sort_by_key(|&home| cliques[home].len());
            let [small, large] = ends;
            let mut pairs = cliques[small].iter().cartesian_product(&cliques[large]);
            let is_link = |(&a, &b): (&u32, &u32)| {
                self.qubo.spend(10) && self.is_link(self.qubo.rows[a as usize].get(b))
            };
            if small != large && pairs.all(is_link) {
                let moved = std::mem::take(&mut cliques[small]);
                moved.iter().for_each(|&unit| homes[unit as usize] = large);
                cliques[large].extend(moved);
            }
        }
        cliques.retain(|clique| !clique.is_empty());
        cliques
    }

    /// Puts each unit in the first clique that it fits. If the units come clique by clique, there
    /// are no more cliques than before: this is Culberson's iterated greedy colouring.
    fn first_fit(&self, order: Vec<u32>) -> Vec<Vec<u32>> {
        let (mut cliques, mut homes) = (Vec::<Vec<u32>>::new(), vec![None; order.len()]);
        let mut counts = vec![0; order.len()];
        for unit in order {
            let near = self.of(unit as usize).filter_map(|other| homes[other]).collect_vec();
            near.iter().for_each(|&home: &usize| counts[home] += 1);
            let fitting = near.iter().copied().filter(|&home| counts[home] == cliques[home].len());
            let home = fitting.min().unwrap_or(cliques.len());
            near.iter().for_each(|&home| counts[home] = 0);
            cliques.resize(cliques.len().max(home + 1), Vec::new());
            cliques[home].push(unit);
            homes[unit as usize] = Some(home);
        }
        cliques
    }
}
