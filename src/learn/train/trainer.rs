//! The Boltzmann learning rule, one step at a time: the positive phase, less the negative phase,
//! through an optimiser.

use crate::chains::{self, Chains, Precision, ReferenceDistribution, Setup};
use crate::learn::gradient::exact::ClampedSums;
use crate::learn::gradient::{self, IndependentRuns, Minibatches, Negative, Persistent, Positive};
use crate::learn::optimise::{Optimiser, ProximalL1};
use crate::learn::plan::{GradientPlan, PositivePhase};
use crate::learn::{Data, Method, Problem};
use crate::vector::singles;
use crate::{Machine, Result, States, exact, seed};
use rand::Rng;

pub(in crate::learn) struct Trainer<'a> {
    pub weights: Vec<f32>,
    /// The method as it is now, since chains may come to be tempered.
    pub method: Method,
    /// The penalties, per row.
    pub l2: f32,
    pub l1: Option<ProximalL1>,
    /// All chains are siblings of these, and so share the weights.
    pub origin: Box<dyn Chains>,
    /// Its weights are kept up to date only where exact sums or independent runs read them.
    machine: Machine,
    positive: Positive<'a>,
    negative: Negative,
    gradient: Vec<f32>,
    /// The single-unit updates in an independent run.
    updates: usize,
    steps: usize,
    random: seed::Random,
}

impl<'a> Trainer<'a> {
    /// It has no penalty. Persistent chains begin at rows of the data.
    pub fn new(
        problem: &Problem,
        start: &Machine,
        data: &Data<'a>,
        plan: &GradientPlan,
        seed: u64,
    ) -> Result<Self> {
        let GradientPlan { method, chains, sweeps, .. } = *plan;
        let (graph, mut random) = (problem.graph(), seed::stream(seed, 0));
        let reference = (plan.heats_to_base_rates)
            .then(|| ReferenceDistribution::new(graph, &problem.base_rates()));
        let (seed, device) = (random.next_u64(), problem.device);
        let origin = chains::start(
            start,
            1,
            &Setup { seed, reference, precision: Precision::Rough, device },
        )?;
        let negative = match method {
            Method::Exact => Negative::Exact(exact::feasible_plan(graph, &exact::all_free(graph))?),
            Method::Cd => Negative::Contrastive { sweeps },
            Method::Pcd | Method::Tempering => {
                let free = origin.sibling(chains, random.next_u64())?;
                let mut persistent = Persistent::new(free, plan, random.next_u64());
                let mut rows = Minibatches::new(graph, &*origin, data, chains, random.next_u64())?;
                persistent.restart_from(&rows.next_states()?);
                Negative::Persistent(Box::new(persistent))
            }
            Method::Restarts | Method::Anneal => {
                let seed = random.next_u64();
                Negative::IndependentRuns(IndependentRuns::new(start, chains, sweeps, method, seed))
            }
            Method::Hebb | Method::Pseudolikelihood => unreachable!("they have no negative phase"),
        };
        let mut trainer = Self {
            weights: singles(start.weights()),
            method,
            l2: 0.0,
            l1: None,
            origin,
            machine: start.clone(),
            positive: Positive::Counted(Vec::new()),
            negative,
            gradient: vec![0.0; start.weights().len()],
            updates: sweeps,
            steps: 0,
            random,
        };
        trainer.set_data(data, plan.positive)?;
        if method == Method::Tempering {
            trainer.temper(chains)?;
        }
        Ok(trainer)
    }

    pub fn step(&mut self, optimiser: &mut dyn Optimiser, rate: f32) -> Result<()> {
        let Self { machine, positive, negative, gradient, weights, .. } = self;
        if matches!(positive, Positive::Exact(_))
            || matches!(negative, Negative::Exact(_) | Negative::IndependentRuns(_))
        {
            machine.set_weights(weights);
        }
        gradient.fill(0.0);
        positive.add_means(machine, gradient)?;
        optimiser.observe_means(&gradient[..machine.biases().len()]);
        negative.subtract_means(machine, positive, self.steps, gradient)?;
        match &mut self.l1 {
            Some(l1) => l1.step(optimiser, rate, self.l2, gradient, weights)?,
            None => optimiser.step(rate, self.l2, gradient, weights)?,
        }
        self.origin.set_weights(weights);
        self.steps += 1;
        match negative {
            Negative::Persistent(chains) => chains.adapt(self.steps),
            _ => Ok(()),
        }
    }

