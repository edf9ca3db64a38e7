//! Values that users may type, in every front end.

use std::time::Duration;

/// A value, or what to give instead.
pub type ParsedValue<T> = Result<T, &'static str>;

/// Past this, a float does not hold every whole number.
const EXACT_WHOLES: f64 = 9e15;

/// A whole number, which may be written as `1e6`.
pub fn whole<T: TryFrom<u64>>(text: &str) -> ParsedValue<T> {
    let is_whole = |value: &f64| (0.0..EXACT_WHOLES).contains(value) && value.fract() == 0.0;
    let float = || text.parse().ok().filter(is_whole).map(|value| value as u64);
    let value = text.parse().ok().or_else(float).ok_or("give a whole number, 0 or more")?;
    value.try_into().map_err(|_| "this is too large")
}

/// A time above 0, in seconds.
pub fn seconds(text: &str) -> ParsedValue<Duration> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("a time must be a number of seconds above 0")
}

/// A sequence identity: a share, a percentage, or `off` for 0.
pub fn identity(text: &str) -> ParsedValue<f64> {
    let share = match text.trim_end_matches('%').parse::<f64>() {
        Ok(percent) if text.ends_with('%') || percent > 1.0 => percent / 100.0,
        Ok(share) => share,
        Err(_) if text.eq_ignore_ascii_case("off") => 0.0,
        Err(_) => f64::NAN,
    };
    (0.0..=1.0).contains(&share).then_some(share).ok_or("give a share such as 0.8 or 80%, or off")
}
