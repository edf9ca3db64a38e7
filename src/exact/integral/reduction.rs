//! The machine that is left when the free Gaussian units are integrated out: a Schur complement.
//!
//! With precision matrix `L Lᵀ`, fields `h`, and couplings `W` to the kept slots `y`, the integral is
//! `exp(|u + Y y|² / 2) · √(2π)ⁿ / det L`, where `u = L⁻¹ h` and `Y = L⁻¹ W`.

use super::Shape;
use super::cholesky::Envelope;
use crate::machine::{Builder, Potential};
use crate::vector::{add_multiple, dot, widest};
use crate::{Machine, Observer, Result, States, UNKNOWN, seed};
use faer::MatRef;
use itertools::Itertools;
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

/// Draws are completed so many at a time, with a random stream for each such part.
const DRAWS_AT_ONCE: usize = 64;

/// What all rows with the same free units share.
pub(crate) struct Reduction<'a> {
    pub(super) shape: &'a Shape,
    pub(super) machine: &'a Machine,
    pub(super) factor: Envelope<'a>,
    /// Each group's `Y`, with a line for each of its units.
    pub(super) loadings: Vec<Vec<f64>>,
    /// The reduced machine, but for the fields that depend on the row.
    template: Machine,
    log_volume: f64,
}

/// The reduced machine of one row.
pub(crate) struct Reduced<'a> {
    pub(super) reduction: &'a Reduction<'a>,
    row: &'a [f64],
    /// The clamped slots' values, and 0 for the others.
    values: Vec<f64>,
    /// `u`.
    whitened: Vec<f64>,
    pub machine: Machine,
    /// The log of the row's integral, over the reduced machine's Z.
    pub log_factor: f64,
}

impl<'a> Reduction<'a> {
    pub fn new(shape: &'a Shape, machine: &'a Machine, observer: &dyn Observer) -> Result<Self> {
        let (graph, Shape { groups, parts, .. }) = (machine.graph(), shape);
        let (mut factor, mut builder) =
            (Envelope::new(&shape.firsts), Builder::new(shape.units.clone()));
        let mut loadings = groups
            .iter()
            .map(|own| vec![0.0; own.places.len() * own.neighbours.len()])
            .collect_vec();
        for (place, &slot) in shape.gaussians.iter().enumerate() {
            factor.add(place, place, machine.potential(graph.unit_of(slot)).precision);
        }
        for &(term, pair) in &shape.pairs {
            let weight = machine.weights()[term];
            match (shape.places_of(pair), pair) {
                ([Some(a), Some(b)], _) => factor.add(a, b, -weight),
                ([Some(place), None], [_, kept]) | ([None, Some(place)], [kept, _]) => {
                    let (group, entry) = shape.loading_of(place, kept);
                    loadings[group][entry] += weight;
                }
                ([None, None], _) => shape.couple(&mut builder, pair, weight),
            }
        }
        factor.factor(observer)?;

        let mut softening = vec![0.0; graph.slot_count()];
        for (group, loading) in groups.iter().zip(&mut loadings) {
            factor.forward(group.places.clone(), loading);
            let loading =
                MatRef::from_row_major_slice(loading, group.places.len(), group.neighbours.len());
            let gram = loading.transpose() * loading;
            for (column, &a) in group.neighbours.iter().enumerate() {
                let (entries, later) =
                    (&gram.col_as_slice(column)[column..], &group.neighbours[column..]);
                softening[a as usize] += entries[0];
                for (&b, &weight) in later.iter().zip(entries).skip(1) {
                    shape.couple(&mut builder, [a, b], weight);
                }
            }
        }
        for (new, (&unit, own)) in shape.kept.iter().zip(&shape.units).enumerate() {
            let (Potential { centre, precision }, old) =
                (machine.potential(unit), graph.slots(unit));
            if own.kind().is_continuous() {
                let precision = precision - softening[old.start];
                builder.set_potential(new, Potential { centre, precision });
            } else if !own.kind().is_numeric() {
                for slot in old {
                    for (part, value) in parts.row(slot) {
                        builder.add(&[part, part], 0.5 * softening[slot] * value * value);
                        builder.add(&[part], machine.conditional(unit).log_multiplicity(value));
                    }
                }
            }
        }
        let log_volume = 0.5 * shape.gaussians.len() as f64 * std::f64::consts::TAU.ln()
            - factor.log_determinant();
        Ok(Self { shape, machine, factor, loadings, template: builder.build()?, log_volume })
    }

    /// For a row with the shape's free units.
    pub fn given<'b>(&'b self, row: &'b [f64]) -> Reduced<'b> {
        let Self { shape, machine, .. } = *self;
        let values = machine.slot_values(row);
        let (energy, mut fields) = machine.term_fields(&values);
        let mut whitened = shape.gaussians.iter().map(|&slot| fields[slot as usize]).collect_vec();
        self.factor.forward(0..whitened.len(), &mut whitened);
        for (group, loading) in shape.groups.iter().zip(&self.loadings) {
            let mut added = vec![0.0; group.neighbours.len()];
            for (line, place) in loading.chunks(added.len().max(1)).zip(group.places.clone()) {
                add_multiple(&mut added, whitened[place], line);
            }
            group
                .neighbours
                .iter()
                .zip(added)
                .for_each(|(&slot, own)| fields[slot as usize] += own);
        }
        let mut reduced = self.template.clone();
        for (slot, field) in fields.into_iter().enumerate() {
            for (part, value) in shape.parts.row(slot) {
                reduced.weights_mut()[part as usize] += value * field;
            }
        }
        let log_factor =
            machine.log_measure(row) - energy + 0.5 * dot(&whitened, &whitened) + self.log_volume;
        Reduced { reduction: self, row, values, whitened, machine: reduced, log_factor }
    }
}

