//! The one learning rule: clamped means minus free means, then a step.

use super::clamped::{Batches, Clamped, fixed_means};
use super::free::Free;
use super::lasso::Lasso;
use super::runs::Runs;
use super::tracker::Tracker;
use crate::chains::{self, BATCH, Chains, Precision, ReferenceDistribution, Setup};
use crate::exact;
use crate::learn::Method;
use crate::learn::data::Data;
use crate::learn::enumerated::ClampedSums;
use crate::learn::problem::Problem;
use crate::machine::Graph;
use crate::sample::Ladder;
use crate::statistics::largest;
use crate::vector::singles;
use crate::{Machine, Result, States, seed};
use rand::Rng;

/// Turns a gradient into a change of weights.
pub(super) trait Optimiser {
    /// Sees each unit's mean under the clamped rows.
    fn notice(&mut self, _unit_means: &[f32]) {}

    /// Climbs `gradient`, less `decay` times each coupling. It may spoil the gradient.
    fn step(
        &mut self,
        rate: f32,
        decay: f32,
        gradient: &mut [f32],
        weights: &mut [f32],
    ) -> Result<()>;
}

/// How much goes into one step.
#[derive(Clone, Copy)]
pub(super) struct Load {
    /// Rows in a batch; with none, every step sees all the data.
    pub batch: Option<usize>,
    pub chains: usize,
    /// Sweeps of the free chains or, in independent runs, single-unit updates.
    pub sweeps: usize,
}

pub(super) struct Trainer<'a> {
    pub weights: Vec<f32>,
    pub method: Method,
    /// The penalty per row.
    pub decay: f32,
    pub lasso: Option<Lasso>,
    /// Persistent chains get at least one sweep in a step for each so many steps taken.
    pub steps_per_sweep: Option<usize>,
    load: Load,
    gradient: Vec<f32>,
    /// Follows the weights only where exact sums or runs read it.
    machine: Machine,
    /// All chains are siblings of these, and so share their weights.
    origin: Box<dyn Chains>,
    clamped: Clamped<'a>,
    free: Free,
    steps: usize,
    random: seed::Random,
}

impl<'a> Trainer<'a> {
    pub fn new(
        problem: &Problem,
        start: &Machine,
        data: &Data<'a>,
        method: Method,
        load: Load,
        seed: u64,
    ) -> Result<Self> {
        let (graph, all_free) = (problem.graph(), exact::all_free(problem.graph()));
        let mut random = seed::stream(seed, 0);

        // Without hidden units, chains stick between wells, and a base would hide the smaller ones.
        let base =
            problem.has_hidden().then(|| ReferenceDistribution::new(graph, &problem.base_rates()));
        let setup = Setup {
            seed: random.next_u64(),
            base,
            precision: Precision::Rough,
            device: problem.device,
        };
        let origin = chains::start(start, 1, &setup).expect("device");
        let free = match method {
            Method::Exact => Free::Exact(exact::feasible_plan(graph, &all_free)?),
            Method::Restarts | Method::Anneal => Free::Runs(Runs::new(
                start,
                load.chains,
                load.sweeps,
                method == Method::Anneal,
                random.next_u64(),
            )),
            Method::Hebb | Method::Pseudolikelihood => unreachable!("these need no chains"),
            Method::Cd => Free::Contrastive { sweeps: load.sweeps },
            Method::Pcd | Method::Tempering => {
                let mut ladder = Ladder::plain(
                    origin.sibling(load.chains, random.next_u64()).expect("device"),
                    &all_free,
                    random.next_u64(),
                );
                ladder.restart_from(
                    &Batches::new(start, &*origin, data, load.chains, random.next_u64())
                        .next_states(),
                );
                Free::Persistent { ladder: Box::new(ladder), sweeps: load.sweeps }
            }
        };
        let weights = singles(start.weights());
        let mut trainer = Self {
            gradient: vec![0.0; weights.len()],
            weights,
            method,
            decay: 0.0,
            lasso: None,
            steps_per_sweep: None,
            load,
            machine: start.clone(),
            origin,
            clamped: Clamped::Fixed(Vec::new()),
            free,
            steps: 0,
            random,
        };
        trainer.learn_from(data);
        if method == Method::Tempering {
            trainer.temper();
        }
        Ok(trainer)
    }

    /// Takes other rows from here on.
    pub fn learn_from(&mut self, data: &Data<'a>) {
        let graph = self.machine.graph();
        let whole = self.method != Method::Cd
            && self.load.batch.is_none_or(|batch| batch >= data.members.len());
        let complete = graph.hidden().is_empty() && data.is_complete();
        let limit = if self.method == Method::Exact { exact::FEASIBLE } else { 1e5 };
        let two_states = data.table.cells() == crate::table::Cells::States;
        self.clamped = if whole && complete && self.method != Method::Exact {
            Clamped::Fixed(singles(&fixed_means(&self.machine, data)))
        } else if let Free::Runs(_) = self.free {
            let (count, annealed) =
                (self.load.batch.unwrap_or(self.load.chains), self.method == Method::Anneal);
            let runs =
                Runs::new(&self.machine, count, self.load.sweeps, annealed, self.random.next_u64());
            Clamped::Runs {
                runs,
                data: data.clone(),
                random: seed::stream(self.random.next_u64(), 0),
            }
        } else if let Some(sums) =
            (whole && two_states).then(|| ClampedSums::new(graph, data, limit)).flatten()
        {
            Clamped::Exact(sums)
        } else {
            let size = self.load.batch.unwrap_or(self.load.chains);
            Clamped::Batches(Box::new(Batches::new(
                &self.machine,
                &*self.origin,
                data,
                size,
                self.random.next_u64(),
            )))
        };
    }

