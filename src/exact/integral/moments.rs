//! The means of a machine's terms, from those of its reduced machine.

use super::reduction::{Reduced, Reduction};
use crate::exact::Means;
use crate::vector::dot;
use faer::MatRef;
use itertools::Itertools;
use std::collections::HashMap;

/// A row's integral, and the means under it.
#[derive(Clone, Debug)]
pub(crate) struct Moments {
    /// The log of the sum or integral of `exp(−E)` over the free units, with all multiplicities.
    pub log_z: f64,
    /// Each term's mean; first the slots'.
    pub terms: Vec<f64>,
    /// For each unit, the mean square of its slot if it is continuous, and otherwise 0.
    pub squares: Vec<f64>,
}

impl Reduced<'_> {
    pub(super) fn moments(&self, means: &Means) -> Moments {
        let Reduction { shape, machine, factor, loadings, .. } = self.reduction;
        let (graph, slots) = (machine.graph(), self.lifted(&means.slots, || 0.0));
        let products = self.kept_products(means);
        let covariance = |a: u32, b: u32| {
            let product = products.get(&[a.min(b), a.max(b)]).unwrap_or(&0.0);
            product - slots[a as usize] * slots[b as usize]
        };
        // A Gaussian unit is noise plus a linear function of the kept slots. For each group: the slopes
        // of those functions, and the units' covariances with the kept slots.
        let regress = |(group, loading): (&super::shape::Group, &Vec<f64>)| {
            let (mut slopes, kept) = (loading.clone(), &group.neighbours);
            factor.backward(group.places.clone(), &mut slopes);
            let among =
                faer::Mat::from_fn(kept.len(), kept.len(), |a, b| covariance(kept[a], kept[b]));
            let shared =
                among * MatRef::from_column_major_slice(&slopes, kept.len(), group.places.len());
            let shared =
                (0..group.places.len()).flat_map(|unit| shared.col_as_slice(unit)).copied();
            [slopes, shared.collect()]
        };
        let (regressions, noise) =
            (shape.groups.iter().zip(loadings).map(regress).collect_vec(), factor.inverse());
        let of_gaussians = |a: usize, b: usize| {
            let number = shape.group_of(a);
            let (group, [slopes, shared]) = (&shape.groups[number], &regressions[number]);
            let width = group.neighbours.len();
            let [left, right] = [a, b].map(|place| (place - group.places.start) * width);
            noise.at(a, b) + dot(&slopes[left..][..width], &shared[right..][..width])
        };

        let mut terms = vec![0.0; graph.term_count()];
        graph.add_mean_products(&slots, 1.0, &mut terms);
        for &(term, pair) in &shape.pairs {
            terms[term] += match (shape.places_of(pair), pair) {
                ([Some(a), Some(b)], _) => of_gaussians(a, b),
                ([Some(place), None], [_, kept]) | ([None, Some(place)], [kept, _]) => {
                    let (group, entry) = shape.loading_of(place, kept);
                    regressions[group][1][entry]
                }
                ([None, None], [a, b]) => covariance(a, b),
            };
        }
        let square = |unit: usize| {
            let slot = graph.slots(unit).start;
            match (shape.places[slot], products.get(&[slot as u32; 2])) {
                _ if !graph.units()[unit].kind().is_continuous() => 0.0,
                (Some(place), _) => {
                    of_gaussians(place as usize, place as usize) + slots[slot].powi(2)
                }
                (None, Some(&square)) => square,
                (None, None) => slots[slot].powi(2),
            }
        };
        let squares = (0..graph.units().len()).map(square).collect();
        Moments { log_z: self.log_factor + means.log_z, terms, squares }
    }

    /// The mean product of every two kept slots that the reduced machine links, and the mean square of
    /// each that can be linked to a Gaussian unit.
    fn kept_products(&self, means: &Means) -> HashMap<[u32; 2], f64> {
        let (reduced, parts) = (&self.machine, &self.reduction.shape.parts);
        let owners = parts.transposed(reduced.biases().len());
        let owner = |part: u32| (owners.indices()[part as usize], owners.values()[part as usize]);
        let (graph, terms) = (reduced.graph(), means.terms(reduced));
        let (mut products, mut virials) = (HashMap::new(), vec![0.0; graph.slot_count()]);
        graph.for_each_term(|term, slots| {
            slots
                .iter()
                .for_each(|&slot| virials[slot as usize] += reduced.weights()[term] * terms[term]);
            if let &[a, b] = slots {
                let [(a, left), (b, right)] = [a, b].map(owner);
                *products.entry([a, b]).or_default() += left * right * terms[term];
            }
        });
        for (part, virial) in (0..).zip(virials) {
            let (unit, (slot, value)) = (graph.unit_of(part), owner(part));
            *products.entry([slot; 2]).or_default() += match graph.units()[unit].kind() {
                // Equipartition: the mean of a slot times the energy's slope along it is 1.
                kind if kind.is_continuous() => (1.0 + virial) / reduced.potential(unit).precision,
                kind if kind.is_one_hot() => value * value * terms[part as usize],
                _ => 1.0,
            };
        }
        products
    }
}
