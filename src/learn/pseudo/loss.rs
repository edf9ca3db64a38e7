//! Minus the log pseudolikelihood per row, and its gradient.
//!
//! Each unit is measured from its commonest state, so a field is a sum of one weight row for each
//! unit that is in another, and the gradient goes back into those rows.

use super::panel::{Panel, Rows};
use crate::learn::completion::Completion;
use crate::learn::descent::{Loss, Point};
use crate::learn::problem::Problem;
use crate::vector::widest;
use crate::{Error, Machine, Observer, Result};
use rayon::prelude::*;

/// The tables hold a number for every two slots.
const MAX_SLOTS: usize = 15_000;

pub(in crate::learn) struct PseudoLoss {
    pub decay: f64,
    rows: Rows,
    panels: Vec<Panel>,
    total: f64,
}

impl PseudoLoss {
    pub fn new(problem: &Problem, completion: &Completion, decay: f64) -> Result<Self> {
        let graph = problem.graph();
        if problem.has_hidden() || graph.slot_count() > MAX_SLOTS {
            return Err(Error::invalid(format!(
                "pseudolikelihood and --sparse take up to {MAX_SLOTS} units or states in all, and no hidden units"
            )));
        }
        let total = completion.weights.iter().sum();
        Ok(Self {
            decay,
            rows: Rows::new(graph, &problem.means, completion),
            panels: Panel::all(graph),
            total,
        })
    }

    pub fn suits(problem: &Problem) -> bool {
        problem.means.len() <= MAX_SLOTS
    }

    /// What one evaluation costs, in units of roughly a nanosecond.
    pub fn work(&self) -> f64 {
        self.panels.iter().map(|panel| panel.work(&self.rows)).sum()
    }
}

impl Loss for PseudoLoss {
    fn at(&mut self, machine: Machine, observer: &dyn Observer) -> Result<Point> {
        let (graph, rows, least) =
            (machine.graph(), &self.rows, if self.work() < 1e5 { usize::MAX } else { 1 });
        let of_panel = |panel: &mut Panel| match observer.stops("fitting", 0.0, None) {
            true => Err(Error::Interrupted),
            false => Ok(panel.evaluate(&machine, rows)),
        };
        let parts: Vec<f64> =
            self.panels.par_iter_mut().with_min_len(least).map(of_panel).collect::<Result<_>>()?;
        let mut ascent = vec![0.0; machine.weights().len()];
        self.panels.iter().for_each(|panel| panel.add_ascent(graph, &mut ascent));
        let share = self.total.recip();
        widest(
            #[inline(always)]
            || ascent.iter_mut().for_each(|slope| *slope *= share),
        );
        Ok(Point::penalised(machine, share * parts.iter().sum::<f64>(), ascent, self.decay))
    }

    fn decay(&self) -> f64 {
        self.decay
    }

    fn flattest(&self) -> f32 {
        (8.0 / self.total).min(0.01) as f32
    }

    fn name(&self) -> &'static str {
        "log pseudolikelihood"
    }

    fn resolution(&self) -> f64 {
        1e-4
    }
}
