//! Which figures show a machine's weights, and what their captions say.

use super::colours::Colours;
use super::heatmap::Heatmap;
use super::{arcs, forest, network, section};
use crate::Machine;
use crate::formats::Markup;
use crate::machine::{Coding, Network, Node};
use crate::report::summary::{NEIGHBOURS, NamedWeight, distant, strongest};
use crate::report::words::grouped;
use itertools::Itertools;

const MOST_ROWS: usize = 36;
/// The rows of a forest plot that is about as high as a heat map.
const COLUMN_ROWS: usize = 22;

/// What the colours of lines mean.
pub const SIGNS: &str = "Blue joins units that rise together, given all the others, and orange \
                         units that run opposite ways.";
pub const UNSIGNED: &str =
    " Grey joins a unit whose states have no order, so that there is no sign.";

/// How the couplings are shown.
pub struct View<'a> {
    pub coding: Coding,
    pub with_network: bool,
    pub colours: &'a Colours<'a>,
}

/// Says which of `all` things a figure shows.
fn some_of(shown: usize, all: usize, things: &str) -> String {
    match shown < all {
        true => format!("The {shown} largest of {} {things}", grouped(all as f64)),
        false => format!("All {things}"),
    }
}

pub fn draw_contacts(html: &mut Markup, contacts: &Network) {
    let links = distant(contacts).take_while(|&link| contacts.weights[link] > 0.0);
    let links = links.take(contacts.nodes.len()).collect_vec();
    if contacts.links.is_empty() {
        return;
    }
    let best =
        format!("the {} best pairs that are more than {NEIGHBOURS} sites apart", links.len());
    section(html, "Contacts", "", |html| {
        let marks = links.iter().map(|&link| contacts.links[link]);
        let caption = format!("Above the diagonal, each pair’s score; below it, {best}.");
        Heatmap::of(contacts).with_marks(marks).draw(
            html,
            "Contact map",
            &caption,
            &Colours::new(&[]),
        );
        let terms = links
            .iter()
            .take(COLUMN_ROWS)
            .map(|&link| NamedWeight::of_link(contacts, link))
            .collect_vec();
        let score = "A score is the Frobenius norm of a pair’s couplings in the zero-sum gauge, \
                     without gaps, less the average product.";
        forest::draw(html, ["Best pairs", "score"], &terms, score, false);
        let caption = format!("Along the sequence, {best}. A wider arc is a higher score.");
        arcs::draw(html, contacts, &links, &caption);
    });
}

/// `pairs` has a node for each slot, unless some unit has a score. `edges` has one for each unit, unless
/// all are binary.
pub fn draw(
    html: &mut Markup,
    machine: &Machine,
    pairs: &Network,
    edges: Option<&Network>,
    &View { coding, with_network, colours }: &View,
) {
    if machine.weights().iter().all(|&weight| weight == 0.0) {
        return;
    }
    let units = edges.unwrap_or(pairs);
    if units.links.is_empty() {
        if !pairs.nodes.is_empty() {
            section(html, "Weights", "", |html| draw_terms(html, machine, pairs, coding, false));
        }
        return;
    }
    let has_sign = |sign: bool| (0..units.links.len()).any(|link| units.is_signed(link) == sign);
    let meaning = [(SIGNS, true), (UNSIGNED, false)].into_iter().filter(|own| has_sign(own.1));
    let meaning = meaning.map(|(text, _)| text.trim()).join(" ");
    let cells = match edges {
        Some(_) => "Standardised couplings.".into(),
        None => format!("Couplings in {} coding.", coding.values()),
    };
    let introduction = edges.map(|_| scales(machine, has_sign(false))).unwrap_or_default();
    section(html, "Couplings", &introduction, |html| {
        let training = &machine.origin.training;
        let beside_network =
            with_network && network::draw(html, units, training, colours, &meaning);
        let matrix =
            if with_network { Heatmap::ordered_by(units, units) } else { Heatmap::of(units) };
        let has_gap = beside_network != matrix.draw(html, "Coupling matrix", &cells, colours);
        if let Some(edges) = edges {
            draw_largest(
                html,
                ["Weights", "standardised coupling"],
                edges,
                "couplings",
                "",
                has_gap,
            );
        }
        draw_terms(html, machine, pairs, coding, has_gap && edges.is_none());
    });
}

