//! A machine in a few labelled lines.

use super::constraints::{self, constraint_lines, counted_constraints, integer_lines};
use super::words::{counted, number, rounded, with_error};
use crate::Machine;
use crate::evaluate;
use crate::machine::{Alphabet, Graph, Integer, Kind, Network, Unit};
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::HashSet;

const NAMES_SHOWN: usize = 12;
const COUPLINGS_SHOWN: usize = 8;
const CONSTRAINTS_SHOWN: usize = 8;
/// Sites this near in sequence are in contact whatever the fold, so rankings leave them out.
pub(super) const NEIGHBOURS: u64 = 4;

/// A label, which is empty where the line above goes on, and a text.
pub(super) type Line = (&'static str, String);

/// A weight, with its units and its uncertainty.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct NamedWeight {
    /// The names of its slots, or of an edge's units.
    pub units: Vec<String>,
    /// In ±1 coding; an edge's is standardised.
    pub weight: f64,
    /// One standard error, if it is known and finite.
    pub error: Option<f64>,
    /// Its [stability](crate::machine::Origin::stability), if it is known.
    pub stability: Option<f64>,
    #[serde(skip)]
    pub is_signed: bool,
}

impl NamedWeight {
    pub fn of_link(network: &Network, link: usize) -> Self {
        Self {
            units: network.links[link].map(|end| network.nodes[end as usize].name.clone()).into(),
            weight: network.weights[link],
            error: network.error(link),
            stability: network.stability(link),
            is_signed: network.is_signed(link),
        }
    }
}

/// Whether any unit is ordered or numeric, so that its edges say more than its terms do.
pub(crate) fn has_scores(graph: &Graph) -> bool {
    graph.units().iter().any(|unit| !matches!(unit.kind(), Kind::Binary | Kind::Categorical))
}

/// A link for each edge, standardised.
pub(super) fn standardised(machine: &Machine) -> Network {
    Network::of_edges(machine, |edge| edge.scale)
}

/// The number of sets of units that have a term, which counts an ordered pair's table once.
fn coupling_count(graph: &Graph) -> usize {
    if !graph.units().iter().any(|unit| unit.kind() == Kind::Ordered) {
        return graph.term_count() - graph.slot_count();
    }
    let (mut pairs, mut longer) = (HashSet::new(), HashSet::new());
    graph.for_each_term(|_, slots| match *slots {
        [_] => {}
        [a, b] => _ = pairs.insert([a, b].map(|slot| graph.unit_of(slot))),
        _ => _ = longer.insert(slots.iter().map(|&slot| graph.unit_of(slot)).collect_vec()),
    });
    pairs.len() + longer.len()
}

/// The graph in a few words.
pub fn shape(graph: &Graph) -> String {
    let (units, hidden) = (graph.units().len(), graph.hidden().len());
    let couplings = counted(coupling_count(graph), "coupling");
    let kinds = || graph.units().iter().map(Unit::kind).filter(|&kind| kind != Kind::Binary);
    let kinds = kinds().unique().map(|kind| (kinds().filter(|&own| own == kind).count(), kind));
    let kinds = kinds.collect_vec();
    if let ([(count, kind)], 0) = (&kinds[..], hidden)
        && *count == units
    {
        return format!("{}, {couplings}", counted(units, &format!("{kind} unit")));
    }
    let stacked = graph.layers().filter(|layers| {
        layers[0].len() + hidden == units && graph.visible().last() < Some(&layers[0].end)
    });
    let size = match stacked {
        Some(layers) => {
            let kind = if layers.len() == 2 { "restricted" } else { "deep" };
            format!("{kind}, {} units", layers.iter().map(ExactSizeIterator::len).join(" × "))
        }
        None if hidden > 0 => format!("{} visible and {hidden} hidden units", units - hidden),
        None => counted(units, "unit"),
    };
    match kinds.iter().map(|(count, kind)| format!("{count} {kind}")).join(", ") {
        kinds if kinds.is_empty() => format!("{size}, {couplings}"),
        kinds => format!("{size} ({kinds}), {couplings}"),
    }
}

/// The couplings that a summary lists.
fn strongest_couplings(machine: &Machine) -> Vec<NamedWeight> {
    if !has_scores(machine.graph()) {
        return strongest(machine, 2, COUPLINGS_SHOWN);
    }
    let edges = standardised(machine);
    let links = edges.strongest(COUPLINGS_SHOWN).into_iter();
    links.map(|link| NamedWeight::of_link(&edges, link)).collect()
}

/// Up to `count` terms of at least `order` units, from the largest weight of either sign down.
pub(super) fn strongest(machine: &Machine, order: usize, count: usize) -> Vec<NamedWeight> {
    let (graph, mut best) = (machine.graph(), Vec::<NamedWeight>::new());
    graph.for_each_term(|term, slots| {
        let weight = machine.weights()[term];
        let place = best.partition_point(|other| other.weight.abs() >= weight.abs());
        if slots.len() >= order && place < count {
            let units = slots.iter().map(|&slot| graph.slot_name(slot)).collect();
            let (error, stability) = (machine.error(term), machine.stability(term));
            best.insert(place, NamedWeight { units, weight, error, stability, is_signed: true });
            best.truncate(count);
        }
    });
    best
}

/// The links of ranked contacts whose sites are not neighbours in the sequence, best first.
pub(super) fn distant(contacts: &Network) -> impl Iterator<Item = usize> {
    let numbers: Option<Vec<i64>> =
        contacts.nodes.iter().map(|node| node.name.parse().ok()).collect();
    let number = move |site: u32| numbers.as_ref().map_or(site.into(), |all| all[site as usize]);
    contacts.links.iter().positions(move |&[i, j]| number(i).abs_diff(number(j)) > NEIGHBOURS)
}

