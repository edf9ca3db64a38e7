//! Learning without hidden units: stages of doubling length, until their averages agree and fresh
//! chains bear them out.

use super::check::{Check, Target, fresh_check};
use super::clamped::fixed_means;
use super::climb::{Step, climb};
use super::correlations::{Likeness, chain_count, connected, likeness};
use super::tracker::Tracker;
use super::trainer::{Load, Trainer};
use super::whitened::Whitened;
use crate::chains::ReferenceDistribution;
use crate::learn::budget::Budget;
use crate::learn::data::Data;
use crate::learn::problem::Problem;
use crate::learn::{Fit, Learner, Method, Settings, Stage, UNSETTLED, unbounded};
use crate::machine::Alphabet;
use crate::table::Cells;
use crate::vector::singles;
use crate::{Machine, Observer, Result, States, Table, sample, seed};
use rand::Rng;

/// The work after which a fit that has not settled is given up on.
const PATIENCE: f64 = 3e11;
/// Until this much work is spent, the tolerance is tighter in proportion.
const SMALL_WORK: f64 = 1e9;
/// The share of the budget that is kept for the check.
const CHECK_SHARE: f64 = 0.1;
const CHAINS: usize = 1024;
const FIRST_STAGE: usize = 50;
/// States from the data that the covariance is taken from, beside those of the free chains.
const PROBE: usize = 2048;
/// How often fresh chains may send learning back to work.
const RETRIES: usize = 2;
const UNMATCHED: &str = "fresh samples did not yet have the data's correlations when the budget ran out; give a longer --time";

pub(in crate::learn) struct Settling<'a> {
    pub problem: &'a Problem,
    pub settings: &'a Settings,
}

/// How far steps go.
#[derive(Clone, Copy)]
struct Pace {
    first_rate: f32,
    /// What is added to each feature's variance, times the number of chains.
    floor: f32,
    /// The most that one step may change the distribution, as the variance of its log ratio.
    largest_change: f32,
}

impl Pace {
    const BINARY: Self = Self { first_rate: 0.3, floor: 8.0, largest_change: 0.02 };
    /// Most pairs of states are rare, and their noise would use up a cautious step.
    const CATEGORICAL: Self = Self { first_rate: 1.0, floor: 100.0, largest_change: 1.0 };
    /// Only the correlations must be right, and common pairs make most of them.
    const SEQUENCES: Self = Self { first_rate: 1.5, floor: 800.0, largest_change: 100.0 };
}

/// A fit under way.
struct Course<'a, 'b> {
    problem: &'b Problem,
    data: &'b Data<'a>,
    trainer: Trainer<'a>,
    tracker: Tracker,
    /// What the data's noise is that of.
    rows: f64,
    length: usize,
    rate: f32,
    pace: Pace,
    correlation: Option<f64>,
    work: f64,
    /// The last stage's average, and how far it is from the one before, in nats per row.
    best: Vec<f32>,
    change: f64,
    random: seed::Random,
}

impl<'a> Learner<'a> for Settling<'a> {
    fn train(
        &mut self,
        start: &Machine,
        data: &Data<'a>,
        l2: f64,
        _: Stage,
        budget: &mut Budget,
        observer: &dyn Observer,
    ) -> Result<Fit> {
        let Self { problem, settings } = *self;
        let mut course = Course::new(problem, start, data, l2, settings)?;
        let fault = match Alphabet::of(start.units()) {
            Some(_) => course.until_correlations_match(l2, budget, observer)?,
            None => course.until_settled(l2, settings.method.is_none(), budget, observer)?,
        };
        budget.stopped |= observer.stops("fitting", 1.0, None);
        let converged = fault.is_none() && !budget.stopped;
        let mut warnings: Vec<crate::Message> = fault.into_iter().map(Into::into).collect();
        if l2 == 0.0 && problem.l1 == 0.0 {
            warnings.extend(unbounded::by_empty_cells(problem, data));
        }
        let fit = Fit::new(course.machine(), course.trainer.method, l2);
        // The last average has half the noise of the one before, and their change has both.
        let slack = if course.change.is_finite() { course.change / 3.0 } else { 0.0 };
        Ok(Fit {
            converged,
            warnings,
            slack,
            correlation: course.correlation,
            proxy: course.tracker.curve,
            ..fit
        })
    }
}

