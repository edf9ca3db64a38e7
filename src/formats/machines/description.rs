//! What every machine file says in JSON besides its terms: units, spellings and origin.

use super::label::Label;
use super::network_errors::{self, NetworkRecord};
use crate::machine::{
    Component, Graph, Kind, MAX_STATES, Origin, Potential, Sense, Spelling, Unit,
};
use crate::{Error, Machine, Result, message};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

/// The format's version, which rises only when an older release would misread a file.
const VERSION: u64 = 5;

/// The oldest version that holds all of a machine, so that as many releases as can open its file.
pub(super) fn version_for(machine: &Machine) -> u64 {
    let is_new = |unit: &Unit| !matches!(unit.kind(), Kind::Binary | Kind::Categorical);
    match machine.origin.wells[..] {
        _ if machine.units().iter().any(is_new) || !machine.origin.spreads.is_empty() => 5,
        _ if machine.has_population() => 5,
        _ if has_factors(machine) => 4,
        [_, ..] => 3,
        [] => 2,
    }
}

/// The machine without its population weights, which files hold apart from other factors.
pub(super) fn apart_from_population(machine: &Machine) -> Cow<'_, Machine> {
    match machine.has_population() {
        true => Cow::Owned(machine.clone().without_population()),
        false => Cow::Borrowed(machine),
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
    pub categorical: Vec<Label>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ordered: Vec<Label>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub real: Vec<Label>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rectified: Vec<Label>,
    /// The number of each binomial unit's trials.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub binomial: BTreeMap<String, usize>,
    /// Those of the continuous units that differ from a standard normal's.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub potentials: BTreeMap<String, PotentialRecord>,
    pub origin: OriginRecord,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"an object such as {{"centre": 0, "precision": 1}}"#)]
pub(super) struct PotentialRecord {
    #[serde(default, alias = "center")]
    centre: f64,
    #[serde(default = "usual_precision")]
    precision: f64,
}

fn usual_precision() -> f64 {
    Potential::default().precision
}

/// What a description holds.
pub(super) struct Parts {
    pub units: Vec<Unit>,
    /// One for each unit, or none.
    pub potentials: Vec<Potential>,
    pub origin: Origin,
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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    spreads: Vec<f64>,
    /// Only a JSON machine has it here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network: Option<NetworkRecord>,
}

impl Description {
    pub fn of(machine: &Machine) -> Self {
        Self::new(machine.units(), machine.potentials(), &machine.origin)
    }

    pub fn new(units: &[Unit], potentials: &[Potential], origin: &Origin) -> Self {
        let labels = |spelling: &Spelling| spelling.words().iter().cloned().map(Label).collect();
        let spins = Spelling::spins();
        let worded = || units.iter().filter(|unit| !unit.kind().is_numeric());
        let usual = worded().find(|unit| !unit.hidden).map_or(&spins, |unit| &unit.spelling);
        let unusual = |unit: &&Unit| {
            unit.spelling.words() != if unit.hidden { &spins } else { usual }.words()
        };
        let of_kind = |kind| units.iter().filter(move |unit| unit.kind() == kind);
        let label = |unit: &Unit| Label(unit.name.clone());
        let numbered = units.iter().zip(1usize..).all(|(unit, n)| unit.name == n.to_string());
        let name = |unit: &Unit| unit.name.clone();
        let trials = |unit: &Unit| match unit.kind() {
            Kind::Binomial(trials) => Some((name(unit), trials.into())),
            _ => None,
        };
        let potential = |(unit, own): (&Unit, &Potential)| {
            let record = PotentialRecord { centre: own.centre, precision: own.precision };
            (*own != Potential::default()).then(|| (name(unit), record))
        };

        Self {
            units: match numbered {
                true => Names::Numbered(units.len()),
                false => Names::Listed(units.iter().map(name).collect()),
            },
            hidden: units.iter().filter(|unit| unit.hidden).map(name).collect(),
            states: (usual.words() != spins.words()).then(|| labels(usual)),
            unit_states: (worded().filter(unusual))
                .map(|unit| (name(unit), labels(&unit.spelling)))
                .collect(),
            categorical: of_kind(Kind::Categorical)
                .filter(|unit| unit.state_count() == 2)
                .map(label)
                .collect(),
            ordered: of_kind(Kind::Ordered).map(label).collect(),
            real: of_kind(Kind::Real).map(label).collect(),
            rectified: of_kind(Kind::Rectified).map(label).collect(),
            binomial: units.iter().filter_map(trials).collect(),
            potentials: units.iter().zip(potentials).filter_map(potential).collect(),
            origin: OriginRecord {
                maximise: origin.sense == Sense::Maximise,
                hard_cost: origin.hard_cost,
                image: origin.image,
                notes: origin.notes(),
                base_rates: origin.base_rates.clone(),
                // JSON has no NaN or infinity.
                curve: origin.curve.iter().copied().filter(|point| point.1.is_finite()).collect(),
                wells: origin.wells.clone(),
                spreads: origin.spreads.clone(),
                network: None,
            },
        }
    }

    pub fn into_parts(self) -> Result<Parts> {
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
        let mut kinds = Vec::new();
        for (kind, names) in [
            (Kind::Categorical, self.categorical),
            (Kind::Ordered, self.ordered),
            (Kind::Real, self.real),
            (Kind::Rectified, self.rectified),
        ] {
            kinds.extend(names.into_iter().map(|name| (name.0, kind)));
        }
        for (name, trials) in self.binomial {
            let misfit = |error| Error::invalid(message![format!("unit {name:?}: "), error]);
            let kind = Kind::binomial(trials).map_err(misfit)?;
            kinds.push((name, kind));
        }
        if let Some((name, _)) = kinds.iter().unique().duplicates_by(|(name, _)| name).next() {
            return Err(Error::invalid(format!("unit {name:?} is given two kinds; keep one")));
        }
        let is_plain = self.hidden.is_empty()
            && self.unit_states.is_empty()
            && kinds.is_empty()
            && self.potentials.is_empty();
        let named = units.iter().take(if is_plain { 0 } else { units.len() });
        let places: HashMap<_, _> = named.map(|unit| unit.name.clone()).zip(0..).collect();
        let place = |key: &str, name: &str| -> Result<usize> {
            let unknown = || format!("{key:?} names {name:?}, which is not among \"units\"");
            places.get(name).copied().ok_or_else(|| Error::invalid(unknown()))
        };
        for name in self.hidden {
            let index = place("hidden", &name)?;
            units[index] = Unit::hidden(name);
        }
        for (name, words) in &self.unit_states {
            units[place("unit_states", name)?].spelling = spelling(words.clone())?;
        }
        for (name, kind) in kinds {
            let key = kind.to_string();
            let unit = &mut units[place(key.split(':').next().unwrap_or_default(), &name)?];
            unit.spelling = match kind {
                Kind::Categorical => Spelling::categorical(unit.spelling.words())?,
                Kind::Ordered => Spelling::ordered(unit.spelling.words())?,
                _ if self.unit_states.contains_key(&name) => {
                    let remedy = "so it has no states; take it out of \"unit_states\"";
                    return Err(Error::invalid(format!("unit {name:?} is {kind}, {remedy}")));
                }
                _ => Spelling::of_kind(kind)?,
            };
        }
        let mut potentials = Vec::new();
        for (name, PotentialRecord { centre, precision }) in self.potentials {
            let index = place("potentials", &name)?;
            if !units[index].kind().is_continuous() {
                let remedy = "list it under \"real\" or \"rectified\"";
                return Err(Error::invalid(format!("unit {name:?} has a potential; {remedy}")));
            }
            potentials.resize(units.len(), Potential::default());
            potentials[index] = Potential { centre, precision };
        }
        let origin = self.origin.checked(&units)?;
        Ok(Parts { units, potentials, origin })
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
    let Origin { errors, stability, network, .. } = &machine.origin;
    network.iter().try_for_each(|own| network_errors::check(own, machine.units().len()))?;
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
        let Self { hard_cost, maximise, image, notes, base_rates, curve, wells, spreads, network } =
            self;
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
        if ![0, units.len()].contains(&spreads.len()) || spreads.iter().any(|&own| own < 0.0) {
            return Err(Error::invalid("\"spreads\" must hold a standard deviation for each unit"));
        }
        let sense = if maximise { Sense::Maximise } else { Sense::Minimise };
        Ok(Origin {
            sense,
            hard_cost,
            base_rates,
            image,
            curve,
            wells,
            spreads,
            network: network.map(NetworkRecord::into_errors),
            ..Origin::from_notes(notes)?
        })
    }
}
