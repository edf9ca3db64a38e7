//! States of categorical units that the data never shows.
//!
//! Learning leaves them out, behind a very low bias and with no couplings. Afterwards each gets the
//! bias that makes it worth half a count.

use super::imputation::{Copies, Imputation};
use super::{Data, Problem};
use crate::{Machine, Result, seed};

const ROWS: usize = 1024;

/// Sets those biases, and gives the fall in the data's log-likelihood per row.
pub(super) fn give_half_counts(
    problem: &Problem,
    machine: &mut Machine,
    data: &Data,
) -> Result<f64> {
    if problem.unseen.is_empty() {
        return Ok(0.0);
    }
    let picked = data.picked(ROWS, &mut seed::stream(problem.seed, 0));
    let mut imputation = Imputation::new(
        problem.graph(),
        if data.members.len() > ROWS { &picked } else { data },
        Copies { per_row: 2, total: ROWS },
        problem.seed,
    );
    imputation.draw(machine)?;
    let (slots, total) = (problem.means.len(), imputation.weights.iter().sum::<f64>());
    let mut rates = vec![0.0; slots];
    imputation.for_each_page(machine, |rows, chances| {
        for (weight, chances) in imputation.weights[rows].iter().zip(chances.chunks(slots)) {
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
