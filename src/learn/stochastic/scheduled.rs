//! Learning for a set budget: with hidden units, or with the user's own rate or epochs.

use super::adaptive::Adaptive;
use super::climb::{Step, climb};
use super::monitor::Monitor;
use super::plain::Plain;
use super::tracker::Tracker;
use super::trainer::{Load, Optimiser, Trainer};
use crate::chains::{self, BATCH};
use crate::learn::budget::{Budget, Stretch};
use crate::learn::data::Data;
use crate::learn::problem::Problem;
use crate::learn::{Fit, Learner, Method, Settings, Stage};
use crate::machine::Graph;
use crate::{Machine, Observer, Result, seed};

/// Where the user set no budget, a fit gets the usual work, within these numbers of steps.
const STEPS: (usize, usize) = (20_000, 60_000);
/// The same for plain steps, and for steps by independent runs.
const TEXTBOOK_STEPS: (usize, usize) = (1000, 10_000);
/// The updates of each unit in an independent run.
const RUN_SWEEPS: usize = 10;
/// The work between two offers of a checkpoint.
const CHECKPOINT_WORK: f64 = 3e9;
/// Tempering is chosen up to this work for a sweep of a whole ladder, since it often gains nats.
const CHEAP_LADDER: f64 = 1e6;
/// Sweeps in a step, for chains that are not tempered.
const PLAIN_CHAIN_SWEEPS: usize = 4;
/// A deep machine's wells deepen as it learns, and its chains need ever more sweeps to cross between
/// them. With too few, a well that no chain is in can come to hold nearly all of the probability.
const STEPS_PER_SWEEP: usize = 2000;
/// The rate holds for this share of the budget, and then falls evenly to nothing.
const STEADY_SHARE: f64 = 0.4;

pub(in crate::learn) struct Scheduled<'a> {
    problem: &'a Problem,
    trainer: Trainer<'a>,
    optimiser: Box<dyn Optimiser>,
    rate: f64,
    /// Whether the rate is the user's own, which falls only as the user says.
    plain: bool,
    rate_decay: f64,
    by_hand: bool,
    tracker: Tracker,
}

impl<'a> Scheduled<'a> {
    pub fn new(
        problem: &'a Problem,
        start: &Machine,
        data: &Data<'a>,
        method: Option<Method>,
        settings: &Settings,
    ) -> Result<Self> {
        let graph = problem.graph();
        let by_hand = settings.is_by_hand() || settings.chains.or(settings.sweeps).is_some();
        // The rungs that a ladder needs grow as the root of the number of units.
        let ladder = (graph.visible().len() as f64).sqrt() * chains::sweep_work(graph);
        let method = method.unwrap_or(if ladder <= CHEAP_LADDER && !by_hand {
            Method::Tempering
        } else {
            Method::Pcd
        });
        let in_batches = method != Method::Exact
            && !settings.by_runs()
            && (problem.has_hidden() || !data.is_complete());
        let (chains, sweeps) = match method {
            Method::Tempering => (BATCH, 1),
            Method::Pcd if !by_hand => (2 * BATCH, PLAIN_CHAIN_SWEEPS),
            _ => (2 * BATCH, 1),
        };
        let load = Load {
            batch: settings.batch.or(in_batches.then_some(2 * BATCH)),
            chains: settings.chains.unwrap_or(chains),
            sweeps: match settings.by_runs() {
                true => settings.updates.unwrap_or(
                    settings.sweeps.unwrap_or(RUN_SWEEPS).saturating_mul(graph.units().len()),
                ),
                false => settings.sweeps.unwrap_or(sweeps),
            },
        };
        let mut trainer =
            Trainer::new(problem, start, data, method, load, seed::derive(settings.seed, 1))?;
        trainer.steps_per_sweep =
            (method == Method::Pcd && !by_hand && graph.is_deep()).then_some(STEPS_PER_SWEEP);
        let (optimiser, rate): (Box<dyn Optimiser>, f64) = match settings.rate {
            Some(rate) => (Box::new(Plain::new(problem)), rate / problem.temperature.powi(2)),
            None => (
                Box::new(Adaptive::new(problem)),
                adaptive_rate(graph) * settings.pace.unwrap_or(1.0),
            ),
        };
        Ok(Self {
            tracker: trainer.tracker(data)?,
            problem,
            trainer,
            optimiser,
            rate,
            plain: settings.rate.is_some(),
            by_hand: settings.is_by_hand(),
            rate_decay: settings.rate_decay.unwrap_or(f64::INFINITY),
        })
    }
}

