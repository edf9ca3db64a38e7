//! Small machines with numeric units, and their exact moments by quadrature.

use crate::machine::{Block, Graph, Kind, Potential, Spelling, Unit};
use crate::vector::add_multiple;
use crate::{Machine, seed};
use itertools::Itertools;
use rand::RngExt;

/// Every kind beside every other, in stacks and in complete graphs.
pub const MIXES: [&str; 9] =
    ["rr/bb", "rb/gn", "r3/ln", "bo/gg", "rb/l/n", "br/3", "r3nb", "lgo", "nb/n"];

/// A letter for each unit: `b`inary, `o`rdered, `r`eal or `g`aussian, re`l`u, bi`n`omial, or a number
/// of states. A slash begins a hidden layer, and without one all pairs are coupled.
pub fn numeric_machine(kinds: &str, size: f64, seed: u64) -> Machine {
    let (mut units, mut layers) = (Vec::new(), Vec::new());
    let slots = |units: &[Unit]| units.iter().map(Unit::slot_count).sum::<usize>() as u32;
    for (depth, layer) in kinds.split('/').enumerate() {
        let first = slots(&units);
        for letter in layer.chars() {
            let spelling = match letter {
                'b' => Ok(Spelling::spins()),
                'o' => Spelling::ordered(["low", "mid", "high"]),
                'r' | 'g' => Ok(Spelling::real()),
                'l' => Ok(Spelling::rectified()),
                'n' => Spelling::binomial(3),
                _ => Spelling::categorical(('1'..=letter).map(String::from)),
            };
            let name = format!("u{}", units.len());
            units.push(Unit { name, hidden: depth > 0, spelling: spelling.unwrap() });
        }
        layers.push(first..slots(&units));
    }
    let blocks =
        layers.iter().cloned().tuple_windows().map(|(a, b)| Block::Between(a, b)).collect();
    let graph = if layers.len() > 1 { Graph::new(units, blocks) } else { Graph::complete(units) };
    let (graph, mut random) = (graph.unwrap(), seed::stream(seed, 0));
    let potential = |unit: &Unit| match unit.kind().is_continuous() {
        true => Potential {
            centre: random.random_range(-9.0..9.0),
            precision: random.random_range(0.5..4.0),
        },
        false => Potential::default(),
    };
    let potentials = graph.units().iter().map(potential).collect_vec();
    let mut weights =
        (0..graph.term_count()).map(|_| size * random.random_range(-1.0..1.0)).collect_vec();
    let scales =
        (0..graph.slot_count() as u32).map(|slot| potentials[graph.unit_of(slot)].precision.sqrt());
    graph.scale_terms(&scales.collect_vec(), &mut weights);
    Machine::with_potentials(graph, weights, 0.7, potentials).unwrap()
}

/// Each term's product, and then `−x²/2` for the slot of each real visible unit.
pub fn features(machine: &Machine, numbers: &[f64]) -> Vec<f64> {
    let (graph, values, mut features) = (machine.graph(), machine.slot_values(numbers), Vec::new());
    graph.for_each_term(|_, slots| {
        features.push(slots.iter().map(|&slot| values[slot as usize]).product())
    });
    features
        .extend(graph.real_visible().map(|unit| -0.5 * values[graph.slots(unit).start].powi(2)));
    features
}

/// The log of the integral of `exp(−E)` over a row's NaNs, and the means of the [`features`].
pub fn quadrature(machine: &Machine, row: &[f64]) -> (f64, Vec<f64>) {
    quadrature_of(machine, row, |numbers| features(machine, numbers))
}

/// The same for any statistics. The trapezoid rule is good to about 10⁻⁶ on these smooth integrands.
pub fn quadrature_of(
    machine: &Machine,
    row: &[f64],
    statistics: impl Fn(&[f64]) -> Vec<f64>,
) -> (f64, Vec<f64>) {
    const STEP: f64 = 0.7;
    let nodes = |(unit, own): (usize, &Unit)| -> Vec<(f64, f64)> {
        let Potential { centre, precision } = machine.potential(unit);
        let (deviation, grid) =
            (precision.sqrt().recip(), (-20..18).map(|at| STEP * f64::from(at)));
        let node = |(at, slope): (f64, f64)| (centre + deviation * at, deviation * slope * STEP);
        let ways = |count: u8| machine.conditional(unit).log_multiplicity(count.into()).exp();
        match own.kind() {
            _ if !row[unit].is_nan() => vec![(row[unit], ways(row[unit] as u8))],
            Kind::Real => grid.map(|at| node((at, 1.0))).collect(),
            Kind::Rectified => {
                grid.map(|at| node((at.exp().ln_1p(), 1.0 / (1.0 + (-at).exp())))).collect()
            }
            Kind::Binomial(trials) => {
                (0..=trials).map(|count| (count.into(), ways(count))).collect()
            }
            _ => (0..own.state_count()).map(|state| (state as f64, 1.0)).collect(),
        }
    };
    let (mut total, mut sums) = (0.0, Vec::new());
    for point in machine.units().iter().enumerate().map(nodes).multi_cartesian_product() {
        let (numbers, widths): (Vec<_>, Vec<_>) = point.into_iter().unzip();
        let weight = widths.iter().product::<f64>() * (-machine.energy_at(&numbers)).exp();
        let features = statistics(&numbers);
        sums.resize(features.len(), 0.0);
        add_multiple(&mut sums, weight, &features);
        total += weight;
    }
    (total.ln(), sums.iter().map(|sum| sum / total).collect())
}
