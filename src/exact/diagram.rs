//! The feasible states of a 0/1 program, as an ordered binary decision diagram.
//!
//! A depth-first search sets the variables in turn, and prunes where a hard row's running sum can no
//! longer meet its bounds. Partial states that leave the same problem share a node, so the search is
//! also the dynamic program of a knapsack, a permanent or a chain of constraints.

use crate::machine::Adjacency;
use crate::machine::program::{Program, Row};
use crate::{Error, Observer, Result, seed};
use rand::RngExt;
use std::collections::HashMap;

/// The search recurses once for each variable.
const MOST_VARIABLES: usize = 2048;
/// The work and the bytes of a node, and of remembering one.
const NODE: (usize, usize) = (30, 12);
const MEMO: (usize, usize) = (300, 56);
const MOST_BYTES: usize = 1 << 30;
/// So close to the end, searching again costs less than remembering.
const LAST_LEVELS: usize = 3;
const WORK_BETWEEN_REPORTS: usize = 20_000_000;
/// A search is not begun if so many random paths put its work at this many times the limit. Such an
/// estimate is unbiased, so it wrongs a search that would have fitted once in as many times at most.
const PROBES: usize = 16;
const HOPELESS: f64 = 1000.0;
/// Where a path ends.
const END: u32 = u32::MAX;

/// The choice of one variable. Nodes come after all that they lead to, so the root is the last.
struct Node {
    next: [u32; 2],
    /// Of the variable being 1; infinite where only one value is feasible.
    log_odds: f32,
}

impl Node {
    fn chance(&self, bit: usize) -> f64 {
        1.0 / (1.0 + f64::from(if bit == 1 { -self.log_odds } else { self.log_odds }).exp())
    }
}

pub(super) struct Diagram {
    nodes: Vec<Node>,
    variables: usize,
    /// −∞ if no state is feasible, and then there are no paths to follow.
    pub log_z: f64,
    pub work: f64,
}

impl Diagram {
    /// Nothing if it takes more work than `limit`, which often only trying can tell.
    pub fn new(program: &Program, limit: f64, observer: &dyn Observer) -> Result<Option<Self>> {
        if program.len() > MOST_VARIABLES {
            return Ok(None);
        }
        let mut search = Search::new(program, limit as usize, observer);
        if search.unshared_nodes() * NODE.0 as f64 > HOPELESS * limit {
            return Ok(None);
        }
        let rows = || program.rows.iter().zip(&search.ranges);
        let is_open = rows().all(|(row, range)| !row.is_hard() || meets(row, range));
        let fixed = rows().filter(|(_, [least, most])| least == most);
        let offset = program.offset + fixed.map(|(row, own)| row.soft_cost(own[0])).sum::<f64>();
        match if is_open { search.visit(0, 0) } else { Ok(INFEASIBLE) } {
            Err(Stop::TooLarge) => Ok(None),
            Err(Stop::Interrupted) => Err(Error::Interrupted),
            Ok((log_sum, _)) => Ok(Some(Self {
                nodes: search.nodes,
                variables: program.len(),
                log_z: log_sum - offset,
                work: search.work as f64,
            })),
        }
    }

    /// The variables along the path that `choose` takes from the root.
    fn path(&self, mut choose: impl FnMut(&Node) -> bool) -> Vec<u8> {
        let mut at = self.nodes.len() - 1;
        let step = |_| {
            let bit = choose(&self.nodes[at]);
            at = self.nodes[at].next[usize::from(bit)] as usize;
            u8::from(bit)
        };
        (0..self.variables).map(step).collect()
    }

    pub fn draw(&self, random: &mut seed::Random) -> Vec<u8> {
        self.path(|node| random.random::<f64>() < node.chance(1))
    }

    /// The likeliest path (Viterbi).
    pub fn likeliest(&self) -> Vec<u8> {
        let is_on = |node: &Node, best: &[f64]| {
            let by = |bit: usize| {
                node.chance(bit).ln() + best.get(node.next[bit] as usize).unwrap_or(&0.0)
            };
            (by(1) > by(0), by(1).max(by(0)))
        };
        let mut best = Vec::with_capacity(self.nodes.len());
        self.nodes.iter().for_each(|node| best.push(is_on(node, &best).1));
        self.path(|node| is_on(node, &best).0)
    }

