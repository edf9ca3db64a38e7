//! Between coefficients and a machine's weights. Features are affine in the slots, so each is a linear
//! map of the other.

use super::layout::Layout;
use crate::machine::{Block, Graph, Kind, Potential};
use crate::{Machine, Result};
use faer::Mat;
use itertools::Itertools;
use std::sync::Arc;

pub(super) struct Translation {
    /// Its tables must be whole.
    layout: Arc<Layout>,
    graph: Arc<Graph>,
    /// Each feature's part in a constant, which is row 0, and in each slot.
    loadings: Mat<f64>,
    /// Those of `Σ ln share`.
    base: Vec<f64>,
}

impl Translation {
    /// The machine has all terms of some pairs of units, among which are the layout's.
    pub fn new(layout: Arc<Layout>, pairs: &[[usize; 2]]) -> Result<Self> {
        let (basis, units) = (&*layout.basis, layout.basis.units.clone());
        let graph = if pairs.len() == units.len() * (units.len() - 1) / 2 {
            Graph::complete(units)?
        } else {
            let alone = Graph::new(units.clone(), Vec::new())?;
            let terms =
                pairs.iter().flat_map(|&[i, j]| alone.slots(i).cartesian_product(alone.slots(j)));
            Graph::new(
                units,
                vec![Block::Edges(terms.map(|(a, b)| [a as u32, b as u32]).collect())],
            )?
        };
        let mut loadings = Mat::zeros(1 + graph.slot_count(), basis.features.len());
        let mut base = vec![0.0; 1 + graph.slot_count()];
        loadings[(0, 0)] = 1.0;
        for (unit, own) in basis.contrasts.iter().enumerate() {
            // A function of the state, as rows and their factors.
            let (first, kind) = (1 + graph.slots(unit).start, basis.units[unit].kind());
            let affine = |values: &[f64]| match *values {
                [off, on] if kind == Kind::Binary => {
                    vec![(0, (on + off) / 2.0), (first, (on - off) / 2.0)]
                }
                _ => (first..).zip(values.iter().copied()).collect(),
            };
            for (row, factor) in affine(&own.shares.iter().map(|share| share.ln()).collect_vec()) {
                base[row] += factor;
            }
            for &feature in &own.features {
                let of_real = [own.moments[1].recip()];
                let values =
                    if kind.is_numeric() { &of_real[..] } else { &basis.features[feature].values };
                affine(values)
                    .into_iter()
                    .for_each(|(row, factor)| loadings[(row, feature)] = factor);
            }
        }
        Ok(Self { layout, graph: Arc::new(graph), loadings, base })
    }

    /// The machine at temperature 1, with the data's base rates and spreads.
    pub fn machine(&self, coefficients: &[f64]) -> Result<Machine> {
        let (graph, contrasts) = (&self.graph, &self.layout.basis.contrasts);
        let cells = &self.loadings * self.layout.matrix(coefficients) * self.loadings.transpose();
        let mut weights = Vec::with_capacity(graph.term_count());
        graph.for_each_term(|_, slots| {
            let (row, column) = cell(slots);
            weights.push(cells[(row, column)] + if row == 0 { self.base[column] } else { 0.0 });
        });
        let potentials = contrasts.iter().enumerate().map(|(unit, own)| {
            let slot = 1 + graph.slots(unit).start;
            Potential { centre: own.moments[0], precision: -cells[(slot, slot)] }
        });
        let mut machine =
            Machine::with_potentials(graph.clone(), weights, 0.0, potentials.collect())?;
        let rates = contrasts.iter().zip(graph.units()).flat_map(|(own, unit)| match unit.kind() {
            Kind::Binary => &own.shares[1..],
            kind if kind.is_numeric() => &[0.5],
            _ => &own.shares[..],
        });
        machine.origin.base_rates = Some(rates.copied().collect());
        if !graph.is_discrete() {
            machine.origin.spreads = contrasts.iter().map(|own| own.moments[1]).collect();
        }
        Ok(machine)
    }

    /// The coefficients' slopes, from a difference in the means of the terms and of the units' squares.
    pub fn slopes(&self, terms: &[f64], squares: &[f64]) -> Vec<f64> {
        let mut cells = Mat::zeros(self.base.len(), self.base.len());
        self.graph.for_each_term(|term, slots| cells[cell(slots)] = terms[term]);
        for (unit, square) in squares.iter().enumerate() {
            let slot = 1 + self.graph.slots(unit).start;
            cells[(slot, slot)] = 0.5 * square;
        }
        self.layout.slopes((self.loadings.transpose() * cells * &self.loadings).as_ref())
    }

    /// Each coupling's standard error, if the coefficients have these variances and are independent.
    /// Those of the biases are unknown.
    pub fn errors(&self, variances: &[f64]) -> Vec<f64> {
        let (rows, columns) = self.loadings.shape();
        let squares = Mat::from_fn(rows, columns, |i, j| self.loadings[(i, j)].powi(2));
        // A product with 0 must stay 0.
        let bounded = variances.iter().map(|variance| variance.min(1e60)).collect_vec();
        let cells = &squares * self.layout.matrix(&bounded) * squares.transpose();
        let mut errors = Vec::new();
        self.graph.for_each_term(|_, slots| {
            let variance = cells[cell(slots)];
            let is_known = slots.len() > 1 && variance > 0.0 && variance < 1e40;
            errors.push(if is_known { variance.sqrt() } else { f64::INFINITY });
        });
        errors
    }
}

/// A term's place in a matrix over the constant and the slots.
fn cell(slots: &[u32]) -> (usize, usize) {
    match *slots {
        [a, b] => (1 + a as usize, 1 + b as usize),
        _ => (0, 1 + slots[0] as usize),
    }
}
