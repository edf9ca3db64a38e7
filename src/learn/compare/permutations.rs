//! Refits to permuted groups, as tasks, and the p-values that they give.

use super::dealing::Deck;
use super::statistics::Statistics;
use crate::learn::mixed::{QuickEdge, QuickFit};
use crate::run::job::Job;
use crate::table::Design;
use crate::vector::{add_multiple, dot};
use crate::{Error, Observer, Progress, Result, Table, seed};
use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};
use std::ops::{ControlFlow, Range};
use std::sync::OnceLock;
use std::time::SystemTime;

/// The permutations are cut into at most so many tasks.
const TASKS: usize = 256;

#[derive(Serialize, Deserialize)]
pub(crate) struct Permutations {
    /// Both groups' rows. Columns past the `width` are fitted, but their edges are not compared.
    table: Table,
    width: usize,
    deck: Deck,
    seed: u64,
    observed: Statistics,
    /// When the time is up, for workers, which have no deadline of their own.
    end: Option<SystemTime>,
    #[serde(skip)]
    fit: OnceLock<QuickFit>,
}

/// How many permutations reached the observed statistics.
#[derive(Serialize, Deserialize)]
pub(crate) struct Tally {
    pub permutations: usize,
    /// For each pair: with its own statistic, and with that of any pair that was observed no higher.
    pairs: Vec<[usize; 2]>,
    /// For each pair, the sum of its [squares](Statistics::squares).
    squares: Vec<f64>,
    /// With a difference of strengths as low, and as high.
    strength: [usize; 2],
}

impl Permutations {
    pub(super) fn new(
        table: Table,
        width: usize,
        deck: Deck,
        seed: u64,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let (observed, fit) = Default::default();
        let end = observer.time_left().and_then(|left| SystemTime::now().checked_add(left));
        let this = Self { table, width, deck, seed, observed, end, fit };
        let observed = this.statistics(&this.deck.observed(), observer)?;
        Ok(Self { observed, ..this })
    }

    /// Each group's edges as they are reported, with errors that allow for gaps and the rows' design.
    pub(super) fn networks(&self, observer: &dyn Observer) -> Result<[Vec<QuickEdge>; 2]> {
        let design = Design::of(&self.table, self.deck.block.or(Some(1)));
        let fit = self.fit(observer)?;
        self.refit(&self.deck.observed(), |own| fit.careful_edges(own, design.as_ref(), observer))
    }

    /// Makes so many permutations, or fewer if the observer stops them.
    pub(super) fn run(&self, count: usize, observer: &dyn Observer) -> Result<Tally> {
        let size = count.div_ceil(TASKS);
        let task = |first: usize| first..count.min(first.saturating_add(size));
        let tasks = (0..count).step_by(size).map(task).collect_vec();
        let tally = self.spread(&tasks, observer)?.into_iter().reduce(Tally::plus);
        tally.filter(|tally| tally.permutations > 0).ok_or(Error::Interrupted)
    }

    /// Each pair's p-value by itself, and adjusted by the step-down maximum of Westfall and Young (1993).
    pub(super) fn p_values(&self, tally: &Tally) -> Vec<[f64; 2]> {
        let mut all = tally.pairs.iter().map(|own| own.map(|own| tally.p_value(own))).collect_vec();
        let mut least = 0.0;
        for pair in self.rising_order().into_iter().rev() {
            least = all[pair][1].max(least);
            all[pair][1] = least;
        }
        all
    }

    /// Each pair's error, as the spread of its permuted differences gives it. The model's own error
    /// counts as a few more permutations.
    pub(super) fn errors(&self, tally: &Tally) -> Vec<f64> {
        const IMAGINED: f64 = 20.0;
        let inflation = |sum: f64| (sum + IMAGINED) / (tally.permutations as f64 + IMAGINED);
        izip!(&self.observed.errors, &tally.squares)
            .map(|(own, &sum)| own * inflation(sum).sqrt())
            .collect()
    }

    fn rising_order(&self) -> Vec<usize> {
        let pairs = &self.observed.pairs;
        (0..pairs.len()).sorted_by(|&a, &b| pairs[a].total_cmp(&pairs[b])).collect()
    }

