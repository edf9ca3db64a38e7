//! The errors of a machine's edges and nodes, as JSON and as tensors.

use super::tensors::{Tensor, Tensors, damaged};
use crate::machine::{NetworkErrors, PairError};
use crate::{Error, Result};
use serde::{Deserialize, Serialize};

/// The two units, the error, the floor and the share that is kept.
type PairRecord = (u32, u32, Option<f64>, Option<f64>, f64);

/// JSON has no infinity, so an unknown error is null.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct NetworkRecord {
    pairs: Vec<PairRecord>,
    nodes: Vec<[Option<f64>; 2]>,
}

impl NetworkRecord {
    pub fn of(network: &NetworkErrors) -> Self {
        let pair = |own: &PairError| {
            (own.units[0], own.units[1], Some(own.error), Some(own.floor), own.kept)
        };
        Self {
            pairs: network.pairs.iter().map(pair).collect(),
            nodes: network.nodes.iter().map(|errors| errors.map(Some)).collect(),
        }
    }

    pub fn into_errors(self) -> NetworkErrors {
        let known = |error: Option<f64>| error.unwrap_or(f64::INFINITY);
        let pair = |(a, b, error, floor, kept)| PairError {
            units: [a, b],
            error: known(error),
            floor: known(floor),
            kept,
        };
        NetworkErrors {
            pairs: self.pairs.into_iter().map(pair).collect(),
            nodes: self.nodes.into_iter().map(|errors| errors.map(known)).collect(),
        }
    }
}

pub(super) fn encode(NetworkErrors { pairs, nodes }: &NetworkErrors) -> [Tensor<'_>; 3] {
    let units: Vec<u32> = pairs.iter().flat_map(|pair| pair.units).collect();
    let errors: Vec<f64> =
        pairs.iter().flat_map(|pair| [pair.error, pair.floor, pair.kept]).collect();
    [
        Tensor::indices("network.units".into(), vec![pairs.len(), 2], units),
        Tensor::reals("network.pairs".into(), vec![pairs.len(), 3], errors),
        Tensor::reals("network.nodes".into(), vec![nodes.len(), 2], nodes.as_flattened()),
    ]
}

/// The metadata gives the numbers of pairs and of nodes.
pub(super) fn decode(tensors: &mut Tensors, [pairs, nodes]: [usize; 2]) -> Result<NetworkErrors> {
    let units = tensors.indices("network.units")?;
    let errors = tensors.reals(&[("network.pairs".into(), vec![pairs, 3])])?;
    let nodes = tensors.reals(&[("network.nodes".into(), vec![nodes, 2])])?;
    if 3 * units.len() != 2 * errors.len() {
        return Err(damaged("the tensors of the network disagree"));
    }
    let pair = |(&units, &[error, floor, kept]): (&[u32; 2], &[f64; 3])| PairError {
        units,
        error,
        floor,
        kept,
    };
    let pairs = units.as_chunks().0.iter().zip(errors.as_chunks().0).map(pair).collect();
    Ok(NetworkErrors { pairs, nodes: nodes.as_chunks().0.to_vec() })
}

/// Refuses errors that do not fit so many units.
pub(super) fn check(NetworkErrors { pairs, nodes }: &NetworkErrors, units: usize) -> Result<()> {
    let of_pairs = pairs.iter().flat_map(|pair| [pair.error, pair.floor]);
    let is_sound = pairs.is_sorted_by(|a, b| a.units < b.units)
        && pairs.iter().all(|&PairError { units: [a, b], .. }| a < b && (b as usize) < units)
        && pairs.iter().all(|pair| (1e-6..=1.0).contains(&pair.kept))
        && [0, units].contains(&nodes.len())
        && !of_pairs.chain(nodes.iter().flatten().copied()).any(|error| error < 0.0);
    is_sound.then_some(()).ok_or_else(|| {
        Error::invalid(
            "\"network\" must hold errors of 0 or more, for pairs of units in rising order and for \
             each unit; correct it, or remove it",
        )
    })
}
