//! Finds groups: cliques of equal couplings 2P, each of which lowers its members' linear terms by
//! P.
//!
//! Conflicts make such cliques too, but have no such reward. So the cliques at one level of
//! coupling are taken only all together: if they use up its links and the rewards pay for them, as
//! in a permutation or a Sudoku; or else if they are an exact cover of its units, as in a
//! colouring.

use super::clusters;
use super::estimates::{is_same, median, spread, tally, written};
use super::qubo::{Qubo, Square};
use itertools::Itertools;
use std::cell::OnceCell;
use std::cmp::Reverse;

/// The levels are read from the rows of so many units, and so many are tried.
const SAMPLES: usize = 32;
const LEVELS: usize = 4;
/// A cover can go wrong at its first clique, as at a diagonal of the queens' board.
const COVER_ATTEMPTS: usize = 3;
/// No unit is in more groups.
const MOST_GROUPS: usize = 64;

/// Which couplings are links.
#[derive(Clone, Copy)]
enum Level {
    Exactly(f64),
    /// Where groups share pairs, their couplings add up.
    MultipleOf(f64),
    /// Where the objective has terms within groups.
    AboutOrOver(f64),
}

impl Level {
    fn value(self) -> f64 {
        let (Self::Exactly(value) | Self::MultipleOf(value) | Self::AboutOrOver(value)) = self;
        value
    }

    fn admits(self, weight: f64) -> bool {
        weight > 0.7 * self.value()
            && match self {
                Self::Exactly(value) => is_same(value, weight),
                Self::MultipleOf(value) => {
                    is_same(weight, value * f64::from((weight / value + 0.5) as u8))
                }
                Self::AboutOrOver(_) => true,
            }
    }
}

/// Takes out the groups, and says whether there were any.
pub(super) fn take_groups(qubo: &mut Qubo) -> bool {
    let before = qubo.squares.len();
    while let Some(groups) = next_groups(qubo, before) {
        groups.into_iter().for_each(|group| qubo.take(group));
    }
    qubo.squares.len() > before
}

fn next_groups(qubo: &Qubo, first_group: usize) -> Option<Vec<Square>> {
    // The units with the fewest neighbours are in the fewest false cliques.
    let linked = spread(qubo.len()).filter(|&unit| !qubo.rows[unit].units.is_empty()).collect_vec();
    let order = linked.iter().copied().sorted_by_key(|&unit| qubo.rows[unit].units.len());
    let order = order.collect_vec();
    let counts = qubo.memberships(&qubo.squares[first_group..]);
    // Only a second layer of groups is worth seeking without a reward.
    let is_one_layer = counts.iter().max() == Some(&1);
    let is_grouped = counts.iter().map(|&count| is_one_layer && count == 1).collect_vec();
    let (mut exact, mut rough) = levels(qubo, &linked[..linked.len().min(SAMPLES)]);
    let least = 2.0 * qubo.faint_penalty();
    [&mut exact, &mut rough].into_iter().for_each(|levels| levels.retain(|&own| own > least));
    // Any graph falls into cliques, but they are mostly pairs, or more than its units.
    let are_likely = |groups: &Vec<Square>| {
        let members = || groups.iter().flat_map(Square::units);
        2 * members().count() > 5 * groups.len() && members().unique().count() >= groups.len()
    };
    let decomposition = |level| Links::new(qubo, level)?.decomposition(&order).filter(are_likely);
    let cover = |level, is_grouped: &[bool]| {
        let mut links = Links::new(qubo, level)?;
        (0..COVER_ATTEMPTS)
            .find_map(|attempt| links.cover(&order, is_grouped, attempt))
            .filter(are_likely)
    };
    let (mut rough, none) = (rough.into_iter().map(Level::AboutOrOver), vec![false; qubo.len()]);
    let is_first = qubo.squares.len() == first_group;
    (exact.iter().find_map(|&value| decomposition(Level::MultipleOf(value))))
        .or_else(|| exact.iter().rev().find_map(|&value| cover(Level::Exactly(value), &is_grouped)))
        .or_else(|| rough.find_map(|level| decomposition(level).or_else(|| cover(level, &none))))
        .or_else(|| is_first.then(|| clusters::groups(qubo))?.filter(are_likely))
}

