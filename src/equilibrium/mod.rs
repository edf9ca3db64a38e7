//! From chains to the Boltzmann distribution: schedules, tempering, checks of mixing, annealed
//! importance sampling, and inference with some units clamped.

mod schedule;

pub use schedule::Schedule;
