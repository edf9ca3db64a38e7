//! Energies and term sums. Of the weights between two units, a chain touches only one.

use super::TEAM;
use super::model::{Model, features};
use super::team::Team;
use super::wiring::{Strip, for_each_listed};
use crate::chains::parallel::batches_per_task;
use crate::machine::Graph;
use rayon::prelude::*;

/// For each chain and then each unit, the slot that is not 0, and its value.
struct Actives {
    units: usize,
    entries: Vec<(u32, f32)>,
}

impl Actives {
    fn of(graph: &Graph, teams: &[Team]) -> Self {
        let units = graph.units().len();
        let mut entries = vec![(0, 0.0); teams.len() * TEAM * units];
        for (team, entries) in teams.iter().zip(entries.chunks_mut((TEAM * units).max(1))) {
            for (unit, cells) in team.cells.iter().enumerate() {
                for (lane, &cell) in cells.iter().enumerate() {
                    let (slot, value) = graph.active(unit, cell);
                    entries[lane * units + unit] = (slot as u32, value as f32);
                }
            }
        }
        Self { units, entries }
    }

    fn chains(&self) -> impl Iterator<Item = &[(u32, f32)]> {
        self.entries.chunks_exact(self.units.max(1))
    }
}

/// The place in a strip's terms at which the row of one of its unit's slots begins.
fn row_start(graph: &Graph, strip: &Strip, slot: u32) -> usize {
    (slot as usize - graph.slots(strip.unit).start) * strip.columns.len()
}

/// The base energy and the energy of each chain of some teams.
pub(super) fn energies<W>(model: &Model<W>, teams: &[Team]) -> Vec<[f64; 2]> {
    let (graph, weights, actives) =
        (&*model.graph, &model.weights, Actives::of(&model.graph, teams));
    let mut energies = vec![[0.0, model.offset]; teams.len() * TEAM];
    for ([base, own], chain) in energies.iter_mut().zip(actives.chains()) {
        for &(slot, value) in chain {
            *base -= f64::from(model.base[slot as usize] * value);
            *own -= weights[slot as usize] * f64::from(value);
        }
    }
    for strip in &model.strips {
        for ([_, own], chain) in energies.iter_mut().zip(actives.chains()) {
            let (slot, value) = chain[strip.unit];
            let row = &weights[strip.terms.start + row_start(graph, strip, slot)..];
            let part = |&(other, value): &(u32, f32)| {
                row[other as usize - strip.columns.start] * f64::from(value)
            };
            *own -= f64::from(value) * chain[strip.partners.clone()].iter().map(part).sum::<f64>();
        }
    }
    for (team, energies) in teams.iter().zip(energies.chunks_mut(TEAM)) {
        for_each_listed(graph, |term, slots| {
            for ([_, own], feature) in energies.iter_mut().zip(features(graph, slots, &team.cells))
            {
                *own -= weights[term] * f64::from(feature);
            }
        });
    }
    energies
}

/// Adds each term's feature in each chain, times that chain's weight.
pub(super) fn add_sums<W: Sync>(
    model: &Model<W>,
    teams: &[Team],
    weights: &[f32],
    sums: &mut [f32],
) {
    let (graph, actives) = (&*model.graph, Actives::of(&model.graph, teams));
    for (chain, weight) in actives.chains().zip(weights) {
        chain.iter().for_each(|&(slot, value)| sums[slot as usize] += weight * value);
    }
    for (team, weights) in teams.iter().zip(weights.chunks(TEAM)) {
        for_each_listed(graph, |term, slots| {
            let features = features(graph, slots, &team.cells);
            sums[term] +=
                weights.iter().zip(features).map(|(weight, feature)| weight * feature).sum::<f32>();
        });
    }
    let (mut rest, mut parts) = (sums, Vec::new());
    for strip in model.strips.iter().rev() {
        let tail = rest.split_off_mut(strip.terms.start..).expect("strips rise");
        parts.push((strip, &mut tail[..strip.terms.len()]));
    }
    let least = batches_per_task((weights.len() * actives.units / 4) as f64);
    parts.into_par_iter().with_min_len(least).for_each(|(strip, sums)| {
        for (chain, weight) in actives.chains().zip(weights) {
            let (slot, value) = chain[strip.unit];
            let (row, weight) = (&mut sums[row_start(graph, strip, slot)..], weight * value);
            for &(other, value) in &chain[strip.partners.clone()] {
                row[other as usize - strip.columns.start] += weight * value;
            }
        }
    });
}
