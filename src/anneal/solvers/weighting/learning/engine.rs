//! Conflict-driven clause learning (Marques-Silva and Sakallah 1999; Eén and Sörensson 2003), with
//! knapsack rows that explain what they force by a clause when asked.

use super::super::inequalities::{Knapsack, literal};
use crate::machine::Adjacency;
use itertools::Itertools;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Why a literal is true, or what a conflict broke.
#[derive(Clone, Copy, PartialEq)]
enum Reason {
    Choice,
    /// A clause of two, by its other literal.
    Pair(u32),
    Clause(u32),
    Knapsack(u32),
}

#[derive(Clone, Copy)]
struct Watch {
    /// Another literal of the clause. While that is true, the clause need not be read.
    blocker: u32,
    /// None for a clause of two.
    clause: Option<u32>,
}

struct Clause {
    /// The first two are watched.
    literals: Box<[u32]>,
    /// The number of levels that it spanned when it was learned; 0 if it was given.
    glue: usize,
}

/// A knapsack row, with its largest items first.
struct Load {
    items: Vec<(u32, i64)>,
    room: i64,
    /// The room that the true literals leave.
    slack: i64,
    /// So many first items have been set since the backtrack of this number.
    settled: (u64, usize),
}

#[derive(Clone, Copy)]
struct Setting {
    level: u32,
    place: u32,
    reason: Reason,
}

pub(super) enum Outcome {
    Open,
    /// Every variable is set.
    Solved,
    /// No state is left.
    Exhausted,
}

pub(super) struct Engine {
    /// For each literal.
    is_true: Vec<bool>,
    watches: Vec<Vec<Watch>>,
    loads_of: Adjacency<i64>,
    clauses: Vec<Clause>,
    loads: Vec<Load>,
    /// For each variable: how it was set, and the value that it had last, which a choice gives it.
    settings: Vec<Setting>,
    pub phases: Vec<u8>,
    /// The true literals in order, the place of each choice, and how many have been propagated.
    trail: Vec<u32>,
    choices: Vec<usize>,
    propagated: usize,
    backtracks: u64,
    /// Variables of recent conflicts are chosen first (VSIDS). The queue keeps outdated entries.
    activities: Vec<f64>,
    bump: f64,
    queue: BinaryHeap<(u64, Reverse<u32>)>,
    is_queued: Vec<bool>,
    is_seen: Vec<bool>,
    pub is_exhausted: bool,
    pub conflicts: usize,
    /// Done since it was last taken.
    pub work: usize,
}

impl Engine {
    pub fn new(
        phases: Vec<u8>,
        activities: Vec<f64>,
        clauses: Vec<Vec<u32>>,
        knapsacks: Vec<Knapsack>,
    ) -> Self {
        let count = phases.len();
        let loads_of = Adjacency::new(2 * count, |loads| {
            for (load, knapsack) in (0..).zip(&knapsacks) {
                knapsack.items.iter().for_each(|&(own, size)| loads.push(own as usize, load, size));
            }
        });
        let load = |Knapsack { mut items, room, .. }| {
            items.sort_by_key(|item| Reverse(item.1));
            Load { items, room, slack: room, settled: (0, 0) }
        };
        let mut engine = Self {
            is_true: vec![false; 2 * count],
            watches: vec![Vec::new(); 2 * count],
            work: 30 * (loads_of.indices().len() + count) + 100 * clauses.len(),
            loads_of,
            clauses: Vec::new(),
            loads: knapsacks.into_iter().map(load).collect(),
            settings: vec![Setting { level: 0, place: 0, reason: Reason::Choice }; count],
            phases,
            trail: Vec::new(),
            choices: Vec::new(),
            propagated: 0,
            backtracks: 0,
            activities,
            bump: 1.0,
            queue: BinaryHeap::new(),
            is_queued: vec![false; count],
            is_seen: vec![false; count],
            is_exhausted: false,
            conflicts: 0,
        };
        for literals in clauses {
            match literals[..] {
                [only] if engine.is_false(only) => engine.is_exhausted = true,
                [only] if !engine.is_true[only as usize] => engine.set(only, Reason::Choice),
                [_] => {}
                _ => _ = engine.attach(literals.into(), 0),
            }
        }
        (0..engine.loads.len()).for_each(|load| engine.limit(load, i64::MAX));
        engine.requeue();
        engine
    }

