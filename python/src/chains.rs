//! Chains that Python steps by hand.

use crate::arrays::{Array, Bytes, Codes, codes, floats};
use crate::machine::{Machine, reweighted};
use crate::work::{Display, Watch, guarded, invalid, lock, whole};
use heatbath::chains::{self, BATCH, Betas, Rule, Setup};
use heatbath::{Observer, Progress, Result, States};
use pyo3::prelude::*;
use std::sync::Mutex;

/// The work between two looks at Ctrl-C.
const STRETCH: f64 = 3e7;

struct Held {
    machine: heatbath::Machine,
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
        let machine = guarded(py, || {
            chains::check_count(count, machine.0.machine.graph().slot_count())?;
            Ok(machine.0.machine.clone())
        })?;
        whole(py, &None, |_| {
            let chains = chains::start(&machine, count, &Setup { seed, ..Setup::default() })?;
            Ok(Self(Held { machine, chains, clamps: None }.into()))
        })
    }

    fn machine(&self, py: Python) -> PyResult<Machine> {
        self.with(py, &None, |held, _| Ok(held.machine.clone().into()))
    }

    fn set_weights(&self, py: Python, weights: Array<f64>) -> PyResult<()> {
        self.with(py, &None, |held, _| {
            let singles: Vec<f32> = weights.values.iter().map(|&weight| weight as f32).collect();
            if !singles.iter().all(|weight| weight.is_finite()) {
                return Err(invalid("a weight is NaN, infinite, or too large for chains"));
            }
            held.machine = reweighted(&held.machine, weights.values)?;
            held.chains.set_weights(&singles);
            Ok(())
        })
    }

    fn states<'py>(&self, py: Python<'py>) -> PyResult<Codes<'py>> {
        let states =
            self.with(py, &None, |held, _| Ok(held.chains.states(0..held.chains.count())?));
        Ok(codes(py, &states?))
    }

    fn set_states(&self, py: Python, rows: Array<u8>, hold: bool) -> PyResult<()> {
        self.with(py, &None, |held, _| {
            let (rows, count) = (rows.into_states(held.machine.units())?, held.chains.count());
            if rows.is_empty() || !count.is_multiple_of(rows.len()) {
                let rows = rows.len();
                return Err(invalid(format!(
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
                return Err(invalid(format!("each of the {count} chains needs one as its parent")));
            }
            let clamp = |chain: usize| clamps.as_ref().map(|rows| rows.row(chain % rows.len()));
            if (0..count).any(|chain| clamp(chain) != clamp(parents[chain])) {
                return Err(invalid("a chain and its parent must have the same clamps"));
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
        self.with(py, &display, |Held { machine, chains, .. }, watch| {
            let batches = chains.count().div_ceil(BATCH) as f64;
            let stretch = (STRETCH / batches / chains::sweep_work(machine.graph())).ceil() as usize;
            let sweeps = betas.values.len().saturating_mul(repeats);
            for first in (0..sweeps).step_by(stretch) {
                let part = first..sweeps.min(first + stretch);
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

    fn energies<'py>(&self, py: Python<'py>) -> Bytes<'py> {
        floats(py, &self.with(py, &None, |held, _| Ok(held.chains.energies()?))?)
    }

    fn conditionals<'py>(&self, py: Python<'py>) -> Bytes<'py> {
        floats(py, &self.with(py, &None, |held, _| Ok(held.chains.conditionals()?))?)
    }

    /// Each term's mean over the chains, which count by these weights.
    fn means<'py>(&self, py: Python<'py>, weights: Array<f64>) -> Bytes<'py> {
        let means = self.with(py, &None, |Held { machine, chains, .. }, _| {
            let (weights, total) = (&weights.values, weights.values.iter().sum::<f64>());
            let sound = weights.iter().all(|&weight| weight >= 0.0) && total.is_normal();
            if weights.len() != chains.count() || !sound {
                return Err(invalid(
                    "each chain needs a weight of 0 or more, and not all may be 0",
                ));
            }
            let shares: Vec<f32> = weights.iter().map(|weight| (weight / total) as f32).collect();
            let mut means = vec![0.0; machine.weights().len()];
            chains.add_term_sums(&shares, &mut means)?;
            Ok(means)
        });
        floats(py, &means?)
    }
}
