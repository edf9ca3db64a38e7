//! Every automatic choice of a fit: from the [`Settings`] and the data to a [`plan`](super::plan).
//!
//! Only here does an unset option, an estimate of cost or the spelling of states choose a method.
//! Work is in units of roughly a nanosecond of one core. Each constant gives its source; a "rule of
//! thumb" has no measurement on record that sets it apart from its neighbours.

pub(super) mod comparison;
pub(super) mod hidden;
mod population;

pub(super) mod mixed;

use super::curvature::Curvature;
use super::gradient::exact::{ClampedSums, FreeSums};
use super::gradient::pseudolikelihood::{MAX_SLOTS, l2_per_precision};
use super::optimise::{Decay, LearningRate};
use super::plan::*;
use super::prior::Shape;
use super::problem::{Initialisation, Problem};
use super::{Data, Fit, Method, Penalty, Selection, Settings};
use crate::chains::{self, BATCH};
use crate::exact::{self, Plan};
use crate::machine::{Alphabet, Graph, Uncertainty};
use crate::run::Budget;
use crate::table::{Cells, Design};
use crate::{Error, Machine, Result, Table, seed};
use std::time::Duration;

// Budgets. All are rules of thumb for how long a user will wait.

/// Half a minute, for a fit with hidden units.
const WORK: f64 = 3e10;
const RMSPROP_ALLOWANCE: Allowance = Allowance { work: WORK, least: 20_000, most: 60_000 };
/// For a given rate, and for independent runs.
const TEXTBOOK_ALLOWANCE: Allowance = Allowance { work: WORK / 5.0, least: 1000, most: 10_000 };
const EXACT_ALLOWANCE: Allowance = Allowance { work: WORK / 3.0, least: 1000, most: 20_000 };
/// Boltzmann learning that has not converged is given up after five minutes.
const BOLTZMANN_ALLOWANCE: Allowance = Allowance { work: 3e11, least: 0, most: usize::MAX };
const PSEUDOLIKELIHOOD_STEPS: usize = 5000;
/// Standard errors may take a few minutes, or what is left of a time limit and this much work more.
pub(super) const ERRORS_WORK: f64 = 2e11;
const ERRORS_GRACE: f64 = 4e8;
/// The shares of a time limit for learning, where errors follow from the curvature or from refits,
/// and the share of that for choosing a graph.
const TIME_BEFORE_CURVATURE: f64 = 0.8;
const TIME_BEFORE_REFITS: f64 = 0.4;
const GRAPH_TIME: f64 = 0.6;
/// The share of it for a [`head_start`].
pub(super) const HEAD_START_SHARE: f64 = 0.35;
/// Learning gets this long however short the limit, which takes a small machine most of the way.
const LEAST_TIME: Duration = Duration::from_millis(100);

// What is enumerated: the work of one evaluation. Rules of thumb, which fall as the number of
// evaluations rises.

/// Newton's method takes a few steps. This admits 26 binary units.
const NEWTON_WORK: f64 = 1.5e8;
/// Missing cells, or L-BFGS, take dozens.
const LBFGS_WORK: f64 = 5e7;
/// Categorical units take hundreds.
const CATEGORICAL_WORK: f64 = 5e6;
/// Hidden units take thousands.
const HIDDEN_WORK: f64 = 2e6;
/// An exact positive phase beside chains is evaluated in every step.
const POSITIVE_PHASE_WORK: f64 = 1e5;
/// The exact loss of a fit by chains is evaluated every so often.
const MONITOR_WORK: f64 = 2e7;
/// A Cholesky factor of n terms' covariance takes n³/3 operations: 10¹⁰ for so many.
const MAX_FACTORED_TERMS: usize = 3000;

// Chains and rates with hidden units.

/// Rows in a minibatch, and free chains: a rule of thumb, near the 100 of Tieleman (2008).
const MINIBATCH: usize = 2 * BATCH;
/// Sweeps in a step of chains that are not tempered. Tuned by hand; the data is not on record.
const PCD_SWEEPS: usize = 4;
/// A deep machine's wells deepen as it learns, and its chains need ever more sweeps to cross between
/// them. Set on MNIST with hidden layers of 500 and 1,000 units, where a long fit with a fixed
/// number left one well with nearly all of the probability.
const STEPS_PER_SWEEP: usize = 2000;
/// Tempering is chosen up to this work for a sweep at all temperatures. A rule of thumb.
const TEMPERING_WORK: f64 = 1e6;
/// The updates of each unit in an independent run. A rule of thumb.
const RUN_SWEEPS: usize = 10;
/// RMSprop's rate falls to nothing over this last share of the budget. Tuned like [`PCD_SWEEPS`].
const FALLING_SHARE: f64 = 0.6;
/// The online rate falls after so many steps. A rule of thumb.
const ONLINE_STEADY_STEPS: f64 = 500.0;
/// The least share of the budget for a deep machine's bottom layers. Tuned like [`PCD_SWEEPS`].
const PRETRAINING_SHARE: f64 = 0.4;
/// So many starts are compared, in machines of up to so many terms and so much work for log Z.
/// Rules of thumb.
const STARTS: usize = 10;
const MAX_TERMS_FOR_STARTS: usize = 300;
const STARTS_WORK: f64 = 1e5;

