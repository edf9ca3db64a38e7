//! Samples against enumeration and closed forms.

use super::*;
use crate::machine::{Builder, Graph};
use crate::statistics::mean;
use crate::testing::*;
use crate::{Silent, States, UNKNOWN, exact};
use rand::RngExt;

const METHODS: [Method; 3] = [Method::Exact, Method::Sweeps, Method::Tempering];

fn draw(machine: &Machine, settings: Settings) -> Samples {
    sample(machine, &settings, &Silent).unwrap()
}

/// Fully coupled units, whose two wells are all on and all off.
fn wells(units: u32, coupling: f64, bias: f64) -> Machine {
    let mut builder = Builder::new(spins(units as usize));
    for a in 0..units {
        builder.add(&[a], bias);
        (0..a).for_each(|b| _ = builder.add(&[a, b], coupling));
    }
    builder.build().unwrap()
}

fn share_on(states: &States) -> f64 {
    let mostly_on =
        |state: &&[u8]| 2 * state.iter().filter(|&&cell| cell == 1).count() > state.len();
    states.rows().filter(mostly_on).count() as f64 / states.len() as f64
}

#[test]
fn every_method_matches_enumeration_and_no_nearby_temperature() {
    let machine = tangle(spins(7), 1, |random| random.random_range(-1.0..1.0));
    for (method, (temperature, clamps)) in METHODS
        .into_iter()
        .flat_map(|method| [(0.8, vec![]), (2.0, vec![(2, 1), (5, 0)])].map(|run| (method, run)))
    {
        let row = machine.row_with(&clamps).unwrap();
        let settings = Settings {
            count: 100_000,
            temperature: Some(Temperature::new(temperature).unwrap()),
            clamps,
            method: Some(method),
            ..Settings::default()
        };
        let samples = draw(&machine, settings);
        let misfit_at = |factor: f64| {
            misfit(&samples.states, &row, &boltzmann(&machine, &row, factor / temperature).1)
        };
        assert!(samples.converged && samples.method == method);
        assert!(
            misfit_at(1.0) < 4.5 && misfit_at(1.06) > 4.5,
            "{method:?}: {} and {}",
            misfit_at(1.0),
            misfit_at(1.06)
        );
    }
}

#[test]
fn a_ring_of_four_has_its_mean_energy() {
    let mut ring = Builder::new(spins(4));
    (0..4).for_each(|unit| _ = ring.add(&[unit, (unit + 1) % 4], 1.0));
    let ring = ring.build().unwrap();
    for method in METHODS {
        let states =
            draw(&ring, Settings { count: 100_000, method: Some(method), ..Settings::default() })
                .states;
        let energies: Vec<f64> = states.rows().map(|state| ring.energy(state)).collect();
        assert_close(&[mean(&energies)], &[-3.6017], 0.02, "mean energy");
    }
}

#[test]
fn two_deep_wells_get_their_shares_by_default() {
    let samples = draw(&wells(60, 0.1, 0.01), Settings { count: 6000, ..Settings::default() });
    assert!(samples.converged && !samples.moves.is_empty());
    assert_close(&[share_on(&samples.states)], &[1.0 / (1.0 + (-1.2f64).exp())], 0.025, "share");
}

#[test]
fn stuck_chains_say_so() {
    let settings = Settings { method: Some(Method::Sweeps), effort: 0.002, ..Settings::default() };
    let samples = draw(&wells(60, 0.1, 0.01), settings);
    assert!(!samples.converged && samples.r_hat > 2.0 && samples.effective < 300.0);
}

#[test]
fn tempering_on_layers_matches_the_exact_means() {
    let machine = stack(&[150, 12], 0.3, 2);
    let states = draw(
        &machine,
        Settings { count: 10_000, method: Some(Method::Tempering), ..Settings::default() },
    )
    .states;
    let means: Vec<f64> = (0..162)
        .map(|unit| states.rows().map(|state| crate::states::spin(state[unit])).sum::<f64>() / 1e4)
        .collect();
    assert_close(&means, &exact::means(&machine, &Silent).unwrap().slots, 0.05, "means");
}

#[test]
fn at_zero_temperature_ground_states_are_equally_likely() {
    for units in [6, 30] {
        let settings = Settings {
            count: 4000,
            temperature: Some(Temperature::new(0.0).unwrap()),
            ..Settings::default()
        };
        let states = draw(&wells(units, 0.3, 0.0), settings).states;
        assert!(states.rows().all(|state| state.iter().all(|&cell| cell == state[0])));
        assert_close(&[share_on(&states)], &[0.5], 0.04, "share");
    }
}

#[test]
fn a_machine_of_no_units_has_one_empty_state() {
    let states = draw(&wells(0, 0.0, 0.0), Settings { count: 3, ..Settings::default() }).states;
    assert_eq!((states.len(), states.width()), (3, 0));
}

#[test]
fn impossible_requests_are_refused() {
    let machine = wells(50, 0.0, 0.0);
    let requests = [
        Settings { clamps: vec![(0, 0), (0, 1)], ..Settings::default() },
        Settings { clamps: vec![(50, 0)], ..Settings::default() },
        Settings { count: usize::MAX, ..Settings::default() },
        Settings { method: Some(Method::Exact), ..Settings::default() },
        Settings { effort: f64::NAN, ..Settings::default() },
    ];
    assert!(requests.iter().all(|settings| sample(&machine, settings, &Silent).is_err()));
}

#[test]
fn every_method_draws_a_mixed_machine_at_its_temperature() {
    let machine = weighted(Graph::complete(mixed(&[3, 1, 4, 5])).unwrap(), 0.9, 1);
    for method in [Method::Exact, Method::Sweeps, Method::Tempering] {
        let settings = Settings {
            count: 30_000,
            clamps: vec![(2, 3)],
            method: Some(method),
            ..Settings::default()
        };
        let (samples, row) =
            (sample(&machine, &settings, &Silent).unwrap(), [UNKNOWN, UNKNOWN, 3, UNKNOWN]);
        let misfit_at = |beta| {
            misfit_in(machine.units(), &samples.states, &row, &boltzmann(&machine, &row, beta).1)
        };
        assert!(samples.converged && misfit_at(1.0) < 4.0 && misfit_at(1.1) > 4.0, "{method:?}");
    }
}
