//! One figure for each pair of units, whatever their kinds.

use super::{Kind, Machine};
use crate::vector::dot;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What a fit knows of the noise in its [edges](Machine::edges). An unknown error is infinite.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NetworkErrors {
    /// In rising order of their units.
    pub pairs: Vec<PairError>,
    /// For each unit, the standard errors of its strength and of its expected influence.
    pub nodes: Vec<[f64; 2]>,
}

impl NetworkErrors {
    /// Makes them those of weights that are so many times as large.
    pub(super) fn scale(&mut self, factor: f64) {
        self.pairs.iter_mut().for_each(|pair| pair.floor *= factor * factor);
        let of_pairs = self.pairs.iter_mut().map(|pair| &mut pair.error);
        let errors = of_pairs.chain(self.nodes.iter_mut().flatten());
        errors.filter(|error| error.is_finite()).for_each(|error| *error *= factor);
    }
}

/// The noise in one [`Edge`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PairError {
    /// The lower number first.
    pub units: [u32; 2],
    /// The standard error of the edge's weight.
    pub error: f64,
    /// What noise alone adds to the square of an unsigned weight.
    pub floor: f64,
}

/// A pair of coupled units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge {
    /// The lower number first.
    pub units: [u32; 2],
    /// If both units are [signed](Kind::is_signed), the coupling of their scores: ±1 for a binary
    /// unit, standard deviations for an ordered one, and the data's own units for a real one.
    /// Otherwise the root mean square of their centred table, less its noise floor.
    pub weight: f64,
    /// Its standard error, which is infinite if it is unknown.
    pub error: f64,
    /// Whether the weight has a sign.
    pub is_signed: bool,
    /// The weight and its error times this are standardised, so that no change of units moves them.
    pub scale: f64,
}

impl Machine {
    /// An edge for each pair of units that has a term, in rising order.
    pub fn edges(&self) -> Vec<Edge> {
        let (graph, units) = (self.graph(), self.units());
        let mut tables = BTreeMap::new();
        graph.for_each_term(|term, slots| {
            let &[a, b] = slots else { return };
            let pair = [a, b].map(|slot| graph.unit_of(slot));
            let [rows, columns] = pair.map(|unit| graph.slots(unit));
            let (table, error) = (tables.entry(pair))
                .or_insert_with(|| (vec![0.0; rows.len() * columns.len()], f64::INFINITY));
            let cell = (a as usize - rows.start) * columns.len() + b as usize - columns.start;
            table[cell] += self.weights()[term];
            *error = self.error(term).filter(|_| table.len() == 1).unwrap_or(f64::INFINITY);
        });
        let shares: Vec<Vec<f64>> = (0..units.len()).map(|unit| self.shares(unit)).collect();
        let loadings: Vec<Vec<f64>> = (units.iter().zip(&shares))
            .map(|(unit, shares)| match unit.spelling.standard_scores(shares) {
                Some(scores) => scores.iter().zip(shares).map(|(z, share)| z * share).collect(),
                None => vec![1.0],
            })
            .collect();
        let noise = self.origin.network.as_ref().map_or(&[][..], |network| &network.pairs);
        let edge = |([i, j], (table, error)): ([usize; 2], (Vec<f64>, f64))| {
            let pair = [i as u32, j as u32];
            let noise = noise.binary_search_by_key(&pair, |own| own.units).ok().map(|at| noise[at]);
            let is_signed = units[i].kind().is_signed() && units[j].kind().is_signed();
            let weight = if is_signed {
                let rows = table.chunks(loadings[j].len()).zip(&loadings[i]);
                rows.map(|(row, loading)| loading * dot(row, &loadings[j])).sum()
            } else {
                let floor = noise.map_or(0.0, |noise| noise.floor);
                (mean_square(table, &shares[i], &shares[j]) - floor).max(0.0).sqrt()
            };
            let error = noise.map_or(error, |noise| noise.error);
            Edge { units: pair, weight, error, is_signed, scale: self.spread(i) * self.spread(j) }
        };
        tables.into_iter().map(edge).collect()
    }

    /// The share of each of a unit's slots in the data, or else even shares.
    fn shares(&self, unit: usize) -> Vec<f64> {
        match (self.graph().slots(unit), &self.origin.base_rates) {
            (slots, Some(rates)) if slots.len() > 1 => rates[slots].to_vec(),
            (slots, _) => vec![1.0 / slots.len() as f64; slots.len()],
        }
    }

    /// What standardises a unit's couplings: a continuous unit's standard deviation in the data, or
    /// else given the other units.
    pub fn spread(&self, unit: usize) -> f64 {
        match self.units()[unit].kind() {
            Kind::Binomial(trials) => 0.5 * f64::from(trials).sqrt(),
            kind if kind.is_continuous() => (self.origin.spreads.get(unit).copied())
                .unwrap_or(self.potential(unit).precision.sqrt().recip()),
            _ => 1.0,
        }
    }
}

/// Of a table whose rows and columns have these shares, once it is centred along each that has several.
fn mean_square(mut table: Vec<f64>, rows: &[f64], columns: &[f64]) -> f64 {
    let width = columns.len();
    for row in table.chunks_mut(width).filter(|_| width > 1) {
        let mean = dot(row, columns);
        row.iter_mut().for_each(|cell| *cell -= mean);
    }
    let of_column = |(column, share): (usize, &f64)| {
        let cells: Vec<f64> = table[column..].iter().step_by(width).copied().collect();
        let mean = if rows.len() > 1 { dot(&cells, rows) } else { 0.0 };
        share * cells.iter().zip(rows).map(|(cell, own)| own * (cell - mean).powi(2)).sum::<f64>()
    };
    columns.iter().enumerate().map(of_column).sum()
}
