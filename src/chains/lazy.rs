//! Chains that the tasks of a job take siblings of, started by the first task that needs them.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

pub(crate) struct Lazy<T>(OnceLock<Mutex<T>>);

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> Lazy<T> {
    pub fn get(&self, start: impl FnOnce() -> T) -> MutexGuard<'_, T> {
        // Starting chains may run other tasks on this thread, so it must not hold the cell's lock.
        if self.0.get().is_none() {
            _ = self.0.set(Mutex::new(start()));
        }
        // A device that fails in another task leaves the lock poisoned.
        self.0.get().expect("it was set").lock().unwrap_or_else(PoisonError::into_inner)
    }
}