    /// Takes the penalties on these rows. Steps that are not `centred` are the textbook's.
    pub fn penalise(&mut self, problem: &Problem, data: &Data, l2: f64, centred: bool) {
        self.decay = problem.decay(l2, data) as f32;
        self.lasso = (problem.l1 > 0.0).then(|| Lasso::new(problem, problem.pull(data), centred));
    }

    /// A learning curve on some of the rows.
    pub fn tracker(&self, data: &Data) -> Result<Tracker> {
        Tracker::new(self.machine.graph(), &*self.origin, data)
    }

    /// One step of learning.
    pub fn step(&mut self, optimiser: &mut dyn Optimiser, rate: f32) -> Result<()> {
        if matches!(self.clamped, Clamped::Exact(_))
            || matches!(self.free, Free::Exact(_) | Free::Runs(_))
        {
            self.machine.set_weights(&self.weights);
        }
        self.gradient.fill(0.0);
        self.clamped.add_means(&self.machine, &mut self.gradient)?;
        optimiser.notice(&self.gradient[..self.machine.biases().len()]);
        self.free.subtract_means(&self.machine, &mut self.clamped, &mut self.gradient)?;

        match &mut self.lasso {
            Some(lasso) => {
                lasso.step(optimiser, rate, self.decay, &mut self.gradient, &mut self.weights)?
            }
            None => optimiser.step(rate, self.decay, &mut self.gradient, &mut self.weights)?,
        }
        self.origin.set_weights(&self.weights);
        self.steps += 1;
        if let (Free::Persistent { ladder, .. }, Method::Tempering, 0) =
            (&mut self.free, self.method, self.steps % 100)
        {
            ladder.respace().expect("device");
        }
        if let (Free::Persistent { sweeps, .. }, Some(steps)) =
            (&mut self.free, self.steps_per_sweep)
        {
            *sweeps = self.load.sweeps.max(self.steps / steps);
        }
        Ok(())
    }

    /// Goes on from other weights.
    pub fn jump_to(&mut self, machine: &Machine) {
        self.weights = singles(machine.weights());
        self.origin.set_weights(&self.weights);
    }

    /// Does something with new chains that begin in some states, under other weights.
    pub fn try_out<T>(
        &mut self,
        weights: &[f32],
        starts: &States,
        trial: impl FnOnce(&mut dyn Chains) -> T,
    ) -> T {
        self.origin.set_weights(weights);
        let mut chains = self.origin.sibling(starts.len(), self.random.next_u64()).expect("device");
        chains.set_states(starts);
        let result = trial(&mut *chains);
        self.origin.set_weights(&self.weights);
        result
    }

    /// Goes on with tempered chains.
    pub fn temper(&mut self) {
        let field = largest(&self.machine_with(&self.weights).typical_fields());
        if let Free::Persistent { ladder, .. } = &mut self.free {
            let width = if self.method == Method::Tempering {
                self.load.chains
            } else {
                self.load.chains / 4
            };
            ladder.add_rungs(width.next_multiple_of(BATCH), 0.2 / field).expect("device");
            self.method = Method::Tempering;
        }
    }

    /// Puts the free chains in these states.
    pub fn restart_from(&mut self, states: &States) {
        if let Free::Persistent { ladder, .. } = &mut self.free {
            ladder.restart_from(states);
        }
    }

    pub fn graph(&self) -> &Graph {
        self.machine.graph()
    }

    pub fn machine_with(&self, weights: &[f32]) -> Machine {
        let mut machine = self.machine.clone();
        machine.set_weights(weights);
        machine
    }

    /// States of all units, drawn with rows of the data clamped.
    pub fn data_states(&mut self, data: &Data, count: usize) -> States {
        let picked = data.picked(count, &mut self.random);
        Batches::new(&self.machine, &*self.origin, &picked, count, self.random.next_u64())
            .next_states()
    }

    /// The states of the free chains, if they persist.
    pub fn free_states(&self) -> Option<States> {
        match &self.free {
            Free::Persistent { ladder, .. } => Some(ladder.cold_states().expect("device")),
            _ => None,
        }
    }

    pub fn steps_per_epoch(&self) -> usize {
        match &self.clamped {
            Clamped::Batches(batches) => batches.steps_per_epoch(),
            _ => 1,
        }
    }

    /// What a step costs, in the units of [`chains::sweep_work`].
    pub fn step_work(&self) -> f64 {
        let sweep = chains::sweep_work(self.machine.graph());
        let clamped = match &self.clamped {
            Clamped::Fixed(_) => 0.0,
            Clamped::Exact(sums) => sums.work,
            Clamped::Runs { runs, .. } => runs.work(&self.machine),
            Clamped::Batches(batches) => {
                2.0 * sweep * batches.chains.count().div_ceil(BATCH) as f64
            }
        };
        let free = match &self.free {
            Free::Exact(plan) => plan.work(),
            Free::Runs(runs) => runs.work(&self.machine),
            Free::Persistent { ladder, sweeps } => {
                (*sweeps * ladder.rungs().min(2) + 1) as f64 * sweep * ladder.batches() as f64
            }
            Free::Contrastive { sweeps } => *sweeps as f64 * clamped / 2.0,
        };
        10_000.0 + clamped + free + 2.0 * self.weights.len() as f64
    }
}
