//! A forest plot: weights in rows, each with its 95% confidence interval.

use super::Z_95;
use super::axes::Scale;
use super::canvas::{
    FULL, Figure, GREY, HALF, SOFT, WIDEST_LABEL, ems, extent, label_within, line, link_colour,
    rectangle, text_at,
};
use crate::formats::Markup;
use crate::report::summary::{NamedWeight, weight_text};
use itertools::Itertools;

const ROW: f64 = 19.0;
const FONT: f64 = 12.5;
const ASIDE_WIDTH: f64 = 72.0;
/// The most names in a row, and the width that they share, in multiples of the font's size.
const MOST_NAMES: usize = 4;
const NAMES_WIDTH: f64 = 52.0;

pub struct Row {
    pub term: NamedWeight,
    /// A figure to its right.
    pub aside: Option<String>,
    /// Whether its dot is open.
    pub is_open: bool,
}

fn name(term: &NamedWeight) -> String {
    let more = if term.units.len() > MOST_NAMES { " – …" } else { "" };
    let width = WIDEST_LABEL.min(NAMES_WIDTH / term.units.len().min(MOST_NAMES) as f64);
    term.units.iter().take(MOST_NAMES).map(|unit| label_within(unit, width)).join(" – ") + more
}

fn interval(term: &NamedWeight) -> [f64; 2] {
    let least = if term.is_signed { f64::MIN } else { 0.0 };
    [-Z_95, Z_95].map(|z| (term.weight + z * term.error.unwrap_or(0.0)).max(least))
}

/// `axis` names the quantity. If `split`, the rows may go on in the page's second column.
pub fn draw(
    html: &mut Markup,
    [title, axis]: [&str; 2],
    terms: &[NamedWeight],
    caption: &str,
    split: bool,
) {
    let row = |term: &NamedWeight| Row {
        term: term.clone(),
        aside: term.stability.map(|share| format!("{:.0}%", 100.0 * share)),
        is_open: term.error.is_some_and(|error| Z_95 * error > term.weight.abs()),
    };
    let bars = match terms.iter().any(|term| term.error.is_some()) {
        true => " Bars are 95% intervals; a dot is open where its interval holds zero.",
        false => "",
    };
    let rows = terms.iter().map(row).collect_vec();
    draw_rows(html, [title, axis, "stability"], &rows, &format!("{caption}{bars}"), split);
}

/// The same, with a `heading` for the figures beside the rows.
pub fn draw_rows(
    html: &mut Markup,
    [title, axis, heading]: [&str; 3],
    all: &[Row],
    caption: &str,
    split: bool,
) {
    if all.is_empty() {
        return;
    }
    let terms = || all.iter().map(|row| &row.term);
    let left = 14.0 + FONT * extent(terms().map(|term| ems(&name(term))))[1];
    let has_asides = all.iter().any(|row| row.aside.is_some());
    let (top, right) = if has_asides { (22.0, ASIDE_WIDTH) } else { (4.0, 22.0) };
    let panel = if left + right > 0.65 * HALF { FULL } else { HALF };
    let split = split && panel == HALF;
    let rows = if split { all.len().div_ceil(2) } else { all.len() };
    let bottom = top + ROW * rows as f64;
    // Intervals are clipped, so that one very wide one does not flatten the others.
    let limit = 3.0 * extent(terms().map(|term| term.weight.abs()))[1].max(1.0);
    let ends = terms().flat_map(interval).map(|end| end.clamp(-limit, limit));
    let scale = Scale::new(extent(ends.chain([0.0])), [left, panel - right]);
    let size = [if split { FULL } else { panel }, bottom + 46.0];
    Figure::new(title, size, caption).draw(html, |svg| {
        for (column, shift) in all.chunks(rows).zip([0.0, FULL - HALF]) {
            svg.tag("g").set("transform", format_args!("translate({shift})")).with(|svg| {
                for row in (0..rows).step_by(2) {
                    let corner = [0.0, top + ROW * row as f64];
                    rectangle(svg, corner, [panel, ROW]).set("fill", "#f6f8fa").end();
                }
                scale.draw_below(svg, [top, bottom], axis);
                line(svg, [scale.at(0.0), top], [scale.at(0.0), bottom], GREY).end();
                if has_asides {
                    aside(svg, [panel - 4.0, 10.0], heading);
                }
                for (place, row) in column.iter().enumerate() {
                    draw_row(svg, row, &scale, [panel, top + ROW * (place as f64 + 0.5)]);
                }
            });
        }
    });
}

fn aside(svg: &mut Markup, end: [f64; 2], text: &str) {
    text_at(svg, end, "end").set("font-size", FONT).set("fill", SOFT).text(text);
}

fn draw_row(svg: &mut Markup, row: &Row, scale: &Scale, [width, y]: [f64; 2]) {
    let term = &row.term;
    let (colour, [low, high]) = (link_colour(term), interval(term));
    text_at(svg, [scale.at(f64::MIN) - 8.0, y], "end").set("font-size", FONT).text(name(term));
    line(svg, [scale.at(low), y], [scale.at(high), y], colour).set("stroke-width", 2).end();
    let centre = [("cx", scale.at(term.weight)), ("cy", y)];
    let dot = svg.tag("circle").at(centre).at([("r", 3.8), ("stroke-width", 1.6)]);
    let fill = if row.is_open { "#fff" } else { colour };
    dot.set("fill", fill)
        .set("stroke", colour)
        .with(|svg| svg.tag("title").text(weight_text(term)));
    row.aside.iter().for_each(|text| aside(svg, [width - 4.0, y], text));
}
