//! The centring trick: pair terms measured from the units' means, `(xᵢ − μᵢ)(xⱼ − μⱼ)`
//! (Montavon and Müller 2012).
//!
//! The machine is the same, but a step no longer depends on which state is called on, and a
//! coupling no longer does a bias's work.

use super::Problem;
use crate::machine::Kind;
use crate::vector::{single_dot, singles, widest};
use fearless_simd::{Level, Simd, dispatch};
use std::ops::Range;

/// Consecutive terms that link one slot to consecutive slots.
#[derive(Clone, Copy)]
pub(super) struct PairRun {
    pub unit: usize,
    first_other: usize,
    first_term: usize,
    length: usize,
}

impl PairRun {
    pub fn others(&self) -> Range<usize> {
        self.first_other..self.first_other + self.length
    }

    pub fn terms(&self) -> Range<usize> {
        self.first_term..self.first_term + self.length
    }
}

/// The terms that are learned, and the means that pairs are measured from.
pub(super) struct Centring {
    pub offsets: Vec<f32>,
    /// The kind of each slot's unit.
    kinds: Vec<Kind>,
    pub biases: Vec<usize>,
    pub runs: Vec<PairRun>,
    pub products: Vec<usize>,
}

impl Centring {
    pub fn new(problem: &Problem) -> Self {
        let offsets = if problem.learns_biases {
            singles(&problem.means)
        } else {
            vec![0.0; problem.means.len()]
        };
        let mut centring = Self {
            kinds: (0..offsets.len() as u32)
                .map(|slot| problem.start.units()[problem.graph().unit_of(slot)].kind())
                .collect(),
            offsets,
            biases: Vec::new(),
            runs: Vec::new(),
            products: Vec::new(),
        };
        problem.graph().for_each_term(|term, units| match *units {
            _ if !problem.learns(units) => {}
            [_] => centring.biases.push(term),
            [unit, other] => centring.add_pair(term, unit as usize, other as usize),
            _ => centring.products.push(term),
        });
        centring
    }

    /// Measures hidden units from these means of the slots, and not from even chances.
    pub fn centre_on(&mut self, problem: &Problem, means: &[f32]) {
        let hidden = problem.graph().slots_of(&problem.graph().hidden());
        for slot in hidden.into_iter().filter(|_| problem.learns_biases) {
            self.offsets[slot] = means[slot];
        }
    }

    fn add_pair(&mut self, term: usize, unit: usize, other: usize) {
        match self.runs.last_mut() {
            Some(run) if (run.unit, run.others().end, run.terms().end) == (unit, other, term) => {
                run.length += 1
            }
            _ => self.runs.push(PairRun { unit, first_other: other, first_term: term, length: 1 }),
        }
    }

    /// Turns a gradient in the machine's weights into one in the centred weights.
    pub fn centre(&self, gradient: &mut [f32]) {
        let units = self.offsets.len();
        let (biases, couplings) = gradient.split_at_mut(units);
        widest(
            #[inline(always)]
            || {
                for run in &self.runs {
                    let (offset, bias) = (self.offsets[run.unit], biases[run.unit]);
                    let others = self.offsets[run.others()].iter().zip(&biases[run.others()]);
                    for (slope, (other_offset, other_bias)) in
                        couplings[run.first_term - units..].iter_mut().zip(others)
                    {
                        *slope -= offset * other_bias + other_offset * bias;
                    }
                }
            },
        );
    }

    /// Turns a step in the centred weights into one in the machine's.
    pub fn uncentre(&self, step: &mut [f32]) {
        let units = self.offsets.len();
        let (biases, couplings) = step.split_at_mut(units);
        dispatch!(Level::new(), simd => for run in &self.runs {
            self.shift_biases(simd, run, &couplings[run.first_term - units..][..run.length], biases);
        });
    }

    /// Adds to the biases what keeps the mean fields as they were, after a run's couplings moved.
    #[inline(always)]
    pub fn shift_biases<S: Simd>(&self, simd: S, run: &PairRun, steps: &[f32], biases: &mut [f32]) {
        let offset = self.offsets[run.unit];
        biases[run.unit] -= single_dot(simd, steps, &self.offsets[run.others()]);
        biases[run.others()].iter_mut().zip(steps).for_each(|(bias, step)| *bias -= offset * step);
    }

    /// The mean square of each centred feature, and 0 for a term that is not learned: the larger of
    /// what independent units would give and, if they are known, what the terms' `means` imply. To
    /// that is added `damping`, or a quarter of it for each slot whose range is half a binary one's.
    pub fn mean_squares(&self, terms: usize, means: Option<&[f32]>, damping: f32) -> Vec<f32> {
        // (x − μ)² = a + b·x, since x² is 1 or x. A numeric slot is whitened, and taken to have 1.
        let line = |(&offset, kind): (&f32, &Kind)| match f64::from(offset) {
            _ if kind.is_numeric() => (1.0, 0.0, 1.0),
            mu if kind.is_one_hot() => (mu * mu, 1.0 - 2.0 * mu, 0.25),
            mu => (1.0 + mu * mu, -2.0 * mu, 1.0),
        };
        let lines: Vec<(f64, f64, f32)> = self.offsets.iter().zip(&self.kinds).map(line).collect();
        let variance = |slot: usize| {
            ((lines[slot].0 + lines[slot].1 * f64::from(self.offsets[slot])) as f32).max(1e-6)
        };
        let variances: Vec<f32> = (0..lines.len()).map(variance).collect();
        let mut squares = vec![0.0; terms];
        self.biases
            .iter()
            .for_each(|&slot| squares[slot] = variances[slot] + damping * lines[slot].2);
        self.products.iter().for_each(|&term| squares[term] = 1.0 + damping);
        for run in &self.runs {
            for (term, other) in run.terms().zip(run.others()) {
                let [(a, b, own_range), (c, d, other_range)] = [lines[run.unit], lines[other]];
                let seen = means.map_or(0.0, |means| {
                    a * c
                        + b * c * f64::from(means[run.unit])
                        + a * d * f64::from(means[other])
                        + b * d * f64::from(means[term])
                });
                squares[term] = (variances[run.unit] * variances[other]).max(seen as f32)
                    + damping * own_range * other_range;
            }
        }
        squares
    }
}
