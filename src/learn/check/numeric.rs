//! The check's measure of a miss, where some units are numeric. It is in the coordinates that are
//! learned, and no bound is known on a feature, so its spread is taken from states.

use super::Target;
use crate::learn::centring::Centring;
use crate::learn::whitening::Whitening;
use crate::vector::{add_singles, dot_singles, singles};
use crate::{Machine, States};

/// The spreads come from at most so many draws.
const DRAWS: usize = 4096;

impl Target<'_> {
    /// As [`worst_term`](Self::worst_term), for the `fresh` means of these `draws` from the machine.
    pub(super) fn worst_coordinate(
        &self,
        whitening: &Whitening,
        machine: &Machine,
        (draws, fresh): (&States, &[f32]),
        floor: f64,
    ) -> (f64, Vec<usize>) {
        let (parameters, problem) = (singles(&machine.parameters()), self.problem.in_coordinates());
        let (mut misses, weights) =
            (fresh.to_vec(), singles(whitening.whitened(machine).weights()));
        add_singles(&mut misses, -1.0, &self.clamped);
        whitening.chain_rule(&parameters, &mut misses);
        whitening.add_barrier(&weights, -1.0, &mut misses);
        let biases = problem.means.len();
        add_singles(&mut misses[biases..], self.l2, &weights[biases..]);

        let (scales, mut centring) = (whitening.scales_to(1, &parameters), Centring::new(&problem));
        let means: Vec<f32> =
            self.clamped.iter().zip(&scales).map(|(mean, scale)| mean * scale).collect();
        centring.centre_on(&problem, &means);
        centring.centre(&mut misses);
        // A rare cause of large values may be among the data's rows and not among the draws.
        let [drawn, seen] = [draws, &self.examples]
            .map(|states| mean_squares(machine, states, &scales, &centring, &weights));
        let mut worst = (0.0, Vec::new());
        problem.graph().for_each_term(|term, slots| {
            let miss = f64::from(misses[term].abs()) - self.l1;
            let spread = f64::from(drawn[term].max(seen[term])).sqrt() + floor;
            if problem.learns(slots) && miss > worst.0 * spread {
                worst =
                    (miss / spread, slots.iter().map(|&slot| whitening.unit_of(slot)).collect());
            }
        });
        worst
    }
}

/// The mean square of each coordinate's centred feature. That of a log scale is the slot times its
/// distance from its conditional mean.
fn mean_squares(
    machine: &Machine,
    states: &States,
    scales: &[f32],
    centring: &Centring,
    weights: &[f32],
) -> Vec<f32> {
    let (graph, mut sums) = (machine.graph(), vec![0.0; weights.len()]);
    let rows = (0..states.len()).step_by(states.len().div_ceil(DRAWS));
    let share = (rows.len() as f32).recip();
    for row in rows {
        let values = machine.slot_values(&states.numbers(row));
        let values: Vec<f32> =
            values.iter().zip(scales).map(|(&own, scale)| own as f32 * scale).collect();
        let squares: Vec<f32> = values
            .iter()
            .zip(&centring.offsets)
            .map(|(own, offset)| (own - offset).powi(2))
            .collect();
        let mut fields = weights[..values.len()].to_vec();
        add_singles(&mut sums, share, &squares);
        for run in &centring.runs {
            add_singles(&mut sums[run.terms()], share * squares[run.unit], &squares[run.others()]);
            add_singles(&mut fields[run.others()], values[run.unit], &weights[run.terms()]);
            fields[run.unit] += dot_singles(&values[run.others()], &weights[run.terms()]);
        }
        let reals = graph.real_visible().map(|unit| graph.slots(unit).start);
        for (sum, slot) in sums[values.len()..].iter_mut().zip(reals) {
            *sum += share * (values[slot] * (values[slot] - fields[slot])).powi(2);
        }
    }
    sums
}
