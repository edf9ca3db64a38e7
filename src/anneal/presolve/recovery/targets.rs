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
        let squares = open.iter().map(|&at| &qubo.squares[at]).collect_vec();
        let system =
            System { qubo, memberships: qubo.memberships(squares.iter().copied()), squares };
        match system.targets(is_symmetric) {
            Ok(targets) => {
                open.iter().zip(targets).for_each(|(&at, target)| qubo.set_target(at, target));
                break;
            }
            Err(_) if !qubo.spend(0) => qubo.put_back(|number| open.binary_search(&number).is_ok()),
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
    memberships: Vec<usize>,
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
        // Counts whose estimates are about a half have no reward, and say only that at most one is
        // on.
        let kind = |square: &Square| (square.members.len(), square.penalty.to_bits());
        let counts = all().filter(|(square, _)| square.is_count());
        let excess =
            counts.map(|(square, own)| (kind(square), own - 0.52)).into_grouping_map().sum();
        let is_idle = |(square, &target): (&&Square, &i64)| {
            let [least, most] = square.range();
            let overlaps = square.units().any(|unit| self.memberships[unit] > 1);
            let is_unrewarded = square.is_count() && overlaps && excess[&kind(square)] < 0.0;
            target <= least || target >= most || is_unrewarded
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

    /// The targets b that leave the least of the linear terms. Where several do, as for the rows
    /// and columns of a table, the least `Σ P·b²` picks those that some x can meet.
    fn estimates(&self, is_symmetric: bool) -> Vec<f64> {
        let roots = self.squares.iter().map(|own| own.penalty.sqrt()).collect_vec();
        let rooted = |values: &[f64]| values.iter().zip(&roots).map(|(a, b)| a * b).collect_vec();
        let guesses = self.squares.iter().map(|own| own.penalty * own.target as f64).collect_vec();
        let taken = self.columns(&guesses);
        let steps = self.steps();
        // An objective such as a cut has no linear terms over spins, and large ones over bits.
        let [in_bits, in_spins] = [0.0, 0.5].map(|others| {
            let pull = |unit: usize| {
                let field = others * self.qubo.rows[unit].weights.iter().sum::<f64>();
                let pull = taken[unit] - 0.5 * (self.qubo.linear[unit] + field);
                match steps[unit] {
                    _ if self.memberships[unit] == 0 => 0.0,
                    Some(step) => (pull / step).round() * step,
                    None => pull,
                }
            };
            let pulls = (0..self.qubo.len()).map(pull).collect_vec();
            let fit = least_squares(
                pulls,
                |own| self.columns(&rooted(own)),
                |own| rooted(&self.sums(own)),
            );
            (fit.solution, norm(&fit.residual))
        });
        let rounding = 1e-20 * norm(&taken).max(norm(&self.qubo.linear));
        let best = if is_symmetric || 4.0 * in_spins.1 + rounding < in_bits.1 {
            in_spins
        } else {
            in_bits
        };
        best.0.iter().zip(&roots).map(|(own, root)| own / root).collect()
    }

    /// For each unit that is in a square of both signs and has one `|P·a|` in all its squares, that
    /// number. Whole targets pull on it by a multiple of that, and the rest is its cost. Were it
    /// left in, the costs along the paths of a network would add up to false supplies.
    fn steps(&self) -> Vec<Option<f64>> {
        let mut steps = vec![None; self.qubo.len()];
        let step = |square: &Square, own: i64| square.penalty * own.abs() as f64;
        for square in self.squares.iter().filter(|own| own.range()[0] < 0) {
            square
                .members
                .iter()
                .for_each(|&(unit, own)| steps[unit as usize] = Some(step(square, own)));
        }
        for square in &self.squares {
            for &(unit, own) in &square.members {
                steps[unit as usize].take_if(|known| *known != step(square, own));
            }
        }
        steps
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
            self.qubo.spend(2 * square.members.len());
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
