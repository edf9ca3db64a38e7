//! One chain: its states as bits, and its cached local fields.

use super::model::Stack;
use super::rows::{Fixed, Row, WIDTH};
use crate::UNKNOWN;
use crate::chains::Rule;
use crate::chains::rng::VectorRng;
use crate::chains::rule::greedy;
use crate::vector::{exp_neg, logistic};
use fearless_simd::{f32x16, mask32x16, prelude::*, u8x64};
use rand::Rng;

#[derive(Clone, Default)]
pub(super) struct Chain<W> {
    pub bits: Vec<u64>,
    /// Clamped units, and padding.
    pub clamped: Vec<u64>,
    /// Each unit's sum of the weights from its neighbours that are on.
    pub sums: Vec<Row<W>>,
    /// The states that those sums are valid for: in the layer above's sums, and in the layer
    /// below's.
    pub summed: [Vec<u64>; 2],
    /// For each layer, the version of the weights that its sums are valid for.
    pub versions: Vec<u64>,
}

/// The log odds at one β are `own · field + reference · (the reference distribution's bias)`.
#[derive(Clone, Copy)]
pub(super) struct Gains {
    own: f32,
    reference: f32,
}

impl Gains {
    pub fn new<W>(model: &Stack<W>, beta: f64) -> Self {
        Self {
            own: (2.0 * beta * model.size).min(1e25) as f32,
            reference: (2.0 * (1.0 - beta)).max(-1e25) as f32,
        }
    }

    #[inline(always)]
    fn log_odds<S: Simd>(self, mut fields: [f32x16<S>; 4], bias: [f32x16<S>; 4]) -> [f32x16<S>; 4] {
        for (field, bias) in fields.iter_mut().zip(bias) {
            *field = field.mul_add(self.own, bias * self.reference);
        }
        fields
    }
}

#[inline(always)]
fn lanes<S: Simd>(simd: S, bits: u64, quarter: usize) -> mask32x16<S> {
    mask32x16::from_bitmask(simd, bits >> (16 * quarter))
}

impl<W: Fixed> Chain<W> {
    pub fn new(model: &Stack<W>, random: &mut impl Rng) -> Self {
        let words = model.padding.len();
        Self {
            bits: model.padding.iter().map(|padding| random.next_u64() & !padding).collect(),
            clamped: model.padding.clone(),
            sums: vec![Row::zero(); words],
            summed: [vec![0; words], vec![0; words]],
            versions: vec![0; model.layers.len()],
        }
    }

    pub fn read(&self, model: &Stack<W>, state: &mut [u8]) {
        for (units, bits) in model.word_units().zip(&self.bits) {
            state[units]
                .iter_mut()
                .enumerate()
                .for_each(|(place, cell)| *cell = (bits >> place) as u8 & 1);
        }
    }

