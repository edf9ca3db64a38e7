//! The fast sums against the plain ones.

use super::*;
use crate::testing::*;
use crate::{Silent, seed};
use rand::RngExt;

/// Machines and rows that need one page and several, with and without summed units.
fn cases() -> Vec<(Machine, Vec<u8>)> {
    let real = |random: &mut seed::Random| random.random_range(-0.7..0.7);
    let machines = [
        tangle(spins(5), 1, real),
        tangle(spins(14), 2, real),
        with_random_clauses(&tangle(spins(14), 2, real), 12, 14, 1),
        stack(&[9, 4], 0.9, 3),
        stack(&[4, 3, 5], 0.9, 4),
    ];
    let rows = |machine: Machine| {
        let free = all_free(machine.graph());
        let clamped = |every: usize| {
            (0..free.len())
                .map(|unit| if unit % every == 0 { (unit / 4 % 2) as u8 } else { UNKNOWN })
                .collect()
        };
        [free.clone(), clamped(7), clamped(2), clamped(1)].map(|row| (machine.clone(), row))
    };
    machines.into_iter().flat_map(rows).collect()
}

#[test]
fn log_z_and_means_equal_plain_sums() {
    for (machine, row) in cases() {
        let (log_z, chances) = boltzmann(&machine, &row, 1.0);
        let states = completions(&row);
        let mut terms = Vec::new();
        machine.graph().for_each_term(|_, units| {
            terms.push(
                states
                    .rows()
                    .zip(&chances)
                    .map(|(state, chance)| chance * machine.graph().feature(units, state))
                    .sum::<f64>(),
            );
        });
        for plan in
            [Plan::new, Plan::listing_all].map(|plan| plan(machine.graph(), &row, CHEAP).unwrap())
        {
            let means = plan.means(&machine, &row, &Silent).unwrap();
            assert_close(
                &[means.log_z, plan.log_z(&machine, &row, &Silent).unwrap()],
                &[log_z; 2],
                1e-11,
                "log Z",
            );
            assert_close(&means.terms(&machine), &terms, 1e-11, "means");
        }
    }
}

#[test]
fn the_covariance_is_the_slope_of_the_means() {
    let machine = tangle(spins(13), 5, |random| random.random_range(-0.5..0.5));
    let plan = Plan::listing_all(machine.graph(), &all_free(machine.graph()), CHEAP).unwrap();
    let covariance = plan.curvature(&machine, &Silent).unwrap().covariance;
    for term in (0..machine.weights().len()).step_by(9) {
        let [below, above] = [-1e-5, 1e-5].map(|shift| {
            let mut moved = machine.clone();
            moved.weights_mut()[term] += shift;
            means(&moved, &Silent).unwrap().terms(&moved)
        });
        let slopes: Vec<f64> =
            above.iter().zip(below).map(|(above, below)| (above - below) / 2e-5).collect();
        assert_close(covariance.col_as_slice(term), &slopes, 1e-7, "covariance");
    }
}

#[test]
fn draws_match_enumeration_and_no_nearby_temperature() {
    for (machine, row) in cases().into_iter().filter(|(_, row)| row.contains(&UNKNOWN)) {
        let draws = feasible_plan(machine.graph(), &row)
            .unwrap()
            .draw(&machine, &row, 100_000, 1, &Silent)
            .unwrap();
        let misfit_at = |beta| misfit(&draws, &row, &boltzmann(&machine, &row, beta).1);
        assert!(
            misfit_at(1.0) < 4.0 && misfit_at(1.1) > 4.0,
            "{} and {}",
            misfit_at(1.0),
            misfit_at(1.1)
        );
    }
}

#[test]
fn the_ground_state_is_the_lowest() {
    for (machine, row) in cases() {
        let lowest =
            completions(&row).rows().map(|state| machine.energy(state)).fold(f64::MAX, f64::min);
        let found = feasible_plan(machine.graph(), &row).unwrap().ground_state(&machine, &row);
        assert_close(&[machine.energy(&found)], &[lowest], 1e-12, "energy");
    }
}

#[test]
fn huge_weights_do_not_overflow() {
    let machine = stack(&[5, 4], 1e6, 1);
    let log_z = boltzmann(&machine, &all_free(machine.graph()), 1.0).0;
    assert_close(&[means(&machine, &Silent).unwrap().log_z], &[log_z], 1e-6, "log Z");
}

#[test]
fn a_large_machine_is_refused_unless_one_layer_is_small() {
    assert!(means(&stack(&[60, 50], 0.1, 1), &Silent).is_err());
    assert!(means(&stack(&[300, 8], 0.1, 1), &Silent).is_ok());
}

#[test]
fn mixed_machines_agree_with_plain_enumeration() {
    let machines = [
        tangle(mixed(&[1, 4, 1, 3, 2]), 1, |random| random.random_range(-1.0..1.0)),
        weighted(Graph::up_to_order(mixed(&[3, 1, 2, 3]), 3).unwrap(), 0.7, 2),
        weighted(Graph::layered(mixed(&[5, 3, 1]), &[3]).unwrap(), 0.9, 3),
    ];
    for (machine, held) in itertools::iproduct!(&machines, [UNKNOWN, 1]) {
        let (graph, mut row) = (machine.graph(), all_free(machine.graph()));
        row[1] = held;
        let (states, (log_z, chances)) =
            (completions_in(machine.units(), &row), boltzmann(machine, &row, 1.0));
        let mut terms = vec![0.0; machine.weights().len()];
        for (state, chance) in states.rows().zip(&chances) {
            graph.for_each_term(|term, slots| terms[term] += chance * graph.feature(slots, state));
        }
        let plan = feasible_plan(graph, &row).unwrap();
        let means = plan.means(machine, &row, &Silent).unwrap();
        assert_close(
            &[means.log_z, plan.log_z(machine, &row, &Silent).unwrap()],
            &[log_z; 2],
            1e-12,
            "log Z",
        );
        assert_close(&means.terms(machine), &terms, 1e-12, "means");
        let lowest = states.rows().map(|state| machine.energy(state)).fold(f64::MAX, f64::min);
        assert_close(
            &[machine.energy(&plan.ground_state(machine, &row))],
            &[lowest],
            1e-12,
            "ground",
        );
        let draws = plan.draw(machine, &row, 50_000, 1, &Silent).unwrap();
        let misfit_at =
            |beta| misfit_in(machine.units(), &draws, &row, &boltzmann(machine, &row, beta).1);
        assert!(misfit_at(1.0) < 4.0 && misfit_at(1.1) > 4.0 && misfit_at(0.9) > 4.0);
    }
}

#[test]
fn a_change_of_gauge_changes_no_probability() {
    let machine = weighted(Graph::complete(mixed(&[3, 4, 1])).unwrap(), 1.0, 1);
    let mut shifted = machine.clone();
    // A row of the first table goes up and its state's bias down; all of a unit's biases go up.
    machine.graph().for_each_term(|term, slots| {
        shifted.weights_mut()[term] += match *slots {
            [1, 3..7] => 0.8,
            [1] => -0.8,
            [3..7] => 2.0,
            _ => 0.0,
        }
    });
    let row = all_free(machine.graph());
    let [own, other] = [&machine, &shifted].map(|machine| means(machine, &Silent).unwrap());
    assert_close(&[own.log_z + 2.0], &[other.log_z], 1e-12, "log Z");
    assert_close(
        &boltzmann(&machine, &row, 1.0).1,
        &boltzmann(&shifted, &row, 1.0).1,
        1e-12,
        "chances",
    );
    assert_close(&own.terms(&machine), &other.terms(&shifted), 1e-12, "means");
}
