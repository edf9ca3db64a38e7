//! Chains that Python steps by hand.

use crate::arrays::{Array, numeric_part};
use crate::data::Cells;
use crate::machine::Machine;
use crate::work::{Display, Watch, lock, whole};
use heatbath::chains::{self, BATCH, Betas, Rule, Setup};
use heatbath::machine::Graph;
use heatbath::{Error, Observer, Progress, Result, States};
use pyo3::prelude::*;
use std::sync::{Arc, Mutex};

/// The work between two checks for Ctrl-C.
const WORK_BETWEEN_CHECKS: f64 = 3e7;

struct Held {
    graph: Arc<Graph>,
    chains: Box<dyn chains::Chains>,
    clamps: Option<States>,
}

#[pyclass(frozen, module = "heatbath._native")]
pub struct Chains(Mutex<Held>);

impl Chains {
    fn with<T: Send>(
        &self,
        py: Python,
        display: &Display,
        work: impl FnOnce(&mut Held, &Watch) -> Result<T> + Send,
    ) -> PyResult<T> {
        whole(py, display, |watch| work(&mut lock(&self.0), watch))
    }
}

#[pymethods]
impl Chains {
    #[new]
    fn new(py: Python, machine: &Machine, count: usize, seed: u64) -> PyResult<Self> {
        let (machine, graph) = (&machine.0.machine, machine.0.machine.graph().clone());
        whole(py, &None, |_| {
            chains::check_count(count, graph.slot_count())?;
            let chains = chains::start(machine, count, &Setup { seed, ..Setup::default() })?;
            Ok(Self(Held { graph, chains, clamps: None }.into()))
        })
    }

    /// Takes the weights of a machine on the same graph.
    fn set_weights(&self, py: Python, machine: &Machine) -> PyResult<()> {
        self.with(py, &None, |held, _| {
            let singles: Vec<f32> = machine.0.machine.weights().iter().map(|&x| x as f32).collect();
            if !singles.iter().all(|weight| weight.is_finite()) {
                return Err(Error::invalid("a weight is too large for chains"));
            }
            held.chains.set_weights(&singles);
            Ok(())
        })
    }

    /// Each chain's state numbers, and the values of its numeric units.
    fn states(&self, py: Python) -> PyResult<(Array<u8>, Array<f64>)> {
        self.with(py, &None, |held, _| {
            let states = held.chains.states(0..held.chains.count())?;
            let numbers = numeric_part(&states);
            Ok((states.into(), numbers))
        })
    }

    fn release(&self, py: Python) -> PyResult<()> {
        self.with(py, &None, |Held { graph, chains, clamps }, _| {
            let is_numeric = graph.units().iter().map(|unit| unit.kind().is_numeric());
            let unknown = vec![f64::NAN; graph.units().len()];
            chains.set_states(&States::from_numbers(is_numeric, [unknown]));
            *clamps = None;
            Ok(())
        })
    }

    /// Probabilities among the cells are drawn from, by the seed.
    fn set_states(
        &self,
        py: Python,
        machine: &Machine,
        cells: &Cells,
        seed: u64,
        hold: bool,
    ) -> PyResult<()> {
        self.with(py, &None, |held, _| {
            let (rows, count) =
                (cells.of_all_units(&machine.0.machine, seed)?, held.chains.count());
            if rows.is_empty() || !count.is_multiple_of(rows.len()) {
                let rows = rows.len();
                return Err(Error::invalid(format!(
                    "{rows} rows cannot be shared evenly among {count} chains; give a row for each \
                     chain, or a number of rows that divides {count}"
                )));
            }
            if hold {
                held.chains.clamp(&rows)
            } else {
                held.chains.set_states(&rows)
            }
            held.clamps = hold.then_some(rows);
            Ok(())
        })
    }

    fn select(&self, py: Python, parents: Vec<usize>) -> PyResult<()> {
        self.with(py, &None, |Held { chains, clamps, .. }, _| {
            let count = chains.count();
            if parents.len() != count || parents.iter().any(|&parent| parent >= count) {
                return Err(Error::invalid(format!(
                    "each of the {count} chains needs one as its parent"
                )));
            }
            let clamp =
                |chain: usize| clamps.as_ref().map(|rows| rows.picked([chain % rows.len()]));
            if (0..count).any(|chain| clamp(chain) != clamp(parents[chain])) {
                return Err(Error::invalid("a chain and its parent must have the same clamps"));
            }
            chains.select(&parents);
            Ok(())
        })
    }

    /// Makes `repeats` sweeps at each β in turn.
    fn sweep(
        &self,
        py: Python,
        betas: Array<f64>,
        repeats: usize,
        heat_bath: bool,
        display: Display,
    ) -> PyResult<()> {
        let rule = if heat_bath { Rule::HeatBath } else { Rule::Metropolis };
        self.with(py, &display, |Held { graph, chains, .. }, watch| {
            let batches = chains.count().div_ceil(BATCH) as f64;
            let at_once =
                (WORK_BETWEEN_CHECKS / batches / chains::sweep_work(graph)).ceil() as usize;
            let sweeps = betas.values.len().saturating_mul(repeats);
            for first in (0..sweeps).step_by(at_once) {
                let part = first..sweeps.min(first + at_once);
                let betas: Vec<f64> = part.map(|sweep| betas.values[sweep / repeats]).collect();
                chains.sweep(rule, Betas::PerSweep(&betas));
                let fraction = first as f64 / sweeps as f64;
                if watch.observe(Progress { stage: "sweeping", fraction, figure: None }).is_break()
                {
                    break;
                }
            }
            Ok(())
        })
    }

    fn energies(&self, py: Python) -> PyResult<Array<f64>> {
        self.with(py, &None, |held, _| Ok(held.chains.energies()?.into()))
    }

    fn conditionals(&self, py: Python) -> PyResult<Array<f32>> {
        self.with(py, &None, |held, _| Ok(held.chains.conditionals()?.into()))
    }

    /// Each term's mean over the chains, which count by these weights.
    fn means(&self, py: Python, weights: Array<f64>) -> PyResult<Array<f32>> {
        self.with(py, &None, |Held { graph, chains, .. }, _| {
            let (weights, total) = (&weights.values, weights.values.iter().sum::<f64>());
            let sound = weights.iter().all(|&weight| weight >= 0.0) && total.is_normal();
            if weights.len() != chains.count() || !sound {
                return Err(Error::invalid(
                    "each chain needs a weight of 0 or more, and not all may be 0",
                ));
            }
            let shares: Vec<f32> = weights.iter().map(|weight| (weight / total) as f32).collect();
            let mut means = vec![0.0; graph.term_count()];
            chains.add_term_sums(&shares, &mut means)?;
            Ok(means.into())
        })
    }
}
