//! Nodes at fixed places, between which any set of links can be drawn.

use super::canvas::{Figure, GREY, INK, Point, ems, label, line, link_colour, rectangle, text_at};
use super::colours::Colours;
use super::{holds_zero, layout};
use crate::formats::Markup;
use crate::machine::Network;
use crate::report::summary::{NamedWeight, weight_text};
use crate::statistics::quantile;
use itertools::Itertools;
use std::collections::HashMap;

const FONTS: [f64; 7] = [15.0, 14.0, 13.0, 12.0, 11.0, 10.0, 9.0];
/// The most of the figure that nodes may cover: at other fonts, and at the smallest.
const COVER: [f64; 2] = [0.11, 0.2];
/// A link's length is the median weight over its own, within these bounds.
const LENGTHS: [f64; 2] = [0.6, 1.8];
const DOT: f64 = 10.0;
/// More lines than this do not tell their weights when they are pointed at, which keeps a page small.
const MOST_NAMED_LINES: usize = 1000;

pub struct Drawing<'a> {
    nodes: Vec<u32>,
    /// Each node's place among them.
    numbers: HashMap<u32, usize>,
    labels: Vec<String>,
    /// With none, nodes are dots.
    pub font: Option<f64>,
    sizes: Vec<Point>,
    places: Vec<Point>,
    room: Point,
    colours: &'a Colours<'a>,
}

/// The largest font at which the labels have room, and each node's size.
pub fn fit_labels(labels: &[String], room: Point) -> (Option<f64>, Vec<Point>) {
    let are_short = labels.iter().all(|label| ems(label) < 1.8);
    let sizes = |font: f64| {
        let height = if are_short { 2.3 } else { 1.8 } * font;
        let widths = labels.iter().map(|label| font * (ems(label) + 0.8));
        widths
            .map(|width| [if width < 1.1 * height { height } else { width }, height])
            .collect_vec()
    };
    let cover = |font: &f64| sizes(*font).iter().map(|[width, height]| width * height).sum::<f64>();
    let allowed = |font: f64| COVER[usize::from(Some(&font) == FONTS.last())] * room[0] * room[1];
    let font = FONTS.into_iter().find(|font| cover(font) <= allowed(*font));
    (font, font.map_or(vec![[DOT; 2]; labels.len()], sizes))
}

impl<'a> Drawing<'a> {
    /// Places some nodes so that the `links` between them are short, and the strong ones shortest.
    pub fn new(
        network: &Network,
        nodes: Vec<u32>,
        links: &[usize],
        room: Point,
        colours: &'a Colours,
    ) -> Self {
        let labels = nodes.iter().map(|&node| label(&network.nodes[node as usize].name));
        let labels = labels.collect_vec();
        let (font, sizes) = fit_labels(&labels, room);
        let numbers: HashMap<u32, usize> = nodes.iter().copied().zip(0..).collect();
        let size = |&link: &usize| network.weights[link].abs();
        let median = quantile(&links.iter().map(size).chain([0.0]).collect_vec(), 0.5);
        let length = |link: &usize| {
            let length = (median / size(link)).clamp(LENGTHS[0], LENGTHS[1]);
            (network.links[*link].map(|end| numbers[&end]), length)
        };
        let places = layout::arrange(&sizes, &links.iter().map(length).collect_vec(), room);
        Self { nodes, numbers, labels, font, sizes, places, room, colours }
    }

    /// A figure of some links of a network on the same nodes. A weight of `widest` gets the widest line.
    pub fn draw(
        &self,
        html: &mut Markup,
        [title, caption]: [&str; 2],
        network: &Network,
        links: &[usize],
        widest: f64,
    ) {
        let share = |link: usize| network.weights[link].abs() / widest;
        let alike = links.len() > 10 && links.iter().all(|&link| share(link) > 0.8);
        let most = (36.0 / (self.nodes.len() as f64).sqrt()).clamp(4.0, 9.0);
        let most = if alike { 0.4 * most } else { most };
        let [width, height] = self.room;
        let size = [width, height + self.colours.key_height(width)];
        Figure::new(title, size, caption).draw(html, |svg| {
            for &link in links.iter().sorted_by(|&&a, &&b| share(a).total_cmp(&share(b))) {
                let [from, to] = network.links[link].map(|end| self.places[self.numbers[&end]]);
                let term = NamedWeight::of_link(network, link);
                let stroke = (most * share(link)).max(0.7);
                let mut line = line(svg, from, to, link_colour(&term))
                    .at([("stroke-width", stroke), ("opacity", 0.2 + 0.75 * share(link).sqrt())]);
                if holds_zero(network, link) == Some(true) {
                    line = line.set("stroke-dasharray", "5 4");
                }
                match links.len() {
                    0..=MOST_NAMED_LINES => line.with(|svg| {
                        let names = term.units.iter().map(|name| label(name)).join(" – ");
                        svg.tag("title").text(format_args!("{names}: {}", weight_text(&term)));
                    }),
                    _ => line.end(),
                }
            }
            (0..self.nodes.len()).for_each(|number| self.draw_node(svg, network, number));
            self.colours.draw_key(svg, height, width);
        });
    }

    fn draw_node(&self, svg: &mut Markup, network: &Network, number: usize) {
        let node = &network.nodes[self.nodes[number] as usize];
        let (place, size) = (self.places[number], self.sizes[number]);
        let (fill, ink) = match self.colours.of(&node.name) {
            Some(colour) => (colour, INK),
            None if node.hidden => ("#46525f".into(), "#fff"),
            None => ("#f6f8fa".into(), INK),
        };
        svg.tag("g").with(|svg| {
            svg.tag("title").text(&node.name);
            let corner = [0, 1].map(|axis| place[axis] - size[axis] / 2.0);
            let pill = rectangle(svg, corner, size).at([("rx", size[1] / 2.0)]);
            pill.set("fill", fill).set("stroke", GREY).end();
            if let Some(font) = self.font {
                let text = text_at(svg, place, "middle").set("font-size", font);
                text.set("fill", ink).text(&self.labels[number]);
            }
        });
    }
}

/// The size of the strongest of some links, which is above 0.
pub fn largest(network: &Network, links: &[usize]) -> f64 {
    links.iter().fold(f64::MIN_POSITIVE, |top, &link| top.max(network.weights[link].abs()))
}
