//! Bound propagation: the variables that the hard rows leave only one value.

use super::program::Program;
use crate::UNKNOWN;

/// Each variable's forced value, or [`UNKNOWN`]. An integer's digits are left free, so that it stays
/// whole. Where the rows contradict each other, one of them ends broken.
pub(super) fn forced(program: &Program) -> Vec<u8> {
    let (mut values, mut is_digit) = (vec![UNKNOWN; program.len()], vec![false; program.len()]);
    program.integers.iter().for_each(|digits| is_digit[digits.clone()].fill(true));
    let mut reaches: Vec<_> = (0..program.rows.len()).map(|row| program.reach(row)).collect();
    let largest = |row| program.members.row(row).map(|(_, own)| own.abs()).max().unwrap_or(0);
    let largest: Vec<i64> = (0..program.rows.len()).map(largest).collect();
    let (mut pending, mut is_pending): (Vec<usize>, _) =
        ((0..reaches.len()).collect(), vec![true; reaches.len()]);
    while let Some(number) = pending.pop() {
        let row = program.rows[number];
        // How far the least sum may still rise, and the greatest fall.
        let room = |[least, most]: [i64; 2]| [row.upper - least, most - row.lower];
        is_pending[number] = false;
        if !row.is_hard() || room(reaches[number]).iter().all(|&room| room >= largest[number]) {
            continue;
        }
        for (variable, own) in program.members.row(number).map(|(at, own)| (at as usize, own)) {
            let [rise, fall] = room(reaches[number]);
            if values[variable] != UNKNOWN || is_digit[variable] || own.abs() <= rise.min(fall) {
                continue;
            }
            let is_on = (own.abs() > rise) != (own > 0);
            values[variable] = is_on.into();
            for (other, own) in
                program.occurrences.row(variable).map(|(at, own)| (at as usize, own))
            {
                reaches[other][usize::from((own > 0) != is_on)] += if is_on { own } else { -own };
                if !std::mem::replace(&mut is_pending[other], true) {
                    pending.push(other);
                }
            }
        }
    }
    values
}
