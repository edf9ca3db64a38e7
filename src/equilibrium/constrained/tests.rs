use crate::chains::{self, Setup};
use crate::evaluate::{self, Score};
use crate::machine::{Builder, Cost, Decimal, Factor, Integer, Literal, Spelling, Unit};
use crate::sample::{self, Method, Samples};
use crate::testing::*;
use crate::{Device, Machine, Result, Silent, States, Table, Temperature, UNKNOWN, exact, seed};
use itertools::{Itertools, iproduct};
use rand::RngExt;

fn bits(count: usize) -> Builder {
    Builder::new(Unit::numbered(count, &Spelling::bits()))
}

fn bounded(members: impl IntoIterator<Item = (usize, i64)>, bounds: [i64; 2]) -> Factor {
    let members = members.into_iter().map(|(slot, own)| (slot as u32, Decimal::from(own)));
    Factor::new(members, Some(bounds[0].into()), Some(bounds[1].into()), Cost::Hard).unwrap()
}

/// Items with these sizes and values, and bounds on their total size; and log Z, by dynamic programming.
fn knapsack(items: &[(i64, f64)], bounds: [i64; 2]) -> (Machine, f64) {
    let (mut builder, mut sums) = (bits(items.len()), vec![0.0; bounds[1] as usize + 1]);
    sums[0] = 1.0;
    for (unit, &(size, value)) in (0..).zip(items) {
        builder.add_bits(&[unit], value);
        for total in (size as usize..sums.len()).rev() {
            sums[total] += sums[total - size as usize] * value.exp();
        }
    }
    builder.add_factor(bounded(items.iter().map(|item| item.0).enumerate(), bounds).named("size"));
    (builder.build().unwrap(), sums[bounds[0] as usize..].iter().sum::<f64>().ln())
}

fn items(count: usize, largest: i64) -> Vec<(i64, f64)> {
    let mut random = seed::stream(1, 0);
    (0..count).map(|_| (random.random_range(1..=largest), random.random_range(0.0..2.0))).collect()
}

/// An assignment, of binary or categorical units; and the log of its permanent, by subsets.
fn assignment(size: usize, categorical: bool) -> (Machine, f64) {
    let mut random = seed::stream(2, 0);
    let gains = (0..size * size).map(|_| random.random_range(-1.0..1.0)).collect_vec();
    let mut builder =
        if categorical { Builder::new(mixed(&vec![size; size])) } else { bits(size * size) };
    (0..).zip(&gains).for_each(|(slot, &gain)| _ = builder.add_bits(&[slot], gain));
    for line in 0..size {
        builder.add_factor(bounded((0..size).map(|at| (at * size + line, 1)), [1, 1]));
        if !categorical {
            builder.add_factor(bounded((0..size).map(|at| (line * size + at, 1)), [1, 1]));
        }
    }
    let mut sums = vec![1.0; 1 << size];
    for set in 1..sums.len() {
        let (row, columns) =
            (set.count_ones() as usize - 1, (0..size).filter(|at| set >> at & 1 == 1));
        sums[set] = columns.map(|at| sums[set ^ 1 << at] * f64::exp(gains[row * size + at])).sum();
    }
    (builder.build().unwrap(), sums[sums.len() - 1].ln())
}

/// Integers from 0 to `most` with a given total; and the log of their number.
fn compositions(count: usize, most: usize, total: usize) -> (Machine, f64) {
    let integer = |name: usize, first| Integer {
        name: name.to_string(),
        lower: 0,
        upper: most as i64,
        first,
    };
    let digits = integer(0, 0).digits().len();
    let integers = (0..count).map(|at| integer(at, (at * digits) as u32)).collect_vec();
    let mut builder = Builder::new(integers.iter().flat_map(Integer::units).collect());
    integers.into_iter().for_each(|integer| _ = builder.add_integer(integer));
    builder.add_factor(bounded(
        (0..count * digits).map(|at| (at, 1 << (at % digits))),
        [total as i64; 2],
    ));
    let mut ways = (0..=total).map(|sum| f64::from(sum == 0)).collect_vec();
    for _ in 0..count {
        ways = (0..=total).map(|sum| ways[sum.saturating_sub(most)..=sum].iter().sum()).collect();
    }
    (builder.build().unwrap(), ways[total].ln())
}

