//! Boltzmann learning without hidden units, where the loss is convex: natural-gradient steps in stages
//! of doubling length and falling rate, until fresh chains bear out a stage's averaged weights.

use super::check::{Finding, Target};
use super::{StepPlan, Stochastic};
use crate::chains::ReferenceDistribution;
use crate::learn::optimise::{LearningRate, NaturalGradient};
use crate::learn::plan::{BoltzmannPlan, Criterion};
use crate::learn::train::{out_of_time, still_moving};
use crate::learn::{Data, Fit, Method, Purpose, Stage, Stages, unbounded};
use crate::{Machine, Message, Result, equilibrium, sample};
use rand::Rng;

/// The steps of the first stage.
const FIRST_STAGE: usize = 50;
/// Until this much work is spent, the tolerance is tighter in proportion.
const SMALL_WORK: f64 = 1e9;
/// The share of the budget that is kept for the check.
const CHECK_SHARE: f64 = 0.1;
/// The states from the data that the Fisher information is taken from, beside the free chains'.
const FISHER_SAMPLE: usize = 2048;
/// Chains that do not persist are damped as so many persistent ones are.
const NOMINAL_CHAINS: usize = 1024;
/// How often a failed check may send learning back to work.
const RETRIES: usize = 2;

struct BoltzmannLearning<'a, 'b, 'c> {
    driver: &'b mut Stochastic<'a>,
    plan: BoltzmannPlan,
    data: &'b Data<'a>,
    l2: f64,
    stages: &'b mut Stages<'c>,
    /// The steps of the present stage.
    length: usize,
    /// The rate, and how many stages it has decayed for.
    rate: (LearningRate, usize),
    work: f64,
    /// The last stage's averaged weights.
    average: Vec<f32>,
    /// Their KL divergence from those of the stage before, in nats per row.
    change: f64,
    correlation: Option<f64>,
}

pub(super) fn learn<'a>(
    driver: &mut Stochastic<'a>,
    plan: BoltzmannPlan,
    Stage { data, l2, .. }: Stage<'a>,
    stages: &mut Stages,
) -> Result<Fit> {
    let problem = driver.problem;
    driver.trainer.set_penalties(problem, data, l2, true);
    let mut state = BoltzmannLearning {
        length: FIRST_STAGE,
        rate: (driver.plan.rate, 0),
        work: 0.0,
        average: driver.trainer.weights.clone(),
        change: f64::INFINITY,
        correlation: None,
        driver,
        plan,
        data,
        l2,
        stages,
    };
    let fault = match plan.criterion {
        Criterion::Means { tolerance, tempered_chains } => {
            state.until_means_match(tolerance, tempered_chains)?
        }
        Criterion::Correlations { goal } => state.until_correlations_match(goal)?,
    };
    let converged = !state.stages.poll() && fault.is_none();
    let mut warnings = Vec::from_iter(fault);
    if !problem.is_penalised(l2) {
        warnings.extend(unbounded::by_empty_cells(problem, data)?);
    }
    // The last average has half the variance of the one before, and their change has both.
    let excess_loss = if state.change.is_finite() { state.change / 3.0 } else { 0.0 };
    let fit = Fit::new(state.machine(), state.driver.trainer.method, l2);
    Ok(Fit { converged, warnings, excess_loss, correlation: state.correlation, ..fit })
}

