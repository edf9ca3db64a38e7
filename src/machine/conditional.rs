//! One unit's distribution given all the others, whatever its kind.

use super::slots::{conditional_means, state_at};
use super::{Kind, Machine, Potential, Unit};
use rand::{Rng, RngExt};
use rand_distr::{Exp1, StandardNormal};
use std::f64::consts::{FRAC_1_SQRT_2, TAU};

/// So many deviations into its tail, a cut-off normal's moments come from a continued fraction.
const FAR_TAIL: f64 = 6.0;

/// `P(x) ∝ measure(x) · exp(Σ field · slot(x))`, for a field on each of the unit's slots.
///
/// A unit's *number* is its value if it is [numeric](Kind::is_numeric), and otherwise the number of
/// its state. NaN stands for one that is unknown.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Conditional {
    kind: Kind,
    potential: Potential,
}

impl Conditional {
    /// Only a continuous unit makes use of the potential.
    pub fn new(unit: &Unit, potential: Potential) -> Self {
        let kind = unit.kind();
        Self {
            kind,
            potential: if kind.is_continuous() { potential } else { Potential::default() },
        }
    }

    /// The unit's kind.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Writes the slots' values, which are 0 for an unknown number.
    pub fn write_slots(&self, number: f64, slots: &mut [f64]) {
        slots.fill(0.0);
        match self.kind {
            _ if number.is_nan() => {}
            Kind::Binary => slots[0] = 2.0 * number - 1.0,
            Kind::Categorical | Kind::Ordered => slots[number as usize] = 1.0,
            _ => slots[0] = number - self.potential.centre,
        }
    }

    /// The unit's own energy: its potential, which is infinite at a number that it cannot take.
    pub fn energy(&self, number: f64) -> f64 {
        match (self.kind, number - self.potential.centre) {
            (Kind::Rectified, ..0.0) => f64::INFINITY,
            (Kind::Real | Kind::Rectified, slot) => 0.5 * self.potential.precision * slot * slot,
            (Kind::Binomial(trials), count) if count != f64::from((count as u8).min(trials)) => {
                f64::INFINITY
            }
            _ => 0.0,
        }
    }

    /// The log of the number of ways to have a number, which no temperature changes.
    pub fn log_multiplicity(&self, number: f64) -> f64 {
        let Kind::Binomial(trials) = self.kind else { return 0.0 };
        let log_factorial = |count: f64| libm::lgamma(count + 1.0);
        let trials = f64::from(trials);
        log_factorial(trials) - log_factorial(number) - log_factorial(trials - number)
    }

    /// The log of the measure: of the multiplicity, less the unit's own energy.
    pub fn log_measure(&self, number: f64) -> f64 {
        self.log_multiplicity(number) - self.energy(number)
    }

    /// Replaces the fields by the slots' means, and returns the log partition function.
    pub fn means(&self, fields: &mut [f64]) -> f64 {
        if !self.kind.is_numeric() {
            return conditional_means(fields);
        }
        let [log_partition, mean, _] = self.cumulants(fields[0]);
        fields[0] = mean;
        log_partition
    }

    /// The log partition function, mean and variance of a unit that has one slot.
    pub fn cumulants(&self, field: f64) -> [f64; 3] {
        let deviation = self.potential.precision.sqrt().recip();
        let [log_partition, mean, variance] = match self.kind {
            Kind::Real => {
                let shift = field * deviation;
                [0.5 * (shift * shift + TAU.ln()), shift, 1.0]
            }
            Kind::Rectified => cut_off_normal(field * deviation),
            Kind::Binomial(trials) => {
                let mut spin = [0.5 * field];
                let of_one = conditional_means(&mut spin) + 0.5 * field;
                let chance = 0.5 + 0.5 * spin[0];
                [of_one, chance, chance * (1.0 - chance)].map(|own| f64::from(trials) * own)
            }
            _ => {
                let mut mean = [field];
                [conditional_means(&mut mean), mean[0], 1.0 - mean[0] * mean[0]]
            }
        };
        [log_partition + deviation.ln(), mean * deviation, variance * deviation * deviation]
    }

    /// Draws the unit's number. It uses up the fields.
    pub fn draw(&self, fields: &mut [f64], random: &mut impl Rng) -> f64 {
        let (centre, deviation) = (self.potential.centre, self.potential.precision.sqrt().recip());
        let shift = fields[0] * deviation;
        match self.kind {
            Kind::Real => centre + deviation * (shift + random.sample::<f64, _>(StandardNormal)),
            Kind::Rectified => centre + deviation * draw_cut_off_normal(shift, random),
            Kind::Binomial(trials) => {
                let chance = 1.0 / (1.0 + (-fields[0]).exp());
                (0..trials).filter(|_| random.random::<f64>() < chance).count() as f64
            }
            _ => {
                conditional_means(fields);
                state_at(fields, random.random()).into()
            }
        }
    }
}

