//! What a fit gives.

use super::prior::{Prior, Shape};
use crate::machine::{Loss, Method, Penalty};
use crate::table::Design;
use crate::{Machine, Message, States, Table};
use std::sync::Arc;

/// The most points of a learning curve that a machine keeps.
const CURVE_POINTS: usize = 200;

/// A learned machine, and how it was learned.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The machine. Its [`origin`](Machine::origin) holds the weights' errors, if it has no hidden
    /// units, and a learning curve.
    pub machine: Machine,
    /// The method that ended the fit.
    pub method: Method,
    /// Whether each fitted term's mean is its clamped mean less the penalty's pull: exactly, or in
    /// fresh draws and within their noise. It is false where nothing was checked.
    pub converged: bool,
    /// What is wrong, if the fit was checked and failed. It is among the `warnings` too.
    pub failed_check: Option<Message>,
    /// Where fresh draws were compared: the most that a term's mean in them is off, noise included,
    /// in that term's standard deviations.
    pub misfit: Option<f64>,
    /// The L2 penalty that was used.
    pub l2: f64,
    /// How it was chosen.
    pub penalty: Penalty,
    /// Steps taken.
    pub steps: usize,
    /// The training rows' log-likelihood in nats per row, where it was found exactly.
    pub log_likelihood: Option<f64>,
    /// The score of [`Settings::valid`](super::Settings::valid), or else of the best trial on the
    /// rows that it had not seen.
    pub held_out: Option<HeldOut>,
    /// For sequences: Pearson's r between the connected two-site correlations of the data and of
    /// fresh samples.
    pub correlation: Option<f64>,
    /// The loss, minus the log-likelihood per row, after so many steps of the last stage; empty if
    /// the machine is too large to enumerate. Less [`Table::entropy`](crate::Table::entropy), it is
    /// the KL divergence.
    pub curve: Vec<(usize, f64)>,
    /// What the user should know.
    pub warnings: Vec<Message>,
    /// Where there is no such curve: the loss of each unit given the others.
    pub(super) proxy: Vec<(usize, f64)>,
    /// How far the loss may be above its minimum, for the gradient's noise, in nats per row.
    pub(super) excess_loss: f64,
    /// What the evidence chose, if it did.
    pub(super) prior: Option<Arc<Prior>>,
    /// The draws of its check, if they mixed.
    pub(super) draws: Option<States>,
    /// Whether the time ran out before the graph or the prior was chosen.
    pub(super) is_cut_short: bool,
}

/// A likelihood on rows that learning had not seen.
#[derive(Clone, Copy, Debug)]
pub struct HeldOut {
    /// In nats per row.
    pub log_likelihood: f64,
    /// One standard error, from the choice of rows and from log Z.
    pub error: f64,
}

impl Fit {
    pub(super) fn new(machine: Machine, method: Method, l2: f64) -> Self {
        let (curve, proxy, warnings) = Default::default();
        Self {
            machine,
            method,
            converged: false,
            failed_check: None,
            misfit: None,
            l2,
            penalty: Penalty::Given,
            steps: 0,
            log_likelihood: None,
            held_out: None,
            correlation: None,
            curve,
            warnings,
            proxy,
            excess_loss: 0.0,
            prior: None,
            draws: None,
            is_cut_short: false,
        }
    }

    /// Writes the machine's provenance.
    pub(super) fn record(
        &mut self,
        table: &Table,
        design: Option<&Design>,
        settings: &super::Settings,
    ) {
        let (rows, prior) = (table.total_weight(), self.prior.take());
        self.draws = None;
        let (name, curve) = match (self.curve.is_empty(), self.machine.graph().hidden().is_empty())
        {
            (false, _) => (Loss::Likelihood, &self.curve),
            (true, true) => (Loss::Pseudolikelihood, &self.proxy),
            (true, false) => (Loss::Reconstruction, &self.proxy),
        };
        let origin = &mut self.machine.origin;
        origin.curve = curve
            .iter()
            .rev()
            .step_by(curve.len().div_ceil(CURVE_POINTS).max(1))
            .rev()
            .copied()
            .collect();
        let training = &mut origin.training;
        training.method = Some(self.method);
        training.seed = Some(settings.seed);
        training.converged = Some(self.converged);
        training.penalty = Some(self.penalty);
        training.rows = Some((100.0 * rows).round() / 100.0);
        training.sampling_weights = table.is_sampled();
        training.time_series = design.is_some_and(|design| design.block.is_some());
        let of_columns = design.map(|design| (rows / design.effect).round());
        training.independent_rows = training.independent_rows.or(of_columns);
        training.adaptive_prior |= prior.is_some_and(|prior| prior.shape == Shape::Mixture);
        training.l1 = settings.l1.filter(|&l1| l1 > 0.0);
        training.selection = settings.sparse;
        training.loss = (!curve.is_empty()).then_some(name);
        training.warnings = self.warnings.iter().map(ToString::to_string).collect();
    }
}
