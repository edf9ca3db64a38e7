//! The machine that people write by hand: ±1 units, and `E(x) = offset − Σ weight · Π x`.

use super::description::{
    Description, Label, Names, OriginRecord, check_uncertainty, check_version,
};
use super::members::{Member, Members};
use crate::formats::input::Input;
use crate::formats::output::replace;
use crate::machine::{Builder, Graph, Literal, Origin};
use crate::{Error, Machine, Result};
use itertools::Itertools;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::path::Path;

const TERM_FORM: &str = r#"a term is a list of units and a weight, as in [["a", "b"], 0.5]"#;
const CLAUSE_FORM: &str = r#"a clause looks like {"on": ["a", "b"], "off": ["c"], "cost": 1}"#;

/// It costs nothing if a unit in `on` is +1 or one in `off` is −1.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
struct Clause {
    #[serde(default)]
    on: Vec<Label>,
    #[serde(default)]
    off: Vec<Label>,
    cost: f64,
}

/// Lists stay unparsed at first, because an item's place in the text gives its line.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with \"units\" and \"terms\"")]
struct Document<'a> {
    #[serde(borrow)]
    units: Option<Vec<&'a RawValue>>,
    #[serde(borrow, default)]
    hidden: Vec<&'a RawValue>,
    #[serde(borrow)]
    terms: Option<Vec<&'a RawValue>>,
    #[serde(borrow, default)]
    clauses: Vec<&'a RawValue>,
    #[serde(default)]
    offset: f64,
    states: Option<Vec<Label>>,
    #[serde(default)]
    unit_states: BTreeMap<String, Vec<Label>>,
    #[serde(default)]
    categorical: Vec<Label>,
    /// One for each of `terms`; null where it is infinite.
    errors: Option<Vec<Option<f64>>>,
    stability: Option<Vec<f64>>,
    #[serde(default)]
    origin: OriginRecord,
    version: Option<IgnoredAny>,
}

struct Source<'a> {
    input: &'a Input,
    text: &'a str,
}

impl Source<'_> {
    fn blame(&self, item: &RawValue, message: impl ToString) -> Error {
        let before = item.get().as_ptr().addr() - self.text.as_ptr().addr();
        let line = 1 + self.text[..before].matches('\n').count();
        self.input.error_at(line, message)
    }

    fn parse<T: DeserializeOwned>(&self, item: &RawValue, form: &str) -> Result<T> {
        serde_json::from_str(item.get())
            .map_err(|error| self.blame(item, format!("{}; {form}", cause(&error))))
    }

    fn name(&self, item: &RawValue) -> Result<String> {
        Ok(self.parse::<Label>(item, "each unit needs a name")?.0)
    }

    fn document(&self) -> Result<Document<'_>> {
        let error = match serde_json::from_str(self.text) {
            Ok(document) if self.text.trim_start().starts_with('{') => return Ok(document),
            Ok(_) => return Err(self.input.error("a machine is a JSON object, not a list")),
            Err(error) => error,
        };
        check_version(self.text.as_bytes())?;
        Err(explain(self.input, self.text, &error))
    }
}

/// Puts a failure to parse `text` into words.
pub(super) fn explain(input: &Input, text: &str, error: &serde_json::Error) -> Error {
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let rest = line.get(error.column().saturating_sub(1)..).unwrap_or_default();
    let message = if error.is_eof() {
        "the JSON stops short: the file is truncated, or a bracket is not closed".to_owned()
    } else if ["NaN", "nan", "Inf", "inf"].iter().any(|word| rest.starts_with(word)) {
        "a number is NaN or infinite; every weight must be finite".to_owned()
    } else if rest.starts_with(['/', '#', '`']) {
        "JSON has no comments or Markdown fences; remove this one".to_owned()
    } else if error.is_syntax() {
        format!("this is not valid JSON: {} at column {}", cause(error), error.column())
    } else {
        cause(error)
    };
    input.error_at(error.line().max(1), message)
}

/// The parser's message without its position or Rust's names for types.
pub(super) fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message
        .rsplit_once(" at line ")
        .map_or(&*message, |(cause, _)| cause)
        .replace("expected f64", "expected a number")
        .replace("expected usize", "expected a whole number")
        .replace("expected u32", "expected a whole number")
}

