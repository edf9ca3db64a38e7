//! Each walk by itself, against enumeration and planted solutions.

use super::turns::{Leg, Record};
use super::*;
use crate::anneal::Candidate;
use crate::machine::{Builder, Cost, Factor, Integer, Literal, Spelling, Unit};
use crate::seed::{self, Random};
use itertools::{Itertools, iproduct};
use rand::RngExt;
use rand::seq::index::sample;

fn row(
    members: impl IntoIterator<Item = (u32, i64)>,
    bounds: [Option<i64>; 2],
    cost: Cost,
) -> Factor {
    let members = members.into_iter().map(|(slot, own)| (slot, own.into()));
    Factor::new(members, bounds[0].map(Into::into), bounds[1].map(Into::into), cost).unwrap()
}

fn literals(variables: usize, length: usize, random: &mut Random) -> Vec<Literal> {
    let units = sample(random, variables, length).into_iter();
    units.map(|unit| Literal { unit: unit as u32, state: random.random_range(0..2) }).collect()
}

fn over_bits(count: usize, state: impl FnOnce(&mut Builder)) -> Program {
    let mut builder = Builder::new(Unit::numbered(count, &Spelling::bits()));
    state(&mut builder);
    Program::of(&builder.build().unwrap()).unwrap()
}

/// The lowest objective of a feasible state; infinite if there is none.
fn enumerated(program: &Program) -> f64 {
    let bits = |state: u32| (0..program.len()).map(|at| (state >> at) as u8 & 1).collect_vec();
    let scores = (0..1 << program.len()).map(|state| program.evaluate(&bits(state)));
    scores.filter(|own| own.1 == 0).map(|own| own.0).fold(f64::INFINITY, f64::min)
}

/// The lowest objective that a walk reaches in short legs, which end at a target. The score that it
/// keeps up to date must be that of its state.
fn reached(program: &Program, walk: &mut impl Walk, target: f64, legs: usize) -> f64 {
    let (random, mut best) = (&mut seed::stream(0, 0), None::<Candidate>);
    let lowest = |best: &Option<Candidate>| best.as_ref().map_or(f64::INFINITY, |own| own.energy);
    let record = &mut Record::new(program.len());
    for _ in 0..legs {
        record.score = Record::NONE;
        walk.advance(&mut Leg { work: 2e4, random, record, incumbent: best.as_ref() });
        if record.score != Record::NONE {
            let (energy, broken) = program.evaluate(&record.bits);
            assert_eq!(record.score.1, energy);
            assert_eq!(record.score.0 == 0, broken == 0);
            if broken == 0 && energy < lowest(&best) {
                best = Some(Candidate { state: record.bits.clone(), energy });
            }
        }
        if lowest(&best) <= target && best.is_some() || walk.has_proof() {
            break;
        }
    }
    lowest(&best)
}

/// Three bits, a one-hot group, and two integers, with terms and rows of every kind over them.
fn mixed(random: &mut Random) -> Program {
    let mut builder = Builder::new(Unit::numbered(11, &Spelling::bits()));
    builder.add_factor(Factor::one_hot(3..6, Cost::Hard).unwrap());
    let mut columns = (0..6).map(|at| vec![(at, 1)]).collect_vec();
    for (first, upper) in [(6, 5), (9, 3)] {
        let integer = Integer { name: format!("n{first}"), lower: 0, upper, first };
        columns.push(integer.digits().map(|at| (at, 1 << (at - first))).collect());
        builder.add_integer(integer);
    }
    let is_quadratic = random.random();
    for (a, b) in iproduct!(0..8, 0..8).filter(|&(a, b)| a <= b) {
        let [linear, pair] = [9, 2].map(|most| f64::from(random.random_range(-most..=most)));
        for &(at, own) in columns[a].iter().filter(|_| a == b) {
            builder.add_bits(&[at], linear * own as f64);
        }
        if is_quadratic && random.random_bool(0.3) {
            for (x, y) in iproduct!(&columns[a], &columns[b]) {
                builder.add_bits(
                    &[x.0, y.0].into_iter().dedup().collect_vec(),
                    pair * (x.1 * y.1) as f64,
                );
            }
        }
    }
    let kinds = if random.random() { 1 } else { 7 };
    for _ in 0..4 {
        let mut members = Vec::new();
        let count = random.random_range(1..6);
        for column in sample(random, 8, count) {
            let size = random.random_range(-4..=4);
            members.extend(columns[column].iter().map(|&(at, own)| (at, own * size)));
        }
        let (bound, weight) = (random.random_range(-3..5), random.random_range(-1..6).into());
        let bounds = [
            [Some(bound), None],
            [None, Some(bound)],
            [Some(bound), Some(bound + 2)],
            [Some(bound); 2],
        ];
        let costs = [
            Cost::Hard,
            Cost::Hard,
            Cost::Once(weight),
            Cost::Once(weight),
            Cost::Linear(weight),
            Cost::Linear(weight),
            Cost::Squared(weight),
        ];
        builder.add_factor(row(
            members,
            bounds[random.random_range(0..4)],
            costs[random.random_range(0..kinds)],
        ));
    }
    Program::of(&builder.build().unwrap()).unwrap()
}

