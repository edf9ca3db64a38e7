//! The parts that messages share: quoted text, counts and common remedies.

use crate::{Message, Setting, message};

/// The first few of some names or values, quoted for a message.
pub(crate) fn listed(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(8).map(|item| quoted(item.as_ref())).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The start of a user's text, quoted for a message.
pub(super) fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}", format!("{}…", &text[..end])),
        None => format!("{text:?}"),
    }
}

/// The remedy for numbers that are not states.
pub(super) fn give_threshold() -> Message {
    message!["give ", Setting::Threshold.with("X"), " to turn X and above on"]
}

/// The remedy for measurements in some columns, or in `all`.
pub(super) fn give_real(columns: &str) -> Message {
    message!["keep them as measurements with ", Setting::Real.with(columns)]
}

/// A mention of the threshold for one column.
pub(super) fn threshold_for(name: &str, on: impl std::fmt::Display) -> Message {
    Setting::Threshold.with(as_argument(&format!("{name}={on}")))
}

/// A cause whose remedy is to omit a setting.
pub(super) fn leave_out(cause: impl Into<Message>, setting: Setting) -> Message {
    message![cause, "; leave out ", setting]
}

/// A cause that may mean that the file is of another format.
pub(super) fn or_other_format(cause: impl Into<Message>) -> Message {
    message![cause, "; ", Setting::Format, " names another format"]
}

/// A name or a value as it is typed for a setting: in quotes, unless it is plain.
pub(super) fn as_argument(text: &str) -> String {
    let is_plain = text.chars().all(|letter| letter.is_alphanumeric() || "_.,=-".contains(letter));
    if is_plain && text.len() < 60 { text.into() } else { quoted(text) }
}
