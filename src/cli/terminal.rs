//! What the user sees and does: results, messages, the progress bar and Ctrl-C.

use crate::api::{Host, Outcome, Spell, Summarise, printable};
use crate::formats::is_standard_output;
use crate::report::words::number;
use crate::{Error, Message, Observer, Progress, Result, Setting};
use indicatif::{ProgressBar, ProgressStyle};
use std::io::{ErrorKind, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// The exit status after Ctrl-C.
pub(super) const INTERRUPTED: u8 = 130;
/// The exit status of a result that failed its check under the command's own choices.
const NOT_CONVERGED: u8 = 3;

const FIRST_DRAW_MS: u64 = 400;
const REDRAW_MS: u64 = 100;
const BAR_STEPS: u64 = 1000;

static STOP_ASKED: AtomicBool = AtomicBool::new(false);

pub(super) struct Terminal {
    /// It hides itself when standard error is no terminal.
    bar: ProgressBar,
    started: Instant,
    next_draw_ms: AtomicU64,
}

/// A setting as it is typed.
fn flag(setting: Setting, value: Option<&str>) -> String {
    let flag = match setting {
        Setting::Count => "-n".into(),
        Setting::Output => "-o".into(),
        Setting::Data => "DATA".into(),
        _ => format!("--{}", setting.name().replace('_', "-")),
    };
    value.into_iter().fold(flag, |flag, value| format!("{flag} {value}"))
}

/// One line on standard error.
pub(super) fn say(kind: &str, message: &Message) {
    // With nowhere to write, there is nobody to tell.
    let _ = writeln!(std::io::stderr(), "{kind}: {}", printable(&message.spelled(flag)));
}

/// Prints the warnings, and then the summary as text or as JSON, which keeps out of the way of a
/// result on standard output. Gives the exit status.
pub(super) fn print(outcome: Outcome<impl Summarise>, json: bool) -> Result<u8> {
    outcome.warnings.iter().for_each(|warning| say("warning", warning));
    let summary = outcome.summary(flag);
    let text = if json { summary.json() } else { summary.text() };
    let printed = match outcome.written.iter().any(|path| is_standard_output(path)) {
        true => writeln!(std::io::stderr(), "{text}"),
        false => writeln!(std::io::stdout(), "{text}"),
    };
    match printed {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::io(Path::new("standard output"), error))
        }
        _ => Ok(if outcome.failed_by_default { NOT_CONVERGED } else { 0 }),
    }
}

impl Terminal {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{prefix} {bar:30} {percent:>3}% {elapsed} {msg}");
        let bar = ProgressBar::new(BAR_STEPS).with_style(style.expect("the template is sound"));
        Self { bar, started: Instant::now(), next_draw_ms: FIRST_DRAW_MS.into() }
    }
}

impl Host for Terminal {
    fn note(&self, note: &Message) {
        say("note", note);
    }

    fn warn(&self, warning: &Message) {
        say("warning", warning);
    }

    fn spell(&self) -> Option<Spell> {
        Some(flag)
    }

    /// From here on, a first Ctrl-C asks the work to stop with its best result, and a second ends
    /// the program. Before, there is nothing to keep, and it ends the program at once.
    fn begin(&self) {
        // This fails only where a handler is already set.
        let _ = ctrlc::set_handler(|| {
            if STOP_ASKED.swap(true, Relaxed) {
                std::process::exit(INTERRUPTED.into());
            }
        });
    }

    fn interrupted(&self) -> bool {
        STOP_ASKED.load(Relaxed)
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
            let figure = progress.figure.map(|(name, value)| format!("{name} {}", number(value)));
            self.bar.set_message(figure.unwrap_or_default());
            self.bar.set_position((progress.fraction * BAR_STEPS as f64) as u64);
        }
        if self.interrupted() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
