//! The drawing of a network's strongest links.

use super::canvas::{
    FULL, Figure, GREY, HALF, INK, Point, ems, label, line, rectangle, sign_colour, text_at,
};
use super::{Z_95, layout};
use crate::formats::Markup;
use crate::machine::Network;
use crate::report::words::grouped;
use itertools::Itertools;
use std::collections::HashMap;

const MOST_NODES: usize = 400;
/// A network of more nodes takes the page's width.
const MOST_IN_HALF: usize = 12;
const FONTS: [f64; 7] = [15.0, 14.0, 13.0, 12.0, 11.0, 10.0, 9.0];
/// The most of the figure that nodes may cover: at other fonts, and at the smallest.
const COVER: [f64; 2] = [0.11, 0.2];
const DOT: f64 = 10.0;

/// The nodes and the links to draw, with the strongest link first.
fn choose(network: &Network) -> (Vec<u32>, Vec<usize>) {
    let count = network.nodes.len();
    let budget = (5 * count.min(MOST_NODES) / 2).max(36);
    let mut links = network.strongest(budget);
    if count > MOST_NODES {
        let mut nodes = Vec::new();
        links.retain(|&link| {
            let new =
                network.links[link].into_iter().filter(|end| !nodes.contains(end)).collect_vec();
            let fits = nodes.len() + new.len() <= MOST_NODES && network.weights[link] != 0.0;
            nodes.extend(new.into_iter().filter(|_| fits));
            fits
        });
        return (nodes, links);
    }
    // Each node's strongest link is drawn too, so that the layout has a place for it.
    let (size, mut own) = (|link: usize| network.weights[link].abs(), vec![None; count]);
    for (link, ends) in network.links.iter().enumerate() {
        for &end in ends {
            let best = &mut own[end as usize];
            *best = best.filter(|&best| size(best) >= size(link)).or(Some(link));
        }
    }
    links.extend(own.into_iter().flatten().sorted_by(|&a, &b| size(b).total_cmp(&size(a))));
    let links = links.into_iter().unique().filter(|&link| size(link) > 0.0);
    ((0..count as u32).collect(), links.collect())
}

/// The largest font at which the labels have room, and each node's size. With none, nodes
/// are dots.
fn fit_labels(labels: &[String], room: Point) -> (Option<f64>, Vec<Point>) {
    let sizes = |font: f64| {
        let height = if labels.iter().all(|label| ems(label) < 1.8) { 2.3 } else { 1.8 } * font;
        let widths = labels.iter().map(|label| font * (ems(label) + 1.1));
        widths
            .map(|width| [if width < 1.25 * height { height } else { width }, height])
            .collect_vec()
    };
    let cover = |font: &f64| sizes(*font).iter().map(|[width, height]| width * height).sum::<f64>();
    let allowed = |font: f64| COVER[usize::from(Some(&font) == FONTS.last())] * room[0] * room[1];
    let font = FONTS.into_iter().find(|font| cover(font) <= allowed(*font));
    (font, font.map_or(vec![[DOT; 2]; labels.len()], sizes))
}

/// `meaning` says what the colours stand for. Returns whether half the page's width is left free.
pub fn draw(html: &mut Markup, network: &Network, meaning: &str) -> bool {
    let (nodes, links) = choose(network);
    let Some(&first) = links.first() else { return false };
    let labels = nodes.iter().map(|&node| label(&network.nodes[node as usize].name)).collect_vec();
    let room = match nodes.len() {
        0..=MOST_IN_HALF => [HALF, 480.0],
        count => [FULL, (480.0 + 2.0 * count as f64).min(900.0)],
    };
    let (font, sizes) = fit_labels(&labels, room);
    let numbers: HashMap<u32, usize> = nodes.iter().copied().zip(0..).collect();
    let ends = |link: usize| network.links[link].map(|end| numbers[&end]);
    let share = |link: usize| (network.weights[link] / network.weights[first]).abs();
    let lengths =
        links.iter().map(|&link| (ends(link), 2.4 - 1.4 * share(link).sqrt())).collect_vec();
    let places = layout::arrange(&sizes, &lengths, room);
    let is_unsure = |link: usize| {
        network.error(link).is_some_and(|error| Z_95 * error > network.weights[link].abs())
    };

    let mut caption = format!(
        "{meaning} A wider line is a stronger coupling, and nodes joined by one lie closer."
    );
    let all = network.weights.iter().filter(|&&weight| weight != 0.0).count();
    if links.iter().any(|&link| is_unsure(link)) {
        caption += " A dashed one has a 95% interval that holds zero.";
    }
    if nodes.iter().any(|&node| network.nodes[node as usize].hidden) {
        caption += " Hidden units are dark.";
    }
    if links.len() < all {
        let [drawn, all] = [links.len(), all].map(|count| grouped(count as f64));
        caption += &format!(" The strongest {drawn} of {all} are drawn.");
    }
    if nodes.len() < network.nodes.len() {
        let units = grouped(network.nodes.len() as f64);
        caption += &format!(" They join {} of the {units} units.", nodes.len());
    }
    if font.is_none() {
        caption += " Point at a node for its name.";
    }
    let alike = share(links[links.len() - 1]) > 0.8;
    let widest =
        (36.0 / (nodes.len() as f64).sqrt()).clamp(4.0, 9.0) * if alike { 0.4 } else { 1.0 };
    Figure::new("Network", room, &caption).draw(html, |svg| {
        for &link in links.iter().rev() {
            let ([a, b], width) = (ends(link), (widest * share(link)).max(0.7));
            let line = line(svg, places[a], places[b], sign_colour(network.weights[link]))
                .at([("stroke-width", width), ("opacity", 0.4 + 0.55 * share(link))]);
            if is_unsure(link) { line.set("stroke-dasharray", "5 4") } else { line }.end();
        }
        for (((&node, label), size), place) in nodes.iter().zip(&labels).zip(&sizes).zip(&places) {
            let node = &network.nodes[node as usize];
            let [fill, ink] = if node.hidden { ["#46525f", "#fff"] } else { ["#f6f8fa", INK] };
            svg.tag("g").with(|svg| {
                svg.tag("title").text(&node.name);
                let corner = [0, 1].map(|axis| place[axis] - size[axis] / 2.0);
                let pill = rectangle(svg, corner, *size).at([("rx", size[1] / 2.0)]);
                pill.set("fill", fill).set("stroke", GREY).end();
                if let Some(font) = font {
                    let text = text_at(svg, *place, "middle").set("font-size", font);
                    text.set("fill", ink).text(label);
                }
            });
        }
    });
    room[0] == HALF
}
