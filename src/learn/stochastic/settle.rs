//! Learning without hidden units: stages of doubling length, until their averages agree and fresh
//! chains bear them out.

use super::check::{Check, Target, fresh_check};
use super::clamped::Clamped;
use super::trainer::{Average, Load, Trainer};
use super::whitened::Whitened;
use crate::learn::budget::Budget;
use crate::learn::data::Data;
use crate::learn::problem::Problem;
use crate::learn::{Fit, Learner, Method, Settings, Stage};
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
const FIRST_RATE: f32 = 0.3;
/// States from the data that the covariance is taken from, beside those of the free chains.
const PROBE: usize = 2048;
/// How often fresh chains may send learning back to work.
const RETRIES: usize = 2;
const UNSETTLED: &str =
    "the weights were still moving when the budget ran out; give a longer --time";

pub(in crate::learn) struct Settling<'a> {
    pub problem: &'a Problem,
    pub settings: &'a Settings,
}

/// A fit under way.
struct Course<'a, 'b> {
    problem: &'b Problem,
    data: &'b Data<'a>,
    trainer: Trainer<'a>,
    /// What the data's noise is that of.
    rows: f64,
    length: usize,
    rate: f32,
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
        let mut retries = 0;
        let fault = loop {
            let change_before = course.change;
            let whole = course.run_stage(budget, observer)?;
            if budget.stopped {
                break None;
            }
            observer.checkpoint(&problem.finish(&course.machine(), l2, Some(budget))?);
            let leeway = if whole { (course.work / SMALL_WORK).min(1.0) } else { 4.0 };
            let settled =
                course.length > FIRST_STAGE && course.change <= leeway * course.tolerance();
            // Weights that will not come to rest are pushing at chains that are stuck.
            let stalled = course.length >= 4 * FIRST_STAGE
                && course.change > course.tolerance().max(0.9 * change_before);
            let may_temper = settings.method.is_none() && course.trainer.method == Method::Pcd;
            if settled || !whole || (stalled && may_temper) {
                let check = course.check(budget, observer)?;
                let hopeless = !whole || retries == RETRIES || course.trainer.method == Method::Cd;
                if (settled && check.fault.is_none()) || hopeless {
                    break check.fault.or((!settled).then(|| UNSETTLED.into()));
                }
                if may_temper && (settled || check.stuck) {
                    course.trainer.temper();
                }
                if settled || check.stuck {
                    check.draws.iter().for_each(|draws| course.trainer.restart_from(draws));
                    (course.length, course.rate, retries) =
                        (2 * FIRST_STAGE, course.rate.max(FIRST_RATE / 2.0), retries + 1);
                }
            }
            (course.length, course.rate) = (2 * course.length, 0.8 * course.rate);
        };
        budget.stopped |= observer.stops("fitting", 1.0, None);
        let converged = fault.is_none() && !budget.stopped;
        let mut warnings: Vec<String> = fault.into_iter().collect();
        if l2 == 0.0 && data.is_complete() {
            warnings.extend(empty_cells(problem, &Clamped::fixed_means(start, data), course.rows));
        }
        Ok(Fit { converged, warnings, ..Fit::new(course.machine(), course.trainer.method, l2) })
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
        trainer.decay = problem.decay(l2, data) as f32;
        let (rows, best) = (
            if data.table.is_distribution() { f64::INFINITY } else { data.total() },
            trainer.weights.clone(),
        );
        Ok(Self {
            problem,
            data,
            trainer,
            rows,
            length: FIRST_STAGE,
            rate: FIRST_RATE,
            work: 0.0,
            best,
            change: f64::INFINITY,
            random,
        })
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
    fn run_stage(&mut self, budget: &mut Budget, observer: &dyn Observer) -> Result<bool> {
        let trainer = &mut self.trainer;
        let (mut sample, free) = (trainer.data_states(self.data, PROBE), trainer.free_states());
        free.iter().flat_map(States::rows).for_each(|state| sample.push(state));
        let floor = 8.0 / free.map_or(CHAINS, |states| states.len()) as f32 + trainer.decay;
        let mut optimiser = Whitened::new(self.problem, &sample, floor, &mut self.random);
        let stage = Stage::Last(1.0 - CHECK_SHARE - budget.spent());
        let mut stretch = budget.stretch(stage, (PATIENCE / trainer.step_work()) as usize, 1);
        let (mut average, mut taken) = (Average::default(), 0);
        let figure = self.change.is_finite().then_some(("change", self.change));
        while taken < self.length && stretch.goes_on("fitting", figure, observer) {
            trainer.step(&mut optimiser, self.rate)?;
            taken += 1;
            if taken > self.length / 4 && taken.is_multiple_of(4) {
                average.add(&trainer.weights);
            }
        }
        self.work += taken as f64 * trainer.step_work();
        if taken > self.length / 2 || figure.is_none() {
            let best = average.or(&trainer.weights);
            let moved: Vec<f32> = best.iter().zip(&self.best).map(|(new, old)| new - old).collect();
            (self.best, self.change) = (best, 0.5 * optimiser.variance_of(&moved));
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
        let target = target(&mut self.trainer, &machine, self.data, self.rows)?;
        fresh_check(
            self.problem,
            &machine,
            &target,
            &drawing,
            &budget.in_time("checking", observer),
        )
    }
}

/// At the optimum, the machine's means are the clamped ones less the penalty's pull.
fn target(trainer: &mut Trainer, machine: &Machine, data: &Data, rows: f64) -> Result<Target> {
    const IMPUTED: usize = 16_384;
    let (mut means, rows) = if data.is_complete() {
        (Clamped::fixed_means(machine, data), rows)
    } else {
        let imputed = Table::from_bits(trainer.data_states(data, IMPUTED))?;
        (Clamped::fixed_means(machine, &Data::whole(&imputed)), rows.min(IMPUTED as f64 / 25.0))
    };
    let pulled = means[machine.units().len()..].iter_mut().zip(machine.couplings());
    pulled.for_each(|(mean, weight)| *mean -= f64::from(trainer.decay) * weight);
    Ok(Target { means, rows })
}

/// A pair that never shows one of its four states has its optimum at infinity.
fn empty_cells(problem: &Problem, means: &[f64], rows: f64) -> Option<String> {
    let mut units = Vec::new();
    problem.graph().for_each_term(|term, members| {
        if let (&[a, b], true) = (members, problem.moves(members)) {
            let (a, b) = (a as usize, b as usize);
            let alike = 1.0 + means[term] - (means[a] + means[b]).abs();
            let unlike = 1.0 - means[term] - (means[a] - means[b]).abs();
            if alike.min(unlike) < (0.5 / rows).max(1e-7) {
                units.extend([a, b]);
            }
        }
    });
    problem.no_finite_optimum(units)
}
