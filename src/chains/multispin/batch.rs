//! Sixty-four chains, as one bit mask for each unit, and their sweep.

use super::Model;
use super::decide::{ByExponential, ByTable, Decide, Downhill};
use super::fields::{Fields, Source};
use super::packing::AnyFields;
use super::tallies::{Counter, spread_all};
use super::terms::Loads;
use super::widened::{Widened, widen_all};
use super::word::Word;
use crate::chains::noise::Noise;
use crate::chains::{BATCH, Rule};
use crate::vector::logistic;
use crate::{UNKNOWN, seed};
use fearless_simd::{dispatch, f32x16, prelude::*};
use rand::Rng;

/// A sweep announces so many units at a time.
const AHEAD: usize = 64;

pub(super) struct Batch {
    /// The lanes in which each unit is on.
    pub masks: Vec<u64>,
    /// The lanes in which each unit is clamped; empty when there are none.
    held: Vec<u64>,
    noise: Noise,
    /// For updates that are made one lane at a time.
    pub random: seed::Random,
}

impl Batch {
    pub fn new(units: usize, seed: u64, index: usize) -> Self {
        let mut random = seed::stream(!seed, index as u64);
        let masks = (0..units).map(|_| random.next_u64()).collect();
        Self { masks, held: Vec::new(), noise: Noise::new(seed, index), random }
    }

    pub fn read(&self, lane: usize, state: &mut [u8]) {
        state.iter_mut().zip(&self.masks).for_each(|(cell, mask)| *cell = (mask >> lane) as u8 & 1);
    }

