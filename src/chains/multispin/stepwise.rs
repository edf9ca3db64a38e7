//! Random-scan and synchronous updates.

use super::batch::Batch;
use super::{Ising, Multispin};
use crate::chains::parallel::read;
use crate::chains::rng::RngState;
use crate::chains::rule::greedy;
use crate::chains::{BATCH, Betas, Chains, Order, Rule, Stepwise};
use crate::seed;
use fearless_simd::{dispatch, f32x16, prelude::*};
use rand::{Rng, RngExt};
use rayon::prelude::*;

impl Stepwise for Multispin {
    fn random_sweeps(&mut self, rule: Rule, betas: &[f64]) {
        let model = &*read(&self.model);
        self.energies.forget();
        self.batches.par_iter_mut().for_each(|batch| {
            dispatch!(model.level, simd => random_sweeps(simd, model, batch, rule, betas));
        });
    }

    fn update(&mut self, order: Order, betas: Betas) {
        if order == Order::Fixed {
            return self.sweep(Rule::HeatBath, betas);
        }
        let (model, count) = (&*read(&self.model), self.count);
        self.energies.forget();
        let batches =
            self.batches.par_iter_mut().with_min_len(model.batches_per_task(betas.sweeps()));
        batches.enumerate().for_each(|(index, batch)| {
            let lanes = (count - index * BATCH).min(BATCH);
            let betas = (0..betas.sweeps()).map(|step| betas.beta(step, index));
            match order {
                Order::Random => random_updates(model, batch, lanes, betas),
                _ => betas.for_each(|beta| synchronous_update(model, batch, lanes, beta)),
            }
        });
    }
}

/// Each chain picks its own unit, so that chains stay independent away from equilibrium too.
fn random_updates(
    model: &Ising,
    batch: &mut Batch,
    lanes: usize,
    betas: impl Iterator<Item = f64>,
) {
    let units = batch.masks.len();
    let movable = (0..units).fold(0, |movable, unit| movable | !batch.clamped_lanes(unit));
    let (mut choosers, mut chosen) = (vec![0u64; units], Vec::new());
    for beta in betas {
        for lane in (0..lanes).filter(|lane| movable >> lane & 1 == 1) {
            let unit = loop {
                let unit = batch.random.random_range(0..units);
                if batch.clamped_lanes(unit) >> lane & 1 == 0 {
                    break unit;
                }
            };
            chosen.extend((choosers[unit] == 0).then_some(unit));
            choosers[unit] |= 1 << lane;
        }
        for unit in chosen.drain(..) {
            batch.masks[unit] =
                next_states(model, batch, unit, std::mem::take(&mut choosers[unit]), beta);
        }
    }
}

fn synchronous_update(model: &Ising, batch: &mut Batch, lanes: usize, beta: f64) {
    let live = u64::MAX >> (BATCH - lanes);
    let next = |unit| next_states(model, batch, unit, live & !batch.clamped_lanes(unit), beta);
    batch.masks = (0..model.incidence.unit_count()).map(next).collect();
}

/// A unit's states once it has been updated in some lanes.
fn next_states(model: &Ising, batch: &mut Batch, unit: usize, mut lanes: u64, beta: f64) -> u64 {
    let (fields, mut states) = (batch.fields(model, unit), batch.masks[unit]);
    while lanes != 0 {
        let lane = lanes.trailing_zeros() as usize;
        let on = turns_on(fields.of(lane), beta, states >> lane & 1 == 1, &mut batch.random);
        states = states & !(1 << lane) | u64::from(on) << lane;
        lanes &= lanes - 1;
    }
    states
}

fn turns_on(field: f64, beta: f64, was_on: bool, random: &mut seed::Random) -> bool {
    match beta.is_finite() {
        true => random.random::<f64>() * (1.0 + (-2.0 * beta * field).exp()) < 1.0,
        false => field > 0.0 || (field == 0.0 && was_on),
    }
}

/// Each update is of one random unit, the same in all the lanes.
#[inline(always)]
fn random_sweeps<S: Simd>(simd: S, model: &Ising, batch: &mut Batch, rule: Rule, betas: &[f64]) {
    let units = batch.masks.len();
    let mut rng = RngState::new(batch.random.next_u64(), 0).load(simd);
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
                true => rule.draw(simd, quarters, state, &mut rng),
                false => greedy(quarters, 0.0, state),
            };
            let clamped = batch.clamped_lanes(unit);
            batch.masks[unit] = (state & clamped) | (next & !clamped);
        }
    }
}
