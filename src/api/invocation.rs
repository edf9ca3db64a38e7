//! What every command does around its own work: threads, timing, warnings and files.

use super::{Outcome, Spell};
use crate::{Device, Error, Message, Observer, Result, Setting, Silent, message};
use std::path::Path;
use std::time::Instant;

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

/// Where a command runs, and with which random numbers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Compute {
    /// The same seed gives the same result, on any number of threads.
    pub seed: u64,
    /// From 1 to [`MOST_THREADS`](Self::MOST_THREADS); otherwise the current `rayon` pool is used.
    pub threads: Option<u16>,
    /// Where chains run. The textbook's commands and [`scan`](super::scan()) run on the CPU.
    pub device: Device,
}

impl Compute {
    /// The most threads that may be asked for.
    pub const MOST_THREADS: u16 = 1024;

    /// Runs a whole command, reading and writing too. A missing device is refused first.
    pub(super) fn run<T: Send>(
        &self,
        host: &dyn Host,
        command: impl FnOnce(&mut Invocation) -> Result<T> + Send,
    ) -> Result<Outcome<T>> {
        self.device.check()?;
        let mut call = Invocation { host, outcome: Outcome::default() };
        let result = match self.threads {
            None => command(&mut call),
            Some(threads) => pool(threads)?.install(|| command(&mut call)),
        }?;
        let Outcome { seconds, written, warnings, .. } = call.outcome;
        Ok(Outcome { result, seconds, written, warnings })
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
    outcome: Outcome<()>,
}

impl Invocation<'_> {
    /// Does the long work whose time the outcome states.
    pub fn timed<T: Send>(&mut self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let started = Instant::now();
        let result = watched(self.host, work);
        self.outcome.seconds = Some(started.elapsed().as_secs_f64());
        result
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

/// Does long work, which the host may show and stop.
pub(super) fn watched<T: Send>(host: &dyn Host, work: impl FnOnce() -> T + Send) -> T {
    host.begin();
    // On a thread of the pool, each parallel step is spared a hand-over.
    let result = rayon::scope(|_| work());
    host.end();
    result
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
