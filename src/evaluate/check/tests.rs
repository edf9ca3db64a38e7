use super::*;
use crate::machine::{Builder, Graph, Spelling, Unit};
use crate::sample;
use crate::statistics::mean;
use crate::testing::{boltzmann, completions, spins, stack, weighted};
use crate::{Silent, UNKNOWN};
use itertools::Itertools;
use rand::RngExt;

fn draws(machine: &Machine, count: usize, seed: u64) -> Table {
    let settings = sample::Settings { count, seed, ..Default::default() };
    let visible = machine.graph().visible();
    let states = sample::sample(machine, &settings, &Silent).unwrap().states.columns(&visible);
    Table::new(machine.units()[..visible.len()].to_vec(), states, Cells::States).unwrap()
}

fn checked(machine: &Machine, data: &Table, seed: u64) -> Checks {
    let settings = CheckSettings { samples: Some(4096), seed, ..Default::default() };
    check(machine, data, &settings, &Silent).unwrap()
}

fn verdicts(checks: &Checks) -> [Verdict; 4] {
    let [means, pairs, triplets] = [&checks.means, &checks.covariances, &checks.triplets]
        .map(|comparison| comparison.as_ref().unwrap().verdict);
    [means, pairs, triplets, checks.active.as_ref().unwrap().verdict]
}

fn uniform(units: usize, bias: f64, coupling: f64) -> Machine {
    let graph = Graph::complete(spins(units)).unwrap();
    let weights = (0..graph.term_count()).map(|term| if term < units { bias } else { coupling });
    Machine::new(graph.clone(), weights.collect(), 0.0).unwrap()
}

fn with_gaps(data: &Table, seed: u64) -> Table {
    let (mut random, rows) = (seed::stream(seed, 0), data.rows());
    let cells =
        rows.cells().iter().map(|&cell| if random.random_bool(0.1) { UNKNOWN } else { cell });
    let rows = States::new(rows.len(), rows.width(), cells.collect());
    Table::new(data.columns().to_vec(), rows, Cells::States).unwrap()
}

#[test]
fn the_true_machine_passes_at_about_the_stated_rate() {
    let three = Spelling::categorical(["x", "y", "z"]).unwrap();
    let glass = weighted(Graph::complete(spins(8)).unwrap(), 0.4, 1);
    for (name, machine, gaps) in [
        ("glass", glass.clone(), false),
        ("gaps", glass, true),
        ("bloc", uniform(8, 0.0, 0.2), false),
        ("sparse", uniform(8, -1.0, 0.08), false),
        ("survey", weighted(Graph::complete(Unit::numbered(4, &three)).unwrap(), 0.7, 2), false),
    ] {
        let run = |seed| {
            let data = draws(&machine, 600, 1000 + seed);
            verdicts(&checked(&machine, &if gaps { with_gaps(&data, seed) } else { data }, seed))
        };
        let runs = (0..100).flat_map(run).collect_vec();
        let share =
            |level: f64| mean(&runs.iter().map(|v| (v.p_value < level).into()).collect_vec());
        let square = mean(&runs.iter().map(|verdict| verdict.misfit.powi(2)).collect_vec());
        let (rare, common) = (share(LEVEL), share(0.2));
        assert!(rare <= 0.03 && (0.1..0.3).contains(&common), "{name}: {rare}, {common}");
        assert!((0.85..1.15).contains(&square), "{name}: {square}");
    }
}

#[test]
fn a_tenth_too_hot_fails_unless_the_machine_notes_its_temperature() {
    let machine = uniform(10, 0.05, 0.1);
    let data = draws(&machine, 5000, 1);
    let mut hot = machine.scaled(1.0 / 1.1).unwrap();
    let [_, pairs, _, active] = verdicts(&checked(&hot, &data, 0));
    assert!(!pairs.passes && !active.passes, "{pairs:?} {active:?}");
    hot.origin.temperature = crate::Temperature::new(1.0 / 1.1).unwrap();
    let (noted, plain) = (checked(&hot, &data, 0), checked(&machine, &data, 0));
    assert!(verdicts(&noted).iter().all(|verdict| verdict.passes));
    assert!((noted.log_likelihood.value - plain.log_likelihood.value).abs() < 1e-9);
    assert!((noted.entropy.value - plain.entropy.value).abs() < 1e-9);
}

