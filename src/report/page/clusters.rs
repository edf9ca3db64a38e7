//! An order of a network's nodes in which those that are strongly coupled are neighbours.

use crate::machine::Network;

/// Clustering holds a number for each pair of nodes.
pub const MOST_NODES: usize = 2000;

/// The leaves of an average-linkage tree on the sizes of the weights, found along chains of nearest
/// neighbours. Two clusters are joined at those of their ends that are most strongly coupled.
pub fn order(network: &Network) -> Vec<usize> {
    let count = network.nodes.len();
    let mut sizes = vec![vec![0f32; count]; count];
    for (link, weight) in network.links.iter().zip(&network.weights) {
        let [a, b] = link.map(|end| end as usize);
        (sizes[a][b], sizes[b][a]) = (weight.abs() as f32, weight.abs() as f32);
    }
    let mut means = sizes.clone();
    let mut clusters: Vec<Vec<usize>> = (0..count).map(|node| vec![node]).collect();
    let mut chain = vec![0];
    while clusters.first().is_some_and(|first| first.len() < count) {
        let (last, before) = (chain[chain.len() - 1], chain.iter().rev().nth(1).copied());
        let others = (0..count).filter(|&other| other != last && !clusters[other].is_empty());
        // A tie goes to the cluster before, so that the chain ends.
        let nearest = (before.into_iter().chain(others))
            .reduce(|best, own| if means[last][own] > means[last][best] { own } else { best })
            .expect("two clusters are left");
        if Some(nearest) != before {
            chain.push(nearest);
            continue;
        }
        let (kept, gone) = (last.min(nearest), last.max(nearest));
        let [first, second] = [kept, gone].map(|cluster| std::mem::take(&mut clusters[cluster]));
        let share = first.len() as f32 / (first.len() + second.len()) as f32;
        // A mean that rounding lifted above both could lead the chain back into itself.
        let mean = |(&a, &b): (&f32, &f32)| (share * a + (1.0 - share) * b).min(a.max(b));
        let merged: Vec<f32> = means[kept].iter().zip(&means[gone]).map(mean).collect();
        means.iter_mut().zip(&merged).for_each(|(row, &mean)| row[kept] = mean);
        means[kept] = merged;
        clusters[kept] = joined(first, second, &sizes);
        chain.truncate(chain.len() - 2);
        chain.extend(chain.is_empty().then_some(0));
    }
    clusters.into_iter().flatten().collect()
}

fn joined(mut first: Vec<usize>, mut second: Vec<usize>, sizes: &[Vec<f32>]) -> Vec<usize> {
    let seam = |[turn_first, turn_second]: [bool; 2]| {
        let end = first[if turn_first { 0 } else { first.len() - 1 }];
        sizes[end][second[if turn_second { second.len() - 1 } else { 0 }]]
    };
    let turns = [[false, true], [true, false], [true, true]].into_iter();
    let best = turns.fold([false; 2], |best, own| if seam(own) > seam(best) { own } else { best });
    for (cluster, is_turned) in [&mut first, &mut second].into_iter().zip(best) {
        if is_turned {
            cluster.reverse();
        }
    }
    first.extend(second);
    first
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::{Coding, Graph};
    use crate::testing::{spins, weighted};
    use itertools::Itertools;

    #[test]
    fn interleaved_clusters_come_apart_whatever_their_signs() {
        let noise = weighted(Graph::complete(spins(30)).unwrap(), 0.2, 1);
        let mut network = Network::of(&noise, Coding::Spin);
        for ([a, b], weight) in network.links.iter().zip(&mut network.weights) {
            *weight += if a % 3 == b % 3 { 0.2f64.copysign(*weight) } else { 0.0 };
        }
        let order = order(&network);
        assert_eq!(order.iter().map(|node| node % 3).dedup().count(), 3, "{order:?}");
        assert!(order.into_iter().sorted().eq(0..30));
    }
}