impl Shape {
    /// The group of a Gaussian unit, and the entry of its loadings that joins it to a kept slot.
    pub(super) fn loading_of(&self, place: usize, kept: u32) -> (usize, usize) {
        let number = self.group_of(place);
        let group = &self.groups[number];
        let column = group.neighbours.partition_point(|&other| other < kept);
        (number, (place - group.places.start) * group.neighbours.len() + column)
    }
}

impl Reduced<'_> {
    /// Every slot's value, from those of the reduced machine. The Gaussian units are at their
    /// conditional means, plus `L⁻ᵀ` times some noise.
    pub(super) fn lifted(&self, reduced: &[f64], mut noise: impl FnMut() -> f64) -> Vec<f64> {
        let Reduction { shape, factor, loadings, .. } = self.reduction;
        let mut values = self.values.clone();
        for (slot, value) in values.iter_mut().enumerate() {
            shape.parts.row(slot).for_each(|(part, own)| *value += own * reduced[part as usize]);
        }
        let mut gaussians = self.whitened.iter().map(|own| own + noise()).collect_vec();
        for (group, loading) in shape.groups.iter().zip(loadings) {
            let kept = group.neighbours.iter().map(|&slot| values[slot as usize]).collect_vec();
            widest(
                #[inline(always)]
                || {
                    for (line, place) in loading.chunks(kept.len().max(1)).zip(group.places.clone())
                    {
                        gaussians[place] += dot(line, &kept);
                    }
                },
            );
        }
        factor.backward(0..gaussians.len(), &mut gaussians);
        shape.gaussians.iter().zip(gaussians).for_each(|(&slot, own)| values[slot as usize] = own);
        values
    }

    /// Draws of all units, from draws of the reduced machine's discrete ones. If the observer stops
    /// it, there are fewer.
    pub fn completed(&self, draws: &States, seed: u64, observer: &dyn Observer) -> States {
        let Reduction { shape, machine, .. } = *self.reduction;
        let (graph, reduced) = (machine.graph(), &self.machine);
        let complete = |draw: usize, random: &mut seed::Random| {
            let mut kept = draws.numbers(draw);
            if draws.row(draw).contains(&UNKNOWN) {
                let mut fields = reduced.term_fields(&reduced.slot_values(&kept)).1;
                for (unit, number) in kept.iter_mut().enumerate().filter(|(_, own)| own.is_nan()) {
                    let own = &mut fields[reduced.graph().slots(unit)];
                    *number = reduced.conditional(unit).draw(own, random);
                }
            }
            let values = self.lifted(&reduced.slot_values(&kept), || random.sample(StandardNormal));
            let mut row = self.row.to_vec();
            shape.kept.iter().zip(kept).for_each(|(&unit, number)| row[unit] = number);
            for &slot in &shape.gaussians {
                let unit = graph.unit_of(slot);
                row[unit] = machine.potential(unit).centre + values[slot as usize];
            }
            row
        };
        // Chains that were stopped have left a few draws, which are worth finishing.
        let is_late = observer.stops("drawing states", 0.0, None);
        let part = |first: usize| {
            let fraction = first as f64 / draws.len() as f64;
            let is_wanted =
                is_late || first == 0 || !observer.stops("drawing states", fraction, None);
            let (random, own) = (&mut seed::stream(seed, first as u64), first..draws.len());
            let own = own.take(DRAWS_AT_ONCE * usize::from(is_wanted));
            graph.states_of(own.map(|draw| complete(draw, random)))
        };
        let firsts = (0..draws.len()).step_by(DRAWS_AT_ONCE).collect_vec();
        let mut states = graph.states_of::<&[f64]>([]);
        for firsts in firsts.chunks(256) {
            let parts: Vec<States> = firsts.par_iter().copied().map(part).collect();
            parts.iter().for_each(|part| states.append(part));
        }
        states
    }

    /// Gives the reduced machine the base rates and the wells that the original remembers.
    pub fn remember_origin(&mut self) {
        let Reduction { shape, machine, .. } = *self.reduction;
        let slots = machine.graph().slots_of(&shape.kept);
        if slots.len() == self.machine.biases().len() {
            self.machine.origin = machine.origin_of(&slots);
        }
    }

    /// States of the reduced machine, for rows of all units. A free unit is drawn given the row's known
    /// cells alone, which in a restricted machine is exact.
    pub fn projected(&self, rows: &States, seed: u64) -> States {
        let Reduction { shape, machine, .. } = *self.reduction;
        let project = |row: usize| {
            let (numbers, random) = (rows.numbers(row), &mut seed::stream(seed, row as u64));
            let mut fields = machine.term_fields(&machine.slot_values(&numbers)).1;
            let state = |&unit: &usize| match numbers[unit] {
                known if !known.is_nan() => known as u8,
                _ => {
                    let own = &mut fields[machine.graph().slots(unit)];
                    machine.conditional(unit).draw(own, random) as u8
                }
            };
            shape.kept.iter().map(state).collect_vec()
        };
        let states: Vec<_> = (0..rows.len()).into_par_iter().map(project).collect();
        States::from_rows(shape.kept.len(), states)
    }
}
