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
