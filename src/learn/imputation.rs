//! Multiple imputation: copies of each row, whose missing and hidden units are drawn from a machine
//! given the rest.

use super::Data;
use crate::chains::{self, Setup};
use crate::equilibrium::clamped::{ClampedChains, Start};
use crate::machine::Graph;
use crate::table::Cells;
use crate::{Machine, Result, States, UNKNOWN, exact, seed};
use std::ops::Range;

const PAGE: usize = 2048;
/// The most copies of one row, however much it counts.
const MOST_COPIES: f64 = 2000.0;
const SWEEPS: usize = 20;

/// How many copies rows with free units get.
#[derive(Clone, Copy)]
pub(super) struct Copies {
    /// The most for each count of a row.
    pub per_row: usize,
    /// About the most for all rows together, though each gets two.
    pub total: usize,
}

#[derive(Clone)]
pub(super) struct Imputation {
    /// States of all units: first the rows that had no free unit, and then copies of the others.
    pub rows: States,
    pub weights: Vec<f64>,
    /// The copies of each row that had free units.
    pub groups: Vec<Range<usize>>,
    /// What is known in each copy.
    clamps: States,
    pub seed: u64,
}

impl Imputation {
    /// The free units are unknown until [`draw`](Self::draw).
    pub fn new(graph: &Graph, data: &Data, copies: Copies, seed: u64) -> Self {
        let (visible, units) = (graph.visible(), graph.units().len());
        let (mut rows, mut clamps) = (States::filled(0, units, 0), States::filled(0, units, 0));
        let (mut weights, mut open, mut groups) = (Vec::new(), Vec::new(), Vec::new());
        let (mut cells, mut random) = (vec![0; visible.len()], seed::stream(seed, 0));
        let grey = data.table.cells() == Cells::Grey;
        for (row, weight) in if grey { data.members.clone() } else { data.merged().members } {
            data.table.draw_row(row, &mut random, &mut cells);
            match exact::full_row(graph, &visible, &cells) {
                row if row.contains(&UNKNOWN) => open.push((row, weight)),
                row => {
                    rows.push(&row);
                    weights.push(weight);
                }
            }
        }
        let scale = if data.table.is_distribution() { copies.total as f64 } else { 1.0 };
        let counts: f64 = open.iter().map(|(_, weight)| (scale * weight).ceil()).sum();
        let each = (copies.total as f64 / counts).min(copies.per_row as f64);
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

    /// One copy of each of some rows of the visible units, in their order and each of weight 1.
    pub fn in_order<'a>(graph: &Graph, rows: impl Iterator<Item = &'a [u8]>, seed: u64) -> Self {
        let (visible, units) = (graph.visible(), graph.units().len());
        let rows = States::from_rows(units, rows.map(|row| exact::full_row(graph, &visible, row)));
        let open = if rows.cells().contains(&UNKNOWN) { rows.len() } else { 0 };
        let groups = (0..open).map(|row| row..row + 1).collect();
        Self { weights: vec![1.0; rows.len()], groups, clamps: part(&rows, 0..open), rows, seed }
    }

    /// Draws the free units, from where they were and with the random numbers of its seed.
    pub fn draw(&mut self, machine: &Machine) -> Result<()> {
        if self.clamps.is_empty() {
            return Ok(());
        }
        let (count, setup) = (self.clamps.len(), Setup { seed: self.seed, ..Setup::default() });
        let mut chains = ClampedChains::new(chains::start(machine, PAGE.min(count), &setup)?);
        let first = self.rows.len() - count;
        for page in chains.pages(count) {
            let rows = first + page.start..first + page.end;
            let last = part(&self.rows, rows.clone());
            let drawn = chains.draw(&part(&self.clamps, page), Start::From(&last), SWEEPS)?;
            rows.zip(drawn.rows())
                .for_each(|(row, state)| self.rows.row_mut(row).copy_from_slice(state));
        }
        Ok(())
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
        mut visit: impl FnMut(Range<usize>, &[f32]) -> Result<()>,
    ) -> Result<()> {
        let count = self.rows.len();
        let mut pager =
            ClampedChains::new(chains::start(machine, PAGE.min(count), &Setup::default())?);
        for page in pager.pages(count) {
            pager.chains.set_states(&part(&self.rows, page.clone()));
            visit(page, &pager.chains.conditionals()?)?;
        }
        Ok(())
    }
}

fn part(states: &States, rows: Range<usize>) -> States {
    States::from_rows(states.width(), rows.map(|row| states.row(row)))
}
