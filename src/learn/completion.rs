//! Data with every unit known: missing and hidden units are drawn from a machine, given the rest.

use super::data::Data;
use crate::chains::{self, Betas, Rule, Setup};
use crate::machine::Graph;
use crate::table::Cells;
use crate::{Machine, States, UNKNOWN, exact, seed};
use std::ops::Range;

const PAGE: usize = 2048;
/// The most copies of one row, however much it counts.
const MOST_COPIES: f64 = 2000.0;
const SWEEPS: usize = 20;

#[derive(Clone)]
pub(super) struct Completion {
    /// States of all units: first the rows that had no free unit, and then copies of the others.
    pub rows: States,
    pub weights: Vec<f64>,
    /// The copies of each row that had free units.
    pub groups: Vec<Range<usize>>,
    /// What is known in each copy.
    clamps: States,
    seed: u64,
}

impl Completion {
    /// Each count of a row with free units gets up to `most` copies, within about `room` in all.
    /// They are unknown until [`draw`](Self::draw).
    pub fn new(graph: &Graph, data: &Data, (most, room): (usize, usize), seed: u64) -> Self {
        let (visible, units) = (graph.visible(), graph.units().len());
        let (mut rows, mut clamps) = (States::filled(0, units, 0), States::filled(0, units, 0));
        let (mut weights, mut open, mut groups) = (Vec::new(), Vec::new(), Vec::new());
        let (mut cells, mut random) = (vec![0; visible.len()], seed::stream(seed, 0));
        let grey = data.table.cells() == Cells::Grey;
        for (row, weight) in if grey { data.members.clone() } else { data.merged().members } {
            data.table.draw_row(row, &mut random, &mut cells);
            match exact::widened(graph, &visible, &cells) {
                row if row.contains(&UNKNOWN) => open.push((row, weight)),
                row => {
                    rows.push(&row);
                    weights.push(weight);
                }
            }
        }
        let scale = if data.table.is_distribution() { room as f64 } else { 1.0 };
        let counts: f64 = open.iter().map(|(_, weight)| (scale * weight).ceil()).sum();
        let each = (room as f64 / counts).min(most as f64);
        for (row, weight) in open {
            let copies = (each * (scale * weight).ceil()).clamp(2.0, MOST_COPIES) as usize;
            groups.push(rows.len()..rows.len() + copies);
            for _ in 0..copies {
                rows.push(&row);
                clamps.push(&row);
                weights.push(weight / copies as f64);
            }
        }
        Self { rows, weights, groups, clamps, seed }
    }

    /// Draws the free units, from where they were and with the same random numbers each time.
    pub fn draw(&mut self, machine: &Machine) {
        if self.clamps.is_empty() {
            return;
        }
        let (first, width) = (self.rows.len() - self.clamps.len(), self.rows.width());
        let setup = Setup { seed: self.seed, ..Setup::default() };
        let mut chains =
            chains::start(machine, PAGE.min(self.clamps.len()), &setup).expect("device");
        for start in (0..self.clamps.len()).step_by(PAGE) {
            let page = start..self.clamps.len().min(start + PAGE);
            chains.set_states(&States::from_rows(
                width,
                page.clone().map(|copy| self.rows.row(first + copy)),
            ));
            chains.clamp(&States::from_rows(width, page.clone().map(|copy| self.clamps.row(copy))));
            chains.sweep(Rule::HeatBath, Betas::unit(SWEEPS));
            for (copy, state) in
                page.clone().zip(chains.states(0..page.len()).expect("device").rows())
            {
                self.rows.row_mut(first + copy).copy_from_slice(state);
            }
        }
    }

    /// Whether the data gave a unit's state in a row.
    pub fn is_known(&self, row: usize, unit: usize) -> bool {
        let copy = (row + self.clamps.len()).checked_sub(self.rows.len());
        copy.is_none_or(|copy| self.clamps.row(copy)[unit] != UNKNOWN)
    }

    /// The share of the pairs of cells in a row that the data gave.
    pub fn known_share(&self) -> f64 {
        let first = self.rows.len() - self.clamps.len();
        let known = |row: &[u8]| {
            row.iter().filter(|&&cell| cell != UNKNOWN).count() as f64 / row.len() as f64
        };
        let lost = self
            .clamps
            .rows()
            .zip(&self.weights[first..])
            .map(|(row, weight)| weight * (1.0 - known(row).powi(2)));
        1.0 - lost.sum::<f64>() / self.weights.iter().sum::<f64>()
    }

    /// Visits pages of rows, each with its slots' chances of being 1 given the other units.
    pub fn for_each_page(
        &self,
        machine: &Machine,
        mut visit: impl FnMut(Range<usize>, &[f32]) -> crate::Result<()>,
    ) -> crate::Result<()> {
        let mut chains =
            chains::start(machine, PAGE.min(self.rows.len()), &Setup::default()).expect("device");
        for start in (0..self.rows.len()).step_by(PAGE) {
            let page = start..self.rows.len().min(start + PAGE);
            chains.set_states(&States::from_rows(
                self.rows.width(),
                page.clone().map(|row| self.rows.row(row)),
            ));
            visit(page, &chains.conditionals().expect("device"))?;
        }
        Ok(())
    }
}
