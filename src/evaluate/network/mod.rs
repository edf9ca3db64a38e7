//! What a network says of each unit: its strength, its expected influence and its predictability, and
//! how stable those are as rows are dropped.

mod layer;
mod predictability;
mod stability;
#[cfg(test)]
mod tests;

pub use stability::{Stability, StabilityCurve};
pub(crate) use stability::{StabilitySettings, stability};

use crate::machine::{Network, node_sums};
use crate::{Machine, Observer, Result, Table};
use predictability::Losses;

/// A figure for each unit, and its standard error. What is unknown is NaN.
#[derive(Clone, Debug, Default)]
pub struct Measure {
    /// The figures.
    pub values: Vec<f64>,
    /// Their errors.
    pub errors: Vec<f64>,
}

impl FromIterator<[f64; 2]> for Measure {
    fn from_iter<I: IntoIterator<Item = [f64; 2]>>(figures: I) -> Self {
        let known = |figure: f64| if figure.is_finite() { figure } else { f64::NAN };
        let (values, errors) = figures.into_iter().map(|own| own.map(known).into()).unzip();
        Self { values, errors }
    }
}

/// The measures of a network's nodes. No change of a column's units alters them.
#[derive(Clone, Debug)]
pub struct NodeMeasures {
    /// The names of all the units.
    pub units: Vec<String>,
    /// The sum of the sizes of a unit's standardised [edges](Machine::edges).
    pub strength: Measure,
    /// The sum of those that have a sign.
    pub expected_influence: Measure,
    /// With data, how well the other visible units predict it (Haslbeck and Waldorp 2018): R² for
    /// an ordered or numeric unit, and for another the share of the commonest state's mistakes that
    /// its likeliest state avoids.
    pub predictability: Option<Measure>,
    /// Whether the machine learned from that data, which flatters it.
    pub training_rows: bool,
    /// How they hold up as rows are dropped, if that was tried.
    pub stability: Option<Stability>,
    losses: Option<Losses>,
}

impl NodeMeasures {
    const NAMES: [&str; 3] = ["strength", "expected_influence", "predictability"];

    /// Those that need no data. Their errors are the ones that the machine's fit recorded.
    pub fn of(machine: &Machine) -> Self {
        let sums = node_sums(machine.units().len(), machine.edges());
        let errors = machine.origin.network.as_ref().map_or(&[][..], |network| &network.nodes);
        let [strength, expected_influence] = [0, 1].map(|measure| {
            let error = |unit: usize| errors.get(unit).map_or(f64::NAN, |own| own[measure]);
            sums.iter().enumerate().map(|(unit, sums)| [sums[measure], error(unit)]).collect()
        });
        Self {
            units: machine.units().iter().map(|unit| unit.name.clone()).collect(),
            strength,
            expected_influence,
            predictability: None,
            training_rows: false,
            stability: None,
            losses: None,
        }
    }

    /// With predictability too, on a table that has a column for each visible unit. The seed is for
    /// its gaps.
    pub fn with_data(
        machine: &Machine,
        table: &Table,
        seed: u64,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let losses = Losses::new(machine, table, seed, observer)?;
        Ok(Self {
            predictability: Some(losses.measure(table)),
            training_rows: table.is_training_of(machine),
            losses: Some(losses),
            ..Self::of(machine)
        })
    }

    /// Each measure that there is, after its name.
    pub fn named(&self) -> impl Iterator<Item = (&'static str, &Measure)> {
        let all =
            [&self.strength, &self.expected_influence].into_iter().chain(&self.predictability);
        Self::NAMES.into_iter().zip(all)
    }

    /// A table's columns: each measure, and then its error.
    pub fn columns(&self) -> Vec<(String, &[f64])> {
        let both = self.named().map(|(name, own)| {
            [(name.into(), &own.values[..]), (format!("{name}_error"), &own.errors[..])]
        });
        both.flatten().collect()
    }
}

/// A link for each of the machine's [edges](Machine::edges), in the data's own units.
pub fn strengths(machine: &Machine) -> Network {
    Network::of_edges(machine, |_| 1.0)
}