/// No two neighbours of a path are both off, which a Fibonacci number of states keep.
fn path_formula(count: usize) -> (Machine, f64) {
    let mut builder = bits(count);
    for unit in 1..count as u32 {
        let literals = [unit - 1, unit].map(|unit| Literal { unit, state: 1 });
        builder.add_factor(Factor::clause(&literals, Cost::Hard).unwrap());
    }
    let ways = (0..count).fold((1.0, 1.0), |(a, b): (f64, f64), _| (b, a + b)).1;
    (builder.build().unwrap(), ways.ln())
}

fn small_machines() -> Vec<Machine> {
    let real = |random: &mut seed::Random| random.random_range(-0.8..0.8);
    let formula = path_formula(7).0.factors().to_vec();
    vec![
        with_random_factors(tangle(spins(9), 1, real), 4, true, 1),
        with_random_factors(tangle(mixed(&[3, 1, 4, 1, 3]), 2, real), 4, true, 2),
        with_random_factors(tangle(spins(7), 3, real), 4, false, 3),
        tangle(spins(7), 4, real).with_factors(formula).unwrap(),
        tangle(spins(9), 5, real).with_factors(assignment(3, false).0.factors().into()).unwrap(),
        assignment(4, true).0,
        tangle(spins(9), 6, real)
            .with_factors(compositions(3, 5, 8).0.factors().into())
            .and_then(|own| own.with_integers(compositions(3, 5, 8).0.integers().into()))
            .unwrap(),
    ]
}

fn draw(machine: &Machine, settings: sample::Settings) -> Samples {
    let samples = sample::sample(machine, &settings, &Silent).unwrap();
    assert!(samples.converged && samples.states.len() == settings.count);
    assert!(samples.states.rows().all(|state| machine.energy(state).is_finite()));
    samples
}

fn score(machine: &Machine, method: Option<evaluate::Method>) -> Result<Score> {
    evaluate::score(
        machine,
        None,
        &evaluate::Settings { method, effort: 0.01, ..Default::default() },
        &Silent,
    )
}

fn table(machine: &Machine, rows: &[Vec<u8>]) -> Table {
    let rows = States::from_rows(machine.units().len(), rows);
    Table::new(machine.units().into(), rows, crate::table::Cells::States).unwrap()
}

#[test]
fn draws_match_enumeration_and_no_nearby_temperature() {
    let methods = [None, Some(Method::Sweeps), Some(Method::Tempering)];
    for (case, machine) in small_machines().iter().enumerate() {
        for (method, is_clamped) in
            methods.into_iter().zip([case % 2 == 0, false, true]).take(if case < 2 { 3 } else { 2 })
        {
            let mut row = exact::all_free(machine.graph());
            row[1] = if is_clamped {
                draw(machine, Default::default()).states.row(0)[1]
            } else {
                UNKNOWN
            };
            let clamps = Vec::from_iter(is_clamped.then_some((1, row[1])));
            let temperature = Temperature::new(1.25).ok();
            let settings = sample::Settings {
                count: 16_000,
                clamps,
                method,
                temperature,
                ..Default::default()
            };
            let samples = draw(machine, settings);
            assert_eq!(samples.method, method.unwrap_or(Method::Exact));
            let [own, colder] = [0.8, 1.2].map(|beta| {
                misfit_in(machine.units(), &samples.states, &row, &boltzmann(machine, &row, beta).1)
            });
            assert!(own < 5.0 && colder > 5.0, "{own} and {colder} in case {case} by {method:?}");
        }
    }
}

#[test]
fn at_zero_temperature_feasible_ground_states_are_equally_likely() {
    // Any two of the four dear items, though each other item would add to the value.
    let (machine, _) = knapsack(&[3.5, 3.5, 1.0, 3.5, 3.0, 3.5].map(|value| (2, value)), [0, 5]);
    let once = Factor::one_hot(0..6, Cost::Once(1.into())).unwrap();
    for machine in [machine, bits(6).build().unwrap().with_factors(vec![once]).unwrap()] {
        for method in [None, Some(Method::Sweeps)] {
            let temperature = Temperature::new(0.0).ok();
            let settings =
                sample::Settings { count: 3000, temperature, method, ..Default::default() };
            let states = draw(&machine, settings).states;
            let row = exact::all_free(machine.graph());
            assert_eq!(states.rows().unique().count(), 6);
            assert!(misfit(&states, &row, &boltzmann(&machine, &row, 1e3).1) < 5.0, "{method:?}");
        }
    }
}

