//! Groups the profiles of chains into wells, by farthest-point clustering (Gonzalez 1985).

use crate::machine::Component;
use crate::vector::{add_singles, dot_singles};
use itertools::Itertools;
use rayon::prelude::*;

/// Profiles that differ by less than about half a nat are always of one well.
const LEAST_DISTANCE: f32 = 0.25;

/// Where one chain has been, or one group of rows.
pub(crate) struct Profile {
    /// How often each slot was 1.
    pub rates: Vec<f32>,
    /// The [`distance`] that sampling noise alone would put between two such profiles.
    pub noise: f32,
}

/// The rates of some slots, placed so that their noise is the same at any rate.
pub(super) fn embedded(rates: &[f32], slots: &[usize]) -> Vec<f32> {
    slots.iter().map(|&slot| rates[slot].clamp(0.0, 1.0).sqrt().asin()).collect()
}

/// For nearby rates, half the Kullback–Leibler divergence between their independent units.
pub(super) fn distance(a: &[f32], b: &[f32]) -> f32 {
    let mut difference = a.to_vec();
    add_singles(&mut difference, -1.0, b);
    dot_singles(&difference, &difference)
}

/// A component for each group of profiles that differ in `slots` by little more than their noise,
/// at most `most` of them, with its share of the profiles.
pub(crate) fn cluster(profiles: &[Profile], slots: &[usize], most: usize) -> Vec<Component> {
    farthest_points(profiles, slots, most, 0.0)
}

/// The same for only the widest gaps: those of at least an eighth of the largest.
pub(crate) fn coarse(profiles: &[Profile], slots: &[usize], most: usize) -> Vec<Component> {
    farthest_points(profiles, slots, most, 0.125)
}

fn farthest_points(profiles: &[Profile], slots: &[usize], most: usize, gap: f32) -> Vec<Component> {
    let points: Vec<_> = profiles.par_iter().map(|own| embedded(&own.rates, slots)).collect();
    // Each profile's centre, and how much further than their noise it is from that.
    let mut nearest = vec![(0, f32::INFINITY); points.len()];
    let (mut centre, mut least) = (0, LEAST_DISTANCE);
    for count in 0..most {
        let others = nearest.par_iter_mut().zip(&points).zip(profiles);
        others.with_min_len(1 + 50_000 / slots.len().max(1)).for_each(|((nearest, point), own)| {
            let excess = distance(point, &points[centre]) - own.noise - profiles[centre].noise;
            if excess < nearest.1 {
                *nearest = (centre, excess);
            }
        });
        centre = nearest.iter().position_max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or(0);
        if count == 0 {
            least = least.max(gap * nearest[centre].1);
        }
        if nearest[centre].1 < least {
            break;
        }
    }
    let members = (0..profiles.len()).sorted_by_key(|&member| nearest[member].0).collect_vec();
    let mean = |members: &[usize]| {
        let (mut rates, weight) = (vec![0.0; profiles[0].rates.len()], 1.0 / members.len() as f32);
        members.iter().for_each(|&member| add_singles(&mut rates, weight, &profiles[member].rates));
        rates.iter_mut().for_each(|rate| *rate = rate.min(1.0));
        Component { share: members.len() as f64 / profiles.len() as f64, rates }
    };
    members.chunk_by(|&a, &b| nearest[a].0 == nearest[b].0).map(mean).collect()
}
