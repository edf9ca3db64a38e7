//! Local search for programs whose rows are all clauses.

mod dynamic;
mod formula;
mod probsat;
mod scores;

pub(super) use dynamic::{Dynamic, Scheme};
pub(super) use formula::Formula;
pub(super) use probsat::ProbSat;
