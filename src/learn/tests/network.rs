//! The errors of edges and nodes, against their spread over fits to fresh data.

use super::inference::parts;
use super::*;
use crate::machine::{Edge, Graph, node_sums};
use crate::statistics::{mean, variance};
use crate::testing::{mixed, weighted};
use itertools::Itertools;

/// Fits to `count` sets of rows from one machine.
fn fits(truth: &Machine, rows: usize, count: usize, settings: &Settings) -> Vec<Machine> {
    let draws = crate::sample::Settings { count: rows * count, ..Default::default() };
    let states = crate::sample::sample(truth, &draws, &Silent).unwrap().states;
    let data = Table::new(truth.units().to_vec(), states, crate::table::Cells::States).unwrap();
    parts(&data, count).iter().map(|part| run(part, settings.clone()).machine).collect()
}

/// The stated errors over the true spread, both as root mean squares. Each fit has a value and an
/// error for each figure.
fn error_over_spread(fits: &[Vec<[f64; 2]>]) -> f64 {
    let column =
        |figure: usize, part: usize| fits.iter().map(|fit| fit[figure][part]).collect_vec();
    let figures = || 0..fits[0].len();
    let spread = figures().map(|figure| variance(&column(figure, 0))).sum::<f64>();
    let stated = figures().flat_map(|figure| column(figure, 1)).map(|error| error * error);
    (stated.sum::<f64>() / spread * (fits.len() - 1) as f64).sqrt() / fits.len() as f64
}

/// That ratio for edges, strengths and expected influences.
fn ratios(machines: &[Machine]) -> [f64; 3] {
    let of = |figures: &dyn Fn(&Machine) -> Vec<[f64; 2]>| {
        error_over_spread(&machines.iter().map(figures).collect_vec())
    };
    let nodes = |machine: &Machine, measure: usize| {
        let sums = node_sums(machine.units().len(), machine.edges());
        let errors = &machine.origin.network.as_ref().unwrap().nodes;
        sums.iter().zip(errors).map(|(sum, error)| [sum[measure], error[measure]]).collect()
    };
    [
        of(&|machine| machine.edges().iter().map(|edge| [edge.weight, edge.error]).collect()),
        of(&|machine| nodes(machine, 0)),
        of(&|machine| nodes(machine, 1)),
    ]
}

/// All pairs agree, so that the edges at a node compete: a root sum of squares is far too large.
fn ferromagnet(units: usize) -> Machine {
    let mut machine = Machine::blank(Graph::complete(spins(units)).unwrap());
    machine.weights_mut()[units..].fill(1.3 / units as f64);
    machine
}

#[test]
fn the_errors_of_edges_and_nodes_match_their_spread() {
    let unordered = weighted(Graph::complete(mixed(&[1, 3, 1, 4, 1])).unwrap(), 0.5, 3);
    let by_conditionals = Settings { method: Some(Method::Pseudolikelihood), ..unpenalised() };
    let resampled = Settings { bootstrap: Some(12), ..unpenalised() };
    for truth in [ferromagnet(7), unordered] {
        for settings in [unpenalised(), by_conditionals.clone(), resampled.clone()] {
            let ratios = ratios(&fits(&truth, 1000, 30, &settings));
            assert_close(&ratios, &[1.0; 3], 0.2, "errors over spreads");
        }
    }
}

#[test]
fn the_nodes_of_sparse_networks_have_the_errors_of_their_few_real_edges() {
    let scale = crate::machine::Spelling::ordered(["1", "2", "3"]).unwrap();
    let mut ordered = Builder::new(crate::machine::Unit::numbered(8, &scale));
    let mut binary = Builder::new(spins(8));
    for unit in 1..8 {
        binary.add(&[unit - 1, unit], 0.4);
        for (a, b) in [(0, 0), (0, 2), (2, 0), (2, 2)] {
            ordered.add(&[3 * unit - 3 + a, 3 * unit + b], if a == b { 0.6 } else { -0.6 });
        }
    }
    let settings = Settings { method: Some(Method::Pseudolikelihood), ..Settings::default() };
    for truth in [binary, ordered] {
        let ratios = ratios(&fits(&truth.build().unwrap(), 600, 25, &settings));
        assert_close(&ratios[1..], &[1.0; 2], 0.3, "errors over spreads");
    }
}

#[test]
fn unordered_noise_has_no_strength_to_speak_of_and_a_real_edge_keeps_its_own() {
    let mut builder = Builder::new(mixed(&[3, 3, 8, 5, 1]));
    (0..3).for_each(|state| _ = builder.add(&[state, 3 + state], 1.0));
    let truth = builder.build().unwrap();
    for settings in [Settings::default(), unpenalised()] {
        let edges = fits(&truth, 600, 12, &settings).iter().flat_map(Machine::edges).collect_vec();
        let (real, noise): (Vec<Edge>, Vec<Edge>) =
            edges.iter().partition(|own| own.units == [0, 1]);
        let size = |edges: &[Edge]| mean(&edges.iter().map(|edge| edge.weight).collect_vec());
        let false_edges = noise.iter().filter(|edge| edge.weight > 1.96 * edge.error).count();
        assert!(size(&noise) < 0.03 && 12 * false_edges < noise.len(), "{noise:?}");
        assert_close(&[size(&real)], &[2f64.sqrt() / 3.0], 0.05, "the real edge");
    }
}
