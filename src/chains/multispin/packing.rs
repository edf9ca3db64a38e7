//! Packs the weights into the narrowest number type that holds the fields.

use super::fields::Fields;
use super::tallies::Tallies;
use super::wiring::Wiring;
use super::word::Word;
use crate::chains::{Precision, Setup};

/// Past this sum of absolute weights, f32 rounding could move a unit's log odds by 10⁻⁴.
const SINGLE_REACH: f64 = 512.0;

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
                let rounded = searching.then(|| numbers.rounded(reach)).flatten();
                Self::Singles(numbers.in_words(reach), rounded)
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
