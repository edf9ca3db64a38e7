//! The solvers, behind one trait. A new one is a file here, and a line in [`improvers`].

mod greedy_descent;
mod population_annealing;
mod recombination;
mod tabu_search;

pub(super) use greedy_descent::GreedyDescent;
pub(super) use population_annealing::{Population, PopulationAnnealing};

use super::Candidate;
use super::search::Search;
use crate::{Machine, Result};
use recombination::Recombination;
use tabu_search::TabuSearch;

/// The most states that are passed on as parents. Recombination has a bit of a `u64` for each.
pub(super) const MAX_PARENTS: usize = 64;

/// A heuristic for low energy, set up for one machine.
pub(super) trait Solver {
    /// Leaves first in `states` a state no worse than the one that was there. It may use the others
    /// as parents, and add to them. The solver that opens a run gets none, and must give one.
    ///
    /// It counts its work in the search's budget, records its best energy there, and returns soon
    /// after [`Search::must_stop`].
    fn solve(
        &mut self,
        states: &mut Vec<Candidate>,
        quota: Quota,
        search: &mut Search,
    ) -> Result<()>;
}

/// What a solver may spend in one turn.
#[derive(Clone, Copy, Default)]
pub(super) struct Quota {
    /// The run's width, in batches of chains.
    pub batches: usize,
    /// The run's length.
    pub sweeps: usize,
    /// For an [`Improver`]; the work of opening a run follows from its width and length.
    pub work: f64,
}

/// A solver that takes its turn after another has opened the run.
pub(super) struct Improver<'a> {
    pub solver: Box<dyn Solver + 'a>,
    /// Its work, over that of opening the run: on the run's own states, and on the winners of all
    /// runs. At 0 it takes no such turn.
    pub shares: [f64; 2],
}

/// The solvers that suit a machine, in the order of their turns, with their first shares.
pub(super) fn improvers(machine: &Machine) -> Vec<Improver<'_>> {
    fn with<'a>(solver: Option<impl Solver + 'a>, shares: [f64; 2]) -> Option<Improver<'a>> {
        Some(Improver { solver: Box::new(solver?), shares })
    }
    let all = [
        with(Recombination::new(machine), [0.5, 0.2]),
        with(TabuSearch::new(machine), [0.25, 0.0]),
    ];
    all.into_iter().flatten().collect()
}
