//! The same suite for machines with numeric units, against [`Conditional`](crate::machine::Conditional)
//! and quadrature.

use super::*;
use crate::testing::numeric::*;
use itertools::Itertools;

const FREE: f64 = f64::NAN;

fn at(level: Level, machine: &Machine, count: usize, setup: &Setup) -> Box<dyn Chains> {
    continuous::start(machine, count, setup, level)
}

/// Rows that hold about a third of some chains' present numbers.
fn patchy(chains: &dyn Chains) -> States {
    let (mut rows, mut random) = (all_states(chains), seed::stream(9, 0));
    for (row, unit) in iproduct!(0..rows.len(), 0..rows.width()) {
        if random.random_bool(0.67) {
            rows.set_number(row, unit, FREE);
        }
    }
    rows
}

fn large_machines() -> [Machine; 2] {
    ["rb3rrro/lllll/gngbbg", "rb3lgno4rr"].map(|kinds| numeric_machine(kinds, 0.15, 3))
}

/// The largest miss of a statistic's mean over some rows, in their standard errors.
fn miss(rows: &[Vec<f64>], exact: &[f64]) -> f64 {
    let of_feature = |(feature, exact): (usize, &f64)| {
        let misses = rows.iter().map(|row| row[feature] - exact).collect_vec();
        misses.iter().sum::<f64>().abs() / (1e-6 + dot(&misses, &misses)).sqrt()
    };
    exact.iter().enumerate().map(of_feature).fold(0.0, f64::max)
}

#[test]
fn draws_match_quadrature_and_no_nearby_temperature() {
    for kinds in MIXES {
        let machine = numeric_machine(kinds, 0.45, 1);
        let mut rows = [0; 2].map(|_| vec![FREE; machine.units().len()]);
        rows[1][0] = ReferenceDistribution::of(&machine).unwrap().draw(1, 0).number(0, 0);
        let statistics = |numbers: &[f64]| {
            [features(&machine, numbers), vec![machine.energy_at(numbers)]].concat()
        };
        let exact = |row, beta| quadrature_of(&machine.scaled(beta).unwrap(), row, statistics).1;
        let exact = rows.each_ref().map(|row| [1.0, 1.1, 1.21].map(|beta| exact(row, beta)));
        let clamps = States::from_numbers(
            machine.units().iter().map(|unit| unit.kind().is_numeric()),
            &rows,
        );
        for (level, run) in iproduct!(levels(), 0..3) {
            let mut chains = at(level, &machine, 1 << 14, &Setup::default());
            chains.clamp(&clamps);
            match run {
                0 => chains.sweep(Rule::HeatBath, Betas::unit(15)),
                1 => chains.sweep(Rule::HeatBath, Betas::PerBatch(&[1.21], 15)),
                _ => chains.sweep_plainly(30),
            }
            let states = all_states(&*chains);
            let drawn = [0, 1].map(|row| {
                (row..states.len())
                    .step_by(2)
                    .map(|own| statistics(&states.numbers(own)))
                    .collect_vec()
            });
            let misses = |row: usize, rung: usize| miss(&drawn[row], &exact[row][rung]);
            let own = [0, 1].map(|row| misses(row, 2 * (run % 2)));
            assert!(own.iter().all(|&own| own < 4.5), "{kinds}, run {run} at {level:?}: {own:?}");
            assert!(misses(0, 1).max(misses(1, 1)) > 3.5, "{kinds} cannot tell temperatures apart");
        }
    }
}

