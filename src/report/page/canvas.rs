//! What every figure is drawn with: sizes, colours, text and strokes.

use crate::formats::{Markup, Tag};
use crate::report::words::rounded;
use itertools::Itertools;
use std::fmt::Display;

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

const LONGEST_LABEL: usize = 32;
/// The letters kept at the end of a long label, since names often differ only there.
const KEPT_ENDING: usize = 8;

pub type Point = [f64; 2];

pub fn sign_colour(weight: f64) -> &'static str {
    if weight < 0.0 { NEGATIVE } else { POSITIVE }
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
                .set("font-size", 13)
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

/// A name, with its middle cut out if it is long.
pub fn label(name: &str) -> String {
    let letters = name.chars().collect_vec();
    if letters.len() <= LONGEST_LABEL {
        return name.into();
    }
    let (start, end) =
        (&letters[..LONGEST_LABEL - KEPT_ENDING - 1], &letters[letters.len() - KEPT_ENDING..]);
    start.iter().chain(&['…']).chain(end).collect()
}

/// About how wide a text is, in multiples of the font's size.
pub fn ems(text: &str) -> f64 {
    let width = |letter: char| match letter {
        'i' | 'j' | 'l' | 'f' | 't' | 'r' | 'I' | ' ' | '.' | ',' | '-' | '/' => 0.32,
        'm' | 'w' | 'M' | 'W' | '\u{2014}'.. => 0.95,
        'A'..='Z' => 0.7,
        _ => 0.57,
    };
    text.chars().map(width).sum()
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
