//! Tabu search over one-hot groups whose choices conflict in pairs, as colours and start times do
//! (TabuCol: Hertz and de Werra 1987, with the tenure of Galinier and Hao 1999).

use super::groups::{Groups, NONE, count_bounds};
use super::{Quota, Solver};
use crate::anneal::Candidate;
use crate::anneal::program::{Program, RowCost};
use crate::anneal::search::Search;
use crate::machine::Adjacency;
use crate::vector::widest;
use crate::{Result, seed};
use itertools::Itertools;
use rand::RngExt;
use std::sync::Arc;

/// Rows of at most one become pairs, up to so many.
const MOST_PAIRS: usize = 20_000_000;
/// The cost of a choice that is padding, or tabu. No field reaches half of it.
const BARRED: i32 = 1 << 30;
const STEPS_BETWEEN_CHECKS: usize = 256;
/// The tenure grows by one for so many steps in a row that change nothing.
const PLATEAU: usize = 100;

/// The groups' choices, each group padded to whole vectors, with costs in fixed point.
struct Choices {
    starts: Vec<usize>,
    variables: Vec<u32>,
    groups: Vec<u32>,
    /// The least in each group is 0.
    linear: Vec<i32>,
    conflicts: Adjacency<i32>,
}

impl Choices {
    fn of(program: &Program, groups: &Groups) -> Option<Self> {
        let others = (0..program.rows.len()).filter(|&row| !groups.has(program, row)).collect_vec();
        let size = |row: usize| program.members.span(row).len();
        let is_conflict = |&row: &usize| {
            let is_fit = match program.rows[row].cost {
                RowCost::Hard => true,
                _ => size(row) == 2 && soft_cost(program, row) > 0.0,
            };
            // Where every place is taken once, no place is taken twice.
            is_fit
                && count_bounds(program, row).is_some_and(|[least, most]| {
                    most == 1 && (least == 0 || program.rows[row].is_hard())
                })
        };
        let pairs: usize = others.iter().map(|&row| size(row).pow(2)).sum();
        let repels = program.pairs.values().iter().all(|&weight| weight > 0.0);
        if !groups.cover_all()
            || !repels
            || !others.iter().all(is_conflict)
            || pairs + program.pairs.values().len() > MOST_PAIRS
        {
            return None;
        }
        let (mut starts, mut variables, mut owners, mut linear) =
            (vec![0], Vec::new(), Vec::new(), Vec::new());
        let mut choice_of = vec![0; program.len()];
        for (group, &row) in (0..).zip(&groups.rows) {
            let members = program.members.neighbours(row);
            let least =
                members.iter().map(|&at| program.linear[at as usize]).fold(f64::INFINITY, f64::min);
            for &member in members {
                choice_of[member as usize] = variables.len();
                variables.push(member);
                linear.push(program.linear[member as usize] - least);
            }
            let end = variables.len().next_multiple_of(8);
            variables.resize(end, NONE);
            linear.resize(end, 0.0);
            owners.resize(end, group);
            starts.push(end);
        }
        let soft = others.iter().map(|&row| soft_cost(program, row));
        let largest =
            linear.iter().chain(program.pairs.values()).copied().chain(soft).fold(0.0, f64::max);
        let hard = if largest > 0.0 { 2.0 * largest } else { 1.0 };
        let degree = |at: usize| {
            program.pairs.span(at).len()
                + program
                    .occurrences
                    .neighbours(at)
                    .iter()
                    .map(|&row| size(row as usize))
                    .sum::<usize>()
        };
        let reach = hard * (0..program.len()).map(degree).max()? as f64;
        // A power of two leaves whole weights whole, and so their ties exact.
        let scale = (f64::from(BARRED / 4) / reach).log2().floor().exp2();
        let fixed = |cost: f64| (scale * cost).round() as i32;
        let conflicts = Adjacency::new(variables.len(), |conflicts| {
            let mut add = |a: usize, b: usize, cost: f64| {
                if groups.of[a] != groups.of[b] {
                    conflicts.push(choice_of[a], choice_of[b] as u32, fixed(cost));
                }
            };
            for a in 0..program.len() {
                program.pairs.row(a).for_each(|(b, weight)| add(a, b as usize, weight));
            }
            for &row in &others {
                let cost = if program.rows[row].is_hard() { hard } else { soft_cost(program, row) };
                let members = program.members.neighbours(row).iter().map(|&at| at as usize);
                members.clone().cartesian_product(members).for_each(|(a, b)| add(a, b, cost));
            }
        });
        let linear = linear
            .iter()
            .zip(&variables)
            .map(|(&cost, &at)| if at == NONE { BARRED } else { fixed(cost) })
            .collect();
        Some(Self { starts, variables, groups: owners, linear, conflicts })
    }
}

/// What a row costs with all its variables on.
fn soft_cost(program: &Program, row: usize) -> f64 {
    program.rows[row].soft_cost(program.members.row(row).map(|(_, own)| own).sum())
}

#[derive(Clone)]
pub(super) struct ColouringTabu<'a> {
    program: &'a Program,
    choices: Arc<Choices>,
    /// Each group's choice; none before the first turn.
    chosen: Vec<u32>,
    /// What each choice costs, given the other groups'.
    fields: Vec<i32>,
    /// The step until which each choice is tabu. A chosen one is so for ever.
    tabu: Vec<i32>,
    /// The groups whose choice may cost something, and whether each is among those.
    troubled: Vec<u32>,
    is_troubled: Vec<bool>,
    step: i32,
    flat_steps: usize,
    /// The cost above the lowest that this walk has had.
    excess: i64,
}

