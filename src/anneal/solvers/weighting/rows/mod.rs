//! Local search for rows of any kind.

mod annealing;
mod breakout;
mod chain;
mod columns;
mod lagrangian;
mod point;

pub(super) use annealing::ChainAnnealing;
pub(super) use breakout::Breakout;
pub(super) use columns::Columns;

use super::set::draw;
use super::turns::Leg;
use crate::anneal::program::{Program, RowCost};
use crate::seed::Random;
use point::{Move, Point};
use rand::RngExt;

/// The incumbent if there is one and it is wanted. Otherwise every column is at its least, and every
/// group has a random choice.
fn start(program: &Program, columns: &Columns, from_incumbent: bool, leg: &mut Leg) -> Point {
    leg.record.note_restart();
    if let Some(best) = leg.incumbent.filter(|_| from_incumbent) {
        return Point::new(program, columns, best.state.clone());
    }
    let digits =
        columns.all.iter().flat_map(|own| (0..own.digits).map(|at| (own.least >> at) as u8 & 1));
    let mut bits: Vec<u8> = digits.collect();
    for choice in columns.groups.iter().filter_map(|group| draw(group, leg.random)) {
        bits[choice as usize] = 1;
    }
    Point::new(program, columns, bits)
}

/// About how much a step of each column changes the objective.
fn stakes(columns: &Columns, point: &Point) -> Vec<f64> {
    let stake = |at: usize| {
        let soft =
            columns.entries.row(at).map(|(row, own)| match point.lines[row as usize].row.cost {
                RowCost::Hard => 0.0,
                RowCost::Once(weight) => weight.abs(),
                RowCost::Linear(weight) => (weight * own as f64).abs(),
                RowCost::Squared(weight) => (weight * own as f64 * own as f64).abs(),
            });
        let pairs: f64 = columns.pairs.row(at).map(|pair| pair.1 * pair.1).sum();
        point.terms(columns, at as u32, 1).abs() + pairs.sqrt() + soft.sum::<f64>()
    };
    (0..columns.all.len()).map(stake).collect()
}

/// A move of a random column. An integer's has a random number of digits.
fn random_move(columns: &Columns, point: &Point, random: &mut Random) -> Option<Move> {
    let column = draw(&columns.movable, random)?;
    let own = &columns.all[column as usize];
    if let Some(group) = own.group {
        let is_on = |column: u32| point.bits[column as usize] == 1;
        let column =
            if is_on(column) { draw(&columns.groups[group as usize], random)? } else { column };
        return (!is_on(column)).then_some(Move { column, by: 1 });
    }
    if own.digits == 1 {
        return Some(Move { column, by: 1 - 2 * point.values[column as usize] });
    }
    let way = if random.random() { 1 } else { -1 };
    let way = if point.room(columns, column, way) > 0 { way } else { -way };
    let longest = 1i64 << random.random_range(0..=own.digits);
    let length = random.random_range(1..=longest).min(point.room(columns, column, way));
    Some(Move { column, by: way * length })
}
