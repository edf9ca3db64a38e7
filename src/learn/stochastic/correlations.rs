//! The field's measure for a model of sequences: how well the connected two-site correlations of
//! fresh chains follow the data's.

use crate::Observer;
use crate::chains::{Betas, Chains, Rule};
use crate::machine::Graph;

const CHAINS: usize = 2048;
/// Chains are looked at after the first of these sweeps, and then each time they have run twice as long.
const SWEEPS: (usize, usize) = (60, 4000);
/// A match counts only if it has lasted until so many sweeps.
const LASTING: usize = 200;
/// The least r with the optimum's correlations that is a match.
const GOAL: f64 = 0.993;

/// Pearson's r, as it would be with endless chains.
#[derive(Clone, Copy)]
pub(super) struct Likeness {
    pub with_data: f64,
    /// With the data's correlations less the penalty's pull.
    with_optimum: f64,
    /// One standard error of either.
    noise: f64,
}

impl Likeness {
    pub fn is_match(self) -> bool {
        self.with_optimum + self.noise >= GOAL
    }
}

/// Few terms are cheap to count, and their noise does not average out.
pub(super) fn chain_count(graph: &Graph) -> usize {
    (2_000_000 / graph.units().len().pow(2)).clamp(CHAINS, 16 * CHAINS)
}

/// Runs fresh chains until their correlations match for good or stop gaining. The targets are the
/// [`connected`] ones of the data and of the optimum. Gives nothing if told to stop at once.
pub(super) fn likeness(
    graph: &Graph,
    chains: &mut dyn Chains,
    targets: &[Vec<f32>; 2],
    observer: &dyn Observer,
) -> Option<Likeness> {
    let (mut sweeps, mut last) = (0, None::<Likeness>);
    while sweeps < SWEEPS.1 {
        let goal = SWEEPS.0.max(2 * sweeps);
        while sweeps < goal {
            if observer.stops("checking", 0.0, None) {
                return last;
            }
            chains.sweep(Rule::HeatBath, Betas::unit(10));
            sweeps += 10;
        }
        let found = compare(graph, chains, targets);
        let gaining =
            last.is_none_or(|last| 1.0 - found.with_optimum < 0.7 * (1.0 - last.with_optimum));
        last = Some(found);
        let decided = if found.is_match() { sweeps >= LASTING } else { !gaining };
        if decided {
            break;
        }
    }
    last
}

/// Each pair term's mean, less the product of its slots' means.
pub(super) fn connected(graph: &Graph, means: &[f32]) -> Vec<f32> {
    let mut connected = Vec::with_capacity(means.len());
    graph.for_each_term(|term, slots| {
        if let &[a, b] = slots {
            connected.push(means[term] - means[a as usize] * means[b as usize]);
        }
    });
    connected
}

/// Correlations sum to zero, so r is a cosine. Two halves of the chains have independent noise, so
/// their product has none on average.
fn compare(graph: &Graph, chains: &mut dyn Chains, targets: &[Vec<f32>; 2]) -> Likeness {
    let half = chains.count() / 2;
    let [first, second] = [0, half].map(|skipped| {
        let (weights, mut means) =
            ([vec![0.0; skipped], vec![1.0; half]].concat(), vec![0.0; graph.term_count()]);
        chains.add_term_sums(&weights, &mut means).expect("device");
        means.iter_mut().for_each(|sum| *sum /= half as f32);
        connected(graph, &means)
    });
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| f64::from(a * b)).sum::<f64>();
    let signal = dot(&first, &second).max(1e-12);
    let [with_data, with_optimum] = targets.each_ref().map(|target| match dot(target, target) {
        size if size < 1e-12 => 1.0,
        size => ((dot(&first, target) + dot(&second, target)) / 2.0 / (signal * size).sqrt())
            .clamp(-1.0, 1.0),
    });
    let squares: f64 = first.iter().zip(&second).map(|(a, b)| f64::from(a - b).powi(4)).sum();
    Likeness { with_data, with_optimum, noise: (squares / 12.0).sqrt() / signal / 2.0 }
}
