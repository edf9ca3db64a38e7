//! Numbers and advice, worded for people.

pub(crate) use crate::formats::counted;
use crate::{Message, Setting, message};

/// A fault that more time mends, with that remedy.
pub(crate) fn needs_time(fault: impl Into<Message>) -> Message {
    message![fault.into(), "; give a longer ", Setting::Time]
}

/// Seven significant digits, or all those of a whole number.
pub(crate) fn number(value: f64) -> String {
    let rounded: f64 = format!("{value:.6e}").parse().unwrap_or(value);
    match value.abs() {
        size if size != 0.0 && !(1e-4..1e15).contains(&size) => format!("{rounded:e}"),
        size if size >= 1e6 => format!("{}", (value * 100.0).round() / 100.0),
        _ => format!("{}", rounded + 0.0),
    }
}

/// A figure to the digits that its error leaves meaningful.
pub(crate) fn with_error(value: f64, error: f64) -> String {
    if error == 0.0 {
        return format!("{value:.6}");
    }
    let digits = (1.0 - error.log10().floor()).clamp(0.0, 6.0) as usize;
    format!("{value:.digits$} ± {error:.digits$}")
}

/// A number to this many significant digits.
pub(super) fn rounded(value: f64, digits: usize) -> String {
    number(format!("{value:.*e}", digits - 1).parse().unwrap_or(value))
}

/// A whole number with its thousands set apart.
pub(crate) fn grouped(count: f64) -> String {
    let digits = format!("{count:.0}");
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// What follows a likelihood if it is that of the rows that the machine learned from.
pub(crate) fn on_rows(are_training_rows: bool) -> &'static str {
    if are_training_rows { ", on the training rows" } else { "" }
}
