//! Log Z by annealed importance sampling (Neal 2001), checked by runs in reverse (Burda, Grosse and
//! Salakhutdinov 2015).

mod path;
mod runs;

pub(crate) use runs::AisRuns;

use super::Tempering;
use crate::chains::{self, BATCH, Device, ReferenceDistribution, Setup};
use crate::run::Budget;
use crate::statistics::{largest, log_mean_exp, mean, quantile, relative_weights, variance};
use crate::{Error, Machine, Observer, Result, States, exact, seed};
use runs::{GROUP, LogWeights};

const MOST_CHAINS: usize = 256 * BATCH;
/// The standard error that is accepted grows with the work spent, by 1 for this much, from the
/// fine error to the coarse one.
const WORK_PER_ERROR: f64 = 3e10;
const FINE_ERROR: f64 = 0.003;
const COARSE_ERROR: f64 = 0.1;
/// The work, at an effort of 1, after which any error is accepted.
pub(crate) const FULL_EFFORT: f64 = 4e11;

/// A machine whose sweep takes less work than this is also annealed from the uniform distribution,
/// for so much work.
const SMALL_SWEEP: f64 = 1e5;
const UNIFORM_WORK: f64 = 1e9;

/// An estimate of log Z.
#[derive(Clone, Copy, Debug)]
pub struct Ais {
    /// The forward estimate, raised by what the reverse runs show that it missed.
    pub log_z: f64,
    /// One standard error.
    pub error: f64,
    /// The plain forward estimate, which tends to be low.
    pub forward: f64,
    /// The plain reverse estimate, which tends to be high.
    pub reverse: f64,
    /// The number of temperatures in a run.
    pub steps: usize,
    /// The number of forward runs.
    pub chains: usize,
}

/// The steps and the runs are chosen as the estimate goes on, unless they are given.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub steps: Option<usize>,
    pub chains: Option<usize>,
    /// Multiplies [`FULL_EFFORT`].
    pub effort: f64,
    pub seed: u64,
    pub device: Device,
}

/// Estimates log Z with ever larger runs, until the error is small for the work spent. Reverse runs
/// start from `rows` of all the units, whose unknown cells are drawn first.
pub(crate) fn estimate(
    machine: &Machine,
    rows: Option<&States>,
    settings: Settings,
    observer: &dyn Observer,
) -> Result<Ais> {
    let graph = machine.graph();
    let rates = ReferenceDistribution::of(machine)
        .map_or_else(|| measured_rates(machine, rows, settings), Ok)?;
    let from = |reference, settings: Settings| {
        refine(
            machine,
            &AisRuns::new(machine, reference, rows, settings.device),
            settings,
            observer,
        )
    };
    if settings.steps.is_some() || chains::sweep_work(graph) > SMALL_SWEEP {
        return from(rates, settings);
    }
    // A well that is far from the base rates fills too late to be found from them.
    let brief = Settings { effort: settings.effort.min(UNIFORM_WORK / FULL_EFFORT), ..settings };
    let uniform = ReferenceDistribution::new(graph, &graph.even_chances());
    let first = from(uniform, Settings { seed: !settings.seed, ..brief })?;
    let second = match from(rates, if first.error < 0.02 { brief } else { settings }) {
        Err(Error::Interrupted) => return Ok(first),
        second => second?,
    };
    // A run that misses a well is too low, so of two that disagree the larger stands.
    let differ = (first.log_z - second.log_z).abs() > 4.0 * first.error.hypot(second.error);
    let better = if differ { first.log_z > second.log_z } else { 2.0 * first.error < second.error };
    Ok(if better { first } else { second })
}