    #[inline(always)]
    fn is_false(&self, literal: u32) -> bool {
        self.is_true[literal as usize ^ 1]
    }

    #[inline(always)]
    fn is_set(&self, literal: u32) -> bool {
        self.is_true[literal as usize] || self.is_false(literal)
    }

    fn setting(&self, literal: u32) -> Setting {
        self.settings[literal as usize / 2]
    }

    /// Watches a clause, and gives it as the reason for its first literal.
    fn attach(&mut self, literals: Box<[u32]>, glue: usize) -> Reason {
        let (a, b) = (literals[0], literals[1]);
        let clause = (literals.len() > 2).then_some(self.clauses.len() as u32);
        self.watches[a as usize].push(Watch { blocker: b, clause });
        self.watches[b as usize].push(Watch { blocker: a, clause });
        self.clauses.extend(clause.map(|_| Clause { literals, glue }));
        clause.map_or(Reason::Pair(b), Reason::Clause)
    }

    /// Each variable's value; 0 if it is not set.
    pub fn values(&self) -> impl Iterator<Item = u8> {
        self.is_true.iter().skip(1).step_by(2).map(|&is_on| is_on.into())
    }

    /// The sum of a knapsack's true literals.
    pub fn used(&self, load: usize) -> i64 {
        self.loads[load].room - self.loads[load].slack
    }

    /// Restarts, and lowers a knapsack's room to this, unless it is lower.
    pub fn limit(&mut self, load: usize, room: i64) {
        self.backtrack(0);
        let own = &mut self.loads[load];
        let cut = own.room - room.min(own.room);
        (own.room, own.slack) = (own.room - cut, own.slack - cut);
        self.is_exhausted |= !self.check(load as u32);
    }

    #[inline(always)]
    fn set(&mut self, literal: u32, reason: Reason) {
        let (level, place) = (self.choices.len() as u32, self.trail.len() as u32);
        self.is_true[literal as usize] = true;
        self.settings[literal as usize / 2] = Setting { level, place, reason };
        self.phases[literal as usize / 2] = literal as u8 & 1;
        self.trail.push(literal);
        for (load, size) in self.loads_of.row(literal as usize) {
            self.loads[load as usize].slack -= size;
        }
    }

    /// Takes back all but so many choices.
    pub fn backtrack(&mut self, level: usize) {
        let Some(&place) = self.choices.get(level) else { return };
        for literal in self.trail.drain(place..) {
            self.is_true[literal as usize] = false;
            for (load, size) in self.loads_of.row(literal as usize) {
                self.loads[load as usize].slack += size;
            }
            let variable = literal as usize / 2;
            if !std::mem::replace(&mut self.is_queued[variable], true) {
                self.queue.push((self.activities[variable].to_bits(), Reverse(literal / 2)));
                self.work += 20;
            }
        }
        self.choices.truncate(level);
        (self.propagated, self.backtracks) = (place, self.backtracks + 1);
    }

    /// Makes the items that no longer fit false, and says whether the knapsack holds.
    #[inline(always)]
    fn check(&mut self, load: u32) -> bool {
        let Load { slack, settled: (backtrack, count), .. } = self.loads[load as usize];
        let mut next = if backtrack == self.backtracks { count } else { 0 };
        while let Some(&(item, size)) = self.loads[load as usize].items.get(next)
            && (0..size).contains(&slack)
        {
            if !self.is_set(item) {
                self.set(item ^ 1, Reason::Knapsack(load));
            }
            next += 1;
            self.work += 2;
        }
        self.loads[load as usize].settled = (self.backtracks, next);
        slack >= 0
    }

