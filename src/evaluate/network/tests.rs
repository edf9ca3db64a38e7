use super::*;
use crate::machine::{Builder, Potential, Spelling, Unit};
use crate::table::Cells;
use crate::testing::{assert_close, boltzmann, completions_in, flipping, spins};
use crate::{Silent, UNKNOWN, seed};
use itertools::Itertools;
use rand::RngExt;
use rand_distr::StandardNormal;

/// The machine's own distribution of its visible units, which come first.
fn distribution(machine: &Machine) -> Table {
    let (free, visible) = (vec![UNKNOWN; machine.units().len()], machine.graph().visible());
    let rows = completions_in(machine.units(), &free).columns(&visible);
    let table = Table::new(machine.units()[..visible.len()].into(), rows, Cells::States).unwrap();
    table.weighted(boltzmann(machine, &free, 1.0).1).unwrap()
}

fn predictability(machine: &Machine, table: &Table) -> Measure {
    NodeMeasures::with_data(machine, table, 0, &Silent).unwrap().predictability.unwrap()
}

#[test]
fn a_spin_is_as_predictable_as_it_is_correlated_even_through_a_hidden_unit() {
    let mut direct = Builder::new(spins(3));
    direct.add(&[0, 1], -0.6);
    let direct = direct.build().unwrap();
    let found = predictability(&direct, &distribution(&direct));
    assert_close(&found.values, &[0.6f64.tanh(), 0.6f64.tanh(), 0.0], 1e-6, "direct");

    let counted =
        Builder::new(spins(2)).build().unwrap().with_population(&[0.6, -0.6, 0.6]).unwrap();
    let found = predictability(&counted, &distribution(&counted));
    assert_close(&found.values, &[0.6f64.tanh(); 2], 1e-6, "population");

    let mut layered = Builder::new([spins(2), vec![Unit::hidden("h")]].concat());
    layered.add(&[0, 2], 0.9).add(&[1, 2], 0.7);
    let layered = layered.build().unwrap();
    let found = predictability(&layered, &distribution(&layered));
    assert_close(&found.values[..2], &[0.9f64.tanh() * 0.7f64.tanh(); 2], 1e-6, "hidden");
    assert!(found.values[2].is_nan());

    let mut deep = Builder::new([spins(2), vec![Unit::hidden("g"), Unit::hidden("h")]].concat());
    deep.add(&[0, 2], 0.9).add(&[2, 3], 1.1).add(&[1, 3], 0.7);
    let deep = deep.build().unwrap();
    let wanted = 0.9f64.tanh() * 1.1f64.tanh() * 0.7f64.tanh();
    let found = predictability(&deep, &distribution(&deep));
    assert_close(&found.values[..2], &[wanted; 2], 1e-6, "deep");
}

#[test]
fn a_gaussian_hidden_unit_predicts_as_the_coupling_that_it_induces() {
    let units = Unit::numbered(2, &Spelling::real());
    let factor = Unit { spelling: Spelling::real(), ..Unit::hidden("h") };
    let mut layered = Builder::new([units.clone(), vec![factor]].concat());
    layered.add(&[0, 2], 0.6).add(&[1, 2], -0.6);
    let mut direct = Builder::new(units.clone());
    direct.add(&[0, 1], -0.36);
    for unit in 0..2 {
        direct.set_potential(unit, Potential { centre: 0.0, precision: 0.64 });
    }
    let rows = [[1.0, -0.3], [-2.0, 1.1], [0.4, 0.2], [0.7, -1.5]];
    let table = Table::from_numbers(units, rows).unwrap();
    let [found, wanted] =
        [layered, direct].map(|own| predictability(&own.build().unwrap(), &table));
    assert_close(&found.values[..2], &wanted.values, 1e-3, "R²");
}

#[test]
fn real_units_have_the_r_squared_and_the_strength_of_their_correlation_in_any_units() {
    let (r, count, mut random) = (0.6, 4000, seed::stream(0, 0));
    let mut normal = || random.sample::<f64, _>(StandardNormal);
    let draws = (0..count).map(|_| [normal(), normal()]).collect_vec();
    for scale in [1.0, 1e6] {
        let (units, precision) = (Unit::numbered(2, &Spelling::real()), 1.0 / (1.0 - r * r));
        let mut builder = Builder::new(units.clone());
        builder.add(&[0, 1], r * precision / scale);
        builder.set_potential(0, Potential { centre: 50.0, precision });
        builder.set_potential(1, Potential { centre: 0.0, precision: precision / (scale * scale) });
        let mut machine = builder.build().unwrap();
        machine.origin.spreads = vec![1.0, scale];
        let rows = draws.iter().map(|[x, noise]| [50.0 + x, scale * (r * x + 0.8 * noise)]);
        let found = predictability(&machine, &Table::from_numbers(units, rows).unwrap());
        let error = 2.0 * r * (1.0 - r * r) / f64::from(count).sqrt();
        assert_close(&found.values, &[r * r; 2], 3.0 * error, "R²");
        assert_close(&found.errors, &[error; 2], 0.1 * error, "errors");
        let strengths = NodeMeasures::of(&machine).strength.values;
        assert_close(&strengths, &[r * precision; 2], 1e-9, "strengths");
    }
}

#[test]
fn measures_of_noise_are_as_stable_as_overlapping_means_are() {
    // Means over a share s of the rows correlate √s with those over all, which is 0.7 near a half.
    let table = flipping(&[0.5; 200], 200, 1);
    let means = |weights: &[f64]| {
        let sum = |column: usize| {
            let cells = table.rows().rows().map(|row| f64::from(row[column]) - 0.5);
            cells.zip(weights).map(|(cell, weight)| cell * weight).sum::<f64>()
        };
        Ok((0..200).map(|column| [sum(column), sum(column) + 10.0 * column as f64]).collect())
    };
    let measures = NodeMeasures::of(&Builder::new(spins(200)).build().unwrap());
    let find = |work: f64| {
        let settings = StabilitySettings { fit_work: 1.0, work, seed: 0 };
        stability(&measures, &table, means, settings, &Silent).unwrap()
    };
    let Stability { dropped, curves, subsets } = find(240.0).unwrap();
    let wanted = dropped.iter().map(|share| (1.0 - share).sqrt()).collect_vec();
    assert_close(&curves[0].mean, &wanted, 0.05, "correlations");
    assert!((0.3..0.45).contains(&curves[0].coefficient) && curves[1].coefficient == 0.75);
    assert!((40..=41).contains(&subsets) && find(100.0).is_none());
}
