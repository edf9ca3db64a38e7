//! The moves of swap annealing, each a few flips that keep every one-hot group.

use crate::anneal::program::Program;
use crate::anneal::solvers::groups::{Groups, NONE};
use crate::machine::Adjacency;
use crate::seed;
use itertools::Itertools;
use rand::RngExt;
use rand::seq::IndexedRandom;

/// Tries at finding a variable whose flip makes up for another's in a row.
const TRIES: usize = 4;

/// A state, with lists to draw its variables that are on.
#[derive(Clone, Default)]
pub(super) struct Assignment {
    pub bits: Vec<u8>,
    on: Vec<u32>,
    /// Each variable's place in that list.
    places: Vec<u32>,
    /// Each group's variable that is on.
    chosen: Vec<u32>,
}

impl Assignment {
    /// These bits, with one that is on in each group: the first, or else a random one.
    pub fn new(bits: &[u8], moves: &Neighbourhood, random: &mut seed::Random) -> Self {
        let (count, groups) = (bits.len(), &moves.groups);
        let mut state = Self {
            bits: vec![0; count],
            on: Vec::new(),
            places: vec![0; count],
            chosen: vec![NONE; groups.rows.len()],
        };
        for variable in (0..count).filter(|&at| bits[at] == 1 && groups.of[at] == NONE) {
            state.flip(variable, groups);
        }
        for members in groups.rows.iter().map(|&row| moves.program.members.neighbours(row)) {
            let own = members
                .iter()
                .find(|&&at| bits[at as usize] == 1)
                .or_else(|| members.choose(random));
            own.into_iter().for_each(|&at| state.flip(at as usize, groups));
        }
        state
    }

    #[inline(always)]
    pub fn flip(&mut self, variable: usize, groups: &Groups) {
        self.bits[variable] ^= 1;
        if self.bits[variable] == 1 {
            self.places[variable] = self.on.len() as u32;
            self.on.push(variable as u32);
            if let Some(chosen) = self.chosen.get_mut(groups.of[variable] as usize) {
                *chosen = variable as u32;
            }
        } else {
            let place = self.places[variable];
            self.on.swap_remove(place as usize);
            if let Some(&moved) = self.on.get(place as usize) {
                self.places[moved as usize] = place;
            }
        }
    }

    /// What a flip adds to a variable.
    #[inline(always)]
    pub fn direction(&self, variable: u32) -> i64 {
        1 - 2 * i64::from(self.bits[variable as usize])
    }
}

pub(super) struct Neighbourhood<'a> {
    pub program: &'a Program,
    pub groups: Groups,
    /// Each variable's rows, apart from its group.
    pub rows: Adjacency<i64>,
    /// Each variable's integer, or [`NONE`].
    integers: Vec<u32>,
    /// A group's variables are told apart by their first other row, as jobs are by their machine.
    /// These are each variable's such column, and each group's variable in each column.
    columns: Vec<u32>,
    by_column: Vec<Vec<u32>>,
}

impl<'a> Neighbourhood<'a> {
    pub fn new(program: &'a Program) -> Self {
        let groups = Groups::of(program);
        let rows = Adjacency::new(program.len(), |rows| {
            for variable in 0..program.len() {
                let others = program
                    .occurrences
                    .row(variable)
                    .filter(|own| !groups.has(program, own.0 as usize));
                others.for_each(|(row, own)| rows.push(variable, row, own));
            }
        });
        let mut integers = vec![NONE; program.len()];
        for (number, digits) in (0..).zip(&program.integers) {
            if digits.clone().all(|digit| groups.of[digit] == NONE) {
                integers[digits.clone()].fill(number);
            }
        }
        let (mut numbers, mut count) = (vec![NONE; program.rows.len()], 0);
        let mut column =
            |at: usize| match rows.neighbours(at).first().filter(|_| groups.of[at] != NONE) {
                Some(&row) if numbers[row as usize] == NONE => {
                    (numbers[row as usize], count) = (count, count + 1);
                    count - 1
                }
                row => row.map_or(NONE, |&row| numbers[row as usize]),
            };
        let columns = (0..program.len()).map(&mut column).collect_vec();
        let mut by_column = Vec::new();
        if groups.rows.len() * count as usize <= 4 * program.len() && count > 1 {
            by_column = vec![vec![NONE; count as usize]; groups.rows.len()];
            for at in (0..program.len()).filter(|&at| columns[at] != NONE) {
                by_column[groups.of[at] as usize][columns[at] as usize] = at as u32;
            }
        }
        Self { program, groups, rows, integers, columns, by_column }
    }

