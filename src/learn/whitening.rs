//! The coordinates in which a machine with numeric units learns: each slot in its conditional standard
//! deviations, as in Hinton (2010), and the log of each real visible unit's scale.
//!
//! There a step or a penalty means the same for any unit. Optimisers see these coordinates as the
//! weights of a *whitened* machine, which has one more unit for each log scale. Its bias is that log.

mod normalisability;

use crate::machine::{Graph, Kind, Spelling, Unit};
use crate::vector::widest;
use crate::{Machine, Result};
use itertools::{Itertools, izip};
use normalisability::Normalisability;
use std::ops::{AddAssign, Mul};
use std::sync::Arc;

/// With heavy tails, the likelihood of rectified units rises right up to the boundary of the machines
/// that can be normalised, where learning would stall. So for each row it gains this multiple of the log
/// determinant of the precision matrix. A Gaussian unit's likelihood has 0.5 of that already.
const BARRIER: f64 = 0.03;

/// `f32` for stochastic steps, and `f64` for exact ones.
pub(super) trait Float: Copy + Default + AddAssign + Mul<Output = Self> + Into<f64> {
    fn of(number: f64) -> Self;
}

impl Float for f32 {
    fn of(number: f64) -> Self {
        number as f32
    }
}

impl Float for f64 {
    fn of(number: f64) -> Self {
        number
    }
}

/// Converts to and from a machine's [parameters](Machine::parameters).
pub(super) struct Whitening {
    graph: Arc<Graph>,
    whitened: Arc<Graph>,
    /// What each slot is multiplied by, unless that is learned.
    pub scales: Vec<f64>,
    /// The slots whose scales are learned.
    reals: Vec<usize>,
    normalisability: Option<Normalisability>,
}

impl Whitening {
    pub fn new(machine: &Machine) -> Result<Self> {
        let graph = machine.graph().clone();
        let scale = |unit: usize| match graph.units()[unit].kind() {
            Kind::Binomial(_) => machine.spread(unit).recip(),
            _ => machine.potential(unit).precision.sqrt(),
        };
        let of_scale = |unit| Unit::visible(format!("\0{unit}"), Spelling::real());
        let units = graph.units().iter().cloned().chain(graph.real_visible().map(of_scale));
        let whitened = Arc::new(Graph::new(units.collect(), graph.blocks().to_vec())?);
        Ok(Self {
            scales: (0..graph.slot_count() as u32).map(|slot| scale(graph.unit_of(slot))).collect(),
            reals: graph.real_visible().map(|unit| graph.slots(unit).start).collect(),
            normalisability: Normalisability::new(&graph, whitened.slot_count()),
            whitened,
            graph,
        })
    }

    /// The machine's unit that a slot of the whitened one belongs to.
    pub fn unit_of(&self, slot: u32) -> usize {
        let own = (slot as usize).checked_sub(self.scales.len());
        self.graph.unit_of(own.map_or(slot, |place| self.reals[place] as u32))
    }

    /// Each slot's scale to a power, given those that are learned.
    fn powers<T: Float>(&self, learned: impl Iterator<Item = f64>, power: i32) -> Vec<T> {
        let mut scales = self.scales.clone();
        self.reals.iter().zip(learned).for_each(|(&slot, scale)| scales[slot] = scale);
        scales.iter().map(|scale| T::of(scale.powi(power))).collect()
    }

    /// The same, given the parameters.
    pub fn scales_to<T: Float>(&self, power: i32, parameters: &[T]) -> Vec<T> {
        let precisions = &parameters[parameters.len() - self.reals.len()..];
        self.powers(precisions.iter().map(|&precision| precision.into().sqrt()), power)
    }

    /// Turns parameters into coordinates.
    pub fn whiten<T: Float>(&self, numbers: &mut [T]) {
        self.graph.scale_terms(&self.scales_to(-1, numbers), numbers);
        let rest = &mut numbers[self.scales.len()..];
        rest.rotate_right(self.reals.len());
        rest[..self.reals.len()].iter_mut().for_each(|own| *own = T::of(0.5 * (*own).into().ln()));
    }

    /// Turns coordinates into parameters.
    pub fn unwhiten<T: Float>(&self, numbers: &mut [T]) {
        let rest = &mut numbers[self.scales.len()..];
        rest[..self.reals.len()]
            .iter_mut()
            .for_each(|own| *own = T::of((2.0 * (*own).into()).exp()));
        rest.rotate_left(self.reals.len());
        self.graph.scale_terms(&self.scales_to(1, numbers), numbers);
    }

