//! What long jobs need from their surroundings: an observer, memory and random streams.

use std::{fmt, ops::ControlFlow, sync::Arc};

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::Error;

/// One report from a long job.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// What the job is doing, in a few words.
    pub stage: &'static str,
    /// The units of work finished in this stage.
    pub done: usize,
    /// The units in this stage, where they are known ahead.
    pub total: Option<usize>,
}

type Observer = dyn Fn(Step) -> ControlFlow<()> + Send + Sync;

/// Watches a long job, and can cancel it. The default watches nothing.
#[derive(Clone, Default)]
pub struct Progress(Option<Arc<Observer>>);

impl Progress {
    /// Calls `observer`, from any thread, as work proceeds. `Break` cancels the job.
    pub fn new(observer: impl Fn(Step) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(observer)))
    }

    /// Tells the observer how far the job is.
    ///
    /// # Errors
    /// [`Error::Cancelled`] if the observer asks to stop.
    pub fn report(
        &self,
        stage: &'static str,
        done: usize,
        total: Option<usize>,
    ) -> Result<(), Error> {
        match &self.0 {
            Some(observer) if observer(Step { stage, done, total }).is_break() => {
                Err(Error::Cancelled)
            }
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Progress").finish_non_exhaustive()
    }
}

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

/// The generator of draw number `stream` under `seed`.
///
/// With one stream a draw, the thread count cannot change a result.
pub fn random_stream(seed: u64, stream: u64) -> ChaCha8Rng {
    let mut generator = ChaCha8Rng::seed_from_u64(seed);
    generator.set_stream(stream);
    generator
}
