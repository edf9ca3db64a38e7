//! A state of a formula, with what each flip would gain.

use super::super::inequalities::{is_true, literal};
use super::super::set::Set;
use super::super::turns::Leg;
use super::formula::{Clauses, Formula};

/// Weighted scores below this are rounding errors.
pub(super) const FLAT: f64 = 1e-6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Status {
    /// The number of true literals.
    count: u32,
    /// The exclusive or of their variables, which names the one when there is only one.
    holders: u32,
    pub weight: f64,
}

/// Some clauses in a state.
pub(super) struct Tally {
    pub statuses: Vec<Status>,
    /// For each variable, the weight that its flip mends, less the weight that it breaks.
    pub scores: Vec<f64>,
    pub broken: Set,
    /// The costs of the broken ones.
    pub cost: f64,
}

impl Tally {
    pub fn new(clauses: &Clauses, bits: &[u8], weight: impl Fn(usize) -> f64) -> Self {
        let (statuses, scores) = (Vec::with_capacity(clauses.len()), vec![0.0; bits.len()]);
        let mut tally = Self { statuses, scores, broken: Set::new(clauses.len()), cost: 0.0 };
        for clause in 0..clauses.len() {
            let held =
                clauses.literals.neighbours(clause).iter().filter(|&&own| is_true(own, bits));
            let (count, holders) =
                held.fold((0, 0), |(count, all), own| (count + 1, all ^ (own / 2)));
            tally.statuses.push(Status { count, holders, weight: 0.0 });
            tally.add_weight(clauses, clause as u32, weight(clause), |_, _| {});
            if count == 0 {
                tally.broken.insert(clause as u32);
                tally.cost += clauses.costs[clause];
            }
        }
        tally
    }

    /// `changed` hears of each variable whose score changes, with its new score.
    #[inline(always)]
    pub fn add_weight(
        &mut self,
        clauses: &Clauses,
        clause: u32,
        weight: f64,
        mut changed: impl FnMut(u32, f64),
    ) {
        let status = &mut self.statuses[clause as usize];
        status.weight += weight;
        let mut add = |variable: u32, weight: f64| {
            self.scores[variable as usize] += weight;
            changed(variable, self.scores[variable as usize]);
        };
        match status.count {
            0 => clauses
                .literals
                .neighbours(clause as usize)
                .iter()
                .for_each(|own| add(own / 2, weight)),
            1 => add(status.holders, -weight),
            _ => {}
        }
    }

    /// Makes a false literal true, and gives the work. `changed` hears of each other variable whose
    /// score changes, with its new score and whether that is higher.
    #[inline(always)]
    fn flip(
        &mut self,
        clauses: &Clauses,
        made: u32,
        mut changed: impl FnMut(u32, f64, bool),
    ) -> usize {
        let (variable, scores) = (made / 2, &mut self.scores[..]);
        let (before, mut work) = (scores[variable as usize], 0);
        let mut add = |other: u32, weight: f64, rises: bool| {
            scores[other as usize] += if rises { weight } else { -weight };
            work += 2;
            if other != variable {
                changed(other, scores[other as usize], rises);
            }
        };
        let [gaining, losing] =
            [made, made ^ 1].map(|own| clauses.occurrences.neighbours(own as usize));
        for &clause in gaining {
            let status = &mut self.statuses[clause as usize];
            if status.count == 0 {
                self.broken.remove(clause);
                self.cost -= clauses.costs[clause as usize];
                let literals = clauses.literals.neighbours(clause as usize);
                literals.iter().for_each(|own| add(own / 2, status.weight, false));
            } else if status.count == 1 {
                add(status.holders, status.weight, true);
            }
            (status.count, status.holders) = (status.count + 1, status.holders ^ variable);
        }
        for &clause in losing {
            let status = &mut self.statuses[clause as usize];
            (status.count, status.holders) = (status.count - 1, status.holders ^ variable);
            if status.count == 0 {
                self.broken.insert(clause);
                self.cost += clauses.costs[clause as usize];
                let literals = clauses.literals.neighbours(clause as usize);
                literals.iter().for_each(|own| add(own / 2, status.weight, true));
            } else if status.count == 1 {
                add(status.holders, status.weight, false);
            }
        }
        self.scores[variable as usize] = -before;
        work + 2 * (gaining.len() + losing.len())
    }
}