    /// Learns from other rows from here on.
    pub fn set_data(&mut self, data: &Data<'a>, phase: PositivePhase) -> Result<()> {
        let Self { machine, random, .. } = self;
        let graph = machine.graph();
        self.positive = match phase {
            PositivePhase::Counted => {
                Positive::Counted(singles(&gradient::counted_means(machine, data)?))
            }
            PositivePhase::Exact => Positive::Exact(ClampedSums::feasible(graph, data)?),
            PositivePhase::Minibatches(size) => {
                let rows = Minibatches::new(graph, &*self.origin, data, size, random.next_u64())?;
                Positive::Minibatches(Box::new(rows))
            }
            PositivePhase::IndependentRuns(count) => {
                let seed = random.next_u64();
                let runs = IndependentRuns::new(machine, count, self.updates, self.method, seed);
                let random = seed::stream(random.next_u64(), 0);
                Positive::IndependentRuns { runs, data: data.clone(), random }
            }
        };
        Ok(())
    }

    /// Takes the penalties on these rows, for an optimiser whose steps are `centred` or not.
    pub fn set_penalties(&mut self, problem: &Problem, data: &Data, l2: f64, centred: bool) {
        self.l2 = problem.l2_per_row(l2, data) as f32;
        let l1 = problem.l1_per_row(data);
        self.l1 = (problem.l1 > 0.0).then(|| ProximalL1::new(problem, l1, centred));
    }

    /// Goes on from another machine's weights.
    pub fn set_weights(&mut self, machine: &Machine) {
        self.weights = singles(machine.weights());
        self.origin.set_weights(&self.weights);
    }

    pub fn machine_with(&self, weights: &[f32]) -> Machine {
        let mut machine = self.machine.clone();
        machine.set_weights(weights);
        machine
    }

    /// The free chains, if they persist.
    pub fn persistent(&mut self) -> Option<&mut Persistent> {
        match &mut self.negative {
            Negative::Persistent(chains) => Some(chains),
            _ => None,
        }
    }

    /// Goes on with so many persistent chains at each of several temperatures.
    pub fn temper(&mut self, width: usize) -> Result<()> {
        let machine = self.machine_with(&self.weights);
        self.method = Method::Tempering;
        self.persistent().map_or(Ok(()), |chains| chains.temper(&machine, width))
    }

    /// Lends new chains that have other weights. They share the trainer's tables, which can be large.
    pub fn with_fresh_chains<T>(
        &mut self,
        weights: &[f32],
        starts: &States,
        job: impl FnOnce(&mut dyn Chains) -> Result<T>,
    ) -> Result<T> {
        self.origin.set_weights(weights);
        let mut chains = self.origin.sibling(starts.len(), self.random.next_u64())?;
        chains.set_states(starts);
        let result = job(&mut *chains);
        self.origin.set_weights(&self.weights);
        result
    }

    /// States of all units, drawn with random rows of the data clamped.
    pub fn clamped_states(&mut self, data: &Data, count: usize) -> Result<States> {
        let (picked, seed) = (data.picked(count, &mut self.random), self.random.next_u64());
        Minibatches::new(self.machine.graph(), &*self.origin, &picked, count, seed)?.next_states()
    }

    pub fn steps_per_epoch(&self) -> usize {
        self.positive.steps_per_epoch()
    }

    /// The sweeps of persistent chains in the next step.
    pub fn sweeps(&self) -> Option<usize> {
        match &self.negative {
            Negative::Persistent(chains) => Some(chains.sweeps(self.steps)),
            _ => None,
        }
    }

    /// What the next step costs, in the units of [`chains::sweep_work`].
    pub fn step_work(&self) -> f64 {
        let negative = self.negative.work(&self.machine, &self.positive, self.steps);
        10_000.0 + self.positive.work(&self.machine) + negative + 2.0 * self.weights.len() as f64
    }
}
