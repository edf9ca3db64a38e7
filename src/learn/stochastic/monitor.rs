//! The exact loss of a small machine, while it learns by other means.

use crate::exact::{self, Plan};
use crate::learn::Fit;
use crate::learn::data::Data;
use crate::learn::descent::Point;
use crate::learn::enumerated::{ClampedSums, Objective};
use crate::machine::Graph;
use crate::table::Cells;
use crate::{Machine, Result, Silent};

/// The most work that one look may take, for each of its two parts.
const LIMIT: f64 = 2e7;
/// A rise in the loss, in nats per row, that is more than noise.
const RELAPSE: f64 = 0.05;

pub(super) struct Monitor {
    clamped: ClampedSums,
    plan: Plan,
    decay: f64,
    curve: Vec<(usize, f64)>,
    best: Option<Point>,
}

impl Monitor {
    pub fn new(graph: &Graph, data: &Data, decay: f64) -> Option<Self> {
        let plan = Plan::new(graph, &exact::all_free(graph), LIMIT)
            .filter(|_| data.table.cells() == Cells::States)?;
        Some(Self {
            clamped: ClampedSums::new(graph, data, LIMIT)?,
            plan,
            decay,
            curve: Vec::new(),
            best: None,
        })
    }

    pub fn work(&self) -> f64 {
        self.clamped.work + self.plan.work()
    }

    pub fn figure(&self) -> Option<(&'static str, f64)> {
        self.curve.last().map(|&(_, loss)| ("loss", loss))
    }

    /// Gives the loss with its penalty.
    pub fn look(&mut self, step: usize, machine: Machine) -> Result<f64> {
        let objective = Objective {
            clamped: &self.clamped,
            plan: &self.plan,
            curved: false,
            decay: self.decay,
        };
        let point = objective.at(machine, &Silent)?;
        let loss = point.loss;
        self.curve.push((step, -point.log_likelihood));
        if self.best.as_ref().is_none_or(|best| loss < best.loss) {
            self.best = Some(point);
        }
        Ok(loss)
    }

    /// Completes a fit. Means from chains that are out of equilibrium can lead uphill; then the best
    /// machine seen is returned, unless the user asked for exactly these steps.
    pub fn conclude(mut self, mut fit: Fit, steps: usize, by_hand: bool) -> Result<Fit> {
        let loss = self.look(steps, fit.machine.clone())?;
        fit.log_likelihood = self.curve.last().map(|&(_, loss)| -loss);
        match self.best.filter(|best| loss > best.loss + RELAPSE) {
            Some(best) if by_hand => fit.warnings.push(format!(
                "the loss ended {:.2} above its lowest; lower --rate, or give the chains more --updates or --sweeps",
                loss - best.loss
            ).into()),
            Some(best) => (fit.machine, fit.log_likelihood) = (best.machine, Some(best.log_likelihood)),
            None => {}
        }
        Ok(Fit { curve: self.curve, ..fit })
    }
}
