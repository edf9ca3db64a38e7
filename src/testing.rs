//! Random machines, and the plainest possible enumeration, for tests.

pub mod numeric;

use crate::machine::{Builder, Cost, Decimal, Factor, Graph, Literal, Spelling, Unit};
use crate::{Machine, States, UNKNOWN, seed};
use itertools::Itertools;
use rand::RngExt;

pub fn spins(count: usize) -> Vec<Unit> {
    Unit::numbered(count, &Spelling::spins())
}

/// Biases, about half of all pairs, and two products of three and four units.
pub fn tangle(units: Vec<Unit>, seed: u64, weight: impl Fn(&mut seed::Random) -> f64) -> Machine {
    let (count, random) =
        (units.iter().map(Unit::slot_count).sum::<usize>() as u32, &mut seed::stream(seed, 0));
    let mut builder = Builder::new(units);
    for a in 0..count {
        builder.add(&[a], weight(random));
        for b in 0..a {
            if random.random_bool(0.5) {
                builder.add(&[a, b], weight(random));
            }
        }
    }
    builder.add(&[0, 1, count - 1], weight(random)).add(&[0, 1, 2, 3], weight(random));
    builder.add_offset(0.75);
    builder.build().unwrap()
}

/// The graph with weights drawn evenly from within `size` of zero.
pub fn weighted(graph: Graph, size: f64, seed: u64) -> Machine {
    let mut random = seed::stream(seed, 0);
    let weights = (0..graph.term_count()).map(|_| random.random_range(-size..size)).collect();
    Machine::new(graph, weights, -1.5).unwrap()
}

/// The first of `layers` is visible.
pub fn stack(layers: &[usize], size: f64, seed: u64) -> Machine {
    weighted(Graph::layered(spins(layers[0]), &layers[1..]).unwrap(), size, seed)
}

/// Visible units with these numbers of states; 1 stands for a binary unit.
pub fn mixed(counts: &[usize]) -> Vec<Unit> {
    let spelling = |count: usize| match count {
        1 => Spelling::spins(),
        _ => Spelling::categorical((0..count).map(|state| state.to_string())).unwrap(),
    };
    (1..)
        .zip(counts)
        .map(|(name, &count)| Unit::visible(format!("{name}"), spelling(count)))
        .collect()
}

/// Every state of binary units that agrees with the known cells of `row`.
pub fn completions(row: &[u8]) -> States {
    completions_in(&spins(row.len()), row)
}

/// Every state of the units that agrees with the known cells of `row`. The first moves fastest.
pub fn completions_in(units: &[Unit], row: &[u8]) -> States {
    let choices = |(unit, &cell): (&Unit, &u8)| match cell {
        UNKNOWN => 0..unit.state_count() as u8,
        _ => cell..cell + 1,
    };
    let states = units.iter().zip(row).map(choices).rev().multi_cartesian_product();
    States::from_rows(row.len(), states.update(|state| state.reverse()))
}

/// The log of the sum of the weights, and each one's share of it.
pub fn normalised(log_weights: &[f64]) -> (f64, Vec<f64>) {
    let top = log_weights.iter().copied().fold(f64::MIN, f64::max);
    let log_z = top + log_weights.iter().map(|log| (log - top).exp()).sum::<f64>().ln();
    (log_z, log_weights.iter().map(|log| (log - log_z).exp()).collect())
}

/// Log Z over the [`completions`] of `row`, and the probability of each.
pub fn boltzmann(machine: &Machine, row: &[u8], beta: f64) -> (f64, Vec<f64>) {
    normalised(
        &completions_in(machine.units(), row)
            .rows()
            .map(|state| -beta * machine.energy(state))
            .collect::<Vec<_>>(),
    )
}

/// By how many standard errors Pearson's χ² exceeds its expectation, for draws of the
/// [`completions`] of `row`. Rare states are pooled.
pub fn misfit(draws: &States, row: &[u8], probabilities: &[f64]) -> f64 {
    misfit_in(&spins(row.len()), draws, row, probabilities)
}

