//! The one way in which dates from files with types are written.

/// An ISO 8601 date and time as spreadsheets take it: without the `T`, and without a midnight.
pub(super) fn iso_date(text: &str) -> String {
    text.replace('T', " ").trim_end_matches(" 00:00:00").into()
}
