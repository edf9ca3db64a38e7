//! A network as a table of pairs, a labelled matrix, or GraphML.

use super::rows::cell;
use crate::formats::Markup;
use crate::formats::output::replace;
use crate::formats::wording::leave_out;
use crate::machine::Network;
use crate::{Error, Result, Setting};
use std::io;
use std::path::Path;

/// The most nodes of a matrix, whose file grows as their square.
const MAX_SIDE: usize = 10_000;

fn name_cells(network: &Network) -> io::Result<Vec<Vec<u8>>> {
    network.nodes.iter().map(|node| cell(&node.name)).collect()
}

fn digits(value: Option<f64>) -> String {
    value.map(|value| format!("{value:?}")).unwrap_or_default()
}

/// Writes `a,b,weight,error` for each link, and `stability` if the network has it. What is unknown
/// is empty.
pub fn write_pairs(path: &Path, network: &Network) -> Result<()> {
    let stable = network.stability.is_some();
    let header = if stable { "a,b,weight,error,stability" } else { "a,b,weight,error" };
    write_links(path, network, header, |link| {
        let stability =
            if stable { format!(",{}", digits(network.stability(link))) } else { String::new() };
        format!(",{}{stability}", digits(network.error(link)))
    })
}

/// Writes `i,j,score` for each link.
pub fn write_contacts(path: &Path, contacts: &Network) -> Result<()> {
    write_links(path, contacts, "i,j,score", |_| String::new())
}

fn write_links(
    path: &Path,
    network: &Network,
    header: &str,
    rest: impl Fn(usize) -> String,
) -> Result<()> {
    replace(path, |out| {
        let names = name_cells(network)?;
        writeln!(out, "{header}")?;
        for (link, (ends, weight)) in network.links.iter().zip(&network.weights).enumerate() {
            ends.iter().try_for_each(|&end| out.write_all(&names[end as usize]))?;
            writeln!(out, "{weight:?}{}", rest(link))?;
        }
        Ok(())
    })
}

/// Writes the symmetric matrix of weights, with names above and beside it, and 0 on its diagonal.
pub fn write_matrix(path: &Path, network: &Network) -> Result<()> {
    let side = network.nodes.len();
    if side > MAX_SIDE {
        let cause = format!("a matrix may have {MAX_SIDE} rows, not {side}");
        let message = leave_out(cause, Setting::Matrix).then(" to list the pairs");
        return Err(Error::content(path, None, message));
    }
    let mut rows = vec![Vec::new(); side];
    for (&[a, b], &weight) in network.links.iter().zip(&network.weights) {
        rows[a as usize].push((b as usize, weight));
        rows[b as usize].push((a as usize, weight));
    }
    replace(path, |out| {
        let mut names = name_cells(network)?;
        names.iter_mut().for_each(|name| _ = name.pop());
        names.iter().try_for_each(|name| out.write_all(&[b",", &name[..]].concat()))?;
        for (name, entries) in names.iter().zip(rows) {
            let mut row = vec![0.0; side];
            entries.into_iter().for_each(|(column, weight)| row[column] += weight);
            out.write_all(&[b"\n", &name[..]].concat())?;
            row.iter().try_for_each(|weight| write!(out, ",{weight:?}"))?;
        }
        writeln!(out)
    })
}

const GRAPHML_START: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="name" for="node" attr.name="name" attr.type="string"/>
<key id="hidden" for="node" attr.name="hidden" attr.type="boolean"/>
<key id="bias" for="node" attr.name="bias" attr.type="double"/>
<key id="bias_error" for="node" attr.name="bias_error" attr.type="double"/>
<key id="weight" for="edge" attr.name="weight" attr.type="double"/>
<key id="error" for="edge" attr.name="error" attr.type="double"/>
<key id="stability" for="edge" attr.name="stability" attr.type="double"/>
<key id="signed" for="edge" attr.name="signed" attr.type="boolean"/>
<graph edgedefault="undirected">"#;

/// Writes an undirected graph whose nodes are identified by name, without the links of weight 0.
pub fn write_graphml(path: &Path, network: &Network) -> Result<()> {
    let data = |xml: &mut Markup, key: &'static str, value: Option<f64>| {
        if value.is_some_and(f64::is_finite) {
            xml.tag("data").set("key", key).text(digits(value));
        }
    };
    // A categorical unit's state may be named as some other unit is.
    let mut taken = std::collections::HashSet::new();
    if let Some(node) = network.nodes.iter().find(|node| !taken.insert(&node.name)) {
        let message = format!("two nodes would be named {:?}; rename a unit", node.name);
        return Err(Error::content(path, None, message));
    }
    replace(path, |out| {
        writeln!(out, "{GRAPHML_START}")?;
        let mut xml = Markup::default();
        for node in &network.nodes {
            xml.tag("node").set("id", &node.name).with(|xml| {
                xml.tag("data").set("key", "name").text(&node.name);
                xml.tag("data").set("key", "hidden").text(node.hidden);
                data(xml, "bias", node.bias.map(|[bias, _]| bias));
                data(xml, "bias_error", node.bias.map(|[_, error]| error));
            });
            writeln!(out, "{}", xml.take())?;
        }
        for link in (0..network.links.len()).filter(|&link| network.weights[link] != 0.0) {
            let [source, target] = network.links[link].map(|end| &network.nodes[end as usize].name);
            xml.tag("edge").set("source", source).set("target", target).with(|xml| {
                data(xml, "weight", Some(network.weights[link]));
                data(xml, "error", network.error(link));
                data(xml, "stability", network.stability(link));
                if !network.unsigned.is_empty() {
                    xml.tag("data").set("key", "signed").text(network.is_signed(link));
                }
            });
            writeln!(out, "{}", xml.take())?;
        }
        writeln!(out, "</graph>\n</graphml>")
    })
}
