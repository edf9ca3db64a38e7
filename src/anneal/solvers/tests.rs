//! Each solver of programs by itself, against enumeration, dynamic programming and planted optima.

use super::*;
use crate::anneal::Settings;
use crate::machine::{Builder, Cost, Factor, Integer, Spelling, Unit};
use crate::{Silent, seed};
use itertools::{Itertools, iproduct};
use rand::RngExt;
use rand::seq::SliceRandom;

fn bits(count: usize) -> Builder {
    Builder::new(Unit::numbered(count, &Spelling::bits()))
}

fn hard(members: impl IntoIterator<Item = (u32, i64)>, lower: Option<i64>, upper: i64) -> Factor {
    let members = members.into_iter().map(|(slot, own)| (slot, own.into()));
    Factor::new(members, lower.map(Into::into), Some(upper.into()), Cost::Hard).unwrap()
}

/// The energy that a solver reaches, in turns, which must be that of its state.
fn reached(machine: &Machine, mut solver: impl Solver, target: f64) -> f64 {
    let settings = Settings { target: Some(target), ..Settings::default() };
    let (search, mut states) = (&mut Search::new(machine, &settings, &Silent), Vec::new());
    while !search.must_stop() && search.budget.spent() < 1e9 {
        solver.solve(&mut states, Quota { work: 1e6, ..Quota::default() }, search).unwrap();
        states.truncate(1);
    }
    assert_eq!(machine.energy(&states[0].state), states[0].energy);
    states[0].energy
}

fn matrix(size: usize, is_symmetric: bool, random: &mut seed::Random) -> Vec<Vec<f64>> {
    let row = |_| (0..size).map(|_| f64::from(random.random_range(0..50))).collect_vec();
    let cells = (0..size).map(row).collect_vec();
    let cell =
        |i: usize, j: usize| if is_symmetric { cells[i.min(j)][i.max(j)] } else { cells[i][j] };
    (0..size).map(|i| (0..size).map(|j| cell(i, j)).collect()).collect()
}

/// Groups at different places, with their variables shuffled, and the lowest cost by enumeration.
fn assignment(
    groups: usize,
    [flows, distances, linear]: [&[Vec<f64>]; 3],
    random: &mut seed::Random,
) -> (Machine, f64) {
    let places = distances.len();
    let mut slots = (0..(groups * places) as u32).collect_vec();
    slots.shuffle(random);
    let (mut builder, slot) = (bits(slots.len()), |i: usize, a: usize| slots[i * places + a]);
    for (i, a) in iproduct!(0..groups, 0..places) {
        builder.add_bits(&[slot(i, a)], -linear[i][a]);
        for (j, b) in iproduct!(0..groups, 0..places).filter(|&(j, b)| j != i && b != a) {
            builder.add_bits(&[slot(i, a), slot(j, b)], -flows[i][j] * distances[a][b]);
        }
    }
    for a in 0..places {
        builder.add_factor(hard(
            (0..groups).map(|i| (slot(i, a), 1)),
            (groups == places).then_some(1),
            1,
        ));
    }
    for i in 0..groups {
        builder.add_factor(hard((0..places).map(|a| (slot(i, a), 1)), Some(1), 1));
    }
    let cost = |at: Vec<usize>| {
        let pair = |(i, j): (usize, usize)| {
            if i == j { linear[i][at[i]] } else { flows[i][j] * distances[at[i]][at[j]] }
        };
        iproduct!(0..groups, 0..groups).map(pair).sum::<f64>()
    };
    (builder.build().unwrap(), (0..places).permutations(groups).map(cost).fold(f64::MAX, f64::min))
}

fn kronecker(program: &Program) -> Arc<Kronecker> {
    Kronecker::of(program, Grid::of(program, &Groups::of(program)).unwrap()).unwrap().into()
}

#[test]
fn assignments_of_any_symmetry_and_shape_reach_the_enumerated_optimum() {
    let random = &mut seed::stream(1, 0);
    for (groups, even_flows, even_distances) in iproduct!([8, 5], [true, false], [true, false]) {
        let [flows, distances, linear] =
            [even_flows, even_distances, false].map(|even| matrix(8, even, random));
        let (machine, lowest) = assignment(groups, [&flows, &distances, &linear], random);
        let program = &Program::of(&machine).unwrap();
        let model = kronecker(program);
        assert_eq!(model.products.len(), if even_flows || even_distances { 1 } else { 2 });
        assert!(TourAnnealing::new(program, &model).is_none());
        assert_eq!(reached(&machine, AssignmentTabu::new(program, model), lowest), lowest);
        assert_eq!(reached(&machine, SwapAnnealing::new(program), lowest), lowest);
    }
}

