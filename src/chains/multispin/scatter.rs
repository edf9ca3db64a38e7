//! Sweeps whose every update is of a unit picked at random, the same in all lanes of a batch.

use super::Model;
use super::batch::Batch;
use crate::chains::noise::Noise;
use crate::chains::rule::downhill;
use crate::chains::{BATCH, Rule};
use fearless_simd::{dispatch, f32x16, prelude::*};
use rand::{Rng, RngExt};

pub(super) fn scatter(model: &Model, batch: &mut Batch, rule: Rule, betas: &[f64]) {
    let noise = Noise::new(batch.random.next_u64(), 0);
    dispatch!(model.level, simd => updates(simd, model, batch, rule, betas, &noise));
}

#[inline(always)]
fn updates<S: Simd>(
    simd: S,
    model: &Model,
    batch: &mut Batch,
    rule: Rule,
    betas: &[f64],
    noise: &Noise,
) {
    let (units, mut flow) = (batch.masks.len(), noise.open(simd));
    for &beta in betas {
        let gain = (2.0 * beta).min(f64::MAX);
        for _ in 0..units {
            let unit = batch.random.random_range(0..units);
            let (fields, state) = (batch.fields(model, unit), batch.masks[unit]);
            let mut log_odds = [0.0; BATCH];
            for (lane, log_odds) in log_odds.iter_mut().enumerate() {
                *log_odds = (gain * fields.of(lane)) as f32;
            }
            let mut quarters = [f32x16::splat(simd, 0.0); 4];
            for (quarter, log_odds) in quarters.iter_mut().zip(log_odds.chunks_exact(16)) {
                *quarter = f32x16::from_slice(simd, log_odds);
            }
            let next = match beta.is_finite() {
                true => rule.draw(simd, quarters, state, &mut flow),
                false => downhill(quarters, 0.0, state),
            };
            let held = batch.held_lanes(unit);
            batch.masks[unit] = (state & held) | (next & !held);
        }
    }
}
