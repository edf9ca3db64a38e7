//! The posterior over a small machine's weights under a Gaussian prior, by Hamiltonian Monte Carlo
//! (Duane, Kennedy, Pendleton and Roweth 1987) on the exact likelihood.

use crate::exact::{self, Plan};
use crate::learn::gradient::exact::{ClampedSums, ExactLikelihood};
use crate::learn::{Data, Method, Settings};
use crate::statistics::{mean, quantile, variance};
use crate::table::Cells;
use crate::vector::dot;
use crate::{Error, Machine, Observer, Result, Silent, Table, seed};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

const CHAINS: usize = 4;
const WARM_UP: usize = 300;
/// Each chain's draws are cut into this many blocks, whose differences show how well it mixed.
const BLOCKS: usize = 8;
const MAX_WORK: f64 = 3e6;
const MAX_TERMS: usize = 1000;
const MAX_NUMBERS: usize = 200_000_000;

/// What is believed about one weight.
#[derive(Clone, Debug)]
pub struct Belief {
    /// The units of its term.
    pub units: Vec<u32>,
    /// Its value in each draw.
    pub draws: Vec<f64>,
    /// The posterior mean.
    pub mean: f64,
    /// The posterior standard deviation.
    pub spread: f64,
    /// The central 95% of the posterior.
    pub interval: [f64; 2],
    /// How many independent draws these are worth.
    pub effective: f64,
}

/// Draws of the weights.
#[derive(Clone, Debug)]
pub struct Posterior {
    /// The graph, with the posterior means for weights.
    pub machine: Machine,
    /// One for each weight that is learned.
    pub beliefs: Vec<Belief>,
    /// Whether every weight's draws are worth at least a twentieth as many independent ones.
    pub converged: bool,
}

/// Draws `count` sets of weights. Each weight, biases too, has a normal prior of spread `prior` about
/// zero. Of the settings, only the graph, `no_biases`, the temperature and the seed count.
pub fn posterior(
    table: &Table,
    settings: &Settings,
    prior: f64,
    count: usize,
    observer: &dyn Observer,
) -> Result<Posterior> {
    settings.check(table)?;
    if !(1e-6..1e6).contains(&prior) || table.is_distribution() || table.cells() == Cells::Grey {
        return Err(Error::invalid(
            "a posterior needs a prior spread above 0, and counted rows of two states",
        ));
    }
    let graph = settings.graph(table)?;
    table.check_fits(&graph)?;
    graph.check_binary("a posterior")?;
    let (terms, data) = (graph.term_count(), Data::whole(table));
    let plan = Plan::enumerating_all(&graph, &exact::all_free(&graph), MAX_WORK)
        .filter(|_| terms <= MAX_TERMS);
    let Some((clamped, plan)) =
        plan.and_then(|plan| Some((ClampedSums::new(&graph, &data, MAX_WORK)?, plan)))
    else {
        return Err(Error::invalid(format!(
            "{} units and {terms} weights are too many for a posterior, which takes up to 20 and {MAX_TERMS}",
            graph.units().len()
        )));
    };
    let counts = 10 * CHAINS * BLOCKS..=MAX_NUMBERS / terms;
    if !counts.contains(&count) {
        return Err(Error::invalid(format!(
            "take from {} to {} draws",
            counts.start(),
            counts.end()
        )));
    }

    let to_mode = Settings {
        hidden: settings.hidden.clone(),
        order: settings.order,
        connect_all: settings.connect_all,
        from: settings.from.clone(),
        no_biases: settings.no_biases,
        temperature: settings.temperature,
        seed: settings.seed,
        method: Some(Method::Exact),
        l2: Some(prior.powi(-2)),
        ..Settings::default()
    };
    let mode = crate::learn::point_estimate(table, &to_mode, observer)?.machine;
    let mode = mode.at_temperature(Some(settings.temperature()))?.into_owned();
    let (rows, temperature) = (data.total(), settings.temperature().value());
    let (first, precision) =
        (if settings.no_biases { graph.units().len() } else { 0 }, (temperature / prior).powi(2));
    let covariance = plan.curvature(&mode, observer)?.covariance;
    let curvature =
        |i, j| rows * covariance[(first + i, first + j)] + if i == j { precision } else { 0.0 };
    let factors =
        faer::Mat::from_fn(terms - first, terms - first, curvature).llt(faer::Side::Lower);
    let mut axes = faer::Mat::identity(terms - first, terms - first);
    factors
        .map_err(|_| Error::invalid("the prior is too wide for this data; narrow it"))?
        .L()
        .transpose()
        .solve_upper_triangular_in_place(&mut axes);
    let likelihood = ExactLikelihood::from_sums(clamped, plan, false, 0.0);
    let sampler = Hmc { likelihood, rows, precision, first, axes };

    let run = |chain: usize| {
        sampler.chain(
            &mode,
            (count + chain) / CHAINS,
            seed::stream(settings.seed, chain as u64),
            observer,
        )
    };
    let draws = (0..CHAINS).into_par_iter().map(run).collect::<Result<Vec<_>>>()?.concat();
    let (mut machine, mut beliefs) = (mode.scaled(temperature)?, Vec::new());
    graph.for_each_term(|term, units| {
        if term >= first {
            beliefs.push(Belief::new(
                units,
                draws.iter().map(|weights| temperature * weights[term]).collect(),
            ));
            machine.weights_mut()[term] = beliefs[term - first].mean;
        }
    });
    let converged = beliefs
        .iter()
        .all(|belief| 20.0 * belief.effective >= count as f64 && belief.effective > 80.0);
    Ok(Posterior { machine, beliefs, converged })
}

