//! Clause learning, for rows so tight or so chained that no local search keeps them all. Each
//! feasible state bounds the objective of the next, which is sought near the best one (Demirović and
//! Stuckey 2019).

mod engine;

use super::inequalities::{Inequalities, Knapsack, literal};
use super::turns::{Leg, Walk, luby};
use crate::anneal::Candidate;
use crate::anneal::program::{Program, RowCost};
use engine::{Engine, Outcome};
use itertools::Itertools;
use rand::RngExt;

/// The conflicts before a restart, in the shortest run.
const RESTART: usize = 100;
/// Costs that are not whole, or add up to more, are scaled to whole numbers of this sum.
const TOTAL_COST: f64 = (1u64 << 52) as f64;

pub(super) struct Learning<'a> {
    program: &'a Program,
    run: Option<Run>,
}

struct Run {
    engine: Engine,
    /// Its first knapsack holds the objective: `offset`, and these literals' costs.
    costs: Vec<(u32, f64)>,
    offset: f64,
    scale: f64,
    /// If not, the objective cannot be bounded, and one feasible state is all that is sought.
    is_complete: bool,
    is_hard: bool,
    /// Whether the costs are whole, so that the bound on them is exact.
    is_whole: bool,
    /// The best state known, and its objective.
    guide: Vec<u8>,
    lowest: f64,
    restarts: usize,
    next_restart: usize,
}

impl<'a> Learning<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, run: None }
    }
}

impl Run {
    /// A soft clause or knapsack gets new variables that excuse it, at its cost.
    fn new(program: &Program, leg: &mut Leg) -> Self {
        let Inequalities {
            mut variables,
            offset,
            firm,
            is_hard,
            soft,
            mut knapsacks,
            mut is_complete,
        } = Inequalities::of(program);
        let mut clauses = firm.into_iter().map(|clause| clause.0).collect_vec();
        let mut costs = Vec::new();
        let mut excuse = || {
            variables += 1;
            literal(variables as u32 - 1, 1)
        };
        for (mut literals, cost) in soft {
            if let [only] = literals[..] {
                costs.push((only ^ 1, cost));
            } else {
                literals.push(excuse());
                costs.push((literals[literals.len() - 1], cost));
                clauses.push(literals);
            }
        }
        is_complete &= !knapsacks.iter().any(|own| matches!(own.cost, RowCost::Squared(_)));
        knapsacks.retain(|own| is_complete || own.cost == RowCost::Hard);
        for Knapsack { items, room, cost } in &mut knapsacks {
            let excess = items.iter().map(|item| item.1).sum::<i64>() - *room;
            let parts = match *cost {
                RowCost::Once(weight) => vec![(excess, weight)],
                RowCost::Linear(weight) => {
                    (0..=excess.ilog2()).map(|at| (1 << at, weight * (1i64 << at) as f64)).collect()
                }
                _ => Vec::new(),
            };
            for (size, cost) in parts {
                let own = excuse();
                items.push((own ^ 1, size));
                *room += size;
                costs.push((own, cost));
            }
        }
        let total: f64 = costs.iter().map(|own| own.1).sum();
        let is_whole = total + offset.abs() < TOTAL_COST / 16.0
            && costs.iter().all(|own| own.1.fract() == 0.0);
        let scale = if is_whole { 1.0 } else { TOTAL_COST / total.max(1e-100) };
        let items = costs.iter().map(|&(own, cost)| (own, (cost * scale) as i64)).collect();
        knapsacks.insert(0, Knapsack { items, room: 2 * TOTAL_COST as i64, cost: RowCost::Hard });
        // The first choices avoid the highest costs.
        let mut phases = vec![0; variables];
        let mut activities =
            (0..variables).map(|_| 1e-9 * leg.random.random::<f64>()).collect_vec();
        for &(own, cost) in &costs {
            phases[own as usize / 2] = !own as u8 & 1;
            activities[own as usize / 2] += cost / total;
        }
        let engine = Engine::new(phases, activities, clauses, knapsacks);
        let (guide, lowest) = (Vec::new(), f64::INFINITY);
        Self {
            engine,
            costs,
            offset,
            scale,
            is_complete,
            is_hard,
            is_whole,
            guide,
            lowest,
            restarts: 0,
            next_restart: 0,
        }
    }

    /// From now on only states below this one count.
    fn beat(&mut self, state: &[u8], objective: f64) {
        (self.guide, self.lowest) = (state.into(), objective);
        let gap = (objective - self.offset) * self.scale;
        let gap = if self.is_whole { gap.round() } else { gap * (1.0 - 1e-9) };
        self.engine.limit(0, if self.is_complete { gap.max(0.0) as i64 - 1 } else { -1 });
        self.next_restart = 0;
    }

    fn restart(&mut self) {
        let engine = &mut self.engine;
        engine.restart(2000 + 30 * engine.conflicts.isqrt());
        // Choices follow the best state, and in every other run, first hope for no cost at all.
        engine.phases[..self.guide.len()].copy_from_slice(&self.guide);
        if !self.guide.is_empty() && self.restarts.is_multiple_of(2) {
            self.costs
                .iter()
                .for_each(|&(own, _)| engine.phases[own as usize / 2] = !own as u8 & 1);
        }
        self.next_restart = engine.conflicts + RESTART * luby(self.restarts / 2);
        self.restarts += 1;
    }
}

impl Walk for Learning<'_> {
    fn has_proof(&self) -> bool {
        self.run.as_ref().is_some_and(|run| {
            let is_bound_exact = run.lowest == f64::INFINITY || (run.is_complete && run.is_whole);
            run.engine.is_exhausted && run.is_hard && self.program.is_exact && is_bound_exact
        })
    }

    fn advance(&mut self, leg: &mut Leg) {
        let program = self.program;
        let run = self.run.get_or_insert_with(|| Run::new(program, leg));
        // Firm clauses that are soft may be broken in the incumbent, which then guides nowhere.
        let bounds =
            |best: &&Candidate| best.energy < run.lowest && (run.is_hard || !run.guide.is_empty());
        if let Some(best) = leg.incumbent.filter(bounds) {
            run.beat(&best.state, best.energy);
        }
        while leg.work > 0.0 {
            if run.engine.conflicts >= run.next_restart {
                run.restart();
            }
            let outcome = run.engine.step();
            leg.work -= (10 + std::mem::take(&mut run.engine.work)) as f64;
            match outcome {
                Outcome::Open => {}
                Outcome::Exhausted => return,
                Outcome::Solved => {
                    let bits = run.engine.values().take(program.len()).collect_vec();
                    let (objective, broken) = program.evaluate(&bits);
                    leg.work -= 3.0 * program.size() as f64;
                    leg.record.note_restart();
                    leg.record.consider(&bits, broken, objective);
                    // Rounded costs may let this state pass its own bound.
                    run.engine.limit(0, run.engine.used(0) - 1);
                    run.beat(&bits, objective.min(run.lowest));
                }
            }
        }
    }
}