    /// Each variable's chance of being 1.
    pub fn chances(&self) -> Vec<f64> {
        let (mut masses, mut levels) = (vec![0.0; self.nodes.len()], vec![0u16; self.nodes.len()]);
        let mut chances = vec![0.0; self.variables];
        masses[self.nodes.len() - 1] = 1.0;
        for (at, node) in self.nodes.iter().enumerate().rev() {
            chances[usize::from(levels[at])] += masses[at] * node.chance(1);
            for (bit, &next) in node.next.iter().enumerate().filter(|(_, next)| **next != END) {
                masses[next as usize] += masses[at] * node.chance(bit);
                levels[next as usize] = levels[at] + 1;
            }
        }
        chances
    }
}

/// The log of the sum of the weights of a partial state's completions, and its node.
type Branch = (f64, u32);
const INFEASIBLE: Branch = (f64::NEG_INFINITY, END);

enum Stop {
    TooLarge,
    Interrupted,
}

/// Whether some sum in a range is within a row's bounds.
fn meets(row: &Row, &[least, most]: &[i64; 2]) -> bool {
    least.max(row.lower) <= most.min(row.upper)
}

/// What is left to solve depends on the sums of the undecided rows, and on the variables that have
/// partners still to come. Its key is a random linear hash of those, of 128 bits.
struct Search<'a> {
    program: &'a Program,
    bits: Vec<u8>,
    /// The least and the greatest sum that each row can still have.
    ranges: Vec<[i64; 2]>,
    /// Each row's least sum at the start, and its multiplier in a key.
    row_keys: Vec<(i64, u128)>,
    variable_keys: Vec<u128>,
    /// For each variable, those that have no partner after it: itself, perhaps, and earlier ones.
    leaving: Adjacency,
    /// Above this level, all partial states differ in their keys.
    first_merge: usize,
    known: Vec<HashMap<u128, Branch>>,
    nodes: Vec<Node>,
    work: usize,
    bytes: usize,
    limit: usize,
    next_report: usize,
    observer: &'a dyn Observer,
}

impl<'a> Search<'a> {
    fn new(program: &'a Program, limit: usize, observer: &'a dyn Observer) -> Self {
        let (count, mut random) = (program.len(), seed::stream(0, 0));
        let ranges: Vec<_> = (0..program.rows.len()).map(|row| program.reach(row)).collect();
        let last =
            |at: usize| program.pairs.neighbours(at).last().map_or(at, |&own| at.max(own as usize));
        Self {
            program,
            bits: vec![0; count],
            row_keys: ranges.iter().map(|range| (range[0], random.random())).collect(),
            variable_keys: (0..count).map(|_| random.random()).collect(),
            ranges,
            leaving: Adjacency::new(count, |all| {
                (0..count).for_each(|at| all.push(last(at), at as u32, ()))
            }),
            first_merge: (0..count).map(last).min().unwrap_or(0) + 1,
            known: vec![HashMap::new(); count],
            nodes: Vec::new(),
            work: 0,
            bytes: 0,
            limit,
            next_report: WORK_BETWEEN_REPORTS,
            observer,
        }
    }

    /// Estimates the nodes that the search has before any can be shared (Knuth 1975).
    fn unshared_nodes(&mut self) -> f64 {
        let (mut random, mut total) = (seed::stream(0, 1), 0.0);
        for _ in 0..PROBES {
            let (mut width, ranges) = (1.0, self.ranges.clone());
            for level in 0..self.first_merge {
                let is_open = [0, 1].map(|bit| {
                    let is_open = self.set(level, bit).is_some();
                    self.unset(level, bit);
                    is_open
                });
                let bit = match is_open {
                    [false, false] => break,
                    [true, true] => random.random(),
                    [_, on] => on,
                };
                self.set(level, bit.into());
                total += width;
                width *= if is_open == [true; 2] { 2.0 } else { 1.0 };
            }
            self.ranges = ranges;
        }
        total / PROBES as f64
    }

