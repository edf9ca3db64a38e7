//! Weights in the narrowest words that hold them, and the fields that they add up to.

use super::tallies::Tallies;
use super::wiring::{Wiring, failing};
use super::word::Word;
use crate::chains::{BATCH, Precision, Setup};
use fearless_simd::{mask32x16, prelude::*};
use std::hint::black_box;
use std::ops::Range;

/// Past this sum of absolute weights, f32 rounding could move a unit's log odds by 10⁻⁴.
const SINGLE_REACH: f64 = 512.0;
/// So many units' states stay in a core's own cache.
const CACHED_UNITS: usize = 100_000;

/// A field is `rest + Σ step` over the links whose other units multiply to +1.
pub(super) struct Fields<W> {
    /// The size of 1 in these words.
    pub scale: f64,
    /// The largest field that each unit can have, in these words.
    pub reaches: Vec<f32>,
    pub widest_reach: f32,
    pub rests: Vec<W>,
    pub pair_steps: Vec<W>,
    product_steps: Vec<W>,
    /// The pull of each clause that only one literal can save, toward off and toward on.
    clause_steps: Vec<[W; 2]>,
}

pub(super) enum AnyFields {
    Bytes(Fields<i8>, Option<Tallies>),
    /// With tallies, a search cuts the rare large field down to a byte.
    Words(Fields<i16>, Option<Tallies>),
    /// A search that is not yet cold may use the weights rounded to 16 bits.
    Singles(Fields<f32>, Option<Fields<i16>>),
    Doubles(Fields<f64>),
}

impl AnyFields {
    pub fn new(
        wiring: &Wiring,
        weights: &[f64],
        costs: &[f64],
        setup: &Setup,
        widened: bool,
    ) -> Self {
        let mut reaches =
            sum_per_unit(wiring, |term| weights[term].abs(), |unit| weights[unit].abs());
        let halves: Vec<f64> = costs.iter().map(|cost| cost / 2.0).collect();
        for (unit, reach) in reaches.iter_mut().enumerate() {
            *reach += wiring
                .clauses_of(unit)
                .map(|(&clause, _)| halves[clause as usize].abs())
                .sum::<f64>();
        }
        let reach = reaches.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        let numbers = Numbers { wiring, weights, halves: &halves, reaches: &reaches };
        match common_measure(weights.iter().chain(&halves), reach / f64::from(i16::MAX)) {
            // A base gives each unit its own odds, which the bytes' one table cannot serve.
            Some(scale) if reach / scale < 127.5 && setup.base.is_none() => {
                let fields = numbers.in_words(scale);
                let tallies = Tallies::new(wiring, weights, scale, &fields.reaches);
                Self::Bytes(fields, tallies)
            }
            Some(scale) => {
                let fields = numbers.in_words(scale);
                let searching = setup.precision == Precision::Relative && setup.base.is_none();
                let tallies =
                    searching.then(|| Tallies::new(wiring, weights, scale, &fields.reaches));
                Self::Words(fields, tallies.flatten())
            }
            None if reach < SINGLE_REACH || setup.precision != Precision::Full => {
                let searching = widened && setup.precision == Precision::Relative;
                Self::Singles(
                    numbers.in_words(reach),
                    searching.then(|| numbers.rounded(reach)).flatten(),
                )
            }
            None => Self::Doubles(numbers.in_words(reach)),
        }
    }
}

struct Numbers<'a> {
    wiring: &'a Wiring,
    weights: &'a [f64],
    /// Half of each clause's cost.
    halves: &'a [f64],
    reaches: &'a [f64],
}

impl Numbers<'_> {
    /// Pairs in 16 bits, if nine weights in ten are then right to a few percent.
    fn rounded(&self, reach: f64) -> Option<Fields<i16>> {
        // Rounding may add half a step for each link.
        let scale = reach / (f64::from(i16::MAX) - self.wiring.unit_count() as f64);
        let sizes = self.weights.iter().filter(|&&weight| weight != 0.0);
        let coarse = sizes.clone().filter(|weight| weight.abs() < 16.0 * scale).count();
        let weights: Vec<f64> =
            self.weights.iter().map(|weight| scale * (weight / scale).round()).collect();
        (10 * coarse <= sizes.count())
            .then(|| Numbers { weights: &weights, ..*self }.in_words(scale))
    }

    fn in_words<W: Word>(&self, scale: f64) -> Fields<W> {
        let Self { wiring, weights, .. } = *self;
        let word = |value: f64| W::from_f64(value / scale);
        let steps =
            |terms: &[u32]| terms.iter().map(|&term| word(2.0 * weights[term as usize])).collect();
        let rests = sum_per_unit(wiring, |term| -weights[term], |unit| weights[unit]);
        let reaches: Vec<f32> = self.reaches.iter().map(|reach| (reach / scale) as f32).collect();
        Fields {
            scale,
            widest_reach: reaches.iter().copied().fold(0.0, f32::max),
            reaches,
            rests: rests.into_iter().map(word).collect(),
            pair_steps: steps(wiring.pairs.values()),
            product_steps: steps(wiring.products.indices()),
            clause_steps: self.halves.iter().map(|&half| [word(-half), word(half)]).collect(),
        }
    }
}

