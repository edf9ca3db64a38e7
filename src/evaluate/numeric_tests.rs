//! Machines with numeric units against quadrature and closed forms.

use super::*;
use crate::exact::Integral;
use crate::machine::{Builder, Potential, Spelling, Unit};
use crate::sample::{self, Method as Way};
use crate::statistics::{mean, variance};
use crate::testing::assert_close;
use crate::testing::numeric::{MIXES, features as term_features, numeric_machine, quadrature};
use crate::{Silent, States};
use std::f64::consts::TAU;

const FREE: f64 = f64::NAN;

fn machines() -> impl Iterator<Item = (&'static str, Machine)> {
    let more = ["rrr", "rbr", "b3/ll", "rn/l", "r/ll"];
    MIXES.into_iter().chain(more).map(|kinds| (kinds, numeric_machine(kinds, 0.45, 3)))
}

fn draws(machine: &Machine, settings: sample::Settings) -> sample::Samples {
    sample::sample(machine, &settings, &Silent).unwrap()
}

fn visible_table(machine: &Machine, states: &States) -> Table {
    let visible = machine.graph().visible();
    let columns = visible.iter().map(|&unit| machine.units()[unit].clone()).collect();
    Table::new(columns, states.columns(&visible), crate::table::Cells::States).unwrap()
}

/// The largest distance of a feature's mean from the true one, in standard errors.
fn misfit(machine: &Machine, states: &States, wanted: &[f64]) -> f64 {
    let rows =
        (0..states.len()).map(|row| term_features(machine, &states.numbers(row))).collect_vec();
    let of_feature = |(feature, wanted): (usize, &f64)| {
        let values = rows.iter().map(|row| row[feature]).collect_vec();
        (mean(&values) - wanted).abs() / ((variance(&values) + 1e-4) / rows.len() as f64).sqrt()
    };
    wanted.iter().enumerate().map(of_feature).fold(0.0, f64::max)
}

#[test]
fn integrals_agree_with_quadrature_under_any_clamps() {
    for (kinds, machine) in machines() {
        let state =
            draws(&machine, sample::Settings { count: 1, ..Default::default() }).states.numbers(0);
        for held in [0, 1, 2, 5, 6, 15] {
            let cell = |(unit, &own): (usize, &f64)| if held >> unit & 1 == 1 { own } else { FREE };
            let row = state.iter().enumerate().map(cell).collect_vec();
            let Some(integral) = Integral::new(&machine, &row, 1e6) else {
                assert_eq!(kinds, "r/ll");
                continue;
            };
            let found = integral.moments(&machine, &row, &Silent).unwrap();
            let squares = machine.graph().real_visible().map(|unit| -0.5 * found.squares[unit]);
            let means = found.terms.iter().copied().chain(squares).collect_vec();
            let (log_z, wanted) = quadrature(&machine, &row);
            assert_close(&[found.log_z], &[log_z], 1e-4, kinds);
            assert_close(&means, &wanted, 1e-3, kinds);
        }
    }
}

#[test]
fn every_way_to_draw_is_right_and_a_tenth_off_is_not() {
    for (kinds, machine) in machines() {
        let wanted = quadrature(&machine, &vec![FREE; machine.units().len()]).1;
        for method in [None, Some(Way::Sweeps), Some(Way::Tempering)] {
            let settings = sample::Settings { count: 12_000, method, ..Default::default() };
            let samples = draws(&machine, settings.clone());
            let own = misfit(&machine, &samples.states, &wanted);
            assert!(samples.converged && own < 4.5, "{kinds} by {method:?}: {own}");
            if ["rr/bb", "rrr", "r/ll"].contains(&kinds) {
                let temperature = Temperature::new(1.1).ok();
                let warm =
                    draws(&machine, sample::Settings { count: 24_000, temperature, ..settings });
                assert!(misfit(&machine, &warm.states, &wanted) > 4.5, "{kinds} by {method:?}");
            }
        }
    }
}

#[test]
fn held_numbers_condition_the_draws() {
    for (kinds, method) in
        itertools::iproduct!(["r3nb", "rb/l/n", "rr/ll"], [None, Some(Way::Sweeps)])
    {
        let machine = numeric_machine(kinds, 0.4, 5);
        let number = machine.potential(0).centre + 1.25;
        let numbers = vec![(0, number)];
        let samples = draws(
            &machine,
            sample::Settings { count: 8000, numbers, method, ..Default::default() },
        );
        let wanted = quadrature(&machine, &[number, FREE, FREE, FREE]).1;
        assert!(misfit(&machine, &samples.states, &wanted) < 4.5, "{kinds} by {method:?}");
        assert_eq!(samples.states.number(7, 0), number);
    }
    let machine = numeric_machine("nlb", 0.4, 5);
    for held in [(0, 2.5), (0, 4.0), (0, -1.0), (1, -100.0), (1, FREE), (2, 1.0)] {
        let settings = sample::Settings { numbers: vec![held], ..Default::default() };
        assert!(sample::sample(&machine, &settings, &Silent).is_err(), "{held:?}");
    }
}

