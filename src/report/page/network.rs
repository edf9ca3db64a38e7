//! Which of a network's links are drawn, and the words that say so.

use super::canvas::{FULL, HALF, Point, ems};
use super::colours::Colours;
use super::drawing::{Drawing, largest};
use super::holds_zero;
use crate::formats::Markup;
use crate::machine::{Network, Training};
use crate::report::words::grouped;
use itertools::Itertools;
use std::collections::HashSet;

/// The most nodes of a drawing, and of one whose edges a fit selected: a layout takes cubic time.
const MOST_NODES: usize = 400;
const MOST_SELECTED_NODES: usize = 1200;
/// The most selected edges, which bounds the page's size.
const MOST_SELECTED: usize = 30_000;
/// So few links are all drawn.
const FEW_LINKS: usize = 36;
/// More links than this for each node hide each other.
const LINKS_PER_NODE: usize = 8;
/// A network of more nodes, or with wider names, takes the page's width.
const MOST_IN_HALF: usize = 12;
const WIDEST_IN_HALF: f64 = 12.0;

/// The size of a drawing that takes the page's width.
pub fn full_room(nodes: usize) -> Point {
    [FULL, (480.0 + 8.0 * nodes as f64).min(900.0)]
}

/// The nodes to draw, and the links that place them: the strongest, and each node's own strongest.
pub fn skeleton(network: &Network, most_nodes: usize) -> (Vec<u32>, Vec<usize>) {
    let (count, size) = (network.nodes.len(), |link: usize| network.weights[link].abs());
    let mut links = network.strongest((5 * count.min(most_nodes) / 2).max(FEW_LINKS));
    links.retain(|&link| size(link) > 0.0);
    if count > most_nodes {
        let mut nodes = Vec::new();
        links.retain(|&link| {
            let new =
                network.links[link].into_iter().filter(|end| !nodes.contains(end)).collect_vec();
            let fits = nodes.len() + new.len() <= most_nodes;
            nodes.extend(new.into_iter().filter(|_| fits));
            fits
        });
        return (nodes, links);
    }
    let mut own = vec![None; count];
    for (link, ends) in network.links.iter().enumerate().filter(|&(link, _)| size(link) > 0.0) {
        for &end in ends {
            let best = &mut own[end as usize];
            *best = best.filter(|&best| size(best) >= size(link)).or(Some(link));
        }
    }
    links.extend(own.into_iter().flatten());
    ((0..count as u32).collect(), links.into_iter().unique().collect())
}

/// The strongest `most` of those `links` that join two of the `nodes`.
pub fn within(network: &Network, links: &[usize], nodes: &[u32], most: usize) -> Vec<usize> {
    let nodes: HashSet<&u32> = nodes.iter().collect();
    let is_inside = |&link: &usize| network.links[link].iter().all(|end| nodes.contains(end));
    let size = |link: usize| network.weights[link].abs();
    let inside = links.iter().copied().filter(is_inside);
    inside.k_largest_by(most, |&a, &b| size(a).total_cmp(&size(b))).collect()
}

/// `meaning` says what the colours stand for. Returns whether half the page's width is left free.
pub fn draw(
    html: &mut Markup,
    network: &Network,
    training: &Training,
    colours: &Colours,
    meaning: &str,
) -> bool {
    let is_there = |&link: &usize| training.selection.is_some() || network.weights[link] != 0.0;
    let all = (0..network.links.len()).filter(is_there).collect_vec();
    let is_selected = training.selection.is_some() || training.l1.is_some();
    let has_errors = all.iter().any(|&link| network.error(link).is_some());
    let (nodes, placing) =
        skeleton(network, if is_selected { MOST_SELECTED_NODES } else { MOST_NODES });
    let count = |links: &[usize]| grouped(links.len() as f64);
    let some_of = |links: &[usize], all: &[usize]| match links.len() == all.len() {
        true => format!("all {}", count(all)),
        false => format!("the strongest {} of {}", count(links), count(all)),
    };
    let (links, choice) = if is_selected {
        let links = within(network, &all, &nodes, MOST_SELECTED);
        let choice = format!("Drawn: {} edges that the fit selected.", some_of(&links, &all));
        (links, choice)
    } else if has_errors && network.links.len() > FEW_LINKS {
        let is_sure = |&link: &usize| holds_zero(network, link) == Some(false);
        let sure = all.iter().copied().filter(is_sure).collect_vec();
        let links = within(network, &sure, &nodes, LINKS_PER_NODE * nodes.len());
        let (drawn, pairs) = (some_of(&links, &sure), grouped(network.links.len() as f64));
        let choice = format!(
            "The fit is dense: each of its {pairs} pairs has a coupling. Drawn: {drawn} \
             whose 95% intervals exclude zero."
        );
        (links, choice)
    } else {
        (
            placing.clone(),
            format!("Drawn: {} couplings that are not zero.", some_of(&placing, &all)),
        )
    };
    if nodes.is_empty() {
        return false;
    }
    let (drawn, units) = (nodes.len(), network.nodes.len());
    let has_hidden = nodes.iter().any(|&node| network.nodes[node as usize].hidden);
    let is_narrow = |&node: &u32| ems(&network.nodes[node as usize].name) <= WIDEST_IN_HALF;
    let fits_half = drawn <= MOST_IN_HALF && nodes.iter().all(is_narrow);
    let room = if fits_half { [HALF, 480.0] } else { full_room(drawn) };
    let drawing = Drawing::new(network, nodes, &placing, room, colours);
    let is_dashed = links.iter().any(|&link| holds_zero(network, link) == Some(true));
    let joined = format!("They join {drawn} of the {} units.", grouped(units as f64));
    let sentences = [
        Some(&*choice),
        (drawn < units).then_some(&*joined),
        Some(meaning),
        Some("A wider line is a stronger coupling, and nodes joined by one lie closer."),
        is_dashed.then_some("A dashed one has a 95% interval that holds zero."),
        has_hidden.then_some("Hidden units are dark."),
        drawing.font.is_none().then_some("Point at a node for its name."),
    ];
    let caption = sentences.into_iter().flatten().join(" ");
    drawing.draw(html, ["Network", &caption], network, &links, largest(network, &links));
    room[0] == HALF
}