/// What the standardised couplings of these units are.
fn scales(machine: &Machine, has_unsigned: bool) -> String {
    let signed = "Each pair of units has one coupling. A binary unit counts as ±1, and an ordered or \
                  real one in standard deviations.";
    let unsigned = match (has_unsigned, &machine.origin.network) {
        (false, _) => "",
        (_, Some(_)) => {
            " With an unordered unit it is the root mean square of the pair’s weights, less what \
             noise alone would give."
        }
        (_, None) => {
            " With an unordered unit it is the root mean square of the pair’s weights. This machine \
             has no record of their noise, which in a fit adds most to units of many states."
        }
    };
    format!("{signed}{unsigned}")
}

fn falling(terms: Vec<NamedWeight>) -> Vec<NamedWeight> {
    terms.into_iter().sorted_by(|a, b| b.weight.total_cmp(&a.weight)).collect()
}

/// Returns whether it takes both columns. `has_gap` tells whether half a row above is empty.
fn draw_largest(
    html: &mut Markup,
    titles: [&str; 2],
    network: &Network,
    things: &str,
    coded: &str,
    has_gap: bool,
) -> bool {
    let links = network.strongest(if has_gap { COLUMN_ROWS } else { MOST_ROWS }).into_iter();
    let links = links.map(|link| NamedWeight::of_link(network, link)).collect_vec();
    let caption = format!("{}{coded}.", some_of(links.len(), network.links.len(), things));
    let split = links.len() > COLUMN_ROWS;
    forest::draw(html, titles, &falling(links), &caption, split);
    split
}

/// The largest weights of slots. `has_gap` tells whether half a row above is empty, for the biases.
fn draw_terms(
    html: &mut Markup,
    machine: &Machine,
    pairs: &Network,
    coding: Coding,
    has_gap: bool,
) {
    let coded = match machine.units().iter().all(|unit| unit.is_categorical()) {
        true => String::new(),
        false => format!(", in {} coding", coding.values()),
    };
    let (title, things) = match machine.graph().is_binary() {
        true => ("Weights", "couplings"),
        false => ("Weights between states", "weights"),
    };
    let split = draw_largest(html, [title, "coupling"], pairs, things, &coded, false);

    let size = |node: &Node| node.bias.map_or(0.0, |[bias, _]| bias.abs());
    let largest = (0..pairs.nodes.len()).k_largest_by(COLUMN_ROWS, |&a, &b| {
        size(&pairs.nodes[a]).total_cmp(&size(&pairs.nodes[b]))
    });
    let bias = |slot: usize| {
        let Node { name, bias, .. } = &pairs.nodes[slot];
        let [weight, error] = (*bias)?;
        let error = error.is_finite().then_some(error);
        Some(NamedWeight {
            units: vec![name.clone()],
            weight,
            error,
            stability: None,
            is_signed: true,
        })
    };
    let biases = largest.sorted().filter_map(bias).collect_vec();
    if biases.iter().any(|term| term.weight != 0.0) {
        let relative = match machine.graph().is_binary() {
            true => "",
            false => " Only differences between a categorical unit’s states matter.",
        };
        let caption =
            format!("{}{coded}.{relative}", some_of(biases.len(), pairs.nodes.len(), "biases"));
        forest::draw(html, ["Biases", "bias"], &biases, &caption, split && !has_gap);
    }

    let longer = falling(strongest(machine, 3, MOST_ROWS));
    let caption = "The largest terms of three or more units, in ±1 coding.";
    forest::draw(html, ["Higher orders", "weight"], &longer, caption, longer.len() > COLUMN_ROWS);
}
