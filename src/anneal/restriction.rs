//! Programs whose penalties are made hard, so that solvers can keep them. A feasible state of such a
//! restriction has the same objective in the program, but the best state may lie outside it.

use super::program::{Program, Row, RowCost};
use crate::machine::Adjacency;
use itertools::Itertools;

/// More conflicts than this are not made rows.
const MOST_CONFLICTS: usize = 2_000_000;

impl Program {
    /// The same program with its squared penalties as hard rows, if it has any.
    pub(super) fn hardened(&self) -> Option<Self> {
        let is_penalty = |row: &Row| matches!(row.cost, RowCost::Squared(weight) if weight > 0.0);
        let harden =
            |&row: &Row| if is_penalty(&row) { Row { cost: RowCost::Hard, ..row } } else { row };
        self.rows.iter().any(is_penalty).then(|| Self {
            rows: self.rows.iter().map(harden).collect(),
            is_exact: false,
            ..self.clone()
        })
    }

    /// The same program with a hard row `x + y ≤ 1` for each pair, if it has rows and every pair
    /// costs more than any one variable can gain.
    pub(super) fn without_conflicts(&self) -> Option<Self> {
        let (weights, gain) =
            (self.pairs.values(), self.linear.iter().fold(0.0, |top: f64, own| top.max(own.abs())));
        let is_fit = !self.rows.is_empty() && (1..=2 * MOST_CONFLICTS).contains(&weights.len());
        if !is_fit || weights.iter().any(|&weight| weight <= gain) {
            return None;
        }
        let of_variable = |a: u32| {
            self.pairs.neighbours(a as usize).iter().filter(move |&&b| a < b).map(move |&b| [a, b])
        };
        let conflicts = (0..self.len() as u32).flat_map(of_variable).collect_vec();
        let conflict = Row { lower: 0, upper: 1, cost: RowCost::Hard };
        let rows = [self.rows.clone(), vec![conflict; conflicts.len()]].concat();
        let members = Adjacency::new(rows.len(), |members| {
            for row in 0..self.rows.len() {
                self.members.row(row).for_each(|(at, own)| members.push(row, at, own));
            }
            for (row, pair) in (self.rows.len()..).zip(&conflicts) {
                pair.iter().for_each(|&at| members.push(row, at, 1));
            }
        });
        let (pairs, occurrences) =
            (Adjacency::new(self.len(), |_| {}).into(), members.transposed(self.len()));
        Some(Self { pairs, rows, members, occurrences, is_exact: false, ..self.clone() })
    }
}
