//! Elimination against closed forms, on machines far too large to enumerate.

use crate::exact::{CHEAP, FEASIBLE, Plan, all_free, means};
use crate::machine::{Block, Builder, Graph, Unit};
use crate::statistics::{mean, variance};
use crate::testing::*;
use crate::{Error, Machine, Progress, Silent, States, UNKNOWN, seed};
use itertools::{Itertools, iproduct};
use rand::RngExt;
use std::ops::ControlFlow;

/// Every link has one weight: between two spins, or between equal states of categorical units.
fn uniform(units: Vec<Unit>, links: impl IntoIterator<Item = [usize; 2]>, weight: f64) -> Machine {
    let slots = units[0].slot_count();
    let mut builder = Builder::new(units);
    for (link, state) in iproduct!(links, 0..slots) {
        builder.add(&link.map(|unit| (unit * slots + state) as u32), weight);
    }
    builder.build().unwrap()
}

fn ring(count: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..count).map(move |unit| [unit, (unit + 1) % count])
}

/// Half of the units hang on one hub.
fn tree(count: usize) -> impl Iterator<Item = [usize; 2]> {
    let mut random = seed::stream(1, 0);
    (1..count).map(move |unit| [unit % 2 * random.random_range(0..unit), unit])
}

fn open_lattice(width: usize, length: usize) -> impl Iterator<Item = [usize; 2]> {
    let across = (1..width * length).filter(move |unit| unit % width > 0);
    let along = (width..width * length).map(move |unit| [unit - width, unit]);
    across.map(|unit| [unit - 1, unit]).chain(along)
}

fn draws(machine: &Machine, count: usize) -> States {
    let free = all_free(machine.graph());
    let plan = Plan::new(machine.graph(), &free, CHEAP).unwrap();
    plan.draw(machine, &free, count, 1, &Silent).unwrap()
}

/// Log Z, the mean energy and that of draws agree with `log_z`, a function of β; and the draws'
/// do not at a β that is 3% off.
fn assert_follows(machine: &Machine, log_z: impl Fn(f64) -> f64) {
    let energy = |beta: f64| (log_z(beta - 1e-5) - log_z(beta + 1e-5)) / 2e-5;
    let found = means(machine, &Silent).unwrap();
    let own_energy = -crate::vector::dot(machine.weights(), &found.terms(machine));
    assert_close(&[found.log_z / log_z(1.0), own_energy / energy(1.0)], &[1.0; 2], 1e-7, "sums");
    let drawn = draws(machine, (1_000_000 / machine.units().len()).max(20));
    let energies = drawn.rows().map(|state| machine.energy(state)).collect_vec();
    let error = (variance(&energies) / energies.len() as f64).sqrt();
    let [own, hot, cold] = [1.0, 0.97, 1.03].map(|beta| (mean(&energies) - energy(beta)) / error);
    assert!(own.abs() < 4.0 && hot < -4.0 && cold > 4.0, "{own}, {hot} and {cold}");
}

#[test]
fn a_frustrated_ring_follows_its_transfer_matrix() {
    assert_follows(&uniform(spins(1001), ring(1001), -1.3), |beta| {
        1001.0 * (2.0 * (1.3 * beta).cosh()).ln() + (-(1.3 * beta).tanh().powi(1001)).ln_1p()
    });
}

#[test]
fn a_potts_tree_with_a_hub_has_independent_links() {
    let machine = uniform(mixed(&[4; 50_000]), tree(50_000), 0.9);
    assert_follows(&machine, |beta| 4f64.ln() + 49_999.0 * (3.0 + (0.9 * beta).exp()).ln());
}

#[test]
fn a_strip_follows_its_transfer_matrix() {
    const WIDTH: u32 = 7;
    let agreements = |differing: u32, all: u32| f64::from(all) - 2.0 * f64::from(differing);
    let within = |x: u32| agreements(((x ^ x >> 1) % (1 << (WIDTH - 1))).count_ones(), WIDTH - 1);
    let between = |x: u32, y: u32| agreements((x ^ y).count_ones(), WIDTH);
    let log_z = |beta: f64| {
        let mut logs = (0..1 << WIDTH).map(|x| 0.4 * beta * within(x)).collect_vec();
        for _ in 1..40 {
            let of_row = |x: u32| {
                let ways = (0..).zip(&logs).map(|(y, log)| log + 0.4 * beta * between(x, y));
                0.4 * beta * within(x) + normalised(&ways.collect_vec()).0
            };
            logs = (0..1 << WIDTH).map(of_row).collect();
        }
        normalised(&logs).0
    };
    assert_follows(&uniform(spins(280), open_lattice(WIDTH as usize, 40), 0.4), log_z);
}

#[test]
fn huge_weights_leave_the_ground_states_equally_likely() {
    for weight in [1e9, 1e300] {
        let machine = uniform(spins(100), tree(100), weight);
        let found = means(&machine, &Silent).unwrap();
        assert_close(&[found.log_z / weight], &[99.0], 1e-8, "log Z");
        assert_close(&found.slots, &[0.0; 100], 1e-9, "means");
    }
    // Exactly one link of an odd ring is broken, and it may be any.
    let machine = uniform(spins(101), ring(101), -1e9);
    let terms = means(&machine, &Silent).unwrap().terms(&machine);
    assert_close(&terms[101..], &[-99.0 / 101.0; 101], 1e-5, "means");
    assert!(draws(&machine, 100).rows().all(|state| machine.energy(state) == -99e9));
}

#[test]
fn the_width_is_that_of_the_free_units() {
    let lattice = uniform(spins(200 * 200), open_lattice(200, 200), 0.4);
    let mut row = all_free(lattice.graph());
    assert!(Plan::new(lattice.graph(), &row, FEASIBLE).is_none());
    row.iter_mut().step_by(5).for_each(|cell| *cell = 1);
    assert!(Plan::new(lattice.graph(), &row, CHEAP).is_some());

    let cliques = (0..30).map(|clique| Block::Within(12 * clique..12 * clique + 12)).collect();
    let apart = Graph::new(spins(360), cliques).unwrap();
    assert!(Plan::new(&apart, &[UNKNOWN; 360], 1e7).is_some());
    assert!(Plan::new(&Graph::complete(spins(360)).unwrap(), &[UNKNOWN; 360], FEASIBLE).is_none());
}

#[test]
fn a_narrow_lattice_is_swept_from_end_to_end() {
    let strip = uniform(spins(12 * 200), open_lattice(12, 200), 0.4);
    let plan = Plan::new(strip.graph(), &all_free(strip.graph()), CHEAP).unwrap();
    assert!(plan.work() < 2400.0 * 16_384.0 * 25.0, "{}", plan.work());
    let stop = |_: Progress| ControlFlow::Break(());
    assert!(matches!(means(&strip, &stop), Err(Error::Interrupted)));
}
