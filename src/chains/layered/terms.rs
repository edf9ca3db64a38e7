//! Term sums: for each lower unit, the upper layer's values summed over the chains where it is on.

use super::chain::Chain;
use super::model::Stack;
use super::rows::{Fixed, Number, Row, WIDTH};
use super::sparse_sums::{SPAN, SparseSums};
use crate::vector::{add_multiple, transpose_bits};
use fearless_simd::{Simd, dispatch};
use rayon::prelude::*;

/// So many chains' rows of one word fit the L1 cache.
pub(super) const CHAINS_AT_ONCE: usize = 128;

/// One word's weighted values in each chain, in fixed point, and their total.
struct WeightedValues<W> {
    rows: Vec<Row<W>>,
    total: Row<f32>,
}

/// The top layer enters by its conditional means, so its sums must be up to date; the other layers
/// enter by their states.
pub(super) fn add<W: Fixed>(
    model: &Stack<W>,
    chains: &[Chain<W>],
    weights: &[f32],
    sums: &mut [f32],
) {
    // With equal weights, the model's own precision loses only the means' last digits.
    match weights.iter().all(|&weight| weight == weights[0]) {
        true => add_in::<W, W>(model, chains, weights, sums),
        false => add_in::<W, i32>(model, chains, weights, sums),
    }
}

fn add_in<W: Fixed, V: Fixed>(
    model: &Stack<W>,
    chains: &[Chain<W>],
    weights: &[f32],
    sums: &mut [f32],
) {
    let (biases, couplings) = sums.split_at_mut(model.unit_count());
    let total: f32 = weights.iter().sum();
    let step = step_for::<V>(weights);
    for (lower, link) in model.links.iter().enumerate() {
        let (below, above) = (&model.layers[lower], &model.layers[lower + 1]);
        let top = lower + 1 == model.links.len();
        let column = |word| dispatch!(model.level, simd => column(simd, model, word, top, chains, weights, step));
        let columns: Vec<WeightedValues<V>> =
            above.words.clone().into_par_iter().map(column).collect();
        if top {
            let totals = columns.iter().flat_map(|column| column.total.0);
            biases[above.units.clone()]
                .iter_mut()
                .zip(totals)
                .for_each(|(sum, total)| *sum += total);
        }
        let width = above.units.len();
        let block = &mut couplings[link.terms.start - biases.len()..][..link.terms.len()];
        let bands = block
            .par_chunks_mut(WIDTH * width)
            .zip(biases[below.units.clone()].par_chunks_mut(WIDTH));
        bands.zip(below.words.clone()).for_each(|((band, biases), word)| {
            dispatch!(model.level, simd => {
                let mut on = Row::zero();
                for (chain, &weight) in chains.iter().zip(weights) {
                    add_multiple(&mut on.0, weight, &chain.chances(simd, model, word, false).0);
                }
                biases.iter_mut().zip(on.0).for_each(|(sum, on)| *sum += 2.0 * on - total);
                let mut on_chains = SparseSums::default();
                on_chains.select(&by_unit(chains, word), chains.len().div_ceil(WIDTH));
                add_band(&columns, &on_chains, step, width, band);
            });
        });
    }
}

/// A fixed-point step at which the sum of the weights fits `W`, and the largest is an integer.
fn step_for<W: Fixed>(weights: &[f32]) -> f32 {
    let largest = weights.iter().fold(1e-25, |top: f32, weight| top.max(weight.abs()));
    let shares: f32 = weights.iter().map(|weight| weight.abs() / largest).sum();
    largest / (W::LARGEST / shares.max(1.0)).floor()
}

#[inline(always)]
fn column<S: Simd, W: Fixed, V: Fixed>(
    simd: S,
    model: &Stack<W>,
    word: usize,
    averaged: bool,
    chains: &[Chain<W>],
    weights: &[f32],
    step: f32,
) -> WeightedValues<V> {
    let (mut rows, mut sums) = (vec![Row::<V>::zero(); chains.len()], Row::<V>::zero());
    for ((chain, weight), row) in chains.iter().zip(weights).zip(&mut rows) {
        let (chances, gain) = (chain.chances(simd, model, word, averaged), weight / step);
        for ((value, sum), chance) in row.0.iter_mut().zip(&mut sums.0).zip(chances.0) {
            *value = V::nearest(gain * (2.0 * chance - 1.0));
            *sum = sum.plus(*value);
        }
    }
    WeightedValues { rows, total: Row(sums.0.map(|sum| step * sum.float())) }
}

/// For each unit of a word, the chains in which it is on.
#[inline(always)]
fn by_unit<W>(chains: &[Chain<W>], word: usize) -> [[u64; SPAN]; WIDTH] {
    let mut sets = [[0; SPAN]; WIDTH];
    for (place, chains) in chains.chunks(WIDTH).enumerate() {
        let mut square = [0; WIDTH];
        square.iter_mut().zip(chains).for_each(|(bits, chain)| *bits = chain.bits[word]);
        transpose_bits(&mut square);
        sets.iter_mut().zip(square).for_each(|(set, bits)| set[place] = bits);
    }
    sets
}

#[inline(always)]
fn add_band<W: Fixed>(
    columns: &[WeightedValues<W>],
    on_chains: &SparseSums,
    step: f32,
    width: usize,
    band: &mut [f32],
) {
    let mut parts = vec![[Row::zero(); WIDTH]; columns.len()];
    for (column, parts) in columns.iter().zip(&mut parts) {
        on_chains.fold(&column.rows, parts, Number::plus);
    }
    for (unit, sums) in band.chunks_exact_mut(width).enumerate() {
        for ((sums, parts), column) in sums.chunks_mut(WIDTH).zip(&parts).zip(columns) {
            let mut values = column.total;
            for (value, part) in values.0.iter_mut().zip(&parts[unit].0) {
                *value = 2.0 * step * part.float() - *value;
            }
            match sums.first_chunk_mut::<WIDTH>() {
                Some(sums) => add_multiple(sums, 1.0, &values.0),
                None => add_multiple(sums, 1.0, &values.0),
            }
        }
    }
}
