//! The loop that shares the budget among the solvers of a program, by what each gains.
//!
//! In each round, several solvers take a turn at once. With a time limit there are as many as there
//! are threads, and the clock says what each has had. Without one their number is fixed and their
//! work is counted, so that a seed gives one result on any number of threads.

use super::Candidate;
use super::search::Search;
use super::solvers::{Entrant, Quota, Solver};
use crate::Result;
use itertools::Itertools;
use rayon::prelude::*;
use std::time::Instant;

/// The turns in a round, without a time limit.
const TURNS: usize = 8;
/// A round takes this share of the work so far, and a turn's work lies within these bounds.
const ROUND_SHARE: f64 = 0.06;
const TURN_WORK: [f64; 2] = [2e5, 1e8];
/// The solver that set the record has a share of 1. Another's falls by this factor with each turn
/// that sets none, down to the first floor for the runner-up, and the second for the rest.
const DECAY: f64 = 0.8;
const FLOORS: [f64; 2] = [0.25, 0.04];

struct Contestant<'a> {
    entrant: Entrant<'a>,
    /// Each copy, with the lowest energy that it has reached.
    copies: Vec<(Box<dyn Solver + 'a>, f64)>,
    share: f64,
    spent: f64,
    /// Whether the record keeps the hard rows of its own program.
    accepts_record: bool,
}

impl Contestant<'_> {
    fn lowest(&self) -> f64 {
        self.copies.iter().map(|copy| copy.1).fold(f64::INFINITY, f64::min)
    }
}

pub(super) struct Portfolio<'a> {
    contestants: Vec<Contestant<'a>>,
    record: Option<Candidate>,
    holder: Option<usize>,
}

impl<'a> Portfolio<'a> {
    /// The entrants come from the likeliest to win.
    pub fn new(entrants: Vec<Entrant<'a>>) -> Self {
        let enter = |(rank, entrant): (i32, Entrant<'a>)| Contestant {
            copies: Vec::new(),
            share: DECAY.powi(2 * rank),
            spent: entrant.setup,
            accepts_record: false,
            entrant,
        };
        Self { contestants: (0..).zip(entrants).map(enter).collect(), record: None, holder: None }
    }

    /// Takes the best feasible state so far, and says whether it is lower than the last.
    pub fn set_record(&mut self, record: &Candidate) -> bool {
        let is_lower = self.record.as_ref().is_none_or(|old| record.energy < old.energy);
        if self.record.as_ref().is_none_or(|old| old.state != record.state) {
            let mut last = None;
            for own in &mut self.contestants {
                let program = own.entrant.program;
                let known = last.filter(|&(known, _)| std::ptr::eq(known, program));
                own.accepts_record =
                    known.map_or_else(|| program.evaluate(&record.state).1 == 0, |known| known.1);
                last = Some((program, own.accepts_record));
            }
            self.record = Some(record.clone());
        }
        is_lower
    }

    /// The lowest energy of each copy of each solver that found a feasible state.
    pub fn run_energies(&self) -> Vec<f64> {
        self.contestants
            .iter()
            .flat_map(|own| &own.copies)
            .map(|copy| copy.1)
            .filter(|own| own.is_finite())
            .collect()
    }

    /// Gives the feasible states that one round found.
    pub fn round(&mut self, search: &mut Search) -> Result<Vec<Candidate>> {
        let is_timed = search.budget.time_left().is_some();
        let turns = if is_timed { rayon::current_num_threads() } else { TURNS };
        let so_far = if is_timed {
            1e9 * search.budget.elapsed().as_secs_f64()
        } else {
            search.budget.spent() / TURNS as f64
        };
        let size = self.contestants[0].entrant.program.size() as f64;
        let work = (ROUND_SHARE * so_far).clamp(TURN_WORK[0], TURN_WORK[1]).max(2.0 * size);
        let counts = self.allot(turns, work);

        let mut tasks = Vec::new();
        for (number, (own, count)) in self.contestants.iter_mut().zip(counts).enumerate() {
            while own.copies.len() < count {
                own.copies.push(((own.entrant.make)(), f64::INFINITY));
            }
            let record = self.record.as_ref().filter(|_| own.accepts_record);
            tasks.extend(
                own.copies[..count].iter_mut().map(|copy| (number, copy, record, search.fork())),
            );
        }
        let take_turn = |(number, (solver, lowest), record, mut fork): (
            usize,
            &mut (Box<dyn Solver + 'a>, f64),
            Option<&Candidate>,
            _,
        )| {
            let (started, mut states) = (Instant::now(), Vec::from_iter(record.cloned()));
            solver.solve(&mut states, Quota { work, ..Quota::default() }, &mut fork)?;
            // The record that it was given is no finding of its own.
            states.retain(|found| Some(found) != record);
            *lowest = states.iter().map(|found| found.energy).fold(*lowest, f64::min);
            Ok((number, states, fork, 1e9 * started.elapsed().as_secs_f64()))
        };
        let outcomes: Vec<_> =
            tasks.into_par_iter().with_max_len(1).map(take_turn).collect::<Result<_>>()?;

        let (mut found, before) = (Vec::new(), search.budget.spent());
        let mut bar = self.record.as_ref().map_or(f64::INFINITY, |record| record.energy);
        for (number, mut states, fork, nanoseconds) in outcomes {
            let counted = fork.budget.spent() - before;
            // A solver that has nothing left to do pays for its whole turn, or it would get them all.
            let is_idle = counted < 0.5 * work;
            self.contestants[number].spent +=
                if is_timed && !is_idle { nanoseconds } else { counted.max(work) };
            search.join(fork.findings(), counted.max(work));
            let lowest = states.iter().map(|found| found.energy).fold(f64::INFINITY, f64::min);
            let sets_record = search.is_lower(lowest, bar);
            if sets_record {
                (bar, self.holder) = (lowest, Some(number));
            }
            self.judge(number, sets_record);
            found.append(&mut states);
        }
        Ok(found)
    }

    /// How many turns each solver gets: each goes to the one that is furthest behind its share.
    fn allot(&self, turns: usize, work: f64) -> Vec<usize> {
        let mut counts = vec![0; self.contestants.len()];
        for _ in 0..turns {
            let ahead =
                |(own, &count): (&Contestant, &usize)| match own.entrant.is_single && count > 0 {
                    true => f64::INFINITY,
                    false => (own.spent + (count as f64 + 0.5) * work) / own.share,
                };
            let next =
                self.contestants.iter().zip(&counts).map(ahead).position_min_by(f64::total_cmp);
            next.into_iter().for_each(|next| counts[next] += 1);
        }
        counts
    }

    fn judge(&mut self, number: usize, sets_record: bool) {
        let own = self.contestants[number].lowest();
        let rivals =
            self.contestants.iter().enumerate().filter(|&(other, _)| Some(other) != self.holder);
        let is_runner_up =
            own.is_finite() && rivals.into_iter().all(|(_, other)| other.lowest() >= own);
        let contestant = &mut self.contestants[number];
        contestant.share = match self.holder {
            _ if sets_record => 1.0,
            Some(holder) if holder == number => 1.0,
            // Until a state is feasible, there is nothing to tell the heuristics apart by.
            None if !contestant.entrant.is_single => contestant.share,
            _ => (DECAY * contestant.share)
                .max(FLOORS[usize::from(!is_runner_up)])
                .max(contestant.entrant.least_share),
        };
    }
}