impl<'a, 'b> Course<'a, 'b> {
    fn new(
        problem: &'b Problem,
        start: &Machine,
        data: &'b Data<'a>,
        l2: f64,
        settings: &Settings,
    ) -> Result<Self> {
        let (mut random, method) =
            (seed::stream(settings.seed, 1), settings.method.unwrap_or(Method::Pcd));
        let chains = settings.chains.unwrap_or(if method == Method::Tempering {
            CHAINS / 4
        } else {
            CHAINS
        });
        let load = Load { batch: settings.batch, chains, sweeps: settings.sweeps.unwrap_or(2) };
        let mut trainer = Trainer::new(problem, start, data, method, load, random.next_u64())?;
        trainer.penalise(problem, data, l2, true);
        let (rows, best) = (
            if data.table.is_distribution() { f64::INFINITY } else { data.total() },
            trainer.weights.clone(),
        );
        let pace = match Alphabet::of(start.units()) {
            Some(_) => Pace::SEQUENCES,
            None if start.graph().is_binary() => Pace::BINARY,
            None => Pace::CATEGORICAL,
        };
        Ok(Self {
            problem,
            data,
            tracker: trainer.tracker(data)?,
            trainer,
            rows,
            length: FIRST_STAGE,
            rate: pace.first_rate,
            pace,
            correlation: None,
            work: 0.0,
            best,
            change: f64::INFINITY,
            random,
        })
    }

    /// Gives what is wrong at the end, if anything.
    fn until_settled(
        &mut self,
        l2: f64,
        may_temper: bool,
        budget: &mut Budget,
        observer: &dyn Observer,
    ) -> Result<Option<String>> {
        let mut retries = 0;
        loop {
            let change_before = self.change;
            let whole = self.run_stage(l2, budget, observer)?;
            if budget.stopped {
                return Ok(None);
            }
            let leeway = if whole { (self.work / SMALL_WORK).min(1.0) } else { 4.0 };
            let settled = self.length > FIRST_STAGE && self.change <= leeway * self.tolerance();
            // Weights that will not come to rest are pushing at chains that are stuck.
            let stalled = self.length >= 4 * FIRST_STAGE
                && self.change > self.tolerance().max(0.9 * change_before);
            let may_temper = may_temper && self.trainer.method == Method::Pcd;
            if settled || !whole || (stalled && may_temper) {
                let check = self.check(budget, observer)?;
                let hopeless = !whole || retries == RETRIES || self.trainer.method == Method::Cd;
                if (settled && check.fault.is_none()) || hopeless {
                    return Ok(check.fault.or((!settled).then(|| UNSETTLED.into())));
                }
                if may_temper && (settled || check.stuck) {
                    self.trainer.temper();
                }
                if settled || check.stuck {
                    check.draws.iter().for_each(|draws| self.trainer.restart_from(draws));
                    (self.length, self.rate, retries) =
                        (2 * FIRST_STAGE, self.rate.max(self.pace.first_rate / 2.0), retries + 1);
                }
            }
            (self.length, self.rate) = (2 * self.length, 0.8 * self.rate);
        }
    }

    /// The same for sequences, whose weights are far too many to come to rest one by one.
    fn until_correlations_match(
        &mut self,
        l2: f64,
        budget: &mut Budget,
        observer: &dyn Observer,
    ) -> Result<Option<String>> {
        loop {
            let whole = self.run_stage(l2, budget, observer)?;
            if !budget.stopped && (self.length >= 4 * FIRST_STAGE || !whole) {
                let (graph, (means, _)) =
                    (self.problem.graph(), self.data_means(&self.problem.start)?);
                let of_data = connected(graph, &singles(&means));
                let targets = [of_data, connected(graph, &singles(&self.at_optimum(means)))];
                let starts = ReferenceDistribution::new(graph, &self.problem.base_rates())
                    .draw(chain_count(graph), self.random.next_u64());
                let watcher = budget.in_time("checking", observer);
                let found = self.trainer.try_out(&self.best, &starts, |chains| {
                    likeness(graph, chains, &targets, &watcher)
                });
                self.correlation = found.map(|found| found.with_data);
                if found.is_some_and(Likeness::is_match) {
                    return Ok(None);
                }
            }
            if !whole {
                return Ok((!budget.stopped).then(|| UNMATCHED.into()));
            }
            (self.length, self.rate) = (2 * self.length, 0.8 * self.rate);
        }
    }

