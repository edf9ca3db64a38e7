//! Fields in f64, for machines with a huge weight, such as that of a forbidden pair of states.

use super::GROUP;
use super::lanes::{Cells, SetFields, features};
use super::partition::{IndependentSet, NEGATED, NO_TERM};
use crate::machine::{Graph, MAX_STATES};
use crate::vector::{add_multiple, widest};

/// Rows are padded to whole vectors of so many numbers.
const VECTOR: usize = 8;

pub(super) struct WideTables {
    /// For each set, a row for each state of each source.
    rows: Vec<Vec<[f64; VECTOR]>>,
    weights: Vec<f64>,
    /// Fields closer than this differ only by rounding.
    rounding: f64,
}

impl WideTables {
    /// No local field is larger than `bound`.
    pub fn new(sets: &[IndependentSet], weights: &[f64], bound: f64) -> Self {
        let weight = |cell: Option<&u32>| match cell.copied().unwrap_or(NO_TERM) {
            NO_TERM => 0.0,
            cell if cell & NEGATED == 0 => weights[cell as usize],
            cell => -weights[(cell & NO_TERM) as usize],
        };
        let rows = |set: &IndependentSet| {
            let vectors = set.cells.chunks(set.slots.len()).flat_map(|row| row.chunks(VECTOR));
            vectors.map(|cells| std::array::from_fn(|column| weight(cells.get(column)))).collect()
        };
        let rounding = 8.0 * f64::EPSILON * bound;
        Self { rows: sets.iter().map(rows).collect(), weights: weights.to_vec(), rounding }
    }

    /// Writes a set's local fields over a size, which it returns: the temperature or, if that is 0,
    /// the rounding error. A categorical unit's largest is subtracted before they become f32.
    // Not inlined, so that ordinary machines' kernels do not carry it.
    #[inline(never)]
    pub fn fields(
        &self,
        graph: &Graph,
        set: (usize, &IndependentSet),
        cells: &Cells,
        beta: f64,
        fields: &mut SetFields,
    ) -> f64 {
        widest(
            #[inline(always)]
            || self.add_up(graph, set, cells, beta, fields),
        )
    }

    #[inline(always)]
    fn add_up(
        &self,
        graph: &Graph,
        (place, set): (usize, &IndependentSet),
        cells: &Cells,
        beta: f64,
        fields: &mut SetFields,
    ) -> f64 {
        let (rows, vectors) = (&self.rows[place], set.slots.len().div_ceil(VECTOR));
        let mut sums = [[0.0; GROUP]; MAX_STATES];
        for (vector, sums) in sums.chunks_exact_mut(VECTOR).enumerate().take(vectors) {
            for lane in 0..GROUP {
                let mut own = [0.0; VECTOR];
                for &[unit, first] in &set.sources {
                    let row = first as usize + usize::from(cells[unit as usize][lane]);
                    let row = &rows[row * vectors + vector];
                    own = std::array::from_fn(|column| own[column] + row[column]);
                }
                sums.iter_mut().zip(own).for_each(|(sums, own)| sums[lane] = own);
            }
        }
        for (sums, bias) in sums.iter_mut().zip(&self.weights[set.slots.clone()]) {
            *sums = sums.map(|sum| sum + bias);
        }
        for (column, term, others) in &set.others {
            let features = features(graph, others, cells).map(f64::from);
            add_multiple(&mut sums[*column], self.weights[*term], &features);
        }

        let gain = if beta.is_finite() { beta.max(1e-300) } else { self.rounding.recip() };
        for slots in set.units.clone().map(|unit| graph.slots(unit)) {
            let own = slots.start - set.slots.start..slots.end - set.slots.start;
            let mut top = [if own.len() == 1 { 0.0 } else { f64::MIN }; GROUP];
            for sums in sums[own.clone()].iter().filter(|_| own.len() > 1) {
                top = std::array::from_fn(|lane| top[lane].max(sums[lane]));
            }
            for (fields, sums) in fields[own.clone()].iter_mut().zip(&sums[own]) {
                let field = |lane: usize| gain * (sums[lane] - top[lane]);
                *fields = std::array::from_fn(|lane| field(lane).clamp(-1e30, 1e30) as f32);
            }
        }
        gain.recip()
    }
}