impl Belief {
    fn new(units: &[u32], draws: Vec<f64>) -> Self {
        let blocks: Vec<f64> =
            draws.chunks_exact(draws.len() / (CHAINS * BLOCKS)).map(mean).collect();
        let effective = (variance(&draws) / variance(&blocks) * (blocks.len() - 1) as f64)
            .min(draws.len() as f64);
        let interval = [0.025, 0.975].map(|share| quantile(&draws, share));
        Self {
            units: units.to_vec(),
            mean: mean(&draws),
            spread: variance(&draws).sqrt(),
            interval,
            effective,
            draws,
        }
    }
}

struct Hmc {
    likelihood: ExactLikelihood,
    rows: f64,
    /// The prior's, for the weights over T.
    precision: f64,
    /// Terms before this one stay as they are.
    first: usize,
    /// Directions in which the posterior's spread is about 1, as columns: a root of the inverse mass
    /// matrix.
    axes: faer::Mat<f64>,
}

#[derive(Clone)]
struct Position {
    machine: Machine,
    /// Minus the log posterior.
    potential: f64,
    /// The downhill force along each axis.
    force: Vec<f64>,
}

impl Hmc {
    fn position(&self, machine: Machine) -> Result<Position> {
        let point = self.likelihood.evaluate(machine, &Silent)?;
        let weights = &point.machine.weights()[self.first..];
        let slopes: Vec<f64> = point.gradient[self.first..]
            .iter()
            .zip(weights)
            .map(|(slope, weight)| self.rows * slope - self.precision * weight)
            .collect();
        let force =
            (0..slopes.len()).map(|axis| dot(self.axes.col_as_slice(axis), &slopes)).collect();
        let potential = self.rows * point.loss + 0.5 * self.precision * dot(weights, weights);
        Ok(Position { machine: point.machine, potential, force })
    }

    /// The end of a leapfrog path from a random momentum, and the chance of accepting it.
    fn propose(
        &self,
        start: &Position,
        step_size: f64,
        random: &mut seed::Random,
    ) -> Result<(Position, f64)> {
        let normal = |_| random.sample::<f64, _>(StandardNormal);
        let mut momentum: Vec<f64> = (0..start.force.len()).map(normal).collect();
        let before = start.potential + 0.5 * dot(&momentum, &momentum);
        let kick = |momentum: &mut [f64], position: &Position| {
            momentum
                .iter_mut()
                .zip(&position.force)
                .for_each(|(momentum, force)| *momentum += 0.5 * step_size * force)
        };
        let mut position = start.clone();
        for _ in 0..((random.random_range(0.8..2.6) / step_size).ceil() as usize).min(200) {
            kick(&mut momentum, &position);
            for (axis, momentum) in momentum.iter().enumerate() {
                let weights = position.machine.weights_mut()[self.first..].iter_mut();
                weights
                    .zip(self.axes.col_as_slice(axis))
                    .for_each(|(weight, along)| *weight += step_size * momentum * along);
            }
            position = self.position(position.machine)?;
            kick(&mut momentum, &position);
        }
        let gain = before - position.potential - 0.5 * dot(&momentum, &momentum);
        Ok((position, if gain.is_nan() { 0.0 } else { gain.min(0.0).exp() }))
    }

    /// One chain's draws, after a warm-up that adapts the step size to an acceptance of 90%.
    fn chain(
        &self,
        start: &Machine,
        count: usize,
        mut random: seed::Random,
        observer: &dyn Observer,
    ) -> Result<Vec<Vec<f64>>> {
        let (mut position, mut step_size, mut draws) =
            (self.position(start.clone())?, 0.3, Vec::new());
        for step in 0..WARM_UP + count {
            if observer.stops("drawing weights", step as f64 / (WARM_UP + count) as f64, None) {
                return Err(Error::Interrupted);
            }
            let (proposal, chance) = self.propose(&position, step_size, &mut random)?;
            if random.random_bool(chance) {
                position = proposal;
            }
            match step < WARM_UP {
                true => step_size *= ((chance - 0.9) / (1.0 + step as f64).sqrt()).exp(),
                false => draws.push(position.machine.weights().to_vec()),
            }
        }
        Ok(draws)
    }
}