    fn machine(&self) -> Machine {
        self.trainer.machine_with(&self.best)
    }

    /// In nats per row: a twentieth of what the data's own noise costs.
    fn tolerance(&self) -> f64 {
        let units = self.problem.means.len() as f64;
        (0.05 * self.best.len() as f64 / (2.0 * self.rows)).clamp(1e-5 * units, 3e-4 * units)
    }

    /// Says whether the budget held the whole stage.
    fn run_stage(&mut self, l2: f64, budget: &mut Budget, observer: &dyn Observer) -> Result<bool> {
        let trainer = &mut self.trainer;
        let (mut sample, free) = (trainer.data_states(self.data, PROBE), trainer.free_states());
        free.iter().flat_map(States::rows).for_each(|state| sample.push(state));
        let floor = self.pace.floor / free.map_or(CHAINS, |states| states.len()) as f32;
        let mut optimiser = Whitened::new(
            self.problem,
            &sample,
            [floor, trainer.decay],
            self.pace.largest_change,
            &mut self.random,
        );
        let stage = Stage::Last(1.0 - CHECK_SHARE - budget.spent());
        let stretch = budget.stretch(stage, (PATIENCE / trainer.step_work()) as usize, 1);
        let figure = self.change.is_finite().then_some(("change", self.change));
        let (rate, length, tracker) = (self.rate, self.length, &mut self.tracker);
        let (best, taken) =
            climb(trainer, &mut optimiser, tracker, stretch, length, observer, |_, _, step| {
                Ok(Step { rate, averaged: step > length / 4 && step.is_multiple_of(4), figure })
            })?;
        self.work += taken as f64 * trainer.step_work();
        if taken > length / 2 || figure.is_none() {
            let moved: Vec<f32> = best.iter().zip(&self.best).map(|(new, old)| new - old).collect();
            (self.best, self.change) = (best, 0.5 * optimiser.variance_of(&moved));
        }
        drop(optimiser);
        if !budget.stopped {
            observer.checkpoint(&self.problem.finish(&self.machine(), l2, Some(budget))?);
        }
        Ok(taken == self.length)
    }

    fn check(&mut self, budget: &Budget, observer: &dyn Observer) -> Result<Check> {
        let work = budget.work(CHECK_SHARE, (10.0 * self.work).clamp(2e10, 4e11));
        let count = (2e7 / self.problem.means.len() as f64).clamp(2048.0, 32_768.0) as usize;
        let effort = work / sample::FULL_EFFORT;
        let drawing = sample::Settings {
            count,
            effort,
            seed: self.random.next_u64(),
            device: self.problem.device,
            ..Default::default()
        };
        let machine = self.problem.with_base(self.machine());
        let (means, rows) = self.data_means(&machine)?;
        let target =
            Target { means: self.at_optimum(means), rows, pull: self.problem.pull(self.data) };
        fresh_check(
            self.problem,
            &machine,
            &target,
            &drawing,
            &budget.in_time("checking", observer),
        )
    }

    /// The terms' means with the data clamped, and how many rows they are worth.
    fn data_means(&mut self, machine: &Machine) -> Result<(Vec<f64>, f64)> {
        const IMPUTED: usize = 16_384;
        if self.data.is_complete() {
            return Ok((fixed_means(machine, self.data), self.rows));
        }
        let imputed = Table::new(
            machine.units().to_vec(),
            self.trainer.data_states(self.data, IMPUTED),
            Cells::States,
        )?;
        Ok((fixed_means(machine, &Data::whole(&imputed)), self.rows.min(IMPUTED as f64 / 25.0)))
    }

    /// At the optimum, the machine's means are the clamped ones less the penalty's pull.
    fn at_optimum(&self, mut means: Vec<f64>) -> Vec<f64> {
        let pulled = means.iter_mut().zip(&self.best).skip(self.problem.means.len());
        pulled.for_each(|(mean, weight)| *mean -= f64::from(self.trainer.decay * weight));
        means
    }
}
