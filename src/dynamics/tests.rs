//! The activity rule against closed forms and enumeration.

use super::*;
use crate::machine::Builder;
use crate::testing::*;
use crate::{Silent, UNKNOWN};
use rand::RngExt;

fn at(temperature: f64) -> Temperature {
    Temperature::new(temperature).unwrap()
}

fn pair() -> Machine {
    let mut pair = Builder::new(spins(2));
    pair.add(&[0, 1], 1.0);
    pair.build().unwrap()
}

#[test]
fn one_random_update_follows_the_rule_in_each_chain_by_itself() {
    let settings = Settings { start: vec![(0, 1), (1, 0)], ..Settings::default() };
    let mut chains = settings.start_chains(&pair(), 64 * 500, 1).unwrap();
    settings.step(&mut *chains, at(2.0), || false);
    let (states, follows) = (chains.states(0..64 * 500).unwrap(), 1.0 / (1.0 + (-1f64).exp()));
    assert!(
        misfit(&states, &[UNKNOWN; 2], &[follows / 2.0, 1.0 - follows, 0.0, follows / 2.0]) < 4.0
    );
    let first_batch = chains.states(0..64).unwrap();
    assert!([[0, 0], [1, 1]].iter().all(|state| first_batch.rows().any(|row| row == state)));
}

#[test]
fn random_updates_match_enumeration_and_no_nearby_temperature() {
    let machine = tangle(spins(6), 1, |random| random.random_range(-1.0..1.0));
    let settings = Settings { updates: 150, clamps: vec![(2, 1)], ..Settings::default() };
    let mut chains = settings.start_chains(&machine, 40_000, 1).unwrap();
    settings.step(&mut *chains, at(1.5), || false);
    let row = machine.row_with(&settings.clamps).unwrap();
    let states = chains.states(0..40_000).unwrap();
    let misfit_at = |t: f64| misfit(&states, &row, &boltzmann(&machine, &row, 1.0 / t).1);
    assert!(misfit_at(1.5) < 4.0 && misfit_at(1.65) > 4.0);
}

#[test]
fn restarts_and_a_long_run_agree_with_the_visible_marginal_within_their_errors() {
    let machine = stack(&[3, 2], 0.8, 1);
    let settings = Settings { temperature: Some(at(0.9)), ..Settings::default() };
    let found = equilibrium(&machine, &settings, 3000, false, &Silent).unwrap();
    let log_z = |row: &[u8]| boltzmann(&machine, &[row, &[UNKNOWN; 2]].concat(), 1.0 / 0.9).0;
    let exact: Vec<f64> =
        found.states.rows().map(|row| (log_z(row) - log_z(&[UNKNOWN; 3])).exp()).collect();
    assert_close(&found.exact, &exact, 1e-12, "exact");
    for Histogram { shares, errors, distance } in [found.restarts, found.long_run] {
        assert!(
            (0..8).all(|state| (shares[state] - exact[state]).abs() < 4.0 * errors[state])
                && distance < 0.04
        );
    }
}

#[test]
fn runs_that_are_too_short_show_their_distance() {
    let settings = Settings { steps: 1, start: vec![(0, 1), (1, 1)], ..Settings::default() };
    let distance =
        equilibrium(&pair(), &settings, 10_000, false, &Silent).unwrap().restarts.distance;
    assert_close(&[distance], &[0.4404], 0.02, "distance");
}

#[test]
fn cooling_follows_its_formula() {
    let schedules = [
        ("geometric:0.5", [4.0, 2.0, 1.0]),
        ("log", [2.0, 3.0, 4.0].map(|t: f64| 4.0 / t.ln())),
        ("3, 0", [3.0, 0.0, 0.0]),
        ("constant", [4.0; 3]),
    ];
    for (text, expected) in schedules {
        let (temperature, cooling) = (Some(at(4.0)), text.parse().unwrap());
        let settings = Settings { steps: 3, temperature, cooling, ..Settings::default() };
        let temperatures = trace(&pair(), &settings, &Silent).unwrap().temperatures;
        assert_close(&temperatures, &expected, 1e-12, text);
    }
    assert!(
        ["geometric:2", "linear", "1,-1", ""].iter().all(|text| text.parse::<Schedule>().is_err())
    );
}

#[test]
fn cooling_starts_from_the_machines_own_temperature_unless_given_another() {
    let mut machine = pair();
    machine.origin.temperature = at(49.0);
    for (temperature, expected) in [(None, [49.0, 24.5]), (Some(at(1.0)), [1.0, 0.5])] {
        let cooling = Schedule::Exponential(0.5);
        let settings = Settings { steps: 2, temperature, cooling, ..Settings::default() };
        assert_eq!(trace(&machine, &settings, &Silent).unwrap().temperatures, expected);
    }
}

#[test]
fn at_zero_temperature_single_updates_never_raise_the_energy() {
    let machine = tangle(spins(30), 2, |random| random.random_range(-1.0..1.0));
    let settings = Settings { steps: 500, temperature: Some(at(0.0)), ..Settings::default() };
    let energies = trace(&machine, &settings, &Silent).unwrap().energies;
    assert!(energies.is_sorted_by(|a, b| a >= b) && energies[500] < energies[0] - 20.0);
}
