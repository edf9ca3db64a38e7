//! Reads the values of options.

use std::time::Duration;

type Parsed<T> = Result<T, &'static str>;

/// Past this, a float no longer holds every whole number.
const EXACT_WHOLES: f64 = 9e15;

/// A whole number, which may be written as `1e6`.
pub(super) fn whole<T: TryFrom<u64>>(text: &str) -> Parsed<T> {
    let is_whole = |value: &f64| (0.0..EXACT_WHOLES).contains(value) && value.fract() == 0.0;
    let float = || text.parse().ok().filter(is_whole).map(|value| value as u64);
    let value = text.parse().ok().or_else(float).ok_or("give a whole number, 0 or more")?;
    value.try_into().map_err(|_| "this is too large")
}

pub(super) fn from_one(text: &str) -> Parsed<usize> {
    whole(text).ok().filter(|&value| value > 0).ok_or("give a whole number, 1 or more")
}

pub(super) fn seconds(text: &str) -> Parsed<Duration> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("a time must be a number of seconds above 0")
}

pub(super) fn effort(text: &str) -> Parsed<f64> {
    text.parse().ok().filter(|&effort| effort > 0.0).ok_or("the effort must be a number above 0")
}

/// A share, a percentage, or `off` for 0.
pub(super) fn identity(text: &str) -> Parsed<f64> {
    let share = match text.trim_end_matches('%').parse::<f64>() {
        Ok(percent) if text.ends_with('%') || percent > 1.0 => percent / 100.0,
        Ok(share) => share,
        Err(_) if text.eq_ignore_ascii_case("off") => 0.0,
        Err(_) => f64::NAN,
    };
    (0.0..=1.0).contains(&share).then_some(share).ok_or("give a share such as 0.8 or 80%, or off")
}