// Wells, and the check.

/// Rules of thumb, whose results on genomes and on generated clusters are in docs/performance.md.
/// Together the components are the 64 that a machine keeps.
const JUMPS: JumpPlan = JumpPlan {
    regions: 48,
    minima: 16,
    least_acceptance: 0.01,
    renewal: 0.3,
    most_work: 3.0,
    upkeep: [0.03, 0.06],
};
/// A refresh holds 1,024 rows of conditionals, which is 120 MB for so many slots.
const MAX_SLOTS_FOR_JUMPS: usize = 30_000;
/// A fit that spends a set budget is checked for a part of it. Its chains need only forget a part of
/// their starts: on MNIST they reach an R-hat of 1.5, while hidden units that never flip give far more.
const SGD_CHECK: CheckPlan =
    CheckPlan { share: 0.18, least: 1e10, most: 1e11, largest_r_hat: 2.0, only_sweeps: false };
/// Sequences have had their correlations checked already. Rules of thumb.
const SEQUENCE_CHECK: CheckPlan = CheckPlan { share: 0.25, least: 4e9, ..SGD_CHECK };
/// Other weights get errors, so their chains must mix, which may take longer than learning did.
const BOLTZMANN_CHECK: CheckPlan =
    CheckPlan { share: 10.0, least: 2e10, most: 4e11, largest_r_hat: 0.0, only_sweeps: false };
/// Past this work for a sweep, a check has no time for tempering. MNIST with 500 hidden units has
/// twice as much, and there a ladder left a quarter of the chains, which had mixed no better.
const LARGE_SWEEP: f64 = 1e5;

// Boltzmann learning, without hidden units. Rules of thumb, whose results on retinal recordings and
// on the protein family PF00014 are in docs/performance.md.

const BOLTZMANN_CHAINS: usize = 1024;
/// The chains at each temperature are fewer by this factor.
const TEMPERING_DIVISOR: usize = 4;
const BOLTZMANN_SWEEPS: usize = 2;
/// Each stage's rate, over the last one's.
const STAGE_DECAY: f32 = 0.8;
/// The first rate, the damping times the number of chains, and the trust region.
const BINARY_STEPS: (f64, f32, f32) = (0.3, 8.0, 0.02);
/// Most pairs of states are rare, and their noise would fill a small trust region.
const CATEGORICAL_STEPS: (f64, f32, f32) = (1.0, 100.0, 1.0);
/// Only the correlations must be right, and common pairs make most of them.
const SEQUENCE_STEPS: (f64, f32, f32) = (1.5, 800.0, 100.0);
const SEQUENCE_CORRELATION: f64 = 0.993;

// Penalties, graphs and errors.

/// A normal prior of standard deviation 1 on each coupling. A rule of thumb.
pub(super) const WEAK_L2: f64 = 1.0;
/// For each state of a unit after the first: by pseudolikelihood, whose contacts gain from a strong
/// penalty, and by likelihood, whose samples need a weak one. Chosen on PF00014.
const PSEUDOLIKELIHOOD_L2_PER_STATE: f64 = 5.0;
const LIKELIHOOD_L2_PER_STATE: f64 = 0.4;
/// The evidence starts from this precision, and a round's curvature may take a second. Rules of
/// thumb.
const FIRST_PRECISION: f64 = 10.0;
const EVIDENCE_ROUND_WORK: f64 = 1e9;
/// A costlier curvature is taken from fewer rows, but from so many for each slot. Its inverse is then
/// a twentieth too large at most.
const CURVATURE_ROWS_PER_SLOT: usize = 20;
/// Trial fits are exact up to this work for an evaluation, which is 22 binary units, and if a time
/// limit holds so many evaluations. Rules of thumb.
const EXACT_TRIAL_WORK: f64 = 1e7;
const EXACT_TRIAL_EVALUATIONS: f64 = 500.0;
/// Chains go on from a fit by pseudolikelihood if a time limit holds fewer sweeps of a batch than this, which
/// is about a thousand steps. Otherwise they do not, since such a machine can be a bad sampler.
const SWEEPS_FROM_SCRATCH: f64 = 50_000.0;
/// Half decades, by rule of thumb. The choices in docs/performance.md go from 0.3 for MNIST with 16
/// hidden units to 100 for `dna`.
const VALIDATED_L2: [f64; 7] = [300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3];
/// With fewer rows none can be spared, and no more than so many are. Rules of thumb.
const LEAST_ROWS_TO_SPLIT: f64 = 100.0;
const MOST_HELD_OUT: f64 = 3000.0;
/// The default of IsingFit (van Borkulo et al. 2014).
pub(super) const EBIC_GAMMA: f64 = 0.25;
/// A convention.
const FOLDS: usize = 5;
/// A standard error from n refits is itself uncertain by 1/√(2n): 5% for so many.
const REFITS: usize = 200;
/// Imputations' weights are refitted until no more than this correlation is left with the last ones,
/// but at most so many times, and on at most so many draws in place of the machine's own rows. Fewer
/// sets of weights than these are not worth their work. Rules of thumb.
const AUGMENTATION_CORRELATION: f64 = 0.15;
const MOST_AUGMENTATION_STEPS: usize = 8;
const MOST_STAND_INS: f64 = 4096.0;
const LEAST_WEIGHT_SETS: usize = 3;