/// A unit's field moves by the sum of its weights' steps, so a larger machine takes smaller ones.
pub(super) fn adaptive_rate(graph: &Graph) -> f64 {
    let size = graph.units().len() as f64 * if graph.is_deep() { 3.0 } else { 1.0 };
    (0.065 / size.sqrt()).min(0.01)
}

impl<'a> Learner<'a> for Scheduled<'a> {
    fn train(
        &mut self,
        start: &Machine,
        data: &Data<'a>,
        l2: f64,
        stage: Stage,
        budget: &mut Budget,
        observer: &dyn Observer,
    ) -> Result<Fit> {
        let trainer = &mut self.trainer;
        let (last, averaged_from) = match stage {
            Stage::Start(_) | Stage::Trial(_) => (false, 0.6),
            Stage::Last(_) => (true, 0.95),
        };
        // Trials go on from the last iterate, with which the chains are in step.
        let goes_on = matches!(stage, Stage::Trial(_));
        if !goes_on {
            trainer.jump_to(start);
        }
        trainer.learn_from(data);
        trainer.penalise(self.problem, data, l2, !self.plain);
        let as_taught = self.plain || matches!(trainer.method, Method::Restarts | Method::Anneal);
        let (work, (least, most)) = if as_taught {
            (Budget::USUAL_WORK / 5.0, TEXTBOOK_STEPS)
        } else {
            (Budget::USUAL_WORK, STEPS)
        };
        let step_work = trainer.step_work();
        let stretch = budget.stretch(
            stage,
            ((work / step_work) as usize).clamp(least, most),
            trainer.steps_per_epoch(),
        );
        let mut monitor = (!goes_on)
            .then(|| Monitor::new(self.problem.graph(), data, trainer.decay.into()))
            .flatten();
        let patience = if as_taught { 1.0 } else { 50.0 };
        let between_looks = monitor.as_ref().map_or(1, |monitor| {
            (patience * monitor.work() / step_work).ceil().max(patience) as usize
        });
        let mut unsaved = 0.0;
        let schedule = |trainer: &Trainer, stretch: &Stretch, _| {
            let (step, machine) =
                (stretch.budget.steps - 1, || trainer.machine_with(&trainer.weights));
            if let Some(monitor) = monitor.as_mut().filter(|_| step.is_multiple_of(between_looks)) {
                monitor.look(step, machine())?;
            }
            if unsaved > CHECKPOINT_WORK {
                observer.checkpoint(&self.problem.finish(&machine(), l2, Some(stretch.budget))?);
                unsaved = 0.0;
            }
            unsaved += step_work;
            let falling = match (self.plain, last) {
                (true, _) => 1.0 / (1.0 + step as f64 / self.rate_decay),
                (false, true) => (stretch.share_left() / (1.0 - STEADY_SHARE)).min(1.0),
                (false, false) => 1.0,
            };
            Ok(Step {
                rate: (self.rate * falling) as f32,
                averaged: !self.plain
                    && stretch.fraction() > averaged_from
                    && step.is_multiple_of(8),
                figure: monitor.as_ref().and_then(Monitor::figure),
            })
        };
        let (optimiser, tracker) = (&mut *self.optimiser, &mut self.tracker);
        let (weights, _) =
            climb(trainer, optimiser, tracker, stretch, usize::MAX, observer, schedule)?;
        let machine = trainer.machine_with(&weights);
        let fit =
            Fit { proxy: self.tracker.curve.clone(), ..Fit::new(machine, trainer.method, l2) };
        match monitor {
            Some(monitor) => monitor.conclude(fit, budget.steps, self.by_hand),
            None => Ok(fit),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{States, Table};

    /// What a step costs after many, over what the first did.
    fn growth(hidden: &[usize], sweeps: Option<usize>) -> f64 {
        let table = Table::from_bits(States::from_rows(4, [[0, 0, 1, 1], [1, 1, 0, 0]])).unwrap();
        let settings = Settings { hidden: hidden.to_vec(), sweeps, ..Settings::default() };
        let (problem, data) = (Problem::new(&table, &settings).unwrap(), Data::whole(&table));
        let Scheduled { mut trainer, mut optimiser, .. } =
            Scheduled::new(&problem, &problem.start, &data, Some(Method::Pcd), &settings).unwrap();
        let first = trainer.step_work();
        for _ in 0..(PLAIN_CHAIN_SWEEPS + 1) * STEPS_PER_SWEEP {
            trainer.step(&mut *optimiser, 1e-4).unwrap();
        }
        trainer.step_work() / first
    }

    #[test]
    fn only_a_deep_machines_chains_get_more_sweeps_and_only_by_default() {
        assert!(growth(&[3, 3], None) > 1.0);
        assert_eq!([growth(&[3, 3], Some(2)), growth(&[3], None)], [1.0; 2]);
    }
}
