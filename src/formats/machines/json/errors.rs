//! The JSON parser's errors, in a user's words.

use crate::Error;
use crate::formats::input::InputFile;

/// Puts a failure to parse `text` into words.
pub fn explain(input: &InputFile, text: &str, error: &serde_json::Error) -> Error {
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let rest = line.get(error.column().saturating_sub(1)..).unwrap_or_default();
    let message = if error.is_eof() {
        "the JSON stops short: the file is truncated, or a bracket is not closed".to_owned()
    } else if ["NaN", "nan", "Inf", "inf"].iter().any(|word| rest.starts_with(word)) {
        "a number is NaN or infinite; every weight must be finite".to_owned()
    } else if rest.starts_with(['/', '#', '`']) {
        "JSON has no comments or Markdown fences; remove this one".to_owned()
    } else if error.is_syntax() {
        format!("this is not valid JSON: {} at column {}", cause(error), error.column())
    } else {
        cause(error)
    };
    input.error_at(error.line().max(1), message)
}

/// The parser's message without its position or Rust's names for types.
pub fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message
        .rsplit_once(" at line ")
        .map_or(&*message, |(cause, _)| cause)
        .replace("expected f64", "expected a number")
        .replace("expected usize", "expected a whole number")
        .replace("expected u32", "expected a whole number")
}