/// The graph to learn, with its first weights.
pub(super) fn problem(table: &Table, settings: &Settings) -> Result<Problem> {
    let problem = Problem::new(table, settings, initialisation(settings))?;
    if settings.by_runs() {
        problem.graph().check_binary("learning by independent runs")?;
    }
    Ok(problem)
}

/// How the rows were collected. A schedule that the user has set makes no use of that, unless it is
/// resampled.
pub(super) fn design(table: &Table, settings: &Settings) -> Option<Design> {
    let is_used = !is_by_hand(settings) || settings.is_resampled() || settings.sparse.is_some();
    (is_used || table.is_sampled()).then(|| Design::of(table, settings.block)).flatten()
}

fn initialisation(settings: &Settings) -> Initialisation {
    match (settings.rate, &settings.from) {
        (None, _) => Initialisation::BaseRates,
        (Some(_), None) => Initialisation::Random,
        (Some(_), Some(_)) => Initialisation::Given,
    }
}

/// The share of the budget that a checkpoint has used. Visible units that were stopped only for want
/// of their errors get a new one, of which they take no more than their check does.
pub(super) fn spent_before(settings: &Settings) -> f64 {
    let spent = settings.resumed().map_or(0.0, |(checkpoint, _)| checkpoint.spent);
    let has_hidden = settings.from.as_ref().is_some_and(|from| !from.graph().hidden().is_empty());
    if spent < 1.0 || has_hidden { spent } else { 0.0 }
}

/// The search for a sparse graph, unless there is none or a checkpoint holds its result.
pub(super) fn graph_search(settings: &Settings) -> Option<GraphPlan> {
    let judge = match settings.sparse.filter(|_| !settings.resume)? {
        Selection::Ebic => Judge::Ebic { gamma: settings.gamma.unwrap_or(EBIC_GAMMA) },
        Selection::Cv => Judge::CrossValidation { folds: FOLDS },
    };
    let initialisation = initialisation(settings);
    let time = settings.time.map(|time| time.mul_f64(GRAPH_TIME));
    Some(GraphPlan { judge, initialisation, l2: WEAK_L2, steps: PSEUDOLIKELIHOOD_STEPS, time })
}

pub(super) fn plan<'a>(
    problem: &Problem,
    data: &Data<'a>,
    settings: &Settings,
) -> Result<FitPlan<'a>> {
    let given = given_l2(data.table, settings);
    if !problem.has_hidden() {
        let driver = driver(problem, [data; 2], settings)?;
        let (l2, penalty) = match (given, &problem.prior) {
            (Some(l2), _) => (l2, Penalty::Given),
            (None, Some(prior)) if prior.shape == Shape::Unfitted => (prior.l2, Penalty::Rule),
            (None, Some(prior)) => (prior.l2, Penalty::Evidence),
            (None, None) if is_by_hand(settings) => (WEAK_L2, Penalty::Rule),
            (None, None) => (l2_by_rule(problem, settings), Penalty::Rule),
        };
        return Ok(FitPlan { driver, pretraining: None, trials: Trials::None { l2 }, penalty });
    }
    let validation = validation(data, given, problem.block(), settings)?;
    let rows = [data, validation.as_ref().map_or(data, |validation| &validation.training)];
    let pretraining = pretraining(rows, settings)?;
    let driver = match pretraining {
        Some(_) => DriverPlan::Stochastic(sgd(problem, rows, settings.method, settings)),
        None => driver(problem, rows, settings)?,
    };
    let l2 = given.unwrap_or(WEAK_L2);
    let (trials, chosen) = match validation {
        Some(validation) => (Trials::Validation(Box::new(validation)), Penalty::HeldOut),
        None if pretraining.is_none() && compares_starts(problem, settings) => {
            (Trials::Starts { l2, count: STARTS }, Penalty::Rule)
        }
        None => (Trials::None { l2 }, Penalty::Rule),
    };
    let penalty = if given.is_some() { Penalty::Given } else { chosen };
    Ok(FitPlan { driver, pretraining, trials, penalty })
}

/// Whether the user has set the schedule, and so expects exactly those steps.
fn is_by_hand(settings: &Settings) -> bool {
    settings.rate.is_some() || settings.epochs.is_some()
}

