//! The check of a fit: fresh chains must have the moments that the optimum has. The persistent chains
//! cannot be asked, since they hide any mode that they never visit.
//!
//! [`evaluate::check`](crate::evaluate::check) asks whether the data could have come from a machine.
//! This asks whether learning has found its optimum, which a penalty holds away from the data.

use crate::chains::{Betas, Chains, Rule};
use crate::learn::centring::Centring;
use crate::learn::gradient::counted_means;
use crate::learn::train::trainer::Trainer;
use crate::learn::{Data, Problem};
use crate::machine::Graph;
use crate::table::Cells;
use crate::vector::singles;
use crate::{Error, Machine, Message, Observer, Result, States, Table, sample};

/// The rows that stand for data with missing cells, once those are imputed.
const IMPUTED_ROWS: usize = 16_384;
const LEAST_CHAINS: usize = 2048;
/// Correlations are measured after the first of these sweeps, and at each doubling up to the second.
const SWEEPS: (usize, usize) = (60, 4000);
/// A match counts only if it has lasted until so many sweeps.
const LASTING_SWEEPS: usize = 200;
const UNCHECKED: &str =
    "fresh chains did not mix in the time allowed, so the fit could not be checked";

/// The terms' means that a machine should have.
pub(super) struct Target<'a> {
    problem: &'a Problem,
    in_data: Vec<f32>,
    /// The data's, less the gradient of the L2 penalty.
    at_optimum: Vec<f64>,
    /// How far an L1 penalty may hold a mean from that.
    l1: f64,
    /// The rows that they are worth.
    rows: f64,
}

/// What the check of means found.
pub(super) struct Finding {
    pub fault: Option<Message>,
    pub draws: Option<States>,
    /// Whether plain sweeps failed to mix.
    pub needed_tempering: bool,
}

/// Pearson's r of fresh chains' connected correlations, as it would be with endless chains.
#[derive(Clone, Copy)]
pub(super) struct Pearson {
    pub with_data: f64,
    with_optimum: f64,
    /// The standard error of either.
    error: f64,
}

impl Pearson {
    pub fn reaches(self, goal: f64) -> bool {
        self.with_optimum + self.error >= goal
    }
}

impl<'a> Target<'a> {
    /// For a machine of these weights. The trainer imputes missing cells.
    pub fn new(
        problem: &'a Problem,
        data: &Data,
        trainer: &mut Trainer,
        weights: &[f32],
    ) -> Result<Self> {
        let (mut means, rows) = if data.is_complete() {
            (counted_means(&problem.start, data)?, data.sample_size())
        } else {
            let imputed = trainer.clamped_states(data, IMPUTED_ROWS)?;
            // The check allows one error of the data, and should allow five of the imputation.
            let rows = data.sample_size().min(IMPUTED_ROWS as f64 / 25.0);
            (means_of(&problem.start, imputed)?, rows)
        };
        let in_data = singles(&means);
        let couplings = means.iter_mut().zip(weights).skip(problem.means.len());
        couplings.for_each(|(mean, weight)| *mean -= f64::from(trainer.l2 * weight));
        Ok(Self { problem, in_data, at_optimum: means, l1: problem.l1_per_row(data), rows })
    }

    /// Every centred term's mean in fresh samples must be within six of their standard errors and
    /// one of the data's.
    pub fn check_means(
        &self,
        machine: &Machine,
        settings: &sample::Settings,
        observer: &dyn Observer,
    ) -> Result<Finding> {
        let samples = match sample::sample(machine, settings, observer) {
            Err(Error::Interrupted) => {
                let fault = Some(UNCHECKED.into());
                return Ok(Finding { fault, draws: None, needed_tempering: false });
            }
            samples => samples?,
        };
        let (graph, centring) = (self.problem.graph(), Centring::new(self.problem));
        let fresh = means_of(machine, samples.states.clone())?;
        let mut misses: Vec<f32> =
            fresh.iter().zip(&self.at_optimum).map(|(own, wanted)| (own - wanted) as f32).collect();
        centring.centre(&mut misses);
        let squares = centring.mean_squares(misses.len(), Some(&singles(&self.at_optimum)), 0.0);
        let (mut largest_excess, mut worst) = (1.0, Vec::new());
        graph.for_each_term(|term, slots| {
            let spread = f64::from(squares[term]).sqrt();
            // A rare feature is far from normal, and is allowed forty events more.
            let allowed = spread * (6.0 / samples.effective.sqrt() + 1.0 / self.rows.sqrt())
                + 40.0 / samples.effective
                + self.l1;
            let excess = f64::from(misses[term].abs()) / allowed;
            if spread > 0.0 && excess > largest_excess {
                largest_excess = excess;
                worst = slots.iter().map(|&slot| graph.unit_of(slot)).collect();
            }
        });
        let fault = if worst.is_empty() {
            (!samples.converged).then(|| UNCHECKED.into())
        } else {
            let units = self.problem.named(&worst);
            Some(format!("fresh samples do not match the data, worst in {units}").into())
        };
        let needed_tempering = samples.method == sample::Method::Tempering;
        Ok(Finding { fault, draws: Some(samples.states), needed_tempering })
    }

