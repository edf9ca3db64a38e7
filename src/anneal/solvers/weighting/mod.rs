//! Solvers for rows of any kind, which know nothing of a problem's structure beforehand. Most give
//! each row a weight that grows while the row stays broken.

mod clauses;
mod inequalities;
mod learning;
mod rows;
mod set;
#[cfg(test)]
mod tests;
mod turns;

use super::Entrant;
use crate::anneal::program::Program;
use clauses::{Dynamic, Formula, ProbSat, Scheme};
use learning::Learning;
use rows::{Breakout, ChainAnnealing, Columns};
use std::sync::Arc;
use turns::{Turns, Walk};

/// The work of a first state, for each entry of the program.
const SETUP_WORK: f64 = 20.0;
/// Clause learning has nothing to show for a formula until it has solved it.
const LEARNING_SHARE: f64 = 0.2;

/// The solvers that suit a program, from the likeliest to win.
pub(super) fn entrants(program: &Program) -> Vec<Entrant<'_>> {
    if program.rows.is_empty() {
        return Vec::new();
    }
    let learning =
        Entrant { least_share: LEARNING_SHARE, ..entrant(program, move || Learning::new(program)) };
    let formula = Formula::of(program).map(Arc::new);
    let dynamic = |scheme| {
        let formula = formula.clone()?;
        Some(entrant(program, move || Dynamic::new(formula.clone(), scheme)))
    };
    let chains = || {
        let columns = Arc::new(Columns::of(program));
        let other = columns.clone();
        [
            Some(entrant(program, move || Breakout::new(program, columns.clone()))),
            Some(entrant(program, move || ChainAnnealing::new(program, other.clone()))),
        ]
    };
    let (learning, has_objective) = (Some(learning), has_objective(program));
    let all = match formula.clone() {
        Some(formula) if formula.soft.len() == 0 && formula.has_long_clauses() => {
            let probsat = entrant(program, move || ProbSat::new(formula.clone()));
            vec![Some(probsat), dynamic(Scheme::Paws), learning]
        }
        Some(formula) if formula.soft.len() == 0 => {
            let [breakout, _] = if formula.is_expanded { chains() } else { [None, None] };
            vec![learning, dynamic(Scheme::Paws), breakout]
        }
        Some(formula) => {
            let ([_, annealing], pressure) = (chains(), dynamic(Scheme::Pressure));
            match formula.is_expanded {
                true => vec![annealing, learning, pressure],
                false => vec![pressure, dynamic(Scheme::Exchange), learning, annealing],
            }
        }
        None => match chains() {
            [breakout, annealing] if has_objective => vec![annealing, breakout, learning],
            [breakout, _] => vec![breakout, learning],
        },
    };
    all.into_iter().flatten().collect()
}

fn entrant<'a, W: Walk + 'a>(
    program: &'a Program,
    make: impl Fn() -> W + Sync + 'a,
) -> Entrant<'a> {
    let entrant = Entrant::new(program, move || Box::new(Turns::new(program, make())));
    Entrant { setup: SETUP_WORK * program.size() as f64, ..entrant }
}

fn has_objective(program: &Program) -> bool {
    program.linear.iter().chain(program.pairs.values()).any(|&weight| weight != 0.0)
        || program.rows.iter().any(|row| !row.is_hard())
}
