//! One chain: its states as bits, and its fields as they last stood.

use super::model::Model;
use super::rows::{Row, WIDTH, Word};
use crate::UNKNOWN;
use crate::chains::Rule;
use crate::chains::noise::Flow;
use crate::chains::rule::downhill;
use crate::vector::{decay, logistic};
use fearless_simd::{f32x16, mask32x16, prelude::*, u8x64};
use rand::Rng;

#[derive(Clone, Default)]
pub(super) struct Chain<W> {
    pub bits: Vec<u64>,
    /// Clamped units, and padding.
    pub held: Vec<u64>,
    /// Each unit's sum of rows.
    pub sums: Vec<Row<W>>,
    /// The bits that those sums hold: as seen from the layer above, and from the layer below.
    pub summed: [Vec<u64>; 2],
    /// For each layer, the edition of the weights that its sums hold.
    pub editions: Vec<u64>,
}

/// The log odds at one β are `own · field + base · base bias`.
#[derive(Clone, Copy)]
pub(super) struct Gains {
    own: f32,
    base: f32,
}

impl Gains {
    pub fn new<W>(model: &Model<W>, beta: f64) -> Self {
        Self {
            own: (2.0 * beta * model.size).min(1e25) as f32,
            base: (2.0 * (1.0 - beta)).max(-1e25) as f32,
        }
    }

    #[inline(always)]
    fn log_odds<S: Simd>(self, mut fields: [f32x16<S>; 4], base: [f32x16<S>; 4]) -> [f32x16<S>; 4] {
        for (field, base) in fields.iter_mut().zip(base) {
            *field = field.mul_add(self.own, base * self.base);
        }
        fields
    }
}

#[inline(always)]
fn lanes<S: Simd>(simd: S, bits: u64, quarter: usize) -> mask32x16<S> {
    mask32x16::from_bitmask(simd, bits >> (16 * quarter))
}

impl<W: Word> Chain<W> {
    pub fn new(model: &Model<W>, random: &mut impl Rng) -> Self {
        let words = model.padding.len();
        Self {
            bits: model.padding.iter().map(|padding| random.next_u64() & !padding).collect(),
            held: model.padding.clone(),
            sums: vec![Row::zero(); words],
            summed: [vec![0; words], vec![0; words]],
            editions: vec![0; model.layers.len()],
        }
    }

    pub fn read(&self, model: &Model<W>, state: &mut [u8]) {
        for (units, bits) in model.word_units().zip(&self.bits) {
            state[units]
                .iter_mut()
                .enumerate()
                .for_each(|(place, cell)| *cell = (bits >> place) as u8 & 1);
        }
    }

    /// Takes the known cells of a row, and clamps them if `hold`.
    #[inline(always)]
    pub fn write<S: Simd>(&mut self, simd: S, model: &Model<W>, row: &[u8], hold: bool) {
        for (word, units) in model.word_units().enumerate() {
            let cells = match row.get(units.start..units.start + WIDTH) {
                Some(cells) => u8x64::from_slice(simd, cells),
                None => {
                    let mut cells = [0; WIDTH];
                    cells[..units.len()].copy_from_slice(&row[units]);
                    u8x64::from_slice(simd, &cells)
                }
            };
            let padding = model.padding[word];
            let known = !cells.simd_eq(UNKNOWN).to_bitmask() | padding;
            self.bits[word] =
                (self.bits[word] & !known) | (cells.simd_eq(1).to_bitmask() & !padding);
            self.held[word] = if hold { known } else { padding };
        }
    }

    /// One word's fields, in units of the model's size.
    #[inline(always)]
    fn fields<S: Simd>(&self, simd: S, model: &Model<W>, word: usize) -> [f32x16<S>; 4] {
        let mut fields = self.sums[word].floats(simd);
        for (field, rest) in fields.iter_mut().zip(model.rests[word].floats(simd)) {
            *field = field.mul_add(model.step, rest);
        }
        fields
    }

