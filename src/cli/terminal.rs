//! The progress bar, messages, and Ctrl-C.

use super::Front;
use crate::{Observer, Progress};
use indicatif::{ProgressBar, ProgressStyle};
use std::io::Write;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

const FIRST_DRAW_MS: u64 = 400;
const REDRAW_MS: u64 = 100;
const BAR_STEPS: u64 = 1000;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub(super) struct Terminal {
    /// It hides itself when standard error is no terminal.
    bar: ProgressBar,
    started: Instant,
    next_draw_ms: AtomicU64,
}

/// One line on standard error.
pub(super) fn say(kind: &str, message: &str) {
    // With nowhere to write, there is nobody to tell.
    let _ = writeln!(std::io::stderr(), "{kind}: {}", printable(message));
}

/// Names come from users' files, and must not steer the terminal.
pub(super) fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && letter != '\n', "\u{fffd}")
}

impl Terminal {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{prefix} {bar:30} {percent:>3}% {elapsed} {msg}");
        let bar = ProgressBar::new(BAR_STEPS).with_style(style.expect("the template is sound"));
        Self { bar, started: Instant::now(), next_draw_ms: FIRST_DRAW_MS.into() }
    }
}

impl Front for Terminal {
    fn say(&self, kind: &str, message: &str) {
        say(kind, message);
    }

    /// From here on, a first Ctrl-C asks the work to stop with its best result, and a second ends
    /// the program. Before, there is nothing to keep, and it ends the program at once.
    fn begin(&self) {
        // This fails only where a handler is already set.
        let _ = ctrlc::set_handler(|| {
            if INTERRUPTED.swap(true, Relaxed) {
                std::process::exit(super::INTERRUPTED.into());
            }
        });
    }

    fn interrupted(&self) -> bool {
        INTERRUPTED.load(Relaxed)
    }

    fn end(&self) {
        self.bar.finish_and_clear();
    }
}

impl Observer for Terminal {
    fn observe(&self, progress: Progress) -> ControlFlow<()> {
        let now = self.started.elapsed().as_millis() as u64;
        if now >= self.next_draw_ms.load(Relaxed) {
            self.next_draw_ms.store(now + REDRAW_MS, Relaxed);
            self.bar.set_prefix(progress.stage);
            let figure = progress
                .figure
                .map(|(name, value)| format!("{name} {}", super::report::number(value)));
            self.bar.set_message(figure.unwrap_or_default());
            self.bar.set_position((progress.fraction * BAR_STEPS as f64) as u64);
        }
        if self.interrupted() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
