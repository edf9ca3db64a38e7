//! Whether a machine fits its data: fresh samples set against the rows and their sampling noise.

mod activity;
mod bits;
mod entropy;
mod moments;
#[cfg(test)]
mod tests;
mod verdict;

pub use activity::Activity;
pub use entropy::Estimate;
pub use moments::{Comparison, Statistic};
pub use verdict::{LEVEL, Verdict};

use crate::equilibrium::{self, Demand, ais};
use crate::run::Budget;
use crate::table::{Cells, Design};
use crate::{Device, Error, Machine, Observer, Result, States, Table, exact, seed};
use bits::{BitTable, Standards};
use serde::Serialize;

const FEWEST_SAMPLES: usize = 2048;
/// At four samples a row, they add only 12% to the standard error that the data has anyway.
const SAMPLES_PER_ROW: f64 = 4.0;
/// An exact distribution counts as so many rows.
const DISTRIBUTION_ROWS: f64 = 1e15;

/// How to check.
#[derive(Clone, Debug)]
pub struct CheckSettings {
    /// How many states to draw; otherwise it follows from the sizes of the data and the machine.
    pub samples: Option<usize>,
    /// Multiplies the work that mixing and log Z may take; 1 is up to about a minute of one core.
    pub effort: f64,
    /// The same seed gives the same figures.
    pub seed: u64,
    /// Where chains run.
    pub device: Device,
}

impl Default for CheckSettings {
    fn default() -> Self {
        Self { samples: None, effort: 1.0, seed: 0, device: Device::default() }
    }
}

/// What the checks found. Likelihoods and entropies are in nats per row.
#[derive(Clone, Debug, Serialize)]
pub struct Checks {
    /// The data's total weight.
    pub rows: f64,
    /// Whether they are the rows that the machine learned from, which flatter its likelihood.
    pub training_rows: bool,
    /// Whether they were taken for a time series, which makes their noise greater.
    pub time_series: bool,
    /// How many states were drawn.
    pub samples: usize,
    /// Whether they and log Z are exact, or converged. If not, every figure is in doubt.
    pub converged: bool,
    /// How often each unit is on, or in each of its states; a numeric unit's mean.
    pub means: Option<Comparison>,
    /// Covariances of the same, for pairs of units; also a numeric unit's variance.
    pub covariances: Option<Comparison>,
    /// Third central moments of the same, for three units.
    pub triplets: Option<Comparison>,
    /// How many units are active in a row; nothing if every row has a gap, or a column is numeric.
    pub active: Option<Activity>,
    /// The data's log-likelihood; its error is that of log Z.
    pub log_likelihood: Estimate,
    /// The log-likelihood under independent units at the data's own rates, or means and variances.
    pub independent_log_likelihood: f64,
    /// The entropy of the machine's visible units.
    pub entropy: Estimate,
    /// The entropy of those independent units.
    pub independent_entropy: f64,
    /// The samples' visible units.
    #[serde(skip)]
    pub states: States,
}

