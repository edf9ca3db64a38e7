//! Learning by many small steps, on means that chains estimate.

mod adaptive;
mod check;
mod clamped;
mod free;
mod monitor;
mod online;
mod plain;
mod runs;
mod scheduled;
mod settle;
mod trainer;
mod whitened;

pub use online::Online;
pub(super) use scheduled::Scheduled;
pub(super) use settle::Settling;
