//! Refuses a job that would not fit, before it starts.

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::Error;

/// The product of some sizes, safe from overflow.
pub(crate) fn volume(shape: &[usize]) -> f64 {
    shape.iter().map(|&size| size as f64).product()
}

/// Asking the system takes longer than a job of this many bytes does.
const NOT_WORTH_ASKING: f64 = 3.2e7;
/// Under a limit on the address space, what the allocator and the threads set aside counts too, and
/// the first allocation past the limit ends the process. This much is left for them.
const ADDRESS_RESERVE: u64 = 64 << 20;

/// Refuses a `job` if there is no free memory for an `f64` array of this `shape`.
///
/// The memory is the least that is left on the machine, in the process's control group, and under
/// `ulimit -v` and `ulimit -d`.
///
/// # Errors
/// [`Error::OutOfMemory`], with the estimate.
pub fn require_memory(job: &'static str, shape: &[usize]) -> Result<(), Error> {
    let needed = volume(shape) * size_of::<f64>() as f64;
    if needed < NOT_WORTH_ASKING {
        return Ok(());
    }
    // A system that cannot say what it has gets the benefit of the doubt.
    match available().map(|bytes| bytes as f64) {
        Some(available) if needed > available => Err(Error::OutOfMemory { job, needed, available }),
        _ => Ok(()),
    }
}

/// The bytes that this process can still take.
fn available() -> Option<u64> {
    let (mut system, id) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_memory();
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, wanted);
    let process = system.process(id);
    let group = process.and_then(Process::cgroup_limits).or_else(|| system.cgroup_limits());
    let in_group = group.map(|limits| limits.total_memory.saturating_sub(limits.rss));
    let mapped = process.map_or(0, Process::virtual_memory) + ADDRESS_RESERVE;
    let addressable = address_limit().map(|limit| limit.saturating_sub(mapped));
    [Some(system.available_memory()), in_group, addressable].into_iter().flatten().min()
}

#[cfg(target_os = "linux")]
fn address_limit() -> Option<u64> {
    use rustix::process::{Resource, getrlimit};
    [Resource::As, Resource::Data].into_iter().filter_map(|kind| getrlimit(kind).current).min()
}

#[cfg(not(target_os = "linux"))]
fn address_limit() -> Option<u64> {
    None
}