    /// Takes the known cells of 64 rows, and clamps them if `hold`.
    #[inline(always)]
    pub fn write<'a>(&mut self, rows: impl Iterator<Item = &'a [u8]>, hold: bool) {
        let mut known = vec![0; self.masks.len()];
        for (lane, row) in rows.take(BATCH).enumerate() {
            for ((mask, known), &cell) in self.masks.iter_mut().zip(&mut known).zip(row) {
                let bit = u64::from(cell != UNKNOWN) << lane;
                *known |= bit;
                *mask = (*mask & !bit) | (u64::from(cell == 1) << lane);
            }
        }
        self.held = if hold { known } else { Vec::new() };
    }

    pub fn sweep(&mut self, model: &Model, rule: Rule, betas: impl Iterator<Item = f64>) {
        let (mut table, mut spread): (Option<ByTable>, _) = (None, None);
        let mut wide = None;
        for beta in betas {
            table.take_if(|table| table.beta != beta);
            let (tallies, table) = match &model.fields {
                AnyFields::Bytes(fields, tallies) if beta.is_finite() => {
                    let table = table.get_or_insert_with(|| ByTable::new(rule, beta, fields));
                    let Some(tallies) = tallies else {
                        self.pass(model, (fields, &model.wiring), table);
                        continue;
                    };
                    (tallies, table)
                }
                AnyFields::Words(fields, Some(tallies)) if beta.is_finite() => {
                    (tallies, table.get_or_insert_with(|| ByTable::new(rule, beta, fields)))
                }
                AnyFields::Words(fields, None) | AnyFields::Singles(_, Some(fields))
                    if beta.is_finite() && model.widened =>
                {
                    let states = wide.get_or_insert_with(
                        || dispatch!(model.level, simd => widen_all(simd, &self.masks)),
                    );
                    let decide = ByExponential::new(rule, beta, fields.scale, model.base());
                    self.pass(model, Widened { fields, wiring: &model.wiring, states }, &decide);
                    continue;
                }
                others => {
                    match others {
                        AnyFields::Bytes(fields, _) => self.pass_greedily(model, fields),
                        AnyFields::Words(fields, _) => self.pass_real(model, fields, rule, beta),
                        AnyFields::Singles(fields, _) => self.pass_real(model, fields, rule, beta),
                        AnyFields::Doubles(fields) => self.pass_real(model, fields, rule, beta),
                    }
                    (spread, wide) = (None, None);
                    continue;
                }
            };
            let states = spread.get_or_insert_with(
                || dispatch!(model.level, simd => spread_all(simd, &self.masks)),
            );
            match tallies.size {
                3 => self.pass(model, Counter::<4>::new(tallies, states), table),
                7 => self.pass(model, Counter::<8>::new(tallies, states), table),
                _ => self.pass(model, Counter::<16>::new(tallies, states), table),
            }
        }
    }

    fn pass_real<W: Word>(&mut self, model: &Model, fields: &Fields<W>, rule: Rule, beta: f64) {
        if !beta.is_finite() {
            return self.pass_greedily(model, fields);
        }
        let decide = ByExponential::new(rule, beta, fields.scale, model.base());
        self.pass(model, (fields, &model.wiring), &decide);
    }

    fn pass_greedily<W: Word>(&mut self, model: &Model, fields: &Fields<W>) {
        self.pass(model, (fields, &model.wiring), &Downhill { reaches: &fields.reaches });
    }

    fn pass<W: Word>(&mut self, model: &Model, source: impl Source<W>, decide: &impl Decide<W>) {
        let Self { masks, held, noise, .. } = self;
        dispatch!(model.level, simd => pass(simd, source, decide, masks, held, noise));
    }

    /// Writes each unit's chance of being on, given the others, for as many lanes as `rates` holds.
    pub fn conditionals(&self, model: &Model, rates: &mut [f32]) {
        for unit in 0..self.masks.len() {
            let lanes = rates[unit..].iter_mut().step_by(self.masks.len());
            lanes.zip(self.chances(model, unit)).for_each(|(rate, chance)| *rate = chance);
        }
    }

    /// What term sums need of this batch, given its chains' weights.
    pub fn loads(&self, model: &Model, weights: &[f32]) -> Loads {
        let mut own = [0.0; BATCH];
        own[..weights.len()].copy_from_slice(weights);
        let mut loads = Loads { masks: self.masks.clone(), weights: vec![own] };
        for &unit in &model.averaged {
            let chances = self.chances(model, unit);
            loads.weights.push(std::array::from_fn(|lane| own[lane] * (2.0 * chances[lane] - 1.0)));
            loads.masks[unit] = u64::MAX;
        }
        loads
    }

    pub fn held_lanes(&self, unit: usize) -> u64 {
        self.held.get(unit).copied().unwrap_or(0)
    }

    /// One unit's field in every lane.
    pub fn fields(&self, model: &Model, unit: usize) -> LaneFields {
        match &model.fields {
            AnyFields::Bytes(fields, _) => self.fields_from(model, fields, unit),
            AnyFields::Words(fields, _) => self.fields_from(model, fields, unit),
            AnyFields::Singles(fields, _) => self.fields_from(model, fields, unit),
            AnyFields::Doubles(fields) => self.fields_from(model, fields, unit),
        }
    }

    fn fields_from<W: Word>(&self, model: &Model, fields: &Fields<W>, unit: usize) -> LaneFields {
        let mut words = [0.0; BATCH];
        dispatch!(model.level, simd => {
            let quarters = W::floats(fields.at(simd, &model.wiring, &self.masks, unit));
            for (field, words) in quarters.iter().zip(words.chunks_exact_mut(16)) {
                field.store_slice(words);
            }
        });
        LaneFields { words, scale: fields.scale, slack: W::ROUNDING * fields.reaches[unit] }
    }

    fn chances(&self, model: &Model, unit: usize) -> [f32; BATCH] {
        let LaneFields { words: mut chances, scale, .. } = self.fields(model, unit);
        let (gain, held) = ((2.0 * scale).min(f32::MAX.into()) as f32, self.held_lanes(unit));
        dispatch!(model.level, simd => for chances in chances.chunks_exact_mut(16) {
            logistic(simd, f32x16::from_slice(simd, chances) * gain).store_slice(chances);
        });
        if held != 0 {
            for lane in (0..BATCH).filter(|lane| held >> lane & 1 == 1) {
                chances[lane] = (self.masks[unit] >> lane & 1) as f32;
            }
        }
        chances
    }
}

pub(super) struct LaneFields {
    words: [f32; BATCH],
    scale: f64,
    slack: f32,
}

impl LaneFields {
    /// One lane's field, and 0 if rounding is all there is of it.
    pub fn of(&self, lane: usize) -> f64 {
        if self.words[lane].abs() > self.slack {
            self.scale * f64::from(self.words[lane])
        } else {
            0.0
        }
    }
}

#[inline(always)]
fn pass<S: Simd, W: Word>(
    simd: S,
    mut source: impl Source<W>,
    decide: &impl Decide<W>,
    masks: &mut [u64],
    held: &[u64],
    noise: &mut Noise,
) {
    let mut flow = noise.open(simd);
    for unit in 0..masks.len() {
        if unit % AHEAD == 0 {
            source.approach(masks, unit..masks.len().min(unit + AHEAD));
        }
        let held = held.get(unit).copied().unwrap_or(0);
        if held != u64::MAX {
            let field = source.field(simd, masks, unit);
            let next = decide.next(simd, unit, field, masks[unit], &mut flow);
            masks[unit] = (masks[unit] & held) | (next & !held);
            source.note(simd, unit, masks[unit]);
        }
    }
    noise.close(flow);
}
