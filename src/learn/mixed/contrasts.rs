//! Each unit as a few centred features: its score first, and then whatever else its states can do.

use crate::learn::pseudocounts;
use crate::learn::standardisation::checked_moments;
use crate::machine::{Kind, Unit};
use crate::vector::{add_multiple, dot};
use crate::{Result, Table};
use faer::{Mat, Side};
use itertools::{Itertools, izip};
use std::ops::Range;

/// Contrasts of this degree and above share one prior.
const HIGHEST_DEGREE: u8 = 3;

/// A function of one unit, with a mean of 0 in the data.
#[derive(Clone)]
pub(super) struct Feature {
    pub unit: usize,
    /// 1 for a *leading* feature: a score, or any contrast of unordered states. An ordered unit's
    /// polynomials follow. A state that the data lacks has a feature of degree 0, which gets a bias
    /// and no couplings.
    pub degree: u8,
    /// Its value in each state; none for a real unit, whose feature is its standard score.
    pub values: Vec<f64>,
    /// Its root mean square in the data, but 1 for a binary unit, which counts as ±1.
    pub size: f64,
}

/// One unit's features.
pub(super) struct Contrasts {
    pub features: Vec<usize>,
    /// The share of each state in the data; none for a real unit.
    pub shares: Vec<f64>,
    /// A real unit's mean and standard deviation.
    pub moments: [f64; 2],
}

/// The features of all units: a constant, the leading ones of discrete units, those of real units,
/// and last the rest.
pub(super) struct Basis {
    pub units: Vec<Unit>,
    pub contrasts: Vec<Contrasts>,
    pub features: Vec<Feature>,
    pub real: Range<usize>,
    /// Each feature's mean in the rows, which is 0 unless a state was given half a count.
    pub surplus: Vec<f64>,
}

impl Basis {
    pub fn new(table: &Table, units: &[Unit]) -> Result<Self> {
        let constant = Feature { unit: usize::MAX, degree: 0, values: Vec::new(), size: 1.0 };
        let (mut features, mut contrasts, all_counts) = (Vec::new(), Vec::new(), table.counts());
        let half_count = pseudocounts::half_count(table);
        for (unit, (own, counts)) in units.iter().zip(&all_counts).enumerate() {
            if own.kind().is_numeric() {
                let moments = checked_moments(own, table.moments(unit))?;
                features.push(Feature { unit, degree: 1, ..constant.clone() });
                contrasts.push(Contrasts { features: Vec::new(), shares: Vec::new(), moments });
                continue;
            }
            let shares = pseudocounts::shares(counts, half_count);
            for (degree, values) in of_states(own, counts, &shares) {
                let is_spin = own.kind() == Kind::Binary;
                let size = if is_spin { 1.0 } else { inner(&values, &values, &shares).sqrt() };
                features.push(Feature { unit, degree, values, size });
            }
            contrasts.push(Contrasts { features: Vec::new(), shares, moments: [0.0, 1.0] });
        }
        let place = |own: &Feature| (own.degree != 1, own.values.is_empty());
        features.sort_by_key(place);
        let real = [(false, true), (true, false)]
            .map(|first| 1 + features.partition_point(|own| place(own) < first));
        features.insert(0, constant);
        let mut surplus = vec![0.0; features.len()];
        for (number, Feature { unit, values, .. }) in features.iter().enumerate().skip(1) {
            contrasts[*unit].features.push(number);
            if !values.is_empty() {
                surplus[number] = dot(values, &all_counts[*unit]) / table.total_weight();
            }
        }
        Ok(Self { units: units.to_vec(), contrasts, features, real: real[0]..real[1], surplus })
    }

    /// Writes a unit's features into a row of them all, from its [number](crate::States::number).
    pub fn write(&self, unit: usize, number: f64, row: &mut [f64]) {
        let Contrasts { features, moments: [mean, deviation], .. } = &self.contrasts[unit];
        for &feature in features {
            let of_state = self.features[feature].values.get(number as usize);
            row[feature] = of_state.copied().unwrap_or((number - mean) / deviation);
        }
    }

    /// The numbers of the units that are not real.
    pub fn discrete(&self) -> impl Iterator<Item = usize> {
        (0..self.units.len()).filter(|&unit| !self.contrasts[unit].shares.is_empty())
    }

