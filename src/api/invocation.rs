//! What every command does around its own work: threads, the time limit, warnings and files.

use super::{Outcome, Spell};
use crate::report::words::needs_time;
use crate::{Deadline, Device, Error, Message, Observer, Result, Setting, Silent, message};
use std::path::Path;
use std::time::{Duration, Instant};

/// The program that calls a command. [`Silent`] is one that wants to hear nothing.
pub trait Host: Observer {
    /// Takes a note on what was assumed or left out, which should not wait for the result.
    fn note(&self, _note: &Message) {}

    /// Takes a warning that should not wait for the result.
    fn warn(&self, _warning: &Message) {}

    /// How a report is to write the settings that its warnings mention.
    fn spell(&self) -> Option<Spell> {
        None
    }

    /// Long work begins, which has a result to keep if it is stopped.
    fn begin(&self) {}

    /// That work is over.
    fn end(&self) {}

    /// Whether the user has asked for a stop.
    fn interrupted(&self) -> bool {
        false
    }
}

impl Host for Silent {}

/// Where a command runs, for how long, and with which random numbers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Compute {
    /// Without a time, the same seed gives the same result on any number of threads. By default a
    /// command whose result is a draw takes a fresh one, and any other takes 0.
    pub seed: Option<u64>,
    /// A time limit, which takes the place of any effort. It covers reading and writing too, except
    /// in [`fit`](super::fit()) and [`anneal`](super::anneal()), whose schedules fill it.
    pub time: Option<Duration>,
    /// From 1 to [`MOST_THREADS`](Self::MOST_THREADS); otherwise the current `rayon` pool is used.
    pub threads: Option<u16>,
    /// Where chains run. The textbook's commands and [`scan`](super::scan()) run on the CPU.
    pub device: Device,
}

impl Compute {
    /// The most threads that may be asked for.
    pub const MOST_THREADS: u16 = 1024;

    /// The seed of a command whose result is no draw, and so should repeat.
    pub(super) fn fixed_seed(&self) -> u64 {
        self.seed.unwrap_or(0)
    }

    /// Runs a whole command, reading and writing too. A missing device is refused first.
    pub(super) fn run<T: Send>(
        &self,
        host: &dyn Host,
        command: impl FnOnce(&mut Invocation) -> Result<T> + Send,
    ) -> Result<Outcome<T>> {
        self.device.check()?;
        let (started, time, outcome) = (Instant::now(), self.time, Outcome::default());
        let mut call = Invocation { host, started, time, by_default: time.is_none(), outcome };
        let in_pool = || {
            crate::memory::take_arenas();
            command(&mut call)
        };
        let result = match self.threads {
            None => in_pool(),
            Some(threads) => pool(threads)?.install(in_pool),
        }?;
        let Outcome { seconds, seed, written, warnings, failed_checks, .. } = call.outcome;
        let failed_by_default = call.by_default && !failed_checks.is_empty() && !host.interrupted();
        Ok(Outcome { result, seconds, seed, written, warnings, failed_checks, failed_by_default })
    }
}

fn pool(threads: u16) -> Result<rayon::ThreadPool> {
    let most = Compute::MOST_THREADS;
    refuse(!(1..=most).contains(&threads), Setting::Threads, &format!("is from 1 to {most}"))?;
    rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build().map_err(|error| {
        Error::invalid(message![format!("{error}; ask for fewer "), Setting::Threads])
    })
}

/// One command under way.
pub(super) struct Invocation<'a> {
    pub host: &'a dyn Host,
    started: Instant,
    /// The time limit, less what is set aside for writing.
    time: Option<Duration>,
    /// Whether the user has left every budget and method to the command.
    by_default: bool,
    outcome: Outcome<()>,
}

