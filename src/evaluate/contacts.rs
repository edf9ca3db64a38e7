//! A score for each pair of a sequence's sites, from the table of couplings between their states.

use crate::machine::{Alphabet, Network, Node, Scores};
use crate::vector::dot;
use crate::{Error, Machine, Result};
use itertools::Itertools;
use rayon::prelude::*;

/// The most pairs of sites that are ranked.
const MAX_PAIRS: usize = 50_000_000;

/// Ranks the pairs of a sequence machine's sites, the likeliest contact first.
///
/// A pair's table is put in the zero-sum gauge, and its Frobenius norm is taken without the gap's
/// row and column, less the average product (Dunn et al. 2008; Ekeberg et al. 2013). Hidden units
/// must be linked only to sites; they add the couplings that they induce to second order about
/// the base rates.
pub fn contacts(machine: &Machine) -> Result<Network> {
    let graph = machine.graph();
    let Some(alphabet) = Alphabet::of(machine.units()) else {
        return Err(Error::invalid("only a machine of sequences has contacts"));
    };
    let (sites, states) = (graph.visible(), alphabet.letters().len());
    if sites.len() * (sites.len() - 1) / 2 > MAX_PAIRS {
        return Err(Error::invalid(format!(
            "contacts are ranked for at most {MAX_PAIRS} pairs of sites"
        )));
    }
    let (tables, profiles) =
        (machine.coupling_tables(&Scores::of(machine)), hidden_profiles(machine)?);
    let norm = |&[i, j]: &[u32; 2]| {
        let [i, j] = [sites[i as usize], sites[j as usize]];
        let own = tables.get(&[i as u32, j as u32]).cloned();
        let mut table = own.unwrap_or_else(|| vec![0.0; states * states]);
        for (cell, (a, b)) in table.iter_mut().zip(graph.slots(i).cartesian_product(graph.slots(j)))
        {
            *cell += dot(&profiles[a], &profiles[b]);
        }
        centre(&mut table, states);
        table.chunks(states).skip(1).map(|row| dot(&row[1..], &row[1..])).sum::<f64>().sqrt()
    };
    let count = sites.len() as u32;
    let links: Vec<[u32; 2]> =
        (0..count).flat_map(|i| (i + 1..count).map(move |j| [i, j])).collect();
    let norms: Vec<f64> = links.par_iter().map(norm).collect();

    let mut means = vec![0.0; sites.len()];
    for (link, norm) in links.iter().zip(&norms) {
        link.iter().for_each(|&site| means[site as usize] += norm / f64::from(count - 1));
    }
    let overall = crate::statistics::mean(&means).max(f64::MIN_POSITIVE);
    let scores = (links.into_iter().zip(norms))
        .map(|([i, j], norm)| ([i, j], norm - means[i as usize] * means[j as usize] / overall));
    let (links, weights) = scores.sorted_by(|a, b| b.1.total_cmp(&a.1)).unzip();
    let nodes = sites.iter().map(|&site| Node::of(&machine.units()[site])).collect();
    Ok(Network { nodes, links, weights, ..Network::default() })
}

/// The zero-sum gauge: makes every row and column sum to zero.
fn centre(table: &mut [f64], width: usize) {
    for row in table.chunks_mut(width) {
        let mean = crate::statistics::mean(row);
        row.iter_mut().for_each(|cell| *cell -= mean);
    }
    let height = (table.len() / width) as f64;
    for column in 0..width {
        let mean = table[column..].iter().step_by(width).sum::<f64>() / height;
        table[column..].iter_mut().step_by(width).for_each(|cell| *cell -= mean);
    }
}

