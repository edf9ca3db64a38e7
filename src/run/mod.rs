//! What every long job needs, whatever its algorithm: a budget, an observer, seeds and tasks.

mod budget;
mod deadline;
pub(crate) mod job;
mod observer;
pub(crate) mod seed;
mod workers;

pub(crate) use budget::Budget;
pub use deadline::Deadline;
pub use observer::{Observer, Progress, Silent};
pub use workers::Workers;