fn is_textbook(settings: &Settings) -> bool {
    settings.rate.is_some() || settings.by_runs()
}

/// `rows` are all the data, and the training rows of trials.
fn driver(problem: &Problem, rows: [&Data; 2], settings: &Settings) -> Result<DriverPlan> {
    let wants_chains = settings.batch.or(settings.chains).or(settings.sweeps).is_some();
    let exact = match settings.method {
        Some(Method::Pseudolikelihood) => return Ok(DriverPlan::LineSearch(PSEUDOLIKELIHOOD)),
        Some(Method::Exact) if rows[0].table.cells() == Cells::Grey => {
            let cause = "the exact method needs two states, not grey levels; give ";
            return Err(Error::invalid(crate::message![cause, crate::Setting::Threshold]));
        }
        Some(Method::Exact) => {
            let plan = enumeration(problem, rows[0], [exact::FEASIBLE; 2]);
            Some(plan.ok_or_else(|| exact::too_large(problem.graph()))?)
        }
        None if !wants_chains => enumeration(problem, rows[0], cheap_work(problem, rows[0])),
        _ => None,
    };
    let is_open_ended = !problem.has_hidden() && !is_by_hand(settings) && !settings.by_runs();
    Ok(DriverPlan::Stochastic(match exact {
        Some(plan) if settings.rate.is_none() => return Ok(DriverPlan::LineSearch(plan)),
        Some(_) => sgd(problem, rows, Some(Method::Exact), settings),
        None if is_open_ended => boltzmann(problem, rows[0], settings),
        None => sgd(problem, rows, settings.method, settings),
    }))
}

const PSEUDOLIKELIHOOD: LineSearchPlan =
    LineSearchPlan::Pseudolikelihood { steps: PSEUDOLIKELIHOOD_STEPS };

/// The work of an evaluation up to which enumeration is chosen unasked, with and without Newton's
/// method.
fn cheap_work(problem: &Problem, data: &Data) -> [f64; 2] {
    let work = match () {
        _ if !problem.graph().is_discrete() => hidden::INTEGRAL_WORK,
        _ if problem.has_hidden() => HIDDEN_WORK,
        _ if problem.population.is_some() => population::CHEAP,
        _ if !problem.graph().is_binary() => CATEGORICAL_WORK,
        _ if !data.is_complete() => LBFGS_WORK,
        _ => NEWTON_WORK,
    };
    [work, work.min(LBFGS_WORK)]
}

/// A line search on the exact likelihood, if an evaluation is within the limits.
fn enumeration(
    problem: &Problem,
    data: &Data,
    [with_newton, without]: [f64; 2],
) -> Option<LineSearchPlan> {
    let graph = problem.graph();
    if problem.population.is_some() {
        return population::enumeration(graph, data, without);
    }
    let newton = !problem.has_hidden() && has_cheap_hessian(graph, with_newton.min(exact::CHEAP));
    let is_counted = !problem.has_hidden() && data.is_complete();
    let is_cheap = (newton || has_cheap_log_z(graph, without))
        && (is_counted || has_cheap_clamped_sums(graph, data, with_newton));
    is_cheap.then_some(LineSearchPlan::Exact { newton, allowance: EXACT_ALLOWANCE })
}

fn has_cheap_log_z(graph: &Graph, work: f64) -> bool {
    FreeSums::new(graph, work).is_some()
}

fn has_cheap_hessian(graph: &Graph, work: f64) -> bool {
    graph.is_binary()
        && graph.term_count() <= MAX_FACTORED_TERMS
        && Plan::enumerating_all(graph, &exact::all_free(graph), work).is_some()
}

fn has_cheap_clamped_sums(graph: &Graph, data: &Data, work: f64) -> bool {
    data.table.cells() == Cells::States && ClampedSums::new(graph, data, work).is_some()
}

