//! Learning from batches as they come, a step for each, with no end in sight.

use super::adaptive::Adaptive;
use super::scheduled::adaptive_rate;
use super::trainer::{Load, Trainer};
use crate::chains::{self, BATCH};
use crate::learn::data::Data;
use crate::learn::problem::Problem;
use crate::learn::{Method, Settings};
use crate::table::Cells;
use crate::{Error, Machine, Result, States, Table, seed};

/// After this many steps, the rate falls as one over the root of their number.
const STEADY_STEPS: f64 = 500.0;
const SWEEPS: usize = 4;

/// A machine of binary units that learns by persistent chains, from one batch after another.
///
/// ```
/// use heatbath::learn::{Online, Settings};
/// use heatbath::{States, Table};
///
/// let batch = Table::from_bits(States::from_rows(2, [[0, 0], [1, 1]]))?;
/// let mut learner = Online::new(&batch, &Settings::default(), 0)?;
/// for _ in 0..100 {
///     learner.learn(&batch)?;
/// }
/// assert!(learner.machine().couplings()[0] > 0.3);
/// # Ok::<(), heatbath::Error>(())
/// ```
pub struct Online {
    /// Its start follows the weights, and its means follow the batches.
    problem: Problem,
    optimiser: Adaptive,
    free_states: Option<States>,
    rate: f64,
    seed: u64,
    steps: usize,
}

impl Online {
    /// Begins with the machine, pace and seed that the settings give, as if `steps` had been taken.
    /// The first batch sets the biases of a new machine, but is not yet learned from.
    pub fn new(first: &Table, settings: &Settings, steps: usize) -> Result<Self> {
        settings.check(first)?;
        if first.columns().iter().any(|unit| unit.is_categorical()) {
            return Err(Error::invalid("learning batch by batch needs units of two states"));
        }
        // A unit that is constant in one batch need not be so in the next.
        let mut rows = first.rows().clone();
        for cell in [0, if first.cells() == Cells::Grey { u8::MAX } else { 1 }] {
            rows.push(&vec![cell; rows.width()]);
        }
        let padded = Table::new(first.columns().to_vec(), rows, first.cells())?;
        let mut problem = Problem::new(&padded, settings)?;
        if let Some(rates) = problem.start.origin.base_rates.clone().filter(|_| steps > 0) {
            problem.means = rates.iter().map(|rate| 2.0 * rate - 1.0).collect();
        }
        let rate = adaptive_rate(problem.graph()) * settings.pace.unwrap_or(1.0);
        let optimiser = Adaptive::new(&problem);
        Ok(Self { problem, optimiser, free_states: None, rate, seed: settings.seed, steps })
    }

    /// Takes one step.
    pub fn learn(&mut self, batch: &Table) -> Result<()> {
        self.problem.device.run(|| self.step(batch))
    }

    fn step(&mut self, batch: &Table) -> Result<()> {
        let (problem, rows) = (&mut self.problem, batch.rows().len());
        batch.check_fits(problem.graph())?;
        chains::check_count(rows, problem.start.units().len())?;
        self.steps += 1;
        for (unit, counts) in problem.graph().visible().into_iter().zip(batch.counts()) {
            let (off, on, mean) = (counts[0], counts[1], &mut problem.means[unit]);
            if on + off > 0.0 {
                *mean += ((on - off) / (on + off) - *mean) / (self.steps + 1) as f64;
            }
        }
        // The optimiser centres on the means that it was made with.
        if self.steps.is_power_of_two() {
            self.optimiser = Adaptive::new(problem);
        }

        let load = Load { batch: Some(rows), chains: 2 * BATCH, sweeps: SWEEPS };
        let (data, seed) = (Data::whole(batch), seed::derive(self.seed, self.steps as u64));
        let mut trainer = Trainer::new(problem, &problem.start, &data, Method::Pcd, load, seed)?;
        self.free_states.iter().for_each(|states| trainer.restart_from(states));
        let falling = (STEADY_STEPS / self.steps as f64).sqrt().min(1.0);
        trainer.step(&mut self.optimiser, (self.rate * falling) as f32)?;
        if !trainer.weights.iter().all(|weight| weight.is_finite()) {
            return Err(Error::invalid("learning diverged; lower the rate"));
        }
        self.free_states = trainer.free_states();
        problem.start.set_weights(&trainer.weights);
        Ok(())
    }

    /// The machine so far.
    pub fn machine(&self) -> Machine {
        self.problem.with_base(self.problem.start.clone())
    }
}
