//! Log Z by annealed importance sampling (Neal 2001), checked by runs in reverse (Burda, Grosse and
//! Salakhutdinov 2015).

use super::path::Path;
use super::runs::{GROUP, Runs, Weights};
use crate::chains::{self, BATCH, Device, ReferenceDistribution};
use crate::statistics::{largest, log_mean_exp, mean, quantile, relative_weights, variance};
use crate::{Error, Machine, Observer, Result, States, exact, sample, seed};

const MOST_CHAINS: usize = 256 * BATCH;
/// The error that is always good enough, and the one that is good enough after much work.
const FINE: f64 = 0.003;
const COARSE: f64 = 0.1;
/// The work that is worth an error of 1: the error accepted grows in proportion.
const SLOW: f64 = 3e10;
/// The work after which any error is accepted.
pub(crate) const FULL_EFFORT: f64 = 4e11;

/// A machine whose sweep takes less work than this also gets runs from even odds, of so much work.
const SMALL_SWEEP: f64 = 1e5;
const SECOND_OPINION: f64 = 1e9;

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

/// What one estimate is to cost: chosen as the runs go on, or exactly this.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Effort {
    pub steps: Option<usize>,
    pub chains: Option<usize>,
    /// Multiplies [`FULL_EFFORT`].
    pub patience: f64,
    pub device: Device,
}

/// Estimates log Z with ever larger runs, until the error is small for the work spent. Reverse runs
/// start from `rows` of all the units, whose unknown cells are drawn first.
pub(crate) fn estimate(
    machine: &Machine,
    rows: Option<&States>,
    effort: Effort,
    seed: u64,
    observer: &dyn Observer,
) -> Result<Ais> {
    let base = ReferenceDistribution::of(machine)
        .unwrap_or_else(|| found_base(machine, rows, seed, effort.device));
    if effort.steps.is_some() || chains::sweep_work(machine.graph()) > SMALL_SWEEP {
        return from_base(base, machine, rows, effort, seed, observer);
    }
    // A well that is far from the base rates fills too late to be found from them.
    let brief = Effort { patience: effort.patience.min(SECOND_OPINION / FULL_EFFORT), ..effort };
    let even = from_base(
        ReferenceDistribution::new(machine.graph(), &machine.graph().even_chances()),
        machine,
        rows,
        brief,
        !seed,
        observer,
    )?;
    let based = match from_base(
        base,
        machine,
        rows,
        if even.error < 0.02 { brief } else { effort },
        seed,
        observer,
    ) {
        Err(Error::Interrupted) => return Ok(even),
        based => based?,
    };
    let differ = (even.log_z - based.log_z).abs() > 4.0 * even.error.hypot(based.error);
    let better = if differ { even.log_z > based.log_z } else { 2.0 * even.error < based.error };
    Ok(if better { even } else { based })
}

fn from_base(
    base: ReferenceDistribution,
    machine: &Machine,
    rows: Option<&States>,
    effort: Effort,
    seed: u64,
    observer: &dyn Observer,
) -> Result<Ais> {
    let runs = Runs::new(machine, base, rows, effort.device);
    let step_work = 1.4 * chains::sweep_work(machine.graph()) + 500.0;
    let work =
        |steps: usize, chains: usize| 1.5 * step_work * (steps * chains.div_ceil(BATCH)) as f64;
    let (mut random, patience) = (seed::stream(seed, 1), FULL_EFFORT * effort.patience);
    let mut path = Path::first(effort.steps.unwrap_or(96), largest(&machine.typical_fields()));
    // Runs that cost little are made many, since few would misjudge their own spread.
    let mut count =
        effort.chains.unwrap_or(if step_work < SMALL_SWEEP { 2 * GROUP } else { GROUP });
    let (mut spent, mut best): (f64, Option<Ais>) = (0.0, None);
    loop {
        let Weights { forward, reverse, variances } =
            match runs.along(&path, count, &mut random, observer) {
                Err(Error::Interrupted) => return best.ok_or(Error::Interrupted),
                weights => weights?,
            };
        let ais = combine(&forward, &reverse, path.steps());
        let last = work(ais.steps, ais.chains);
        spent += last;
        let enough = ais.error <= (spent / SLOW).clamp(FINE, COARSE);
        if effort.steps.is_some() || (enough && best.is_some()) || spent + 2.0 * last > patience {
            return Ok(ais);
        }
        best = Some(ais);
        let growth =
            (1.5 * (ais.error / (6.0 * last / SLOW).clamp(FINE, COARSE)).powi(2)).clamp(2.0, 6.0);
        let growth = growth.min((patience - spent) / last);
        // Longer runs come first, until the weights are even enough for their mean to be trusted.
        let longer =
            (ais.error.powi(2) * count as f64 / 0.25).clamp(growth.sqrt().min(1.5), growth);
        let wanted = (count as f64 * growth / longer) as usize;
        let more = effort.chains.unwrap_or((wanted / GROUP * GROUP).clamp(count, MOST_CHAINS));
        path = path.respaced(
            &variances,
            (ais.steps as f64 * growth * count as f64 / more as f64) as usize,
        );
        count = more;
    }
}

/// A base for a machine that remembers none: the rates of chains that ran a while from the rows, or
/// from far apart.
fn found_base(
    machine: &Machine,
    rows: Option<&States>,
    seed: u64,
    device: Device,
) -> ReferenceDistribution {
    const DRAWS: usize = 20;
    let mut ladder =
        sample::dispersed(machine, None, &exact::all_free(machine.graph()), seed, device);
    match rows {
        Some(rows) => ladder.chains.clamp(rows),
        None => ladder.advance(10 * DRAWS),
    }
    let mut rates = machine.graph().even_chances();
    for _ in 0..DRAWS {
        ladder.advance(1);
        for chances in ladder.chains.conditionals().expect("device").chunks(rates.len().max(1)) {
            rates
                .iter_mut()
                .zip(chances)
                .for_each(|(sum, &chance)| *sum += f64::from(chance) / DRAWS as f64);
        }
    }
    rates.iter_mut().for_each(|sum| *sum /= ladder.width() as f64 + 1.0);
    ReferenceDistribution::new(machine.graph(), &rates)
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