    /// Sets all that is forced. A conflict is given as a false literal and the reason for it to be
    /// true, or as a knapsack that overflows.
    fn propagate(&mut self) -> Option<(Option<u32>, Reason)> {
        while let Some(&made) = self.trail.get(self.propagated) {
            self.propagated += 1;
            let lost = made ^ 1;
            let mut watches = std::mem::take(&mut self.watches[lost as usize]);
            let loads = self.loads_of.span(made as usize);
            self.work += 20 + 3 * watches.len() + 6 * loads.len();
            let mut conflict = None;
            watches.retain_mut(|watch| {
                if conflict.is_some() || self.is_true[watch.blocker as usize] {
                    return true;
                }
                if let Some(clause) = watch.clause {
                    let literals = &mut self.clauses[clause as usize].literals;
                    watch.blocker = literals[0] ^ literals[1] ^ lost;
                    self.work += 15;
                    if self.is_true[watch.blocker as usize] {
                        return true;
                    }
                    (literals[0], literals[1]) = (watch.blocker, lost);
                    let open =
                        literals[2..].iter().position(|&own| !self.is_true[own as usize ^ 1]);
                    self.work += open.unwrap_or(literals.len());
                    if let Some(open) = open {
                        literals.swap(1, open + 2);
                        self.watches[literals[1] as usize].push(*watch);
                        return false;
                    }
                }
                let reason = watch.clause.map_or(Reason::Pair(lost), Reason::Clause);
                match self.is_false(watch.blocker) {
                    true => conflict = Some((Some(watch.blocker), reason)),
                    false => self.set(watch.blocker, reason),
                }
                true
            });
            self.watches[lost as usize] = watches;
            if conflict.is_some() {
                return conflict;
            }
            for entry in loads {
                let load = self.loads_of.indices()[entry];
                if !self.check(load) {
                    return Some((None, Reason::Knapsack(load)));
                }
            }
        }
        None
    }

    /// Lists the false literals that force a literal, or without one, that overflow a knapsack.
    fn explain(&mut self, forced: Option<u32>, reason: Reason, causes: &mut Vec<u32>) {
        match reason {
            Reason::Choice => {}
            Reason::Pair(other) => causes.push(other),
            Reason::Clause(clause) => causes.extend(&self.clauses[clause as usize].literals[1..]),
            Reason::Knapsack(load) => {
                let Load { items, room, .. } = &self.loads[load as usize];
                let (mut room, mut before) = (*room, u32::MAX);
                if let Some(forced) = forced {
                    let own = self.loads_of.row(forced as usize ^ 1).find(|own| own.0 == load);
                    (room, before) =
                        (room - own.map_or(0, |own| own.1), self.setting(forced).place);
                }
                for &(item, size) in items {
                    if room < 0 {
                        break;
                    }
                    self.work += 2;
                    if self.is_true[item as usize] && self.setting(item).place < before {
                        causes.push(item ^ 1);
                        room -= size;
                    }
                }
            }
        }
        self.work += 10 + 3 * causes.len();
    }

