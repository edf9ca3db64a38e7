//! How the CPU back ends share chains among threads, and weights among siblings.

use super::BATCH;
use std::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard};

/// The chains in a replica group of the Potts and layered back ends, which share a random stream.
/// It divides [`BATCH`], so that threads can share a batch.
pub(super) const GROUP: usize = 16;

/// How many batches, of this much work each, are worth handing to another thread.
pub(super) fn batches_per_task(work: f64) -> usize {
    (10_000.0 / work.max(1.0)).ceil() as usize
}

/// The replica groups in a cache block, which share each pass over the weights: up to `most`, but
/// few enough to keep all threads busy.
pub(super) fn groups_per_task(groups: usize, most: usize, batch_work: f64) -> usize {
    let share = groups.div_ceil(rayon::current_num_threads());
    share.clamp(1, most).max(batches_per_task(batch_work / (BATCH / GROUP) as f64))
}

pub(super) fn read<T>(shared: &RwLock<T>) -> RwLockReadGuard<'_, T> {
    shared.read().expect("no panic while weights were set")
}

pub(super) fn write<T>(shared: &RwLock<T>) -> RwLockWriteGuard<'_, T> {
    shared.write().expect("no panic while weights were set")
}