impl<W: Word> Fields<W> {
    /// `Σ x · field` over the units in each lane, which in whole words is exact.
    #[inline(always)]
    pub fn alignments<S: Simd>(&self, simd: S, wiring: &Wiring, masks: &[u64]) -> [f64; BATCH] {
        // So many 16-bit numbers add up exactly in f32.
        const UNITS_AT_ONCE: usize = 512;
        let mut totals = [0.0; BATCH];
        for first in (0..masks.len()).step_by(UNITS_AT_ONCE) {
            let mut sums = 0f32.splat(simd);
            for unit in first..masks.len().min(first + UNITS_AT_ONCE) {
                let fields = W::floats(self.at(simd, wiring, masks, unit));
                for (quarter, (sum, field)) in sums.iter_mut().zip(fields).enumerate() {
                    *sum += mask32x16::from_bitmask(simd, masks[unit] >> (16 * quarter))
                        .select(field, -field);
                }
            }
            for (lane, total) in totals.iter_mut().enumerate() {
                *total += f64::from(sums[lane / 16][lane % 16]);
            }
        }
        totals.map(|total| total * self.scale)
    }

    /// One unit's field in all 64 lanes.
    #[inline(always)]
    pub fn at<S: Simd>(
        &self,
        simd: S,
        wiring: &Wiring,
        masks: &[u64],
        unit: usize,
    ) -> W::Multispin<S> {
        let mut field = self.rests[unit].splat(simd);
        let links = wiring.pairs.span(unit);
        for (&other, step) in
            wiring.pairs.indices()[links.clone()].iter().zip(&self.pair_steps[links])
        {
            field = step.add_to(simd, field, masks[other as usize]);
        }
        for link in wiring.products.span_or_empty(unit) {
            field = self.product_steps[link].add_to(
                simd,
                field,
                wiring.others_positive(link, unit, masks),
            );
        }
        for (&clause, &state) in wiring.clauses_of(unit) {
            let lanes = failing(&wiring.graph.clauses()[clause as usize], unit, masks);
            field = self.clause_steps[clause as usize][usize::from(state & 1)]
                .add_to(simd, field, lanes);
        }
        field
    }
}

/// Where a sweep gets its fields.
pub(super) trait Source<W: Word> {
    /// One unit's field in all 64 lanes.
    fn field<S: Simd>(&self, simd: S, masks: &[u64], unit: usize) -> W::Multispin<S>;

    /// Hears which units are next.
    #[inline(always)]
    fn approach(&self, _masks: &[u64], _units: Range<usize>) {}

    /// Hears of a unit's new states.
    #[inline(always)]
    fn note<S: Simd>(&mut self, _: S, _unit: usize, _mask: u64) {}
}

impl<W: Word> Source<W> for (&Fields<W>, &Wiring) {
    #[inline(always)]
    fn field<S: Simd>(&self, simd: S, masks: &[u64], unit: usize) -> W::Multispin<S> {
        self.0.at(simd, self.1, masks, unit)
    }

    /// Reads their neighbours in one tight loop, in which many trips to memory overlap.
    #[inline(always)]
    fn approach(&self, masks: &[u64], units: Range<usize>) {
        if masks.len() > CACHED_UNITS {
            let links = self.1.pairs.span_of(units);
            let neighbours = self.1.pairs.indices()[links].iter();
            black_box(neighbours.fold(0, |all, &other| all ^ masks[other as usize]));
        }
    }
}

fn sum_per_unit(
    wiring: &Wiring,
    of_term: impl Fn(usize) -> f64,
    own: impl Fn(usize) -> f64,
) -> Vec<f64> {
    let sum = |unit| {
        let pairs = &wiring.pairs.values()[wiring.pairs.span(unit)];
        let products = &wiring.products.indices()[wiring.products.span_or_empty(unit)];
        pairs.iter().chain(products).fold(own(unit), |sum, &term| sum + of_term(term as usize))
    };
    (0..wiring.unit_count()).map(sum).collect()
}

/// The largest number, if it is `least` or more, of which every weight is a whole multiple.
fn common_measure<'a>(weights: impl IntoIterator<Item = &'a f64>, least: f64) -> Option<f64> {
    let divides = |measure: f64, weight: f64| {
        let ratio = weight / measure;
        (ratio - ratio.round()).abs() <= 1e-11 * ratio
    };
    let mut sizes = weights.into_iter().map(|weight| weight.abs()).filter(|&size| size > 0.0);
    let Some(first) = sizes.next() else { return Some(1.0) };
    if first < least {
        return None;
    }
    let mut measure = first;
    for size in sizes {
        if size == measure || divides(measure, size) {
            continue;
        }
        // Euclid's algorithm, in which anything far below `least` is rounding.
        let (mut larger, mut smaller) = (size.max(measure), size.min(measure));
        while smaller > least / 2.0 {
            (larger, smaller) = (smaller, (larger - smaller * (larger / smaller).round()).abs());
        }
        let finer = first / (first / larger).round();
        if finer < least || !divides(finer, measure) || !divides(finer, size) {
            return None;
        }
        measure = finer;
    }
    Some(measure)
}

#[cfg(test)]
mod tests {
    use super::common_measure;

    #[test]
    fn finds_the_common_measure_at_any_scale() {
        for scale in [1.0, 0.1, 1e-9, 1e9] {
            let weights = [0.0, 6.0, -10.0, 15.0, 3001.0].map(|weight| weight * scale);
            let found = common_measure(&weights, 0.1 * scale).unwrap();
            assert!((found / scale - 1.0).abs() < 1e-14);
        }
        assert_eq!(common_measure(&[1.0, 2f64.sqrt()], 1e-4), None);
        assert_eq!(common_measure(&[1.0, 1e-15], 1e-4), None);
        assert_eq!(common_measure(&[1e-15, 1.0], 1e-4), None);
        assert_eq!(common_measure(&[1.0, 1.0 + 1e-7], 1e-4), None);
    }
}
