//! A time limit for any job.

use super::{Observer, Progress, Workers};
use crate::Machine;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

/// An observer that gives its job so much time, and otherwise does what another one does.
///
/// Jobs that can choose how much to do plan to finish within the time, and may use all of it
/// whatever their `effort`. Any job is stopped when the time is up. Its result then depends on the
/// speed of the computer, and not on the seed alone.
///
/// ```
/// use heatbath::machine::{Builder, Spelling, Unit};
/// use heatbath::{Deadline, Silent, sample};
/// use std::time::Duration;
///
/// let coins = Builder::new(Unit::numbered(50, &Spelling::bits())).build()?;
/// let in_a_minute = Deadline::after(Duration::from_secs(60), &Silent);
/// assert!(sample::sample(&coins, &Default::default(), &in_a_minute)?.converged);
/// # Ok::<(), heatbath::Error>(())
/// ```
pub struct Deadline<'a> {
    started: Instant,
    time: Duration,
    observer: &'a dyn Observer,
}

impl<'a> Deadline<'a> {
    /// The clock starts now.
    pub fn after(time: Duration, observer: &'a dyn Observer) -> Self {
        Self { started: Instant::now(), time, observer }
    }

    /// Whether the time is up.
    pub fn has_passed(&self) -> bool {
        self.started.elapsed() >= self.time
    }
}

impl Observer for Deadline<'_> {
    fn observe(&self, progress: Progress) -> ControlFlow<()> {
        self.observer.observe(progress)?;
        if self.has_passed() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn checkpoint(&self, machine: &Machine) {
        self.observer.checkpoint(machine);
    }

    fn workers(&self) -> Option<&dyn Workers> {
        self.observer.workers()
    }

    fn time_left(&self) -> Option<Duration> {
        let own = self.time.saturating_sub(self.started.elapsed());
        Some(self.observer.time_left().map_or(own, |outer| outer.min(own)))
    }
}
