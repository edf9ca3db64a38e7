use super::*;
use crate::machine::{Block, Graph};
use crate::seed::{Random, stream};
use crate::testing::{completions, spins};
use rand::RngExt;
use rand::seq::SliceRandom;
use std::ops::Range;

/// A penalty QUBO as a modeller writes it.
struct Planted {
    random: Random,
    units: usize,
    objective: Vec<(Vec<usize>, f64)>,
    penalties: Vec<(Vec<usize>, f64)>,
    /// The members of each constraint, apart from its slack.
    constraints: Vec<Vec<usize>>,
}

impl Planted {
    fn new(units: usize, seed: u64) -> Self {
        let (objective, penalties, constraints) = Default::default();
        Self { random: stream(seed, 0), units, objective, penalties, constraints }
    }

    fn draw(&mut self, range: Range<i32>) -> f64 {
        self.random.random_range(range).into()
    }

    fn costs(&mut self, units: usize, range: Range<i32>) {
        for unit in 0..units {
            let cost = self.draw(range.clone());
            self.objective.push((vec![unit], cost));
        }
    }

    fn edges(&mut self, vertices: usize, density: f64) -> Vec<[usize; 2]> {
        (0..vertices).array_combinations().filter(|_| self.random.random_bool(density)).collect()
    }

    fn pair_costs(&mut self, units: usize, density: f64, range: Range<i32>) {
        for pair in self.edges(units, density) {
            let cost = self.draw(range.clone());
            self.objective.push((pair.into(), cost));
        }
    }

    fn sizes(
        &mut self,
        units: impl Iterator<Item = usize>,
        range: Range<i32>,
    ) -> Vec<(usize, f64)> {
        units.map(|unit| (unit, self.draw(range.clone()))).collect()
    }

    fn square(&mut self, members: &[(usize, f64)], target: f64, penalty: f64) {
        self.penalties.push((vec![], penalty * target * target));
        for (at, &(unit, own)) in members.iter().enumerate() {
            self.penalties.push((vec![unit], penalty * own * (own - 2.0 * target)));
            let pair = |&(other, theirs)| (vec![unit, other], 2.0 * penalty * own * theirs);
            self.penalties.extend(members[..at].iter().map(pair));
        }
    }

    /// Gives the new units of the slack.
    fn sum(
        &mut self,
        members: &[(usize, f64)],
        slack: &[f64],
        target: f64,
        penalty: f64,
    ) -> Range<usize> {
        let bits = self.units..self.units + slack.len();
        self.units = bits.end;
        self.constraints.push(members.iter().map(|member| member.0).collect());
        let all = members.iter().copied().chain(bits.clone().zip(slack.iter().copied()));
        self.square(&all.collect_vec(), target, penalty);
        bits
    }

    fn count(&mut self, units: impl Iterator<Item = usize>, target: f64, penalty: f64) {
        self.sum(&units.map(|unit| (unit, 1.0)).collect_vec(), &[], target, penalty);
    }

    fn rows(&mut self, rows: usize, columns: usize, target: f64, penalty: f64) {
        (0..rows).for_each(|row| self.count(row * columns..(row + 1) * columns, target, penalty));
    }

    fn columns(&mut self, rows: usize, columns: usize, target: f64, penalty: f64) {
        for column in 0..columns {
            self.count((column..rows * columns).step_by(columns), target, penalty);
        }
    }

    fn conflicts(&mut self, units: usize, weight: f64, clash: impl Fn(usize, usize) -> bool) {
        let pairs = (0..units).array_combinations().filter(|&[a, b]| clash(a, b));
        self.objective.extend(pairs.map(|pair| (pair.into(), weight)));
    }

    /// The machine with its units shuffled, and the place of each.
    fn machine(&mut self, scale: f64, is_flipped: bool) -> (Machine, Vec<u32>) {
        let mut places = (0..self.units as u32).collect_vec();
        places.shuffle(&mut self.random);
        let mut builder = Builder::new(spins(self.units));
        for (units, cost) in self.objective.iter().chain(&self.penalties) {
            builder.add_bits(&units.iter().map(|&unit| places[unit]).collect_vec(), -scale * cost);
        }
        let mut machine = builder.build().unwrap();
        if is_flipped {
            machine.weights_mut()[..self.units].iter_mut().for_each(|bias| *bias = -*bias);
        }
        (machine, places)
    }

