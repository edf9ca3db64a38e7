//! Saves a long fit as it goes.

use crate::cli::Front;
use crate::{Machine, Observer, Progress, formats};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

const BETWEEN_CHECKPOINTS: Duration = Duration::from_secs(15);

/// Writes checkpoints beside the output, which is not touched until there is a result.
pub(super) struct Saver<'a> {
    front: &'a dyn Front,
    path: Option<&'a Path>,
    /// When one was last written, and whether the file is this run's.
    last: Mutex<(Instant, bool)>,
}

impl<'a> Saver<'a> {
    pub fn new(front: &'a dyn Front, path: Option<&'a Path>, resumed: bool) -> Self {
        Self { front, path, last: Mutex::new((Instant::now(), resumed)) }
    }

    /// Whether the checkpoint's file is this run's.
    pub fn has_file(&self) -> bool {
        self.last.lock().is_ok_and(|last| last.1)
    }
}

impl Observer for Saver<'_> {
    fn observe(&self, progress: Progress) -> ControlFlow<()> {
        self.front.observe(progress)
    }

    fn workers(&self) -> Option<&dyn crate::Workers> {
        self.front.workers()
    }

    fn checkpoint(&self, machine: &Machine) {
        let (Some(path), Ok(mut last)) = (self.path, self.last.lock()) else { return };
        if last.0.elapsed() >= BETWEEN_CHECKPOINTS {
            let written = formats::write_machine(path, machine);
            *last = (Instant::now(), last.1 || written.is_ok());
            written.unwrap_or_else(|error| {
                self.front.say("warning", &format!("no checkpoint was saved: {error}"))
            });
        }
    }
}
