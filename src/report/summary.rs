//! A machine in a few labelled lines.

use super::constraints::{self, constraint_lines, counted_constraints, integer_lines};
use super::words::{counted, number, rounded, with_error};
use crate::Machine;
use crate::evaluate;
use crate::machine::{Alphabet, Graph, Integer, Network, Unit};
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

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
    /// The names of its slots.
    pub units: Vec<String>,
    /// In ±1 coding.
    pub weight: f64,
    /// One standard error, if it is known and finite.
    pub error: Option<f64>,
    /// Its [stability](crate::machine::Origin::stability), if it is known.
    pub stability: Option<f64>,
}

/// The graph in a few words.
pub fn shape(graph: &Graph) -> String {
    let (units, hidden) = (graph.units().len(), graph.hidden().len());
    let couplings = counted(graph.term_count() - graph.slot_count(), "coupling");
    let categorical = graph.units().iter().filter(|unit| unit.is_categorical()).count();
    let stacked = graph.layers().filter(|layers| {
        layers[0].len() + hidden == units && graph.visible().last() < Some(&layers[0].end)
    });
    let size = match stacked {
        Some(layers) => {
            let kind = if layers.len() == 2 { "restricted" } else { "deep" };
            format!("{kind}, {} units", layers.iter().map(ExactSizeIterator::len).join(" × "))
        }
        None if hidden > 0 => format!("{} visible and {hidden} hidden units", units - hidden),
        None if categorical == units && units > 0 => counted(units, "categorical unit"),
        None => counted(units, "unit"),
    };
    match categorical {
        some if 0 < some && some < units => format!("{size} ({some} categorical), {couplings}"),
        _ => format!("{size}, {couplings}"),
    }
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
            best.insert(place, NamedWeight { units, weight, error, stability });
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
    json!({
        "units": units.len(),
        "visible": units.len() - hidden,
        "hidden": hidden,
        "categorical": units.iter().filter(|unit| unit.is_categorical()).count(),
        "couplings": machine.couplings().len(),
        "clauses": machine.clause_costs().len(),
        "constraints": hard + soft,
        "soft_constraints": soft,
        "integers": machine.integers().iter().map(range).collect_vec(),
        "offset": machine.offset(),
        "names": units.iter().map(|unit| &unit.name).collect_vec(),
        "strongest": strongest(machine, 2, COUPLINGS_SHOWN),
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
    for (label, weights) in [("biases", machine.biases()), ("couplings", machine.couplings())] {
        if let Some((&least, &most)) = weights.iter().minmax().into_option() {
            let (least, most) = (rounded(least, 4), rounded(most, 4));
            lines.push((label, format!("{}, from {least} to {most}", weights.len())));
        }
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
            lines.extend(under("strongest", term_lines(&strongest(machine, 2, COUPLINGS_SHOWN))))
        }
    }
    let mut notes = machine.origin.notes();
    notes.retain(|name, _| name != "curve" && name != "warnings");
    let made = notes.iter().map(|(name, value)| format!("{name} {value}")).join(", ");
    lines.extend((!made.is_empty()).then_some(("made with", made)));
    lines.extend(under("fit warned", machine.origin.training.warnings.clone()));
    lines
}

fn under(label: &'static str, texts: Vec<String>) -> impl Iterator<Item = Line> {
    std::iter::once(label).chain(std::iter::repeat("")).zip(texts)
}

fn listing(units: &[&Unit]) -> String {
    let names = units.iter().take(NAMES_SHOWN).map(|unit| &unit.name).join(", ");
    let more = if units.len() > NAMES_SHOWN { ", …" } else { "" };
    match units.iter().all(|unit| unit.spelling == units[0].spelling) {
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
        format!("{weight:>width$}  {units}{}", stable.unwrap_or_default())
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
