//! probSAT (Balint and Schöning 2012): flip a variable of a broken clause, the likelier the fewer
//! clauses that breaks. Nothing is faster on random formulas.

use super::super::inequalities::is_true;
use super::super::set::{Set, draw};
use super::super::turns::{Leg, Walk};
use super::formula::Formula;
use rand::RngExt;
use std::sync::Arc;

pub(in super::super) struct ProbSat {
    formula: Arc<Formula>,
    /// The odds of a flip, by the number of clauses that it breaks.
    odds: [f32; 32],
    /// Empty until the first step.
    bits: Vec<u8>,
    /// Each clause's number of true literals, and the exclusive or of their variables.
    holders: Vec<[u32; 2]>,
    /// The clauses that each variable alone holds.
    breaks: Vec<u32>,
    broken: Set,
    cost: f64,
    sums: Vec<f32>,
}

impl ProbSat {
    pub fn new(formula: Arc<Formula>) -> Self {
        // The paper's functions, for clauses of 3 literals, and of 4 to 7.
        let length = formula.firm.literals.indices().len() as f32 / formula.firm.len() as f32;
        let odds = std::array::from_fn(|breaks| match length.round() as usize {
            ..4 => libm::powf(0.9 + breaks as f32, -2.06),
            length => libm::powf([2.85, 3.7, 5.1, 5.4][length.min(7) - 4], -(breaks as f32)),
        });
        let (bits, holders, breaks, sums) = Default::default();
        Self { formula, odds, bits, holders, breaks, broken: Set::new(0), cost: 0.0, sums }
    }

    fn start(&mut self, leg: &mut Leg) {
        let clauses = &self.formula.firm;
        self.bits = self.formula.propagated(leg.random);
        (self.breaks, self.broken) = (vec![0; self.bits.len()], Set::new(clauses.len()));
        for clause in 0..clauses.len() {
            let literals = clauses.literals.neighbours(clause).iter();
            let held = literals.filter(|&&own| is_true(own, &self.bits));
            let [count, all] = held.fold([0, 0], |[count, all], own| [count + 1, all ^ (own / 2)]);
            self.holders.push([count, all]);
            if count == 0 {
                self.broken.insert(clause as u32);
                self.cost += clauses.costs[clause];
            } else if count == 1 {
                self.breaks[all as usize] += 1;
            }
        }
        leg.work -= 15.0 * self.formula.size() as f64;
    }
}

impl Walk for ProbSat {
    fn advance(&mut self, leg: &mut Leg) {
        if self.bits.is_empty() {
            self.start(leg);
        }
        let (formula, clauses) = (&*self.formula, &self.formula.firm);
        let (holders, breaks) = (&mut self.holders[..], &mut self.breaks[..]);
        loop {
            let broken = if formula.is_hard { self.broken.len() } else { 0 };
            leg.record.consider(&self.bits, broken, formula.offset + self.cost);
            let Some(clause) = draw(&self.broken, leg.random).filter(|_| leg.work > 0.0) else {
                return;
            };
            let (literals, mut total) = (clauses.literals.neighbours(clause as usize), 0.0);
            self.sums.clear();
            self.sums.extend(literals.iter().map(|&own| {
                total += self.odds[breaks[own as usize / 2].min(31) as usize];
                total
            }));
            let point = total * leg.random.random::<f32>();
            let made = literals[self.sums.iter().filter(|&&sum| sum < point).count()];
            let variable = made / 2;
            self.bits[variable as usize] ^= 1;
            leg.record.note_change(variable);
            let [gaining, losing] =
                [made, made ^ 1].map(|own| clauses.occurrences.neighbours(own as usize));
            // Whether a clause has one holder is a toss-up, so that is counted without a branch.
            for &clause in gaining {
                let [count, all] = holders[clause as usize];
                holders[clause as usize] = [count + 1, all ^ variable];
                breaks[(all * u32::from(count == 1)) as usize] -= u32::from(count == 1);
                if count == 0 {
                    self.broken.remove(clause);
                    self.cost -= clauses.costs[clause as usize];
                    breaks[variable as usize] += 1;
                }
            }
            for &clause in losing {
                let [count, all] = holders[clause as usize];
                holders[clause as usize] = [count - 1, all ^ variable];
                breaks[((all ^ variable) * u32::from(count == 2)) as usize] +=
                    u32::from(count == 2);
                if count == 1 {
                    self.broken.insert(clause);
                    self.cost += clauses.costs[clause as usize];
                    breaks[variable as usize] -= 1;
                }
            }
            leg.work -= (50 + 3 * (literals.len() + gaining.len() + losing.len())) as f64;
        }
    }
}
