//! Refuses a job that would not fit, before it starts.

use std::cell::Cell;
use std::sync::Mutex;

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::Error;
use crate::dense::{product, zeros};

/// The product of some sizes, safe from overflow.
pub(crate) fn volume(shape: &[usize]) -> f64 {
    shape.iter().map(|&size| size as f64).product()
}

/// Asking the system takes longer than a job of this many bytes does.
const NOT_WORTH_ASKING: f64 = 1.6e7;
/// Under a limit on the address space, the first allocation past it ends the process. This much is
/// left for the small ones, which no job asks about.
const ADDRESS_MARGIN: u64 = 64 << 20;
/// The most address space that a thread takes at its first product: 64 MB for its own heap, and for
/// faer twice the processor's largest cache.
const THREAD_RESERVE: u64 = 256 << 20;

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
    if address_limit().is_some() {
        let turn = Mutex::new(());
        let in_turn =
            |_: rayon::BroadcastContext<'_>| turn.lock().map_or(Ok(()), |_held| settle_thread());
        settle_thread()?;
        rayon::broadcast(in_turn).into_iter().collect::<Result<(), _>>()?;
    }
    // A system that cannot say what it has gets the benefit of the doubt.
    match room().map(|room| room.memory.min(room.addresses) as f64) {
        Some(available) if needed > available => Err(Error::OutOfMemory { job, needed, available }),
        _ => Ok(()),
    }
}

/// Has this thread take the address space that it keeps for products, so that the count includes it.
fn settle_thread() -> Result<(), Error> {
    thread_local!(static SETTLED: Cell<bool> = const { Cell::new(false) });
    if SETTLED.get() {
        return Ok(());
    }
    if let Some(room) = room().filter(|room| room.addresses < THREAD_RESERVE) {
        let job = "under this ulimit, one more thread (RAYON_NUM_THREADS sets their number)";
        let (needed, available) = (THREAD_RESERVE as f64, room.addresses as f64);
        return Err(Error::OutOfMemory { job, needed, available });
    }
    let square = zeros(64, 64);
    std::hint::black_box(product(&square, &square));
    SETTLED.set(true);
    Ok(())
}

/// The bytes that this process can still take.
struct Room {
    memory: u64,
    addresses: u64,
}

fn room() -> Option<Room> {
    let (mut system, id) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_memory();
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, wanted);
    let process = system.process(id);
    let group = process.and_then(Process::cgroup_limits).or_else(|| system.cgroup_limits());
    let in_group = group.map(|limits| limits.total_memory.saturating_sub(limits.rss));
    let mapped = process.map_or(0, Process::virtual_memory) + ADDRESS_MARGIN;
    Some(Room {
        memory: system.available_memory().min(in_group.unwrap_or(u64::MAX)),
        addresses: address_limit().map_or(u64::MAX, |limit| limit.saturating_sub(mapped)),
    })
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