/// Stochastic steps for a set budget: with hidden units, or with the user's own rate or epochs.
fn sgd(
    problem: &Problem,
    [data, training]: [&Data; 2],
    method: Option<Method>,
    settings: &Settings,
) -> StochasticPlan {
    let graph = problem.graph();
    let is_automatic = !is_by_hand(settings) && settings.chains.or(settings.sweeps).is_none();
    // The temperatures that tempering needs grow as the root of the number of units.
    let tempering_work = (graph.visible().len() as f64).sqrt() * chains::sweep_work(graph);
    let tempers = is_automatic && tempering_work <= TEMPERING_WORK;
    let method = method.unwrap_or(if tempers { Method::Tempering } else { Method::Pcd });
    let is_automatic_pcd = is_automatic && method == Method::Pcd;
    let has_free_units = problem.has_hidden() || !data.is_complete();
    let in_minibatches = has_free_units && method != Method::Exact && !settings.by_runs();
    let batch = settings.batch.or(in_minibatches.then_some(MINIBATCH));
    let chains =
        settings.chains.unwrap_or(if method == Method::Tempering { BATCH } else { MINIBATCH });
    let sweeps = match settings.by_runs() {
        true => (settings.updates)
            .unwrap_or(settings.sweeps.unwrap_or(RUN_SWEEPS).saturating_mul(graph.units().len())),
        false => settings.sweeps.unwrap_or(if is_automatic_pcd { PCD_SWEEPS } else { 1 }),
    };
    let rate = match settings.rate {
        Some(rate) => LearningRate {
            initial: rate / problem.temperature.powi(2),
            decay: Decay::InverseTime { steps: settings.rate_decay.unwrap_or(f64::INFINITY) },
        },
        None => rmsprop_rate(graph, settings, Decay::Linear { share: FALLING_SHARE }),
    };
    let is_monitored =
        has_cheap_log_z(graph, MONITOR_WORK) && has_cheap_clamped_sums(graph, data, MONITOR_WORK);
    // The textbook's curves are for reading, so they get half of the work and not a fiftieth.
    let (allowance, monitor_interval) =
        if is_textbook(settings) { (TEXTBOOK_ALLOWANCE, 1.0) } else { (RMSPROP_ALLOWANCE, 50.0) };
    let is_restricted = graph.has_one_hidden_layer();
    StochasticPlan {
        gradient: GradientPlan {
            steps_per_sweep: (is_automatic_pcd && graph.is_deep()).then_some(STEPS_PER_SWEEP),
            jumps: jumps(graph).filter(|_| !is_by_hand(settings)),
            ..gradient(problem, data, method, batch, [chains, sweeps])
        },
        positive_in_trials: positive_phase(graph, training, method, batch, chains),
        rate,
        allowance,
        stopping: Stopping::Budget(SgdPlan {
            rmsprop: settings.rate.is_none(),
            monitor_interval: is_monitored.then_some(monitor_interval),
            keeps_best: !is_by_hand(settings),
            recycles: is_restricted && problem.learns_biases && !is_by_hand(settings),
        }),
        check: (!is_by_hand(settings)).then(|| brief_check(graph, SGD_CHECK)),
    }
}

/// RMSprop moves each weight by about the rate, and so a unit's field by about the rate times the
/// root of its number of neighbours. The factors are tuned like [`PCD_SWEEPS`].
fn rmsprop_rate(graph: &Graph, settings: &Settings, decay: Decay) -> LearningRate {
    let size = graph.units().len() as f64 * if graph.is_deep() { 3.0 } else { 1.0 };
    LearningRate { initial: (0.065 / size.sqrt()).min(0.01) * settings.pace.unwrap_or(1.0), decay }
}

fn boltzmann(problem: &Problem, data: &Data, settings: &Settings) -> StochasticPlan {
    let (graph, method) = (problem.graph(), settings.method.unwrap_or(Method::Pcd));
    let divisor = if method == Method::Tempering { TEMPERING_DIVISOR } else { 1 };
    let chains = settings.chains.unwrap_or(BOLTZMANN_CHAINS / divisor);
    let sweeps = settings.sweeps.unwrap_or(BOLTZMANN_SWEEPS);
    // Sampling noise in n rows costs weights/2n nats per row. A twentieth of that is a rule of thumb,
    // as are its bounds.
    let (weights, slots) = (problem.free_weights(), graph.slot_count() as f64);
    let tolerance = (0.05 * weights / (2.0 * data.sample_size())).clamp(1e-5 * slots, 3e-4 * slots);
    let tempered_chains = settings.method.is_none().then_some(chains / TEMPERING_DIVISOR);
    let means = Criterion::Means { tolerance, tempered_chains };
    let ((initial, damping, trust_region), criterion) = match Alphabet::of(graph.units()) {
        // The weights are far too many to converge one by one.
        Some(_) => (SEQUENCE_STEPS, Criterion::Correlations { goal: SEQUENCE_CORRELATION }),
        None if graph.is_binary() => (BINARY_STEPS, means),
        None => (CATEGORICAL_STEPS, means),
    };
    let check = if matches!(criterion, Criterion::Means { .. }) {
        BOLTZMANN_CHECK
    } else {
        brief_check(graph, SEQUENCE_CHECK)
    };
    let gradient = GradientPlan {
        jumps: jumps(graph),
        ..gradient(problem, data, method, settings.batch, [chains, sweeps])
    };
    StochasticPlan {
        gradient,
        positive_in_trials: gradient.positive,
        rate: LearningRate { initial, decay: Decay::Geometric { ratio: STAGE_DECAY } },
        allowance: BOLTZMANN_ALLOWANCE,
        stopping: Stopping::Convergence(BoltzmannPlan { damping, trust_region, criterion }),
        check: Some(check),
    }
}

fn jumps(graph: &Graph) -> Option<JumpPlan> {
    (graph.is_discrete() && graph.slot_count() <= MAX_SLOTS_FOR_JUMPS).then_some(JUMPS)
}