#[test]
fn exact_sums_match_counts_that_are_known() {
    let enumerated = small_machines().into_iter().map(|machine| {
        let log_z = boltzmann(&machine, &exact::all_free(machine.graph()), 1.0).0;
        (machine, log_z)
    });
    let choose = (0..40).map(|taken| (f64::from(300 - taken) / f64::from(taken + 1)).ln()).sum();
    let known = [
        (knapsack(&[(1, 0.0); 300], [40, 40]).0, choose),
        knapsack(&items(60, 30), [0, 300]),
        assignment(10, false),
        assignment(9, true),
        compositions(12, 20, 100),
        path_formula(500),
    ];
    for (case, (machine, log_z)) in enumerated.chain(known).enumerate() {
        let found = score(&machine, None).unwrap();
        assert!(
            found.ais.is_none() && (found.log_z - log_z).abs() < 1e-8,
            "{case}: {found:?} for {log_z}"
        );
    }
}

#[test]
fn estimates_of_log_z_cover_counts_that_are_known() {
    let known = [knapsack(&items(20, 4), [20, 20]), assignment(6, false), path_formula(60)];
    for (case, (machine, log_z)) in known.iter().enumerate() {
        let found = score(machine, Some(evaluate::Method::Ais)).unwrap();
        let error = found.log_z_error();
        assert!(
            error < 0.1 && (found.log_z - log_z).abs() < 4.0 * error,
            "{case}: {found:?} for {log_z}"
        );
    }
}

#[test]
fn rows_are_scored_filled_and_scanned_as_enumeration_has_them() {
    for machine in small_machines() {
        let mut rows = draw(&machine, sample::Settings { count: 3, ..Default::default() })
            .states
            .rows()
            .map(Vec::from)
            .collect_vec();
        rows[1][1..].fill(UNKNOWN);
        rows[2][..4].fill(UNKNOWN);
        let (data, graph) = (table(&machine, &rows), machine.graph());
        let score = evaluate::score(&machine, Some(&data), &Default::default(), &Silent).unwrap();
        let filled = evaluate::fill(&machine, &data, 0, Device::Cpu, &Silent).unwrap();
        let copies =
            evaluate::impute(&machine, &data, 2000, 0, Device::Cpu, &Silent).unwrap().tables;
        for (number, row) in rows.iter().enumerate() {
            let (states, (log_sum, chances)) =
                (completions_in(machine.units(), row), boltzmann(&machine, row, 1.0));
            let log_chance = score.likelihood.as_ref().unwrap().rows[number];
            assert_close(&[log_chance + score.log_z], &[log_sum], 1e-9, "a row's sum");
            let chance = |slot: usize| {
                let on = states
                    .rows()
                    .zip(&chances)
                    .filter(|(state, _)| graph.is_on(slot as u32, state));
                on.map(|(_, chance)| chance).sum::<f64>() as f32
            };
            let own = filled.values.chunks(graph.slot_count()).nth(number).unwrap();
            assert_close(own, &(0..own.len()).map(chance).collect_vec(), 1e-5, "marginals");
            if machine.has_hard_factors() {
                let lowest =
                    states.rows().map(|state| machine.energy(state)).fold(f64::MAX, f64::min);
                assert_close(
                    &[machine.energy(filled.likeliest().row(number))],
                    &[lowest],
                    1e-5,
                    "likeliest",
                );
            }
            let draws = States::from_rows(row.len(), copies.iter().map(|copy| copy.row(number)));
            assert!(misfit_in(machine.units(), &draws, row, &chances) < 5.0);
            for mutation in evaluate::scan(&machine, row, &Silent).unwrap() {
                let mut mutant = row.clone();
                mutant[mutation.unit] = mutation.to;
                let ratio = (boltzmann(&machine, &mutant, 1.0).0 - log_sum).exp();
                assert_close(&[mutation.change.exp()], &[ratio], 1e-7, "a mutant");
            }
        }
    }
}

#[test]
fn a_row_too_large_to_sum_is_filled_by_chains() {
    // At most two items, in sizes too large for exact running sums.
    let size = 10i64.pow(18);
    let machine = bits(32).build().unwrap();
    let machine =
        machine.with_factors(vec![bounded((0..32).map(|at| (at, size)), [0, 2 * size])]).unwrap();
    let mut row = vec![UNKNOWN; 32];
    row[0] = 1;
    let filled =
        evaluate::fill(&machine, &table(&machine, &[row]), 0, Device::Cpu, &Silent).unwrap();
    assert!(
        !filled.exact
            && filled.unconverged == 0
            && machine.energy(filled.likeliest().row(0)) == 0.0
    );
    assert_close(&filled.values[1..], &[1.0 / 32.0; 31], 0.01, "marginals");
}