impl Invocation<'_> {
    /// Does the long work whose time the outcome states, in the time that is left.
    pub fn timed<T: Send>(
        &mut self,
        work: impl FnOnce(&dyn Observer) -> Result<T> + Send,
    ) -> Result<T> {
        self.timed_part(1.0, work)
    }

    /// The same for one of several jobs, which gets this share of the time that is left.
    pub fn timed_part<T: Send>(
        &mut self,
        share: f64,
        work: impl FnOnce(&dyn Observer) -> Result<T> + Send,
    ) -> Result<T> {
        let started = Instant::now();
        let result = self.watched(share, work);
        *self.outcome.seconds.get_or_insert(0.0) += started.elapsed().as_secs_f64();
        result
    }

    /// The same for a job that has the time in its own settings, and must not be stopped by it.
    pub fn self_timed<T: Send>(&mut self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        self.time = None;
        self.timed(|_| work())
    }

    /// Does long work, which the host may show and stop, in a share of the time that is left.
    pub fn watched<T: Send>(
        &self,
        share: f64,
        work: impl FnOnce(&dyn Observer) -> Result<T> + Send,
    ) -> Result<T> {
        let host = self.host;
        let deadline = self.time_left().map(|left| Deadline::after(left.mul_f64(share), host));
        let observer = deadline.as_ref().map_or(host as &dyn Observer, |deadline| deadline);
        host.begin();
        // On a thread of the pool, each parallel step is spared a hand-over.
        let result = rayon::scope(|_| work(observer));
        host.end();
        let ran_out = deadline.is_some_and(|deadline| deadline.has_passed()) && !host.interrupted();
        match result {
            Err(Error::Interrupted) if ran_out => {
                Err(Error::invalid(needs_time("the time ran out before there was a result")))
            }
            result => result,
        }
    }

    fn time_left(&self) -> Option<Duration> {
        self.time.map(|time| time.saturating_sub(self.started.elapsed()))
    }

    /// Sets aside the time to deliver so many rows, but no more than half of what is left. Gives the
    /// number of rows that this is enough for, or one.
    pub fn reserve(&mut self, rows: usize, seconds_per_row: f64) -> usize {
        let Some(left) = self.time_left() else { return rows };
        let most = 0.5 * left.as_secs_f64();
        let reserved = Duration::from_secs_f64(most.min(rows as f64 * seconds_per_row));
        self.time = self.time.map(|time| time.saturating_sub(reserved));
        rows.min(((most / seconds_per_row) as usize).max(1))
    }

    /// Warns if the time limit left fewer of something than were asked for.
    pub fn count_made(&mut self, made: usize, asked: usize, things: &str) {
        if made < asked && !self.host.interrupted() {
            self.warn(needs_time(format!("there was time for only {made} of {asked} {things}")));
        }
    }

    /// The seed of a result that is a draw: the given one or a fresh one. The outcome states it.
    pub fn draw_seed(&mut self, given: Option<u64>) -> u64 {
        *self.outcome.seed.insert(given.unwrap_or_else(crate::seed::fresh))
    }

    /// Takes note of whether the user has chosen a budget or a method, and so answers for it.
    pub fn note_override(&mut self, is_given: bool) {
        self.by_default &= !is_given;
    }

    /// Warns that the result failed its check of convergence.
    pub fn fail_check(&mut self, warning: Message) {
        self.outcome.failed_checks.push(warning.clone());
        self.warn(warning);
    }

    /// Writes a file, if one was asked for.
    pub fn write<T>(
        &mut self,
        path: Option<&Path>,
        write: impl FnOnce(&Path) -> Result<T>,
    ) -> Result<Option<T>> {
        self.outcome.written.extend(path.map(Into::into));
        path.map(write).transpose()
    }

    pub fn warn(&mut self, warning: impl Into<Message>) {
        self.outcome.warnings.push(warning.into());
    }
}

/// If `wrong`, an error that begins with the setting.
pub(super) fn refuse(wrong: bool, setting: Setting, cause: &str) -> Result<()> {
    if wrong { Err(Error::invalid(message![setting, " ", cause])) } else { Ok(()) }
}

/// Refuses the first setting that is given although `needed` is not.
pub(super) fn require(needed: Setting, present: bool, given: &[(Setting, bool)]) -> Result<()> {
    match given.iter().find(|&&(_, given)| given && !present) {
        Some(&(setting, _)) => Err(Error::invalid(message![setting, " needs ", needed])),
        None => Ok(()),
    }
}

/// Refuses the first of `others` that is given beside `one`.
pub(super) fn exclude(one: Setting, present: bool, others: &[(Setting, bool)]) -> Result<()> {
    match others.iter().find(|&&(_, given)| given && present) {
        Some(&(other, _)) => Err(Error::invalid(message![one, " cannot be used with ", other])),
        None => Ok(()),
    }
}

/// The factor on a command's work, which is 1 unless it is given.
pub(super) fn effort(given: Option<f64>) -> Result<f64> {
    let effort = given.unwrap_or(1.0);
    refuse(effort.is_nan() || effort <= 0.0, Setting::Effort, "must be a number above 0")?;
    Ok(effort)
}
