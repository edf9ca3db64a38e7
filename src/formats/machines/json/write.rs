//! Writes a machine as JSON, with a line for each term.

use super::constraints::{self, write_list};
use super::members::{Members, json_text};
use crate::formats::machines::description::{
    Description, OriginRecord, apart_from_population, version_for,
};
use crate::formats::machines::network_errors::NetworkRecord;
use crate::formats::output::replace;
use crate::{Machine, Result};
use itertools::Itertools;
use serde::Serialize;
use std::io::{self, Write};
use std::path::Path;

pub(in crate::formats::machines) fn write(path: &Path, machine: &Machine) -> Result<()> {
    let Description {
        hidden,
        states,
        unit_states,
        categorical,
        ordered,
        real,
        rectified,
        binomial,
        potentials,
        mut origin,
        ..
    } = Description::of(machine);
    origin.network = machine.origin.network.as_ref().map(NetworkRecord::of);
    // An older release would refuse that key, where in other files it passes over the tensors.
    let version = version_for(machine).max(if origin.network.is_some() { 5 } else { 0 });
    let names: Vec<String> = machine.units().iter().map(|unit| json_text(&unit.name)).collect();
    replace(path, |out| {
        write!(out, "{{\n  \"units\": [{}]", names.join(", "))?;
        if !hidden.is_empty() {
            let hidden: Vec<String> = hidden.iter().map(|name| json_text(name)).collect();
            write!(out, ",\n  \"hidden\": [{}]", hidden.join(", "))?;
        }
        write_key(out, "states", states)?;
        write_key(out, "unit_states", Some(unit_states).filter(|states| !states.is_empty()))?;
        for (kind, names) in [
            ("categorical", categorical),
            ("ordered", ordered),
            ("real", real),
            ("rectified", rectified),
        ] {
            write_key(out, kind, Some(names).filter(|names| !names.is_empty()))?;
        }
        write_key(out, "binomial", Some(binomial).filter(|trials| !trials.is_empty()))?;
        write_key(out, "potentials", Some(potentials).filter(|own| !own.is_empty()))?;
        write_terms(out, machine)?;
        write_key(out, "errors", machine.origin.errors.as_ref())?;
        write_key(out, "stability", machine.origin.stability.as_ref())?;
        write_clauses(out, machine, &names)?;
        constraints::write(out, &apart_from_population(machine))?;
        write_key(out, "population", machine.population())?;
        write_key(out, "offset", Some(machine.offset()))?;
        // Every release reads all of a file of version 2.
        write_key(out, "version", Some(version).filter(|&version| version > 2))?;
        write_key(out, "origin", Some(origin).filter(|origin| *origin != OriginRecord::default()))?;
        writeln!(out, "\n}}")
    })
}

fn write_key(out: &mut dyn Write, key: &str, value: Option<impl Serialize>) -> io::Result<()> {
    let Some(value) = value else { return Ok(()) };
    write!(out, ",\n  \"{key}\": {}", serde_json::to_string(&value)?)
}

fn write_terms(out: &mut dyn Write, machine: &Machine) -> io::Result<()> {
    let names = Members::new(machine.graph()).written();
    let lists_all = machine.origin.errors.is_some() || machine.origin.stability.is_some();
    let mut written = write!(out, ",\n  \"terms\": [");
    let mut comma = "";
    machine.graph().for_each_term(|term, units| {
        let weight = machine.weights()[term];
        // Every unit has a bias anyway, but a coupling of zero is part of the graph.
        if written.is_ok() && (units.len() > 1 || weight != 0.0 || lists_all) {
            let units: Vec<&str> = units.iter().map(|&unit| &*names[unit as usize]).collect();
            written = write!(out, "{comma}\n    [[{}], {weight:?}]", units.join(", "));
            comma = ",";
        }
    });
    written.and_then(|()| write!(out, "\n  ]"))
}

fn write_clauses(out: &mut dyn Write, machine: &Machine, names: &[String]) -> io::Result<()> {
    let clauses = machine.graph().clauses().iter().zip(machine.clause_costs());
    write_list(out, "clauses", clauses, |(clause, cost)| {
        let [off, on] = [0, 1].map(|state| {
            let literals = clause.iter().filter(|literal| literal.state == state);
            literals.map(|literal| &names[literal.unit as usize]).join(", ")
        });
        format!("\"on\": [{on}], \"off\": [{off}], \"cost\": {cost:?}")
    })
}
