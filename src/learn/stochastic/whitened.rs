//! Steps scaled by the inverse covariance of the terms, which is never formed.
//!
//! Centred features are scaled to one size. What correlation is left lies mostly in a few
//! directions, which Lanczos's method finds from a sample of states, and which are shrunk.

use super::trainer::Optimiser;
use crate::chains::{self, Chains, Setup};
use crate::learn::centring::Centring;
use crate::learn::problem::Problem;
use crate::statistics::{mean, variance};
use crate::vector::{add_singles, dot_singles, singles};
use crate::{Machine, Result, States, seed};
use rand::RngExt;

/// No direction is taken to be flatter than this, since a sample may have missed its variance.
const FLATTEST: f32 = 0.5;

pub(super) struct Whitened {
    centring: Centring,
    /// Clamped chains that hold the sample.
    probe: Box<dyn Chains>,
    /// One over each centred feature's size.
    scales: Vec<f32>,
    /// Unit vectors, each with the share of it that is taken out.
    steep: Vec<(Vec<f32>, f32)>,
    /// The largest variance that is left.
    remaining: f32,
    /// The most that one step may change the distribution, as the variance of its log ratio.
    largest_change: f32,
}

impl Whitened {
    /// `floor` and the penalty per row are added to each feature's variance, so that a rare one gets no wild steps.
    pub fn new(
        problem: &Problem,
        sample: &States,
        [floor, decay]: [f32; 2],
        largest_change: f32,
        random: &mut seed::Random,
    ) -> Self {
        let terms = problem.graph().term_count();
        let mut probe = chains::start(
            &Machine::blank(problem.start.graph().clone()),
            sample.len(),
            &Setup { device: problem.device, ..Setup::default() },
        )
        .expect("device");
        probe.clamp(sample);
        let mut means = vec![0.0; terms];
        probe
            .add_term_sums(&vec![1.0 / sample.len() as f32; sample.len()], &mut means)
            .expect("device");
        let centring = Centring::new(problem);
        let squares = centring.mean_squares(terms, Some(&means), floor);
        let scales = squares
            .iter()
            .map(|&square| if square > 0.0 { (square + decay).sqrt().recip() } else { 0.0 })
            .collect();
        let mut whitened = Self {
            centring,
            probe,
            scales,
            steep: Vec::new(),
            remaining: FLATTEST,
            largest_change,
        };
        whitened.find_steep_directions((20_000_000 / terms).clamp(8, 64).min(terms), random);
        whitened
    }

    /// The variance, over the sample, of the change in log probability that `change` makes.
    pub fn variance_of(&mut self, change: &[f32]) -> f64 {
        self.probe.set_weights(change);
        variance(&self.probe.energies().expect("device"))
    }

    fn scale(&self, numbers: &mut [f32]) {
        numbers.iter_mut().zip(&self.scales).for_each(|(number, scale)| *number *= scale);
    }

    /// The covariance of the scaled features, times a vector.
    fn covariance_times(&mut self, direction: &[f32]) -> Vec<f32> {
        let mut numbers = direction.to_vec();
        self.scale(&mut numbers);
        self.centring.uncentre(&mut numbers);
        self.probe.set_weights(&numbers);
        let energies = self.probe.energies().expect("device");
        let centre = mean(&energies);
        let loads: Vec<f64> =
            energies.iter().map(|energy| (centre - energy) / energies.len() as f64).collect();
        numbers.fill(0.0);
        self.probe.add_term_sums(&singles(&loads), &mut numbers).expect("device");
        self.centring.centre(&mut numbers);
        self.scale(&mut numbers);
        numbers
    }

    fn find_steep_directions(&mut self, steps: usize, random: &mut seed::Random) {
        let mut next: Vec<f32> = self
            .scales
            .iter()
            .map(|&scale| if scale > 0.0 { random.random_range(-1.0..1.0) } else { 0.0 })
            .collect();
        let (mut basis, mut diagonal, mut lengths) =
            (Vec::<Vec<f32>>::new(), Vec::new(), vec![dot_singles(&next, &next).sqrt()]);
        while basis.len() < steps && lengths[basis.len()] > 1e-3 {
            let vector: Vec<f32> =
                next.iter().map(|number| number / lengths[basis.len()]).collect();
            next = self.covariance_times(&vector);
            diagonal.push(dot_singles(&next, &vector));
            basis.push(vector);
            for vector in basis.iter().rev().chain(&basis) {
                let overlap = dot_singles(&next, vector);
                add_singles(&mut next, -overlap, vector);
            }
            lengths.push(dot_singles(&next, &next).sqrt());
        }
        let size = basis.len();
        let entry = |i: usize, j: usize| match i.abs_diff(j) {
            0 => f64::from(diagonal[i]),
            1 => f64::from(lengths[i.max(j)]),
            _ => 0.0,
        };
        let Ok(eigen) = faer::Mat::from_fn(size, size, entry).self_adjoint_eigen(faer::Side::Lower)
        else {
            return;
        };
        for pair in (0..size).rev() {
            let value = eigen.S()[pair] as f32;
            let doubt = lengths[size] * eigen.U()[(size - 1, pair)].abs() as f32;
            if doubt > 0.05 * value || value < FLATTEST || pair == 0 {
                self.remaining = (value + doubt).max(FLATTEST);
                break;
            }
            let mut direction = vec![0.0; next.len()];
            basis.iter().enumerate().for_each(|(row, vector)| {
                add_singles(&mut direction, eigen.U()[(row, pair)] as f32, vector)
            });
            self.steep.push((direction, value));
        }
        self.steep
            .iter_mut()
            .for_each(|(_, value)| *value = (1.0 - self.remaining / *value).max(0.0));
    }
}

impl Optimiser for Whitened {
    fn step(
        &mut self,
        rate: f32,
        decay: f32,
        gradient: &mut [f32],
        weights: &mut [f32],
    ) -> Result<()> {
        let units = self.centring.offsets.len();
        add_singles(&mut gradient[units..], -decay, &weights[units..]);
        self.centring.centre(gradient);
        self.scale(gradient);
        let mut length = dot_singles(gradient, gradient);
        for (direction, share) in &self.steep {
            let along = dot_singles(gradient, direction);
            add_singles(gradient, -share * along, direction);
            length -= share * along * along;
        }
        let rate = rate.min((self.largest_change * self.remaining / length.max(1e-20)).sqrt());
        self.scale(gradient);
        self.centring.uncentre(gradient);
        add_singles(weights, rate / self.remaining, gradient);
        Ok(())
    }
}
