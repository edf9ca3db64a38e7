//! Two groups' networks on one layout, and the edges in which they differ.

use super::canvas::{HALF, label};
use super::colours::Colours;
use super::couplings::{SIGNS, UNSIGNED};
use super::drawing::{Drawing, fit_labels, largest};
use super::heatmap::Heatmap;
use super::{Tile, document, forest, headline, holds_zero, network, section};
use crate::formats::Markup;
use crate::learn::{Comparison, EdgeDifference};
use crate::machine::{Network, Node};
use crate::report::Options;
use crate::report::summary::NamedWeight;
use crate::report::words::{counted, grouped, rounded};
use itertools::Itertools;

const LEVEL: f64 = 0.05;
const MOST_NODES: usize = 400;
const LINKS_PER_NODE: usize = 8;
/// The differences that are listed: all that are significant, within these bounds.
const LISTED: [usize; 2] = [20, 100];
/// The groups are drawn side by side if that leaves their labels this font.
const LEAST_FONT: f64 = 10.0;

/// A network with this weight and error for each pair.
fn network_of(comparison: &Comparison, figures: impl Fn(&EdgeDifference) -> (f64, f64)) -> Network {
    let edges = || comparison.edges.iter();
    let (weights, errors) = edges().map(figures).unzip();
    Network {
        nodes: comparison.units.iter().map(Node::of).collect(),
        links: edges().map(|edge| [edge.a as u32, edge.b as u32]).collect(),
        weights,
        errors: Some(errors),
        stability: None,
        unsigned: edges().map(|edge| !edge.is_signed).collect(),
    }
}

/// The report on two groups of rows, which the column `by` tells apart, as HTML.
pub fn comparison_page(by: &str, comparison: &Comparison, options: &Options) -> String {
    let Comparison { units, groups, edges, permutations, block, .. } = comparison;
    let colours = Colours::new(&options.groups);
    let names = groups.each_ref().map(|group| format!("{} = {}", label(by), label(&group.name)));
    let own = [0, 1].map(|at| network_of(comparison, |edge| (edge.weights[at], edge.errors[at])));
    let differences = network_of(comparison, |edge| (edge.difference, edge.error));
    let pooled =
        network_of(comparison, |edge| (edge.weights[0].abs().max(edge.weights[1].abs()), 0.0));
    let significant = edges.iter().positions(|edge| edge.p_value <= LEVEL).collect_vec();

    let (nodes, placing) = network::skeleton(&pooled, MOST_NODES);
    let is_sure = |&link: &usize| own.iter().any(|own| holds_zero(own, link) == Some(false));
    let sure = (0..edges.len()).filter(is_sure).collect_vec();
    let links = network::within(&pooled, &sure, &nodes, LINKS_PER_NODE * nodes.len());
    let changed = network::within(&differences, &significant, &nodes, significant.len());
    let labels = units.iter().map(|unit| label(&unit.name)).collect_vec();
    let are_beside = fit_labels(&labels, [HALF; 2]).0 >= Some(LEAST_FONT);
    let room = if are_beside { [HALF; 2] } else { network::full_room(nodes.len()) };
    let widest = largest(&pooled, &links).max(largest(&differences, &changed));
    let drawing = Drawing::new(&pooled, nodes, &placing, room, &colours);
    let unsigned = if edges.iter().all(|edge| edge.is_signed) { "" } else { UNSIGNED };

    let heading = format!("Networks by {by}");
    document(if options.title.is_empty() { &heading } else { &options.title }, |html| {
        let [first, second] = &names;
        let lead = format!("{first} and {second}, compared on {}", counted(units.len(), "unit"));
        html.tag("p").set("class", "lead").text(lead);
        headline(html, tiles(comparison, &names, significant.len()));
        let which = match links.len() < sure.len() {
            true => format!("the strongest {} of the {}", links.len(), grouped(sure.len() as f64)),
            false => format!("the {}", sure.len()),
        };
        let introduction = format!(
            "Both drawings have the same layout, scale and edges: {which} whose 95% intervals \
             exclude zero in either group. A line is dashed where this group’s interval holds \
             zero. {SIGNS}{unsigned}"
        );
        section(html, "The two networks", &introduction, |html| {
            for ((name, group), own) in names.iter().zip(groups).zip(&own) {
                let caption = format!("{} rows.", grouped(group.rows));
                drawing.draw(html, [name, &caption], own, &links, widest);
            }
        });
        let verdict = if changed.is_empty() { " No single edge differs that much." } else { "" };
        let introduction = format!(
            "A difference is the standardised coupling for {second} less that for {first}. It is \
             significant where p ≤ {LEVEL} after adjusting for the number of pairs.{verdict}"
        );
        section(html, "Differences", &introduction, |html| {
            if !changed.is_empty() {
                let caption = format!(
                    "{} on the same layout and scale: blue where the coupling is higher for \
                     {second}, and orange where it is lower.{unsigned}",
                    counted(changed.len(), "edge")
                );
                let plain = Network { errors: None, ..differences.clone() };
                drawing.draw(html, ["Significant differences", &caption], &plain, &changed, widest);
            }
            draw_list(html, comparison, &differences, significant.len());
            let matrix = Heatmap::ordered_by(&differences, &pooled);
            matrix.draw(html, "All pairs", "Every difference.", &colours);
        });
        section(html, "Method", "", |html| {
            html.tag("p").set("class", "wide").text(format_args!(
                "A pairwise Boltzmann machine was fitted to each group. The p-values are from {} \
                 of the {} between the groups, with both fitted again each time. Software: \
                 heatbath {}.",
                counted(*permutations, "permutation"),
                block.map_or("rows".into(), |rows| format!("blocks of {rows} rows")),
                env!("CARGO_PKG_VERSION")
            ));
        });
    })
}

