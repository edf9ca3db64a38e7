//! Multilevel annealing, for sparse couplings that attract under a few constraints, as in a graph's
//! bisection (Hendrickson and Leland 1995; Karypis and Kumar 1998).
//!
//! Variables are merged in pairs along their strongest couplings, level after level. The coarsest
//! program is annealed, and its state is refined at each finer level, so whole regions change sides.

use super::swap_annealing::SwapAnnealing;
use super::{Quota, Solver};
use crate::anneal::Candidate;
use crate::anneal::program::{Program, Row};
use crate::anneal::search::Search;
use crate::machine::Adjacency;
use crate::{Result, seed};
use itertools::Itertools;
use rand::RngExt;
use rand::seq::SliceRandom;

/// Merging ends at so many variables, or when a level keeps more than this share of them.
const COARSEST: usize = 100;
const STALLED: f64 = 0.9;
/// It suits programs with at most so many partners for a variable, and variables for a row.
const MOST_PARTNERS: usize = 50;
const VARIABLES_PER_ROW: usize = 20;
/// The proposals for each variable at the coarsest level, and at the others.
const SWEEPS: [usize; 2] = [400, 40];
/// The work of merging, for each entry.
const MERGING_WORK: f64 = 60.0;

#[derive(Clone)]
pub(super) struct Multilevel<'a>(&'a Program);

impl<'a> Multilevel<'a> {
    pub fn new(program: &'a Program) -> Option<Self> {
        let (count, pairs) = (program.len(), program.pairs.values());
        let attracts = 2 * pairs.iter().filter(|&&weight| weight < 0.0).count() > pairs.len();
        let is_sparse =
            pairs.len() <= MOST_PARTNERS * count && VARIABLES_PER_ROW * program.rows.len() <= count;
        (attracts && is_sparse && count > 2 * COARSEST && program.integers.is_empty())
            .then_some(Self(program))
    }
}

impl Solver for Multilevel<'_> {
    fn solve(
        &mut self,
        states: &mut Vec<Candidate>,
        quota: Quota,
        search: &mut Search,
    ) -> Result<()> {
        let end = search.budget.spent() + quota.work;
        while search.budget.spent() < end && !search.must_stop() {
            let guide = states
                .first()
                .filter(|_| search.random.random_bool(0.3))
                .map(|best| best.state.clone());
            let bits = cycle(self.0, guide, search);
            search.offer(self.0, &bits, states);
        }
        Ok(())
    }
}

/// A good state. Only variables that agree in the `guide` are merged, so every level holds that state.
fn cycle(program: &Program, guide: Option<Vec<u8>>, search: &mut Search) -> Vec<u8> {
    search.budget.spend(MERGING_WORK * program.size() as f64);
    let (blocks, count) = matching(program, guide.as_deref(), &mut search.random);
    if program.len() <= COARSEST || count as f64 > STALLED * program.len() as f64 {
        return SwapAnnealing::new(program).run(guide.as_deref(), SWEEPS[0], search);
    }
    let coarse_guide = guide.map(|guide| {
        let mut bits = vec![0; count];
        blocks.iter().zip(guide).for_each(|(&block, bit)| bits[block as usize] = bit);
        bits
    });
    let coarse = cycle(&merged(program, &blocks, count), coarse_guide, search);
    let start = blocks.iter().map(|&block| coarse[block as usize]).collect_vec();
    SwapAnnealing::new(program).run(Some(&start), SWEEPS[1], search)
}

/// Each variable's block, of one or two, and the number of blocks. A coupling counts for less the
/// more its ends have beside it, which keeps the blocks even and compact.
fn matching(
    program: &Program,
    guide: Option<&[u8]>,
    random: &mut seed::Random,
) -> (Vec<u32>, usize) {
    let pulls = (0..program.len())
        .map(|at| program.pairs.row(at).map(|(_, weight)| weight.abs()).sum::<f64>())
        .collect_vec();
    let (mut order, mut blocks, mut count) =
        ((0..program.len()).collect_vec(), vec![u32::MAX; program.len()], 0);
    order.shuffle(random);
    for own in order {
        if blocks[own] != u32::MAX {
            continue;
        }
        let is_open = |&(other, weight): &(usize, f64)| {
            weight < 0.0
                && blocks[other] == u32::MAX
                && guide.is_none_or(|guide| guide[own] == guide[other])
        };
        let partners =
            program.pairs.row(own).map(|(other, weight)| (other as usize, weight)).filter(is_open);
        let rated = partners
            .map(|(other, weight)| (weight / pulls[other] * random.random_range(0.9..1.0), other));
        let partner = rated.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(own, |best| best.1);
        (blocks[own], blocks[partner], count) = (count, count, count + 1);
    }
    (blocks, count as usize)
}

/// The program in which each block's variables are equal. Its rows get room for half of their largest
/// block, since blocks can seldom meet a bound exactly.
fn merged(program: &Program, blocks: &[u32], count: usize) -> Program {
    let mut linear = vec![0.0; count];
    for (own, &block) in blocks.iter().enumerate() {
        let inside = program.pairs.row(own).filter(|pair| blocks[pair.0 as usize] == block);
        linear[block as usize] +=
            program.linear[own] + 0.5 * inside.map(|pair| pair.1).sum::<f64>();
    }
    let pairs = Adjacency::new(count, |pairs| {
        for (own, &block) in blocks.iter().enumerate() {
            let between =
                program.pairs.row(own).map(|(other, weight)| (blocks[other as usize], weight));
            between
                .filter(|pair| pair.0 != block)
                .for_each(|(other, weight)| pairs.push(block as usize, other, weight));
        }
    });
    let members = Adjacency::new(program.rows.len(), |members| {
        for row in 0..program.rows.len() {
            program
                .members
                .row(row)
                .for_each(|(at, own)| members.push(row, blocks[at as usize], own));
        }
    })
    .merged();
    let occurrences = members.transposed(count);
    let widen = |(number, row): (usize, &Row)| {
        let largest = members.row(number).map(|(_, own)| own.abs()).max().unwrap_or(0);
        let room = (largest - (row.upper - row.lower)).max(0) / 2;
        Row { lower: row.lower - room, upper: row.upper + room, ..*row }
    };
    let rows = program.rows.iter().enumerate().map(widen).collect();
    Program {
        linear,
        pairs: pairs.merged().into(),
        rows,
        members,
        occurrences,
        integers: Vec::new(),
        ..*program
    }
}