fn brief_check(graph: &Graph, plan: CheckPlan) -> CheckPlan {
    CheckPlan { only_sweeps: chains::sweep_work(graph) > LARGE_SWEEP, ..plan }
}

/// One step of [`Online`](super::Online), on a whole batch.
pub(super) fn online_gradient(problem: &Problem, batch: &Data) -> GradientPlan {
    gradient(problem, batch, Method::Pcd, Some(batch.table.rows().len()), [MINIBATCH, PCD_SWEEPS])
}

pub(super) fn online_rate(graph: &Graph, settings: &Settings) -> LearningRate {
    rmsprop_rate(graph, settings, Decay::InverseRoot { steady: ONLINE_STEADY_STEPS })
}

fn gradient(
    problem: &Problem,
    data: &Data,
    method: Method,
    batch: Option<usize>,
    [chains, sweeps]: [usize; 2],
) -> GradientPlan {
    let positive = match positive_phase(problem.graph(), data, method, batch, chains) {
        // Its sums know of the terms alone.
        PositivePhase::Exact if problem.population.is_some() => PositivePhase::Minibatches(chains),
        positive => positive,
    };
    // Without hidden units, heating toward the base rates would hide the wells far from them.
    let heats_to_base_rates = problem.has_hidden();
    GradientPlan {
        method,
        positive,
        chains,
        sweeps,
        steps_per_sweep: None,
        heats_to_base_rates,
        jumps: None,
    }
}

fn positive_phase(
    graph: &Graph,
    data: &Data,
    method: Method,
    batch: Option<usize>,
    chains: usize,
) -> PositivePhase {
    // Contrastive divergence starts its free chains from a minibatch, so it always needs one.
    let full_batch = method != Method::Cd && batch.is_none_or(|batch| batch >= data.members.len());
    let limit = if method == Method::Exact { exact::FEASIBLE } else { POSITIVE_PHASE_WORK };
    if full_batch && graph.hidden().is_empty() && data.is_complete() && method != Method::Exact {
        PositivePhase::Counted
    } else if matches!(method, Method::Restarts | Method::Anneal) {
        PositivePhase::IndependentRuns(batch.unwrap_or(chains))
    } else if full_batch && has_cheap_clamped_sums(graph, data, limit) {
        PositivePhase::Exact
    } else {
        PositivePhase::Minibatches(batch.unwrap_or(chains))
    }
}

/// A layered machine of discrete units with several hidden layers is pretrained, if the schedule is open.
fn pretraining(rows: [&Data; 2], settings: &Settings) -> Result<Option<PretrainingPlan>> {
    let is_deep = settings.hidden.len() > 1 && !settings.connect_all && settings.order.is_none();
    let is_open = !is_by_hand(settings) && !settings.by_runs() && !settings.no_biases;
    let is_past = settings.resumed().is_some_and(|(checkpoint, _)| checkpoint.in_last_stage);
    if !is_deep
        || !is_open
        || is_past
        || settings.method == Some(Method::Exact)
        || !settings.graph(rows[0].table)?.is_discrete()
    {
        return Ok(None);
    }
    let hidden = settings.hidden[..1].to_vec();
    let graph = Graph::layered(rows[0].table.columns().to_vec(), &hidden)?.into();
    let from = settings.from.as_ref().map(|saved| Problem::bottom_of(saved, graph)).transpose()?;
    let bottom = problem(rows[0].table, &Settings { hidden, from, ..settings.clone() })?;
    let driver = sgd(&bottom, rows, settings.method, settings);
    Ok(Some(PretrainingPlan { bottom, driver, share: PRETRAINING_SHARE }))
}

/// A few hidden units often end in a poor local optimum, and the exact loss tells starts apart.
fn compares_starts(problem: &Problem, settings: &Settings) -> bool {
    let graph = problem.graph();
    let is_small =
        graph.term_count() <= MAX_TERMS_FOR_STARTS && has_cheap_log_z(graph, STARTS_WORK);
    is_small && problem.untrained && !is_by_hand(settings)
}

/// The L2 penalty, where it is not for the fit to choose.
pub(super) fn given_l2(table: &Table, settings: &Settings) -> Option<f64> {
    // The textbook's objective is the divergence alone, and an exact distribution has no noise.
    let needs_none = is_textbook(settings) || table.is_distribution() || settings.l1 > Some(0.0);
    settings.l2.or(needs_none.then_some(0.0))
}

