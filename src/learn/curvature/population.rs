//! What population weights take from the information about the terms, since they are learned too.

use super::covariance::Terms;
use crate::exact::{Plan, all_free};
use crate::learn::Problem;
use crate::{Machine, Observer, Result};
use faer::linalg::solvers::Solve;
use faer::{Mat, Side};
use itertools::Itertools;

/// The precision per row that holds the couplings' common part at zero, where V has it.
const STIFFNESS: f64 = 100.0;

/// Turns the information in so many complete rows into its Schur complement.
pub(super) fn discount(
    problem: &Problem,
    (plan, machine): (&Plan, &Machine),
    terms: &Terms,
    rows: f64,
    information: &mut Mat<f64>,
    observer: &dyn Observer,
) -> Result<()> {
    let Some(population) = &problem.population else { return Ok(()) };
    let (free, size) = (all_free(machine.graph()), population.counts.len());
    let means_of = |machine: &Machine| Ok(plan.means(machine, &free, observer)?.terms(machine));
    let chances = population.learned(&plan.count_chances(machine, &free, observer)?);
    let at_count = |place: usize| {
        let only = (0..size).map(|own| if own == place { 0.0 } else { f64::MIN }).collect_vec();
        means_of(&population.walled(machine.clone(), &only)?)
    };
    let (means, at_counts): (_, Vec<_>) =
        (means_of(machine)?, (0..size).map(at_count).collect::<Result<_>>()?);
    let shared = Mat::from_fn(size, terms.len(), |count, term| {
        chances[count] * (at_counts[count][terms[term].0] - means[terms[term].0])
    });
    // V has no slope, which the biases hold. As no term varies with a constant, the curvature may
    // leave out the normalisation.
    let mut own = population.precision(2);
    (0..size).for_each(|count| own[(count, count)] += chances[count] + 1e-11);
    if let Ok(factors) = own.llt(Side::Lower) {
        *information -= rows * (shared.transpose() * factors.solve(&shared));
    }
    let ratios = problem.l2_ratios();
    let load = |(term, slots): &(usize, Vec<u32>)| f64::from(slots.len() == 2) * ratios.of(*term);
    let loads = faer::Col::from_iter(terms.iter().map(load));
    if population.has_all_pairs && loads.norm_max() > 0.0 {
        *information += STIFFNESS * rows / loads.squared_norm_l2() * (&loads * loads.transpose());
    }
    Ok(())
}