impl<'a> ColouringTabu<'a> {
    pub fn new(program: &'a Program, groups: &Groups) -> Option<Self> {
        let choices = Arc::new(Choices::of(program, groups)?);
        let (chosen, fields, tabu, troubled, is_troubled) = Default::default();
        Some(Self {
            program,
            choices,
            chosen,
            fields,
            tabu,
            troubled,
            is_troubled,
            step: 0,
            flat_steps: 0,
            excess: 0,
        })
    }

    /// Makes greedy choices, group after group.
    fn start(&mut self, random: &mut seed::Random) {
        let choices = self.choices.clone();
        (self.fields, self.tabu) = (choices.linear.clone(), vec![0; choices.linear.len()]);
        (self.chosen, self.step, self.excess) = (Vec::new(), 0, 0);
        self.troubled = (0..choices.starts.len() as u32 - 1).collect();
        self.is_troubled = vec![true; self.troubled.len()];
        for (&first, &end) in choices.starts.iter().tuple_windows() {
            let cheapest = (first..end).min_by_key(|&at| (self.fields[at], random.random::<u32>()));
            self.chosen.extend(cheapest.map(|choice| choice as u32));
            cheapest.into_iter().for_each(|choice| self.take(&choices, choice));
        }
    }

    #[inline(always)]
    fn take(&mut self, choices: &Choices, choice: usize) {
        self.tabu[choice] = i32::MAX;
        for (other, cost) in choices.conflicts.row(choice) {
            self.fields[other as usize] += cost;
            if self.tabu[other as usize] == i32::MAX {
                let group = choices.groups[other as usize];
                if !std::mem::replace(&mut self.is_troubled[group as usize], true) {
                    self.troubled.push(group);
                }
            }
        }
    }

    /// Makes the cheapest change of a troubled group that is not tabu, or that beats the walk's best.
    /// Gives its cost and its work.
    #[inline(always)]
    fn advance(&mut self, choices: &Choices, random: &mut seed::Random) -> (i64, usize) {
        self.step += 1;
        let Self { troubled, is_troubled, fields, chosen, tabu, step, .. } = self;
        troubled.retain(|&group| {
            is_troubled[group as usize] = fields[chosen[group as usize] as usize] > 0;
            is_troubled[group as usize]
        });
        let aspiration = self.excess.min((BARRED / 2).into()) as i32;
        let costs = |group: usize| {
            let (span, own) =
                (choices.starts[group]..choices.starts[group + 1], fields[chosen[group] as usize]);
            let cost = move |(&field, &until): (&i32, &i32), step: i32| {
                if (until <= step) | (field < own - aspiration) { field - own } else { BARRED }
            };
            let step = *step;
            fields[span.clone()].iter().zip(&tabu[span]).map(move |pair| cost(pair, step))
        };
        let (mut least, mut ties, mut picked, mut work) = (BARRED / 2, 0, None, 30);
        for group in troubled.iter().map(|&group| group as usize) {
            let cost = costs(group).fold(BARRED, i32::min);
            work += 6 + costs(group).len() / 8;
            if cost <= least {
                (least, ties) = (cost, if cost < least { 1 } else { ties + 1 });
                picked = if random.random_range(0..ties) == 0 { Some(group) } else { picked };
            }
        }
        let Some(group) = picked else { return (0, work) };
        let skipped = random.random_range(0..costs(group).filter(|&cost| cost == least).count());
        let place = costs(group).positions(|cost| cost == least).nth(skipped).unwrap_or(0);
        let choice = choices.starts[group] + place;
        let old = std::mem::replace(&mut chosen[group], choice as u32) as usize;
        self.flat_steps = if least == 0 { self.flat_steps + 1 } else { 0 };
        let tenure =
            1 + 6 * troubled.len() / 10 + random.random_range(0..10) + self.flat_steps / PLATEAU;
        tabu[old] = *step + tenure as i32;
        choices.conflicts.row(old).for_each(|(other, cost)| fields[other as usize] -= cost);
        self.take(choices, choice);
        self.excess = (self.excess + i64::from(least)).max(0);
        (least.into(), work + 2 * choices.conflicts.span(choice).len())
    }
}

impl Solver for ColouringTabu<'_> {
    fn solve(
        &mut self,
        states: &mut Vec<Candidate>,
        quota: Quota,
        search: &mut Search,
    ) -> Result<()> {
        if self.chosen.is_empty() || self.step > BARRED {
            self.start(&mut search.random);
        }
        let (end, choices) = (search.budget.spent() + quota.work, self.choices.clone());
        let (mut best, mut above) = (self.chosen.clone(), 0);
        while search.budget.spent() < end && !search.must_stop() && !self.troubled.is_empty() {
            let work = widest(
                #[inline(always)]
                || {
                    let mut work = 0;
                    for _ in 0..STEPS_BETWEEN_CHECKS {
                        let (cost, more) = self.advance(&choices, &mut search.random);
                        (above, work) = (above + cost, work + more);
                        if above < 0 {
                            above = 0;
                            best.clone_from(&self.chosen);
                        }
                    }
                    work
                },
            );
            search.budget.spend(work as f64);
        }
        let mut bits = vec![0; self.program.len()];
        best.iter().for_each(|&choice| bits[choices.variables[choice as usize] as usize] = 1);
        search.offer(self.program, &bits, states);
        // With no conflict left, only a new start can give another state.
        if self.troubled.is_empty() {
            self.chosen.clear();
        }
        Ok(())
    }
}