#[test]
fn ais_and_rows_with_gaps_agree_with_quadrature() {
    for (kinds, machine) in machines() {
        let mut states =
            draws(&machine, sample::Settings { count: 3, ..Default::default() }).states;
        machine
            .graph()
            .hidden()
            .into_iter()
            .cartesian_product(0..3)
            .chain([(0, 1)])
            .for_each(|(unit, row)| states.set_number(row, unit, FREE));
        let settings = Settings { method: Some(Method::Ais), effort: 0.002, ..Default::default() };
        let table = visible_table(&machine, &states);
        let found = score(&machine, Some(&table), &settings, &Silent).unwrap();
        let log_z = quadrature(&machine, &vec![FREE; states.width()]).0;
        let error = found.log_z_error();
        assert!(
            error < 0.03 && (found.log_z - log_z).abs() < 4.0 * error + 1e-4,
            "{kinds}: {found:?} {log_z}"
        );
        let wanted = (0..3).map(|row| quadrature(&machine, &states.numbers(row)).0 - found.log_z);
        let rows = found.likelihood.unwrap();
        assert_close(
            &rows.rows,
            &wanted.collect_vec(),
            if kinds == "r/ll" { 0.05 } else { 1e-4 },
            kinds,
        );
    }
}

#[test]
fn replicas_of_many_rows_find_their_means_and_sums() {
    for kinds in ["rr/ll", "rb/gn", "r3nb"] {
        let machine = numeric_machine(kinds, 0.4, 5);
        let row = [machine.potential(0).centre + 1.0, FREE, FREE, FREE];
        let (rows, (log_z, means)) = (machine.graph().states_of([row]), quadrature(&machine, &row));
        let mut replicas = equilibrium::clamped::RowReplicas::new(
            &machine,
            1,
            40_000,
            &Default::default(),
            &Silent,
        )
        .unwrap();
        assert_close(&replicas.log_sums(&rows).unwrap(), &[log_z], 0.05, kinds);
        let slots = machine.graph().slots_of(&machine.graph().numeric().collect_vec());
        let found = replicas.estimates(&rows, &slots, 2).unwrap().remove(0);
        let wanted = slots.iter().map(|&slot| means[slot] as f32).collect_vec();
        assert_close(&found.marginals, &wanted, 0.03, kinds);
        assert!(found.converged && found.draws.number(1, 0) == row[0], "{kinds}");
    }
}

/// A stationary autoregression, in which neighbours correlate 0.8. Its units are in a shuffled order.
fn autoregression(
    length: usize,
    centre: f64,
    deviation: f64,
) -> (Machine, impl Fn(usize) -> usize) {
    let (unit, precision) = (move |step: usize| step * 7 % length, deviation.powi(-2) / 0.36);
    let mut chain = Builder::new(Unit::numbered(length, &Spelling::real()));
    for step in 0..length {
        let own = if step == 0 || step + 1 == length { 1.0 } else { 1.64 };
        chain.set_potential(unit(step), Potential { centre, precision: own * precision });
        if step > 0 {
            chain.add(&[unit(step - 1) as u32, unit(step) as u32], 0.8 * precision);
        }
    }
    (chain.build().unwrap(), unit)
}

#[test]
fn a_long_chain_is_exact_at_any_mean_and_scale() {
    for (length, centre, deviation) in [(2000, 0.0, 1.0), (50, 1e9, 1.0), (50, 0.0, 1e-9)] {
        let (machine, unit) = autoregression(length, centre, deviation);
        let found = score(&machine, None, &Settings::default(), &Silent).unwrap();
        let count = length as f64;
        let log_z = count * (deviation * TAU.sqrt()).ln() + (count - 1.0) * 0.6f64.ln();
        assert_close(&[found.log_z], &[log_z], 1e-8, "log Z");

        let samples =
            draws(&machine, sample::Settings { count: 100_000 / length, ..Default::default() });
        let at = |row, step| (samples.states.number(row, unit(step)) - centre) / deviation;
        let products = (0..samples.states.len()).cartesian_product(2..length);
        let products = products.map(|(row, step)| at(row, step) * at(row, step - 2)).collect_vec();
        assert!(samples.method == Way::Exact && (mean(&products) - 0.64).abs() < 0.03);

        let mut row = vec![FREE; length];
        row[unit(10)] = centre + 2.0 * deviation;
        let table = Table::from_numbers(machine.units().into(), [&row]).unwrap();
        let filled = fill(&machine, &table, 0, Device::Cpu, &Silent).unwrap().likeliest();
        let found = [10, 11, 8].map(|step| (filled.number(0, unit(step)) - centre) / deviation);
        assert_close(&found, &[2.0, 1.6, 1.28], 1e-6, "means");
        let copies = impute(&machine, &table, 400, 0, Device::Cpu, &Silent).unwrap().tables;
        let next =
            copies.iter().map(|own| (own.number(0, unit(11)) - centre) / deviation).collect_vec();
        assert_close(&[mean(&next), variance(&next)], &[1.6, 0.36], 0.1, "imputations");
    }
}

