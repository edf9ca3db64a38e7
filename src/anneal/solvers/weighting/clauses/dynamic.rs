//! Dynamic local search: clauses gain weight while they stay broken, which fills in each local
//! minimum until the walk leaves it.

use super::super::set::{Set, draw};
use super::super::turns::{Leg, Walk, luby};
use super::formula::Formula;
use super::scores::{FLAT, Scores};
use rand::RngExt;
use std::sync::Arc;

/// A flip is the best of so many that gain.
const SAMPLE: usize = 50;
/// The shortest run gives up after so many steps without a gain, and so many for each variable.
const PATIENCE: [usize; 2] = [20_000, 20];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in super::super) enum Scheme {
    /// PAWS (Thornton et al. 2004), for firm clauses alone: only flips that lose nothing, and all
    /// weights fall a step after some rises.
    Paws,
    /// As in NuWLS (Chu, Cai and Luo 2023): the soft clauses weigh more after each local minimum
    /// that is feasible.
    Pressure,
    /// As in NuMVC (Cai, Su, Luo and Sattar 2013) and row weighting for set cover (Gao et al. 2015):
    /// the cost stays below the best so far, so a flip that mends a clause is paid for by others.
    Exchange,
}

pub(in super::super) struct Dynamic {
    formula: Arc<Formula>,
    scheme: Scheme,
    runs: usize,
    run: Option<Run>,
}

struct Run {
    scores: Scores,
    /// It differs from run to run, since no value suits all formulas: the rises between two falls,
    /// the rise in pressure, or the number of flips that a payment is chosen from.
    setting: f64,
    /// The mean cost of a firm clause and of a soft one.
    units: [f64; 2],
    /// The clauses that weigh more than at the start.
    raised: Set,
    /// Since the last fall.
    rises: usize,
    /// The number of the last flip that mended a clause in an exchange. No payment takes it back.
    mended_at: u64,
    /// The fewest broken firm clauses, and then the lowest objective.
    best: (usize, f64),
    /// The run ends after `patience` steps that do not better that.
    stalled: usize,
    patience: usize,
}

impl Dynamic {
    pub fn new(formula: Arc<Formula>, scheme: Scheme) -> Self {
        Self { formula, scheme, runs: 0, run: None }
    }

    fn start(&mut self, leg: &mut Leg) -> Run {
        let formula = &*self.formula;
        let (settings, length) = match self.scheme {
            Scheme::Paws => ([10.0, f64::INFINITY, 5.0], 2),
            Scheme::Pressure => ([1.0, 0.3, 3.0], 1),
            Scheme::Exchange => ([1000.0, 1000.0, 100.0], 20),
        };
        let (round, setting) = (self.runs / settings.len(), settings[self.runs % settings.len()]);
        let units = [formula.firm.mean_cost(), formula.soft.mean_cost()];
        let bits = match leg.incumbent {
            Some(best) if self.runs % 2 == 1 && self.scheme != Scheme::Paws => best.state.clone(),
            _ => formula.propagated(leg.random),
        };
        self.runs += 1;
        leg.record.note_restart();
        leg.work -= 20.0 * formula.size() as f64;
        Run {
            scores: Scores::new(formula, bits, |clause| step(formula, units[0], clause as u32)),
            setting,
            units,
            raised: Set::new(formula.firm.len()),
            rises: 0,
            mended_at: u64::MAX,
            best: (usize::MAX, f64::INFINITY),
            stalled: 0,
            patience: luby(round) * length * (PATIENCE[0] + PATIENCE[1] * formula.variables),
        }
    }
}

/// A firm clause's first weight, and each rise of it.
#[inline(always)]
fn step(formula: &Formula, mean_cost: f64, clause: u32) -> f64 {
    if formula.is_hard { 1.0 } else { formula.firm.costs[clause as usize] / mean_cost }
}

impl Walk for Dynamic {
    fn advance(&mut self, leg: &mut Leg) {
        let ongoing = self.run.take().filter(|run| run.stalled < run.patience);
        let mut run = ongoing.unwrap_or_else(|| self.start(leg));
        let formula = &*self.formula;
        run.scores.show(formula, leg);
        while leg.work > 0.0 && run.scores.firm.broken.len() + run.scores.soft.broken.len() > 0 {
            // An exchange is bounded only by a state that keeps all the firm clauses.
            let counts_broken = formula.is_hard || self.scheme == Scheme::Exchange;
            let broken = if counts_broken { run.scores.firm.broken.len() } else { 0 };
            let now = (broken, run.scores.objective(formula));
            run.stalled += 1;
            if now < run.best {
                (run.best, run.stalled) = (now, 0);
            }
            leg.work -= 20.0;
            match self.scheme {
                Scheme::Paws => run.paws(formula, leg),
                Scheme::Pressure => run.press(formula, leg),
                Scheme::Exchange => run.exchange(formula, leg),
            }
        }
        self.run = Some(run);
    }
}

