//! Estimates of a penalty's numbers from couplings that the objective disturbs.

use itertools::Itertools;

/// Numbers that differ by less than this share are equal.
pub(super) const ROUNDING: f64 = 1e-11;

pub(super) fn is_same(a: f64, b: f64) -> bool {
    (a - b).abs() <= ROUNDING * a.abs()
}

pub(super) fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// The numbers below `count`, each once, in an order whose every start is spread over all of them.
pub(super) fn spread(count: usize) -> impl Iterator<Item = usize> + Clone {
    let is_coprime = |&step: &usize| gcd(step as u64, count as u64) == 1;
    let step = ((0.618 * count as f64) as usize..count).find(is_coprime).unwrap_or(1);
    (0..count).map(move |place| place * step % count)
}

pub(super) fn median(values: &mut [f64]) -> f64 {
    *values.select_nth_unstable_by(values.len() / 2, f64::total_cmp).1
}

/// The median of some values, each of which comes with its weight.
pub(super) fn weighted_median(mut values: Vec<(f64, f64)>) -> Option<f64> {
    values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = 0.5 * values.iter().map(|own| own.1).sum::<f64>();
    values.into_iter().find_map(|(value, weight)| {
        left -= weight;
        (left <= 0.0).then_some(value)
    })
}

/// The different values in rising order, each with its count.
pub(super) fn tally(mut values: Vec<f64>) -> Vec<(f64, usize)> {
    values.sort_unstable_by(f64::total_cmp);
    values.chunk_by(|&a, &b| is_same(a, b)).map(|run| (run[run.len() / 2], run.len())).collect()
}

/// The number that a modeller wrote, from some values of it with the objective added: one that is
/// far more common than any other, or else the roundest among them.
pub(super) fn written(mut values: Vec<f64>) -> f64 {
    let middle = median(&mut values);
    let scatter = median(&mut values.iter().map(|own| (own - middle).abs()).collect_vec());
    let common = tally(values).into_iter().k_largest_by_key(2, |own| own.1).collect_vec();
    match common[..] {
        [(value, _)] => roundest(value, 0.0),
        [(value, most), (_, next)] if most > 2 * next + 1 => roundest(value, 0.0),
        _ => roundest(middle, (4.0 * scatter).min(0.05 * middle.abs())),
    }
}

/// The number of fewest digits within `reach` of a value, or within its rounding.
pub(super) fn roundest(value: f64, reach: f64) -> f64 {
    let reach = reach.max(4.0 * f64::EPSILON * value.abs());
    let mut rounded = (0..16).filter_map(|digits| format!("{value:.digits$e}").parse().ok());
    rounded.find(|own: &f64| (own - value).abs() <= reach).unwrap_or(value)
}

/// The largest step of which some positive values, each given with its error, are whole multiples.
/// It must be over `least`.
pub(super) fn common_step(mut values: Vec<(f64, f64)>, least: f64) -> Option<f64> {
    /// The smallest value may be so many steps.
    const MOST_STEPS: usize = 10_000;
    /// So many different multiples seldom lie within a tenth of a step by chance, so their errors
    /// need not be trusted.
    const MANY: usize = 12;
    values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let smallest = values.first()?.0;
    let fit = |guess: f64, leeway: f64| {
        let (mut low, mut high, mut step) = (0.0f64, f64::MAX, guess);
        let (mut last, mut different) = (0.0, 0);
        for &(value, error) in &values {
            let (multiple, error) = ((value / step).round().max(1.0), error.max(leeway * guess));
            (low, high) =
                (low.max((value - error) / multiple), high.min((value + error) / multiple));
            if low > high {
                return None;
            }
            step = step.clamp(low, high).midpoint(low.midpoint(high));
            different += usize::from(std::mem::replace(&mut last, multiple) != multiple);
        }
        (leeway == 0.0 || different >= MANY).then_some(step)
    };
    let guesses = (1..=MOST_STEPS).map(|steps| (steps, smallest / steps as f64));
    guesses.take_while(|&(_, guess)| guess > least).find_map(|(steps, guess)| {
        fit(guess, 0.0).or_else(|| fit(guess, 0.1).filter(|_| steps < 50))
    })
}