/// The evidence chooses the penalty of visible units, but not for sequences, nor where even one
/// unit's curvature would take ten rounds' work. Trial fits are exact if the fit is and they are
/// cheap, and else by pseudolikelihood.
pub(super) fn evidence(
    problem: &Problem,
    data: &Data,
    settings: &Settings,
) -> Result<Option<EvidencePlan>> {
    let graph = problem.graph();
    let is_open = given_l2(data.table, settings).is_none() && !is_by_hand(settings);
    if !is_open || problem.has_hidden() || Alphabet::of(graph.units()).is_some() {
        return Ok(None);
    }
    let in_time = settings.time.map_or(f64::INFINITY, work_in);
    let trial_work = EXACT_TRIAL_WORK.min(in_time / EXACT_TRIAL_EVALUATIONS);
    let last = driver(problem, [data; 2], settings)?;
    let exact = match last {
        DriverPlan::LineSearch(exact @ LineSearchPlan::Exact { newton, .. }) => {
            let is_cheap = if newton { has_cheap_hessian } else { has_cheap_log_z };
            is_cheap(graph, trial_work).then_some(exact)
        }
        _ => None,
    };
    let Some(driver) = exact.or((graph.slot_count() <= MAX_SLOTS).then_some(PSEUDOLIKELIHOOD))
    else {
        return Ok(None);
    };
    // A quick exact fit starts afresh, so that its learning curve shows the whole way.
    let keeps_weights = match last {
        DriverPlan::LineSearch(_) => exact.is_none() || settings.time.is_some(),
        DriverPlan::Stochastic(_) => is_hurried(graph, settings),
    };
    let curvature = curvature(&problem.start, data.table, driver.method());
    let work = Curvature::new(problem, data, curvature).work();
    let affordable = (work.rows as f64 * EVIDENCE_ROUND_WORK / work.all_units) as usize;
    let rows = affordable.max(CURVATURE_ROWS_PER_SLOT * graph.slot_count());
    Ok((work.costliest_unit <= 10.0 * EVIDENCE_ROUND_WORK).then(|| EvidencePlan {
        driver,
        curvature,
        curvature_rows: if rows < work.rows { rows } else { usize::MAX },
        first_precision: FIRST_PRECISION,
        round_work: EVIDENCE_ROUND_WORK,
        most_work: ERRORS_WORK,
        keeps_weights: keeps_weights && problem.untrained,
        method: settings.method.unwrap_or(Method::Exact),
    }))
}

fn is_hurried(graph: &Graph, settings: &Settings) -> bool {
    settings
        .time
        .is_some_and(|time| work_in(time) < SWEEPS_FROM_SCRATCH * chains::sweep_work(graph))
}

/// The fit that gives hurried Boltzmann learning its start, where the evidence has made no trial.
/// Sequences need the data's correlations, which it does not give.
pub(super) fn head_start(
    problem: &Problem,
    plan: &FitPlan,
    settings: &Settings,
) -> Option<(LineSearchPlan, f64)> {
    let (DriverPlan::Stochastic(driver), &Trials::None { l2 }) = (&plan.driver, &plan.trials)
    else {
        return None;
    };
    let (graph, is_blank) = (problem.graph(), problem.untrained && problem.prior.is_none());
    let has_means = matches!(
        driver.stopping,
        Stopping::Convergence(BoltzmannPlan { criterion: Criterion::Means { .. }, .. })
    );
    (has_means && is_blank && is_hurried(graph, settings) && graph.slot_count() <= MAX_SLOTS)
        .then(|| (PSEUDOLIKELIHOOD, l2.max(WEAK_L2) * l2_per_precision(Method::Pseudolikelihood)))
}

fn work_in(time: Duration) -> f64 {
    Budget::WORK_PER_SECOND * time.as_secs_f64()
}

fn l2_by_rule(problem: &Problem, settings: &Settings) -> f64 {
    let graph = problem.graph();
    let states = (graph.slot_count() as f64 / graph.units().len() as f64).max(2.0);
    let per_state = match settings.method {
        Some(Method::Pseudolikelihood) => PSEUDOLIKELIHOOD_L2_PER_STATE,
        _ => LIKELIHOOD_L2_PER_STATE,
    };
    super::select::two_digits((per_state * (states - 1.0)).max(WEAK_L2))
        / problem.temperature.powi(2)
}

/// Held-out rows and the penalties to try on them, if the schedule is open and there are rows.
fn validation<'a>(
    data: &Data<'a>,
    given: Option<f64>,
    block: Option<usize>,
    settings: &Settings,
) -> Result<Option<ValidationPlan<'a>>> {
    let (total, random) = (data.total(), &mut seed::stream(settings.seed, 2));
    let (training, held_out) = match &settings.valid {
        _ if is_by_hand(settings) => return Ok(None),
        Some(valid) => (data.clone(), Data::whole(valid)),
        None if given.is_some() || total < LEAST_ROWS_TO_SPLIT => return Ok(None),
        // A tenth, or up to a fifth to have fifty rows: a rule of thumb.
        None => {
            data.split((50.0 / total).clamp(0.1, 0.2).min(MOST_HELD_OUT / total), block, random)
        }
    };
    if held_out.members.is_empty() {
        return Ok(None);
    }
    let resumed = settings.resumed();
    let is_untried = |&l2: &f64| {
        resumed.is_none_or(|(at, last)| !at.in_last_stage && (given.is_some() || l2 <= last))
    };
    let untried =
        hidden::validated_l2(settings.graph(data.table)?.term_count(), data).filter(is_untried);
    Ok(Some(ValidationPlan {
        training,
        held_out: held_out.drawn(random)?,
        is_split: settings.valid.is_none(),
        penalties: untried.map(|l2| given.unwrap_or(l2)).collect(),
        stops_early: given.is_some(),
        fallback: resumed.map_or(WEAK_L2, |(_, l2)| l2),
    }))
}

