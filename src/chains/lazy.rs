//! Chains that are started on first use, so that a job's tasks can take siblings of them.

use crate::Result;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

pub(crate) struct Lazy<T>(OnceLock<Mutex<T>>);

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> Lazy<T> {
    /// The chains, which `start` makes if there are none yet.
    pub fn get_or_start(&self, start: impl FnOnce() -> Result<T>) -> Result<MutexGuard<'_, T>> {
        let chains = match self.0.get() {
            Some(chains) => chains,
            None => {
                // Starting may run other tasks on this thread, so it must not hold the cell's lock.
                let started = Mutex::new(start()?);
                self.0.get_or_init(|| started)
            }
        };
        Ok(chains.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
