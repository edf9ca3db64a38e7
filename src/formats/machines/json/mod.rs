//! The machine that people write by hand: ±1 units, and `E(x) = offset − Σ weight · Π x`.

mod constraints;
mod errors;
mod members;
mod write;

pub(super) use errors::{cause, explain};
pub(super) use write::write;

use super::description::{
    Description, Names, OriginRecord, Parts, PotentialRecord, check_uncertainty, check_version,
};
use super::label::{Label, Member};
use crate::formats::input::InputFile;
use crate::formats::wording::quoted;
use crate::machine::{Builder, Graph, Literal, Origin};
use crate::{Error, Machine, Message, Result, Setting, message};
use constraints::Integers;
use itertools::Itertools;
use members::Members;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;
use std::collections::{BTreeMap, HashMap, HashSet};

const TERM_FORM: &str = r#"a term is a list of units and a weight, as in [["a", "b"], 0.5]"#;
const CLAUSE_FORM: &str = r#"a clause looks like {"on": ["a", "b"], "off": ["c"], "cost": 1}"#;

/// A clause is satisfied, and costs nothing, if a unit in `on` is +1 or one in `off` is −1.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
struct JsonClause {
    #[serde(default)]
    on: Vec<Label>,
    #[serde(default)]
    off: Vec<Label>,
    cost: f64,
}

/// Lists stay unparsed at first, because an item's place in the text gives its line.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with \"units\" and \"terms\"")]
struct JsonMachine<'a> {
    #[serde(borrow)]
    units: Option<Vec<&'a RawValue>>,
    #[serde(borrow, default)]
    hidden: Vec<&'a RawValue>,
    #[serde(borrow)]
    terms: Option<Vec<&'a RawValue>>,
    #[serde(borrow, default)]
    clauses: Vec<&'a RawValue>,
    #[serde(borrow, default)]
    constraints: Vec<&'a RawValue>,
    #[serde(borrow, default)]
    integers: Vec<&'a RawValue>,
    #[serde(default)]
    offset: f64,
    states: Option<Vec<Label>>,
    #[serde(default)]
    unit_states: BTreeMap<String, Vec<Label>>,
    #[serde(default)]
    categorical: Vec<Label>,
    #[serde(default)]
    ordered: Vec<Label>,
    #[serde(default)]
    real: Vec<Label>,
    #[serde(default)]
    rectified: Vec<Label>,
    #[serde(default)]
    binomial: BTreeMap<String, usize>,
    #[serde(default)]
    potentials: BTreeMap<String, PotentialRecord>,
    /// A weight for each number of units that are on.
    population: Option<Vec<f64>>,
    /// One for each of `terms`; null where it is infinite.
    errors: Option<Vec<Option<f64>>>,
    stability: Option<Vec<f64>>,
    #[serde(default)]
    origin: OriginRecord,
    version: Option<IgnoredAny>,
}

struct JsonText<'a> {
    input: &'a InputFile,
    text: &'a str,
}

impl JsonText<'_> {
    fn blame(&self, item: &RawValue, message: impl Into<Message>) -> Error {
        let offset = item.get().as_ptr().addr() - self.text.as_ptr().addr();
        self.input.error_in(self.text, offset, message)
    }

    fn parse<T: DeserializeOwned>(&self, item: &RawValue, form: &str) -> Result<T> {
        serde_json::from_str(item.get())
            .map_err(|error| self.blame(item, format!("{}; {form}", cause(&error))))
    }

    fn name(&self, item: &RawValue) -> Result<String> {
        Ok(self.parse::<Label>(item, "each unit needs a name")?.0)
    }

    fn document(&self) -> Result<JsonMachine<'_>> {
        let like_a_qubo = |cause: &str| {
            let remedy = "; write a QUBO as a matrix in CSV, or as lines `i j w` and add ";
            Err(self.input.error(message![cause, remedy, Setting::Vartype.with("binary")]))
        };
        if self.text.trim_start().starts_with('[') {
            return like_a_qubo("a machine is a JSON object, not a list");
        }
        let error = match serde_json::from_str(self.text) {
            Ok(document) => return Ok(document),
            Err(error) => error,
        };
        check_version(self.text.as_bytes())?;
        let is_opening = |sign: char| sign.is_whitespace() || "{\"'".contains(sign);
        let first_key = self.text.trim_start_matches(is_opening);
        if first_key.starts_with(|sign: char| sign == '(' || sign.is_ascii_digit()) {
            return like_a_qubo("a dictionary of pairs is not read");
        }
        Err(explain(self.input, self.text, &error))
    }
}

