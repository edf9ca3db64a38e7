//! From chains to the Boltzmann distribution: the one way to get draws, log Z and clamped inference
//! that can be trusted, or a verdict that they cannot. Everything here works at T = 1, and none of it
//! knows which job is asking.

mod adaptation;
pub(crate) mod ais;
pub(crate) mod clamped;
mod constrained;
mod drawing;
mod log_z;
mod mixing;
pub(crate) mod moves;
mod observables;
mod sampler;
mod schedule;
mod service;
mod spacing;
mod tempering;
#[cfg(test)]
mod tests;
pub(crate) mod wells;

pub(crate) use drawing::Drawing;
pub use log_z::LARGEST_LOG_Z_ERROR;
pub(crate) use log_z::{LogZDemand, log_z};
pub use moves::Move;
pub use schedule::Schedule;
pub(crate) use service::{Demand, FULL_EFFORT, draw};
pub use service::{Method, Samples};
pub(crate) use tempering::Tempering;
