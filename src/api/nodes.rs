//! A network's node measures, as a table and as part of a summary.

use super::Summary;
use super::invocation::Invocation;
use crate::evaluate::{self, NodeMeasures, Stability, StabilitySettings};
use crate::learn::mixed::{QuickEdge, QuickFit};
use crate::machine::{Edge, Kind, Unit, node_sums};
use crate::report::words::needs_time;
use crate::vector::dot;
use crate::{Error, Machine, Observer, Result, Table, formats, report};
use itertools::Itertools;
use serde_json::{Map, Value, json};
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

/// The usual work for the refits behind the stability, and the most for the fewest that say anything:
/// in a report, and where they are asked for.
const IN_REPORT: [f64; 2] = [1e9, 8e9];
const ASKED_FOR: [f64; 2] = [3e9, 6e10];
/// That of a quick fit, for each row and each two of its features. A short table needs more steps, as
/// if it had so many more rows. Both are measured on questionnaires of 350 to 2,800 rows.
const FIT_WORK: f64 = 15.0;
const EXTRA_ROWS: usize = 700;
/// With fewer units, a correlation over them means nothing.
const FEWEST_UNITS: usize = 3;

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
    let predicted = call.timed_part(share, |observer| {
        // Drawing the gaps would fill any time that it knew of.
        let watcher = |progress| observer.observe(progress);
        match NodeMeasures::with_data(machine, table, seed, &watcher) {
            Err(Error::Interrupted)
                if !is_asked && observer.time_left() == Some(Duration::ZERO) =>
            {
                Ok(None)
            }
            found => found.map(Some),
        }
    })?;
    let Some(mut nodes) = predicted else { return Ok(NodeMeasures::of(machine)) };
    let graph = machine.graph();
    let is_network = graph.hidden().is_empty() && graph.is_pairwise();
    if !is_network || graph.units().len() < FEWEST_UNITS || table.is_distribution() {
        return Ok(nodes);
    }
    let features = |unit: &Unit| if unit.kind().is_signed() { 1 } else { unit.state_count() - 1 };
    let width = table.columns().iter().map(features).sum::<usize>() as f64;
    let fit_work = FIT_WORK * (table.rows().len() + EXTRA_ROWS) as f64 * width * width;
    let [usual, most] = if is_asked { ASKED_FOR } else { IN_REPORT };
    let work = effort * (Stability::LEAST_FITS * fit_work).clamp(usual, most);
    let stability = call.timed_part(share, |observer| {
        let refit = quick_refit(table, seed, observer);
        evaluate::stability(
            &nodes,
            table,
            refit,
            StabilitySettings { fit_work, work, seed },
            observer,
        )
    })?;
    if stability.is_none() && is_asked {
        call.host.note(&needs_time("the measures' stability is left out, as its refits take long"));
    }
    nodes.stability = stability.filter(|stability| !stability.curves.is_empty());
    Ok(nodes)
}

/// Gives each column's strength and expected influence where the rows have some weights. They are
/// NaN if those rows cannot be fitted.
fn quick_refit<'a>(
    table: &'a Table,
    seed: u64,
    observer: &'a dyn Observer,
) -> impl Fn(&[f64]) -> Result<Vec<[f64; 2]>> + Sync + 'a {
    let quick = LazyLock::new(move || QuickFit::new(table, seed, observer));
    let has_floors = table.columns().iter().any(|unit| unit.kind() == Kind::Categorical);
    let edge = |QuickEdge { units, is_signed, coefficients, errors, .. }| {
        let excess = dot(&coefficients, &coefficients) - dot(&errors, &errors);
        let weight = if is_signed { coefficients[0] } else { excess.max(0.0).sqrt() };
        Edge {
            units: units.map(|unit| unit as u32),
            weight,
            error: f64::INFINITY,
            is_signed,
            scale: 1.0,
        }
    };
    move |weights| {
        let factor =
            |(row, weight): (usize, &f64)| weight / table.weight(row).max(f64::MIN_POSITIVE);
        let factors = weights.iter().enumerate().map(factor).collect_vec();
        match quick.as_ref().map(|quick| quick.edges(&factors, has_floors, observer)) {
            Ok(Ok(edges)) => Ok(node_sums(table.columns().len(), edges.into_iter().map(edge))),
            Ok(Err(Error::Interrupted)) | Err(Error::Interrupted) => Err(Error::Interrupted),
            _ => Ok(vec![[f64::NAN; 2]; table.columns().len()]),
        }
    }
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