impl BoltzmannLearning<'_, '_, '_> {
    /// Gives what is wrong at the end, if anything.
    fn until_means_match(
        &mut self,
        tolerance: f64,
        mut tempered_chains: Option<usize>,
    ) -> Result<Option<Message>> {
        let mut retries = 0;
        loop {
            let change_before = self.change;
            let is_whole = self.run_stage()?;
            if self.stages.is_interrupted() {
                return Ok(None);
            }
            let leeway = if is_whole { (self.work / SMALL_WORK).min(1.0) } else { 4.0 };
            let settled = self.length > FIRST_STAGE && self.change <= leeway * tolerance;
            // Weights that will not converge are pushing at chains that are stuck.
            let stalled =
                self.length >= 4 * FIRST_STAGE && self.change > tolerance.max(0.9 * change_before);
            if settled || !is_whole || (stalled && tempered_chains.is_some()) {
                let Finding { fault, draws, needed_tempering } = self.check_means()?;
                let trainer = &mut self.driver.trainer;
                let hopeless = !is_whole || retries == RETRIES || trainer.method == Method::Cd;
                if (settled && fault.is_none()) || hopeless {
                    return Ok(fault.or_else(|| (!settled).then(still_moving)));
                }
                if settled || needed_tempering {
                    tempered_chains.take().map_or(Ok(()), |width| trainer.temper(width))?;
                    if let (Some(chains), Some(draws)) = (trainer.persistent(), draws) {
                        chains.restart_from(&draws);
                    }
                    let first = self.driver.plan.rate;
                    let initial = f64::from(self.rate()).max(first.initial / 2.0);
                    self.rate = (LearningRate { initial, ..first }, 0);
                    (self.length, retries) = (2 * FIRST_STAGE, retries + 1);
                }
            }
            self.lengthen();
        }
    }

    /// Gives what is wrong at the end, if anything.
    fn until_correlations_match(&mut self, goal: f64) -> Result<Option<Message>> {
        loop {
            let is_whole = self.run_stage()?;
            if self.stages.is_interrupted() {
                return Ok(None);
            }
            if (self.length >= 4 * FIRST_STAGE || !is_whole) && self.check_correlations(goal)? {
                return Ok(None);
            }
            if !is_whole {
                let fault = "fresh samples did not yet have the data's correlations";
                return Ok(Some(out_of_time(fault)));
            }
            self.lengthen();
        }
    }

    fn lengthen(&mut self) {
        self.length *= 2;
        self.rate.1 += 1;
    }

    fn rate(&self) -> f32 {
        self.rate.0.at(self.rate.1, 1.0)
    }

    fn machine(&self) -> Machine {
        self.driver.trainer.machine_with(&self.average)
    }

    /// Says whether the budget held the whole stage.
    fn run_stage(&mut self) -> Result<bool> {
        let (rate, length) = (self.rate(), self.length);
        let Stochastic { problem, plan, trainer, random, .. } = &mut *self.driver;
        let (problem, mut sample) = (*problem, trainer.clamped_states(self.data, FISHER_SAMPLE)?);
        let mut free_chains = NOMINAL_CHAINS;
        if let Some(chains) = trainer.persistent() {
            chains.states()?.rows().for_each(|state| sample.push(state));
            free_chains = sample.len() - FISHER_SAMPLE;
        }
        let damping = [self.plan.damping / free_chains as f32, trainer.l2];
        let mut optimiser =
            NaturalGradient::new(problem, &sample, damping, self.plan.trust_region, random)?;
        let share = 1.0 - CHECK_SHARE - self.stages.spent();
        self.stages.begin(Purpose::Last, share, plan.allowance.steps(trainer.step_work()), 1);
        let figure = self.change.is_finite().then_some(("change", self.change));
        let (average, taken) =
            self.driver.run(&mut optimiser, length, self.stages, |_, _, step| {
                Ok(StepPlan { rate, averaged: step > length / 4 && step.is_multiple_of(4), figure })
            })?;
        self.work += taken as f64 * self.driver.trainer.step_work();
        if taken > length / 2 || figure.is_none() {
            let moved: Vec<f32> =
                average.iter().zip(&self.average).map(|(new, old)| new - old).collect();
            (self.average, self.change) = (average, 0.5 * optimiser.variance_of(&moved)?);
        }
        // Its directions are large, and a checkpoint copies the machine.
        drop(optimiser);
        if !self.stages.is_interrupted() {
            let checkpoint = Some(self.stages.checkpoint());
            self.stages.observer.checkpoint(&problem.finish(
                &self.machine(),
                self.l2,
                checkpoint,
            )?);
        }
        Ok(taken == length)
    }

    fn check_means(&mut self) -> Result<Finding> {
        let Stochastic { problem, trainer, random, .. } = &mut *self.driver;
        let work = self.stages.work(CHECK_SHARE, (10.0 * self.work).clamp(2e10, 4e11));
        let drawing = sample::Settings {
            count: (2e7 / problem.means.len() as f64).clamp(2048.0, 32_768.0) as usize,
            effort: work / equilibrium::FULL_EFFORT,
            seed: random.next_u64(),
            device: problem.device,
            ..Default::default()
        };
        let machine = problem.with_base(trainer.machine_with(&self.average));
        let target = Target::new(problem, self.data, trainer, &self.average)?;
        target.check_means(&machine, &drawing, &self.stages.in_time("checking"))
    }

    /// Says whether they match.
    fn check_correlations(&mut self, goal: f64) -> Result<bool> {
        let Stochastic { problem, trainer, random, .. } = &mut *self.driver;
        let target = Target::new(problem, self.data, trainer, &self.average)?;
        let starts = ReferenceDistribution::new(problem.graph(), &problem.base_rates())
            .draw(target.chain_count(), random.next_u64());
        let observer = self.stages.in_time("checking");
        let found = trainer.with_fresh_chains(&self.average, &starts, |chains| {
            target.check_correlations(chains, goal, &observer)
        })?;
        self.correlation = found.map(|found| found.with_data);
        Ok(found.is_some_and(|found| found.reaches(goal)))
    }
}
