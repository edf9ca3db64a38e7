//! Settles the targets of the squares without slack, all together, since each unit's linear term
//! mixes those of all its squares.

use super::qubo::{Qubo, Square};
use itertools::Itertools;

const MOST_ITERATIONS: usize = 200;

/// Gives the squares the whole targets that best explain the linear terms, and puts back those that
/// cannot hold beside the others.
pub(super) fn settle(qubo: &mut Qubo, is_symmetric: bool) {
    loop {
        let open = qubo.squares.iter().positions(|own| !own.has_slack).collect_vec();
        if open.is_empty() {
            return;
        }
        let system = System { qubo, squares: open.iter().map(|&at| &qubo.squares[at]).collect() };
        match system.targets(is_symmetric) {
            Ok(targets) => {
                open.iter().zip(targets).for_each(|(&at, target)| qubo.set_target(at, target));
                break;
            }
            Err(doubtful) => {
                qubo.put_back(|number| open.binary_search(&number).is_ok_and(|at| doubtful[at]))
            }
        }
    }
    let counts = || qubo.squares.iter().filter(|own| own.is_count());
    let one_off = counts().filter(|own| own.target + 1 == own.members.len() as i64).count();
    if one_off > counts().filter(|own| own.target == 1).count() {
        qubo.flip();
    }
}

/// Some squares, as a matrix A with a row for each.
struct System<'a> {
    qubo: &'a Qubo,
    squares: Vec<&'a Square>,
}

impl System<'_> {
    /// Their targets, or else which of them to give up.
    fn targets(&self, is_symmetric: bool) -> Result<Vec<i64>, Vec<bool>> {
        let estimates = self.estimates(is_symmetric);
        let all = || self.squares.iter().zip(&estimates);
        let is_group = |square: &Square, estimate: f64| square.is_count() && estimate < 1.5;
        let rounded = |scale: f64| {
            let round = |(square, &estimate): (&&Square, &f64)| match is_group(square, estimate) {
                true => 1,
                false => (scale * estimate).round() as i64,
            };
            all().map(round).collect_vec()
        };
        let targets = rounded(1.0);
        let is_idle = |(square, &target): (&&Square, &i64)| {
            let [least, most] = square.range();
            target <= least || target >= most
        };
        let idle = self.squares.iter().zip(&targets).map(is_idle).collect_vec();
        if idle.contains(&true) {
            return Err(idle);
        }
        if self.clashes(&targets).is_none() {
            return Ok(targets);
        }
        // Linear costs shift all the estimates in proportion, and the groups show by how much.
        let groups = all().filter(|&(square, &estimate)| is_group(square, estimate)).collect_vec();
        let sum: f64 = groups.iter().map(|group| group.1).sum();
        let targets = rounded(if sum > 0.0 { groups.len() as f64 / sum } else { 1.0 });
        let Some(clashes) = self.clashes(&targets) else { return Ok(targets) };
        // One-hot groups are trusted most. Of those, the smaller are more, and may be at most one.
        let trust = |at: usize| match is_group(self.squares[at], estimates[at]) {
            true => self.squares[at].members.len(),
            false => 0,
        };
        let least = clashes.iter().positions(|&clashes| clashes).map(trust).min();
        Err((0..clashes.len()).map(|at| clashes[at] && Some(trust(at)) == least).collect())
    }

    /// The targets b that leave the least of the linear terms. Where several do, as for the rows and
    /// columns of a table, the least `Σ P·b²` picks those that some x can meet.
    fn estimates(&self, is_symmetric: bool) -> Vec<f64> {
        let roots = self.squares.iter().map(|own| own.penalty.sqrt()).collect_vec();
        let rooted = |values: &[f64]| values.iter().zip(&roots).map(|(a, b)| a * b).collect_vec();
        let guesses = self.squares.iter().map(|own| own.penalty * own.target as f64).collect_vec();
        let taken = self.columns(&guesses);
        let mut is_member = vec![false; self.qubo.len()];
        self.squares.iter().flat_map(|own| own.units()).for_each(|unit| is_member[unit] = true);
        // An objective such as a cut has no linear terms over spins, and large ones over bits.
        let [in_bits, in_spins] = [0.0, 0.5].map(|others| {
            let pull = |unit: usize| {
                let field = others * self.qubo.rows[unit].weights.iter().sum::<f64>();
                let pull = taken[unit] - 0.5 * (self.qubo.linear[unit] + field);
                if is_member[unit] { pull } else { 0.0 }
            };
            let pulls = (0..self.qubo.len()).map(pull).collect_vec();
            let floor = 1e-20 * norm(&pulls);
            let fit = least_squares(
                pulls,
                |own| self.columns(&rooted(own)),
                |own| rooted(&self.sums(own)),
            );
            (fit.solution, norm(&fit.residual) + floor)
        });
        let best = if is_symmetric || 4.0 * in_spins.1 < in_bits.1 { in_spins } else { in_bits };
        best.0.iter().zip(&roots).map(|(own, root)| own / root).collect()
    }

    /// Which squares miss their targets, if not even real values of x can meet them all.
    fn clashes(&self, targets: &[i64]) -> Option<Vec<bool>> {
        let targets = targets.iter().map(|&own| own as f64).collect();
        let fit = least_squares(targets, |own| self.sums(own), |own| self.columns(own));
        let misses = fit.residual.iter().map(|own| own.abs() > 1e-4).collect_vec();
        (fit.is_converged && misses.contains(&true)).then_some(misses)
    }

    /// `A·x`.
    fn sums(&self, x: &[f64]) -> Vec<f64> {
        let term = |&(unit, own): &(u32, i64)| own as f64 * x[unit as usize];
        self.squares.iter().map(|square| square.members.iter().map(term).sum()).collect()
    }

    /// `Aᵀ·y`.
    fn columns(&self, y: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.qubo.len()];
        for (square, weight) in self.squares.iter().zip(y) {
            square
                .members
                .iter()
                .for_each(|&(unit, own)| sums[unit as usize] += own as f64 * weight);
        }
        sums
    }
}

struct Fit {
    solution: Vec<f64>,
    residual: Vec<f64>,
    is_converged: bool,
}

fn norm(values: &[f64]) -> f64 {
    values.iter().map(|own| own * own).sum()
}

/// The shortest x that brings `M·x` nearest to some values, by conjugate gradients (CGLS).
fn least_squares(
    values: Vec<f64>,
    times: impl Fn(&[f64]) -> Vec<f64>,
    transposed: impl Fn(&[f64]) -> Vec<f64>,
) -> Fit {
    let mut direction = transposed(&values);
    let (mut solution, mut residual) = (vec![0.0; direction.len()], values);
    let mut slope = norm(&direction);
    let level = 1e-24 * slope;
    for _ in 0..MOST_ITERATIONS {
        if slope <= level {
            break;
        }
        let change = times(&direction);
        let step = slope / norm(&change);
        solution.iter_mut().zip(&direction).for_each(|(own, by)| *own += step * by);
        residual.iter_mut().zip(&change).for_each(|(own, by)| *own -= step * by);
        let gradient = transposed(&residual);
        let kept = norm(&gradient) / std::mem::replace(&mut slope, norm(&gradient));
        direction.iter_mut().zip(gradient).for_each(|(own, new)| *own = new + kept * *own);
    }
    Fit { solution, residual, is_converged: slope <= level }
}