/// The same as the [`summary`], for programs.
pub fn facts(machine: &Machine) -> Value {
    let [hard, soft] = constraints::counts(machine);
    let range = |own: &Integer| json!({"name": own.name, "lower": own.lower, "upper": own.upper});
    let machine = &*machine.with_plain_terms();
    let (units, hidden) = (machine.units(), machine.graph().hidden().len());
    let count = |is_one: fn(Kind) -> bool| units.iter().filter(|unit| is_one(unit.kind())).count();
    json!({
        "units": units.len(),
        "visible": units.len() - hidden,
        "hidden": hidden,
        "categorical": count(|kind| kind == Kind::Categorical),
        "ordered": count(|kind| kind == Kind::Ordered),
        "real": count(|kind| kind == Kind::Real),
        "population": machine.population(),
        "couplings": machine.couplings().len(),
        "clauses": machine.clause_costs().len(),
        "constraints": hard + soft,
        "soft_constraints": soft,
        "integers": machine.integers().iter().map(range).collect_vec(),
        "offset": machine.offset(),
        "names": units.iter().map(|unit| &unit.name).collect_vec(),
        "strongest": strongest_couplings(machine),
        "notes": machine.origin.notes(),
    })
}

/// A label and a text for each line; the label is empty where the line above goes on.
pub fn summary(stated: &Machine) -> Vec<Line> {
    let machine = &*stated.with_plain_terms();
    let size = [shape(machine.graph())].into_iter().chain(counted_constraints(stated)).join(", ");
    let mut lines = vec![("machine", size)];
    let (hidden, visible): (Vec<&Unit>, Vec<&Unit>) =
        machine.units().iter().partition(|unit| unit.hidden);
    for (label, units) in [("visible", &visible), ("hidden", &hidden)] {
        lines.extend((!units.is_empty()).then(|| (label, listing(units))));
    }
    lines.extend(under("integers", integer_lines(stated, CONSTRAINTS_SHOWN)));
    lines.extend(under("constraints", constraint_lines(stated, CONSTRAINTS_SHOWN)));
    let ranges = [("biases", machine.biases()), ("couplings", machine.couplings())];
    for (label, weights) in ranges.into_iter().filter(|_| !has_scores(machine.graph())) {
        if let Some((&least, &most)) = weights.iter().minmax().into_option() {
            let (least, most) = (rounded(least, 4), rounded(most, 4));
            lines.push((label, format!("{}, from {least} to {most}", weights.len())));
        }
    }
    if let Some(weights) = machine.population() {
        let text = format!("{} weights, one for each number of units that are on", weights.len());
        lines.push(("population", text));
    }
    if let count @ 1.. = machine.clause_costs().len() {
        lines.push(("clauses", format!("{count} of three or more literals")));
    }
    if machine.offset() != 0.0 {
        lines.push(("offset", number(machine.offset())));
    }
    match Alphabet::of(machine.units()).and_then(|_| evaluate::contacts(machine).ok()) {
        Some(contacts) => lines.extend(under("contacts", contact_lines(&contacts))),
        None => {
            let mut couplings = term_lines(&strongest_couplings(machine));
            if !machine.graph().is_discrete() && !couplings.is_empty() {
                couplings.push("(standardised, as if each number had a variance of 1)".into());
            }
            lines.extend(under("strongest", couplings));
        }
    }
    let mut notes = machine.origin.notes();
    notes.retain(|name, _| name != "curve" && name != "warnings");
    let made = notes.iter().map(|(name, value)| format!("{name} {value}")).join(", ");
    lines.extend((!made.is_empty()).then_some(("made with", made)));
    lines.extend(under("fit warned", machine.origin.training.warnings.clone()));
    lines
}

pub(super) fn under(label: &'static str, texts: Vec<String>) -> impl Iterator<Item = Line> {
    std::iter::once(label).chain(std::iter::repeat("")).zip(texts)
}

fn listing(units: &[&Unit]) -> String {
    let names = units.iter().take(NAMES_SHOWN).map(|unit| &unit.name).join(", ");
    let more = if units.len() > NAMES_SHOWN { ", …" } else { "" };
    match units.iter().all(|unit| unit.spelling == units[0].spelling) {
        true if units[0].kind().is_numeric() => format!("{names}{more} ({})", units[0].kind()),
        true => format!("{names}{more} (states {})", units[0].spelling.words().join("/")),
        false => format!("{names}{more}"),
    }
}

pub(super) fn weight_text(term: &NamedWeight) -> String {
    term.error.map_or(rounded(term.weight, 4), |error| with_error(term.weight, error))
}

fn term_lines(terms: &[NamedWeight]) -> Vec<String> {
    let width = terms.iter().map(|term| weight_text(term).chars().count()).max().unwrap_or(0);
    let line = |term: &NamedWeight| {
        let stable = term.stability.map(|share| format!(" (stability {share:.2})"));
        let (weight, units) = (weight_text(term), term.units.join(" – "));
        let sign = if term.is_signed { "" } else { " (no sign)" };
        format!("{weight:>width$}  {units}{sign}{}", stable.unwrap_or_default())
    };
    terms.iter().map(line).collect()
}

fn contact_lines(contacts: &Network) -> Vec<String> {
    let line = |link: usize| {
        let [i, j] = contacts.links[link].map(|site| &contacts.nodes[site as usize].name);
        format!("{:.3}  {i} – {j}", contacts.weights[link])
    };
    distant(contacts).take(COUPLINGS_SHOWN).map(line).collect()
}
