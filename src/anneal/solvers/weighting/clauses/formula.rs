//! A program as clauses.

use super::super::inequalities::{Clause, Inequalities, literal};
use crate::anneal::program::Program;
use crate::machine::Adjacency;
use crate::seed::Random;
use itertools::Itertools;
use rand::RngExt;
use rand::seq::SliceRandom;

/// A row "at most one" takes a clause for each pair. All such may number this many times the
/// program's size.
const MAX_GROWTH: usize = 16;

pub(in super::super) struct Clauses {
    /// No clause is empty.
    pub literals: Adjacency,
    /// Each literal's clauses.
    pub occurrences: Adjacency,
    /// What each adds to the objective when it is broken; nothing if it is hard.
    pub costs: Vec<f64>,
}

impl Clauses {
    fn new(variables: usize, clauses: &[Clause]) -> Self {
        let entries = || {
            let all = clauses.iter().enumerate();
            all.flat_map(|(clause, own)| own.0.iter().map(move |&literal| (clause, literal)))
        };
        Self {
            literals: Adjacency::new(clauses.len(), |literals| {
                entries().for_each(|(clause, literal)| literals.push(clause, literal, ()))
            }),
            occurrences: Adjacency::new(2 * variables, |occurrences| {
                entries()
                    .for_each(|(clause, own)| occurrences.push(own as usize, clause as u32, ()))
            }),
            costs: clauses.iter().map(|clause| clause.1).collect(),
        }
    }

    pub fn len(&self) -> usize {
        self.costs.len()
    }

    pub fn mean_cost(&self) -> f64 {
        self.costs.iter().sum::<f64>() / self.len().max(1) as f64
    }
}

/// [`Inequalities`] that are all clauses, with each literal's occurrences.
pub(in super::super) struct Formula {
    pub variables: usize,
    pub offset: f64,
    pub firm: Clauses,
    pub is_hard: bool,
    pub soft: Clauses,
    /// Whether some row became a clause for each pair of its members.
    pub is_expanded: bool,
}

impl Formula {
    /// None if some row is neither a clause nor an "at most one" of moderate length.
    pub fn of(program: &Program) -> Option<Self> {
        let Inequalities { variables, offset, mut firm, is_hard, soft, knapsacks, is_complete } =
            Inequalities::of(program);
        let pairs: usize = knapsacks.iter().map(|own| own.items.len().pow(2) / 2).sum();
        let is_small = pairs <= MAX_GROWTH * program.size();
        if !(is_complete && is_small && knapsacks.iter().all(|own| own.is_exclusion())) {
            return None;
        }
        let negations = knapsacks.iter().map(|own| own.items.iter().map(|item| item.0 ^ 1));
        let exclusions = negations.flat_map(Itertools::array_combinations::<2>);
        firm.extend(exclusions.sorted_unstable().dedup().map(|pair| (pair.into(), 0.0)));
        let [firm, soft] = [firm, soft].map(|clauses| Clauses::new(variables, &clauses));
        Some(Self { variables, offset, firm, is_hard, soft, is_expanded: !knapsacks.is_empty() })
    }

    /// Whether nearly all firm clauses have three literals or more, as those of a random formula do.
    /// One that encodes a problem has many of two.
    pub fn has_long_clauses(&self) -> bool {
        let short =
            (0..self.firm.len()).filter(|&clause| self.firm.literals.span(clause).len() < 3);
        10 * short.count() < self.firm.len()
    }

    /// The entries of its lists.
    pub fn size(&self) -> usize {
        self.variables + self.firm.literals.indices().len() + self.soft.literals.indices().len()
    }

    /// A state in which variables are set in random order, each followed by all that the firm
    /// clauses then force (unit propagation). A free one takes the value that is cheaper at sight.
    pub fn propagated(&self, random: &mut Random) -> Vec<u8> {
        const UNSET: u8 = 2;
        let (firm, mut bits) = (&self.firm, vec![UNSET; self.variables]);
        let mut open = (0..firm.len()).map(|clause| firm.literals.span(clause).len()).collect_vec();
        let mut units = open.iter().positions(|&count| count == 1).collect_vec();
        let mut order = (0..self.variables as u32).collect_vec();
        order.shuffle(random);
        let worth = |literal: u32| -> f64 {
            let clauses = self.soft.occurrences.neighbours(literal as usize);
            clauses.iter().map(|&clause| self.soft.costs[clause as usize]).sum()
        };
        loop {
            let next = if let Some(clause) = units.pop() {
                let literals = firm.literals.neighbours(clause);
                literals.iter().copied().find(|&own| bits[own as usize / 2] == UNSET)
            } else if let Some(variable) = order.pop() {
                let [off, on] = [0, 1].map(|value| worth(literal(variable, value)));
                let value = if on == off { random.random() } else { on > off };
                (bits[variable as usize] == UNSET).then(|| literal(variable, value.into()))
            } else {
                return bits;
            };
            let Some(next) = next else { continue };
            bits[next as usize / 2] = next as u8 & 1;
            for &clause in firm.occurrences.neighbours(next as usize ^ 1) {
                open[clause as usize] -= 1;
                units.extend((open[clause as usize] == 1).then_some(clause as usize));
            }
        }
    }
}
