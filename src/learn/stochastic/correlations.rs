//! The field's measure for a model of sequences: how well the connected two-site correlations of
//! fresh chains follow the data's.

use super::clamped::fixed_means;
use crate::chains::{self, Base, Heat, Precision, Rule, Setup};
use crate::learn::data::Data;
use crate::machine::Graph;
use crate::table::Cells;
use crate::{Device, Machine, Observer, Result, States, Table};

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

/// Runs chains from independent sites until their correlations match for good or stop gaining. The
/// targets are the terms' means in the data and at the optimum. Gives nothing if told to stop at once.
pub(super) fn likeness(
    machine: &Machine,
    targets: [&[f64]; 2],
    seed: u64,
    device: Device,
    observer: &dyn Observer,
) -> Result<Option<Likeness>> {
    let targets = targets.map(|means| connected(machine.graph(), means));
    // Few terms are cheap to count, and their noise does not average out.
    let count = (2_000_000 / machine.units().len().pow(2)).clamp(CHAINS, 16 * CHAINS);
    let mut chains = chains::start(
        machine,
        count,
        &Setup { seed, base: Base::of(machine), precision: Precision::Rough, device },
    );
    let (mut sweeps, mut last) = (0, None::<Likeness>);
    while sweeps < SWEEPS.1 {
        let goal = SWEEPS.0.max(2 * sweeps);
        while sweeps < goal {
            if observer.stops("checking", 0.0, None) {
                return Ok(last);
            }
            chains.sweep(Rule::HeatBath, Heat::steady(10));
            sweeps += 10;
        }
        let found = compare(machine, chains.states(0..count), &targets)?;
        let gaining =
            last.is_none_or(|last| 1.0 - found.with_optimum < 0.7 * (1.0 - last.with_optimum));
        last = Some(found);
        if if found.is_match() { sweeps >= LASTING } else { !gaining } {
            break;
        }
    }
    Ok(last)
}

/// Each pair term's mean, less the product of its slots' means.
fn connected(graph: &Graph, means: &[f64]) -> Vec<f32> {
    let mut connected = Vec::with_capacity(means.len());
    graph.for_each_term(|term, slots| {
        if let &[a, b] = slots {
            connected.push((means[term] - means[a as usize] * means[b as usize]) as f32);
        }
    });
    connected
}

/// Correlations sum to zero, so r is a cosine. Two halves of the draws have independent noise, so
/// their product has none on average.
fn compare(machine: &Machine, draws: States, targets: &[Vec<f32>; 2]) -> Result<Likeness> {
    let (graph, count) = (machine.graph(), draws.len());
    let table = Table::new(graph.units().to_vec(), draws, Cells::States)?;
    let [first, second] = [0..count / 2, count / 2..count].map(|rows| {
        connected(
            graph,
            &fixed_means(
                machine,
                &Data { table: &table, members: rows.map(|row| (row, 1.0)).collect() },
            ),
        )
    });
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| f64::from(a * b)).sum::<f64>();
    let signal = dot(&first, &second).max(1e-12);
    let [with_data, with_optimum] = targets.each_ref().map(|target| match dot(target, target) {
        size if size < 1e-12 => 1.0,
        size => ((dot(&first, target) + dot(&second, target)) / 2.0 / (signal * size).sqrt())
            .clamp(-1.0, 1.0),
    });
    let squares: f64 = first.iter().zip(&second).map(|(a, b)| f64::from(a - b).powi(4)).sum();
    Ok(Likeness { with_data, with_optimum, noise: (squares / 12.0).sqrt() / signal / 2.0 })
}
