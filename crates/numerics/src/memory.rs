//! Refuses a job that would not fit, before it starts.

use crate::Error;

/// The product of some sizes, safe from overflow.
pub(crate) fn volume(shape: &[usize]) -> f64 {
    shape.iter().map(|&size| size as f64).product()
}

/// Asking the system takes longer than a small job does.
const ALWAYS_FITS: f64 = 2.5e8;

/// Refuses a `job` if there is no free memory for an `f64` array of this `shape`.
///
/// # Errors
/// [`Error::OutOfMemory`], with the estimate.
pub fn require_memory(job: &'static str, shape: &[usize]) -> Result<(), Error> {
    let needed = volume(shape) * size_of::<f64>() as f64;
    if needed < ALWAYS_FITS {
        return Ok(());
    }
    // A system that cannot say what it has gets the benefit of the doubt.
    let Ok(mut system) = sysinfo::System::new() else { return Ok(()) };
    system.refresh_memory();
    let container = system
        .cgroup_limits()
        .map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    let available = system.available_memory().min(container) as f64;
    if needed > available {
        return Err(Error::OutOfMemory { job, needed, available });
    }
    Ok(())
}