#[test]
fn a_linear_assignment_is_solved_exactly() {
    let random = &mut seed::stream(5, 0);
    for groups in [4, 7, 8, 8] {
        let (none, linear) = (vec![vec![0.0; 8]; 8], matrix(8, false, random));
        let (machine, lowest) = assignment(groups, [&none, &none, &linear], random);
        let program = &Program::of(&machine).unwrap();
        let exact = Hungarian { program, model: kronecker(program) };
        assert_eq!(reached(&machine, exact, f64::MIN), lowest);
    }
}

#[test]
fn tours_and_paths_in_either_direction_reach_the_enumerated_optimum() {
    let random = &mut seed::stream(2, 0);
    for (is_closed, is_symmetric) in iproduct!([true, false], [true, false]) {
        let follows = |i: usize, j: usize| f64::from(j == i + 1 || (is_closed && (i, j) == (7, 0)));
        let flows = (0..8).map(|i| (0..8).map(|j| follows(i, j)).collect_vec()).collect_vec();
        let (distances, mut linear) = (matrix(8, is_symmetric, random), matrix(8, false, random));
        linear[if is_closed { 0..8 } else { 1..7 }].fill(vec![3.0; 8]);
        let (machine, lowest) = assignment(8, [&flows, &distances, &linear], random);
        let program = &Program::of(&machine).unwrap();
        let tour = TourAnnealing::new(program, &kronecker(program)).unwrap();
        assert_eq!(reached(&machine, tour, lowest), lowest);
    }
}

#[test]
fn a_planted_colouring_is_found_through_hard_rows() {
    let (mut builder, mut random) = (bits(150 * 5), seed::stream(3, 0));
    for vertex in 0..150 {
        builder.add_factor(hard((0..5).map(|colour| (5 * vertex + colour, 1)), Some(1), 1));
    }
    for [a, b] in
        (0..150).array_combinations().filter(|[a, b]| a % 5 != b % 5 && random.random_bool(0.15))
    {
        (0..5).for_each(|own| {
            _ = builder.add_factor(hard([(5 * a + own, 1), (5 * b + own, 1)], None, 1))
        });
    }
    let machine = builder.build().unwrap();
    let program = &Program::of(&machine).unwrap();
    assert_eq!(
        reached(&machine, ColouringTabu::new(program, &Groups::of(program)).unwrap(), 0.0),
        0.0
    );
}

#[test]
fn a_knapsack_of_integers_reaches_the_optimum_of_dynamic_programming() {
    let (mut builder, mut random) = (bits(3 * 25), seed::stream(4, 0));
    let (mut sizes, mut best) = (Vec::new(), vec![0; 1501]);
    for item in 0..25 {
        let size = random.random_range(10..60);
        let value = size + random.random_range(0..20);
        builder.add_integer(Integer {
            name: format!("n{item}"),
            lower: 0,
            upper: 5,
            first: 3 * item,
        });
        for digit in 0..3 {
            builder.add_bits(&[3 * item + digit], (value << digit) as f64);
            sizes.push((3 * item + digit, (size << digit) as i64));
        }
        for (_, room) in iproduct!(0..5, (size..=1500).rev()) {
            best[room] = best[room].max(best[room - size] + value);
        }
    }
    builder.add_factor(hard(sizes, None, 1500));
    let (machine, lowest) = (builder.build().unwrap(), -(best[1500] as f64));
    assert_eq!(
        reached(&machine, SwapAnnealing::new(&Program::of(&machine).unwrap()), lowest),
        lowest
    );
}

#[test]
fn a_long_strip_is_bisected_across() {
    let mut builder = bits(6 * 200);
    for unit in 0..1200 {
        let others = [(unit % 6 < 5).then_some(unit + 1), (unit < 1194).then_some(unit + 6)];
        others
            .into_iter()
            .flatten()
            .for_each(|other| _ = builder.add(&[unit, other], 0.5).add_offset(0.5));
    }
    builder.add_factor(hard((0..1200).map(|unit| (unit, 1)), Some(600), 600));
    let machine = builder.build().unwrap();
    assert_eq!(
        reached(&machine, Multilevel::new(&Program::of(&machine).unwrap()).unwrap(), 6.0),
        6.0
    );
}
