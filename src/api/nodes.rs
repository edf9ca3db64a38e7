//! A network's node measures, as a table and as part of a summary.

use super::Summary;
use super::invocation::Invocation;
use crate::evaluate::NodeMeasures;
use crate::{Machine, Result, Table, formats, report};
use itertools::Itertools;
use serde_json::{Map, Value, json};
use std::path::Path;

pub(super) struct NodesDemand {
    /// Whether the user asked for them, and not only for a report.
    pub is_asked: bool,
    pub effort: f64,
    pub seed: u64,
    /// Their share of the time that is left.
    pub share: f64,
}

pub(super) fn find(
    machine: &Machine,
    table: Option<&Table>,
    NodesDemand { is_asked, effort, seed, share }: NodesDemand,
    call: &mut Invocation,
) -> Result<NodeMeasures> {
    let Some(table) = table else { return Ok(NodeMeasures::of(machine)) };
    let _ = (is_asked, effort, share);
    call.timed(|observer| NodeMeasures::with_data(machine, table, seed, observer))
}

/// What is unknown is empty.
pub(super) fn write(path: &Path, nodes: &NodeMeasures) -> Result<()> {
    let columns = nodes.columns();
    let header = ["unit".into()].into_iter().chain(columns.iter().map(|(name, _)| name.clone()));
    let record = |(unit, name): (usize, &String)| {
        let figures = columns.iter().map(|(_, values)| values[unit]);
        let cells =
            figures.map(|own| if own.is_nan() { String::new() } else { format!("{own:?}") });
        [name.clone()].into_iter().chain(cells).collect()
    };
    formats::write_records(path, header.collect(), nodes.units.iter().enumerate().map(record))
}

pub(super) fn summarise(nodes: &NodeMeasures, summary: &mut Summary) {
    let columns = nodes.columns();
    let record = |(unit, name): (usize, &String)| {
        let figures = columns.iter().map(|(name, values)| (name.clone(), json!(values[unit])));
        Value::from(Map::from_iter([("unit".into(), json!(name))].into_iter().chain(figures)))
    };
    summary.field("nodes", nodes.units.iter().enumerate().map(record).collect_vec());
    if nodes.predictability.is_some() {
        summary.extend(json!({"training_rows": nodes.training_rows, "stability": nodes.stability}));
    }
    summary.lines(report::node_summary(nodes));
}
