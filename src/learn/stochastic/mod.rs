//! Learning by many small steps, on means that chains estimate.

mod adaptive;
mod check;
mod clamped;
mod climb;
mod correlations;
mod free;
mod lasso;
mod monitor;
mod online;
mod plain;
mod runs;
mod scheduled;
mod settle;
mod tracker;
mod trainer;
mod whitened;

pub(super) use clamped::fixed_means;
pub use online::Online;
pub(super) use scheduled::Scheduled;
pub(super) use settle::Settling;