impl Run {
    /// Takes a flip that gains, if there is one.
    fn descend(&mut self, formula: &Formula, leg: &mut Leg) -> bool {
        let scores = &mut self.scores;
        let (mut sample, mut count) = ([0; SAMPLE], 0);
        while count < scores.hopeful.len().min(SAMPLE) {
            let all = scores.hopeful.len();
            let place = if all > SAMPLE { leg.random.random_range(0..all) } else { count };
            sample[count] = scores.hopeful[place];
            match scores.score(sample[count]) > FLAT {
                true => count += 1,
                false => scores.hopeful.remove(sample[count]),
            }
            leg.work -= 8.0;
        }
        let best = scores.best(sample[..count].iter().copied(), |own| scores.score(own));
        best.map(|variable| scores.flip(formula, variable, leg)).is_some()
    }

    /// Adds to the weight of each broken firm clause.
    fn raise(&mut self, formula: &Formula, leg: &mut Leg) {
        for place in 0..self.scores.firm.broken.len() {
            let clause = self.scores.firm.broken[place];
            self.scores.add_weight(formula, clause, step(formula, self.units[0], clause));
            self.raised.insert(clause);
            leg.work -= (5 + 2 * formula.firm.literals.span(clause as usize).len()) as f64;
        }
        self.rises += 1;
    }

    fn paws(&mut self, formula: &Formula, leg: &mut Leg) {
        if self.descend(formula, leg) {
            return;
        }
        let scores = &mut self.scores;
        if leg.random.random_ratio(15, 100) {
            let clauses = scores.firm.broken.iter().take(SAMPLE);
            let literals = clauses.flat_map(|&own| formula.firm.literals.neighbours(own as usize));
            let flat = literals.map(|own| own / 2).filter(|&own| scores.score(own) > -FLAT);
            leg.work -= 10.0 * scores.firm.broken.len().min(SAMPLE) as f64;
            if let Some(variable) = scores.best(flat, |_| 0.0) {
                return scores.flip(formula, variable, leg);
            }
        }
        self.raise(formula, leg);
        if self.rises >= self.setting as usize {
            self.rises = 0;
            leg.work -= 8.0 * self.raised.len() as f64;
            for place in (0..self.raised.len()).rev() {
                let clause = self.raised[place];
                let step = step(formula, self.units[0], clause);
                self.scores.add_weight(formula, clause, -step);
                if self.scores.firm.statuses[clause as usize].weight < 1.5 * step {
                    self.raised.remove(clause);
                }
            }
        }
    }

    fn press(&mut self, formula: &Formula, leg: &mut Leg) {
        if self.descend(formula, leg) {
            return;
        }
        self.raise(formula, leg);
        let scores = &mut self.scores;
        let is_feasible = scores.firm.broken.is_empty();
        if is_feasible {
            scores.add_pressure(self.setting / self.units[1], leg);
        }
        let (tally, clauses) = match is_feasible {
            true => (&scores.soft, &formula.soft),
            false => (&scores.firm, &formula.firm),
        };
        let Some(clause) = draw(&tally.broken, leg.random) else { return };
        let literals = clauses.literals.neighbours(clause as usize);
        leg.work -= 2.0 * literals.len() as f64;
        let variable = match leg.random.random_bool(0.05) {
            true => draw(literals, leg.random).map(|own| own / 2),
            false => scores.best(literals.iter().map(|own| own / 2), |own| scores.score(own)),
        };
        variable.inspect(|&variable| scores.flip(formula, variable, leg));
    }

    fn exchange(&mut self, formula: &Formula, leg: &mut Leg) {
        let scores = &mut self.scores;
        let is_dear = self.best.0 == 0 && scores.objective(formula) >= self.best.1;
        if is_dear || scores.firm.broken.is_empty() {
            let (all, count) = (&scores.cheapening, self.setting as usize);
            let first = leg.random.random_range(0..=all.len().saturating_sub(count));
            let window = &all[first..all.len().min(first + count)];
            leg.work -= 1.5 * window.len() as f64;
            let allowed =
                window.iter().copied().filter(|&own| scores.stamps[own as usize] < self.mended_at);
            let value =
                |own: u32| scores.firm.scores[own as usize] / scores.soft.scores[own as usize];
            let variable = scores.best(allowed, value).or_else(|| {
                let clause = draw(&scores.soft.broken, leg.random)?;
                Some(draw(formula.soft.literals.neighbours(clause as usize), leg.random)? / 2)
            });
            if let Some(variable) = variable {
                return scores.flip(formula, variable, leg);
            }
        }
        self.raise(formula, leg);
        let scores = &mut self.scores;
        let Some(clause) = draw(&scores.firm.broken, leg.random) else { return };
        let literals = formula.firm.literals.neighbours(clause as usize);
        leg.work -= 3.0 * literals.len() as f64;
        let fresh = literals.iter().map(|own| own / 2).filter(|&own| scores.is_fresh[own as usize]);
        let least = 1e-3 * self.units[1];
        let value = |own: u32| {
            scores.firm.scores[own as usize] / (-scores.soft.scores[own as usize]).max(least)
        };
        let variable = scores.best(fresh, value).or_else(|| Some(draw(literals, leg.random)? / 2));
        variable.inspect(|&variable| scores.flip(formula, variable, leg));
        self.mended_at = scores.flips;
    }
}
