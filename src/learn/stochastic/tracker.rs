//! A learning curve for any machine: how well a few rows' visible units follow from the others.

use crate::chains::{Betas, Chains, Rule};
use crate::learn::data::Data;
use crate::machine::Graph;
use crate::{Result, States, UNKNOWN, exact, seed};
use itertools::Itertools;

const ROWS: usize = 128;
/// Looks are at least so many steps apart, and further as learning goes on.
const LEAST_GAP: usize = 20;

pub(super) struct Tracker {
    /// They share the weights that are learned.
    chains: Box<dyn Chains>,
    rows: States,
    pub curve: Vec<(usize, f64)>,
}

impl Tracker {
    pub fn new(graph: &Graph, origin: &dyn Chains, data: &Data) -> Result<Self> {
        let (random, visible) = (&mut seed::stream(0, 0), graph.visible());
        let picked = data.picked(ROWS, random).drawn(random)?;
        let rows = picked.rows().rows().map(|row| exact::widened(graph, &visible, row));
        Ok(Self {
            chains: origin.sibling(ROWS, 0).expect("device"),
            rows: States::from_rows(graph.units().len(), rows),
            curve: Vec::new(),
        })
    }

    /// Notes minus the log chance of each row's known cells, each given the other units, if it is time.
    pub fn follow(&mut self, graph: &Graph, step: usize) {
        if self.curve.last().is_some_and(|&(last, _)| step < last + LEAST_GAP.max(last / 5)) {
            return;
        }
        self.chains.clamp(&self.rows);
        self.chains.sweep(Rule::HeatBath, Betas::unit(2));
        self.chains.set_states(&self.rows);
        let mut loss = 0.0;
        for (row, chances) in self
            .rows
            .rows()
            .zip(self.chains.conditionals().expect("device").chunks(graph.slot_count()))
        {
            let known = row.iter().enumerate().filter(|(_, cell)| **cell != UNKNOWN);
            let chances = known.map(|(unit, &cell)| match graph.active(unit, cell) {
                (slot, 1.0) => f64::from(chances[slot]).max(1e-9),
                (slot, _) => f64::from(1.0 - chances[slot]).max(1e-9),
            });
            // So many chances make one log.
            loss -= chances
                .chunks(30)
                .into_iter()
                .map(|chances| chances.product::<f64>().ln())
                .sum::<f64>();
        }
        self.curve.push((step, loss / self.rows.len() as f64));
    }
}