    /// In either polarity, and with weights that are rounded: just the planted constraints are
    /// found, no more pairs than the objective's are left, and energies agree.
    #[track_caller]
    fn assert_recovered(&mut self, found: &str) {
        for (scale, is_flipped) in [(1.0, false), (1.0, true), (0.1, false)] {
            let (machine, places) = self.machine(scale, is_flipped);
            let recovery = Recovery::of(&machine, 1e9).unwrap().expect("nothing was recovered");
            let (core, case) = (&recovery.core, format!("scale {scale}, flipped {is_flipped}"));
            assert_eq!(recovery.found.join(", "), found, "{case}");
            let members = |own: &Factor| {
                own.members().iter().map(|own| recovery.kept[own.0 as usize] as u32).collect_vec()
            };
            let planted =
                |own: &Vec<usize>| own.iter().map(|&at| places[at]).sorted().collect_vec();
            let planted = self.constraints.iter().map(planted).sorted();
            assert!(core.factors().iter().map(members).sorted().eq(planted), "members, {case}");
            let pairs = self.objective.iter().filter(|term| term.0.len() == 2).count();
            assert!(core.couplings().len() <= pairs + pairs / 50, "pairs, {case}");
            let rounding = if scale == 1.0 { 0.0 } else { 1000.0 * machine.energy_rounding() };
            for _ in 0..8 {
                let chance = self.random.random();
                let cells = core.units().iter().map(|_| self.random.random_bool(chance).into());
                let state: Vec<u8> = cells.collect();
                let lifted = recovery.lift(&state);
                assert_eq!(recovery.project(&lifted), state);
                assert!(
                    (machine.energy(&lifted) - core.energy(&state)).abs() <= rounding,
                    "{case}"
                );
            }
        }
    }

    #[track_caller]
    fn assert_plain(&mut self) {
        let recovery = Recovery::of(&self.machine(1.0, false).0, 1e9).unwrap();
        assert_eq!(recovery.map(|own| own.found), None);
    }
}

/// dimod's slack: powers of two, and then the rest.
fn bounded_binary(most: u32) -> Vec<f64> {
    let powers = (0..most.ilog2()).map(|place| 1 << place);
    powers.chain([most + 1 - (1 << most.ilog2())]).map(f64::from).collect()
}

fn lowest(machine: &Machine) -> f64 {
    let states = completions(&vec![UNKNOWN; machine.units().len()]);
    states.rows().map(|state| machine.energy(state)).fold(f64::MAX, f64::min)
}

#[test]
fn a_quadratic_assignment_is_a_permutation_even_with_a_weak_penalty() {
    for (seed, [rows, columns]) in (0..).zip([[400.0; 2], [20.0; 2], [300.0, 500.0]]) {
        let mut problem = Planted::new(81, seed);
        let [flows, distances] = [0; 2].map(|_| problem.sizes(0..81, 0..10));
        for [a, b] in (0..81).array_combinations().filter(|[a, b]| a / 9 != b / 9 && a % 9 != b % 9)
        {
            let cost = flows[a / 9 * 9 + b / 9].1 * distances[a % 9 * 9 + b % 9].1;
            problem.objective.push((vec![a, b], cost));
        }
        problem.costs(81, 0..15 * seed as i32 + 1);
        problem.rows(9, 9, 1.0, rows);
        problem.columns(9, 9, 1.0, columns);
        problem.assert_recovered("a 9 × 9 permutation");
    }
}

#[test]
fn a_tour_is_a_permutation_where_distances_equal_its_couplings() {
    for (seed, penalty) in [(0, 8.0), (1, 4.0)] {
        let mut problem = Planted::new(144, seed);
        for [a, b] in (0..12).array_combinations() {
            let distance = problem.draw(1..9);
            for (at, step) in (0..12).cartesian_product([1, 11]) {
                problem.objective.push((vec![12 * a + at, 12 * b + (at + step) % 12], distance));
            }
        }
        problem.rows(12, 12, 1.0, penalty);
        problem.columns(12, 12, 1.0, penalty);
        problem.assert_recovered("a 12 × 12 permutation");
    }
}