    /// A feature's variance, where the states have their shares.
    pub fn variance(&self, feature: usize) -> f64 {
        match &self.features[feature] {
            Feature { values, .. } if values.is_empty() => 1.0,
            Feature { unit, values, .. } => inner(values, values, &self.contrasts[*unit].shares),
        }
    }

    /// Whether a unit shows more than one state.
    pub fn varies(&self, unit: usize) -> bool {
        self.features[self.contrasts[unit].features[0]].degree == 1
    }
}

/// A discrete unit's contrasts, each with its degree.
fn of_states(unit: &Unit, counts: &[f64], shares: &[f64]) -> Vec<(u8, Vec<f64>)> {
    let (seen, unseen): (Vec<usize>, Vec<usize>) =
        (0..counts.len()).partition(|&state| counts[state] > 0.0);
    let indicator = |state| (0..counts.len()).map(|own| f64::from(own == state)).collect_vec();
    let ones = vec![1.0; counts.len()];
    let centred = |values| without(values, std::slice::from_ref(&ones), shares);
    if unit.kind() == Kind::Binary {
        return vec![(u8::from(unseen.is_empty()), centred(vec![-1.0, 1.0]))];
    }
    // Contrasts of equal size in the data would let a rare state's weights grow without bound, so
    // their size is measured half way to even shares.
    let mut measure = vec![0.0; counts.len()];
    seen.iter().for_each(|&state| measure[state] = 0.5 * (shares[state] + 1.0 / seen.len() as f64));
    let scores = unit.spelling.standard_scores(shares);
    let on_seen = measure.iter().map(|&share| f64::from(share > 0.0)).collect_vec();
    let mut orthonormal = vec![on_seen];
    for &state in seen.iter().skip(1) {
        let last = &orthonormal[orthonormal.len() - 1];
        // Each orthogonal polynomial comes from the last one times the score (Stieltjes).
        let next = scores.as_ref().map_or_else(
            || indicator(state),
            |scores| scores.iter().zip(last).map(|(score, own)| score * own).collect(),
        );
        let next = without(without(next, &orthonormal, &measure), &orthonormal, &measure);
        orthonormal.push(normalised(next, &measure));
    }
    let varying = orthonormal.into_iter().skip(1).map(centred).collect_vec();
    let mut contrasts: Vec<(u8, Vec<f64>)> = match scores {
        Some(scores) if !varying.is_empty() => {
            let rest = (2..).zip(&varying[1..]).map(|(degree, values)| {
                let values = without(values.clone(), std::slice::from_ref(&scores), shares);
                (HIGHEST_DEGREE.min(degree), values)
            });
            [(1, scores.clone())].into_iter().chain(rest).collect()
        }
        _ => uncorrelated(&varying, shares).into_iter().map(|values| (1, values)).collect(),
    };
    let lacking = unseen.into_iter().skip(usize::from(seen.is_empty()));
    contrasts.extend(lacking.map(|state| (0, centred(indicator(state)))));
    contrasts
}

fn inner(a: &[f64], b: &[f64], measure: &[f64]) -> f64 {
    izip!(a, b, measure).map(|(a, b, share)| a * b * share).sum()
}

fn normalised(values: Vec<f64>, measure: &[f64]) -> Vec<f64> {
    let size = inner(&values, &values, measure).sqrt().max(f64::MIN_POSITIVE);
    values.iter().map(|value| value / size).collect()
}

/// Less its projection on each of some others.
fn without(mut values: Vec<f64>, others: &[Vec<f64>], measure: &[f64]) -> Vec<f64> {
    for other in others {
        let share = inner(&values, other, measure) / inner(other, other, measure);
        add_multiple(&mut values, -share, other);
    }
    values
}

/// The rotation of some contrasts that leaves them uncorrelated in the data, the largest first.
fn uncorrelated(contrasts: &[Vec<f64>], shares: &[f64]) -> Vec<Vec<f64>> {
    let count = contrasts.len();
    let covariance = Mat::from_fn(count, count, |i, j| inner(&contrasts[i], &contrasts[j], shares));
    let Ok(eigen) = covariance.self_adjoint_eigen(Side::Lower) else { return contrasts.to_vec() };
    let rotated = |axis: usize| {
        let mut values = vec![0.0; shares.len()];
        (0..count).for_each(|i| add_multiple(&mut values, eigen.U()[(i, axis)], &contrasts[i]));
        values
    };
    (0..count).rev().map(rotated).collect()
}
