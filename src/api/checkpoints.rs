//! Saves a long fit as it goes.

use super::Host;
use super::invocation::Invocation;
use crate::{Error, Machine, Observer, Progress, Result, Setting, formats, message};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

const BETWEEN_CHECKPOINTS: Duration = Duration::from_secs(15);

/// Writes checkpoints beside the output, which is not touched until there is a result.
pub(super) struct Checkpointer<'a> {
    host: &'a dyn Host,
    path: Option<&'a Path>,
    /// When one was last written, and whether the file is this run's.
    last: Mutex<(Instant, bool)>,
}

impl<'a> Checkpointer<'a> {
    pub fn new(host: &'a dyn Host, path: Option<&'a Path>, resumed: bool) -> Self {
        Self { host, path, last: Mutex::new((Instant::now(), resumed)) }
    }

    /// Keeps the machine of an interrupted fit, and removes this run's file after a finished one.
    pub fn finish(self, machine: &Machine, call: &mut Invocation) -> Result<()> {
        let Some(path) = self.path else { return Ok(()) };
        if self.host.interrupted() {
            formats::write_machine(path, machine)?;
            let stopped = "interrupted; this is the machine so far, and the same command with ";
            call.warn(message![stopped, Setting::Resume, " goes on"]);
        } else if self.last.into_inner().is_ok_and(|(_, is_own)| is_own) {
            std::fs::remove_file(path).unwrap_or_else(|error| call.warn(Error::io(path, error)));
        }
        Ok(())
    }
}

impl Observer for Checkpointer<'_> {
    fn observe(&self, progress: Progress) -> ControlFlow<()> {
        self.host.observe(progress)
    }

    fn workers(&self) -> Option<&dyn crate::Workers> {
        self.host.workers()
    }

    fn checkpoint(&self, machine: &Machine) {
        let (Some(path), Ok(mut last)) = (self.path, self.last.lock()) else { return };
        if last.0.elapsed() >= BETWEEN_CHECKPOINTS {
            let written = formats::write_machine(path, machine);
            *last = (Instant::now(), last.1 || written.is_ok());
            written.unwrap_or_else(|error| {
                self.host.warn(&format!("no checkpoint was saved: {error}").into())
            });
        }
    }
}
