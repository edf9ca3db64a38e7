//! Smaller machines that stand in for a larger one. Each can `project` a state onto its own units,
//! and `lift` one of its states back to a state of the same energy.

mod contraction;
mod recovery;
mod reduction;

pub(super) use contraction::Contraction;
pub(super) use recovery::Recovery;
pub(super) use reduction::Reduction;

use crate::machine::Builder;
use crate::{Machine, Result};

/// Builds a stand-in for `original`. Its hard clauses still need chains of full precision.
fn stand_in(builder: Builder, original: &Machine) -> Result<Machine> {
    let mut machine = builder.build()?;
    machine.origin.hard_cost = original.origin.hard_cost;
    Ok(machine)
}