pub(super) fn read(input: &Input, text: &str) -> Result<Machine> {
    let source = Source { input, text };
    let document = source.document()?;
    if document.version.is_some() {
        check_version(text.as_bytes())?;
    }
    let only_offset = document.offset != 0.0 && document.units.iter().all(Vec::is_empty);
    let required = |list: Option<_>, key: &str| {
        let missing = || input.error(format!("the list {key:?} is missing; add it"));
        list.or(only_offset.then(Vec::new)).ok_or_else(missing)
    };
    let terms = document.terms.or((!document.clauses.is_empty()).then(Vec::new));
    let (listed, terms) = (required(document.units, "units")?, required(terms, "terms")?);

    let (mut names, mut numbers) = (Vec::new(), HashMap::new());
    for item in listed {
        let name = source.name(item)?;
        if numbers.insert(name.clone(), names.len() as u32).is_some() {
            return Err(source.blame(item, format!("two units are named {name:?}; rename one")));
        }
        names.push(name);
    }
    let number = |item: &RawValue, name: &str| {
        let unknown = || format!("unknown unit {name:?}; correct it, or add it to \"units\"");
        numbers.get(name).copied().ok_or_else(|| source.blame(item, unknown()))
    };
    let mut hidden = Vec::new();
    for item in document.hidden {
        let name = source.name(item)?;
        number(item, &name)?;
        hidden.push(name);
    }
    let Document { states, unit_states, origin, offset, clauses, errors, stability, .. } = document;
    let categorical = document.categorical.into_iter().map(|label| label.0).collect();
    let description = Description {
        units: Names::Listed(names),
        hidden,
        states,
        unit_states,
        categorical,
        origin,
    };
    let (units, origin) = description.into_parts()?;

    let bare = Graph::new(units, Vec::new())?;
    let members = Members::new(&bare);
    let lengths = [errors.as_ref().map(Vec::len), stability.as_ref().map(Vec::len)];
    if lengths.iter().flatten().any(|&length| length != terms.len()) {
        let message = "\"errors\" and \"stability\" need one entry for each of \"terms\", in order";
        return Err(input.error(message));
    }
    // The builder reorders the terms, and their errors must follow them.
    let mut places = (lengths != [None; 2]).then(HashMap::new);

    let mut builder = Builder::new(bare.units().to_vec());
    builder.add_offset(offset);
    for (place, item) in terms.into_iter().enumerate() {
        let (named, weight): (Vec<Member>, f64) = source.parse(item, TERM_FORM)?;
        let term = members.term(&named).map_err(|cause| source.blame(item, cause))?;
        builder.add(&term, weight);
        if places.as_mut().is_some_and(|places| places.insert(term, place).is_some()) {
            return Err(source.blame(item, "a term with an error is listed twice; merge the two"));
        }
    }
    for item in clauses {
        if !bare.is_binary() {
            return Err(source.blame(item, "a machine with categorical units cannot have clauses"));
        }
        let Clause { on, off, cost } = source.parse(item, CLAUSE_FORM)?;
        let named = on.iter().map(|name| (name, 1)).chain(off.iter().map(|name| (name, 0)));
        let literals =
            named.map(|(name, state)| Ok(Literal { unit: number(item, &name.0)?, state }));
        builder.add_clause(&literals.collect::<Result<Vec<_>>>()?, cost);
    }
    let mut machine = builder.build()?;
    let mut listed = Vec::new();
    if let Some(places) = places {
        machine.graph().for_each_term(|_, slots| listed.push(places.get(slots).copied()));
    }
    let errors = errors.map(|errors| {
        listed
            .iter()
            .map(|place| place.and_then(|at| errors[at]).unwrap_or(f64::INFINITY))
            .collect()
    });
    let stability = stability
        .map(|shares| listed.iter().map(|place| place.map_or(0.0, |at| shares[at])).collect());
    machine.origin = Origin { errors, stability, ..origin };
    check_uncertainty(&machine).map(|()| machine)
}

pub(super) fn write(path: &Path, machine: &Machine) -> Result<()> {
    let Description { hidden, states, unit_states, categorical, origin, .. } =
        Description::of(machine);
    let names: Vec<String> = machine.units().iter().map(|unit| quoted(&unit.name)).collect();
    replace(path, |out| {
        write!(out, "{{\n  \"units\": [{}]", names.join(", "))?;
        if !hidden.is_empty() {
            let hidden: Vec<String> = hidden.iter().map(|name| quoted(name)).collect();
            write!(out, ",\n  \"hidden\": [{}]", hidden.join(", "))?;
        }
        write_key(out, "states", states)?;
        write_key(out, "unit_states", Some(unit_states).filter(|states| !states.is_empty()))?;
        write_key(out, "categorical", Some(categorical).filter(|names| !names.is_empty()))?;
        write_terms(out, machine)?;
        write_key(out, "errors", machine.origin.errors.as_ref())?;
        write_key(out, "stability", machine.origin.stability.as_ref())?;
        write_clauses(out, machine, &names)?;
        write_key(out, "offset", Some(machine.offset()))?;
        write_key(out, "origin", Some(origin).filter(|origin| *origin != OriginRecord::default()))?;
        writeln!(out, "\n}}")
    })
}

pub(super) fn quoted(name: &str) -> String {
    serde_json::Value::from(name).to_string()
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
    if machine.clause_costs().is_empty() {
        return Ok(());
    }
    let mut before = ",\n  \"clauses\": [";
    for (clause, cost) in machine.graph().clauses().iter().zip(machine.clause_costs()) {
        let [off, on] = [0, 1].map(|state| {
            let literals = clause.iter().filter(|literal| literal.state == state);
            literals.map(|literal| &names[literal.unit as usize]).join(", ")
        });
        write!(out, "{before}\n    {{\"on\": [{on}], \"off\": [{off}], \"cost\": {cost:?}}}")?;
        before = ",";
    }
    write!(out, "\n  ]")
}