/// A flip's score is what it gains in the weights of firm clauses, and `pressure` times what it
/// gains in the costs of soft ones.
pub(super) struct Scores {
    pub bits: Vec<u8>,
    pub firm: Tally,
    pub soft: Tally,
    pub pressure: f64,
    /// Every variable with a positive score, and others that had one.
    pub hopeful: Set,
    /// The variables whose flip lowers the soft clauses' cost.
    pub cheapening: Set,
    /// The number of flips so far, and that of each variable's last.
    pub flips: u64,
    pub stamps: Vec<u64>,
    /// Whether a flip of another variable has raised its firm score since its own last flip
    /// (configuration checking; Cai, Su and Sattar 2011).
    pub is_fresh: Vec<bool>,
}

impl Scores {
    pub fn new(formula: &Formula, bits: Vec<u8>, weight: impl Fn(usize) -> f64) -> Self {
        let count = bits.len();
        let mut scores = Self {
            firm: Tally::new(&formula.firm, &bits, weight),
            soft: Tally::new(&formula.soft, &bits, |clause| formula.soft.costs[clause]),
            bits,
            pressure: 0.0,
            hopeful: Set::new(count),
            cheapening: Set::new(count),
            flips: 0,
            stamps: vec![0; count],
            is_fresh: vec![true; count],
        };
        (0..count as u32).for_each(|variable| scores.file(variable));
        scores
    }

    #[inline(always)]
    fn file(&mut self, variable: u32) {
        self.hopeful.put(variable, self.score(variable) > FLAT);
        self.cheapening.put(variable, self.soft.scores[variable as usize] > 0.0);
    }

    #[inline(always)]
    pub fn score(&self, variable: u32) -> f64 {
        self.firm.scores[variable as usize] + self.pressure * self.soft.scores[variable as usize]
    }

    pub fn objective(&self, formula: &Formula) -> f64 {
        formula.offset + self.firm.cost + self.soft.cost
    }

    /// Shows the state to the record.
    #[inline(always)]
    pub fn show(&self, formula: &Formula, leg: &mut Leg) {
        let broken = if formula.is_hard { self.firm.broken.len() } else { 0 };
        leg.record.consider(&self.bits, broken, self.objective(formula));
    }

    pub fn flip(&mut self, formula: &Formula, variable: u32, leg: &mut Leg) {
        self.bits[variable as usize] ^= 1;
        let (made, pressure) = (literal(variable, self.bits[variable as usize]), self.pressure);
        let mut work = self.firm.flip(&formula.firm, made, |other, score, rises| {
            if rises {
                self.is_fresh[other as usize] = true;
                if score + pressure * self.soft.scores[other as usize] > FLAT {
                    self.hopeful.insert(other);
                }
            }
        });
        work += self.soft.flip(&formula.soft, made, |other, score, rises| {
            self.cheapening.put(other, score > 0.0);
            if rises && self.firm.scores[other as usize] + pressure * score > FLAT {
                self.hopeful.insert(other);
            }
        });
        self.file(variable);
        self.flips += 1;
        (self.stamps[variable as usize], self.is_fresh[variable as usize]) = (self.flips, false);
        leg.work -= (40 + work) as f64;
        leg.record.note_change(variable);
        self.show(formula, leg);
    }

    #[inline(always)]
    pub fn add_weight(&mut self, formula: &Formula, clause: u32, weight: f64) {
        self.firm.add_weight(&formula.firm, clause, weight, |variable, score| {
            if score + self.pressure * self.soft.scores[variable as usize] > FLAT {
                self.hopeful.insert(variable);
            }
        });
    }

    pub fn add_pressure(&mut self, pressure: f64, leg: &mut Leg) {
        self.pressure += pressure;
        for &variable in self.cheapening.iter() {
            if self.score(variable) > FLAT {
                self.hopeful.insert(variable);
            }
        }
        leg.work -= 1.5 * self.cheapening.len() as f64;
    }

    /// The variable of the highest value, and of those the one that has waited longest.
    #[inline(always)]
    pub fn best(
        &self,
        variables: impl Iterator<Item = u32>,
        value: impl Fn(u32) -> f64,
    ) -> Option<u32> {
        let mut best = (f64::NEG_INFINITY, 0, None);
        for variable in variables {
            let value = value(variable);
            if value >= best.0 && (value > best.0 || self.stamps[variable as usize] < best.1) {
                best = (value, self.stamps[variable as usize], Some(variable));
            }
        }
        best.2
    }
}
