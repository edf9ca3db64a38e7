//! Networks of visible units of any kinds, with one signed coupling for each pair that can have one.
//!
//! Each unit becomes a few `contrasts`, and the machine a quadratic form in them: the `layout`. The
//! `composite` likelihood chooses the graph (`sparse`) and the prior (`evidence`), and gives a start.
//! From there the likelihood itself is climbed: `exact` where that is cheap, and else by `monte_carlo`.

mod composite;
mod contrasts;
mod errors;
mod evidence;
mod exact;
mod fitting;
mod gaussian;
mod hessian;
mod layout;
mod learner;
mod monte_carlo;
mod newton;
mod noise;
mod quick;
mod rows;
mod sparse;
mod table_noise;
#[cfg(test)]
mod tests;
mod translation;

pub(super) use fitting::fit;
pub(super) use newton::Goal;
pub(crate) use quick::{QuickEdge, QuickFit};
