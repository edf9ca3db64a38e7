//! What every figure is drawn with: sizes, colours, text and strokes.

use crate::formats::{Markup, Tag};
use crate::report::summary::NamedWeight;
use crate::report::words::rounded;
use itertools::Itertools;
use std::fmt::Display;
use unicode_normalization::char::is_combining_mark;

/// The widths of a figure in one column of the page, and in both.
pub const HALF: f64 = 540.0;
pub const FULL: f64 = 1120.0;

pub const INK: &str = "#1d2733";
pub const SOFT: &str = "#5b6776";
pub const GREY: &str = "#9aa5b1";
pub const RULE: &str = "#e6eaef";
/// Blue and orange, which the colour-blind tell apart.
pub const POSITIVE: &str = "#1f6cb5";
pub const NEGATIVE: &str = "#d9611e";
/// For a coupling that has no sign.
pub const NEUTRAL: &str = "#5f6368";

/// The size of a figure's text, unless it sets another.
pub const FONT: f64 = 13.0;
/// The width of the widest label, in multiples of its font's size.
pub const WIDEST_LABEL: f64 = 18.0;
/// The share of that which goes to the end of a long name, since names often differ only there.
const KEPT_ENDING: f64 = 0.3;

pub type Point = [f64; 2];

pub fn link_colour(term: &NamedWeight) -> &'static str {
    match (term.is_signed, term.weight < 0.0) {
        (false, _) => NEUTRAL,
        (_, true) => NEGATIVE,
        _ => POSITIVE,
    }
}

/// A titled drawing with a caption.
pub struct Figure<'a> {
    pub title: &'a str,
    /// A class of the style sheet, and a word or two.
    pub badge: Option<(&'static str, &'static str)>,
    pub size: Point,
    pub caption: &'a str,
}

impl<'a> Figure<'a> {
    pub fn new(title: &'a str, size: Point, caption: &'a str) -> Self {
        Self { title, badge: None, size, caption }
    }

    /// The drawing has no styles but its own, so that it can be lifted from the page.
    pub fn draw(self, html: &mut Markup, drawing: impl FnOnce(&mut Markup)) {
        let [width, height] = self.size;
        html.tag("figure").set("class", if width > HALF { "wide" } else { "half" }).with(|html| {
            html.tag("h3").with(|html| {
                html.text(self.title);
                if let Some((class, text)) = self.badge {
                    html.tag("span").set("class", class).text(text);
                }
            });
            (html.tag("svg").set("viewBox", format_args!("0 0 {width:.0} {height:.0}")))
                .set("role", "img")
                .set("aria-label", self.title)
                .set("font-family", "Helvetica Neue, Helvetica, Arial, sans-serif")
                .set("font-size", FONT)
                .set("fill", INK)
                .with(drawing);
            html.tag("figcaption").text(self.caption);
        });
        html.literal("\n");
    }
}

/// Text whose middle is at the point's height; `anchor` is `start`, `middle` or `end`.
pub fn text_at<'a>(svg: &'a mut Markup, [x, y]: Point, anchor: &'static str) -> Tag<'a> {
    svg.tag("text").at([("x", x), ("y", y)]).set("dy", ".35em").set("text-anchor", anchor)
}

/// The same, turned anticlockwise.
pub fn turned_text_at<'a>(
    svg: &'a mut Markup,
    [x, y]: Point,
    anchor: &'static str,
    degrees: u8,
) -> Tag<'a> {
    text_at(svg, [x, y], anchor).set("transform", format_args!("rotate(-{degrees} {x:.1} {y:.1})"))
}

pub fn line<'a>(svg: &'a mut Markup, from: Point, to: Point, colour: &'static str) -> Tag<'a> {
    svg.tag("line")
        .at([("x1", from[0]), ("y1", from[1]), ("x2", to[0]), ("y2", to[1])])
        .set("stroke", colour)
}

pub fn rectangle(svg: &mut Markup, [x, y]: Point, [width, height]: Point) -> Tag<'_> {
    svg.tag("rect").at([("x", x), ("y", y), ("width", width), ("height", height)])
}

pub fn stroke<'a>(
    svg: &'a mut Markup,
    path: impl Display,
    colour: &'static str,
    width: f64,
) -> Tag<'a> {
    (svg.tag("path").set("d", path).set("fill", "none").set("stroke", colour))
        .at([("stroke-width", width)])
        .set("stroke-linecap", "round")
        .set("stroke-linejoin", "round")
}

