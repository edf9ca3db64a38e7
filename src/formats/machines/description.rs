//! What every machine file says in JSON besides its terms: units, spellings and origin.

use super::label::Label;
use crate::machine::{Component, Graph, MAX_STATES, Origin, Sense, Spelling, Unit};
use crate::{Error, Machine, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};

/// The format's version, which rises only when an older release would misread a file.
const VERSION: u64 = 4;

/// The oldest version that holds all of a machine, so that as many releases as can open its file.
pub(super) fn version_for(machine: &Machine) -> u64 {
    match machine.origin.wells[..] {
        _ if has_factors(machine) => 4,
        [_, ..] => 3,
        [] => 2,
    }
}

/// Whether it has factors, or integers.
pub(super) fn has_factors(machine: &Machine) -> bool {
    !(machine.factors().is_empty() && machine.integers().is_empty())
}

/// Refuses a newer file before its unknown keys can cause a more confusing error.
pub(super) fn check_version(json: &[u8]) -> Result<()> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }
    match serde_json::from_slice(json) {
        Ok(Versioned { version }) if version > VERSION => Err(Error::invalid(format!(
            "the file has format version {version}, and this heatbath reads up to {VERSION}; \
             install a newer heatbath"
        ))),
        _ => Ok(()),
    }
}