#[test]
fn a_term_of_three_units_fails_only_the_triplets() {
    let mut parity = Builder::new(spins(6));
    parity.add(&[0, 2, 4], 0.2);
    let data = draws(&parity.build().unwrap(), 2000, 1);
    let [means, pairs, triplets, _] = verdicts(&checked(&uniform(6, 0.0, 0.0), &data, 0));
    assert!(means.passes && pairs.passes && triplets.p_value < 1e-4, "{triplets:?}");
}

#[test]
fn weights_count_as_repeated_rows() {
    let machine = uniform(5, 0.2, 0.1);
    let data = with_gaps(&draws(&machine, 300, 1), 1);
    let times = |row: usize| 1 + row % 7 / 2;
    // A row's copies lie apart, since side by side they would be a time series.
    let places = (0..4).flat_map(|copy| (0..300).filter(move |&row| copy < times(row)));
    let repeats = places.map(|row| data.rows().row(row));
    let repeated = Table::new(spins(5), States::from_rows(5, repeats), Cells::States).unwrap();
    let counted = data.weighted((0..300).map(|row| times(row) as f64).collect()).unwrap();
    assert_eq!(
        verdicts(&checked(&machine, &counted, 0)),
        verdicts(&checked(&machine, &repeated, 0))
    );
}

#[test]
fn statistics_and_the_independent_model_have_their_textbook_values() {
    let rows = States::from_rows(3, [[1, 1, 1], [0, 0, 0], [0, 0, 0], [0, 0, 0], [UNKNOWN, 1, 0]]);
    let checks = checked(&uniform(3, 0.0, 0.0), &Table::from_bits(rows).unwrap(), 0);
    let first = |comparison: Option<Comparison>| comparison.unwrap().statistics[0].data;
    assert_eq!(
        [checks.means, checks.covariances, checks.triplets].map(first),
        [0.25, 0.1875, 0.09375]
    );
    let entropy = |p: f64| -p * p.ln() - (1.0 - p) * (1.0 - p).ln();
    let others = entropy(0.4) + entropy(0.2);
    assert!((checks.independent_entropy - entropy(0.25) - others).abs() < 1e-12);
    assert!((checks.independent_log_likelihood + 0.8 * entropy(0.25) + others).abs() < 1e-12);
    let active = checks.active.unwrap();
    assert_eq!((active.rows, active.data_mean), (4.0, 0.75));
    assert!((active.independent[0] - 0.75 * 0.6 * 0.8).abs() < 1e-12);
}

#[test]
fn an_exact_distribution_has_only_the_samples_noise_and_gives_the_entropy() {
    for machine in [uniform(4, 0.3, -0.2), stack(&[4, 3], 1.0, 1)] {
        let (states, free) = (completions(&[UNKNOWN; 4]), vec![UNKNOWN; machine.units().len()]);
        let joint = boltzmann(&machine, &free, 1.0).1;
        let chances = (0..16).map(|state| joint[state..].iter().step_by(16).sum()).collect();
        let data = Table::from_bits(states).unwrap().weighted(chances).unwrap();
        let checks = checked(&machine, &data, 0);
        let runs = (0..40).flat_map(|seed| verdicts(&checked(&machine, &data, seed)));
        let square = mean(&runs.map(|verdict| verdict.misfit.powi(2)).collect_vec());
        assert!((0.75..1.25).contains(&square), "{square}");
        assert!((checks.entropy.value - data.entropy().unwrap()).abs() < 1e-9);
        assert_eq!(checks.entropy.error, 0.0);
    }
}

#[test]
fn a_large_machine_is_checked_on_a_subset_with_an_estimated_entropy() {
    let machine = weighted(Graph::complete(spins(48)).unwrap(), 1e-3, 1);
    let settings = CheckSettings { effort: 0.1, samples: Some(4096), ..Default::default() };
    let checks = check(&machine, &draws(&machine, 500, 1), &settings, &Silent).unwrap();
    assert!(verdicts(&checks).iter().all(|verdict| verdict.passes));
    let (Estimate { value, error, .. }, triplets) = (checks.entropy, checks.triplets.unwrap());
    assert!(
        triplets.subset && triplets.count == 5000 && (triplets.within_noise - 0.95).abs() < 0.015
    );
    assert!(error < 0.01 && (value - 48.0 * 2f64.ln()).abs() < 4.0 * error, "{value} ± {error}");
}