/// For each visible slot, a vector whose dot product with another's is the covariance of what the
/// two gain from the hidden units.
fn hidden_profiles(machine: &Machine) -> Result<Vec<Vec<f64>>> {
    let graph = machine.graph();
    let (hidden, mut profiles) = (graph.hidden(), vec![Vec::new(); graph.slot_count()]);
    if hidden.is_empty() {
        return Ok(profiles);
    }
    let mut means = machine.origin.base_rates.clone().unwrap_or_else(|| graph.even_chances());
    let (mut places, hidden_slots) = (vec![None; graph.slot_count()], graph.slots_of(&hidden));
    for (place, &slot) in hidden_slots.iter().enumerate() {
        (places[slot], means[slot]) = (Some(place), 0.0);
    }
    let visible = graph.slots_of(&graph.visible());
    visible.iter().for_each(|&slot| profiles[slot] = vec![0.0; hidden_slots.len()]);
    let mut restricted = true;
    graph.for_each_term(|term, slots| match *slots {
        [a, b] => match [a, b].map(|slot| places[slot as usize]) {
            [None, Some(place)] => profiles[a as usize][place] += machine.weights()[term],
            [Some(place), None] => profiles[b as usize][place] += machine.weights()[term],
            [first, _] => restricted &= first.is_none(),
        },
        _ => restricted &= slots.len() == 1 || slots.iter().all(|&s| places[s as usize].is_none()),
    });
    if !restricted {
        return Err(Error::invalid(
            "contacts cannot be ranked where hidden units are linked to each other; \
             ask for the pairs, or fit at most one hidden layer",
        ));
    }
    let (_, mut fields) = machine.mean_fields(&means);
    for unit in hidden {
        let first = places[graph.slots(unit).start].unwrap_or(0);
        let means = &mut fields[graph.slots(unit)];
        let conditional = machine.conditional(unit);
        let deviation = conditional.cumulants(means[0])[2].sqrt();
        conditional.means(means);
        for &slot in &visible {
            match (&*means, &mut profiles[slot][first..first + means.len()]) {
                (_, [weight]) => *weight *= deviation,
                (chances, weights) => {
                    let mean = dot(chances, weights);
                    weights.iter_mut().zip(chances).for_each(|(w, p)| *w = (*w - mean) * p.sqrt());
                }
            }
        }
    }
    Ok(profiles)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::{Builder, Graph, Unit};
    use crate::testing::{assert_close, weighted};

    fn sites(count: usize) -> Vec<Unit> {
        Unit::numbered(count, &Alphabet::Dna.spelling())
    }

    #[test]
    fn a_score_is_the_norm_without_gaps_less_the_average_product() {
        let mut builder = Builder::new(sites(3));
        builder.add(&[1, 11], 5.0).add(&[0, 5], 5.0);
        let ranked = contacts(&builder.build().unwrap()).unwrap();
        // Centred, one entry of 5 becomes 3.2, eight of −0.8 and sixteen of 0.2.
        let letter = (3.2f64.powi(2) + 6.0 * 0.64 + 9.0 * 0.04).sqrt();
        let (gap, overall) = (0.8, (letter + 0.8) / 3.0);
        let [first, second, third] = [(letter + gap) / 2.0, gap / 2.0, letter / 2.0];
        assert_eq!(ranked.links, [[0, 2], [0, 1], [1, 2]]);
        let products = [first * third, first * second, second * third].map(|p| p / overall);
        let wanted = [letter - products[0], gap - products[1], -products[2]];
        assert_close(&ranked.weights, &wanted, 1e-12, "scores");
    }

    #[test]
    fn a_change_of_gauge_changes_no_score() {
        for graph in [Graph::complete(sites(4)), Graph::layered(sites(4), &[3])] {
            let machine = weighted(graph.unwrap(), 1.0, 1);
            let (graph, mut weights) = (machine.graph(), machine.weights().to_vec());
            // What all states of a site gain with some slot, that slot's bias gives back.
            graph.for_each_term(|term, slots| {
                let &[a, b] = slots else { return };
                for (own, other) in [(a, b), (b, a)] {
                    let Some(state) = graph.state_of(own) else { continue };
                    let shift = (graph.unit_of(own) as f64 + 7.0 * f64::from(other)).sin();
                    weights[term] += shift;
                    weights[other as usize] -= if state == 0 { shift } else { 0.0 };
                }
            });
            let moved = Machine::new(graph.clone(), weights, machine.offset()).unwrap();
            let state = &[3, 0, 1, 4, 1, 0, 1][..graph.units().len()];
            assert!((moved.energy(state) - machine.energy(state)).abs() < 1e-12);
            let (before, after) = (contacts(&machine).unwrap(), contacts(&moved).unwrap());
            assert_eq!(before.links, after.links);
            assert_close(&after.weights, &before.weights, 1e-12, "scores");
        }
    }

    #[test]
    fn a_hidden_unit_puts_its_sites_in_contact() {
        let mut builder = Builder::new([sites(4), vec![Unit::hidden("h")]].concat());
        builder.add(&[6, 20], 0.5).add(&[18, 20], -0.5);
        let ranked = contacts(&builder.build().unwrap()).unwrap();
        assert!(ranked.links[0] == [1, 3] && ranked.weights[0] > 0.0 && ranked.weights[1] == 0.0);
    }
}
