//! A sequence as a line, with an arc for each predicted contact.

use super::canvas::{FULL, Figure, GREY, POSITIVE, SOFT, label, line, stroke, text_at};
use crate::formats::Markup;
use crate::machine::Network;

const HEIGHT: f64 = 290.0;
const MARGIN: f64 = 16.0;

/// `links` are those to draw, the best first.
pub fn draw(html: &mut Markup, contacts: &Network, links: &[usize], caption: &str) {
    let Some(&best) = links.first() else { return };
    let (sites, base) = (contacts.nodes.len(), HEIGHT - 28.0);
    let x = |site: usize| MARGIN + (FULL - 2.0 * MARGIN) * site as f64 / (sites - 1) as f64;
    let span =
        |link: usize| x(contacts.links[link][1] as usize) - x(contacts.links[link][0] as usize);
    let rise = ((base - 6.0) / links.iter().map(|&link| span(link)).fold(1.0, f64::max)).min(0.5);
    Figure::new("Network", [FULL, HEIGHT], caption).draw(html, |svg| {
        for &link in links.iter().rev() {
            let (start, span) = (x(contacts.links[link][0] as usize), span(link));
            let share = contacts.weights[link] / contacts.weights[best];
            let (across, up) = (span / 2.0, rise * span);
            let arc = format!("M{start:.1} {base}a{across:.1} {up:.1} 0 0 1 {span:.1} 0");
            let (width, opacity) = ((4.5 * share).max(0.7), 0.3 + 0.65 * share);
            stroke(svg, arc, POSITIVE, width).at([("opacity", opacity)]).end();
        }
        line(svg, [x(0), base], [x(sites - 1), base], SOFT).set("stroke-width", 2).end();
        let step =
            [1, 2, 5, 10, 20, 50, 100].into_iter().find(|step| sites / step <= 28).unwrap_or(500);
        for site in (step - 1..sites).step_by(step) {
            line(svg, [x(site), base], [x(site), base + 6.0], GREY).end();
            text_at(svg, [x(site), base + 17.0], "middle").text(label(&contacts.nodes[site].name));
        }
    });
}
