//! A forest plot: weights in rows, each with its 95% confidence interval.

use super::Z_95;
use super::axes::Scale;
use super::canvas::{
    FULL, Figure, GREY, HALF, SOFT, ems, extent, label, line, rectangle, sign_colour, text_at,
};
use crate::formats::Markup;
use crate::report::summary::{NamedWeight, weight_text};
use itertools::Itertools;

const ROW: f64 = 19.0;
const FONT: f64 = 12.5;
const STABILITY_WIDTH: f64 = 56.0;

fn name(term: &NamedWeight) -> String {
    let more = if term.units.len() > 4 { " – …" } else { "" };
    term.units.iter().take(4).map(|unit| label(unit)).join(" – ") + more
}

fn interval(term: &NamedWeight) -> [f64; 2] {
    [-Z_95, Z_95].map(|z| term.weight + z * term.error.unwrap_or(0.0))
}

/// `axis` names the quantity. If `split`, the rows may go on in the page's second column.
pub fn draw(
    html: &mut Markup,
    [title, axis]: [&str; 2],
    terms: &[NamedWeight],
    caption: &str,
    split: bool,
) {
    if terms.is_empty() {
        return;
    }
    let left = 14.0 + FONT * extent(terms.iter().map(|term| ems(&name(term))))[1];
    let stable = terms.iter().any(|term| term.stability.is_some());
    let (top, right) = if stable { (22.0, STABILITY_WIDTH) } else { (4.0, 14.0) };
    let panel = if left + right > 0.6 * HALF { FULL } else { HALF };
    let split = split && panel == HALF;
    let rows = if split { terms.len().div_ceil(2) } else { terms.len() };
    let bottom = top + ROW * rows as f64;
    // Intervals are clipped, so that one very wide one does not flatten the others.
    let limit = 3.0 * extent(terms.iter().map(|term| term.weight.abs()))[1].max(1.0);
    let ends = terms.iter().flat_map(interval).map(|end| end.clamp(-limit, limit));
    let scale = Scale::new(extent(ends.chain([0.0])), [left.min(0.7 * panel), panel - right]);
    let bars = match terms.iter().any(|term| term.error.is_some()) {
        true => " Bars are 95% intervals; a dot is open where its interval holds zero.",
        false => "",
    };
    let size = [if split { FULL } else { panel }, bottom + 46.0];
    Figure::new(title, size, &format!("{caption}{bars}")).draw(html, |svg| {
        for (terms, shift) in terms.chunks(rows).zip([0.0, FULL - HALF]) {
            svg.tag("g").set("transform", format_args!("translate({shift})")).with(|svg| {
                for row in (0..rows).step_by(2) {
                    let corner = [0.0, top + ROW * row as f64];
                    rectangle(svg, corner, [panel, ROW]).set("fill", "#f6f8fa").end();
                }
                scale.draw_below(svg, [top, bottom], axis);
                line(svg, [scale.at(0.0), top], [scale.at(0.0), bottom], GREY).end();
                if stable {
                    aside(svg, [panel - 4.0, 10.0], "stability");
                }
                for (row, term) in terms.iter().enumerate() {
                    draw_row(svg, term, &scale, [panel, top + ROW * (row as f64 + 0.5)]);
                }
            });
        }
    });
}

fn aside(svg: &mut Markup, end: [f64; 2], text: &str) {
    text_at(svg, end, "end").set("font-size", FONT).set("fill", SOFT).text(text);
}

fn draw_row(svg: &mut Markup, term: &NamedWeight, scale: &Scale, [width, y]: [f64; 2]) {
    let (colour, [low, high]) = (sign_colour(term.weight), interval(term));
    text_at(svg, [scale.at(f64::MIN) - 8.0, y], "end").set("font-size", FONT).text(name(term));
    line(svg, [scale.at(low), y], [scale.at(high), y], colour).set("stroke-width", 2).end();
    let centre = [("cx", scale.at(term.weight)), ("cy", y)];
    let dot = svg.tag("circle").at(centre).at([("r", 3.8), ("stroke-width", 1.6)]);
    let fill = if low < 0.0 && 0.0 < high { "#fff" } else { colour };
    dot.set("fill", fill)
        .set("stroke", colour)
        .with(|svg| svg.tag("title").text(weight_text(term)));
    if let Some(share) = term.stability {
        aside(svg, [width - 4.0, y], &format!("{:.0}%", 100.0 * share));
    }
}
