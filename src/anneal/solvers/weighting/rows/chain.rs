//! Ejection chains (Glover 1996): a first move, then the best answers to what it did to the rows.
//!
//! Each row that a move breaks is mended by another, even at a loss, and each that it loosens is
//! filled if that gains. So one rule swaps two jobs between machines, closes a depot and moves its
//! customers, or carries a change of stock through a row of equalities.

use super::super::turns::Leg;
use super::columns::Columns;
use super::point::{Change, Move, Point};
use crate::seed::Random;
use rand::RngExt;

/// An answer is the best of about so many moves.
const SAMPLE: usize = 256;
/// A chain ends after so much work, so that the search can stop soon.
const MAX_WORK: usize = 1_000_000;

/// How a change is made one number.
#[derive(Clone, Copy)]
pub(super) struct Prices {
    pub penalty: f64,
    pub objective: f64,
    /// An objective below this is no better.
    pub goal: f64,
}

/// The best move so far. Equal ones have equal chances.
pub(super) struct Best {
    cost: f64,
    ties: u32,
    step: Option<Move>,
}

impl Best {
    pub const NONE: Self = Self { cost: f64::INFINITY, ties: 0, step: None };

    #[inline(always)]
    pub fn offer(&mut self, cost: f64, step: Move, random: &mut Random) {
        if cost <= self.cost {
            self.ties = if cost < self.cost { 1 } else { self.ties + 1 };
            if self.ties == 1 || random.random_range(0..self.ties) == 0 {
                (self.cost, self.step) = (cost, Some(step));
            }
        }
    }

    pub fn step(&self) -> Option<Move> {
        self.step
    }
}

pub(super) struct Chain {
    pub point: Point,
    pub prices: Prices,
    /// What each column costs beside its objective.
    pub tolls: Vec<f64>,
    /// The moves that undo it.
    undoing: Vec<Move>,
    /// The number of this chain, and for each column, of the last that moved it.
    number: u64,
    moved_in: Vec<u64>,
    /// The rows that the last move touched, with their sums before it; and whether each is listed.
    touched: Vec<(u32, i64)>,
    is_touched: Vec<bool>,
    /// Rows that wait for an answer: those that got worse, and those that have new room in a
    /// direction.
    worsened: Vec<u32>,
    loosened: Vec<(u32, i64)>,
}

impl Chain {
    pub fn new(point: Point, prices: Prices) -> Self {
        let (moved_in, is_touched) = (vec![0; point.bits.len()], vec![false; point.lines.len()]);
        let (undoing, touched, worsened, loosened) = Default::default();
        Self {
            tolls: vec![0.0; point.bits.len()],
            point,
            prices,
            undoing,
            number: 1,
            moved_in,
            touched,
            is_touched,
            worsened,
            loosened,
        }
    }

    #[inline(always)]
    fn cost(&self, change: Change) -> f64 {
        let floor = self.prices.goal - self.point.objective;
        let excess = if change.objective > floor { change.objective } else { floor };
        self.prices.penalty * change.penalty + self.prices.objective * (excess - floor.max(0.0))
    }

    /// Builds a chain with up to `losses` moves at a loss after the first, and keeps its cheapest
    /// beginning if that costs less than `limit`. Gives that cost.
    pub fn run(
        &mut self,
        columns: &Columns,
        first: Move,
        mut losses: usize,
        limit: f64,
        leg: &mut Leg,
    ) -> f64 {
        let (mut next, mut total, mut best) = (Some(first), 0.0, (f64::INFINITY, 0));
        while let Some(step) = next.take() {
            total += self.extend(columns, step, leg);
            leg.record.consider(&self.point.bits, self.point.broken.len(), self.point.objective);
            if total < best.0 {
                best = (total, self.undoing.len());
            }
            while next.is_none() && self.point.work < MAX_WORK {
                if let Some(row) = self.worsened.pop() {
                    let answer = self.mending(columns, row, leg.random);
                    if answer.step.is_some() && (answer.cost < 0.0 || losses > 0) {
                        losses -= usize::from(answer.cost >= 0.0);
                        self.worsened.push(row);
                        next = answer.step;
                    } else if answer.step.is_some() {
                        break;
                    }
                } else if let Some((row, direction)) = self.loosened.pop() {
                    let answer = self.answer(columns, row, direction, 0, leg.random);
                    if answer.cost < 0.0 {
                        self.loosened.push((row, direction));
                        next = answer.step;
                    }
                } else {
                    break;
                }
            }
        }
        let kept = if best.0 < limit { best.1 } else { 0 };
        for step in self.undoing.drain(..).skip(kept).rev() {
            self.point.apply(columns, step, leg.record, |_, _| {});
        }
        self.worsened.clear();
        self.loosened.clear();
        self.number += 1;
        best.0
    }

