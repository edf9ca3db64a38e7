//! Both ends of a cluster: handing tasks to `heatbath._cluster`, and doing them on a worker.

use crate::work::{Watch, guarded, invalid, lock};
use heatbath::{Error, Observer, Progress, Result, Silent, Workers};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

/// Does a parcel of tasks on one thread, since a worker runs as many parcels as it has threads.
#[pyfunction]
pub fn perform(py: Python, job: &[u8], parcel: &[u8]) -> PyResult<Vec<u8>> {
    guarded(py, || {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build();
        let pool = pool.map_err(|error| invalid(error.to_string()))?;
        py.detach(|| pool.install(|| heatbath::perform(job, parcel, &Silent)))
    })
}

impl Watch {
    /// Asks the cluster. An exception is kept for the caller, and ends the job.
    fn ask<T>(&self, question: impl FnOnce(&Bound<PyAny>) -> PyResult<T>) -> Result<T> {
        let cluster = self.cluster.as_ref().expect("only a watch with a cluster offers workers");
        Python::attach(|py| question(cluster.bind(py))).map_err(|error| {
            *lock(&self.failure) = Some(error);
            Error::Interrupted
        })
    }
}

impl Workers for Watch {
    fn count(&self) -> usize {
        self.ask(|cluster| cluster.call_method0("threads")?.extract()).unwrap_or(1)
    }

    fn map(&self, job: &[u8], parcels: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
        self.ask(|cluster| {
            cluster.call_method1("start", (PyBytes::new(cluster.py(), job), parcels)).map(drop)
        })?;
        loop {
            let fraction: f64 = self.ask(|cluster| cluster.call_method0("wait")?.extract())?;
            if fraction == 1.0 {
                let parcels: Vec<PyBackedBytes> =
                    self.ask(|cluster| cluster.call_method0("gather")?.extract())?;
                return Ok(parcels.iter().map(|parcel| parcel.to_vec()).collect());
            }
            if self.observe(Progress { stage: "on the cluster", fraction, figure: None }).is_break()
            {
                return Err(Error::Interrupted);
            }
        }
    }
}
