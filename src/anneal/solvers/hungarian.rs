//! The Hungarian method by shortest augmenting paths (Jonker and Volgenant 1987), which solves an
//! assignment without pair terms exactly, in cubic time.

use super::kronecker::Kronecker;
use super::{Quota, Solver};
use crate::Result;
use crate::anneal::Candidate;
use crate::anneal::program::Program;
use crate::anneal::search::Search;
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct Hungarian<'a> {
    pub program: &'a Program,
    pub model: Arc<Kronecker>,
}

impl Hungarian<'_> {
    /// The group at each place, unless the search must stop or some group can have none.
    fn assign(&self, search: &mut Search) -> Option<Vec<usize>> {
        let (Kronecker { grid, linear, .. }, size) = (&*self.model, self.model.grid.size);
        // The place `size` is where each new group's path begins.
        let (mut owners, mut previous) = (vec![None; size + 1], vec![size; size]);
        let (mut of_groups, mut of_places) = (vec![0.0; size], vec![0.0; size + 1]);
        for newcomer in 0..size {
            let (mut place, mut slacks, mut is_reached) =
                (size, vec![f64::INFINITY; size], vec![false; size + 1]);
            owners[size] = Some(newcomer);
            while let Some(group) = owners[place] {
                is_reached[place] = true;
                let (mut least, mut next) = (f64::INFINITY, None);
                for other in (0..size).filter(|&other| !is_reached[other]) {
                    let reduced =
                        linear[group * size + other] - of_groups[group] - of_places[other];
                    if grid.allowed[group * size + other] && reduced < slacks[other] {
                        (slacks[other], previous[other]) = (reduced, place);
                    }
                    // Of equals, a free place ends the path.
                    if slacks[other] < least
                        || (slacks[other] == least && next.is_some() && owners[other].is_none())
                    {
                        (least, next) = (slacks[other], Some(other));
                    }
                }
                place = next?;
                for other in 0..=size {
                    match owners[other].filter(|_| is_reached[other]) {
                        Some(owner) => {
                            (of_groups[owner], of_places[other]) =
                                (of_groups[owner] + least, of_places[other] - least)
                        }
                        None => slacks[other] -= least,
                    }
                }
                search.budget.spend(3.0 * size as f64);
            }
            while place != size {
                (owners[place], place) = (owners[previous[place]], previous[place]);
            }
            if search.must_stop() {
                return None;
            }
        }
        owners[..size].iter().copied().collect()
    }
}

impl Solver for Hungarian<'_> {
    fn solve(&mut self, states: &mut Vec<Candidate>, _: Quota, search: &mut Search) -> Result<()> {
        let owners = self.assign(search);
        if owners.is_some() || !search.must_stop() {
            search.conclude(self.program);
        }
        if let Some(owners) = owners {
            let taken = owners.into_iter().enumerate().map(|(place, group)| [group, place]);
            search.offer(self.program, &self.model.grid.bits(taken), states);
        }
        Ok(())
    }
}