/// The couplings that may be 2P: those that repeat exactly, in rising order; and those about which
/// the strongest lie.
fn levels(qubo: &Qubo, units: &[usize]) -> (Vec<f64>, Vec<f64>) {
    let positive = |unit: usize| qubo.rows[unit].weights.iter().copied().filter(|&own| own > 0.0);
    let all = units.iter().flat_map(|&unit| positive(unit)).collect_vec();
    qubo.spend(10 * (all.len() + qubo.len()));
    let promise = |&(value, count): &(f64, usize)| {
        let is_reward = |&&unit: &&usize| {
            [1.0, 2.0].iter().any(|groups| is_same(groups * value, -2.0 * qubo.linear[unit]))
        };
        let share = units.iter().filter(is_reward).count() as f64 / units.len() as f64;
        value * count as f64 * (1.0 + 100.0 * share * share)
    };
    let repeated = tally(all.clone()).into_iter().filter(|own| own.1 > 2);
    let best =
        repeated.map(|own| (own.0, promise(&own))).k_largest_by(LEVELS, |a, b| a.1.total_cmp(&b.1));
    let exact = best.map(|own| own.0).sorted_by(f64::total_cmp).collect();
    let second = |&unit: &usize| positive(unit).k_largest_by(2, f64::total_cmp).nth(1);
    let mut strongest = units.iter().filter_map(second).collect_vec();
    let Some(least) = strongest.iter().copied().reduce(f64::min) else {
        return (exact, Vec::new());
    };
    let about = |value: f64| {
        written(all.iter().copied().filter(|own| (own / value - 1.0).abs() < 0.3).collect())
    };
    (exact, [median(&mut strongest), least].into_iter().map(about).dedup().collect())
}

/// The graph of the couplings at one level. A unit's list is made when it is first needed, so that
/// a wrong level costs little.
struct Links<'a> {
    qubo: &'a Qubo,
    level: Level,
    rows: Vec<OnceCell<Vec<(u32, f64)>>>,
    /// Each unit's place among the neighbours that are being searched, or `u32::MAX`.
    places: Vec<u32>,
}

impl<'a> Links<'a> {
    fn new(qubo: &'a Qubo, level: Level) -> Option<Self> {
        let (rows, places) = (vec![OnceCell::new(); qubo.len()], vec![u32::MAX; qubo.len()]);
        qubo.spend(4 * qubo.len()).then_some(Self { qubo, level, rows, places })
    }

    fn row(&self, unit: usize) -> &[(u32, f64)] {
        self.rows[unit].get_or_init(|| {
            self.qubo.spend(self.qubo.rows[unit].units.len());
            self.qubo.rows[unit].iter().filter(|link| self.level.admits(link.1)).collect()
        })
    }

    fn are_linked(&self, a: usize, b: u32) -> bool {
        self.row(a).binary_search_by_key(&b, |link| link.0).is_ok()
    }

    /// Groups that use up every link, if each unit's reward pays for its groups, less a linear cost
    /// of under P.
    fn decomposition(mut self, order: &[usize]) -> Option<Vec<Square>> {
        let mut rewards = self.qubo.linear.iter().map(|own| -own).collect_vec();
        let mut groups = Vec::new();
        for &seed in order {
            let before = groups.len();
            while !self.row(seed).is_empty() {
                if rewards[seed] < 0.05 * self.level.value() || groups.len() > before + MOST_GROUPS
                {
                    return None;
                }
                let clique = self.largest_clique(seed, |_| true, 0)?;
                let group = self.group(&clique)?;
                for unit in group.units() {
                    rewards[unit] -= group.penalty;
                    if rewards[unit] < -0.9 * group.penalty {
                        return None;
                    }
                    self.qubo.spend(4 * self.row(unit).len());
                    self.rows[unit].get_mut()?.retain_mut(|(other, weight)| {
                        clique.binary_search(other).is_err() || {
                            *weight -= 2.0 * group.penalty;
                            self.level.admits(*weight)
                        }
                    });
                }
                groups.push(group);
            }
            if groups.len() > order.len() {
                return None;
            }
        }
        Some(groups)
    }

    /// Disjoint maximal cliques that hold every linked unit with a reward. Each needs a reward too,
    /// unless they cover just the units that are in groups already: then they may be implied, as
    /// the columns of a square assignment are by its rows.
    fn cover(
        &mut self,
        order: &[usize],
        is_grouped: &[bool],
        attempt: usize,
    ) -> Option<Vec<Square>> {
        let qubo = self.qubo;
        // An implication `P·x(1 − y)`, as of a customer to an open facility, hides the reward of x.
        let reward = |unit: usize| {
            let row = &qubo.rows[unit].weights;
            qubo.spend(row.len());
            -qubo.cost(unit)
                - row.iter().fold(0.0, |least, &own| if own < least { own } else { least })
        };
        let (mut is_covered, mut groups) = (vec![false; qubo.len()], Vec::new());
        let mut are_rewarded = true;
        for &seed in order {
            let is_wanted = || is_grouped[seed] || reward(seed) > 0.0;
            if is_covered[seed] || !is_wanted() || self.row(seed).is_empty() {
                continue;
            }
            let rank = if groups.is_empty() { attempt } else { 0 };
            let clique = self.largest_clique(seed, |unit| !is_covered[unit], rank)?;
            let extends = |&(other, _): &(u32, f64)| {
                clique.iter().all(|&member| self.are_linked(member as usize, other))
            };
            if self.row(seed).iter().any(extends) {
                return None;
            }
            let group = self.group(&clique)?;
            let is_rewarded = group.units().any(|unit| 3.0 * reward(unit) > group.penalty);
            if !is_rewarded && !group.units().all(|unit| is_grouped[unit]) {
                return None;
            }
            are_rewarded &= is_rewarded;
            group.units().for_each(|unit| is_covered[unit] = true);
            groups.push(group);
        }
        (are_rewarded || is_covered == is_grouped).then_some(groups)
    }