pub fn polyline(points: impl IntoIterator<Item = Point>) -> String {
    let commands = std::iter::once('M').chain(std::iter::repeat('L'));
    commands.zip(points).map(|(command, [x, y])| format!("{command}{x:.1} {y:.1}")).collect()
}

/// A path of zero-length segments, which round caps show as dots. Overlapping ones are dropped.
pub fn dots(points: impl IntoIterator<Item = Point>) -> String {
    let apart = points.into_iter().unique_by(|point| point.map(|place| (place / 1.5) as i32));
    apart.map(|[x, y]| format!("M{x:.1} {y:.1}h0")).collect()
}

/// A name on one line, with its middle cut out if it is wide.
pub fn label(name: &str) -> String {
    label_within(name, WIDEST_LABEL)
}

/// The same, no wider than so many [`ems`].
pub fn label_within(name: &str, width: f64) -> String {
    let shown = |letter: char| match letter {
        _ if letter.is_whitespace() => ' ',
        // These would turn round the text that follows the name.
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '\u{fffd}',
        _ => letter,
    };
    // A tall stack of accents would reach into the rows above.
    let runs = name.chars().map(shown).chunk_by(|&letter| is_combining_mark(letter));
    let runs =
        runs.into_iter().flat_map(|(marks, run)| run.take(if marks { 3 } else { usize::MAX }));
    let whole: String = runs.collect();
    if ems(&whole) <= width {
        return whole;
    }
    let fitting = |letters: &mut dyn Iterator<Item = char>, mut room: f64| {
        let fits = |&letter: &char| {
            room -= letter_ems(letter);
            room >= 0.0
        };
        letters.take_while(fits).collect_vec()
    };
    let start = fitting(&mut whole.chars(), (1.0 - KEPT_ENDING) * width - letter_ems('…'));
    let end = fitting(&mut whole.chars().rev(), KEPT_ENDING * width);
    start.into_iter().chain(['…']).chain(end.into_iter().rev()).collect()
}

/// About the most that a text takes, in multiples of the font's size. A page cannot know its reader's
/// font, so these are the widths of DejaVu Sans, a wide one that often stands in for Helvetica.
pub fn ems(text: &str) -> f64 {
    text.chars().map(letter_ems).sum()
}

fn letter_ems(letter: char) -> f64 {
    match letter {
        'i' | 'j' | 'l' | 'I' | 'J' | ' ' | '.' | ',' | '\'' => 0.32,
        'f' | 't' | 'r' | '-' | '/' | '(' | ')' | '[' | ']' | ':' | ';' | '!' => 0.42,
        'm' | 'w' | 'M' | 'W' | '@' | '%' => 1.0,
        'A' | 'B' | 'C' | 'E' | 'F' | 'K' | 'L' | 'P' | 'R'..='T' | 'V' | 'X'..='Z' => 0.7,
        'A'..='Z' | '&' => 0.79,
        '+' | '<' | '=' | '>' | '#' | '^' | '~' | '−' | '±' => 0.84,
        '\0'..='\x1f' => 1.1,
        ' '..='~' | 'ç'..='ÿ' | 'à'..='å' | '–' => 0.64,
        '\u{300}'..='\u{36f}' => 0.0,
        // Cuneiform and a few ornaments are as wide as words.
        '\u{2e3a}'..='\u{2e3b}'
        | '\u{a9c1}'..='\u{a9c5}'
        | '\u{fdfa}'..='\u{fdfd}'
        | '\u{12000}'..='\u{1254f}' => 10.0,
        'ж' | 'ш' | 'щ' | 'ф' | 'ю' | 'æ' | 'œ' => 1.05,
        _ if letter.is_lowercase() => 0.76,
        '\u{2600}'..='\u{27ff}' | '\u{1f000}'..='\u{1faff}' => 1.45,
        _ => 1.1,
    }
}

/// A number to this many significant digits, with a true minus sign.
pub fn signed(value: f64, digits: usize) -> String {
    rounded(value, digits).replace('-', "−")
}

/// The least and the greatest of some values, or zeros.
pub fn extent(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite.minmax().into_option().map_or([0.0; 2], Into::into)
}