    /// Updates the free units of a layer whose sums are up to date.
    #[inline(always)]
    pub fn draw<S: Simd>(
        &mut self,
        simd: S,
        model: &Model<W>,
        layer: usize,
        rule: Rule,
        beta: f64,
        noise: &mut Flow<S>,
    ) {
        let gains = Gains::new(model, beta);
        for word in model.layers[layer].words.clone() {
            let (state, held) = (self.bits[word], self.held[word]);
            if held != u64::MAX {
                let fields = self.fields(simd, model, word);
                let next = match beta.is_finite() {
                    true => {
                        let log_odds = gains.log_odds(fields, model.base[word].floats(simd));
                        rule.draw(simd, log_odds, state, noise)
                    }
                    false => downhill(fields, 1e-6 * model.step * W::LARGEST, state),
                };
                self.bits[word] = (state & held) | (next & !held);
            }
        }
    }

    /// One word's chances of being on at β = 1. Clamped units, and all if not `averaged`, give
    /// their states.
    #[inline(always)]
    pub fn chances<S: Simd>(
        &self,
        simd: S,
        model: &Model<W>,
        word: usize,
        averaged: bool,
    ) -> Row<f32> {
        let (fields, gain) = (self.fields(simd, model, word), Gains::new(model, 1.0).own);
        let mut chances = Row::zero();
        for (quarter, chances) in chances.0.chunks_exact_mut(16).enumerate() {
            let on = lanes(simd, self.bits[word], quarter);
            let mut chance = on.select(f32x16::splat(simd, 1.0), f32x16::splat(simd, 0.0));
            if averaged {
                chance = lanes(simd, self.held[word], quarter)
                    .select(chance, logistic(simd, fields[quarter] * gain));
            }
            chance.store_slice(chances);
        }
        chances
    }

    /// The energy, once the even layers' sums are up to date.
    #[inline(always)]
    pub fn energy<S: Simd>(&self, simd: S, model: &Model<W>) -> f64 {
        let gains = Gains { own: 2.0, base: 0.0 };
        model.offset - model.size * self.half_sum(simd, model, gains, false)
    }

    /// The log weight with the even layers' free units summed out, once their sums are up to date.
    #[inline(always)]
    pub fn log_weight<S: Simd>(&self, simd: S, model: &Model<W>, beta: f64) -> f64 {
        self.half_sum(simd, model, Gains::new(model, beta), true) - beta * model.offset
    }

    /// Half the sum of each unit's state times its log odds, with no coupling counted twice. Each
    /// has one end in an even layer, and that end alone counts it.
    #[inline(always)]
    fn half_sum<S: Simd>(&self, simd: S, model: &Model<W>, gains: Gains, sum_out: bool) -> f64 {
        // log 2cosh f = |f| + log(1 + e^(−2|f|)), and so many words' logs are taken as one.
        const WORDS_PER_LOG: usize = 8;
        let mut total = -0.5 * f64::from(gains.own) * model.coupling_sum;
        for (index, layer) in model.layers.iter().enumerate() {
            let even = index % 2 == 0;
            for first in layer.words.clone().step_by(WORDS_PER_LOG) {
                let (mut sums, mut excess) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 1.0));
                for word in first..layer.words.end.min(first + WORDS_PER_LOG) {
                    let rests = model.rests[word].floats(simd);
                    let fields = if even { self.fields(simd, model, word) } else { rests };
                    let log_odds = gains.log_odds(fields, model.base[word].floats(simd));
                    for (quarter, &log_odds) in log_odds.iter().enumerate() {
                        let mut part = log_odds.abs();
                        if !(even && sum_out) {
                            part =
                                lanes(simd, self.bits[word], quarter).select(log_odds, -log_odds);
                        } else if self.held[word] == 0 {
                            excess = excess.mul_add(decay(simd, part), excess);
                        } else {
                            let held = lanes(simd, self.held[word], quarter);
                            excess = held.select(excess, excess.mul_add(decay(simd, part), excess));
                            part = held.select(
                                lanes(simd, self.bits[word], quarter).select(log_odds, -log_odds),
                                part,
                            );
                        }
                        sums += (fields[quarter] - rests[quarter]).mul_add(gains.own, part);
                    }
                }
                total += 0.5 * sums.to_array().map(f64::from).iter().sum::<f64>();
                if even && sum_out {
                    total += excess.to_array().map(f64::from).iter().product::<f64>().ln();
                }
            }
        }
        total
    }
}