/// The units' names, or their count if they are named 1, 2, ….
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Names {
    Numbered(usize),
    Listed(Vec<String>),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Description {
    pub units: Names,
    pub hidden: Vec<String>,
    /// How visible units are spelled, if not as ±1.
    pub states: Option<Vec<Label>>,
    /// The units that are spelled in some other way.
    pub unit_states: BTreeMap<String, Vec<Label>>,
    /// The units that are categorical though they have only two states.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub categorical: Vec<String>,
    pub origin: OriginRecord,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct OriginRecord {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    maximise: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    hard_cost: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    image: Option<[usize; 2]>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    notes: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    base_rates: Option<Vec<f64>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    curve: Vec<(usize, f64)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub wells: Vec<Component>,
}

impl Description {
    pub fn of(machine: &Machine) -> Self {
        Self::new(machine.units(), &machine.origin)
    }

    pub fn new(units: &[Unit], origin: &Origin) -> Self {
        let labels = |spelling: &Spelling| spelling.words().iter().cloned().map(Label).collect();
        let spins = Spelling::spins();
        let usual = units.iter().find(|unit| !unit.hidden).map_or(&spins, |unit| &unit.spelling);
        let unusual = |unit: &&Unit| {
            unit.spelling.words() != if unit.hidden { &spins } else { usual }.words()
        };
        let is_two_way = |unit: &&Unit| unit.is_categorical() && unit.state_count() == 2;
        let numbered = units.iter().zip(1usize..).all(|(unit, n)| unit.name == n.to_string());
        let name = |unit: &Unit| unit.name.clone();

        Self {
            units: match numbered {
                true => Names::Numbered(units.len()),
                false => Names::Listed(units.iter().map(name).collect()),
            },
            hidden: units.iter().filter(|unit| unit.hidden).map(name).collect(),
            states: (usual.words() != spins.words()).then(|| labels(usual)),
            unit_states: (units.iter().filter(unusual))
                .map(|unit| (name(unit), labels(&unit.spelling)))
                .collect(),
            categorical: units.iter().filter(is_two_way).map(name).collect(),
            origin: OriginRecord {
                maximise: origin.sense == Sense::Maximise,
                hard_cost: origin.hard_cost,
                image: origin.image,
                notes: origin.notes(),
                base_rates: origin.base_rates.clone(),
                // JSON has no NaN or infinity.
                curve: origin.curve.iter().copied().filter(|point| point.1.is_finite()).collect(),
                wells: origin.wells.clone(),
            },
        }
    }

    pub fn into_parts(self) -> Result<(Vec<Unit>, Origin)> {
        let usual = self.states.map_or(Ok(Spelling::spins()), spelling)?;
        let mut units = match self.units {
            Names::Numbered(count) => {
                Graph::check_size(count, 0)?;
                Unit::numbered(count, &usual)
            }
            Names::Listed(names) => {
                names.into_iter().map(|name| Unit::visible(name, usual.clone())).collect()
            }
        };
        if !(self.hidden.is_empty() && self.unit_states.is_empty() && self.categorical.is_empty()) {
            let places: HashMap<_, _> =
                units.iter().map(|unit| unit.name.clone()).zip(0..).collect();
            let place = |key: &str, name: &str| -> Result<usize> {
                let unknown = || format!("{key:?} names {name:?}, which is not among \"units\"");
                places.get(name).copied().ok_or_else(|| Error::invalid(unknown()))
            };
            for name in self.hidden {
                let index = place("hidden", &name)?;
                units[index] = Unit::hidden(name);
            }
            for (name, words) in self.unit_states {
                units[place("unit_states", &name)?].spelling = spelling(words)?;
            }
            for name in self.categorical {
                let unit = &mut units[place("categorical", &name)?];
                unit.spelling = Spelling::categorical(unit.spelling.words())?;
            }
        }
        let origin = self.origin.checked(&units)?;
        Ok((units, origin))
    }
}

fn spelling(labels: Vec<Label>) -> Result<Spelling> {
    match &labels.into_iter().map(|label| label.0).collect_vec()[..] {
        [off, on] if off != on => Ok(Spelling::binary(off, on)),
        words => Spelling::categorical(words).map_err(|_| {
            Error::invalid(format!(
                "a unit's states must be two different words, for −1 and then +1, \
                 or up to {MAX_STATES} different words for a categorical unit"
            ))
        }),
    }
}

/// Refuses errors or stabilities that do not fit the machine's weights.
pub(super) fn check_uncertainty(machine: &Machine) -> Result<()> {
    let Origin { errors, stability, .. } = &machine.origin;
    for (values, top, rule) in [
        (errors, f64::INFINITY, "\"errors\" must hold a number of 0 or more for each term"),
        (stability, 1.0, "\"stability\" must hold a share from 0 to 1 for each term"),
    ] {
        let Some(values) = values else { continue };
        if values.len() != machine.weights().len() || values.iter().any(|&x| x < 0.0 || x > top) {
            return Err(Error::invalid(rule));
        }
    }
    Ok(())
}

/// Refuses wells that are no mixture over so many slots.
pub(super) fn check_wells(wells: &[Component], slots: usize) -> Result<()> {
    let refusal = |rule: &str| Err(Error::invalid(format!("\"wells\" must {rule}")));
    let total: f64 = wells.iter().map(|well| well.share).sum();
    let are_shares = total > 0.0 && total.is_finite() && wells.iter().all(|well| well.share >= 0.0);
    if !(wells.is_empty() || are_shares) {
        return refusal("each have a \"share\" of 0 or more, and not all 0");
    }
    match wells.iter().all(|well| are_rates(&well.rates, slots)) {
        true => Ok(()),
        false => refusal(&format!("each hold in \"rates\" {RATES_RULE}")),
    }
}

const RATES_RULE: &str =
    "a probability for each binary unit, and for each state of a categorical one";

fn are_rates<T: Copy + Into<f64>>(rates: &[T], slots: usize) -> bool {
    rates.len() == slots && rates.iter().all(|&rate| (0.0..=1.0).contains(&rate.into()))
}

impl OriginRecord {
    fn checked(self, units: &[Unit]) -> Result<Origin> {
        let Self { hard_cost, maximise, image, notes, base_rates, curve, wells } = self;
        let slots = units.iter().map(Unit::slot_count).sum();
        Graph::check_size(0, slots)?;
        let visible = units.iter().filter(|unit| !unit.hidden).count();
        if let Some([height, width]) = image.filter(|&[h, w]| h.checked_mul(w) != Some(visible)) {
            return Err(Error::invalid(format!(
                "an \"image\" of {height} × {width} does not fit {visible} visible units"
            )));
        }
        if !base_rates.iter().all(|rates| are_rates(rates, slots)) {
            return Err(Error::invalid(format!("\"base_rates\" must hold {RATES_RULE}")));
        }
        check_wells(&wells, slots)?;
        let sense = if maximise { Sense::Maximise } else { Sense::Minimise };
        Ok(Origin {
            sense,
            hard_cost,
            base_rates,
            image,
            curve,
            wells,
            ..Origin::from_notes(notes)?
        })
    }
}
