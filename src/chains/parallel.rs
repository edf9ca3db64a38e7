//! How the CPU back ends share chains among threads, and weights among siblings.

use super::BATCH;
use std::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard};

/// So many chains share a random stream, where they do not fill lanes. It divides [`BATCH`], so
/// that threads can share a batch.
pub(super) const TEAM: usize = 16;

/// How many batches, of this much work each, are worth handing to another thread.
pub(super) fn batches_per_task(work: f64) -> usize {
    (10_000.0 / work.max(1.0)).ceil() as usize
}

/// How many of some teams go through the weights together: the more, the fewer trips to memory.
pub(super) fn teams_per_task(teams: usize, most: usize, batch_work: f64) -> usize {
    let share = teams.div_ceil(rayon::current_num_threads());
    share.clamp(1, most).max(batches_per_task(batch_work / (BATCH / TEAM) as f64))
}

pub(super) fn read<T>(shared: &RwLock<T>) -> RwLockReadGuard<'_, T> {
    shared.read().expect("no panic while weights were set")
}

pub(super) fn write<T>(shared: &RwLock<T>) -> RwLockWriteGuard<'_, T> {
    shared.write().expect("no panic while weights were set")
}
