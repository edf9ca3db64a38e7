//! A well, as one component of a mixture of independent units.

use super::Graph;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// Independent units that stand for one region of a machine's states.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Component {
    /// Its share of the mixture.
    pub share: f64,
    /// How often each slot is 1 there.
    pub rates: Vec<f32>,
}

impl Component {
    /// Each unit's likeliest state.
    pub(crate) fn likeliest(&self, graph: &Graph) -> Vec<u8> {
        let of_unit = |unit| match self.rates[graph.slots(unit)] {
            _ if graph.units()[unit].kind().is_numeric() => 0,
            [on] => u8::from(on > 0.5),
            ref rates => rates.iter().position_max_by(|a, b| a.total_cmp(b)).unwrap_or(0) as u8,
        };
        (0..graph.units().len()).map(of_unit).collect()
    }
}
