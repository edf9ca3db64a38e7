//! Settings under the names that Python has for them.

use heatbath::Setting;

/// A setting as it is written in a call.
pub fn spell(setting: Setting, value: Option<&str>) -> String {
    match (setting, value) {
        (Setting::Json, _) => ".fields".into(),
        (Setting::Data | Setting::Clamp | Setting::Start, None) => setting.name().into(),
        (_, None) => format!("{}=", keyword(setting.name())),
        (_, Some(value)) => format!("{}={}", keyword(setting.name()), literal(setting, value)),
    }
}

/// A value that is given as on a command line. `X` stands for a number.
fn literal(setting: Setting, value: &str) -> String {
    match (setting, value.rsplit_once('=')) {
        (Setting::Header, _) => if value == "yes" { "True" } else { "False" }.into(),
        (Setting::Threshold, Some((name, on))) => format!("{{{name:?}: {on}}}"),
        _ if value == "X" || value.starts_with('"') || value.parse().is_ok_and(f64::is_finite) => {
            value.into()
        }
        _ => format!("{value:?}"),
    }
}

/// `from` is a word of Python's own, and one keyword gives both kinds of threshold.
pub fn keyword(field: &str) -> &str {
    match field {
        "from" => "from_",
        "thresholds" => "threshold",
        _ => field,
    }
}
