//! Sums over terms and over lanes: energies and term sums.

use super::incidence::{broken, positive};
use super::word::Word;
use crate::chains::BATCH;
use crate::machine::Graph;

use fearless_simd::{f32x16, mask32x16, prelude::*};

/// `Σ weight · feature` over all terms, less the cost of broken clauses, in each lane.
#[inline(always)]
pub(super) fn negative_energies<S: Simd>(
    simd: S,
    graph: &Graph,
    weights: &[f64],
    costs: &[f64],
    masks: &[u64],
) -> [f64; BATCH] {
    let (mut sums, mut total) = (0f64.splat(simd), 0.0);
    graph.for_each_term(
        #[inline(always)]
        |term, units| {
            total += weights[term];
            sums = weights[term].add_to(simd, sums, positive(units, masks));
        },
    );
    for (clause, cost) in graph.clauses().iter().zip(costs) {
        sums = (-0.5 * cost).add_to(simd, sums, broken(clause, usize::MAX, masks));
    }
    std::array::from_fn(|lane| 2.0 * sums[lane / 8][lane % 8] - total)
}

/// `Σ bias · x` over the units, in each lane.
#[inline(always)]
pub(super) fn bias_sums<S: Simd>(simd: S, biases: &[f64], masks: &[u64]) -> [f64; BATCH] {
    let mut sums = 0f64.splat(simd);
    for (bias, &mask) in biases.iter().zip(masks) {
        sums = bias.add_to(simd, sums, mask);
    }
    let total: f64 = biases.iter().sum();
    std::array::from_fn(|lane| 2.0 * sums[lane / 8][lane % 8] - total)
}

/// As many masks as fill one vector.
pub(super) const BATCHES_AT_ONCE: usize = 8;

/// Adds each term's features by population counts, for whole batches of equally weighted chains.
#[inline(always)]
pub(super) fn add_counts(graph: &Graph, batches: &[&[u64]], weight: f32, sums: &mut [f32]) {
    // Holding "off" bits makes a product a plain XOR, and lets absent batches count for nothing.
    let mut off = vec![[0u64; BATCHES_AT_ONCE]; graph.units().len()];
    for (slot, masks) in batches.iter().enumerate() {
        off.iter_mut().zip(*masks).for_each(|(off, mask)| off[slot] = !mask);
    }
    let chains = (batches.len() * BATCH) as i32;
    graph.for_each_term(
        #[inline(always)]
        |term, units| {
            let mut negative = [0; BATCHES_AT_ONCE];
            for &unit in units {
                negative.iter_mut().zip(&off[unit as usize]).for_each(|(lanes, off)| *lanes ^= off);
            }
            let count: u64 = negative.iter().map(|lanes| u64::from(lanes.count_ones())).sum();
            sums[term] += weight * (chains - 2 * count as i32) as f32;
        },
    );
}

/// One batch, in which the averaged units are all on and their means are part of the weights.
pub(super) struct WeightedBatch {
    pub masks: Vec<u64>,
    /// Each chain's weight; then that times the mean of each averaged unit in turn.
    pub weights: Vec<[f32; BATCH]>,
}

/// Adds each term's features over up to [`BATCHES_AT_ONCE`] batches, with a weight for each chain.
#[inline(always)]
pub(super) fn add_weighted<S: Simd>(
    simd: S,
    graph: &Graph,
    averaged: &[usize],
    batches: &[WeightedBatch],
    sums: &mut [f32],
) {
    let mut slots = vec![0; graph.units().len()];
    (1..).zip(averaged).for_each(|(slot, &unit)| slots[unit] = slot);
    let total =
        |slot: usize| batches.iter().map(|batch| batch.weights[slot].iter().sum::<f32>()).sum();
    let totals: Vec<f32> = (0..=averaged.len()).map(total).collect();
    graph.for_each_term(
        #[inline(always)]
        |term, units| {
            let slot = units.iter().fold(0, |slot, &unit| slot | slots[unit as usize]);
            let mut negative = 0f32.splat(simd);
            for batch in batches {
                let (lanes, weights) = (!positive(units, &batch.masks), &batch.weights[slot]);
                for (quarter, sum) in negative.iter_mut().enumerate() {
                    let weights = f32x16::from_slice(simd, &weights[16 * quarter..][..16]);
                    *sum = mask32x16::from_bitmask(simd, lanes >> (16 * quarter))
                        .select(*sum + weights, *sum);
                }
            }
            let [a, b, c, d] = negative;
            sums[term] += totals[slot] - 2.0 * ((a + b) + (c + d)).reduce_sum();
        },
    );
}
