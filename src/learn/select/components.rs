//! A start for the hidden layer above real columns. From random couplings, binary units settle on
//! mixtures of the data's causes, and Gaussian ones take thousands of steps to reach strong factors.
//!
//! Binary units begin at independent components, which are what they end near (Melchior, Wang and
//! Wiskott 2017). Other kinds begin at a factor analysis, which Gaussian units amount to.

use crate::learn::plan::ComponentPlan;
use crate::learn::{Data, Problem};
use crate::machine::Kind;
use crate::seed;
use crate::statistics::mean;
use crate::vector::{add_multiple, dot};
use faer::Mat;
use itertools::Itertools;
use rand::RngExt;

/// A binary unit's field has this standard deviation, and comes only from components that have this
/// much of a column's variance. Set on generated RBMs and mixtures.
const SHARPNESS: f64 = 1.5;
const LEAST_VARIANCE: f64 = 0.5;
/// A factor analysis leaves each column this share of its variance as noise, as R's `factanal` does,
/// and no factor is stronger than this, in the noise's variances.
const LEAST_NOISE: f64 = 0.005;
const STRONGEST_FACTOR: f64 = 1e4;
/// A row beyond a rectified unit's cut would be put down to noise. So at first the lowest is so many of
/// the unit's standard deviations above it.
const CLEARANCE: f64 = 0.3;

/// A hidden unit, in [whitened](crate::learn::whitening) terms.
struct Component {
    couplings: Vec<f64>,
    /// Its field at the data's mean, and its own mean.
    field: f64,
    mean: f64,
}

/// The same problem, from that start.
pub(in crate::learn) fn started(problem: &Problem, data: &Data, plan: ComponentPlan) -> Problem {
    let (graph, random) = (problem.graph(), &mut seed::stream(problem.seed, 6));
    let (rows, columns) = (data.table.rows(), data.table.rows().numeric_columns());
    let picked = data.picked(plan.rows, random).members;
    let root = (picked.len() as f64).sqrt();
    let value = |row: usize, column: usize| rows.number(picked[row].0, columns[column]) / root;
    let values = Mat::from_fn(picked.len(), columns.len(), value);
    let mut axes = Mat::from_fn(columns.len(), plan.count, |_, _| random.random_range(-1.0..1.0));
    let first = graph.slots(graph.hidden()[0]).start;
    let (scales, components) = match graph.units()[graph.hidden()[0]].kind() {
        Kind::Binary => {
            let rounds = if data.table.has_gaps() { plan.rounds } else { 0 };
            let (scales, scaled) = scaled_by_noise(&values, &mut axes, rounds);
            let filled = Mat::from_fn(picked.len(), columns.len(), |row, own| {
                scaled[(row, own)] / scales[own]
            });
            (vec![1.0; columns.len()], independent_components(&filled, axes, plan.rounds))
        }
        kind => {
            // With an axis for each column, none of the variance would be left as noise.
            axes.truncate(columns.len(), plan.count.min(columns.len() - 1).max(1));
            let (scales, scaled) = scaled_by_noise(&values, &mut axes, plan.rounds);
            (scales, factors(&scaled, axes, kind))
        }
    };

    let mut problem = problem.starting_from(problem.start.clone()).independent();
    let (mut whitened, slots) = (problem.whitened(&problem.start).into_owned(), graph.slot_count());
    let (weights, mut places) = (whitened.weights_mut(), vec![None; slots]);
    for (place, (unit, scale)) in graph.real_visible().zip(scales).enumerate() {
        (places[graph.slots(unit).start], weights[slots + place]) = (Some(place), scale.ln());
    }
    graph.for_each_term(|term, members| {
        if let &[below, above] = members
            && let Some(place) = places[below as usize]
            && let Some(own) = (above as usize).checked_sub(first).and_then(|at| components.get(at))
        {
            weights[term + columns.len()] = own.couplings[place];
            weights[below as usize] -= own.couplings[place] * own.mean;
            weights[above as usize] = own.field;
        }
    });
    let scales = &problem.whitening.as_ref().expect("some units are real").scales;
    (first..)
        .zip(&components)
        .for_each(|(slot, own)| problem.means[slot] = own.mean / scales[slot]);
    problem.start = problem.with_symmetry_broken(&problem.unwhitened(whitened), random);
    problem.untrained = true;
    problem
}

/// FastICA (Hyvärinen 1999) among the leading principal components. A skewed source is a rare cause.
fn independent_components(values: &Mat<f64>, mut axes: Mat<f64>, rounds: usize) -> Vec<Component> {
    let mut variances = Vec::new();
    (0..rounds).for_each(|_| variances = iterate_subspace(values, &mut axes));
    let count = variances.iter().take_while(|&&variance| variance > LEAST_VARIANCE).count();
    let (axes, rows) = (axes.subcols(0, count), values.nrows());
    // Below each source are the couplings that give it, so that both change alike.
    let mut basis = faer::concat![[values * axes], [axes]];
    orthonormalise(&mut basis, rows);
    let (sources, root) = (basis.subrows(0, rows), (rows as f64).sqrt());
    let mut rotation = Mat::<f64>::identity(count, count);
    for _ in 0..rounds {
        let mut bent = sources * &rotation;
        for own in 0..count {
            let source = bent.col_as_slice_mut(own);
            source.iter_mut().for_each(|value| *value = (*value * root).tanh() / root);
            let slope = 1.0 - dot(source, source);
            rotation.col_as_slice_mut(own).iter_mut().for_each(|entry| *entry *= -slope);
        }
        rotation += sources.transpose() * bent;
        orthonormalise(&mut rotation, count);
    }
    let basis = basis * rotation;
    let component = |own: usize| {
        let (source, couplings) = basis.col_as_slice(own).split_at(rows);
        let field = -(0.5 * skewness(source)).asinh();
        let couplings = couplings.iter().map(|coupling| SHARPNESS * coupling).collect();
        Component { couplings, field, mean: field.tanh() }
    };
    (0..count).map(component).collect()
}

