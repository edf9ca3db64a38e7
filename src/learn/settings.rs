//! What to learn, and how.

use crate::{Device, Error, Machine, Result, Table, Temperature};
use std::time::Duration;

/// Where the means come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Enumeration
    Exact,
    /// Persistent chains
    Pcd,
    /// Contrastive divergence: a few sweeps from the data
    Cd,
    /// Persistent chains with parallel tempering
    Tempering,
    /// The last states of independent runs of single-unit updates
    Restarts,
    /// The same, with each run cooled first
    Anneal,
    /// Hebb's rule, which stores each row as a pattern
    Hebb,
}

impl std::fmt::Display for Method {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.pad(&format!("{self:?}").to_lowercase())
    }
}

/// How to fit. The defaults couple every pair of columns, and choose everything else.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The sizes of hidden layers: one makes a restricted machine, and more a deep one.
    pub hidden: Vec<usize>,
    /// All terms of up to this many units; past 2, of hidden units too.
    pub order: Option<usize>,
    /// Also link visible to visible and hidden to hidden.
    pub connect_all: bool,
    /// Start from this machine's graph and weights.
    pub from: Option<Machine>,
    /// Treat `from` as a checkpoint, and go on from the point of the budget that it records.
    pub resume: bool,
    /// Overrides the automatic choice.
    pub method: Option<Method>,
    /// Adds `l2/2 · Σ w²`, over the couplings, to minus the log-likelihood summed over rows.
    pub l2: Option<f64>,
    /// Plain gradient descent at this step, from small random weights.
    pub rate: Option<f64>,
    /// The plain rate at step t is `rate / (1 + t / rate_decay)`; otherwise it is constant.
    pub rate_decay: Option<f64>,
    /// Multiplies the steps that chains take with hidden units, where there is no `rate`.
    pub pace: Option<f64>,
    /// The temperature at which the machine is to match the data.
    pub temperature: Temperature,
    /// Leave the biases as they start.
    pub no_biases: bool,
    /// A budget, which the schedule fits itself to.
    pub time: Option<Duration>,
    /// Exactly this many passes over the data, with no rows held out and no check.
    pub epochs: Option<usize>,
    /// Rows in a step.
    pub batch: Option<usize>,
    /// Free chains, or independent runs.
    pub chains: Option<usize>,
    /// Sweeps of the free chains in a step.
    pub sweeps: Option<usize>,
    /// Single-unit updates in each independent run; otherwise `sweeps`, or 10, for each unit.
    pub updates: Option<usize>,
    /// Held-out rows, in place of a share of the data.
    pub valid: Option<Table>,
    /// Without a time, the same seed gives the same machine.
    pub seed: u64,
    /// Where chains run.
    pub device: Device,
}

impl Settings {
    /// Whether the user has set the schedule.
    pub(super) fn is_by_hand(&self) -> bool {
        self.rate.is_some() || self.epochs.is_some()
    }

    /// Whether the means come from independent runs.
    pub(super) fn by_runs(&self) -> bool {
        matches!(self.method, Some(Method::Restarts | Method::Anneal))
    }

    pub(super) fn check(&self, table: &Table) -> Result<()> {
        let columns = table.columns().len();
        let counts = [
            ("epochs", self.epochs),
            ("batch", self.batch),
            ("chains", self.chains),
            ("sweeps", self.sweeps),
            ("updates", self.updates),
            ("order", self.order),
        ];
        let units = match &self.from {
            Some(machine) => machine.units().len(),
            None => self.hidden.iter().fold(columns, |sum, &size| sum.saturating_add(size)),
        };
        crate::chains::check_count(self.batch.max(self.chains).unwrap_or(0), units)?;
        let fault = if let Some((name, _)) = counts.iter().find(|(_, count)| *count == Some(0)) {
            format!("--{name} must be at least 1")
        } else if self.l2.is_some_and(|l2| !(0.0..1e30).contains(&l2)) {
            "--l2 must be a finite number, 0 or more".into()
        } else if self.rate.is_some_and(|rate| rate.is_nan() || rate <= 0.0) {
            "--rate must be above 0".into()
        } else if self
            .rate_decay
            .is_some_and(|steps| self.rate.is_none() || steps.is_nan() || steps <= 0.0)
        {
            "--rate-decay is a number of steps above 0, and needs --rate".into()
        } else if self.updates.is_some() && !self.by_runs() {
            "--updates needs --method restarts or --method anneal".into()
        } else if self.from.as_ref().is_some_and(|machine| !machine.clause_costs().is_empty()) {
            "a machine with clauses of three or more literals cannot be learned; start from one without".into()
        } else if self.valid.as_ref().is_some_and(|valid| valid.columns().len() != columns) {
            "the held-out rows need the same columns as the data".into()
        } else if self.from.is_some()
            && (self.connect_all || self.order.is_some() || !self.hidden.is_empty())
        {
            "--from gives the graph, so leave out --hidden, --order and --connect".into()
        } else {
            return Ok(());
        };
        Err(Error::invalid(fault))
    }
}