#[test]
fn the_cliques_of_a_graph_to_be_coloured_are_no_groups() {
    let cases = [(3, 0.1, 2.0), (4, 0.2, 1.0), (12, 0.5, 2.0), (8, 0.7, 0.25), (5, 0.3, 6.0)];
    for (seed, (colours, density, weight)) in (0..).zip(cases) {
        let mut problem = Planted::new(40 * colours, seed);
        for ([a, b], own) in problem.edges(40, density).into_iter().cartesian_product(0..colours) {
            problem.objective.push((vec![a * colours + own, b * colours + own], weight));
        }
        problem.rows(40, colours, 1.0, 1.0);
        problem.assert_recovered("40 one-hot groups");
    }
}

#[test]
fn queens_keep_their_diagonals_as_pairs_and_a_sudoku_has_four_groups_on_each_unit() {
    let mut queens = Planted::new(49, 0);
    queens.rows(7, 7, 1.0, 1.0);
    queens.columns(7, 7, 1.0, 1.0);
    queens.conflicts(49, 2.0, |a, b| (a / 7).abs_diff(b / 7) == (a % 7).abs_diff(b % 7));
    queens.assert_recovered("a 7 × 7 permutation");

    let mut sudoku = Planted::new(729, 0);
    let keys = |at: usize| {
        let [row, column, digit] = [at / 81, at / 9 % 9, at % 9];
        [[row, column], [row, digit], [column, digit], [row / 3 * 3 + column / 3, digit]]
    };
    for (kind, key) in (0..4).cartesian_product(0..81) {
        sudoku.count((0..729).filter(|&at| keys(at)[kind] == [key / 9, key % 9]), 1.0, 1.0);
    }
    sudoku.assert_recovered("324 one-hot groups");
}

#[test]
fn the_columns_of_a_wide_assignment_may_stay_empty() {
    for (seed, weight) in [(0, 200.0), (1, 100.0), (2, 600.0)] {
        let mut problem = Planted::new(8 * 11, seed);
        problem.costs(88, -60..20);
        problem.rows(8, 11, 1.0, 100.0);
        problem.conflicts(88, weight, |a, b| a % 11 == b % 11);
        problem.assert_recovered("8 one-hot groups");
    }
}

#[test]
fn groups_of_any_size_keep_the_objective_within_them() {
    let mut problem = Planted::new(75, 0);
    problem.pair_costs(75, 1.0, -50..50);
    problem.costs(75, -50..50);
    (3..13).for_each(|size| {
        problem.count(size * (size - 1) / 2 - 3..size * (size + 1) / 2 - 3, 1.0, 1000.0)
    });
    problem.assert_recovered("10 one-hot groups");
}

#[test]
fn overlapping_groups_of_a_set_partitioning_are_all_found() {
    let mut problem = Planted::new(120, 0);
    problem.costs(120, 1..50);
    let sets = (0..120).map(|_| rand::seq::index::sample(&mut problem.random, 20, 3).into_vec());
    let sets = sets.collect_vec();
    (0..20).for_each(|item| {
        problem.count(sets.iter().positions(|set| set.contains(&item)), 1.0, 100.0)
    });
    problem.assert_recovered("20 one-hot groups");
}

#[test]
fn counts_are_found_under_dense_and_sparse_objectives() {
    let mut choice = Planted::new(80, 0);
    choice.pair_costs(80, 1.0, -100..101);
    choice.count(0..80, 12.0, 1e9);
    choice.assert_recovered("1 cardinality constraint");

    for (vertices, penalty) in [(100, 1.0), (100, 0.125), (99, 5.0)] {
        let mut bisection = Planted::new(vertices, 1);
        for [a, b] in bisection.edges(vertices, 0.04) {
            bisection.objective.extend([(vec![a], 1.0), (vec![b], 1.0), (vec![a, b], -2.0)]);
        }
        bisection.count(0..vertices, vertices as f64 / 2.0, penalty);
        bisection.assert_recovered("1 cardinality constraint");
    }

    for [group, balance] in [[5.0, 5.0], [8.0, 1.0]] {
        let mut parts = Planted::new(160, 2);
        for ([a, b], part) in parts.edges(40, 0.1).into_iter().cartesian_product(0..4) {
            parts.objective.push((vec![4 * a + part, 4 * b + part], -1.0));
        }
        parts.rows(40, 4, 1.0, group);
        parts.columns(40, 4, 10.0, balance);
        parts.assert_recovered("40 one-hot groups, 4 cardinality constraints");
    }

    let mut roster = Planted::new(12 * 18, 3);
    roster.costs(12 * 18, 0..10);
    roster.rows(12, 18, 3.0, 40.0);
    roster.columns(12, 18, 2.0, 25.0);
    roster.assert_recovered("30 cardinality constraints");
}

