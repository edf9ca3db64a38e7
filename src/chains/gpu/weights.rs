//! Weights in f64, for a device that adds in f32.
//!
//! Each weight is split into a sum of f32 parts, from coarse to fine, which are stored in planes.
//! Energies add all planes, in fixed point. Fields add only the first, unless they are large: then
//! the first is rounded so that its sums are exact, and the second is added after they cancel.

use crate::Machine;
use crate::chains::{Precision, Setup};

/// Past this largest local field, an f32 field could be off by 10⁻⁴.
const LARGE_FIELD: f64 = 2048.0;
/// With the largest field scaled to 1, sums of multiples of this, and of its half, are exact.
const GRAIN: f64 = 1.0 / (1 << 22) as f64;
/// The coefficient that stands for zero temperature in rule.wgsl, and the largest other one.
const FROZEN: f32 = f32::MAX;
const MAX_GAIN: f64 = 1e28;

/// How the weights on the device were scaled and split.
#[derive(Clone, Copy)]
pub(super) struct Scaling {
    /// A power of two, which all weights were divided by.
    pub scale: f64,
    /// No less than the sum of the scaled weights' sizes.
    pub bound: f64,
    pub field_planes: u32,
    pub energy_planes: u32,
    pub tolerance: f32,
    /// How many times the weights have been replaced.
    pub version: u64,
}

pub(super) struct Planes {
    /// Plane after plane, a number for each term, each clause and each reference bias.
    pub numbers: Vec<f32>,
    pub scaling: Scaling,
    /// Whether the machine is one whose fields and log weights need more than f32.
    pub large: bool,
}

impl Planes {
    pub fn new(machine: &Machine, setup: &Setup) -> Self {
        let largest = machine.largest_field();
        let scale =
            if largest > 0.0 { power_of_two_above(largest.max(f64::MIN_POSITIVE)) } else { 1.0 };
        let costs = machine.clause_costs().iter().map(|cost| -cost);
        let weights: Vec<f64> =
            machine.weights().iter().copied().chain(costs).map(|weight| weight / scale).collect();
        let rounded = |weight: f64| (weight / GRAIN).round() * GRAIN;
        let exact = weights.iter().all(|&weight| rounded(weight) == weight);
        let large = setup.precision == Precision::Full && largest > LARGE_FIELD;
        let planes = if large && !exact { 3 } else { 2 };

        let no_reference = vec![0.0; machine.biases().len()];
        let reference =
            setup.reference.as_ref().map_or(&no_reference[..], |reference| reference.biases());
        let coarse = weights.iter().map(|&weight| if large { rounded(weight) } else { weight });
        let mut numbers: Vec<f32> =
            coarse.chain(reference.iter().copied()).map(|number| number as f32).collect();
        let count = numbers.len();
        for _ in 1..planes {
            for (place, number) in weights.iter().chain(reference).enumerate() {
                let so_far = numbers[place..].iter().step_by(count);
                numbers.push(so_far.fold(*number, |rest, &part| rest - f64::from(part)) as f32);
            }
        }
        let (field_planes, tolerance) = match (exact, large) {
            (true, _) => (1, 0.0),
            (false, true) => (2, GRAIN * GRAIN),
            (false, false) => (1, GRAIN),
        };
        let scaling = Scaling {
            scale,
            bound: weights.iter().map(|weight| weight.abs()).sum(),
            field_planes,
            energy_planes: if exact { 1 } else { planes },
            tolerance: tolerance as f32,
            version: 0,
        };
        Self { numbers, scaling, large }
    }
}

impl Scaling {
    /// For weights that come as f32, and go to the device as they are.
    pub fn replaced_by(self, weights: [&[f32]; 2]) -> Self {
        // Absolute values order as their bits do, and a maximum of integers vectorises.
        let bound = |weights: &[f32]| {
            let largest = weights.iter().map(|weight| weight.abs().to_bits()).max().unwrap_or(0);
            f64::from(f32::from_bits(largest)) * weights.len() as f64
        };
        Self {
            scale: 1.0,
            bound: weights.map(bound).iter().sum(),
            field_planes: 1,
            energy_planes: 1,
            tolerance: 0.0,
            version: self.version + 1,
        }
    }

    /// The coefficients of the scaled field and of the reference bias in a log weight at β.
    pub fn coefficients(&self, beta: f64) -> [f32; 2] {
        match beta {
            f64::INFINITY => [FROZEN, 0.0],
            _ => [beta * self.scale, 1.0 - beta].map(|gain| gain.clamp(-MAX_GAIN, MAX_GAIN) as f32),
        }
    }
}

/// The factor that takes sums of up to `bound` to fixed point, with at most 2³⁰ in the high word.
pub(super) fn fixed_scale(bound: f64) -> f32 {
    (f64::from(1 << 30) / power_of_two_above(bound.max(1e-20))) as f32
}

/// The value of a fixed-point total.
pub(super) fn from_fixed(total: i64, fixed_scale: f32) -> f64 {
    total as f64 / 2f64.powi(32) / f64::from(fixed_scale)
}

fn power_of_two_above(number: f64) -> f64 {
    2f64.powi(number.log2().ceil() as i32)
}