    /// Takes the known cells of a row, and clamps them if asked.
    #[inline(always)]
    pub fn write<S: Simd>(&mut self, simd: S, model: &Stack<W>, row: &[u8], clamp: bool) {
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
            self.clamped[word] = if clamp { known } else { padding };
        }
    }

    /// One word's fields, in units of the model's size.
    #[inline(always)]
    fn fields<S: Simd>(&self, simd: S, model: &Stack<W>, word: usize) -> [f32x16<S>; 4] {
        let mut fields = self.sums[word].floats(simd);
        for (field, baseline) in fields.iter_mut().zip(model.baselines[word].floats(simd)) {
            *field = field.mul_add(model.step, baseline);
        }
        fields
    }

    /// Updates the free units of a layer whose sums are up to date.
    #[inline(always)]
    pub fn draw<S: Simd>(
        &mut self,
        simd: S,
        model: &Stack<W>,
        layer: usize,
        rule: Rule,
        beta: f64,
        rng: &mut VectorRng<S>,
    ) {
        let gains = Gains::new(model, beta);
        for word in model.layers[layer].words.clone() {
            let (state, clamped) = (self.bits[word], self.clamped[word]);
            if clamped != u64::MAX {
                let fields = self.fields(simd, model, word);
                let next = match beta.is_finite() {
                    true => {
                        let log_odds = gains.log_odds(fields, model.reference[word].floats(simd));
                        rule.draw(simd, log_odds, state, rng)
                    }
                    false => greedy(fields, 1e-6 * model.step * W::LARGEST, state),
                };
                self.bits[word] = (state & clamped) | (next & !clamped);
            }
        }
    }

    /// One word's chances of being on at β = 1. Clamped units, and all if not `averaged`, give
    /// their states.
    #[inline(always)]
    pub fn chances<S: Simd>(
        &self,
        simd: S,
        model: &Stack<W>,
        word: usize,
        averaged: bool,
    ) -> Row<f32> {
        let (fields, gain) = (self.fields(simd, model, word), Gains::new(model, 1.0).own);
        let mut chances = Row::zero();
        for (quarter, chances) in chances.0.chunks_exact_mut(16).enumerate() {
            let on = lanes(simd, self.bits[word], quarter);
            let mut chance = on.select(f32x16::splat(simd, 1.0), f32x16::splat(simd, 0.0));
            if averaged {
                chance = lanes(simd, self.clamped[word], quarter)
                    .select(chance, logistic(simd, fields[quarter] * gain));
            }
            chance.store_slice(chances);
        }
        chances
    }

    /// The energy, once the even layers' sums are up to date.
    #[inline(always)]
    pub fn energy<S: Simd>(&self, simd: S, model: &Stack<W>) -> f64 {
        let gains = Gains { own: 2.0, reference: 0.0 };
        model.offset - model.size * self.half_sum(simd, model, gains, false)
    }

    /// Minus the free energy, with the even layers' free units summed out. Their sums must be
    /// valid.
    #[inline(always)]
    pub fn log_weight<S: Simd>(&self, simd: S, model: &Stack<W>, beta: f64) -> f64 {
        self.half_sum(simd, model, Gains::new(model, beta), true) - beta * model.offset
    }

    /// `½ Σ state · log odds` over the units. Each coupling has one end in an even layer, and only
    /// that end counts it.
    #[inline(always)]
    fn half_sum<S: Simd>(&self, simd: S, model: &Stack<W>, gains: Gains, sum_out: bool) -> f64 {
        // log 2cosh f = |f| + log(1 + e^(−2|f|)). One log of a product serves so many words.
        const WORDS_PER_LOG: usize = 8;
        let mut total = -0.5 * f64::from(gains.own) * model.coupling_sum;
        for (index, layer) in model.layers.iter().enumerate() {
            let even = index % 2 == 0;
            for first in layer.words.clone().step_by(WORDS_PER_LOG) {
                let (mut sums, mut excess) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 1.0));
                for word in first..layer.words.end.min(first + WORDS_PER_LOG) {
                    let baselines = model.baselines[word].floats(simd);
                    let fields = if even { self.fields(simd, model, word) } else { baselines };
                    let log_odds = gains.log_odds(fields, model.reference[word].floats(simd));
                    for (quarter, &log_odds) in log_odds.iter().enumerate() {
                        let mut part = log_odds.abs();
                        if !(even && sum_out) {
                            part =
                                lanes(simd, self.bits[word], quarter).select(log_odds, -log_odds);
                        } else if self.clamped[word] == 0 {
                            excess = excess.mul_add(exp_neg(simd, part), excess);
                        } else {
                            let clamped = lanes(simd, self.clamped[word], quarter);
                            excess =
                                clamped.select(excess, excess.mul_add(exp_neg(simd, part), excess));
                            let on = lanes(simd, self.bits[word], quarter);
                            part = clamped.select(on.select(log_odds, -log_odds), part);
                        }
                        sums += (fields[quarter] - baselines[quarter]).mul_add(gains.own, part);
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
