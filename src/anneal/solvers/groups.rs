//! The one-hot groups of a program, and the grid of an assignment.

use crate::anneal::program::Program;
use itertools::Itertools;
use std::cmp::Reverse;

pub(super) const NONE: u32 = u32::MAX;

/// The least and the most variables of a row that may be on, if all count alike.
pub(super) fn count_bounds(program: &Program, row: usize) -> Option<[i64; 2]> {
    let step = program.members.row(row).map(|(_, own)| own).all_equal_value().ok()?;
    let own = program.rows[row];
    let [lower, upper] = if step > 0 { [own.lower, own.upper] } else { [-own.upper, -own.lower] };
    Some([(-(-lower).div_euclid(step.abs())).max(0), upper.div_euclid(step.abs())])
}

/// Hard one-hot rows that share no variable.
pub(super) struct Groups {
    pub rows: Vec<usize>,
    /// Each variable's group, or [`NONE`].
    pub of: Vec<u32>,
}

impl Groups {
    /// Takes first the rows that meet none that is taken, beginning with those beside a row that was
    /// passed over. So a grid gives all its rows, and not a few rows and a few columns.
    pub fn of(program: &Program) -> Self {
        let is_one_hot = |&row: &usize| {
            program.rows[row].is_hard() && count_bounds(program, row) == Some([1, 1])
        };
        let candidates = (0..program.rows.len()).filter(is_one_hot).collect_vec();
        let mut groups = Self { rows: Vec::new(), of: vec![NONE; program.len()] };
        let mut is_open = vec![false; program.rows.len()];
        candidates.iter().for_each(|&row| is_open[row] = true);
        let (mut waiting, mut passed) = (Vec::new(), Vec::new());
        let mut seeds =
            candidates.into_iter().sorted_by_key(|&row| Reverse(program.members.span(row).len()));
        let beside = |row: usize| {
            let members = program.members.neighbours(row).iter();
            members
                .flat_map(|&at| program.occurrences.neighbours(at as usize))
                .map(|&row| row as usize)
        };
        while let Some(row) = waiting.pop().or_else(|| seeds.next()) {
            if !std::mem::take(&mut is_open[row]) {
                continue;
            }
            for &member in program.members.neighbours(row) {
                groups.of[member as usize] = groups.rows.len() as u32;
            }
            groups.rows.push(row);
            passed.extend(beside(row).filter(|&other| std::mem::take(&mut is_open[other])));
            // One is enough to lead to the others, and keeps the search linear.
            waiting
                .extend(passed.drain(..).take(1).flat_map(beside).filter(|&other| is_open[other]));
        }
        groups
    }

    pub fn cover_all(&self) -> bool {
        !self.of.contains(&NONE)
    }

    /// Whether a row is one of the groups.
    pub fn has(&self, program: &Program, row: usize) -> bool {
        let first = program.members.neighbours(row).first().map(|&at| self.of[at as usize]);
        first.is_some_and(|group| group != NONE && self.rows[group as usize] == row)
    }
}

/// A program whose feasible states are permutations: each group takes one place, and no place is
/// taken twice. Where there are more places, idle groups take the rest.
pub(super) struct Grid {
    pub size: usize,
    /// The groups that are not idle, which come first.
    pub busy: usize,
    /// For each group and then each place, its variable or [`NONE`].
    pub cells: Vec<u32>,
    /// Each variable's group and place.
    pub positions: Vec<[u32; 2]>,
    /// Whether each cell may be taken.
    pub allowed: Vec<bool>,
}

impl Grid {
    pub fn of(program: &Program, groups: &Groups) -> Option<Self> {
        let (mut places, mut must_be_taken) = (vec![NONE; program.len()], Vec::new());
        if !groups.cover_all() {
            return None;
        }
        for row in (0..program.rows.len()).filter(|&row| !groups.has(program, row)) {
            let [least, 1] = count_bounds(program, row).filter(|_| program.rows[row].is_hard())?
            else {
                return None;
            };
            for &member in program.members.neighbours(row) {
                if std::mem::replace(&mut places[member as usize], must_be_taken.len() as u32)
                    != NONE
                {
                    return None;
                }
            }
            must_be_taken.push(least == 1);
        }
        for place in places.iter_mut().filter(|place| **place == NONE) {
            *place = must_be_taken.len() as u32;
            must_be_taken.push(false);
        }
        let (size, busy) = (must_be_taken.len(), groups.rows.len());
        if size < busy.max(4) || size * size > 16 * program.len() {
            return None;
        }
        let positions =
            groups.of.iter().zip(places).map(|(&group, place)| [group, place]).collect_vec();
        let mut cells = vec![NONE; size * size];
        for (variable, &[group, place]) in (0..).zip(&positions) {
            if std::mem::replace(&mut cells[group as usize * size + place as usize], variable)
                != NONE
            {
                return None;
            }
        }
        let allowed = (0..size * size)
            .map(|at| if at / size < busy { cells[at] != NONE } else { !must_be_taken[at % size] });
        Some(Self { size, busy, allowed: allowed.collect(), cells, positions })
    }

    /// The state in which these cells, each a group and a place, are taken.
    pub fn bits(&self, taken: impl Iterator<Item = [usize; 2]>) -> Vec<u8> {
        let mut bits = vec![0; self.positions.len()];
        let variables = taken.map(|[group, place]| self.cells[group * self.size + place]);
        variables.filter(|&at| at != NONE).for_each(|at| bits[at as usize] = 1);
        bits
    }
}
