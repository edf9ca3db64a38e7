//! The record of how a machine's weights were learned.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use strum::{Display, EnumMessage, EnumString, VariantArray};

/// What is known of a fit. A machine that was built by hand has none of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Training {
    /// The method that ended the fit.
    pub method: Option<Method>,
    /// Its seed.
    pub seed: Option<u64>,
    /// Whether it passed its check.
    pub converged: Option<bool>,
    /// The total weight of the data's rows.
    pub rows: Option<f64>,
    /// Whether those weights were survey weights, which makes their total an effective size.
    pub sampling_weights: bool,
    /// Whether the rows were taken for a time series.
    pub time_series: bool,
    /// In either case, how many independent rows they were worth for a typical coupling.
    pub independent_rows: Option<f64>,
    /// The L2 penalty.
    pub l2: Option<f64>,
    /// The L1 penalty; with a `selection`, the one at which the graph was chosen.
    pub l1: Option<f64>,
    /// How the L2 penalty was chosen.
    pub penalty: Option<Penalty>,
    /// Whether each coupling had an L2 penalty of its own, from a scale mixture of normal priors.
    /// `l2` is then that of the best single normal.
    pub adaptive_prior: bool,
    /// How a sparse graph was chosen.
    pub selection: Option<Selection>,
    /// What the [learning curve](super::Origin::curve) shows.
    pub loss: Option<Loss>,
    /// Where the [standard errors](super::Origin::errors) come from.
    pub errors: Option<Uncertainty>,
    /// The number of bootstrap refits.
    pub bootstrap: Option<usize>,
    /// The rows in a block of the bootstrap.
    pub block: Option<usize>,
    /// What the fit warned of.
    pub warnings: Vec<String>,
}

/// How far an unfinished fit had come.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The share of its budget that was spent, from 0 to 1.
    pub spent: f64,
    /// Whether its trials of penalties and starts were over.
    pub in_last_stage: bool,
}

/// How a fit estimates the gradient.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumMessage,
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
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
    /// Each unit given the others: quick, and good for graphs and contacts, but not for samples
    #[strum(to_string = "pseudolikelihood", serialize = "plm")]
    Pseudolikelihood,
    /// Hebb's rule, which stores each row as a pattern
    Hebb,
    /// Pseudolikelihood, and then the likelihood by reweighted draws; for pairs of visible units
    #[serde(rename = "monte-carlo")]
    MonteCarlo,
}

/// How a sparse graph is chosen.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumMessage,
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Selection {
    /// The extended Bayesian information criterion, which seeks the true graph
    #[default]
    Ebic,
    /// Five-fold cross-validation, which seeks the best predictions and keeps more edges
    Cv,
}

/// How an L2 penalty was chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Penalty {
    /// The settings gave it, or called for none.
    Given,
    /// It maximises the marginal likelihood, with the couplings integrated out.
    Evidence,
    /// It did best on validation rows.
    HeldOut,
    /// It is the default for a machine of this kind and size.
    Rule,
}

/// What a learning curve shows, per row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
pub enum Loss {
    /// Minus the exact log-likelihood.
    #[strum(to_string = "minus the log-likelihood")]
    Likelihood,
    /// Minus the log probability of each unit given the others.
    #[strum(to_string = "minus the log pseudolikelihood")]
    Pseudolikelihood,
    /// The same for the visible units, given a draw of the hidden ones.
    #[strum(to_string = "reconstruction loss")]
    Reconstruction,
}

/// Where the standard errors of a machine's weights come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Uncertainty {
    /// The inverse Hessian of the log-likelihood.
    Curvature,
    /// That of each unit's conditional log-likelihood.
    ConditionalCurvature,
    /// Refits to resampled rows.
    Bootstrap,
}

/// What a fit was asked for, by which its checkpoint is told from that of another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FitIdentity {
    /// A checksum of its data.
    pub data: u32,
    /// The settings that decide its result, by name.
    pub settings: BTreeMap<String, String>,
    /// Its time limit, which a resumed fit may change.
    pub seconds: Option<f64>,
}

impl std::fmt::Display for FitIdentity {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&serde_json::to_string(self).map_err(|_| std::fmt::Error)?)
    }
}

impl std::str::FromStr for FitIdentity {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        serde_json::from_str(text)
    }
}