pub(super) fn read(input: &InputFile, text: &str) -> Result<Machine> {
    let source = JsonText { input, text };
    let document = source.document()?;
    if document.version.is_some() {
        check_version(text.as_bytes())?;
    }
    let only_offset = document.offset != 0.0 && document.units.iter().all(Vec::is_empty);
    let required = |list: Option<_>, key: &str| {
        let missing = || input.error(format!("the list {key:?} is missing; add it"));
        list.or(only_offset.then(Vec::new)).ok_or_else(missing)
    };
    let has_others = !(document.clauses.is_empty() && document.constraints.is_empty())
        || document.population.is_some();
    let terms = document.terms.or(has_others.then(Vec::new));
    let (listed, terms) = (required(document.units, "units")?, required(terms, "terms")?);
    Graph::check_size(listed.len(), terms.len())?;

    let (mut names, mut seen) = (Vec::new(), HashSet::new());
    for item in listed {
        let name = source.name(item)?;
        if !seen.insert(name.clone()) {
            let cause = format!("two units are named {}; rename one", quoted(&name));
            return Err(source.blame(item, cause));
        }
        names.push(name);
    }
    drop(seen);
    let integers = Integers::read(&source, &document.integers, &mut names)?;
    let numbers: HashMap<String, u32> = names.iter().cloned().zip(0..).collect();
    let number = |item: &RawValue, name: &str| {
        let unknown = || members::unknown(name);
        numbers.get(name).copied().ok_or_else(|| source.blame(item, unknown()))
    };
    let mut hidden = Vec::new();
    for item in document.hidden {
        let name = source.name(item)?;
        number(item, &name)?;
        hidden.push(name);
    }
    let JsonMachine { offset, clauses, errors, stability, .. } = document;
    let description = Description {
        units: Names::Listed(names),
        hidden,
        states: document.states,
        unit_states: document.unit_states,
        categorical: document.categorical,
        ordered: document.ordered,
        real: document.real,
        rectified: document.rectified,
        binomial: document.binomial,
        potentials: document.potentials,
        origin: document.origin,
    };
    let Parts { mut units, potentials, origin } = description.into_parts()?;
    for integer in integers.named() {
        integer.digits().zip(integer.units()).for_each(|(at, digit)| units[at as usize] = digit);
    }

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
    potentials.into_iter().enumerate().for_each(|(unit, own)| _ = builder.set_potential(unit, own));
    let mut scored_terms = 0;
    for (place, item) in terms.into_iter().enumerate() {
        let (mut named, weight): (Vec<Member>, f64) = source.parse(item, TERM_FORM)?;
        let whole: Vec<_> = named.iter().filter_map(|member| integers.get(member)).collect();
        named.retain(|member| integers.get(member).is_none());
        let mut add = |named: &[Member], weight: f64| {
            let term = members.term(named).map_err(|cause| source.blame(item, cause))?;
            let added = constraints::add_term(&mut builder, &term, &whole, weight);
            added.map(|()| term).map_err(|cause| source.blame(item, cause))
        };
        if named.iter().any(|member| members.ordered(member).is_some()) {
            if places.is_some() {
                return Err(source.blame(
                    item,
                    "with \"errors\", each term must name one state of an ordered unit",
                ));
            }
            let choices = named.iter().map(|member| members.scored(member)).collect_vec();
            let count = choices.iter().map(Vec::len).fold(1, usize::saturating_mul);
            scored_terms = count.saturating_add(scored_terms);
            Graph::check_size(0, scored_terms).map_err(|cause| source.blame(item, cause))?;
            for choice in choices.into_iter().multi_cartesian_product() {
                let (named, scores): (Vec<Member>, Vec<f64>) = choice.into_iter().unzip();
                add(&named, weight * scores.iter().product::<f64>())?;
            }
            continue;
        }
        let term = add(&named, weight)?;
        if places.as_mut().is_some_and(|places| places.insert(term, place).is_some()) {
            return Err(source.blame(item, "a term with an error is listed twice; merge the two"));
        }
    }
    for item in clauses {
        bare.check_binary("a machine with clauses").map_err(|cause| source.blame(item, cause))?;
        let JsonClause { on, off, cost } = source.parse(item, CLAUSE_FORM)?;
        let named = on.iter().map(|name| (name, 1)).chain(off.iter().map(|name| (name, 0)));
        let literals =
            named.map(|(name, state)| Ok(Literal { unit: number(item, &name.0)?, state }));
        builder.add_clause(&literals.collect::<Result<Vec<_>>>()?, cost);
    }
    for item in document.constraints {
        let factor = constraints::read(&source, item, &members, &integers, &builder)?;
        builder.add_factor(factor);
    }
    let mut machine = integers.build(builder)?;
    if let Some(weights) = document.population {
        machine = machine.with_population(&weights)?;
    }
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
