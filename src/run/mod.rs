//! What every long job needs, whatever its algorithm: a budget, an observer, seeds and tasks.

mod budget;
pub(crate) mod job;
mod observer;
pub(crate) mod seed;
mod workers;

pub(crate) use budget::Budget;
pub use observer::{Observer, Progress, Silent};
pub use workers::Workers;
