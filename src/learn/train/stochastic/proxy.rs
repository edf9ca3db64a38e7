//! A learning curve for a machine of any size: minus the log pseudolikelihood of a few rows or, with
//! hidden units, their reconstruction loss.

use crate::chains::Chains;
use crate::equilibrium::clamped::{ClampedChains, Start};
use crate::learn::Data;
use crate::machine::Graph;
use crate::{Result, States, UNKNOWN, seed};
use itertools::Itertools;
use std::f64::consts::TAU;

const ROWS: usize = 128;
/// Points are at least so many steps apart, and further as learning goes on.
const LEAST_GAP: usize = 20;

pub(super) struct ProxyCurve {
    /// They share the weights that are learned.
    clamped: ClampedChains,
    rows: States,
    pub curve: Vec<(usize, f64)>,
    has_ended: bool,
}

impl ProxyCurve {
    pub fn new(graph: &Graph, origin: &dyn Chains, data: &Data) -> Result<Self> {
        let random = &mut seed::stream(0, 0);
        let rows = data.picked(ROWS, random).clamps(graph, random)?;
        Ok(Self {
            clamped: ClampedChains::new(origin.sibling(ROWS, 0)?),
            rows,
            curve: Vec::new(),
            has_ended: false,
        })
    }

    /// For when its chains no longer have the weights that are learned.
    pub fn end(&mut self) {
        self.has_ended = true;
    }

    /// Notes minus the log chance of each row's known cells, each given the other units, if it is time.
    /// A real cell has a density, whose precision is among the `parameters`.
    pub fn follow(&mut self, graph: &Graph, parameters: &[f32], step: usize) -> Result<()> {
        if self.has_ended
            || self.curve.last().is_some_and(|&(last, _)| step < last + LEAST_GAP.max(last / 5))
        {
            return Ok(());
        }
        self.clamped.burn_in(&self.rows, Start::Present, 2);
        // This frees the clamps, so that the known cells have conditionals.
        self.clamped.chains.set_states(&self.rows);
        let mut loss = 0.0;
        let conditionals = self.clamped.chains.conditionals()?;
        for (row, chances) in conditionals.chunks(graph.slot_count()).enumerate() {
            for (unit, &precision) in graph.real_visible().zip(&parameters[graph.term_count()..]) {
                let miss =
                    self.rows.number(row, unit) - f64::from(chances[graph.slots(unit).start]);
                let precision = f64::from(precision);
                if !miss.is_nan() {
                    loss += 0.5 * (precision * miss * miss + (TAU / precision).ln());
                }
            }
            let known = self.rows.row(row).iter().enumerate();
            let known = known.filter(|&(unit, &cell)| {
                cell != UNKNOWN && !graph.units()[unit].kind().is_numeric()
            });
            let chances = known.map(|(unit, &cell)| match graph.active(unit, cell) {
                (slot, 1.0) => f64::from(chances[slot]).max(1e-9),
                (slot, _) => f64::from(1.0 - chances[slot]).max(1e-9),
            });
            // One log serves thirty chances, whose product cannot underflow.
            loss -= chances
                .chunks(30)
                .into_iter()
                .map(|chances| chances.product::<f64>().ln())
                .sum::<f64>();
        }
        self.curve.push((step, loss / self.rows.len() as f64));
        Ok(())
    }
}
