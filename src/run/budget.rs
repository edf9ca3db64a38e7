//! How much a job may spend, in counted work and in time.

use super::Observer;
use std::time::{Duration, Instant};

/// An allowance of work, a time limit, or both. Whichever runs out first ends the job.
///
/// Work is counted by the job, in units of roughly a nanosecond of one core. Without a time limit
/// nothing looks at the clock, so that a seed gives one result on any number of threads.
#[derive(Clone, Debug)]
pub(crate) struct Budget {
    allowance: f64,
    spent: f64,
    time: Option<Duration>,
    started: Instant,
    /// The share of the time that an earlier run used.
    resumed_at: f64,
    interrupted: bool,
}

impl Budget {
    /// Turns time into work, for a part of a timed job that is planned before it starts.
    pub const WORK_PER_SECOND: f64 = 1e9;

    /// The clock starts now. The allowance may be infinite.
    pub fn new(allowance: f64, time: Option<Duration>) -> Self {
        let started = Instant::now();
        Self { allowance, spent: 0.0, time, started, resumed_at: 0.0, interrupted: false }
    }

    /// What a job gets: the observer's time if it has a deadline, and otherwise `usual` work.
    pub fn of_job(usual: f64, observer: &dyn Observer) -> Self {
        let time = observer.time_left();
        // The rest is for the step in hand, and for what follows the last one.
        Self::new(
            if time.is_some() { f64::INFINITY } else { usual },
            time.map(|time| time.mul_f64(0.9)),
        )
    }

    /// A new budget of this share of what is left.
    pub fn part(&self, share: f64) -> Self {
        let work = share * (self.allowance - self.spent).max(0.0);
        Self::new(work, self.time_left().map(|time| time.mul_f64(share)))
    }

    /// The same budget, of which an earlier run used this share.
    pub fn resumed_at(self, share: f64) -> Self {
        let spent = if self.allowance.is_finite() { share * self.allowance } else { 0.0 };
        Self { spent, resumed_at: share, ..self }
    }

    /// The same budget, with no more than this allowance unless it has a time limit.
    pub fn at_most(self, work: f64) -> Self {
        Self {
            allowance: if self.time.is_none() { self.allowance.min(work) } else { self.allowance },
            ..self
        }
    }

    /// For a job that learns what it needs only after it has begun.
    pub fn set_allowance(&mut self, allowance: f64) {
        self.allowance = allowance;
    }

    pub fn spend(&mut self, work: f64) {
        self.spent += work;
    }

    /// The work that has been spent.
    pub fn spent(&self) -> f64 {
        self.spent
    }

    /// The work that is left of the first `share` of the budget. Time counts at the speed so far.
    pub fn work_left(&self, share: f64) -> f64 {
        let in_time = self.time.map_or(f64::INFINITY, |time| {
            // Until there is a speed to measure, the usual one stands in.
            const PRIOR_SECONDS: f64 = 0.05;
            let seconds = self.elapsed().as_secs_f64();
            let speed =
                (self.spent + PRIOR_SECONDS * Self::WORK_PER_SECOND) / (seconds + PRIOR_SECONDS);
            (share * time.as_secs_f64() - seconds) * speed
        });
        (share * self.allowance - self.spent).min(in_time).max(0.0)
    }

    /// The work that the whole time limit holds, if there is one.
    pub fn work_in_time(&self) -> Option<f64> {
        self.time.map(|time| time.as_secs_f64() * Self::WORK_PER_SECOND)
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn time_left(&self) -> Option<Duration> {
        self.time.map(|time| time.saturating_sub(self.elapsed()))
    }

    /// The share of the allowance or of the time that is spent, whichever is larger. It may pass 1.
    pub fn fraction(&self) -> f64 {
        let by_clock = |time: Duration| {
            self.resumed_at + self.elapsed().as_secs_f64() / time.as_secs_f64().max(1e-9)
        };
        self.time.map_or(0.0, by_clock).max(self.spent / self.allowance)
    }

    /// Tells the observer of the progress, and says whether it has ever asked for a stop.
    pub fn report(
        &mut self,
        observer: &dyn Observer,
        stage: &'static str,
        figure: Option<(&'static str, f64)>,
    ) -> bool {
        self.interrupted = self.interrupted || observer.stops(stage, self.fraction(), figure);
        self.interrupted
    }

    /// Whether the observer has asked for a stop in a [`report`](Self::report).
    pub fn is_interrupted(&self) -> bool {
        self.interrupted
    }
}
