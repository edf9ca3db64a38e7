//! Lays out a network by stress minimisation, with strong links short, and then removes overlaps.

use super::canvas::{Point, extent};
use crate::seed;
use itertools::Itertools;
use rand::RngExt;
use rand::seq::SliceRandom;

const EPOCHS: i32 = 40;
/// The share of the figure that nodes may cover, with the space around them.
const SPREAD: f64 = 0.42;
/// The most passes of overlap removal.
const SEPARATIONS: usize = 400;
/// The least space between two nodes, in pixels.
const CLEARANCE: f64 = 3.0;

/// The centres of boxes of the given `sizes` within `room`. A link has its ends and its length.
pub fn arrange(sizes: &[Point], links: &[([usize; 2], f64)], room: Point) -> Vec<Point> {
    let distances = distances(sizes.len(), links);
    // A small graph can afford several starts, of which some end tangled.
    let starts = (200 / sizes.len().max(1)).clamp(1, 8) as u64;
    let tries = (0..starts).map(|start| relax(&distances, start));
    let mut places =
        tries.min_by(|a, b| a.1.total_cmp(&b.1)).map(|best| best.0).unwrap_or_default();
    lay_flat(&mut places);
    for axis in 0..2 {
        let [low, high] = extent(places.iter().map(|place| place[axis]));
        for (place, size) in places.iter_mut().zip(sizes) {
            let share = if high - low > 1e-2 { (place[axis] - low) / (high - low) } else { 0.5 };
            let margin = size[axis] / 2.0 + CLEARANCE;
            place[axis] = margin + share * (room[axis] - 2.0 * margin);
        }
    }
    // Space between neighbours leaves their link in sight.
    let cover =
        |space: f64| sizes.iter().map(|size| (size[0] + space) * (size[1] + space)).sum::<f64>();
    let space =
        (4..=48).rev().map(f64::from).find(|&space| cover(space) <= SPREAD * room[0] * room[1]);
    for space in [space.unwrap_or(CLEARANCE), CLEARANCE] {
        (0..SEPARATIONS).take_while(|_| separate(&mut places, sizes, space, room)).for_each(drop);
    }
    places
}

/// All shortest paths, by Floyd–Warshall. Separate components get one finite distance.
fn distances(count: usize, links: &[([usize; 2], f64)]) -> Vec<Vec<f64>> {
    let mut table = vec![vec![f64::INFINITY; count]; count];
    (0..count).for_each(|node| table[node][node] = 0.0);
    for &([a, b], length) in links {
        (table[a][b], table[b][a]) = (length, length);
    }
    for via in 0..count {
        let onward = table[via].clone();
        for row in &mut table {
            let first = row[via];
            row.iter_mut().zip(&onward).for_each(|(best, rest)| *best = best.min(first + rest));
        }
    }
    let apart = 1.0 + 0.7 * extent(table.iter().flatten().copied())[1];
    let unreached = table.iter_mut().flatten().filter(|distance| distance.is_infinite());
    unreached.for_each(|distance| *distance = apart);
    table
}

/// Places and their stress, by stochastic gradient descent (Zheng, Pawar and Goodman 2018).
fn relax(distances: &[Vec<f64>], start: u64) -> (Vec<Point>, f64) {
    let mut random = seed::stream(start, 0);
    let mut places: Vec<Point> =
        distances.iter().map(|_| [random.random(), random.random()]).collect();
    let mut pairs =
        (0..places.len()).flat_map(|a| (0..a).map(move |b| (a, b, distances[a][b]))).collect_vec();
    let first_rate = extent(pairs.iter().map(|pair| pair.2))[1].powi(2);
    let mut stress = 0.0;
    for epoch in 0..EPOCHS {
        let rate = first_rate * (0.02 / first_rate).powf(f64::from(epoch) / f64::from(EPOCHS - 1));
        pairs.shuffle(&mut random);
        stress = 0.0;
        for &(a, b, wanted) in &pairs {
            let gap = [0, 1].map(|axis| places[a][axis] - places[b][axis]);
            let length = (gap[0] * gap[0] + gap[1] * gap[1]).sqrt().max(1e-9);
            let step = (rate / (wanted * wanted)).min(1.0) * (length - wanted) / (2.0 * length);
            for axis in 0..2 {
                places[a][axis] -= step * gap[axis];
                places[b][axis] += step * gap[axis];
            }
            stress += (length / wanted - 1.0).powi(2);
        }
    }
    (places, stress)
}

/// Rotates the points so that their principal axis is horizontal.
fn lay_flat(places: &mut [Point]) {
    let count = places.len() as f64;
    let centre = [0, 1].map(|axis| places.iter().map(|place| place[axis]).sum::<f64>() / count);
    let moment = |a: usize, b: usize| {
        places.iter().map(|p| (p[a] - centre[a]) * (p[b] - centre[b])).sum::<f64>()
    };
    let (sine, cosine) = (0.5 * (2.0 * moment(0, 1)).atan2(moment(0, 0) - moment(1, 1))).sin_cos();
    for [x, y] in places {
        (*x, *y) = (cosine * *x + sine * *y, cosine * *y - sine * *x);
    }
}

/// Pushes overlapping boxes apart, and says whether there were any.
fn separate(places: &mut [Point], sizes: &[Point], space: f64, room: Point) -> bool {
    let mut moved = false;
    for (a, b) in (0..places.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let gap = [0, 1].map(|axis| places[a][axis] - places[b][axis]);
        let wanted = |axis: usize| (sizes[a][axis] + sizes[b][axis]) / 2.0 + space;
        let overlap = [0, 1].map(|axis| wanted(axis) - gap[axis].abs());
        if overlap[0] > 0.0 && overlap[1] > 0.0 {
            let axis = usize::from(overlap[1] < overlap[0]);
            let push = (0.5 * overlap[axis] + 0.1).copysign(gap[axis]);
            places[a][axis] += push;
            places[b][axis] -= push;
            moved = true;
        }
    }
    for (place, size) in places.iter_mut().zip(sizes) {
        let margin = size.map(|side| side / 2.0 + CLEARANCE);
        *place = [0, 1].map(|axis| place[axis].max(margin[axis]).min(room[axis] - margin[axis]));
    }
    moved
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn linked_nodes_are_near_and_no_two_overlap() {
        let links =
            (0..60).map(|node| ([node, node / 20 * 20 + (node + 1) % 20], 1.0)).collect_vec();
        let places = arrange(&[[70.0, 22.0]; 64], &links, [1120.0, 640.0]);
        let gap = |a: usize, b: usize| [0, 1].map(|axis| (places[a][axis] - places[b][axis]).abs());
        for (a, b) in (0..64).flat_map(|a| (0..a).map(move |b| (a, b))) {
            assert!(gap(a, b)[0] >= 70.0 || gap(a, b)[1] >= 22.0, "{a} lies on {b}");
        }
        assert!(links.iter().all(|&([a, b], _)| gap(a, b)[0].hypot(gap(a, b)[1]) < 200.0));
    }
}
