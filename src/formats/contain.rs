//! Turns a library's panic on a damaged file into an error.

use crate::{Error, Result};
use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static CONTAINING: Cell<bool> = const { Cell::new(false) };
}

/// Runs a library's parser of this `kind` of file. A panic in it prints nothing.
pub(super) fn contained<T>(kind: &str, parse: impl FnOnce() -> Result<T>) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !CONTAINING.get() {
                usual(panic);
            }
        }));
    });
    let outer = CONTAINING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(parse));
    CONTAINING.set(outer);
    outcome.unwrap_or_else(|_| Err(damaged(kind, "its parts do not fit together")))
}

/// The error for a file that its parser has rejected.
pub(super) fn damaged(kind: &str, cause: impl Display) -> Error {
    let cause = super::wording::quoted(&cause.to_string());
    Error::invalid(format!("the {kind} is truncated or damaged ({cause}); copy or export it again"))
}
