//! A local search as a solver: it walks on from turn to turn, and offers the best state of each.

use crate::Result;
use crate::anneal::Candidate;
use crate::anneal::program::Program;
use crate::anneal::search::Search;
use crate::anneal::solvers::{Quota, Solver};
use crate::seed::Random;

/// The work between two looks at the budget and the target.
const SLICE: f64 = 5e4;

pub(super) trait Walk: Send {
    /// Takes steps until `leg` has no work left, or none can gain anything.
    fn advance(&mut self, leg: &mut Leg);

    /// Whether it has shown that no feasible state is below those that it has found or been given.
    fn has_proof(&self) -> bool {
        false
    }
}

/// What a walk is given for some steps.
pub(super) struct Leg<'a> {
    /// What is left, in about nanoseconds.
    pub work: f64,
    pub random: &'a mut Random,
    pub record: &'a mut Record,
    /// The best feasible state of all solvers, as of the start of the turn.
    pub incumbent: Option<&'a Candidate>,
}

/// The best state of a turn: the one that breaks the fewest hard rows, and then the lowest.
pub(super) struct Record {
    pub bits: Vec<u8>,
    pub score: (usize, f64),
    /// The variables that have changed since, so that a long descent need not copy every state.
    /// Once it is as long as a state, it stands for all of them.
    changed: Vec<u32>,
}

impl Record {
    pub const NONE: (usize, f64) = (usize::MAX, f64::INFINITY);

    pub fn new(variables: usize) -> Self {
        Self { bits: vec![0; variables], score: Self::NONE, changed: vec![0; variables] }
    }

    #[inline(always)]
    pub fn note_change(&mut self, variable: u32) {
        if self.changed.len() < self.bits.len() {
            self.changed.push(variable);
        }
    }

    pub fn note_restart(&mut self) {
        self.changed.resize(self.bits.len(), 0);
    }

    /// Keeps the walk's state if it is better.
    #[inline(always)]
    pub fn consider(&mut self, bits: &[u8], broken: usize, objective: f64) {
        if (broken, objective) < self.score {
            self.score = (broken, objective);
            match self.changed.len() < bits.len() {
                true => {
                    self.changed.iter().for_each(|&at| self.bits[at as usize] = bits[at as usize])
                }
                false => self.bits.copy_from_slice(bits),
            }
            self.changed.clear();
        }
    }
}

pub(super) struct Turns<'a, W> {
    program: &'a Program,
    walk: W,
    record: Record,
}

impl<'a, W> Turns<'a, W> {
    pub fn new(program: &'a Program, walk: W) -> Self {
        Self { program, walk, record: Record::new(program.len()) }
    }
}

impl<W: Walk> Solver for Turns<'_, W> {
    fn solve(
        &mut self,
        states: &mut Vec<Candidate>,
        quota: Quota,
        search: &mut Search,
    ) -> Result<()> {
        let (record, mut left) = (&mut self.record, quota.work);
        record.score = Record::NONE;
        loop {
            let (work, random) = (left.clamp(1.0, SLICE), &mut search.random);
            let mut leg = Leg { work, random, record, incumbent: states.first() };
            self.walk.advance(&mut leg);
            let (spent, is_over) = (work - leg.work, leg.work > 0.0);
            search.budget.spend(spent);
            left -= spent;
            let is_met = record.score.0 == 0 && search.meets_target(record.score.1);
            if is_over || is_met || left <= 0.0 || search.must_stop() {
                break;
            }
        }
        if record.score != Record::NONE {
            search.offer(self.program, &record.bits, states);
        }
        if self.walk.has_proof() {
            search.conclude(self.program);
        }
        Ok(())
    }
}

/// Term `index` of 1, 1, 2, 1, 1, 2, 4, …: lengths of runs that are within a logarithm of the best
/// fixed length, whatever that is (Luby, Sinclair and Zuckerman 1993).
pub(super) fn luby(index: usize) -> usize {
    let mut place = index + 1;
    while !(place + 1).is_power_of_two() {
        place -= (1 << place.ilog2()) - 1;
    }
    place.div_ceil(2)
}
