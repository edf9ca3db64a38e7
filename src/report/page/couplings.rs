//! Which figures show a machine's weights, and what their captions say.

use super::heatmap::Heatmap;
use super::{arcs, forest, network, section};
use crate::Machine;
use crate::evaluate;
use crate::formats::Markup;
use crate::machine::{Coding, Network, Node};
use crate::report::summary::{NEIGHBOURS, NamedWeight, distant, strongest};
use crate::report::words::grouped;
use itertools::Itertools;

const MOST_ROWS: usize = 36;
/// The rows of a forest plot that is about as high as a heat map.
const COLUMN_ROWS: usize = 22;

fn term(network: &Network, link: usize) -> NamedWeight {
    NamedWeight {
        units: network.links[link].map(|end| network.nodes[end as usize].name.clone()).into(),
        weight: network.weights[link],
        error: network.error(link),
        stability: network.stability(link),
    }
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
        Heatmap::of(contacts).with_marks(marks).draw(html, "Contact map", &caption);
        let terms = links.iter().take(COLUMN_ROWS).map(|&link| term(contacts, link)).collect_vec();
        let score = "A score is the Frobenius norm of a pair’s couplings in the zero-sum gauge, \
                     without gaps, less the average product.";
        forest::draw(html, ["Best pairs", "score"], &terms, score, false);
        let caption = format!("Along the sequence, {best}. A wider arc is a higher score.");
        arcs::draw(html, contacts, &links, &caption);
    });
}

/// `pairs` has a node for each slot.
pub fn draw(
    html: &mut Markup,
    machine: &Machine,
    pairs: &Network,
    coding: Coding,
    with_network: bool,
) {
    if machine.weights().iter().all(|&weight| weight == 0.0) {
        return;
    }
    if pairs.links.is_empty() {
        return section(html, "Weights", "", |html| {
            draw_weights(html, machine, pairs, coding, false)
        });
    }
    let strengths = (!machine.graph().is_binary()).then(|| evaluate::strengths(machine));
    let colours = match (&strengths, evaluate::are_ordered(machine.units())) {
        (None, _) => {
            "Blue joins units that tend to agree, given all the others, and orange units that \
             tend to differ."
        }
        (_, true) => {
            "Blue joins units whose states rise together, given all the others, and orange \
             those that run opposite ways."
        }
        (_, false) => "The states have no order, so couplings have no sign.",
    };
    let norms = "Half the Frobenius norm of each pair’s table of couplings, in the zero-sum gauge.";
    let couplings = format!("Couplings in {} coding.", coding.values());
    let cells = if strengths.is_some() { norms } else { &couplings };
    let units = strengths.as_ref().unwrap_or(pairs);
    section(html, "Couplings", "", |html| {
        let beside_network = with_network && network::draw(html, units, colours);
        let beside_matrix = Heatmap::of(units).draw(html, "Coupling matrix", cells);
        draw_weights(html, machine, pairs, coding, beside_network != beside_matrix);
    });
}

/// `has_gap` tells whether half a row above is empty, for the biases to fill.
fn draw_weights(
    html: &mut Markup,
    machine: &Machine,
    pairs: &Network,
    coding: Coding,
    has_gap: bool,
) {
    let falling = |terms: Vec<NamedWeight>| {
        terms.into_iter().sorted_by(|a, b| b.weight.total_cmp(&a.weight)).collect_vec()
    };
    let coded = match machine.units().iter().all(|unit| unit.is_categorical()) {
        true => String::new(),
        false => format!(", in {} coding", coding.values()),
    };
    let links = pairs.strongest(MOST_ROWS).into_iter().map(|link| term(pairs, link)).collect_vec();
    let caption = format!("{}{coded}.", some_of(links.len(), pairs.links.len(), "couplings"));
    let split = links.len() > COLUMN_ROWS;
    forest::draw(html, ["Weights", "coupling"], &falling(links), &caption, split);

    let size = |node: &Node| node.bias.map_or(0.0, |[bias, _]| bias.abs());
    let largest = (0..pairs.nodes.len()).k_largest_by(COLUMN_ROWS, |&a, &b| {
        size(&pairs.nodes[a]).total_cmp(&size(&pairs.nodes[b]))
    });
    let bias = |slot: usize| {
        let Node { name, bias, .. } = &pairs.nodes[slot];
        let [weight, error] = (*bias)?;
        let error = error.is_finite().then_some(error);
        Some(NamedWeight { units: vec![name.clone()], weight, error, stability: None })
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