#[test]
fn slack_of_each_coding_becomes_a_bound_with_the_same_optimum() {
    let codings =
        [vec![1.0, 2.0, 4.0, 8.0], bounded_binary(11), vec![1.0; 5], vec![-1.0, -2.0, -4.0]];
    for (seed, slack) in (0..).zip(codings) {
        let mut problem = Planted::new(8, seed);
        problem.costs(8, -30..-1);
        problem.pair_costs(8, 0.5, -9..9);
        let sizes = problem.sizes(0..8, 1..7);
        // The weak penalty is broken by the best state.
        problem.sum(&sizes, &slack, 11.0, [1.0, 50.0][seed as usize % 2]);
        problem.assert_recovered(&format!("1 inequality with {} slack bits", slack.len()));
        let machine = problem.machine(1.0, false).0;
        let recovery = Recovery::of(&machine, 1e9).unwrap().unwrap();
        assert!(recovery.is_exact);
        assert_eq!(lowest(&recovery.core), lowest(&machine));
    }
}

#[test]
fn a_one_hot_slack_becomes_a_bound() {
    for density in [0.0, 0.5] {
        let mut problem = Planted::new(20, 0);
        problem.costs(20, -30..-1);
        problem.pair_costs(20, density, -9..0);
        let sizes = problem.sizes(0..20, 1..12);
        let bits =
            problem.sum(&sizes, &(1..=40).map(|own| -f64::from(own)).collect_vec(), 0.0, 100.0);
        problem.square(&bits.map(|bit| (bit, 1.0)).collect_vec(), 1.0, 100.0);
        problem.assert_recovered("1 inequality with 40 slack bits");
        assert!(!Recovery::of(&problem.machine(1.0, false).0, 1e9).unwrap().unwrap().is_exact);
    }
}

#[test]
fn knapsacks_and_assignments_overlap() {
    let mut knapsack = Planted::new(30, 0);
    knapsack.costs(30, -90..-1);
    for penalty in [3.0, 10.0, 10.0] {
        let sizes = knapsack.sizes(0..30, 1..100);
        knapsack.sum(&sizes, &bounded_binary(500), 500.0, penalty);
    }
    knapsack.count(0..30, 9.0, 200.0);
    knapsack.assert_recovered("1 cardinality constraint, 3 inequalities with 27 slack bits");

    for slack in [bounded_binary(50), Vec::new()] {
        let mut jobs = Planted::new(60, 1);
        jobs.costs(60, 10..50);
        jobs.rows(15, 4, 1.0, 100.0);
        for agent in 0..4 {
            let sizes = jobs.sizes((agent..60).step_by(4), 5..25);
            jobs.sum(&sizes, &slack, 50.0, 100.0);
        }
        let sums =
            if slack.is_empty() { "4 equalities" } else { "4 inequalities with 24 slack bits" };
        jobs.assert_recovered(&format!("15 one-hot groups, {sums}"));
    }
}

#[test]
fn an_equality_of_both_signs_is_found_without_slack() {
    for density in [0.0, 0.3, 1.0] {
        let mut problem = Planted::new(60, 0);
        problem.costs(60, -50..50);
        problem.pair_costs(60, density, -50..50);
        let mut sizes = problem.sizes(0..45, 7..40);
        sizes[30..].iter_mut().for_each(|own| own.1 = -own.1);
        problem.sum(&sizes, &[], 123.0, 1000.0);
        problem.assert_recovered("1 equality");
    }
}