/// Checks a machine, at its [own temperature](crate::machine::Origin::temperature), against a table with a
/// column for each visible unit. The noise of each statistic allows for a time series, and for
/// [survey weights](Table::sampled).
///
/// ```
/// use heatbath::machine::{Builder, Spelling, Unit};
/// use heatbath::{Silent, States, Table, evaluate};
///
/// let coins = Builder::new(Unit::numbered(2, &Spelling::bits())).build()?;
/// let twins = Table::from_bits(States::from_rows(2, [[0, 0], [1, 1]].repeat(50)))?;
/// let checks = evaluate::check(&coins, &twins, &Default::default(), &Silent)?;
/// assert!(checks.means.unwrap().verdict.passes && !checks.covariances.unwrap().verdict.passes);
/// # Ok::<(), heatbath::Error>(())
/// ```
pub fn check(
    machine: &Machine,
    data: &Table,
    settings: &CheckSettings,
    observer: &dyn Observer,
) -> Result<Checks> {
    data.check_fits(machine.graph())?;
    if settings.samples.is_some_and(|count| count < FEWEST_SAMPLES) {
        return Err(Error::invalid(format!("the checks need at least {FEWEST_SAMPLES} samples")));
    }
    let (training_rows, design) = (data.is_training_of(machine), Design::of(data, None));
    let machine = &*machine.at_temperature(None)?;
    let drawn =
        (data.cells() == Cells::Grey).then(|| data.drawn(&mut seed::stream(settings.seed, 0)));
    let data = drawn.as_ref().unwrap_or(data);
    let data_scale = if data.is_distribution() { DISTRIBUTION_ROWS } else { 1.0 };
    let count =
        settings.samples.unwrap_or_else(|| sample_count(machine, data_scale * data.total_weight()));
    let (effort, device, seed) =
        (settings.effort, settings.device, seed::derive(settings.seed, 11));
    let fewest = settings.samples.unwrap_or(FEWEST_SAMPLES);
    let clamps = &exact::all_free(machine.graph());
    let budget = Budget::of_job(effort * equilibrium::FULL_EFFORT, observer).part(0.5);
    let demand = Demand { clamps, count, fewest, method: None, budget, seed, device };
    let samples = equilibrium::draw(machine, demand, observer)?;
    let count = samples.states.len();
    if count < fewest || observer.stops("counting", 0.0, None) {
        return Err(Error::Interrupted);
    }
    let (converged, effective) = (samples.converged, samples.effective);
    let states = samples.states.columns(&machine.graph().visible());
    drop(samples);
    let fresh = Table::new(data.columns().to_vec(), states, Cells::States)?;
    // The effective sample size per draw. Converged chains are thinned until it is nearly 1.
    let worth = if converged { 1.0 } else { effective / count as f64 };

    let standards = &Standards::new(data, &fresh);
    let sides = [(data, data_scale), (&fresh, worth)]
        .map(|(own, scale)| BitTable::new(own, scale, standards));
    let [means, covariances, triplets] = [1, 2, 3].map(|order| {
        moments::compare(
            &sides,
            design.as_ref().map(|design| (design, data, standards)),
            order,
            seed::derive(seed, order as u64),
        )
    });
    let scoring = super::Settings {
        effort: effort / 50.0,
        seed: settings.seed,
        device,
        ..Default::default()
    };
    let budget = Budget::of_job(scoring.effort * ais::FULL_EFFORT / 0.7, observer).part(0.7);
    let score = super::score_within(machine, Some(data), &scoring, budget, observer)?;
    let likelihood = score.likelihood.as_ref().expect("data was given");
    if let Some((row, fault)) =
        likelihood.infeasible.first().filter(|_| likelihood.mean.is_infinite())
    {
        let advice = ", so the machine cannot have made it; `score` lists all such rows";
        return Err(Error::invalid(crate::message![
            format!("row {} of the data ", row + 1),
            fault.clone(),
            advice
        ]));
    }
    let counts = data.counts();
    let (independent_log_likelihood, independent_entropy) = entropy::independent(data, &counts);
    Ok(Checks {
        rows: data.total_weight(),
        training_rows,
        time_series: design.as_ref().is_some_and(|design| design.block.is_some()),
        samples: count,
        converged: converged && score.converged(),
        means,
        covariances,
        triplets,
        active: activity::compare([(data, data_scale), (&fresh, worth)], design.as_ref(), &counts),
        log_likelihood: Estimate {
            value: likelihood.mean,
            error: score.log_z_error().hypot(likelihood.sum_error),
            bound: likelihood.bound,
        },
        independent_log_likelihood,
        entropy: entropy::of(machine, &score, (&fresh, worth), &scoring, observer)?,
        independent_entropy,
        states: fresh.rows().clone(),
    })
}

/// As many as the data can use and the machine's size affords.
fn sample_count(machine: &Machine, rows: f64) -> usize {
    let affordable = (5e9 / machine.weights().len() as f64).min(4e7 / machine.units().len() as f64);
    let wanted = (SAMPLES_PER_ROW * rows).clamp(20_000.0, 200_000.0);
    (wanted.min(affordable) as usize).max(FEWEST_SAMPLES)
}
