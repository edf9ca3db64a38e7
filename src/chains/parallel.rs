//! How the CPU back ends share chains among threads, and weights among siblings.

use super::BATCH;
use crate::States;
use rayon::prelude::*;
use std::ops::Range;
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

/// How many groups of chains, of so many cells each, are worth copying on another thread.
pub(super) fn copies_per_task(cells: usize) -> usize {
    batches_per_task(cells as f64 / 32.0)
}

/// The states of some chains, which are stored in groups of `size`. `read` takes a group's number
/// and some of its lanes, and writes their rows.
pub(super) fn states_by_group(
    chains: Range<usize>,
    width: usize,
    size: usize,
    read: impl Fn(usize, Range<usize>, &mut [u8]) + Sync,
) -> States {
    let mut cells = vec![0; chains.len() * width];
    let (mut rest, mut parts) = (&mut cells[..], Vec::new());
    for group in chains.start / size..chains.end.div_ceil(size) {
        let lanes = chains.start.saturating_sub(group * size)..size.min(chains.end - group * size);
        let rows = rest.split_off_mut(..lanes.len() * width).expect("each chain has a row");
        parts.push((group, lanes, rows));
    }
    let parts = parts.into_par_iter().with_min_len(copies_per_task(size * width));
    parts.for_each(|(group, lanes, rows)| read(group, lanes, rows));
    States::new(chains.len(), width, cells)
}

pub(super) fn read<T>(shared: &RwLock<T>) -> RwLockReadGuard<'_, T> {
    shared.read().expect("no panic while weights were set")
}

pub(super) fn write<T>(shared: &RwLock<T>) -> RwLockWriteGuard<'_, T> {
    shared.write().expect("no panic while weights were set")
}