    /// Learns the clause of the first unique implication point, and goes back to where it forces a
    /// literal.
    fn learn(&mut self, forced: Option<u32>, reason: Reason) {
        let (mut learned, mut causes) = (vec![0], Vec::from_iter(forced));
        self.explain(forced, reason, &mut causes);
        let (level, mut open, mut place) = (self.choices.len() as u32, 0, self.trail.len());
        learned[0] = loop {
            for cause in causes.drain(..) {
                let (variable, own) = (cause as usize / 2, self.setting(cause).level);
                if own > 0 && !std::mem::replace(&mut self.is_seen[variable], true) {
                    self.activities[variable] += self.bump;
                    self.is_queued[variable] = false;
                    if own == level { open += 1 } else { learned.push(cause) }
                }
            }
            let is_seen = |&own: &u32| self.is_seen[own as usize / 2];
            place =
                self.trail[..place].iter().rposition(is_seen).expect("a cause is of this level");
            let last = self.trail[place];
            self.is_seen[last as usize / 2] = false;
            open -= 1;
            if open == 0 {
                break last ^ 1;
            }
            self.explain(Some(last), self.setting(last).reason, &mut causes);
        };
        // A literal that the others force is needless. Long knapsacks take too long to ask.
        let mut kept = vec![learned[0]];
        for &own in &learned[1..] {
            let reason = self.setting(own).reason;
            let is_long = |load: u32| self.loads[load as usize].items.len() > 100;
            let stays = reason == Reason::Choice
                || matches!(reason, Reason::Knapsack(load) if is_long(load))
                || {
                    causes.clear();
                    self.explain(Some(own ^ 1), reason, &mut causes);
                    causes.iter().any(|&cause| {
                        !self.is_seen[cause as usize / 2] && self.setting(cause).level > 0
                    })
                };
            kept.extend(stays.then_some(own));
        }
        learned.iter().for_each(|&own| self.is_seen[own as usize / 2] = false);
        kept.sort_unstable_by_key(|&own| (Reverse(self.setting(own).level), own));
        let glue = kept.iter().map(|&own| self.setting(own).level).dedup().count();
        self.work += 200 + 20 * kept.len();
        self.backtrack(kept.get(1).map_or(0, |&own| self.setting(own).level as usize));
        let first = kept[0];
        let reason = if kept.len() > 1 { self.attach(kept.into(), glue) } else { Reason::Choice };
        self.set(first, reason);
        self.conflicts += 1;
        self.bump /= 0.95;
        if self.bump > 1e100 || self.queue.len() > 4 * self.phases.len() {
            self.requeue();
        }
    }

    /// Rescales the activities, and rids the queue of outdated entries.
    fn requeue(&mut self) {
        self.activities.iter_mut().for_each(|own| *own /= self.bump);
        self.queue =
            (0..).zip(&self.activities).map(|(at, own)| (own.to_bits(), Reverse(at))).collect();
        self.is_queued.fill(true);
        self.bump = 1.0;
        self.work += 10 * self.phases.len();
    }

    /// Restarts, and if there are over `most` learned clauses, forgets the half of the most glue.
    pub fn restart(&mut self, most: usize) {
        self.backtrack(0);
        let given = self.clauses.partition_point(|clause| clause.glue == 0);
        if self.clauses.len() - given > most {
            let mut learned = self.clauses.split_off(given);
            learned.reverse();
            learned.sort_by_key(|clause| clause.glue);
            for watches in &mut self.watches {
                self.work += 5 + watches.len();
                watches.retain(|watch| watch.clause.is_none_or(|own| (own as usize) < given));
            }
            for Clause { literals, glue } in learned.into_iter().take(most / 2) {
                self.attach(literals, glue);
            }
        }
    }

    /// Propagates, and then learns from a conflict or makes a choice.
    pub fn step(&mut self) -> Outcome {
        if self.is_exhausted {
            return Outcome::Exhausted;
        }
        match self.propagate() {
            Some(_) if self.choices.is_empty() => self.is_exhausted = true,
            Some((forced, reason)) => self.learn(forced, reason),
            None if self.trail.len() == self.phases.len() => return Outcome::Solved,
            None => {
                while let Some((_, Reverse(variable))) = self.queue.pop() {
                    self.is_queued[variable as usize] = false;
                    self.work += 50;
                    let choice = literal(variable, self.phases[variable as usize]);
                    if !self.is_set(choice) {
                        self.choices.push(self.trail.len());
                        self.set(choice, Reason::Choice);
                        break;
                    }
                }
            }
        }
        Outcome::Open
    }
}