#[test]
fn a_cost_on_the_slack_moves_to_the_objective() {
    let mut portfolio = Planted::new(8, 0);
    portfolio.pair_costs(8, 1.0, -20..20);
    portfolio.costs(8, -20..20);
    let signed = (0..8).map(|unit| (unit, [1.0, 1.0, -1.0][unit % 3])).collect_vec();
    let cash = portfolio.sum(&signed, &[1.0, 2.0, 4.0], 3.0, 1e4);
    portfolio.objective.extend(cash.zip([-7.0, -14.0, -28.0]).map(|(bit, cost)| (vec![bit], cost)));
    portfolio.sum(&(0..8).map(|unit| (unit, 1.0)).collect_vec(), &[1.0, 2.0, 4.0], 4.0, 1e4);
    let machine = portfolio.machine(1.0, false).0;
    let recovery = Recovery::of(&machine, 1e9).unwrap().unwrap();
    assert_eq!(recovery.found, ["2 inequalities with 6 slack bits"]);
    assert!(!recovery.is_exact);
    let core = &recovery.core;
    for state in completions(&[UNKNOWN; 8]).rows() {
        let gap = (machine.energy(&recovery.lift(state)) - core.energy(state)).abs();
        assert!(gap <= 7e-4 * real(core.soft_cost(state)));
    }
    assert_eq!(lowest(core), lowest(&machine));
}

#[test]
fn problems_without_constraints_are_left_alone() {
    for (seed, (units, density)) in
        (0..).zip([(25, 1.0), (30, 0.3), (100, 0.1), (80, 0.5), (60, 1.0)])
    {
        for weights in [-100..101, -1..2, 1..100] {
            let mut random = Planted::new(units, seed);
            random.costs(units, -100..101);
            random.pair_costs(units, density, weights.clone());
            random.assert_plain();

            let mut cut = Planted::new(units, seed);
            for [a, b] in cut.edges(units, density) {
                let own = cut.draw(weights.clone());
                cut.objective.extend([(vec![a], -own), (vec![b], -own), (vec![a, b], 2.0 * own)]);
            }
            cut.assert_plain();
        }
        let mut independent = Planted::new(units, seed);
        independent.costs(units, -1..0);
        independent.pair_costs(units, density / 2.0, 2..3);
        independent.assert_plain();
    }
    for rows in 1..5 {
        let mut split = Planted::new(30, rows);
        for _ in 0..rows {
            let sizes = split.sizes(0..30, 5..100);
            split.sum(&sizes, &[], 700.0, 1.0);
        }
        split.assert_plain();
    }
}

#[test]
fn too_little_work_finds_nothing() {
    let mut problem = Planted::new(100, 0);
    problem.rows(10, 10, 1.0, 1.0);
    let machine = problem.machine(1.0, false).0;
    assert!(Recovery::of(&machine, 1e4).unwrap().is_none());
    assert_eq!(
        Recovery::of(&machine, 1e8).unwrap().unwrap().project(&[UNKNOWN; 100]),
        [UNKNOWN; 100]
    );
}

#[test]
fn the_start_times_of_a_job_shop_are_groups_under_conflicts_of_any_weight() {
    let cases = [(1.0, false), (2.0, false), (1.0, true), (2.0, true), (5.0, false)];
    for (seed, (weight, by_moment)) in (0..).zip(cases) {
        let mut shop = Planted::new(0, seed);
        // Each unit's job, step, machine, start and end.
        let mut starts = Vec::new();
        for job in 0..5 {
            let mut machines = [0, 1, 2, 3];
            machines.shuffle(&mut shop.random);
            let (lengths, mut head) = (machines.map(|_| shop.draw(1..9) as i32), 0);
            for (step, (machine, length)) in (0..).zip(machines.into_iter().zip(lengths)) {
                let times = head..=head + 36 - lengths.iter().sum::<i32>();
                starts.extend(times.map(|time| [job, step, machine, time, time + length]));
                let first = std::mem::replace(&mut shop.units, starts.len());
                shop.count(first..starts.len(), 1.0, 1.0);
                head += length;
            }
        }
        for [(at, a), (other, b)] in starts.iter().enumerate().array_combinations() {
            let overlap = i32::from(a[2] == b[2]) * (a[4].min(b[4]) - a[3].max(b[3])).max(0);
            let clashes = if by_moment { overlap } else { i32::from(a[0] != b[0] && overlap > 0) };
            let count = clashes + i32::from(a[0] == b[0] && a[1] + 1 == b[1] && a[4] > b[3]);
            shop.objective
                .extend((count > 0).then(|| (vec![at, other], weight * f64::from(count))));
        }
        shop.assert_recovered("20 one-hot groups");
    }
}

