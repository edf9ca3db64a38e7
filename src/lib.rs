//! Boltzmann machines: sample, anneal, learn and score.
//!
//! A [`Machine`] is units and weighted terms, and a [`Table`] is data. Each job is one call, which
//! takes plain settings and an [`Observer`] and returns a plain result:
//! [`sample::sample`], [`anneal::anneal`], [`learn::fit`] and [`evaluate::score`]. The textbook's
//! experiments are in [`dynamics`], [`hopfield`] and [`ensembles`]. Beneath them lie
//! [`exact`] sums and Markov [`chains`]; [`formats`] reads and writes files, and
//! [`report`] presents a machine.
//!
//! Work spreads over the current `rayon` pool. A result depends on the seed, and not on the number
//! of threads.

pub mod anneal;
pub mod chains;
#[cfg(feature = "cli")]
pub mod cli;
pub mod dynamics;
pub mod ensembles;
mod error;
pub mod evaluate;
pub mod exact;
pub mod formats;
pub mod hopfield;
mod job;
pub mod learn;
pub mod machine;
mod observer;
pub mod report;
pub mod sample;
mod seed;
mod states;
mod statistics;
pub mod table;
mod tasks;
mod temperature;
#[cfg(test)]
mod testing;
mod vector;
mod workers;

pub use chains::Device;
pub use error::{Error, Result};
pub use machine::Machine;
pub use observer::{Observer, Progress, Silent};
pub use states::{States, UNKNOWN};
pub use table::Table;
pub use tasks::perform;
pub use temperature::Temperature;
pub use workers::Workers;
