//! A program by what moves as one: a bit, an integer, or the choice of a one-hot group.

use crate::anneal::program::Program;
use crate::anneal::solvers::groups::{Groups, NONE, count_bounds};
use crate::machine::Adjacency;
use itertools::Itertools;
use std::ops::Range;

/// A bit or an integer. It has the number of its lowest digit, and the other digits' stay empty.
#[derive(Clone, Copy, Default)]
pub(in super::super) struct Column {
    pub digits: u32,
    pub group: Option<u32>,
    pub least: i64,
    pub most: i64,
    /// Its own part of the objective is `linear·x + square·x²`.
    pub linear: f64,
    pub square: f64,
}

#[derive(Clone)]
pub(in super::super) struct Columns {
    pub all: Vec<Column>,
    /// Those that can move.
    pub movable: Vec<u32>,
    /// The members of some one-hot rows that do not overlap. Moves keep these rows, and integers'
    /// bounds, so the lists below leave them out.
    pub groups: Vec<Vec<u32>>,
    /// Each column's rows, and each row's columns, with the coefficients.
    pub entries: Adjacency<i64>,
    pub members: Adjacency<i64>,
    /// Each column's partners in the objective, apart from those of its own group.
    pub pairs: Adjacency<f64>,
    pub has_soft_rows: bool,
}

impl Columns {
    pub fn of(program: &Program) -> Self {
        let bit = |&linear| Column { digits: 1, most: 1, linear, ..Column::default() };
        let mut all = program.linear.iter().map(bit).collect_vec();
        for digits in &program.integers {
            if let Some(column) = integer(program, digits) {
                all[digits.clone()].fill(Column::default());
                all[digits.start] = column;
            }
        }
        let mut is_kept = vec![false; program.rows.len()];
        for (number, row) in program.rows.iter().enumerate().filter(|(_, row)| row.is_hard()) {
            let members = program.members.row(number).filter(|own| all[own.0 as usize].digits > 0);
            if let Ok((at, size @ 1..)) = members.exactly_one() {
                let column = &mut all[at as usize];
                let least = column.least.max(-(-row.lower).div_euclid(size));
                let most = column.most.min(row.upper.div_euclid(size));
                if column.digits > 1 && least <= most {
                    (column.least, column.most, is_kept[number]) = (least, most, true);
                }
            }
        }
        let mut groups = Vec::new();
        for row in disjoint_one_hots(program) {
            let members = program.members.neighbours(row);
            members.iter().for_each(|&at| all[at as usize].group = Some(groups.len() as u32));
            groups.push(members.to_vec());
            is_kept[row] = true;
        }
        let present = || (0..all.len()).filter(|&at| all[at].digits > 0);
        let for_each_entry = |each: &mut dyn FnMut(usize, u32, i64)| {
            for at in present() {
                let rows = program.occurrences.row(at);
                let rows = rows.filter(|&(row, own)| own != 0 && !is_kept[row as usize]);
                rows.for_each(|(row, own)| each(at, row, own));
            }
        };
        let entries = Adjacency::new(all.len(), |entries| {
            for_each_entry(&mut |at, row, own| entries.push(at, row, own))
        });
        let members = Adjacency::new(program.rows.len(), |members| {
            for_each_entry(&mut |at, row, own| members.push(row as usize, at as u32, own))
        });
        let pairs = Adjacency::new(all.len(), |pairs| {
            for at in present() {
                for (other, weight) in program.pairs.row(at) {
                    let Column { digits, group, .. } = all[other as usize];
                    if digits > 0 && (group.is_none() || group != all[at].group) {
                        pairs.push(at, other, weight);
                    }
                }
            }
        });
        let movable = present().filter(|&at| all[at].least < all[at].most).map(|at| at as u32);
        let (movable, has_soft_rows) =
            (movable.collect(), program.rows.iter().any(|row| !row.is_hard()));
        Self { all, movable, groups, entries, members, pairs, has_soft_rows }
    }

    /// The same, where only some columns move. Each group's choice must be one of them.
    pub fn restricted(&self, is_free: &[bool]) -> Self {
        let free =
            |all: &Vec<u32>| all.iter().copied().filter(|&at| is_free[at as usize]).collect_vec();
        let members = Adjacency::new(self.members.row_count(), |members| {
            for row in 0..self.members.row_count() {
                let kept = self.members.row(row).filter(|own| is_free[own.0 as usize]);
                kept.for_each(|(at, own)| members.push(row, at, own));
            }
        });
        let (movable, groups) = (free(&self.movable), self.groups.iter().map(free).collect());
        Self { movable, groups, members, ..self.clone() }
    }
}

/// The column of some digits, unless a row or a term takes them as something else than one number.
fn integer(program: &Program, digits: &Range<usize>) -> Option<Column> {
    let first = digits.start;
    let inner = program.pairs.row(first).find(|pair| pair.0 as usize == first + 1);
    let square = inner.map_or(0.0, |pair| pair.1 / 4.0);
    let linear = program.linear[first] - square;
    let is_near = |a: f64, b: f64, size: f64| (a - b).abs() <= 1e-9 * size.abs();
    let is_inner = |pair: &(u32, f64)| digits.contains(&(pair.0 as usize));
    let outer = |at| program.pairs.row(at).filter(move |pair| !is_inner(pair));
    let is_digit = |at: usize| {
        let worth = (1u64 << (at - first)) as f64;
        let rows = program.occurrences.row(first);
        let scaled = rows.map(|(row, own)| (row, i128::from(own) << (at - first)));
        let size = (linear.abs() + square.abs() * worth) * worth;
        let inner = program.pairs.row(at).filter(is_inner).collect_vec();
        program.occurrences.row(at).map(|(row, own)| (row, i128::from(own))).eq(scaled)
            && is_near(program.linear[at], (linear + square * worth) * worth, size)
            && inner.len() == if square == 0.0 { 0 } else { digits.len() - 1 }
            && inner.iter().all(|&(other, weight)| {
                let product = worth * (1u64 << (other as usize - first)) as f64;
                is_near(weight, 2.0 * square * product, weight)
            })
            && outer(at).count() == outer(first).count()
            && outer(at)
                .zip(outer(first))
                .all(|(a, b)| a.0 == b.0 && is_near(a.1, worth * b.1, a.1))
    };
    (digits.len() < 62 && digits.clone().all(is_digit)).then(|| {
        let (digits, most) = (digits.len() as u32, (1 << digits.len()) - 1);
        Column { digits, group: None, least: 0, most, linear, square }
    })
}

/// One-hot rows that do not overlap. None, if they would leave out many members of the others, as
/// in set partitioning: a group's choice could then not give way to a column outside it.
fn disjoint_one_hots(program: &Program) -> Vec<usize> {
    let is_one_hot =
        |&row: &usize| program.rows[row].is_hard() && count_bounds(program, row) == Some([1, 1]);
    let one_hots = (0..program.rows.len()).filter(is_one_hot);
    let members =
        one_hots.flat_map(|row| program.members.neighbours(row)).sorted_unstable().dedup();
    let Groups { rows, of } = Groups::of(program);
    let taken = of.iter().filter(|&&group| group != NONE).count();
    if 4 * taken >= 3 * members.count() { rows } else { Vec::new() }
}
