//! Weights in rows, each with its 95% interval.

use super::Z_95;
use super::axes::Scale;
use super::canvas::{
    FULL, Figure, GREY, HALF, SOFT, ems, extent, label, line, rectangle, sign_colour, text_at,
};
use crate::formats::Markup;
use crate::report::Term;
use itertools::Itertools;

const ROW: f64 = 19.0;
const FONT: f64 = 12.5;
const STABILITY_WIDTH: f64 = 56.0;

/// `axis` names the quantity.
pub fn draw(html: &mut Markup, title: &str, axis: &str, terms: &[Term], caption: &str) {
    if terms.is_empty() {
        return;
    }
    let name = |term: &Term| match &term.units[..] {
        [first, second, .., _] if term.units.len() > 4 => {
            format!("{} – {} – …", label(first), label(second))
        }
        units => units.iter().map(|unit| label(unit)).join(" – "),
    };
    let names = terms.iter().map(name).collect_vec();
    let left = 12.0 + FONT * extent(names.iter().map(|name| ems(name)))[1];
    let width = if left > 0.55 * HALF { FULL } else { HALF };
    let stable = terms.iter().any(|term| term.stability.is_some());
    let (top, right) = if stable { (22.0, width - STABILITY_WIDTH) } else { (4.0, width - 14.0) };
    let bottom = top + ROW * terms.len() as f64;
    let interval = |term: &Term| [-Z_95, Z_95].map(|z| term.weight + z * term.error.unwrap_or(0.0));
    // One vast interval should not squeeze the others into a line.
    let reach = 3.0 * extent(terms.iter().map(|term| term.weight.abs()))[1];
    let ends = terms.iter().flat_map(interval).map(|end| end.clamp(-reach, reach));
    let scale = Scale::new(extent(ends.chain([0.0])), [left.min(0.7 * width), right]);
    let bars = match terms.iter().any(|term| term.error.is_some()) {
        true => " Bars are 95% intervals; a dot is open where its interval holds zero.",
        false => "",
    };
    Figure::new(title, [width, bottom + 46.0], &format!("{caption}{bars}")).draw(html, |svg| {
        for row in (0..terms.len()).step_by(2) {
            rectangle(svg, [0.0, top + ROW * row as f64], [width, ROW])
                .set("fill", "#f6f8fa")
                .end();
        }
        scale.draw_below(svg, [top, bottom], axis);
        line(svg, [scale.at(0.0), top], [scale.at(0.0), bottom], GREY).end();
        if stable {
            text_at(svg, [width - 4.0, 10.0], "end")
                .set("font-size", FONT)
                .set("fill", SOFT)
                .text("stability");
        }
        for (row, (term, name)) in terms.iter().zip(&names).enumerate() {
            let (y, colour, [low, high]) =
                (top + ROW * (row as f64 + 0.5), sign_colour(term.weight), interval(term));
            text_at(svg, [left.min(0.7 * width) - 8.0, y], "end").set("font-size", FONT).text(name);
            line(svg, [scale.at(low), y], [scale.at(high), y], colour).set("stroke-width", 2).end();
            let fill = if low < 0.0 && 0.0 < high { "#fff" } else { colour };
            (svg.tag("circle").at([
                ("cx", scale.at(term.weight)),
                ("cy", y),
                ("r", 3.8),
                ("stroke-width", 1.6),
            ]))
            .set("fill", fill)
            .set("stroke", colour)
            .with(|svg| svg.tag("title").text(crate::report::summary::weight_text(term)));
            if let Some(share) = term.stability {
                text_at(svg, [width - 4.0, y], "end")
                    .set("font-size", FONT)
                    .set("fill", SOFT)
                    .text(format_args!("{:.0}%", 100.0 * share));
            }
        }
    });
}