#[test]
fn the_path_from_the_reference_leads_to_log_z() {
    for kinds in MIXES {
        let machine = numeric_machine(kinds, 0.45, 2);
        let exact = quadrature(&machine, &vec![FREE; machine.units().len()]).0;
        let reference =
            ReferenceDistribution::matching(&machine, &vec![0.3; machine.biases().len()]);
        for level in levels() {
            // With so few steps, only sweeps that keep each rung's own log weights are unbiased.
            let mut chains = at(level, &machine, 1 << 13, &with_reference(&reference));
            let mut log_z = reference.log_z();
            for [from, to] in (0..12).map(|step| [step, step + 1].map(|own| f64::from(own) / 12.0))
            {
                chains.sweep(Rule::HeatBath, Betas::PerBatch(&[from], 5));
                let [before, after] = [from, to].map(|beta| chains.log_weights(&[beta]).unwrap());
                let gains =
                    after.iter().zip(before).map(|(after, before)| after - before).collect_vec();
                log_z += normalised(&gains).0 - (gains.len() as f64).ln();
            }
            assert!((log_z - exact).abs() < 0.03, "{kinds} at {level:?}: {log_z} for {exact}");
        }
    }
}

#[test]
fn collapsed_sweeps_cross_between_clusters_that_block_sweeps_never_leave() {
    let mut machine = numeric_machine("r/b", 0.0, 1);
    let deviation = machine.potential(0).precision.sqrt().recip();
    machine.weights_mut().copy_from_slice(&[0.0, 0.0, 8.0 / deviation]);
    let mut chains = start(&machine, 1024, &Setup::default()).unwrap();
    let on = |chains: &dyn Chains| all_states(chains).rows().filter(|row| row[1] == 1).count();
    chains.set_states(&States::from_rows(2, [[UNKNOWN, 1]]));
    chains.sweep_plainly(20);
    assert_eq!(on(&*chains), 1024);
    chains.sweep(Rule::HeatBath, Betas::unit(1));
    assert!((450..574).contains(&on(&*chains)));
}

#[test]
fn energies_conditionals_and_log_weights_match_the_plain_rule() {
    for (level, machine) in iproduct!(levels(), large_machines()) {
        let (graph, mut chains) =
            (machine.graph().clone(), at(level, &machine, 70, &Setup::default()));
        // Other weights and precisions, with fields that reach far into a rectified unit's tail.
        let (mut weights, mut potentials) =
            (machine.weights().to_vec(), machine.potentials().to_vec());
        weights[..graph.slot_count()].iter_mut().for_each(|bias| *bias *= -40.0);
        graph.real_visible().for_each(|unit| potentials[unit].precision *= 1.7);
        let precisions = graph.real_visible().map(|unit| potentials[unit].precision);
        let parameters = weights.iter().copied().chain(precisions).collect_vec();
        let machine =
            Machine::with_potentials(graph.clone(), weights, machine.offset(), potentials).unwrap();
        let clamps = patchy(&*chains);
        chains.clamp(&clamps);
        chains.log_weights(&[1.0]).unwrap();
        chains.sibling(1, 0).unwrap().set_weights(&singles(&parameters));

        let (states, summed) = (all_states(&*chains), chains.summed_out());
        let (mut energies, mut rates, mut log_weights) = (Vec::new(), Vec::new(), Vec::new());
        for chain in 0..states.len() {
            let numbers = states.numbers(chain);
            let (values, mut fields) = (machine.slot_values(&numbers), machine.biases().to_vec());
            graph.for_each_term(|term, slots| {
                for (&own, &other) in slots.iter().zip(slots.iter().rev()).filter(|(a, b)| a != b) {
                    fields[own as usize] += machine.weights()[term] * values[other as usize];
                }
            });
            energies.push(machine.energy_at(&numbers));
            let mut log_weight = -energies[chain];
            for (unit, &number) in numbers.iter().enumerate() {
                let (law, slots) = (machine.conditional(unit), graph.slots(unit));
                let mut means = values[slots.clone()].to_vec();
                log_weight += law.log_multiplicity(number);
                if clamps.row(chain)[unit] == UNKNOWN {
                    let own = law.log_measure(number) + dot(&means, &fields[slots.clone()]);
                    means.copy_from_slice(&fields[slots.clone()]);
                    log_weight += (law.means(&mut means) - own) * f64::from(summed.contains(&unit));
                }
                let is_numeric = law.kind().is_numeric();
                rates.extend(slots.zip(means).map(|(slot, mean)| match is_numeric {
                    true => mean as f32,
                    false => graph.chance(slot, mean) as f32,
                }));
            }
            log_weights.push(log_weight);
        }
        assert_close(&chains.energies().unwrap(), &energies, 1e-4, "energies");
        assert_close(&chains.log_weights(&[1.0]).unwrap(), &log_weights, 1e-4, "log weights");
        assert_close(&chains.conditionals().unwrap(), &rates, 5e-5, "conditionals");
    }
}

