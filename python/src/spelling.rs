//! Settings under the names that Python has for them.

use heatbath::Setting;

/// A setting as it is written in a call.
pub fn spell(setting: Setting, value: Option<&str>) -> String {
    match (setting, value) {
        (Setting::Json, _) => ".fields".into(),
        (Setting::Data | Setting::Clamp | Setting::Start, None) => setting.name().into(),
        _ => format!("{}={}", keyword(setting.name()), value.unwrap_or_default()),
    }
}

/// `from` is a word of Python's own.
pub fn keyword(field: &str) -> &str {
    if field == "from" { "from_" } else { field }
}
