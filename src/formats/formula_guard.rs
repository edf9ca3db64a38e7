//! Guards against CSV injection: a leading apostrophe keeps text from running as a formula.

use std::borrow::Cow;

/// Leading apostrophes are skipped, so that guarding can always be undone.
fn is_risky(text: &[u8]) -> bool {
    let bare = &text[text.iter().take_while(|&&byte| byte == b'\'').count()..];
    let is_number =
        || String::from_utf8_lossy(bare).replace(',', ".").parse().is_ok_and(f64::is_finite);
    match bare {
        [b'+' | b'-'] => false,
        [b'+' | b'-', ..] => !is_number(),
        // No formula starts with `#`, but a comment does.
        [b'=' | b'@' | b'#' | b'\t' | b'\r', ..] => true,
        _ => false,
    }
}

pub(super) fn guard(text: &[u8]) -> Cow<'_, [u8]> {
    if is_risky(text) { [b"'", text].concat().into() } else { text.into() }
}

pub(super) fn unguard(text: &[u8]) -> &[u8] {
    text.strip_prefix(b"'").filter(|rest| is_risky(rest)).unwrap_or(text)
}