    /// Leaves in `flips` a random move, or nothing.
    #[inline(always)]
    pub fn propose(&self, state: &Assignment, flips: &mut Vec<u32>, random: &mut seed::Random) {
        flips.clear();
        let coins: u32 = random.random();
        if coins & 1 == 0 && !self.by_column.is_empty() {
            return self.exchange(state, flips, random);
        }
        // Where few variables are on, one that is drawn from all would hardly ever be among them.
        let first = match state.on.choose(random).filter(|_| coins & 6 == 0) {
            Some(&on) => on,
            None => random.random_range(0..state.bits.len() as u32),
        };
        self.change(first, state, flips, random);
        let Some(&flipped) = flips.last().filter(|_| coins & 8 == 0) else { return };
        let span = self.rows.span(flipped as usize);
        if span.is_empty() {
            return;
        }
        let entry = random.random_range(span);
        let (members, rise) =
            (&self.program.members, self.rows.values()[entry] * state.direction(flipped));
        let span = members.span(self.rows.indices()[entry] as usize);
        for _ in 0..TRIES {
            let entry = random.random_range(span.clone());
            let second = members.indices()[entry];
            if (members.values()[entry] * state.direction(second) > 0) != (rise > 0)
                && !self.are_one(first, second)
            {
                return self.change(second, state, flips, random);
            }
        }
    }

    /// Whether two variables are one, or belong to one group or integer.
    #[inline(always)]
    fn are_one(&self, a: u32, b: u32) -> bool {
        let share =
            |owners: &[u32]| owners[a as usize] != NONE && owners[a as usize] == owners[b as usize];
        a == b || share(&self.groups.of) || share(&self.integers)
    }

    /// Flips a variable, with the other flips that its group or its integer needs.
    #[inline(always)]
    fn change(
        &self,
        variable: u32,
        state: &Assignment,
        flips: &mut Vec<u32>,
        random: &mut seed::Random,
    ) {
        let (group, integer) =
            (self.groups.of[variable as usize], self.integers[variable as usize]);
        if group != NONE {
            let (old, members) = (
                state.chosen[group as usize],
                self.program.members.neighbours(self.groups.rows[group as usize]),
            );
            let new = if variable == old {
                members[random.random_range(0..members.len())]
            } else {
                variable
            };
            flips.extend([old, new].into_iter().filter(|_| old != new));
        } else if integer != NONE {
            // A step of the digit's size, or half of the time of 1, in the direction of its flip.
            let digits = &self.program.integers[integer as usize];
            let from = if random.random() { digits.start } else { variable as usize };
            let ending = state.bits[variable as usize];
            if let Some(last) = (from..digits.end).find(|&digit| state.bits[digit] == ending) {
                flips.extend(from as u32..=last as u32);
            }
        } else {
            flips.push(variable);
        }
    }

    /// Two groups trade their columns, which keeps a permutation.
    #[inline(always)]
    fn exchange(&self, state: &Assignment, flips: &mut Vec<u32>, random: &mut seed::Random) {
        let [g, h] = [(); 2].map(|()| random.random_range(0..state.chosen.len()));
        let (a, b) = (state.chosen[g], state.chosen[h]);
        let partner = |group: usize, of: u32| {
            self.by_column[group]
                .get(self.columns[of as usize] as usize)
                .filter(|&&own| own != NONE)
        };
        if let (Some(&c), Some(&d)) = (partner(g, b), partner(h, a))
            && self.columns[a as usize] != self.columns[b as usize]
        {
            flips.extend([a, b, c, d]);
        }
    }
}
