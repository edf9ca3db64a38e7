//! Searches of machines with factors, and what they claim to prove.

use super::*;
use crate::machine::{Cost, Decimal, Factor};

/// Rows of every kind of cost, with decimal coefficients of both signs.
fn with_random_factors(machine: Machine, count: usize, seed: u64) -> Machine {
    let (mut random, slots) = (seed::stream(seed, 1), machine.biases().len() as u32);
    let factor = |_| {
        let mut number = |reach: i64| Decimal::new(random.random_range(-reach..=reach), 1);
        let (middle, room, weight) = (number(10), number(30).abs(), number(30));
        let coefficients = [(); 5].map(|()| number(25));
        let members = coefficients.map(|own| (random.random_range(0..slots), own));
        let [lower, upper] =
            [middle - room, middle + room].map(|own| random.random_bool(0.7).then_some(own));
        let costs = [
            Cost::Hard,
            Cost::Hard,
            Cost::Once(weight),
            Cost::Linear(weight),
            Cost::Squared(weight),
        ];
        Factor::new(members, lower, upper, costs[random.random_range(0..5)]).unwrap()
    };
    machine.with_factors((0..count).map(factor).collect()).unwrap()
}

#[test]
fn the_best_feasible_states_are_proved_and_are_those_of_enumeration() {
    let mut infeasible = 0;
    for seed in 0..60 {
        let units = if seed % 2 == 0 { spins(10) } else { mixed(&[1, 3, 1, 4, 1, 2]) };
        let terms =
            weighted(Graph::up_to_order(units, 2 + usize::from(seed % 5 == 0)).unwrap(), 1.0, seed);
        let machine = with_random_factors(terms, 3 + seed as usize / 4, seed);
        let clamps = if seed % 3 == 0 { vec![(2, 1)] } else { Vec::new() };
        let mut lowest = sorted_energies(&machine, &machine.row_with(&clamps).unwrap());
        lowest.retain(|energy| energy.is_finite());
        for keep in [1, 4] {
            let settings =
                Settings { clamps: clamps.clone(), keep: Some(keep), ..Settings::default() };
            let found = solved(&machine, &settings);
            assert!(found.exact && found.feasible != lowest.is_empty(), "{seed}");
            if found.feasible {
                assert_close(
                    &kept_energies(&found),
                    &lowest[..keep.min(lowest.len())],
                    1e-9,
                    "energies",
                );
            }
        }
        infeasible += usize::from(lowest.is_empty());
    }
    assert!((2..30).contains(&infeasible), "{infeasible}");
}

#[test]
fn a_seed_gives_one_state_on_any_number_of_threads() {
    let machine = with_random_factors(glass(45, 1), 8, 3);
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| solved(&machine, &Settings::default()))
    });
    assert!(one.feasible && one.state == three.state && one.run_energies == three.run_energies);
}

#[test]
fn weights_past_a_floats_digits_are_told_apart() {
    let literal = |unit, state| Literal { unit, state };
    for dearer in 0..2 {
        let mut builder = Builder::new(spins(2));
        builder.add_factor(Factor::clause(&[literal(0, 1), literal(1, 1)], Cost::Hard).unwrap());
        for unit in 0..2 {
            let weight = Decimal::from((1u64 << 63) - u64::from(unit != dearer));
            builder.add_factor(Factor::clause(&[literal(unit, 0)], Cost::Once(weight)).unwrap());
        }
        let machine = builder.build().unwrap();
        let found = solved(&machine, &Settings::default());
        assert!(found.exact && machine.decimal_energy(&found.state) == Some(i64::MAX.into()));
    }
}

#[test]
fn nothing_is_proved_where_rounding_could_decide() {
    let mut random = seed::stream(1, 0);
    for (largest, is_proved) in [(1u64 << 10, true), (1 << 26, false)] {
        let numbers = [(); 16].map(|()| random.random_range(largest / 2..largest) as f64);
        let mut partition = Builder::new(spins(16));
        for [a, b] in (0..16).array_combinations() {
            partition.add(&[a, b], -2.0 * numbers[a as usize] * numbers[b as usize]);
        }
        assert_eq!(solved(&partition.build().unwrap(), &Settings::default()).exact, is_proved);
    }
}

#[test]
fn a_satisfied_formula_is_proved_and_ends_the_search() {
    let (mut builder, mut random) = (Builder::new(spins(600)), seed::stream(1, 0));
    for _ in 0..2000 {
        // The first literal holds where the odd units are on.
        let mut literals = [(); 3].map(|()| Literal {
            unit: random.random_range(0..600),
            state: random.random_range(0..2),
        });
        literals[0].state = (literals[0].unit % 2) as u8;
        builder.add_factor(Factor::clause(&literals, Cost::Once(Decimal::ONE)).unwrap());
    }
    let found = solved(&builder.build().unwrap(), &timed(Duration::from_secs(60)));
    assert!(found.exact && found.energy == 0.0);
}

#[test]
fn a_time_limit_that_holds_an_enumeration_ends_with_its_proof() {
    let machine = glass(25, 1);
    let found = solved(&machine, &timed(Duration::from_secs(3600)));
    assert!(found.exact && found.energy <= solved(&machine, &plain(200, 64)).energy);
}
