//! A deep machine is learned from the bottom up: trials fit its first hidden layer alone, and the
//! last stage adds the others, faintly coupled, and learns all of them together.

use super::budget::Budget;
use super::data::Data;
use super::problem::Problem;
use super::stochastic::Scheduled;
use super::{Fit, Learner, Method, Settings, Stage};

use crate::{Machine, Observer, Progress, Result, Table, seed};
use rand::RngExt;
use std::ops::ControlFlow;

/// The share of the budget that goes to the bottom alone, at least.
const BOTTOM_SHARE: f64 = 0.4;
/// New layers start mostly off, which is the cheapest to sweep.
const NEW_BIAS: f64 = -1.0;
const NEW_COUPLING: f64 = 0.005;

pub(super) struct Deepening<'a> {
    pub problem: &'a Problem,
    pub settings: &'a Settings,
    pub bottom: Scheduled<'a>,
}

/// The problem of the first hidden layer alone, if the settings ask for more and leave the
/// schedule open.
pub(super) fn bottom(table: &Table, settings: &Settings) -> Result<Option<Problem>> {
    if settings.hidden.len() < 2
        || settings.connect_all
        || settings.order.is_some()
        || settings.by_runs()
        || settings.no_biases
        || settings.is_by_hand()
        || settings.method == Some(Method::Exact)
    {
        return Ok(None);
    }
    Problem::new(table, &Settings { hidden: settings.hidden[..1].to_vec(), ..settings.clone() })
        .map(Some)
}

/// The whole machine that behaves almost as its `bottom` two layers do.
pub(super) fn grown(problem: &Problem, bottom: &Machine) -> Machine {
    let (units, known) = (problem.means.len(), bottom.biases().len());
    if known == units {
        return bottom.clone();
    }
    let mut machine = problem.start.clone();
    let weights = machine.weights_mut();
    weights[..known].copy_from_slice(bottom.biases());
    weights[known..units].fill(NEW_BIAS);
    weights[units..][..bottom.couplings().len()].copy_from_slice(bottom.couplings());
    let (mut random, resting) = (seed::stream(0, 0), weights[known].tanh());
    problem.graph().for_each_term(|term, members| {
        if term >= units + bottom.couplings().len() {
            weights[term] = random.random_range(-NEW_COUPLING..NEW_COUPLING);
            weights[members[0] as usize] -= weights[term] * resting;
        }
    });
    machine.origin.preprocessing.clone_from(&bottom.origin.preprocessing);
    machine.origin.training.clone_from(&bottom.origin.training);
    (machine.origin.temperature, machine.origin.checkpoint) =
        (bottom.origin.temperature, bottom.origin.checkpoint);
    machine
}

/// Passes on checkpoints of the bottom layers as whole machines.
struct Grower<'a> {
    problem: &'a Problem,
    observer: &'a dyn Observer,
}

impl Observer for Grower<'_> {
    fn observe(&self, progress: Progress) -> ControlFlow<()> {
        self.observer.observe(progress)
    }

    fn checkpoint(&self, machine: &Machine) {
        self.observer.checkpoint(&grown(self.problem, machine));
    }
}

impl<'a> Learner<'a> for Deepening<'a> {
    fn train(
        &mut self,
        start: &Machine,
        data: &Data<'a>,
        l2: f64,
        stage: Stage,
        budget: &mut Budget,
        observer: &dyn Observer,
    ) -> Result<Fit> {
        let grower = Grower { problem: self.problem, observer };
        let Stage::Last(share) = stage else {
            return self.bottom.train(start, data, l2, stage, budget, &grower);
        };
        // Trials that were few, or none, leave the bottom more to learn.
        let owed = (BOTTOM_SHARE - budget.spent()).max(0.0);
        let bottom = match owed > 0.0 {
            true => {
                self.bottom.train(start, data, l2, Stage::Trial(owed), budget, &grower)?.machine
            }
            false => start.clone(),
        };
        let start = grown(self.problem, &bottom);
        let mut whole =
            Scheduled::new(self.problem, &start, data, self.settings.method, self.settings)?;
        whole.train(&start, data, l2, Stage::Last(share - owed), budget, observer)
    }
}