#[test]
fn customers_are_groups_however_they_are_tied_to_open_facilities() {
    for has_slack in [false, true] {
        let mut problem = Planted::new(20 * 6 + 6, 0);
        problem.costs(126, 1..40);
        problem.rows(20, 6, 1.0, 100.0);
        for (unit, facility) in (0..120).zip((120..126).cycle()) {
            match has_slack {
                true => _ = problem.sum(&[(unit, 1.0), (facility, -1.0)], &[1.0], 0.0, 100.0),
                false => {
                    problem.objective.extend([(vec![unit], 100.0), (vec![unit, facility], -100.0)])
                }
            }
        }
        let ties = if has_slack { ", 120 inequalities with 120 slack bits" } else { "" };
        problem.assert_recovered(&format!("20 one-hot groups{ties}"));
    }
}

#[test]
fn odd_machines_keep_their_energies() {
    // Tiny and unsorted machines, and penalties at the ends of the range of numbers.
    for (units, scale) in (0..9).cartesian_product([1e-40, 1e-9, 1.0 / 3.0, 1e15, 1e40]) {
        let mut problem = Planted::new(units, units as u64);
        problem.costs(units, -3..3);
        problem.count(0..units / 2, 1.0, 10.0);
        let sizes = problem.sizes(0..units, -3..5);
        problem.sum(&sizes, &[1.0, 2.0], 2.0, 10.0);
        let sorted = problem.machine(scale, false).0;
        let mut edges = Vec::new();
        sorted.graph().for_each_term(|term, ends| {
            edges
                .extend(<[u32; 2]>::try_from(ends).map(|ends| (ends, 0.5 * sorted.weights()[term])))
        });
        let (edges, halves): (Vec<_>, Vec<_>) = edges.iter().rev().chain(&edges).copied().unzip();
        let graph = Graph::new(sorted.units().into(), vec![Block::Edges(edges)]).unwrap();
        let machine =
            Machine::new(graph, [sorted.biases(), &halves].concat(), sorted.offset()).unwrap();
        let recovery = Recovery::of(&machine, 1e9).unwrap();
        assert!(recovery.is_some() || units < 4 || !(1e-9..=1e15).contains(&scale));
        let Some(recovery) = recovery else { continue };
        for state in completions(&vec![UNKNOWN; recovery.kept.len()]).rows() {
            let gap = machine.energy(&recovery.lift(state)) - recovery.core.energy(state);
            assert!(gap.abs() < 1e-9 * scale, "{units} units at {scale}");
        }
    }
}

#[test]
fn the_costs_along_a_network_are_not_taken_for_supplies() {
    // Each node of a long strip has arcs to the next three.
    let arcs = (0..60).array_combinations().filter(|[a, b]| b - a <= 3).collect_vec();
    let mut problem = Planted::new(arcs.len(), 0);
    problem.costs(arcs.len(), 10..40);
    for node in 0..60 {
        let sign = |[a, b]: [i32; 2]| f64::from(i32::from(a == node) - i32::from(b == node));
        let members = arcs.iter().copied().map(sign).enumerate().filter(|own| own.1 != 0.0);
        problem.sum(&members.collect_vec(), &[], sign([0, 59]), 100.0);
    }
    let recovery = Recovery::of(&problem.machine(1.0, false).0, 1e9).unwrap().unwrap();
    assert_eq!(recovery.found, ["2 one-hot groups", "58 equalities"]);
    let has_no_supply = |own: &&Factor| own.bounds() == [Some(0.into()); 2];
    assert_eq!(recovery.core.factors().iter().filter(has_no_supply).count(), 58);
}
