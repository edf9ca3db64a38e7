//! States of categorical units that the data never shows.
//!
//! Learning leaves them out, behind a very low bias and with no couplings. Afterwards each gets the
//! bias that makes it worth half a count.

use super::completion::Completion;
use super::data::Data;
use super::problem::Problem;
use crate::{Machine, Result, seed};

const ROWS: usize = 1024;

/// Gives what that takes from the data's log-likelihood per row.
pub(super) fn give_half_counts(
    problem: &Problem,
    machine: &mut Machine,
    data: &Data,
    seed: u64,
) -> Result<f64> {
    if problem.unseen.is_empty() {
        return Ok(0.0);
    }
    let picked = data.picked(ROWS, &mut seed::stream(seed, 0));
    let mut completion = Completion::new(
        problem.graph(),
        if data.members.len() > ROWS { &picked } else { data },
        (2, ROWS),
        seed,
    );
    completion.draw(machine);
    let (slots, total) = (problem.means.len(), completion.weights.iter().sum::<f64>());
    let mut rates = vec![0.0; slots];
    completion.for_each_page(machine, |rows, chances| {
        for (weight, chances) in completion.weights[rows].iter().zip(chances.chunks(slots)) {
            problem
                .unseen
                .iter()
                .for_each(|&slot| rates[slot] += weight / total * f64::from(chances[slot]));
        }
        Ok(())
    })?;
    let mut lost = 0.0;
    for alike in problem
        .unseen
        .chunk_by(|&a, &b| problem.graph().unit_of(a as u32) == problem.graph().unit_of(b as u32))
    {
        let seen = 1.0 - alike.iter().map(|&slot| problem.means[slot]).sum::<f64>();
        alike.iter().for_each(|&slot| {
            machine.weights_mut()[slot] += (problem.means[slot] / seen / rates[slot]).ln()
        });
        lost -= seen.ln();
    }
    Ok(lost)
}
