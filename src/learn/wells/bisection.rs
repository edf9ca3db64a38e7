//! Bisecting k-means, with each cut begun along the group's principal direction (Boley 1998).
//!
//! Plain k-means starts from single rows, and in wide data their own noise hides the clusters.

use crate::seed;
use crate::vector::{add_singles, dot_singles};
use rand::RngExt;

const POWER_STEPS: usize = 5;
const LLOYD_STEPS: usize = 3;
/// The mean of fewer points says more of them than of their region.
const LEAST_POINTS: usize = 4;

/// A group of points, and its best cut.
struct Group {
    halves: [Vec<usize>; 2],
    /// What the cut takes off the sum of squares.
    gain: f32,
}

/// Each point's group, of at most `most`.
pub(super) fn labels(points: &[Vec<f32>], most: usize, random: &mut seed::Random) -> Vec<usize> {
    let mut groups = vec![Group::new(points, (0..points.len()).collect(), random)];
    while groups.len() < most {
        groups.sort_by(|a, b| a.gain.total_cmp(&b.gain));
        let Some(best) = groups.pop_if(|group| group.gain > 0.0) else { break };
        groups.extend(best.halves.map(|half| Group::new(points, half, random)));
    }
    let mut labels = vec![0; points.len()];
    for (label, group) in groups.iter().enumerate() {
        group.halves.iter().flatten().for_each(|&point| labels[point] = label);
    }
    labels
}

impl Group {
    fn new(points: &[Vec<f32>], members: Vec<usize>, random: &mut seed::Random) -> Self {
        let mean = |members: &[usize]| {
            let (mut mean, share) = (vec![0.0; points[0].len()], 1.0 / members.len() as f32);
            members.iter().for_each(|&point| add_singles(&mut mean, share, &points[point]));
            mean
        };
        let centre = mean(&members);
        let mut direction: Vec<f32> =
            centre.iter().map(|_| random.random_range(-1.0..1.0)).collect();
        for _ in 0..POWER_STEPS {
            let (offset, mut next) = (dot_singles(&centre, &direction), vec![0.0; centre.len()]);
            let length = dot_singles(&direction, &direction).sqrt().max(1e-6);
            for point in members.iter().map(|&point| &points[point]) {
                add_singles(&mut next, (dot_singles(point, &direction) - offset) / length, point);
            }
            direction = next;
        }
        let mut border = dot_singles(&centre, &direction);
        let mut group = Self { halves: Default::default(), gain: 0.0 };
        for _ in 0..LLOYD_STEPS {
            let (above, below): (Vec<_>, Vec<_>) = members
                .iter()
                .partition(|&&point| dot_singles(&points[point], &direction) > border);
            if above.len().min(below.len()) < LEAST_POINTS {
                break;
            }
            let (upper, lower) = (mean(&above), mean(&below));
            direction = upper.iter().zip(&lower).map(|(upper, lower)| upper - lower).collect();
            border = (dot_singles(&upper, &direction) + dot_singles(&lower, &direction)) / 2.0;
            let size = (above.len() * below.len()) as f32 / members.len() as f32;
            let gain = size * dot_singles(&direction, &direction);
            group = Self { halves: [above, below], gain };
        }
        if group.gain == 0.0 {
            group.halves = [members, Vec::new()];
        }
        group
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use itertools::Itertools;

    #[test]
    fn clusters_of_any_size_are_parted_though_each_point_is_mostly_noise() {
        let mut random = seed::stream(1, 0);
        let mut sign = |chance: f64| if random.random_bool(chance) { 1.0 } else { -1.0 };
        let centres = (0..6).map(|_| (0..300).map(|_| sign(0.5)).collect_vec()).collect_vec();
        let sizes = [400, 300, 150, 100, 30, 20].into_iter().enumerate();
        let clusters = sizes.flat_map(|(cluster, size)| vec![cluster; size]).collect_vec();
        let point = |&own: &usize| centres[own].iter().map(|cell| cell * sign(0.8)).collect();
        let points: Vec<Vec<f32>> = clusters.iter().map(point).collect();
        let groups = labels(&points, 16, &mut random).into_iter().zip(clusters).into_group_map();
        let purest = |members: &Vec<usize>| members.iter().counts().into_values().max().unwrap();
        assert_eq!(groups.len(), 16);
        assert!(groups.values().map(purest).sum::<usize>() >= 990);
        assert_eq!(labels(&vec![vec![1.0]; 50], 16, &mut random), [0; 50]);
    }
}