impl Machine {
    /// A unit's distribution, given the fields that the other units put on it.
    pub fn conditional(&self, unit: usize) -> Conditional {
        Conditional::new(&self.units()[unit], self.potential(unit))
    }

    /// Each slot's value, from each unit's number.
    pub(crate) fn slot_values(&self, numbers: &[f64]) -> Vec<f64> {
        let mut values = vec![0.0; self.graph.slot_count()];
        for (unit, &number) in numbers.iter().enumerate() {
            self.conditional(unit).write_slots(number, &mut values[self.graph.slots(unit)]);
        }
        values
    }

    /// The energy at a [number](Conditional) for each unit.
    pub fn energy_at(&self, numbers: &[f64]) -> f64 {
        if self.graph.is_discrete() {
            return self.energy(&numbers.iter().map(|&number| number as u8).collect::<Vec<_>>());
        }
        let own = numbers.iter().enumerate().map(|(unit, &own)| self.conditional(unit).energy(own));
        self.offset - self.term_sum(&self.slot_values(numbers)) + own.sum::<f64>()
    }
}

/// The cumulants of `exp(shift · u − u²/2)` over u ≥ 0.
fn cut_off_normal(shift: f64) -> [f64; 3] {
    if shift > -FAR_TAIL {
        let mass = 0.5 * libm::erfc(-shift * FRAC_1_SQRT_2);
        let log_partition = 0.5 * (shift * shift + TAU.ln()) + mass.ln();
        let at_zero = (-log_partition).exp();
        return [log_partition, shift + at_zero, 1.0 - at_zero * (shift + at_zero)];
    }
    // Laplace's fraction for the Mills ratio. Its tails are ratios of moments, so nothing cancels.
    let second = (2..40).rev().fold(0.0, |tail, depth| f64::from(depth) / (tail - shift));
    let mean = 1.0 / (second - shift);
    [-(mean - shift).ln(), mean, mean * (second - mean)]
}

/// A draw from it, by rejection from the normal or, in its tail, from an exponential (Robert 1995).
fn draw_cut_off_normal(shift: f64, random: &mut impl Rng) -> f64 {
    let rate = 0.5 * (shift.hypot(2.0) - shift);
    loop {
        let (proposal, is_kept) = if shift < 0.0 {
            let proposal = random.sample::<f64, _>(Exp1) / rate;
            (proposal, random.sample::<f64, _>(Exp1) > 0.5 * (proposal - rate.recip()).powi(2))
        } else {
            let proposal = shift + random.sample::<f64, _>(StandardNormal);
            (proposal, proposal >= 0.0)
        };
        if is_kept || !shift.is_finite() {
            return proposal;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::Spelling;
    use crate::seed;
    use crate::statistics::mean;
    use crate::testing::assert_close;

    #[test]
    fn each_kind_agrees_with_a_sum_over_its_measure() {
        let potential = Potential { centre: 3.0, precision: 4.0 };
        let grid = (-120_000..120_000).map(|step| 3.0 + 1e-4 * (f64::from(step) + 0.5));
        let cases: [(Kind, Vec<f64>, f64); 4] = [
            (Kind::Binary, vec![0.0, 1.0], 1.0),
            (Kind::Binomial(5), (0..6).map(f64::from).collect(), 1.0),
            (Kind::Real, grid.clone().collect(), 1e-4),
            (Kind::Rectified, grid.collect(), 1e-4),
        ];
        let mut random = seed::stream(1, 0);
        for (kind, numbers, width) in cases {
            let unit = Unit::visible("x", Spelling::of_kind(kind).unwrap());
            let own = Conditional::new(&unit, potential);
            let slot = |number: f64| {
                let mut slots = [0.0];
                own.write_slots(number, &mut slots);
                slots[0]
            };
            for field in [-20.0, -11.0, -1.5, 0.7, 5.0] {
                let [total, first, second] = [0, 1, 2].map(|power| {
                    let part = |&x: &f64| {
                        (own.log_measure(x) + field * slot(x)).exp() * slot(x).powi(power)
                    };
                    width * numbers.iter().map(part).sum::<f64>()
                });
                let wanted = [total.ln(), first / total, second / total - (first / total).powi(2)];
                assert_close(&own.cumulants(field), &wanted, 1e-5, &kind.to_string());
                let draws: Vec<f64> =
                    (0..20_000).map(|_| slot(own.draw(&mut [field], &mut random))).collect();
                let error = (wanted[2].max(1e-4) / 20_000.0).sqrt();
                assert!((mean(&draws) - wanted[1]).abs() < 4.0 * error, "{kind} at {field}");
            }
        }
    }
}
