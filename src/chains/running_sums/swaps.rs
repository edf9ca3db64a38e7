//! Moves that keep a factor's sum, where single flips would have to break it on the way.
//!
//! Each proposal is as likely as its reverse, and how many are made depends only on counts that they
//! keep. So the Metropolis and heat-bath rules keep the Boltzmann distribution.

use super::chain::Update;
use crate::machine::Graph;
use crate::machine::program::Program;
use itertools::Itertools;
use rand::RngExt;
use std::collections::HashMap;
use std::ops::Range;

/// Up to so many members that differ from the rest of their row, as in a one-hot group, each weigh
/// every partner. That mends a broken permutation in one sweep, where random partners would take n.
const FEW: usize = 2;

pub(super) struct Swaps {
    /// For each row, its binary members with the value at which each adds most, and the chance that
    /// a sweep swaps in it. That is lower where rows overlap, and so the work stays bounded.
    rows: Vec<(Vec<(u32, u8)>, f64)>,
    /// The slots that lie in two rows, as the cells of a matrix lie in a row and a column.
    cells: Vec<(u32, [u32; 2])>,
    /// The cell where two rows cross, in either order.
    crossings: HashMap<[u32; 2], u32>,
}

/// Lists that moves fill anew each time.
#[derive(Default)]
pub(super) struct Scratch {
    slots: [Vec<u32>; 2],
    logs: Vec<f64>,
    cells: Vec<(u32, [u32; 2])>,
}

impl Swaps {
    pub fn new(graph: &Graph, program: &Program) -> Self {
        let coefficients = |row: usize| program.members.row(row).map(|member| member.1);
        let is_clause = |row: usize| {
            let width = program.rows[row].upper - program.rows[row].lower;
            coefficients(row).all(|own| own.abs() == 1)
                && width + 1 == coefficients(row).len() as i64
        };
        // A categorical unit's own row comes first, since every move must keep it; then rows that count.
        let rank = |row: usize| {
            let rank = (!program.rows[row].is_hard(), !coefficients(row).all_equal());
            (!is_clause(row)).then_some(rank)
        };
        let ranks = (0..program.rows.len()).map(rank).collect_vec();
        let rows_of = |at: u32| {
            let rows = program.occurrences.neighbours(at as usize).iter();
            rows.copied().filter(|&row| ranks[row as usize].is_some())
        };
        let overlaps = (0..program.len() as u32).map(|at| rows_of(at).count()).collect_vec();
        let of_row = |row: usize| {
            let binary = program.members.row(row).filter(|&(at, _)| graph.state_of(at).is_none());
            let members = binary.map(|(at, own)| (at, u8::from(own > 0))).collect_vec();
            let overlap: usize = members.iter().map(|member| overlaps[member.0 as usize]).sum();
            let chance = members.len() as f64 / overlap as f64;
            (members.len() > 1).then_some((members, chance))
        };
        let rows = ranks.iter().positions(Option::is_some).filter_map(of_row).collect();

        let (mut cells, mut crossings) = (Vec::new(), HashMap::new());
        for at in 0..program.len() as u32 {
            let mut own = rows_of(at).sorted_by_key(|&row| ranks[row as usize]);
            if let Some((a, b)) =
                own.next_tuple().filter(|&(a, b)| !crossings.contains_key(&[a, b]))
            {
                cells.push((at, [a, b]));
                crossings.extend([([a, b], at), ([b, a], at)]);
            }
        }
        Self { rows, cells, crossings }
    }

    pub fn make(&self, update: &mut Update, scratch: &mut Scratch) {
        for (members, chance) in &self.rows {
            if update.random.random_bool(*chance) {
                swap_within(members, update, scratch);
            }
        }
        self.transpose(update, &mut scratch.cells);
        step_integers(update, &mut scratch.slots[0]);
    }

    /// Two cells that are on exchange their columns: in a permutation, a transposition.
    fn transpose(&self, update: &mut Update, on: &mut Vec<(u32, [u32; 2])>) {
        on.clear();
        on.extend(self.cells.iter().filter(|cell| update.chain.bits[cell.0 as usize] == 1));
        for _ in 0..on.len() {
            let [first, second] = [0; 2].map(|_| update.random.random_range(0..on.len()));
            let ((old, [a, b]), (other, [c, d])) = (on[first], on[second]);
            // Where the rows do not fall into two sides, the cells can be rewired in two ways.
            let ways = [[[a, d], [c, b]], [[a, c], [d, b]]];
            let way = ways[usize::from(update.random.random::<bool>())];
            let off = |rows| {
                self.crossings.get(rows).copied().filter(|&at| update.chain.bits[at as usize] == 0)
            };
            if first != second
                && let Some(new) = off(&way[0])
                && let Some(next) = off(&way[1])
                && update.attempt(&[old, other, new, next])
            {
                (on[first], on[second]) = ((new, way[0]), (next, way[1]));
            }
        }
    }
}

/// Flips a member that adds its most together with one that adds its least.
fn swap_within(members: &[(u32, u8)], update: &mut Update, scratch: &mut Scratch) {
    let Scratch { slots: sides, logs, .. } = scratch;
    sides.iter_mut().for_each(Vec::clear);
    for &(at, most) in members {
        sides[usize::from(update.chain.bits[at as usize] == most)].push(at);
    }
    sides.sort_by_key(Vec::len);
    let [few, many] = sides;
    for _ in 0..few.len() {
        let own = update.random.random_range(0..few.len());
        let other = match few.len() <= FEW {
            true => update.exchange(few[own], many, logs),
            false => Some(update.random.random_range(0..many.len()))
                .filter(|&other| update.attempt(&[few[own], many[other]])),
        };
        if let Some(other) = other {
            std::mem::swap(&mut few[own], &mut many[other]);
        }
    }
}

/// Adds or takes a power of two, which may carry through many digits. A second integer may move too,
/// which can keep an equality.
fn step_integers(update: &mut Update, flips: &mut Vec<u32>) {
    let integers = &update.model.program.integers;
    for own in integers {
        let other = &integers[update.random.random_range(0..integers.len())];
        for moved in [&[own][..], &[own, other]].into_iter().take(1 + usize::from(own != other)) {
            let place = update.random.random_range(0..own.len())
                * usize::from(update.random.random::<bool>());
            flips.clear();
            let fits = |digits: &&Range<usize>| {
                // The carry runs up to the first digit that can take it.
                let taker = u8::from(update.random.random::<bool>());
                let first = digits.start + place;
                let last = (first..digits.end).find(|&at| update.chain.bits[at] == taker);
                last.map(|last| flips.extend(first as u32..=last as u32)).is_some()
            };
            if moved.iter().all(fits) {
                update.attempt(flips);
            }
        }
    }
}