#[test]
fn what_is_infeasible_is_named() {
    let (machine, _) = knapsack(&[(2, 1.0), (2, 0.0), (4, 0.0), (1, 0.0)], [5, 5]);
    let rows = [vec![1, 1, 0, 1], vec![1, UNKNOWN, 1, UNKNOWN], vec![UNKNOWN, UNKNOWN, UNKNOWN, 0]];
    let data = table(&machine, &rows);
    let found = evaluate::score(&machine, Some(&data), &Default::default(), &Silent)
        .unwrap()
        .likelihood
        .unwrap();
    let faults = found.infeasible.iter().map(|(row, fault)| format!("{row} {fault}")).collect_vec();
    assert_eq!(
        faults,
        ["1 breaks constraint \"size\"", "2 leaves no way to keep all the constraints"]
    );
    assert!(found.rows[0].is_finite() && found.mean == f64::NEG_INFINITY);
    let refusal = evaluate::fill(&machine, &data, 0, Device::Cpu, &Silent).unwrap_err().to_string();
    assert!(refusal.starts_with("row 2 of the data: it breaks constraint \"size\""), "{refusal}");

    // The rest of this row is too large to sum, and a soft clause stands before the constraint.
    let soft = Factor::clause(&[Literal { unit: 0, state: 1 }], Cost::Once(1.into())).unwrap();
    let large = bits(3000)
        .build()
        .unwrap()
        .with_factors(vec![soft, bounded((0..3000).map(|at| (at, 1)), [0, 1])])
        .unwrap();
    let settings = sample::Settings { clamps: vec![(0, 1), (1, 1)], ..Default::default() };
    let refusal = sample::sample(&large, &settings, &Silent).unwrap_err().to_string();
    assert!(refusal.contains("breaks constraint 2;"), "{refusal}");

    let odd = knapsack(&[(2, 0.0); 6], [5, 5]).0;
    let opposed =
        [0, 1].map(|state| Factor::clause(&[Literal { unit: 0, state }], Cost::Hard).unwrap());
    let opposed = bits(3).build().unwrap().with_factors(opposed.into()).unwrap();
    let cases = [(None, "no state is feasible"), (Some(Method::Sweeps), "found no feasible state")];
    for (machine, (method, words)) in iproduct!([&odd, &opposed], cases) {
        let settings = sample::Settings { method, effort: 0.001, ..Default::default() };
        let refusal = sample::sample(machine, &settings, &Silent).unwrap_err().to_string();
        assert!(refusal.contains(words), "{refusal}");
    }
    assert!(score(&odd, None).is_err() && exact::means(&opposed, &Silent).is_err());
}

#[test]
fn other_jobs_take_clauses_and_refuse_other_constraints_by_name() {
    for (machine, is_taken) in
        [(path_formula(4).0, true), (knapsack(&items(4, 1), [2, 2]).0, false)]
    {
        let data = table(&machine, &[vec![1, 0, 1, 0]]);
        let outcomes = [
            chains::start(&machine, 1, &Setup::default()).map(drop),
            exact::means(&machine, &Silent).map(drop),
            crate::dynamics::trace(&machine, &Default::default(), &Silent).map(drop),
            crate::hopfield::recall(&machine, &data, Default::default(), 0, &Silent).map(drop),
            evaluate::wells(&machine, 0, Device::Cpu, &Silent).map(drop),
            sample::reconstruct(&machine, &data, 0).map(drop),
        ];
        for outcome in outcomes {
            assert_eq!(
                outcome.map_err(|error| error.to_string().contains("\"size\"")),
                if is_taken { Ok(()) } else { Err(true) }
            );
        }
        assert!(score(&machine, Some(evaluate::Method::MeanField)).is_err());
        let from = crate::learn::Settings { from: Some(machine), ..Default::default() };
        assert!(crate::learn::fit(&data, &from, &Silent).is_err());
    }
    let means = exact::means(&path_formula(2).0, &Silent).unwrap();
    assert_close(&[means.log_z, means.slots[0]], &[3f64.ln(), 1.0 / 3.0], 1e-12, "means");
}
