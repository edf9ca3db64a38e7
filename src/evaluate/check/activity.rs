//! The distribution of the number of active units.

use super::moments::Statistic;
use super::verdict::Verdict;
use crate::table::Design;
use crate::{Table, UNKNOWN};
use itertools::Itertools;
use serde::Serialize;

/// Neighbouring counts are pooled until the smaller side expects this many rows.
const FEWEST_EXPECTED: f64 = 5.0;
/// Chances below this are dropped from the independent units' distribution.
const NEGLIGIBLE: f64 = 1e-30;

/// How many units are active in the rows without gaps. A binary unit is active when it is on, and a
/// categorical one when it is not in the data's commonest state.
#[derive(Clone, Debug, Serialize)]
pub struct Activity {
    /// The weight of those rows.
    pub rows: f64,
    /// The mean count in the data.
    pub data_mean: f64,
    /// The mean count in the samples.
    pub machine_mean: f64,
    /// The share of rows with 0, 1, 2, … active units, up to the most that were seen.
    pub shares: Vec<Statistic>,
    /// The same for independent units at the data's rates.
    pub independent: Vec<f64>,
    /// The judgement, by Pearson's χ².
    #[serde(flatten)]
    pub verdict: Verdict,
}

/// `sides` are the data and the samples, each with what a unit of its weight is worth in rows.
pub(super) fn compare(
    mut sides: [(&Table, f64); 2],
    design: Option<&Design>,
    counts: &[Vec<f64>],
) -> Option<Activity> {
    if sides[0].0.rows().has_numbers() {
        return None;
    }
    let resting = |(unit, counts): (&crate::machine::Unit, &Vec<f64>)| {
        let commonest = counts.iter().position_max_by(|a, b| a.total_cmp(b));
        commonest.filter(|_| unit.is_categorical()).unwrap_or(0) as u8
    };
    let resting = sides[0].0.columns().iter().zip(counts).map(resting).collect_vec();
    let active = |row: &[u8]| {
        let count = || row.iter().zip(&resting).filter(|(cell, rest)| cell != rest).count();
        (!row.contains(&UNKNOWN)).then(count)
    };
    // The count's own design effect stands for that of each share (Rao and Scott 1981).
    if let Some(design) = design {
        let count = |row| active(sides[0].0.rows().row(row)).map_or(f64::NAN, |count| count as f64);
        sides[0].1 /= design.effect_of(count);
    }
    let [data, samples] = sides.map(|(table, scale)| {
        let mut weights = vec![0.0; resting.len() + 1];
        for (place, row) in table.rows().rows().enumerate() {
            active(row).into_iter().for_each(|count| weights[count] += scale * table.weight(place));
        }
        weights
    });
    let [n, m] = [&data, &samples].map(|weights| weights.iter().sum::<f64>());
    if n == 0.0 {
        return None;
    }
    let share = |&(data, samples): &(f64, f64)| {
        let pooled = (data + samples) / (n + m);
        let noise = (pooled * (1.0 - pooled).max(0.0) * (1.0 / n + 1.0 / m)).sqrt();
        Statistic { data: data / n, machine: samples / m, noise }
    };
    let mut counted = data.into_iter().zip(samples).collect_vec();
    while counted.pop_if(|both| *both == (0.0, 0.0)).is_some() {}
    let shares = counted.iter().map(share).collect_vec();
    let mean =
        |of: fn(&Statistic) -> f64| (0..).zip(&shares).map(|(k, s)| f64::from(k) * of(s)).sum();
    let rates = counts
        .iter()
        .zip(&resting)
        .map(|(counts, &rest)| 1.0 - counts[usize::from(rest)] / counts.iter().sum::<f64>());
    Some(Activity {
        rows: (1e6 * n / sides[0].1).round() / 1e6,
        data_mean: mean(|share| share.data),
        machine_mean: mean(|share| share.machine),
        independent: independent(rates, shares.len()),
        verdict: pearson(&counted, n, m),
        shares,
    })
}

fn pearson(counted: &[(f64, f64)], n: f64, m: f64) -> Verdict {
    let is_full = |bin: &(f64, f64)| (bin.0 + bin.1) * n.min(m) / (n + m) >= FEWEST_EXPECTED;
    let join = |a: (f64, f64), b: (f64, f64)| (a.0 + b.0, a.1 + b.1);
    let bins = counted
        .iter()
        .copied()
        .coalesce(|a, b| if is_full(&a) { Err((a, b)) } else { Ok(join(a, b)) });
    let bins =
        bins.coalesce(|a, b| if is_full(&b) { Err((a, b)) } else { Ok(join(a, b)) }).collect_vec();
    let square =
        |(data, samples): &(f64, f64)| (data / n - samples / m).powi(2) * n * m / (data + samples);
    let freedom = (bins.len() as f64 - 1.0).max(1.0);
    Verdict::new(bins.iter().map(square).sum::<f64>() / freedom, freedom)
}

/// The chances that 0, 1, … of some independent events happen, for the first `length` counts.
fn independent(rates: impl Iterator<Item = f64>, length: usize) -> Vec<f64> {
    let (mut chances, mut lowest) = (vec![1.0], 0);
    for rate in rates {
        chances.push(0.0);
        for count in (lowest..chances.len() - 1).rev() {
            chances[count + 1] += rate * chances[count];
            chances[count] *= 1.0 - rate;
        }
        while chances.pop_if(|chance| *chance < NEGLIGIBLE).is_some() {}
        while chances[lowest] < NEGLIGIBLE {
            chances[lowest] = 0.0;
            lowest += 1;
        }
    }
    chances.resize(length, 0.0);
    chances
}