    /// Makes a move, lists the rows that call for an answer, and gives its cost.
    fn extend(&mut self, columns: &Columns, step: Move, leg: &mut Leg) -> f64 {
        let before = self.point.objective;
        let (change, undoing) = self.point.apply(columns, step, leg.record, |row, sum| {
            if !std::mem::replace(&mut self.is_touched[row as usize], true) {
                self.touched.push((row, sum));
            }
        });
        self.undoing.push(undoing);
        self.moved_in[step.column as usize] = self.number;
        let (Prices { penalty, objective, goal }, after) = (self.prices, self.point.objective);
        let wants_gains = objective > 0.0 && after > goal;
        self.point.work += 30 + 5 * self.touched.len();
        for (row, old) in self.touched.drain(..) {
            self.is_touched[row as usize] = false;
            let line = &self.point.lines[row as usize];
            let back = (old - line.sum).signum();
            let room = |sum| if back > 0 { line.row.upper - sum } else { sum - line.row.lower };
            if line.distance() > line.row.distance(old)
                || (line.distance() > 0 && room(old) < 0 && room(line.sum) > 0)
            {
                self.worsened.push(row);
            } else if wants_gains && back != 0 && room(old) < line.reach && room(line.sum) > 0 {
                self.loosened.push((row, back));
            }
        }
        let fallen =
            if undoing.column == step.column { 0.0 } else { self.tolls[undoing.column as usize] };
        let toll = self.tolls[step.column as usize] * step.by as f64 - fallen;
        toll + penalty * change.penalty + objective * (after.max(goal) - before.max(goal))
    }

    /// The best move that takes a row toward its bounds, if it is outside them.
    pub fn mending(&mut self, columns: &Columns, row: u32, random: &mut Random) -> Best {
        let line = &self.point.lines[row as usize];
        match line.distance() {
            0 => Best::NONE,
            distance => {
                self.answer(columns, row, (line.row.lower - line.sum).signum(), distance, random)
            }
        }
    }

    /// The best move of a row's members that takes its sum in a direction. Unless the row is at a
    /// `distance` from its bounds, only moves that may lower the objective are tried.
    fn answer(
        &mut self,
        columns: &Columns,
        row: u32,
        direction: i64,
        distance: i64,
        random: &mut Random,
    ) -> Best {
        let span = columns.members.span(row as usize);
        let (members, sizes) =
            (&columns.members.indices()[span.clone()], &columns.members.values()[span]);
        let tries_all = distance > 0 || columns.has_soft_rows;
        let start = if members.len() > 16 { random.random_range(0..members.len()) } else { 0 };
        let (mut best, mut tried) = (Best::NONE, 0);
        // A group's choice is taken out of the sums once for all the members that might replace it.
        let mut lifted: Option<(u32, Change)> = None;
        self.point.work += 20;
        for place in (start..members.len()).chain(0..start) {
            let (column, way) = (members[place], direction * sizes[place].signum());
            self.point.work += 2;
            if self.point.room(columns, column, way) == 0 {
                continue;
            }
            let rival = self.point.rival(columns, column);
            if self.moved_in[rival.unwrap_or(column) as usize] == self.number {
                continue;
            }
            if let Some((old, _)) = lifted.take_if(|own| Some(own.0) != rival) {
                self.point.pretend(columns, old, 1);
            }
            if let Some(rival) = rival {
                let group = columns.all[column as usize].group.unwrap_or_default() as usize;
                let others = if way > 0 { &members[place..=place] } else { &columns.groups[group] };
                self.point.work += 2 * others.len();
                for &column in others.iter().filter(|&&own| own != rival) {
                    let step = Move { column, by: 1 };
                    if tries_all || self.point.terms_of(columns, step) < 0.0 {
                        let (_, fall) = *lifted.get_or_insert_with(|| {
                            let fall = self.point.probe(columns, rival, -1);
                            self.point.pretend(columns, rival, -1);
                            (rival, fall)
                        });
                        let change = fall + self.point.probe(columns, column, 1);
                        let toll = self.tolls[column as usize] - self.tolls[rival as usize];
                        best.offer(self.cost(change) + toll, step, random);
                        tried += 1;
                    }
                }
            } else if tries_all || self.point.terms(columns, column, way) < 0.0 {
                let enough = || (distance + sizes[place].abs() - 1) / sizes[place].abs();
                let (cost, step) = self.jump(columns, column, way, enough);
                best.offer(cost, step, random);
                tried += 1;
            }
            if tried >= SAMPLE {
                break;
            }
        }
        if let Some((old, _)) = lifted {
            self.point.pretend(columns, old, 1);
        }
        best
    }

    /// The best change of a free column in a direction (Luteberget and Sartor's jump value, 2023).
    /// If none gains, the one that is `enough`.
    #[inline(always)]
    pub fn jump(
        &mut self,
        columns: &Columns,
        column: u32,
        way: i64,
        enough: impl Fn() -> i64,
    ) -> (f64, Move) {
        let room = self.point.room(columns, column, way);
        let mut cost = |length: i64| {
            let change = self.point.probe(columns, column, way * length);
            self.cost(change) + self.tolls[column as usize] * (way * length) as f64
        };
        let (mut length, mut least) = (1, cost(1));
        if room > 1 && least < 0.0 {
            // The cost is convex unless the objective is not. Strides double, and then halve.
            let mut stride = 1;
            while length + stride <= room
                && let further = cost(length + stride)
                && further < least
            {
                (length, least, stride) = (length + stride, further, 2 * stride);
            }
            while stride > 1 {
                stride /= 2;
                for other in [length - stride, length + stride] {
                    if (1..=room).contains(&other)
                        && let own = cost(other)
                        && own < least
                    {
                        (length, least) = (other, own);
                        break;
                    }
                }
            }
        } else if room > 1 && enough() > 1 {
            length = enough().min(room);
            least = cost(length);
        }
        (least, Move { column, by: way * length })
    }
}
