//! Numbers as people and spreadsheets write them.

use crate::machine::{Decimal, decimal};

/// A finite number. A comma is a decimal point, but `1,234` is a number only where
/// `decimal_comma` says so.
pub(super) fn parse(text: &str, decimal_comma: bool) -> Option<f64> {
    let number = text.parse().ok().or_else(|| plain(text, decimal_comma)?.parse().ok());
    // Adding zero turns −0 into 0.
    number.filter(|number: &f64| number.is_finite()).map(|number| number + 0.0)
}

/// A number in the digits that read back exactly. A whole one has no point.
pub(super) fn text(number: f64) -> String {
    let mut text = format!("{:?}", number + 0.0);
    text.truncate(text.strip_suffix(".0").unwrap_or(&text).len());
    text
}

/// The number in a cell that a spreadsheet has formatted, such as `$1,200`, `45 %` or the negative
/// `(3.5)`, and its sign of a currency or of percent.
pub(super) fn unformatted(text: &str) -> Option<(String, Option<char>)> {
    let symbol = text.chars().find(|&sign| "$€£¥₹%".contains(sign));
    let (before, after) = symbol.and_then(|sign| text.split_once(sign)).unwrap_or((text, ""));
    let parts = [before, after].map(str::trim);
    if parts.iter().all(|part| part.contains(|sign: char| sign.is_ascii_digit())) {
        return None;
    }
    let bare = parts.concat();
    let owed = bare.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let bare = owed.or(bare.strip_suffix('-')).map(|size| format!("-{size}")).unwrap_or(bare);
    parse(&bare, true).map(|_| (bare, symbol))
}

/// A number with all its digits, if it has at most 28 before the point.
pub(super) fn exact(text: &str, decimal_comma: bool) -> Option<Decimal> {
    let rounded = parse(text, decimal_comma)?;
    // A float keeps 15 digits.
    let is_long = text.len() > 15 || rounded.abs() > 1e15;
    let digits = || text.parse().or_else(|_| Decimal::from_scientific(text)).ok();
    is_long.then(digits).flatten().or_else(|| decimal(rounded))
}

/// The text as Rust parses numbers: no groups of thousands, a decimal point, an ASCII minus.
fn plain(text: &str, decimal_comma: bool) -> Option<String> {
    let text = text.replace('−', "-").replace(['\u{a0}', '\u{202f}'], "");
    // Of a point and a comma, the earlier one groups thousands.
    let whole = text.rfind([',', '.']).map_or("", |decimal| &text[..decimal]);
    let ungrouped = match whole.chars().find(|mark| [',', '.'].contains(mark)) {
        Some(mark) if whole.split(mark).skip(1).any(|group| group.len() != 3) => return None,
        Some(mark) => text.replace(mark, ""),
        None if !decimal_comma && may_be_thousands(&text, ',') => return None,
        None => text,
    };
    Some(ungrouped.replace(',', "."))
}

/// Whether `mark` could be grouping thousands, as in `1,234`.
fn may_be_thousands(text: &str, mark: char) -> bool {
    text.trim_start_matches(['-', '−', '+']).split_once(mark).is_some_and(|(before, after)| {
        (1..=3).contains(&before.len())
            && !before.starts_with('0')
            && after.len() == 3
            && before.bytes().chain(after.bytes()).all(|byte| byte.is_ascii_digit())
    })
}

/// What starts a fraction. The other mark may group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum DecimalMark {
    Point,
    Comma,
}

/// What a point or a comma does in a number.
pub(super) enum MarkUse {
    Decimal,
    Grouping,
    /// As in `1.234`.
    Either,
}

impl DecimalMark {
    pub const BOTH: [Self; 2] = [Self::Point, Self::Comma];

    fn sign(self) -> char {
        ['.', ','][self as usize]
    }

    /// A number's [`text`] with this mark.
    pub fn write(self, number: f64) -> String {
        text(number).replace('.', &self.sign().to_string())
    }

    pub fn use_in(self, number: &str) -> Option<MarkUse> {
        let (_, after) = number.split_once(self.sign())?;
        Some(match after.contains(['.', ',']) {
            true => MarkUse::Grouping,
            false if may_be_thousands(number, self.sign()) => MarkUse::Either,
            false => MarkUse::Decimal,
        })
    }
}

/// Finds numbers such as `1.234`, which is 1234 where the decimal mark is a comma. Any other
/// number whose point must be decimal settles the doubt.
#[derive(Clone, Default)]
pub(super) struct ThousandsCheck {
    doubtful: Option<(usize, String)>,
    decimal: bool,
}

impl ThousandsCheck {
    pub fn see(&mut self, line: usize, text: &str) {
        if may_be_thousands(text, '.') {
            self.doubtful.get_or_insert_with(|| (line, text.into()));
        } else {
            self.decimal |= text.contains('.') && !text.contains(',');
        }
    }

    /// The line to blame, and the rest of a sentence that starts with what holds the number.
    pub fn doubt(self) -> Option<(usize, String)> {
        let (line, text) = self.doubtful.filter(|_| !self.decimal)?;
        let remedy = "remove it, or use a decimal comma";
        Some((line, format!("holds {text}, whose point may group thousands; {remedy}")))
    }
}
