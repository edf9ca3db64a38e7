//! Gibbs sampling: by blocks, or collapsed (Liu 1994).
//!
//! A strong coupling to a real unit pins its neighbour, since the real unit follows it closely. So
//! real units that are summed out are integrated out of a sweep too. Their slots then hold their
//! conditional means, which follow each draw of a neighbour.

use super::batch::{Batch, QUARTERS, Scratch, lanes, lanes_mut, load, mask, store};
use super::laws;
use super::model::Model;
use crate::chains::BATCH;
use crate::chains::rng::VectorRng;
use crate::machine::{Kind, MAX_STATES};
use fearless_simd::{dispatch, f32x16, prelude::*};
use itertools::Itertools;

/// For each slot of a real unit that is integrated out: the lanes in which it is, and its variance.
type Followers = [(u64, f32)];

type Lanes<S> = [f32x16<S>; QUARTERS];

impl Batch {
    /// Draws every unit from the reference distribution.
    pub fn draw_reference(&mut self, model: &Model) {
        (0..model.groups.len()).for_each(|group| self.draw_group(model, group, 0.0, &[]));
    }

    pub fn sweep(&mut self, model: &Model, betas: impl Iterator<Item = f64>, may_collapse: bool) {
        let mut followers = vec![(0, 0.0); model.deviations.len()];
        for (site, &free) in model.sites.iter().zip(&self.free) {
            if may_collapse && site.kind == Kind::Real && model.is_summed_out[site.slots.start] {
                followers[site.slots.start] = (free, site.precision.recip());
            }
        }
        let (collapses, mut undrawn) = (followers.iter().any(|own| own.0 != 0), None);
        for beta in betas.map(|beta| beta as f32) {
            undrawn = (collapses && beta.is_finite()).then_some(beta);
            let followers = if undrawn.is_some() { &followers[..] } else { &[] };
            self.update_side(model, true, beta, followers);
            match undrawn {
                Some(_) => self.draw_collapsed(model, beta, followers),
                None => self.update_side(model, false, beta, &[]),
            }
        }
        if let Some(beta) = undrawn {
            self.update_side(model, true, beta, &[]);
        }
    }

    fn update_side(
        &mut self,
        model: &Model,
        is_summed_out: bool,
        beta: f32,
        followers: &Followers,
    ) {
        for group in model.side(is_summed_out) {
            if self.has_free(&model.groups[group].units) {
                self.refresh(model, group);
                match beta.is_finite() {
                    true => self.draw_group(model, group, beta, followers),
                    false => self.descend(model, group),
                }
            }
        }
    }

    /// Draws a group whose fields are up to date. Any `followers` take their means instead.
    fn draw_group(&mut self, model: &Model, group: usize, beta: f32, followers: &Followers) {
        dispatch!(model.level, simd => {
            let (zero, mut rng) = (f32x16::splat(simd, 0.0), self.rng_state.load(simd));
            let mut scratch = [zero; MAX_STATES];
            for &unit in &model.groups[group].units {
                let slot = model.sites[unit].slots.start;
                match followers.get(slot) {
                    _ if self.free[unit] == 0 => {}
                    Some(&(free @ 1.., variance)) => for quarter in 0..QUARTERS {
                        let mean = load(simd, lanes(&self.fields, slot), quarter) * variance;
                        let values = lanes_mut(&mut self.values, slot);
                        let held = load(simd, values, quarter);
                        store(mask(simd, free, quarter).select(mean, held), values, quarter);
                    },
                    _ => self.draw(model, unit, beta, [zero; QUARTERS], &mut scratch, &mut rng),
                }
            }
            self.rng_state.store(rng);
        });
    }

    /// Draws a unit's free lanes. The units that follow it have lowered its precision by `feedback`.
    #[inline(always)]
    fn draw<S: Simd>(
        &mut self,
        model: &Model,
        unit: usize,
        beta: f32,
        feedback: Lanes<S>,
        scratch: &mut Scratch<S>,
        rng: &mut VectorRng<S>,
    ) {
        let (site, simd) = (&model.sites[unit], feedback[0].simd);
        let room = site.slots.len().max(site.log_multiplicities.len());
        for (quarter, feedback) in feedback.into_iter().enumerate() {
            self.temper(simd, model, (site, quarter), beta, scratch);
            let precision = feedback.mul_add(-beta, beta.max(1.0) * site.precision);
            laws::draw(
                simd,
                site.kind,
                &mut scratch[..room],
                precision,
                &site.log_multiplicities,
                rng,
            );
            let is_free = mask(simd, self.free[unit], quarter);
            for (drawn, slot) in scratch.iter().zip(site.slots.clone()) {
                let values = lanes_mut(&mut self.values, slot);
                store(is_free.select(*drawn, load(simd, values, quarter)), values, quarter);
            }
        }
    }

