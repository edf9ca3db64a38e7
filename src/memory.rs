//! Refuses a job before it asks for more memory than there is. A failed allocation would abort the
//! process, and a granted one that is not there would have it killed.

use crate::{Error, Message, Result, message};
use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

/// Smaller needs are not worth asking the system about.
const SMALL: f64 = 4e6;
/// What any job takes beside its own data: buffers, and threads' stacks.
const MARGIN: f64 = 32e6;

/// Refuses a job that needs so many more bytes than the process holds now, unless they are available.
pub(crate) fn check(bytes: f64, job: &str, remedy: impl Into<Message>) -> Result<()> {
    let Some(available) = shortage(bytes) else { return Ok(()) };
    let (needed, available) = (size(bytes + MARGIN), size(available));
    let cause = format!("{job} needs about {needed} of memory, and {available} is available; ");
    Err(Error::invalid(message![cause, remedy]))
}

/// Whether so many more bytes are available.
pub(crate) fn fits(bytes: f64) -> bool {
    shortage(bytes).is_none()
}

/// Makes room for more items in a list that grows as a file is read.
#[inline]
pub(crate) fn reserve<T>(list: &mut Vec<T>, more: usize) -> Result<()> {
    if list.capacity() - list.len() < more {
        let count = list.len().saturating_add(more).max(list.capacity() / 2 * 3).max(16);
        check_reading(count as f64 * size_of::<T>() as f64)?;
        list.reserve_exact(count - list.len());
    }
    Ok(())
}

/// [`check`], for a reader.
pub(crate) fn check_reading(bytes: f64) -> Result<()> {
    check(bytes, "reading it", "use a part of it, or a computer with more")
}

/// The bytes that are available, if they are too few.
fn shortage(bytes: f64) -> Option<f64> {
    (bytes > SMALL).then(available)?.filter(|&available| bytes + MARGIN > available)
}

/// The least of the free memory, and of what is left under the cgroup's limit and under `ulimit`.
fn available() -> Option<f64> {
    let (mut system, own) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let only_memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, only_memory);
    let process = system.process(own)?;
    // A cgroup's own figure for free memory leaves out cached files, which give way.
    let cgroup = process.cgroup_limits().map(|own| own.total_memory.saturating_sub(own.rss));
    let limits = [Some(system.available_memory()), cgroup, left_by_ulimit(process)];
    limits.into_iter().flatten().min().map(|bytes| bytes as f64)
}

/// What is left under `ulimit -v` and `-d`, if either is set. These count address space, which the
/// allocator takes 64 MB at a time, and of which a growing list holds more than it fills.
fn left_by_ulimit(process: &sysinfo::Process) -> Option<u64> {
    let limits = ulimits().into_iter().zip([process.virtual_memory(), process.memory()]);
    let left = limits.filter_map(|(limit, used)| Some(limit?.saturating_sub(used + (64 << 20))));
    left.min().map(|left| left / 4 * 3)
}

/// Under `ulimit -v`, makes each thread take its own arena of address space now, so that it counts
/// as used when a job is checked.
pub(crate) fn take_arenas() {
    if ulimits()[0].is_some() {
        rayon::broadcast(|_| drop(std::hint::black_box(Box::new(0))));
    }
}

/// The limits on address space and on data.
fn ulimits() -> [Option<u64>; 2] {
    #[cfg(unix)]
    return [rlimit::Resource::AS, rlimit::Resource::DATA]
        .map(|resource| resource.get_soft().ok().filter(|&limit| limit != rlimit::INFINITY));
    #[cfg(not(unix))]
    [None; 2]
}

fn size(bytes: f64) -> String {
    match bytes < 1e9 {
        true => format!("{:.0} MB", bytes / 1e6),
        false => format!("{:.1} GB", bytes / 1e9),
    }
}
