//! A state of a program's columns, with its rows' sums and weights.

use super::super::set::Set;
use super::super::turns::Record;
use super::columns::Columns;
use crate::anneal::program::{Program, Row};
use std::ops::Add;

/// A change of a column. A member of a group only rises, and the group's choice falls with that.
#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub column: u32,
    pub by: i64,
}

/// What a move adds to the hard rows' weighted distances, and to the objective.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Change {
    pub penalty: f64,
    pub objective: f64,
}

impl Add for Change {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { penalty: self.penalty + other.penalty, objective: self.objective + other.objective }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Line {
    pub row: Row,
    pub sum: i64,
    /// A hard row's penalty for each unit of distance.
    pub weight: f64,
    /// The most that one move changes the sum by.
    pub reach: i64,
}

impl Line {
    #[inline(always)]
    pub fn distance(&self) -> i64 {
        self.row.distance(self.sum)
    }

    #[inline(always)]
    fn count(&self, shift: i64, change: &mut Change) {
        if self.row.is_hard() {
            change.penalty +=
                self.weight * (self.row.distance(self.sum + shift) - self.distance()) as f64;
        } else {
            change.objective += self.row.soft_cost(self.sum + shift) - self.row.soft_cost(self.sum);
        }
    }
}

pub(super) struct Point {
    pub bits: Vec<u8>,
    pub values: Vec<i64>,
    /// Each group's member that is on.
    pub choices: Vec<u32>,
    pub lines: Vec<Line>,
    /// Each column's linear weight, with its partners' values.
    fields: Vec<f64>,
    /// The hard rows that are broken.
    pub broken: Set,
    pub objective: f64,
    /// Done since it was last taken.
    pub work: usize,
}

impl Point {
    /// `bits` must keep the groups and the integers' bounds.
    pub fn new(program: &Program, columns: &Columns, bits: Vec<u8>) -> Self {
        let values: Vec<i64> = (columns.all.iter().enumerate())
            .map(|(at, column)| &bits[at..at + column.digits as usize])
            .map(|digits| digits.iter().rev().fold(0, |value, &bit| 2 * value + i64::from(bit)))
            .collect();
        let is_on = |&&member: &&u32| bits[member as usize] == 1;
        let choices = columns.groups.iter().filter_map(|group| group.iter().find(is_on)).copied();
        let field = |at: usize| {
            let terms =
                columns.pairs.row(at).map(|(other, own)| own * values[other as usize] as f64);
            columns.all[at].linear + terms.sum::<f64>()
        };
        let (mut lines, mut broken) = (Vec::new(), Set::new(program.rows.len()));
        for (number, (&row, sum)) in program.rows.iter().zip(program.sums(&bits)).enumerate() {
            let members = columns.members.row(number);
            let reach = members.map(|(at, own)| own.abs() * columns.all[at as usize].most).max();
            lines.push(Line { row, sum, weight: 0.0, reach: reach.unwrap_or(0) });
            broken.put(number as u32, row.is_hard() && row.distance(sum) > 0);
        }
        let (choices, fields) = (choices.collect(), (0..bits.len()).map(field).collect());
        let (objective, work) = (program.evaluate(&bits).0, 10 * program.size());
        Self { bits, values, choices, lines, fields, broken, objective, work }
    }

    /// The column that falls when this one rises.
    #[inline(always)]
    pub fn rival(&self, columns: &Columns, column: u32) -> Option<u32> {
        columns.all[column as usize].group.map(|group| self.choices[group as usize])
    }

    /// How far a column can go in a direction, which is 1 or −1.
    #[inline(always)]
    pub fn room(&self, columns: &Columns, column: u32, direction: i64) -> i64 {
        let (own, value) = (&columns.all[column as usize], self.values[column as usize]);
        if direction > 0 { own.most - value } else { value - own.least }
    }

    /// What a change of one column alone adds to the linear and quadratic terms.
    #[inline(always)]
    pub fn terms(&self, columns: &Columns, column: u32, by: i64) -> f64 {
        let (at, by) = (column as usize, by as f64);
        by * (self.fields[at] + columns.all[at].square * (2.0 * self.values[at] as f64 + by))
    }

    /// What a move adds to them.
    #[inline(always)]
    pub fn terms_of(&self, columns: &Columns, Move { column, by }: Move) -> f64 {
        match self.rival(columns, column) {
            Some(rival) => self.fields[column as usize] - self.fields[rival as usize],
            None => self.terms(columns, column, by),
        }
    }

    /// The effect of a change of one column alone.
    #[inline(always)]
    pub fn probe(&mut self, columns: &Columns, column: u32, by: i64) -> Change {
        let mut change = Change { penalty: 0.0, objective: self.terms(columns, column, by) };
        let entries = columns.entries.row(column as usize);
        self.work += 8 + 2 * entries.len();
        entries.for_each(|(row, own)| self.lines[row as usize].count(own * by, &mut change));
        change
    }

    /// The effect of a move.
    pub fn probe_move(&mut self, columns: &Columns, Move { column, by }: Move) -> Change {
        let Some(rival) = self.rival(columns, column) else {
            return self.probe(columns, column, by);
        };
        let fall = self.probe(columns, rival, -1);
        self.pretend(columns, rival, -1);
        let rise = self.probe(columns, column, 1);
        self.pretend(columns, rival, 1);
        fall + rise
    }

    /// Changes the sums alone, as a column's change would. The caller takes it back.
    #[inline(always)]
    pub fn pretend(&mut self, columns: &Columns, column: u32, by: i64) {
        let entries = columns.entries.row(column as usize);
        self.work += 4 + entries.len();
        entries.for_each(|(row, own)| self.lines[row as usize].sum += own * by);
    }

    /// Makes a move, and gives its effect and the move that undoes it. `touched` hears of each row
    /// that changes, with its sum before.
    #[inline(always)]
    pub fn apply(
        &mut self,
        columns: &Columns,
        Move { column, by }: Move,
        record: &mut Record,
        mut touched: impl FnMut(u32, i64),
    ) -> (Change, Move) {
        let rival = self.rival(columns, column);
        let mut change = Change::default();
        for (column, by) in rival.map(|rival| (rival, -1)).into_iter().chain([(column, by)]) {
            let at = column as usize;
            change.objective += self.terms(columns, column, by);
            self.values[at] += by;
            for digit in 0..columns.all[at].digits {
                self.bits[at + digit as usize] = (self.values[at] >> digit) as u8 & 1;
                record.note_change(column + digit);
            }
            let (entries, pairs) = (columns.entries.row(at), columns.pairs.row(at));
            self.work += 20 + 5 * entries.len() + pairs.len();
            pairs.for_each(|(other, weight)| self.fields[other as usize] += weight * by as f64);
            for (row, own) in entries {
                let line = &mut self.lines[row as usize];
                touched(row, line.sum);
                line.count(own * by, &mut change);
                line.sum += own * by;
                self.broken.put(row, line.row.is_hard() && line.distance() > 0);
            }
        }
        if let Some(group) = columns.all[column as usize].group {
            self.choices[group as usize] = column;
        }
        self.objective += change.objective;
        (change, rival.map_or(Move { column, by: -by }, |column| Move { column, by: 1 }))
    }
}