    /// Draws, one by one, the units that are not summed out.
    fn draw_collapsed(&mut self, model: &Model, beta: f32, followers: &Followers) {
        self.fresh = None;
        dispatch!(model.level, simd => {
            let (zero, mut rng) = (f32x16::splat(simd, 0.0), self.rng_state.load(simd));
            let mut scratch = [zero; MAX_STATES];
            for &unit in model.side(false).flat_map(|group| &model.groups[group].units) {
                if self.free[unit] == 0 {
                    continue;
                }
                let slots = model.sites[unit].slots.clone();
                let (mut before, mut feedback) = ([zero; QUARTERS], [zero; QUARTERS]);
                // A unit must not feel its own pull on its followers. With several slots that pull is
                // taken back first; with one, it is simply the feedback times the slot.
                if slots.len() > 1 {
                    for slot in slots.clone() {
                        self.lead(model, followers, slot, -1.0, before);
                    }
                } else {
                    for (quarter, before) in before.iter_mut().enumerate() {
                        *before = load(simd, lanes(&self.values, slots.start), quarter);
                    }
                }
                for slot in slots.clone() {
                    let fields;
                    (fields, feedback) = self.field_and_feedback(simd, model, followers, slot);
                    for quarter in 0..QUARTERS {
                        // A state's slot is its own square.
                        let factor = if slots.len() > 1 { zero + 0.5 } else { -before[quarter] };
                        let field = feedback[quarter].mul_add(factor, fields[quarter]);
                        store(field, lanes_mut(&mut self.fields, slot), quarter);
                    }
                }
                self.draw(model, unit, beta, feedback, &mut scratch, &mut rng);
                for slot in slots {
                    self.lead(model, followers, slot, 1.0, before);
                }
            }
            self.rng_state.store(rng);
        });
    }

    /// A slot's field, and how much of that comes back from its followers for each 1 of its own value.
    #[inline(always)]
    fn field_and_feedback<S: Simd>(
        &self,
        simd: S,
        model: &Model,
        followers: &Followers,
        slot: usize,
    ) -> (Lanes<S>, Lanes<S>) {
        let (mut fields, values) =
            ([f32x16::splat(simd, model.weights[slot]); QUARTERS], &*self.values);
        let (mut feedback, mut in_all_lanes) = ([f32x16::splat(simd, 0.0); QUARTERS], 0.0);
        for (other, term) in model.links().row(slot) {
            let (values, weight) = (lanes(values, other as usize), model.weights[term as usize]);
            for (quarter, field) in fields.iter_mut().enumerate() {
                *field = load(simd, values, quarter).mul_add(weight, *field);
            }
            match followers[other as usize] {
                (0, _) => {}
                (u64::MAX, variance) => in_all_lanes += weight * weight * variance,
                (free, variance) => {
                    for (quarter, sum) in feedback.iter_mut().enumerate() {
                        *sum = mask(simd, free, quarter)
                            .select(*sum + weight * weight * variance, *sum);
                    }
                }
            }
        }
        for sum in &mut feedback {
            *sum += in_all_lanes;
        }
        (fields, feedback)
    }

    /// Moves a slot's followers by `sign` times its change since it was `before`.
    #[inline(always)]
    fn lead<S: Simd>(
        &mut self,
        model: &Model,
        followers: &Followers,
        slot: usize,
        sign: f32,
        before: Lanes<S>,
    ) {
        let (simd, values, mut changes, mut has_moved) =
            (before[0].simd, &mut *self.values, before, false);
        for (quarter, change) in changes.iter_mut().enumerate() {
            *change = (load(simd, lanes(values, slot), quarter) - *change) * sign;
            has_moved |= change.simd_eq(0.0).any_false();
        }
        if !has_moved {
            return;
        }
        for (other, term) in model.links().row(slot) {
            let (means, (free, variance)) =
                (lanes_mut(values, other as usize), followers[other as usize]);
            let gain = model.weights[term as usize] * variance;
            if free == u64::MAX {
                for (quarter, change) in changes.iter().enumerate() {
                    store(change.mul_add(gain, load(simd, means, quarter)), means, quarter);
                }
            } else if free != 0 {
                for (quarter, change) in changes.iter().enumerate() {
                    let mean = load(simd, means, quarter);
                    let moved = mask(simd, free, quarter).select(change.mul_add(gain, mean), mean);
                    store(moved, means, quarter);
                }
            }
        }
    }

    /// At β = ∞, each unit of a group takes its value of least energy, unless it has that already.
    fn descend(&mut self, model: &Model, group: usize) {
        for (&unit, lane) in itertools::iproduct!(&model.groups[group].units, 0..BATCH) {
            let site = &model.sites[unit];
            let cells = site.slots.clone().map(|slot| slot * BATCH + lane);
            let first = site.slots.start * BATCH + lane;
            let field = self.fields[first];
            self.values[first] = match site.kind {
                _ if self.free[unit] >> lane & 1 == 0 => continue,
                Kind::Real => field / site.precision,
                Kind::Rectified => field.max(0.0) / site.precision,
                Kind::Binary if field != 0.0 => field.signum(),
                Kind::Binomial(trials) if field != 0.0 => {
                    f32::from(trials) * f32::from(field > 0.0)
                }
                Kind::Binary | Kind::Binomial(_) => continue,
                Kind::Categorical | Kind::Ordered => {
                    let rank = |cell| (self.fields[cell], self.values[cell]);
                    let ranks = cells.clone().map(rank);
                    let best =
                        ranks.position_max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
                    for (state, cell) in cells.enumerate() {
                        self.values[cell] = f32::from(Some(state) == best);
                    }
                    continue;
                }
            };
        }
    }
}