    fn visit(&mut self, level: usize, key: u128) -> std::result::Result<Branch, Stop> {
        if level == self.bits.len() {
            return Ok((0.0, END));
        }
        let is_kept =
            level >= self.first_merge && (key == 0 || level + LAST_LEVELS < self.bits.len());
        if let Some(&branch) = self.known[level].get(&key) {
            return Ok(branch);
        }
        self.work += NODE.0 + 10 * self.program.occurrences.span(level).len();
        self.check()?;
        let mut branches = [INFEASIBLE; 2];
        for (bit, branch) in (0..).zip(&mut branches) {
            if let Some((energy, change)) = self.set(level, bit) {
                let (log_sum, node) = self.visit(level + 1, key.wrapping_add(change))?;
                *branch = (log_sum - energy, node);
            }
            self.unset(level, bit);
        }
        let branch = self.join(branches);
        if is_kept {
            self.known[level].insert(key, branch);
            (self.work, self.bytes) = (self.work + MEMO.0, self.bytes + MEMO.1);
        }
        Ok(branch)
    }

    fn check(&mut self) -> std::result::Result<(), Stop> {
        if self.work > self.limit || self.bytes > MOST_BYTES {
            return Err(Stop::TooLarge);
        }
        if self.work > self.next_report {
            self.next_report += WORK_BETWEEN_REPORTS;
            if self.observer.stops("summing states", self.work as f64 / self.limit as f64, None) {
                return Err(Stop::Interrupted);
            }
        }
        Ok(())
    }

    fn join(&mut self, [(off, to_off), (on, to_on)]: [Branch; 2]) -> Branch {
        let top = off.max(on);
        if top == f64::NEG_INFINITY {
            return INFEASIBLE;
        }
        self.nodes.push(Node { next: [to_off, to_on], log_odds: (on - off) as f32 });
        self.bytes += NODE.1;
        (top + (off.min(on) - top).exp().ln_1p(), self.nodes.len() as u32 - 1)
    }

    /// Gives a variable its value. Unless that dooms a hard row, it returns the energy that this
    /// settles, and the change of the key.
    fn set(&mut self, at: usize, bit: u8) -> Option<(f64, u128)> {
        let (program, mut energy, mut change, mut is_open) = (self.program, 0.0, 0u128, true);
        self.bits[at] = bit;
        for (number, coefficient) in program.occurrences.row(at) {
            let (row, range) = (&program.rows[number as usize], &mut self.ranges[number as usize]);
            let (base, multiplier) = self.row_keys[number as usize];
            // A row is in the key from its first member on, until it is decided.
            let key = |&[least, most]: &[i64; 2]| match least {
                _ if least == most || (row.lower <= least && most <= row.upper) => 0,
                _ => multiplier.wrapping_mul((least - base) as u128 + 1),
            };
            let is_first = program.members.neighbours(number as usize)[0] as usize == at;
            change = change.wrapping_sub(if is_first { 0 } else { key(range) });
            let was_open = range[0] < range[1];
            let (side, step) = narrowing(coefficient, bit);
            range[side] += step;
            change = change.wrapping_add(key(range));
            is_open &= !row.is_hard() || meets(row, range);
            energy += if was_open && range[0] == range[1] { row.soft_cost(range[0]) } else { 0.0 };
        }
        if !is_open {
            return None;
        }
        if bit == 1 {
            let earlier = program.pairs.row(at).take_while(|&(other, _)| (other as usize) < at);
            let pairs =
                earlier.map(|(other, weight)| weight * f64::from(self.bits[other as usize]));
            energy += program.linear[at] + pairs.sum::<f64>();
            change = change.wrapping_add(self.variable_keys[at]);
            self.work += program.pairs.span(at).len();
        }
        if at + 1 < self.bits.len() {
            let on =
                self.leaving.neighbours(at).iter().filter(|&&own| self.bits[own as usize] == 1);
            on.for_each(|&own| change = change.wrapping_sub(self.variable_keys[own as usize]));
        }
        Some((energy, change))
    }

    fn unset(&mut self, at: usize, bit: u8) {
        for (row, coefficient) in self.program.occurrences.row(at) {
            let (side, step) = narrowing(coefficient, bit);
            self.ranges[row as usize][side] -= step;
        }
    }
}

/// Which end of a row's range moves when a member gets its value, and by how much.
fn narrowing(coefficient: i64, bit: u8) -> (usize, i64) {
    if (coefficient > 0) == (bit == 1) { (0, coefficient.abs()) } else { (1, -coefficient.abs()) }
}
