//! Which draws are wanted, and the verdict that comes with them.

use super::moves::Move;
use crate::machine::Component;
use crate::run::Budget;
use crate::{Device, States};

/// The work, at an effort of 1, after which chains that have not mixed are given up on.
pub(crate) const FULL_EFFORT: f64 = 6e10;

/// How states are drawn.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    serde::Serialize,
    strum::Display,
    strum::EnumMessage,
    strum::EnumString,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Independent draws, by enumeration or elimination
    Exact,
    /// Plain heat-bath sweeps
    Sweeps,
    /// Heat-bath sweeps with parallel tempering
    Tempering,
}

/// States, and how far they can be trusted.
#[derive(Clone, Debug)]
pub struct Samples {
    /// One row of all units, hidden ones too, for each draw.
    pub states: States,
    /// How they were drawn.
    pub method: Method,
    /// The moves that chains made between their sweeps.
    pub moves: Vec<Move>,
    /// Whether the draws are exact, or come from chains that passed every check of mixing.
    pub converged: bool,
    /// The worst split R-hat of the run that the draws come from, at their spacing, over the units,
    /// some pairs of them, the energy and the number of units on; 1 is ideal.
    pub r_hat: f64,
    /// The effective sample size of the slowest of the same, at least. Where chains did not
    /// converge, each counts as one draw, though perhaps of the wrong distribution.
    pub effective: f64,
    /// The thinning: sweeps between two draws of one chain.
    pub spacing: usize,
    /// The wells that chains were found in, of the free units, if they were surveyed.
    pub(crate) wells: Vec<Component>,
    pub(crate) work: f64,
}

impl Samples {
    /// Independent draws, which took so much work.
    pub(super) fn exact(states: States, work: f64) -> Self {
        Self {
            effective: states.len() as f64,
            states,
            method: Method::Exact,
            moves: Vec::new(),
            converged: true,
            r_hat: 1.0,
            spacing: 0,
            wells: Vec::new(),
            work,
        }
    }
}

/// Which draws are wanted.
#[derive(Clone)]
pub(crate) struct Demand<'a> {
    /// A cell for each unit: the state that it is held in, or [`UNKNOWN`](crate::UNKNOWN), as a numeric
    /// unit's must be.
    pub clamps: &'a [u8],
    pub count: usize,
    /// Slow chains give only as many draws as the budget affords, down to this.
    pub fewest: usize,
    pub method: Option<Method>,
    pub budget: Budget,
    pub seed: u64,
    pub device: Device,
}