#[test]
fn chains_reach_the_enumerated_optimum_and_learning_proves_no_other() {
    let (random, mut proofs) = (&mut seed::stream(1, 0), [0, 0]);
    for case in 0..200 {
        let program = &mixed(random);
        let (lowest, columns) = (enumerated(program), Arc::new(Columns::of(program)));
        assert_eq!([6, 9].map(|at| columns.all[at].digits), [3, 2]);
        let legs = if lowest.is_finite() { 20_000 } else { 5 };
        assert_eq!(
            reached(program, &mut Breakout::new(program, columns.clone()), lowest, legs),
            lowest,
            "{case}"
        );
        assert_eq!(
            reached(program, &mut ChainAnnealing::new(program, columns), lowest, legs),
            lowest,
            "{case}"
        );
        let learning = &mut Learning::new(program);
        let learned = reached(program, learning, f64::NEG_INFINITY, 200);
        assert_eq!(learned.is_finite(), lowest.is_finite(), "{case}");
        if learning.has_proof() {
            assert_eq!(learned, lowest, "{case}");
            proofs[usize::from(lowest.is_finite())] += 1;
        }
    }
    assert!(proofs[0] > 20 && proofs[1] > 50, "{proofs:?}");
}

#[test]
fn weighted_formulas_reach_the_enumerated_optimum() {
    let random = &mut seed::stream(2, 0);
    for case in 0..60 {
        let program = &over_bits(11, |builder| {
            for clause in 0..40 {
                let is_hard = clause < 14 && case % 3 > 0;
                let length = random.random_range(1 + usize::from(is_hard)..4);
                let cost = if is_hard {
                    Cost::Hard
                } else {
                    Cost::Once(random.random_range(1..20).into())
                };
                builder.add_factor(Factor::clause(&literals(11, length, random), cost).unwrap());
            }
            if case % 3 == 2 {
                builder.add_factor(Factor::one_hot(0..4, Cost::Hard).unwrap());
                builder.add_bits(&[4, 5], 7.0).add_bits(&[5, 6], -7.0);
            }
        });
        let (lowest, formula) = (enumerated(program), Arc::new(Formula::of(program).unwrap()));
        let legs = if lowest.is_finite() { 20_000 } else { 5 };
        let schemes: &[Scheme] =
            if case % 3 == 0 { &[Scheme::Paws] } else { &[Scheme::Pressure, Scheme::Exchange] };
        for &scheme in schemes {
            let walk = &mut Dynamic::new(formula.clone(), scheme);
            assert_eq!(reached(program, walk, lowest, legs), lowest, "{case} {scheme:?}");
        }
        let learning = &mut Learning::new(program);
        let learned = reached(program, learning, f64::NEG_INFINITY, 200);
        assert_eq!(learning.has_proof(), case % 3 > 0);
        assert!(!learning.has_proof() || learned == lowest, "{case}");
    }
}

#[test]
fn a_planted_formula_is_satisfied() {
    let random = &mut seed::stream(3, 0);
    let program = &over_bits(150, |builder| {
        // The states of all ones and of all zeros both hold, so no count of literals gives them away.
        let clauses = std::iter::repeat_with(|| literals(150, 3, random));
        for clause in clauses.filter(|own| !own.iter().map(|own| own.state).all_equal()).take(630) {
            builder.add_factor(Factor::clause(&clause, Cost::Once(1.into())).unwrap());
        }
    });
    let formula = Arc::new(Formula::of(program).unwrap());
    assert_eq!(reached(program, &mut ProbSat::new(formula.clone()), 0.0, 20_000), 0.0);
    assert_eq!(reached(program, &mut Dynamic::new(formula, Scheme::Paws), 0.0, 20_000), 0.0);
    assert_eq!(reached(program, &mut Learning::new(program), 0.0, 20_000), 0.0);
}

#[test]
fn learning_proves_that_pigeons_need_as_many_holes() {
    // So many conflicts that learned clauses are forgotten on the way.
    for (holes, lowest) in [(7, f64::INFINITY), (8, 0.0)] {
        let program = &over_bits(8 * holes as usize, |builder| {
            for pigeon in 0..8 {
                builder.add_factor(row(
                    (0..holes).map(|at| (8 * at + pigeon, 1)),
                    [Some(1), None],
                    Cost::Hard,
                ));
            }
            for hole in 0..holes {
                builder.add_factor(row(
                    (0..8).map(|at| (8 * hole + at, 1)),
                    [None, Some(1)],
                    Cost::Hard,
                ));
            }
        });
        let learning = &mut Learning::new(program);
        assert_eq!(reached(program, learning, f64::NEG_INFINITY, 100_000), lowest);
        assert!(learning.has_proof());
    }
}

#[test]
fn annealing_finds_a_planted_partition_among_dearer_sets() {
    let random = &mut seed::stream(4, 0);
    let mut sets = (0..8).map(|set| (5 * set..5 * set + 5).collect_vec()).collect_vec();
    sets.extend((0..400).map(|set| sample(random, 40, 1 + set % 6).into_vec()));
    // Each element has a price, and each set that is not planted costs more than its elements.
    let prices = (0..40).map(|_| random.random_range(10..100)).collect_vec();
    let program = &over_bits(sets.len(), |builder| {
        for (at, set) in (0..).zip(&sets) {
            let extra = if at < 8 { 0 } else { random.random_range(1..30) };
            builder.add_bits(
                &[at],
                -f64::from(extra + set.iter().map(|&own| prices[own]).sum::<i32>()),
            );
        }
        for element in 0..40 {
            let holders = sets.iter().positions(|set| set.contains(&element));
            builder.add_factor(Factor::one_hot(holders.map(|at| at as u32), Cost::Hard).unwrap());
        }
    });
    let (lowest, columns) = (f64::from(prices.iter().sum::<i32>()), Columns::of(program).into());
    assert_eq!(
        reached(program, &mut ChainAnnealing::new(program, columns), lowest, 50_000),
        lowest
    );
}