fn refine(
    machine: &Machine,
    runs: &AisRuns,
    settings: Settings,
    observer: &dyn Observer,
) -> Result<Ais> {
    let accepted_error = |work: f64| (work / WORK_PER_ERROR).clamp(FINE_ERROR, COARSE_ERROR);
    let step_work = 1.4 * chains::sweep_work(machine.graph()) + 500.0;
    let mut random = seed::stream(settings.seed, 1);
    let mut budget = Budget::new(FULL_EFFORT * settings.effort, None);
    let mut path = path::first(settings.steps.unwrap_or(96), largest(&machine.typical_fields()));
    // Runs that cost little are made many, since few would misjudge their own spread.
    let mut count =
        settings.chains.unwrap_or(if step_work < SMALL_SWEEP { 2 * GROUP } else { GROUP });
    let mut previous = None;
    loop {
        let LogWeights { forward, reverse, variances } =
            match runs.along(&path, count, &mut random, observer) {
                Err(Error::Interrupted) => return previous.ok_or(Error::Interrupted),
                weights => weights?,
            };
        let ais = combine(&forward, &reverse, path.steps() - 1);
        let work = 1.5 * step_work * (ais.steps * ais.chains.div_ceil(BATCH)) as f64;
        budget.spend(work);
        let enough = previous.is_some() && ais.error <= accepted_error(budget.spent());
        if settings.steps.is_some() || enough || !budget.affords(2.0 * work) {
            return Ok(ais);
        }
        previous = Some(ais);
        let growth = (1.5 * (ais.error / accepted_error(6.0 * work)).powi(2)).clamp(2.0, 6.0);
        let growth = growth.min((budget.allowance() - budget.spent()) / work);
        // Longer runs come first, until the weights are even enough for their mean to be trusted.
        let longer =
            (ais.error.powi(2) * count as f64 / 0.25).clamp(growth.sqrt().min(1.5), growth);
        let wanted = (count as f64 * growth / longer) as usize;
        let more = settings.chains.unwrap_or((wanted / GROUP * GROUP).clamp(count, MOST_CHAINS));
        let steps = (ais.steps as f64 * growth * count as f64 / more as f64) as usize;
        (path, count) = (path::respaced(&path, &variances, steps), more);
    }
}

/// Base rates for a machine that remembers none: those of chains that hold the rows, or else that
/// ran a while from overdispersed starts.
fn measured_rates(
    machine: &Machine,
    rows: Option<&States>,
    Settings { seed, device, .. }: Settings,
) -> Result<ReferenceDistribution> {
    const DRAWS: usize = 20;
    let setup = Setup { seed, device, ..Setup::default() };
    let mut ladder = Tempering::dispersed(machine, &exact::all_free(machine.graph()), &setup)?;
    match rows {
        Some(rows) => ladder.chains.clamp(rows),
        None => ladder.advance(10 * DRAWS)?,
    }
    // One more chain, at even odds, keeps every rate away from 0 and 1.
    let mut rates = machine.graph().even_chances();
    for _ in 0..DRAWS {
        ladder.advance(1)?;
        for chances in ladder.chains.conditionals()?.chunks(rates.len().max(1)) {
            for (sum, &chance) in rates.iter_mut().zip(chances) {
                *sum += f64::from(chance) / DRAWS as f64;
            }
        }
    }
    rates.iter_mut().for_each(|sum| *sum /= ladder.width() as f64 + 1.0);
    Ok(ReferenceDistribution::new(machine.graph(), &rates))
}

/// Forward weights estimate Z, and reverse ones 1/Z.
///
/// A reverse run is a forward run drawn in proportion to its weight. So the share of reverse runs
/// that outweigh every forward run is the share of Z that the forward runs missed; and a kind of
/// run that they never made could add as much as its weight over their number.
fn combine(forward_logs: &[f64], reverse_logs: &[f64], steps: usize) -> Ais {
    let (forward, reverse) = (log_mean_exp(forward_logs), -log_mean_exp(reverse_logs));
    let chains = forward_logs.len();
    let weights = relative_weights(forward_logs);
    let scatter = variance(&weights) / mean(&weights).powi(2) / (chains as f64 - 1.0).max(1.0);

    let heaviest = largest(forward_logs);
    let covered = reverse_logs.iter().filter(|&&log| -log <= heaviest).count();
    let missed = (reverse_logs.len() as f64 / covered as f64).ln().min(reverse - forward).max(0.0);
    let unseen = -quantile(reverse_logs, 0.05) - forward - (chains as f64).ln();
    let doubt = 0.5 * (unseen.max(0.0) + (-unseen.abs()).exp().ln_1p());
    let error = (scatter + missed * missed + doubt * doubt).sqrt();
    Ais { log_z: forward + missed, error, forward, reverse, steps, chains }
}