/// A factor analysis: each column's scale, which is one over its noise, and the values so scaled. At the
/// optimum the factors are their principal `axes` (Lawley 1940). Gaps get what those predict.
fn scaled_by_noise(values: &Mat<f64>, axes: &mut Mat<f64>, rounds: usize) -> (Vec<f64>, Mat<f64>) {
    let (rows, columns) = values.shape();
    let known = |row: usize, column: usize| Some(values[(row, column)]).filter(|own| !own.is_nan());
    let mut scaled = Mat::from_fn(rows, columns, |row, column| known(row, column).unwrap_or(0.0));
    let mut scales = vec![1.0; columns];
    iterate_subspace(&scaled, axes);
    for _ in 0..rounds {
        iterate_subspace(&scaled, axes);
        let predicted = &scaled * &*axes * axes.transpose();
        for (column, scale) in scales.iter_mut().enumerate() {
            let predicted = |row: usize| predicted[(row, column)] / *scale;
            let square = |row| known(row, column).map(|own| (own - predicted(row)).powi(2));
            let squares = (0..rows).filter_map(square).collect_vec();
            // The noise is what the axes leave, and the part of it that lies along them.
            let along = axes.row(column).squared_norm_l2() / (*scale * *scale);
            let noise = if squares.is_empty() { 1.0 } else { rows as f64 * mean(&squares) + along };
            let next = noise.max(LEAST_NOISE).sqrt().recip();
            for (row, own) in scaled.col_as_slice_mut(column).iter_mut().enumerate() {
                *own = next * known(row, column).unwrap_or_else(|| predicted(row));
            }
            *scale = next;
        }
    }
    (scales, scaled)
}

/// Units of a numeric kind that have the variances of these values along their principal axes.
fn factors(values: &Mat<f64>, mut axes: Mat<f64>, kind: Kind) -> Vec<Component> {
    iterate_subspace(values, &mut axes);
    let variances = iterate_subspace(values, &mut axes);
    let sources = values * &axes;
    let component = |(own, &variance): (usize, &f64)| {
        let variance = variance.clamp(1.0, STRONGEST_FACTOR);
        let length = (1.0 - variance.recip()).sqrt().copysign(skewness(sources.col_as_slice(own)));
        let couplings = axes.col_as_slice(own).iter().map(|axis| length * axis).collect();
        let [field, mean] = match kind {
            Kind::Rectified => {
                let fields = sources.col_as_slice(own).iter().map(|source| length * source);
                let lowest = fields.fold(0.0, f64::min) * (values.nrows() as f64).sqrt();
                [CLEARANCE * variance.sqrt() - lowest; 2]
            }
            Kind::Binomial(trials) => [0.0, f64::from(trials).sqrt()],
            _ => [0.0; 2],
        };
        Component { couplings, field, mean }
    };
    variances.iter().enumerate().map(component).collect()
}

/// One step of orthogonal iteration toward the principal axes. Gives their variances.
fn iterate_subspace(values: &Mat<f64>, axes: &mut Mat<f64>) -> Vec<f64> {
    *axes = values.transpose() * (values * &*axes);
    orthonormalise(axes, values.ncols())
}

/// Gram–Schmidt on the columns, as judged by their first `rows`. Gives the length that each had left;
/// one that had none becomes zero.
fn orthonormalise(matrix: &mut Mat<f64>, rows: usize) -> Vec<f64> {
    let columns = 0..matrix.ncols();
    let of_column = |column: usize| {
        let mut own = matrix.col_as_slice(column).to_vec();
        for earlier in (0..column).map(|earlier| matrix.col_as_slice(earlier)) {
            let overlap = dot(&own[..rows], &earlier[..rows]);
            add_multiple(&mut own, -overlap, earlier);
        }
        let length = dot(&own[..rows], &own[..rows]).sqrt();
        let factor = if length > 1e-8 { length.recip() } else { 0.0 };
        matrix
            .col_as_slice_mut(column)
            .iter_mut()
            .zip(own)
            .for_each(|(entry, own)| *entry = factor * own);
        length
    };
    columns.map(of_column).collect()
}

/// Of values with a mean of 0 whose squares sum to 1; otherwise only its sign is right.
fn skewness(values: &[f64]) -> f64 {
    let root = (values.len() as f64).sqrt();
    mean(&values.iter().map(|value| (value * root).powi(3)).collect_vec())
}
