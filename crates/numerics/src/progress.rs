//! Watching and cancelling long jobs.

use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{fmt, ops::ControlFlow};

use crate::Error;
use crate::memory::volume;

/// A decomposition of fewer multiplications ends within a blink.
const LONG_WORK: f64 = 2e9;
const WAITING_INTERVAL: Duration = Duration::from_millis(50);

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

    /// Runs `work` that cannot report by itself, and whose nested `loops` have these lengths.
    ///
    /// If it is long and watched, it gets a thread of its own while this one reports. Cancelling
    /// then returns at once, and that thread runs on to its end.
    ///
    /// # Errors
    /// [`Error::Cancelled`] if the observer asks to stop.
    pub fn wait_for<T: Send + 'static>(
        &self,
        stage: &'static str,
        loops: [usize; 3],
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        self.report(stage, 0, None)?;
        // A new thread would leave the pool that the caller chose.
        if self.0.is_none() || volume(&loops) < LONG_WORK || rayon::current_thread_index().is_some()
        {
            return Ok(work());
        }
        let (running, ended) = mpsc::channel::<()>();
        let thread = std::thread::spawn(move || {
            let _until_the_end = running;
            work()
        });
        while ended.recv_timeout(WAITING_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
            self.report(stage, 0, None)?;
        }
        Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Progress").finish_non_exhaustive()
    }
}