#[test]
fn far_apart_gaussians_get_their_shares() {
    // One real unit, and 48 hidden ones that it pulls together: all on at +24, or all off at −24.
    let mut units = vec![Unit::visible("x", Spelling::real())];
    units.extend((0..48).map(|number| Unit::hidden(format!("h{number}"))));
    let mut mixture = Builder::new(units);
    (1..=48).for_each(|hidden| _ = mixture.add(&[0, hidden], 0.5).add(&[hidden], 1.0 / 96.0));
    let mixture = mixture.build().unwrap();
    let samples = draws(&mixture, sample::Settings { count: 4000, ..Default::default() });
    let above =
        (0..4000).filter(|&row| samples.states.number(row, 0) > 0.0).count() as f64 / 4000.0;
    assert!(samples.converged && (above - 1.0 / (1.0 + (-1f64).exp())).abs() < 0.03, "{above}");
    let found = score(&mixture, None, &Settings::default(), &Silent).unwrap();
    let log_z = 288.0 + (2.0 * 0.5f64.cosh() * TAU.sqrt()).ln();
    assert!((found.log_z - log_z).abs() < 0.05, "{found:?}");
    let method = Some(Way::Sweeps);
    assert!(
        !draws(&mixture, sample::Settings { method, effort: 1e-3, ..Default::default() }).converged
    );
}

#[test]
fn chains_jump_between_the_wells_of_rectified_units() {
    // Two rectified units hold 80 binary ones all on, or all off.
    let mut units = Unit::numbered(82, &Spelling::spins());
    units[80..]
        .iter_mut()
        .for_each(|own| (own.hidden, own.spelling) = (true, Spelling::rectified()));
    let mut magnet = Builder::new(units);
    for unit in 0..80 {
        magnet.add(&[unit, 80], 0.2).add(&[unit, 81], -0.2).add(&[unit], 0.5 / 80.0);
    }
    let magnet = magnet.build().unwrap();
    let of_count = |on: i32| {
        let ways = [80, on, 80 - on].map(|count| libm::lgamma(f64::from(count + 1)));
        let sum = f64::from(2 * on - 80);
        let hidden = [0.2, -0.2].map(|weight| magnet.conditional(80).cumulants(weight * sum)[0]);
        ways[0] - ways[1] - ways[2] + hidden[0] + hidden[1] + 0.5 * sum / 80.0
    };
    let (log_z, chances) = crate::testing::normalised(&(0..=80).map(of_count).collect_vec());

    let samples = draws(&magnet, sample::Settings { count: 4000, ..Default::default() });
    let is_on = |row: &usize| samples.states.numbers(*row)[..80].iter().sum::<f64>() > 40.0;
    let share = (0..4000).filter(is_on).count() as f64 / 4000.0;
    assert!(samples.converged && !samples.moves.is_empty());
    assert_close(&[share], &[chances[41..].iter().sum()], 0.03, "share");
    let is_held = |row: &usize| samples.states.number(*row, 80) > 5.0;
    assert!((0..4000).all(|row| is_on(&row) == is_held(&row)));
    let found = score(&magnet, None, &Settings::default(), &Silent).unwrap();
    assert_close(&[found.log_z], &[log_z], 0.05, "log Z");
}

#[test]
fn checks_pass_the_true_machine_and_fail_a_warmer_one() {
    for kinds in ["rrr", "r3b", "rr/bb"] {
        let machine = numeric_machine(kinds, 0.4, 2);
        let mut states =
            draws(&machine, sample::Settings { count: 4000, seed: 9, ..Default::default() }).states;
        (0..200).for_each(|row| states.set_number(row * 20, row % 2, FREE));
        let table = visible_table(&machine, &states);
        let checked =
            |machine: &Machine| check(machine, &table, &Default::default(), &Silent).unwrap();
        let (own, warm) = (checked(&machine), checked(&machine.scaled(1.0 / 1.2).unwrap()));
        let all = [&own.means, &own.covariances, &own.triplets];
        assert!(all.iter().all(|own| own.as_ref().unwrap().verdict.passes), "{kinds}: {own:?}");
        assert!(!warm.covariances.unwrap().verdict.passes, "{kinds}");
        assert!((own.entropy.value + own.log_likelihood.value).abs() < 0.15, "{kinds}");
        assert!(own.log_likelihood.value > own.independent_log_likelihood - 0.01, "{kinds}");
    }
}

#[test]
fn jobs_for_discrete_units_name_the_numeric_one() {
    let machine = numeric_machine("bn", 0.4, 2);
    let errors = [
        crate::anneal::anneal(&machine, &Default::default(), &Silent).err(),
        crate::dynamics::trace(&machine, &Default::default(), &Silent).err(),
        wells(&machine, 0, Device::Cpu, &Silent).err(),
        score(&machine, None, &Settings { device: Device::Gpu, ..Default::default() }, &Silent)
            .err(),
    ];
    for error in errors {
        assert!(error.unwrap().to_string().contains("\"u1\" is binomial:3"));
    }
}