/// The work of a whole fit, of which scoring held-out rows gets a share. A large machine takes more
/// than the usual work to fit, and so to score; the factor is a rule of thumb.
pub(super) fn scoring_work(graph: &Graph) -> f64 {
    WORK.max(3e5 * chains::sweep_work(graph))
}

/// The part of a time limit that leaves the rest for errors, if the fit will have any.
pub(super) fn learning_time(table: &Table, settings: &Settings) -> Option<Duration> {
    let share = match () {
        _ if settings.is_resampled() => TIME_BEFORE_REFITS,
        _ if has_curvature_errors(table, settings) => TIME_BEFORE_CURVATURE,
        _ => 1.0,
    };
    settings.time.map(|time| time.mul_f64(share).max(LEAST_TIME))
}

/// The curvature gives errors only at an optimum, and only for weights that mean something singly.
fn has_curvature_errors(table: &Table, settings: &Settings) -> bool {
    let is_optimum =
        !is_by_hand(settings) && !settings.by_runs() && settings.method != Some(Method::Hebb);
    let units = settings.from.as_ref().map_or(table.columns(), |machine| machine.units());
    let has_hidden = !settings.hidden.is_empty() || units.iter().any(|unit| unit.hidden);
    let has_its_own = mixed::suits(table, settings).unwrap_or(false);
    is_optimum
        && !has_its_own
        && !has_hidden
        && Alphabet::of(units).is_none()
        && !table.is_distribution()
}

pub(super) fn errors(
    fit: &Fit,
    table: &Table,
    settings: &Settings,
    time_left: Option<Duration>,
) -> ErrorPlan {
    let work = time_left.map_or(ERRORS_WORK, |time| work_in(time) + ERRORS_GRACE);
    let kind = curvature(&fit.machine, table, fit.method);
    ErrorPlan {
        curvature: has_curvature_errors(table, settings).then_some((kind, work)),
        refits: settings.is_resampled().then(|| settings.bootstrap.unwrap_or(REFITS)),
    }
}

/// How imputations get weights of their own, unless there is no gap or the weights are known.
pub(super) fn augmentation(
    machine: &Machine,
    table: &Table,
    time_left: Option<Duration>,
) -> Option<AugmentationPlan> {
    let (graph, training) = (machine.graph(), &machine.origin.training);
    // An exact distribution has one row in all.
    let rows = training.rows.filter(|&rows| rows >= 2.0 && rows.is_finite())?;
    let is_learnable = graph.clauses().is_empty() && machine.factors().is_empty();
    if !table.has_gaps() || training.method == Some(Method::Hebb) || !is_learnable {
        return None;
    }
    let worth = training.independent_rows.unwrap_or(rows).clamp(2.0, 1e12);
    let stand_ins =
        (!table.is_training_of(machine)).then_some((worth.min(MOST_STAND_INS) as usize, worth));
    // Each step leaves about the missing share of the way to go.
    let missing = if graph.hidden().is_empty() { missing_share(table) } else { 1.0 };
    let steps = (AUGMENTATION_CORRELATION.ln() / missing.min(0.99).ln()).ceil() as usize;
    // A prior that lets each unit's field move by about 1, unless the fit's own was weaker.
    let neighbours = 2.0 * machine.couplings().len() as f64 / graph.slot_count() as f64;
    let own = training.l2.unwrap_or(0.0) * machine.origin.temperature.value().powi(2);
    let work = time_left.map_or(2.0 * WORK, |time| 0.5 * work_in(time));
    Some(AugmentationPlan {
        stand_ins,
        steps: if stand_ins.is_some() { 1 } else { steps.clamp(1, MOST_AUGMENTATION_STEPS) },
        precision: own.min(neighbours).max(WEAK_L2),
        work: if graph.slot_count() <= MAX_SLOTS { work } else { 0.0 },
        least_sets: LEAST_WEIGHT_SETS,
    })
}

/// About the most of a pair's information that gaps hide.
fn missing_share(table: &Table) -> f64 {
    let known = table.counts().into_iter().map(|counts| counts.iter().sum::<f64>());
    1.0 - known.fold(1.0, |least: f64, known| least.min(known / table.total_weight())).powi(2)
}

fn curvature(machine: &Machine, table: &Table, method: Method) -> Uncertainty {
    let work =
        if machine.has_population() { population::curvature_work(table) } else { NEWTON_WORK };
    match method != Method::Pseudolikelihood && has_cheap_hessian(machine.graph(), work) {
        true => Uncertainty::Curvature,
        false => Uncertainty::ConditionalCurvature,
    }
}