/// The same, for any units.
pub fn misfit_in(units: &[Unit], draws: &States, row: &[u8], probabilities: &[f64]) -> f64 {
    let mut counts = vec![0.0; probabilities.len()];
    for state in draws.rows() {
        assert!(
            state.iter().zip(row).all(|(cell, held)| *held == UNKNOWN || cell == held),
            "a clamp moved"
        );
        let free = (0..row.len()).rev().filter(|&unit| row[unit] == UNKNOWN);
        counts[free.fold(0, |number, unit| {
            number * units[unit].state_count() + usize::from(state[unit])
        })] += 1.0;
    }
    let (mut sum, mut cells, mut rare) = (0.0, 0.0, [0.0; 2]);
    for (count, probability) in counts.iter().zip(probabilities) {
        match probability * draws.len() as f64 {
            expected if expected < 10.0 => rare = [rare[0] + count, rare[1] + expected],
            expected => (sum, cells) = (sum + (count - expected).powi(2) / expected, cells + 1.0),
        }
    }
    sum += (rare[0] - rare[1]).powi(2) / rare[1].max(10.0);
    (sum - cells) / (2.0 * cells + 8.0f64).sqrt()
}

#[track_caller]
pub fn assert_close<T: Copy + Into<f64>>(got: &[T], wanted: &[T], tolerance: f64, what: &str) {
    assert_eq!(got.len(), wanted.len(), "{what}");
    for (place, (&got, &wanted)) in got.iter().zip(wanted).enumerate() {
        let (got, wanted): (f64, f64) = (got.into(), wanted.into());
        assert!((got - wanted).abs() <= tolerance, "{what}: {got} for {wanted} at {place}");
    }
}

/// The machine with random clauses added, of one to `longest` literals and costs of 2 to 6.
pub fn with_random_clauses(machine: &Machine, count: usize, longest: usize, seed: u64) -> Machine {
    let (mut builder, mut random) = (Builder::new(machine.units().to_vec()), seed::stream(seed, 1));
    machine.graph().for_each_term(|term, units| _ = builder.add(units, machine.weights()[term]));
    for _ in 0..count {
        let length = random.random_range(1..=longest);
        let units = rand::seq::index::sample(&mut random, machine.units().len(), length);
        let literal = |unit: usize| Literal { unit: unit as u32, state: random.random_range(0..2) };
        let literals: Vec<Literal> = units.into_iter().map(literal).collect();
        builder.add_clause(&literals, 2.0 * f64::from(random.random_range(1..4)));
    }
    builder.build().unwrap()
}

/// The machine with factors on random slots: of each soft kind in turn, and of the hard kind too if
/// `hard`. One random state keeps them all.
pub fn with_random_factors(machine: Machine, count: usize, hard: bool, seed: u64) -> Machine {
    let (graph, mut random) = (machine.graph().clone(), seed::stream(seed, 2));
    let cell = |unit: &Unit| random.random_range(0..unit.state_count()) as u8;
    let (state, slots) = (graph.units().iter().map(cell).collect_vec(), graph.slot_count());
    let factor = |number: usize| {
        let tenths = |count: i64| Decimal::new(count, 1);
        let members = rand::seq::index::sample(&mut random, slots, (slots / 2).max(4));
        let member =
            |slot: usize| (slot as u32, tenths([10, 10, -10, 25][random.random_range(0..4)]));
        let members = members.into_iter().map(member).collect_vec();
        let sum = members.iter().filter(|own| graph.is_on(own.0, &state)).map(|own| own.1).sum();
        let soft = [
            Cost::Once(tenths(9)),
            Cost::Linear(tenths(5)),
            Cost::Squared(tenths(2)),
            Cost::Once(tenths(-4)),
        ];
        let cost = if hard && number.is_multiple_of(2) {
            Cost::Hard
        } else {
            soft[number / (1 + usize::from(hard)) % 4]
        };
        let (lower, upper) =
            [(Some(sum), Some(sum + tenths(10))), (Some(sum), Some(sum)), (None, Some(sum))]
                [number % 3];
        Factor::new(members, lower, upper, cost).unwrap()
    };
    machine.with_factors((0..count).map(factor).collect()).unwrap()
}

/// Independent series of bits, each of which changes with its chance from one row to the next.
pub fn flipping(chances: &[f64], count: usize, seed: u64) -> crate::Table {
    let mut random = seed::stream(seed, 0);
    let mut row: Vec<u8> = chances.iter().map(|_| random.random_range(0..2)).collect();
    let next = |_| {
        row.iter_mut()
            .zip(chances)
            .for_each(|(cell, &flip)| *cell ^= u8::from(random.random_bool(flip)));
        row.clone()
    };
    crate::Table::from_bits(States::from_rows(chances.len(), (0..count).map(next))).unwrap()
}