    /// The one-hot group of a clique, if a fair share of its links are about equal to the weakest.
    fn group(&self, clique: &[u32]) -> Option<Square> {
        let links = clique.iter().take(16).flat_map(|&unit| self.row(unit as usize));
        let inside = links.filter(|link| clique.binary_search(&link.0).is_ok());
        let mut weights = inside.map(|link| link.1).collect_vec();
        let (count, weakest) = (weights.len(), weights.iter().copied().fold(f64::MAX, f64::min));
        self.qubo.spend(200 + 10 * count);
        weights.retain(|&own| own < 1.7 * weakest);
        if 3 * weights.len() < count {
            return None;
        }
        let level = self.level.value();
        let twice = match weights.iter().all(|&own| is_same(weakest, own)) {
            true if !is_same(level, weakest) => written(weights),
            false if (median(&mut weights) / level - 1.0).abs() > 0.15 => written(weights),
            _ => level,
        };
        Some(Square::one_hot(clique.iter().copied(), 0.5 * twice))
    }

    /// The largest clique through a unit that greedy growth finds among the free units, or the one
    /// of a later rank. Of equal ones it prefers that whose members have equally many neighbours,
    /// as the colours of one vertex have.
    fn largest_clique(
        &mut self,
        seed: usize,
        is_free: impl Fn(usize) -> bool,
        rank: usize,
    ) -> Option<Vec<u32>> {
        let near = self.row(seed).iter().map(|link| link.0 as usize);
        let near = near.filter(|&unit| is_free(unit)).collect_vec();
        let words = near.len().div_ceil(64);
        if !self.qubo.spend(100 + near.len() * words) {
            return None;
        }
        let mut matrix = vec![0u64; near.len() * words];
        (0..).zip(&near).for_each(|(place, &unit)| self.places[unit] = place);
        for (at, &unit) in near.iter().enumerate() {
            self.qubo.spend(self.row(unit).len());
            let places = self.row(unit).iter().map(|link| self.places[link.0 as usize]);
            for place in places.filter(|&place| place != u32::MAX) {
                matrix[at * words + place as usize / 64] |= 1 << (place % 64);
            }
        }
        near.iter().for_each(|&unit| self.places[unit] = u32::MAX);

        let links = |at: usize| &matrix[at * words..][..words];
        let has = |set: &[u64], at: usize| set[at / 64] >> (at % 64) & 1 == 1;
        let shared = |a: usize, b: usize| -> u32 {
            links(a).iter().zip(links(b)).map(|(a, b)| (a & b).count_ones()).sum()
        };
        let (mut cliques, mut is_used, mut largest) = (Vec::new(), vec![false; near.len()], 0);
        for start in (0..near.len()).sorted_by_cached_key(|&at| Reverse(shared(at, at))) {
            if is_used[start] || (rank == 0 && shared(start, start) as usize + 1 < largest) {
                continue;
            }
            let (mut clique, mut open) = (vec![start], links(start).to_vec());
            let candidates = (0..near.len()).filter(|&at| has(links(start), at));
            for next in candidates.sorted_by_cached_key(|&at| Reverse(shared(start, at))) {
                if has(&open, next) {
                    open.iter_mut().zip(links(next)).for_each(|(own, theirs)| *own &= theirs);
                    clique.push(next);
                }
            }
            if !self.qubo.spend(near.len() + shared(start, start) as usize * (8 + words)) {
                return None;
            }
            clique.iter().for_each(|&at| is_used[at] = true);
            largest = largest.max(clique.len());
            cliques.push(clique);
        }
        let degree = |unit: usize| self.qubo.rows[unit].units.len();
        let unevenness = |clique: &[usize]| -> usize {
            clique.iter().map(|&at| degree(near[at]).abs_diff(degree(seed))).sum()
        };
        cliques.sort_by_cached_key(|clique| (Reverse(clique.len()), unevenness(clique)));
        let members = cliques.get(rank)?.iter().map(|&at| near[at]).chain([seed]);
        Some(members.map(|unit| unit as u32).sorted_unstable().collect())
    }
}
