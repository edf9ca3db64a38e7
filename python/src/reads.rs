//! Independent anneals along a schedule, for dimod's sampler.

use crate::arrays::Array;
use crate::machine::Machine;
use crate::work::{Display, guarded, stoppable};
use heatbath::Error;
use heatbath::anneal;
use heatbath::chains::Rule;
use heatbath::equilibrium::Schedule;
use pyo3::prelude::*;
use std::time::Duration;

/// The settings that `heatbath.dimod` has checked, by name.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Settings {
    count: usize,
    steps: usize,
    linear: bool,
    ends: Option<[f64; 2]>,
    betas: Option<Array<f64>>,
    sweeps_per_step: usize,
    heat_bath: bool,
    random_order: bool,
    starts: Option<Array<u8>>,
    seed: u64,
}

#[pyclass(module = "heatbath._native")]
pub struct Reads {
    machine: Py<Machine>,
    reads: anneal::Reads,
}

#[pymethods]
impl Reads {
    #[new]
    fn new(py: Python, machine: Py<Machine>, settings: Settings) -> PyResult<Self> {
        let Settings { count, steps, ends, sweeps_per_step, random_order, seed, .. } = settings;
        let usual = || anneal::schedule_for(&machine.get().0.machine, steps);
        let schedule = match settings.betas {
            Some(betas) => Schedule::Listed(betas.values),
            None if settings.linear => {
                Schedule::Linear(steps, ends.unwrap_or_else(|| usual().ends()))
            }
            None => ends.map_or_else(usual, |ends| Schedule::Geometric(steps, ends)),
        };
        let units = machine.get().0.machine.units();
        let starts =
            guarded(py, || settings.starts.map(|rows| rows.into_states(units)).transpose())?;
        let reads = anneal::Reads {
            sweeps_per_step,
            rule: if settings.heat_bath { Rule::HeatBath } else { Rule::Metropolis },
            random_order,
            starts: starts.unwrap_or_default(),
            seed,
            ..anneal::Reads::new(count, schedule)
        };
        Ok(Self { machine, reads })
    }

    fn ends(&self, py: Python) -> PyResult<[f64; 2]> {
        guarded(py, || Ok(self.reads.schedule.ends()))
    }

    /// The states of the chunks from `first` up to `end`.
    fn run(
        &mut self,
        py: Python,
        first: usize,
        end: usize,
        seconds: Option<f64>,
        display: Display,
        cluster: Option<Py<PyAny>>,
    ) -> PyResult<Array<u8>> {
        let (machine, reads) = (&self.machine.get().0.machine, &mut self.reads);
        let (states, stop) = stoppable(py, &display, cluster, |watch| {
            let time = seconds.map(Duration::try_from_secs_f64).transpose();
            reads.time = time.map_err(|error| Error::invalid(error.to_string()))?;
            reads.run(machine, first..end, watch)
        })?;
        stop.map_or(Ok(states.into()), Err)
    }
}