    /// The chains for the check of correlations. A few terms are cheap to count, and their noise
    /// does not average out.
    pub fn chain_count(&self) -> usize {
        (2_000_000 / self.problem.start.units().len().pow(2)).clamp(LEAST_CHAINS, 16 * LEAST_CHAINS)
    }

    /// The usual measure in direct coupling analysis. Runs fresh chains until their correlations
    /// reach the goal for good, or stop gaining. Gives nothing if told to stop at once.
    pub fn check_correlations(
        &self,
        chains: &mut dyn Chains,
        goal: f64,
        observer: &dyn Observer,
    ) -> Result<Option<Pearson>> {
        let graph = self.problem.graph();
        let targets =
            [connected(graph, &self.in_data), connected(graph, &singles(&self.at_optimum))];
        let (mut sweeps, mut last) = (0, None::<Pearson>);
        while sweeps < SWEEPS.1 {
            let next = SWEEPS.0.max(2 * sweeps);
            while sweeps < next {
                if observer.stops("checking", 0.0, None) {
                    return Ok(last);
                }
                chains.sweep(Rule::HeatBath, Betas::unit(10));
                sweeps += 10;
            }
            let found = pearson(graph, chains, &targets)?;
            let is_gaining =
                last.is_none_or(|last| 1.0 - found.with_optimum < 0.7 * (1.0 - last.with_optimum));
            last = Some(found);
            let is_decided =
                if found.reaches(goal) { sweeps >= LASTING_SWEEPS } else { !is_gaining };
            if is_decided {
                break;
            }
        }
        Ok(last)
    }
}

fn means_of(machine: &Machine, states: States) -> Result<Vec<f64>> {
    let table = Table::new(machine.units().to_vec(), states, Cells::States)?;
    counted_means(machine, &Data::whole(&table))
}

/// The connected correlations: each pair term's mean, less the product of its slots' means.
fn connected(graph: &Graph, means: &[f32]) -> Vec<f32> {
    let mut connected = Vec::with_capacity(means.len());
    graph.for_each_term(|term, slots| {
        if let &[a, b] = slots {
            connected.push(means[term] - means[a as usize] * means[b as usize]);
        }
    });
    connected
}

/// Connected correlations sum to zero, so r is a cosine. The two halves of the chains have
/// independent noise, so their dot product is an unbiased estimate of the squared norm.
fn pearson(graph: &Graph, chains: &mut dyn Chains, targets: &[Vec<f32>; 2]) -> Result<Pearson> {
    let half = chains.count() / 2;
    let mut of_half = |skipped: usize| -> Result<Vec<f32>> {
        let mut means = vec![0.0; graph.term_count()];
        chains.add_term_sums(&[vec![0.0; skipped], vec![1.0; half]].concat(), &mut means)?;
        means.iter_mut().for_each(|sum| *sum /= half as f32);
        Ok(connected(graph, &means))
    };
    let (first, second) = (of_half(0)?, of_half(half)?);
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| f64::from(a * b)).sum::<f64>();
    let signal = dot(&first, &second).max(1e-12);
    let [with_data, with_optimum] = targets.each_ref().map(|target| match dot(target, target) {
        size if size < 1e-12 => 1.0,
        size => ((dot(&first, target) + dot(&second, target)) / 2.0 / (signal * size).sqrt())
            .clamp(-1.0, 1.0),
    });
    let squares: f64 = first.iter().zip(&second).map(|(a, b)| f64::from(a - b).powi(4)).sum();
    Ok(Pearson { with_data, with_optimum, error: (squares / 12.0).sqrt() / signal / 2.0 })
}
