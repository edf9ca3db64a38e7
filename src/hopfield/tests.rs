//! Recall, capacity and the mean-field bound.

use super::*;
use crate::learn::{self, Method};
use crate::machine::Builder;
use crate::testing::*;
use crate::{Silent, exact};
use rand::RngExt;

fn patterns(count: usize, units: usize) -> Table {
    let mut random = seed::stream(1, 0);
    let cells = (0..count * units).map(|_| random.random_range(0..2)).collect();
    Table::from_bits(States::new(count, units, cells)).unwrap()
}

fn stored(patterns: &Table, method: Method, epochs: Option<usize>) -> Machine {
    let settings = learn::Settings { method: Some(method), epochs, ..Default::default() };
    learn::fit(patterns, &settings, &Silent).unwrap().machine
}

/// The share of the patterns that their cues lead back to, within 3% of the units.
fn recalled(machine: &Machine, cues: &Table, patterns: &Table, update: Update) -> f64 {
    let memories = recall(machine, cues, update, 0, &Silent).unwrap();
    let near = |(memory, pattern): &(&Memory, &[u8])| {
        100 * memory.state.iter().zip(*pattern).filter(|(a, b)| a != b).count() <= 3 * pattern.len()
    };
    memories.iter().zip(patterns.rows().rows()).filter(near).count() as f64 / memories.len() as f64
}

#[test]
fn hebb_sums_products_over_the_number_of_units() {
    let rows = States::from_rows(3, [[1, 1, 0], [1, 1, 1], [1, 1, 1], [0, UNKNOWN, 1]]);
    let network = stored(&Table::from_bits(rows).unwrap(), Method::Hebb, None);
    assert_close(network.weights(), &[0.0, 0.0, 0.0, 1.0, 0.0, 1.0 / 3.0], 1e-15, "weights");
}

#[test]
fn patterns_added_to_a_fitted_machine_end_its_errors() {
    let rows = patterns(30, 4);
    let fitted = stored(&rows, Method::Exact, None);
    assert!(fitted.origin.errors.is_some() && !fitted.origin.curve.is_empty());
    let adding =
        learn::Settings { from: Some(fitted), method: Some(Method::Hebb), ..Default::default() };
    let origin = learn::fit(&rows, &adding, &Silent).unwrap().machine.origin;
    assert!(origin.errors.is_none() && origin.curve.is_empty());
}

#[test]
fn the_first_plain_step_from_zero_is_hebbs_rule() {
    let rows = patterns(7, 9);
    let hebb = stored(&rows, Method::Hebb, None);
    let from = Some(Machine::blank(hebb.graph().clone()));
    let settings = learn::Settings {
        from,
        rate: Some(7.0 / 9.0),
        epochs: Some(1),
        no_biases: true,
        ..Default::default()
    };
    let stepped = learn::fit(&rows, &settings, &Silent).unwrap().machine;
    assert_close(stepped.weights(), hebb.weights(), 1e-6, "weights");
}

#[test]
fn two_units_cycle_together_and_settle_in_turn() {
    let mut pair = Builder::new(spins(2));
    pair.add(&[0, 1], 1.0);
    let (pair, cue) =
        (pair.build().unwrap(), Table::from_bits(States::from_rows(2, [[1, 0]])).unwrap());
    let [together, in_turn] = [Update::Synchronous, Update::Asynchronous]
        .map(|update| recall(&pair, &cue, update, 0, &Silent).unwrap().remove(0));
    assert_eq!((together.ending, together.energy), (Ending::Cycle, 1.0));
    assert_eq!((in_turn.ending, in_turn.energy, in_turn.sweeps), (Ending::Settled, -1.0, 1));
}

#[test]
fn a_unit_with_no_field_keeps_its_state() {
    let mut star = Builder::new(spins(3));
    star.add(&[0, 1], 0.1).add(&[0, 2], 0.1).add(&[1], 1.0).add(&[2], -1.0);
    let cues = Table::from_bits(States::from_rows(3, [[0, 1, 0], [1, 1, 0]])).unwrap();
    for update in [Update::Asynchronous, Update::Synchronous] {
        assert_eq!(recalled(&star.clone().build().unwrap(), &cues, &cues, update), 1.0);
    }
}

#[test]
fn noisy_and_partial_cues_are_restored_by_every_update() {
    let rows = patterns(8, 200);
    let network = stored(&rows, Method::Hebb, None);
    let spoilt = |spoil: fn(usize, u8) -> u8| {
        let cells = rows.rows().cells().iter().enumerate().map(|(place, &cell)| spoil(place, cell));
        Table::from_bits(States::new(8, 200, cells.collect())).unwrap()
    };
    let noisy = spoilt(|place, cell| cell ^ u8::from(place % 5 == 0));
    let partial = spoilt(|place, cell| if place % 200 < 60 { cell } else { UNKNOWN });
    let continuous = Update::Continuous(Temperature::new(0.2).unwrap());
    for update in [Update::Asynchronous, Update::Synchronous, continuous] {
        let shares = [&noisy, &partial].map(|cues| recalled(&network, cues, &rows, update));
        assert_eq!(shares, [1.0; 2], "{update:?}");
    }
}

#[test]
fn hebbian_recall_collapses_near_a_seventh_of_a_pattern_a_unit() {
    let shares = [110, 190].map(|count| {
        let rows = patterns(count, 1000);
        recalled(&stored(&rows, Method::Hebb, None), &rows, &rows, Update::Asynchronous)
    });
    assert!(shares[0] > 0.95 && shares[1] < 0.15, "{shares:?}");
}

#[test]
fn likelihood_learning_stores_what_hebb_cannot() {
    let rows = patterns(50, 100);
    let [hebb, learned] =
        [(Method::Hebb, None), (Method::Cd, Some(300))].map(|(method, epochs)| {
            recalled(&stored(&rows, method, epochs), &rows, &rows, Update::Asynchronous)
        });
    assert!(hebb < 0.1 && learned == 1.0, "{hebb} and {learned}");
}

#[test]
fn the_free_energy_bounds_log_z_and_meets_it_without_couplings() {
    for seed in 0..20 {
        let glass = tangle(spins(10), seed, |random| random.random_range(-0.6..0.6));
        let machine = with_random_clauses(&glass, seed as usize % 4, 5, seed);
        let (rest, log_z) =
            (MeanField::best(&machine, seed), exact::means(&machine, &Silent).unwrap().log_z);
        let asked: Vec<f64> =
            machine.mean_fields(&rest.means).1.iter().map(|field| field.tanh()).collect();
        assert!(rest.settled && (log_z - 2.0..log_z).contains(&-rest.free_energy));
        assert_close(&rest.means, &asked, 1e-6, "activities");
    }
    let loose = weighted(crate::machine::Graph::new(spins(5), Vec::new()).unwrap(), 2.0, 1);
    let log_z = exact::means(&loose, &Silent).unwrap().log_z;
    assert_close(&[-MeanField::best(&loose, 0).free_energy], &[log_z], 1e-10, "log Z");
}