fn tiles(comparison: &Comparison, names: &[String; 2], significant: usize) -> Vec<Tile> {
    let Comparison { groups, edges, p_value, strength_p_value, permutations, .. } = comparison;
    let [first, second] = groups.each_ref();
    let tile = |name, value, remark| Tile { name, value, remark };
    vec![
        tile(
            "Rows",
            format!("{} and {}", grouped(first.rows), grouped(second.rows)),
            names.join(", "),
        ),
        tile(
            "Any difference",
            format!("p = {}", rounded(*p_value, 2)),
            format!("from {} permutations", grouped(*permutations as f64)),
        ),
        tile(
            "Edges that differ",
            format!("{} of {}", grouped(significant as f64), grouped(edges.len() as f64)),
            format!("adjusted p ≤ {LEVEL}"),
        ),
        tile(
            "Global strength",
            format!("{:.2} and {:.2}", first.strength, second.strength),
            format!("p = {}", rounded(*strength_p_value, 2)),
        ),
    ]
}

/// The differences with the lowest p-values.
fn draw_list(
    html: &mut Markup,
    comparison: &Comparison,
    differences: &Network,
    significant: usize,
) {
    let edges = &comparison.edges;
    let rank =
        |link: usize| [edges[link].p_value, -(edges[link].difference / edges[link].error).abs()];
    let order = |&a: &usize, &b: &usize| {
        let (a, b) = (rank(a), rank(b));
        a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1]))
    };
    let listed = (0..edges.len()).k_smallest_by(significant.clamp(LISTED[0], LISTED[1]), order);
    let row = |link: usize| forest::Row {
        term: NamedWeight::of_link(differences, link),
        aside: Some(rounded(edges[link].p_value, 2)),
        is_open: edges[link].p_value > LEVEL,
    };
    let caption = "Bars are 95% intervals, each alone; a dot is filled where the difference is \
                   significant after adjusting.";
    let titles = ["Clearest differences", "difference", "adjusted p"];
    forest::draw_rows(html, titles, &listed.map(row).collect_vec(), caption, false);
}