#[test]
fn term_sums_are_plain_sums_if_clamped_and_unbiased_if_free() {
    for (level, machine) in iproduct!(levels(), large_machines()) {
        let mut chains = at(level, &machine, 200, &Setup::default());
        let states = all_states(&*chains);
        chains.clamp(&states);
        let weights = (0..150).map(|chain| (chain % 7) as f32 - 2.5).collect_vec();
        let mut expected = vec![1.0; features(&machine, &states.numbers(0)).len()];
        let mut sums = singles(&expected);
        for (chain, &weight) in weights.iter().enumerate() {
            crate::vector::add_multiple(
                &mut expected,
                weight.into(),
                &features(&machine, &states.numbers(chain)),
            );
        }
        chains.add_term_sums(&weights, &mut sums).unwrap();
        assert_close(&sums, &singles(&expected), 2e-3, "sums");
    }
    for kinds in MIXES {
        let machine = numeric_machine(kinds, 0.3, 4);
        let exact = quadrature(&machine, &vec![FREE; machine.units().len()]).1;
        let (mut chains, mut means) =
            (start(&machine, 1 << 15, &Setup::default()).unwrap(), vec![0.0; exact.len()]);
        chains.sweep(Rule::HeatBath, Betas::unit(10));
        chains.add_term_sums(&vec![1.0 / 32768.0; 1 << 15], &mut means).unwrap();
        assert_close(&means, &singles(&exact), 0.08, kinds);
    }
}

#[test]
fn numbers_are_held_with_all_their_digits_and_selected_on_any_number_of_threads() {
    for machine in large_machines() {
        let run = |threads| {
            let mut chains = start(&machine, 150, &Setup::default()).unwrap();
            let mut row = patchy(&*chains).picked([0]);
            row.set_number(0, 0, 0.1);
            chains.clamp(&row);
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| chains.sweep(Rule::HeatBath, Betas::unit(50)));
            let (before, parents) = (all_states(&*chains), (0..150).map(|own| own * own % 150));
            chains.select(&parents.clone().collect_vec());
            assert!(all_states(&*chains) == before.picked(parents) && before.number(149, 0) == 0.1);
            before
        };
        assert!(run(1) == run(3));
    }
}

#[test]
fn at_zero_temperature_numeric_chains_end_in_a_minimum() {
    for machine in large_machines() {
        let mut chains = start(&machine, 1, &Setup::default()).unwrap();
        chains.sweep(Rule::HeatBath, Betas::PerSweep(&[f64::INFINITY; 60]));
        let end = all_states(&*chains).numbers(0);
        let others = ReferenceDistribution::of(&machine).unwrap().draw(50, 1);
        for (row, unit) in iproduct!(0..others.len(), 0..end.len()) {
            let mut moved = end.clone();
            moved[unit] = others.number(row, unit);
            assert!(machine.energy_at(&moved) > machine.energy_at(&end) - 1e-5);
        }
    }
}

#[test]
fn a_gpu_refuses_a_numeric_unit_by_name() {
    let setup = Setup { device: Device::Gpu, ..Setup::default() };
    let refusal = start(&numeric_machine("b/l", 0.1, 1), 1, &setup).err().unwrap().to_string();
    assert!(refusal.contains("\"u1\" is rectified"), "{refusal}");
}