    fn fit(&self, observer: &dyn Observer) -> Result<&QuickFit> {
        if let Some(fit) = self.fit.get() {
            return Ok(fit);
        }
        let fit = QuickFit::new(&self.table, seed::derive(self.seed, u64::MAX), observer)?;
        Ok(self.fit.get_or_init(|| fit))
    }

    fn statistics(&self, shares: &[f64], observer: &dyn Observer) -> Result<Statistics> {
        let fit = self.fit(observer)?;
        Ok(Statistics::of(&self.refit(shares, |factors| fit.edges(factors, true, observer))?))
    }

    /// Fits both groups, of which the first has these shares of the rows.
    fn refit(
        &self,
        shares: &[f64],
        edges: impl Fn(&[f64]) -> Result<Vec<QuickEdge>>,
    ) -> Result<[Vec<QuickEdge>; 2]> {
        let of_group = |mut factors: Vec<f64>| -> Result<_> {
            // Survey weights sum to the group's own effective size.
            if self.table.is_sampled() {
                let weight = |(row, factor): (usize, &f64)| factor * self.table.weight(row);
                let weights = factors.iter().enumerate().map(weight).collect_vec();
                let scale = weights.iter().sum::<f64>() / dot(&weights, &weights);
                factors.iter_mut().for_each(|factor| *factor *= scale);
            }
            Ok(edges(&factors)?.into_iter().filter(|edge| edge.units[1] < self.width).collect())
        };
        Ok([of_group(shares.to_vec())?, of_group(shares.iter().map(|own| 1.0 - own).collect())?])
    }
}

impl Job for Permutations {
    const NAME: &'static str = "permutations";
    type Task = Range<usize>;
    type Outcome = Tally;

    fn perform(&self, task: &Range<usize>, observer: &dyn Observer) -> Result<Tally> {
        // Statistics that differ by no more than the fits' tolerance are tied.
        const TIE: f64 = 1e-6;
        let (observed, order) = (&self.observed, self.rising_order());
        let mut tally = Tally {
            permutations: 0,
            pairs: vec![[0; 2]; order.len()],
            squares: vec![0.0; order.len()],
            strength: [0; 2],
        };
        for number in task.clone() {
            let fraction = (number - task.start) as f64 / task.len() as f64;
            let watcher: &dyn Observer = &|_| match self.end {
                Some(end) if SystemTime::now() >= end => ControlFlow::Break(()),
                _ => observer.observe(Progress { stage: "permuting", fraction, figure: None }),
            };
            if watcher.stops("permuting", fraction, None) {
                break;
            }
            let shares = self.deck.dealt(&mut seed::stream(self.seed, number as u64));
            let own = match self.statistics(&shares, watcher) {
                Err(Error::Interrupted) => break,
                own => own?,
            };
            let mut largest = f64::NEG_INFINITY;
            for &pair in &order {
                largest = largest.max(own.pairs[pair]);
                let reached =
                    [own.pairs[pair], largest].map(|own| own > observed.pairs[pair] - TIE);
                add(&mut tally.pairs[pair], reached.map(usize::from));
            }
            let excess = own.strength - observed.strength;
            add(&mut tally.strength, [excess < TIE, excess > -TIE].map(usize::from));
            add_multiple(&mut tally.squares, 1.0, &own.squares);
            tally.permutations += 1;
        }
        Ok(tally)
    }
}

impl Tally {
    /// Twice the smaller tail, since noise adds more to the strength of the smaller group.
    pub fn strength_p_value(&self) -> f64 {
        (2.0 * self.p_value(self.strength[0].min(self.strength[1]))).min(1.0)
    }

    /// The observed groups count as one more permutation.
    fn p_value(&self, reached: usize) -> f64 {
        (reached + 1) as f64 / (self.permutations + 1) as f64
    }

    fn plus(mut self, other: Self) -> Self {
        izip!(&mut self.pairs, other.pairs).for_each(|(own, other)| add(own, other));
        add_multiple(&mut self.squares, 1.0, &other.squares);
        add(&mut self.strength, other.strength);
        Self { permutations: self.permutations + other.permutations, ..self }
    }
}

fn add(sums: &mut [usize; 2], counts: [usize; 2]) {
    *sums = [sums[0] + counts[0], sums[1] + counts[1]];
}