    /// Turns a gradient at these parameters into one in the coordinates. A slot's scale is a factor of
    /// each weight that it has, and twice of its precision.
    pub fn chain_rule<T: Float>(&self, parameters: &[T], gradient: &mut [T]) {
        let (slots, terms) = (self.scales.len(), parameters.len() - self.reals.len());
        let mut sums = (0..slots).map(|slot| parameters[slot] * gradient[slot]).collect_vec();
        if !self.reals.is_empty() {
            self.graph.for_each_run(|slot, others, run| {
                let total =
                    add_products(&mut sums[others], &parameters[run.clone()], &gradient[run]);
                sums[slot] += total;
            });
        }
        for (slope, &precision, &slot) in
            izip!(&mut gradient[terms..], &parameters[terms..], &self.reals)
        {
            *slope = T::of(sums[slot].into() + 2.0 * (precision * *slope).into());
        }
        self.graph.scale_terms(&self.scales_to(1, parameters), gradient);
        gradient[slots..].rotate_right(self.reals.len());
    }

    /// The whitened machine.
    pub fn whitened(&self, machine: &Machine) -> Machine {
        let mut whitened = Machine::blank(self.whitened.clone());
        whitened.weights_mut().copy_from_slice(&machine.parameters());
        self.whiten(whitened.weights_mut());
        whitened
    }

    /// A machine `like` another, with the weights and precisions that a whitened one stands for.
    pub fn unwhitened(&self, whitened: &Machine, like: &Machine) -> Machine {
        let (mut machine, mut parameters) = (like.clone(), whitened.weights().to_vec());
        self.unwhiten(&mut parameters);
        machine.set_parameters(&parameters);
        machine
    }

    /// Whether any coordinates can fail to be [normalisable](Self::is_normalisable).
    pub fn has_boundary(&self) -> bool {
        self.normalisability.is_some()
    }

    /// Whether the machine of these coordinates can be normalised, with a margin for rounding.
    pub fn is_normalisable<T: Float>(&self, coordinates: &[T]) -> bool {
        self.normalisability.as_ref().is_none_or(|own| own.holds(|term| coordinates[term].into()))
    }

    /// Adds `sign` times the [barrier's](BARRIER) slopes to a gradient, and gives its value.
    pub fn add_barrier<T: Float>(&self, coordinates: &[T], sign: f64, gradient: &mut [T]) -> f64 {
        let is_needed = self.graph.units().iter().any(|unit| unit.kind() == Kind::Rectified);
        self.normalisability.as_ref().filter(|_| is_needed).map_or(0.0, |own| {
            let add = |term: usize, slope: f64| gradient[term] += T::of(sign * BARRIER * slope);
            BARRIER * own.log_determinant(|term| coordinates[term].into(), add)
        })
    }

    /// Halves the step from `before` to `after` until one that is `reach` times as long would leave the
    /// machine normalisable, and gives the share that is left. Such machines are a convex set, so the
    /// step then uses up at most 1/`reach` of the way to its boundary.
    pub fn shorten<T: Float>(&self, before: &[T], after: &mut [T], reach: f64) -> f64 {
        let Some(normalisability) = &self.normalisability else { return 1.0 };
        let at = |before: T, after: T, share: f64| {
            before.into() + share * (after.into() - before.into())
        };
        let fits = |share: &f64| {
            normalisability.holds(|term| at(before[term], after[term], reach * share))
        };
        let share = (0..24).map(|halvings| 0.5f64.powi(halvings)).find(fits).unwrap_or(0.0);
        if share < 1.0 {
            after
                .iter_mut()
                .zip(before)
                .for_each(|(after, &before)| *after = T::of(at(before, *after, share)));
        }
        share
    }
}

/// Adds each product to its sum, and gives their total.
fn add_products<T: Float>(sums: &mut [T], left: &[T], right: &[T]) -> T {
    widest(
        #[inline(always)]
        || {
            let (mut totals, mut total) = ([T::default(); 16], T::default());
            let ((sums, last), lefts, rights) =
                (sums.as_chunks_mut::<16>(), left.as_chunks::<16>(), right.as_chunks::<16>());
            for (sums, left, right) in izip!(sums, lefts.0, rights.0) {
                let products: [T; 16] = std::array::from_fn(|lane| left[lane] * right[lane]);
                (0..16).for_each(|lane| sums[lane] += products[lane]);
                (0..16).for_each(|lane| totals[lane] += products[lane]);
            }
            for (sum, &left, &right) in izip!(last, lefts.1, rights.1) {
                *sum += left * right;
                total += left * right;
            }
            totals.into_iter().for_each(|own| total += own);
            total
        },
    )
}
