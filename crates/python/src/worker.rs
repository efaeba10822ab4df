//! Runs the library's work on other threads, without the GIL.
//!
//! The calling thread stays behind for what only it can do: Python handles signals on the main
//! thread alone, and a callback may rely on thread-local state such as PyTorch's gradient mode.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use eigenflow::{Error, Progress, numerics};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::refusal;

/// Prompt to a person at a keyboard, and too rare to slow other Python threads.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// The pool of the last call, with the process that made it.
///
/// Rayon's global pool would leave a forked child waiting for threads that it does not have. A call
/// takes this one for itself, so one made from a callback or another thread never queues behind it.
static IDLE: Mutex<Option<(u32, ThreadPool)>> = Mutex::new(None);

/// Python forks with the GIL held, so a lock taken only under the GIL is never inherited locked.
fn idle(_: Python<'_>) -> MutexGuard<'static, Option<(u32, ThreadPool)>> {
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn take_pool(py: Python<'_>) -> PyResult<ThreadPool> {
    match idle(py).take() {
        Some((owner, pool)) if owner == std::process::id() => return Ok(pool),
        // Dropping a parent's pool would take locks that its threads may have held at the fork.
        inherited => std::mem::forget(inherited),
    }
    let pool = ThreadPoolBuilder::new().thread_name(|index| format!("eigenflow-{index}")).build();
    pool.map_err(|cause| PyRuntimeError::new_err(format!("cannot start threads: {cause}")))
}

type Errand = Box<dyn FnOnce(Python<'_>) -> PyResult<()> + Send>;

/// A job's line back to the thread that started it.
pub struct Caller {
    errands: Sender<Errand>,
    /// Cancels the job once Python has raised an exception.
    pub progress: Progress,
}

impl Caller {
    /// Has the calling thread run `errand`. If it raises, [`run`] raises the same exception.
    pub fn ask<T: Send + 'static>(
        &self,
        errand: impl FnOnce(Python<'_>) -> PyResult<T> + Send + 'static,
    ) -> Result<T, numerics::Error> {
        let (reply, answer) = mpsc::channel();
        let sent = self.errands.send(Box::new(move |py| reply.send(errand(py)?).map_err(refusal)));
        sent.ok().and_then(|()| answer.recv().ok()).ok_or(numerics::Error::Cancelled)
    }
}

/// Runs errands and signal handlers until the job hangs up or one of them raises.
fn serve(errands: Receiver<Errand>) -> PyResult<()> {
    loop {
        match errands.recv_timeout(SIGNAL_INTERVAL) {
            Ok(errand) => Python::attach(|py| py.check_signals().and_then(|()| errand(py)))?,
            Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())?,
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
    }
}

/// Runs `job` to its end, or until Ctrl-C or a callback raises an exception.
pub fn run<T: Send>(
    py: Python<'_>,
    job: impl FnOnce(&Caller) -> Result<T, Error> + Send,
) -> PyResult<T> {
    let raised = Arc::new(AtomicBool::new(false));
    let watched = raised.clone();
    let progress = Progress::new(move |_| match watched.load(Ordering::Relaxed) {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    });
    let pool = take_pool(py)?;
    let mut result = Err(numerics::Error::Cancelled.into());
    let served = py.detach(|| {
        let (errands, inbox) = mpsc::channel();
        pool.in_place_scope(|scope| {
            scope.spawn(|_| result = job(&Caller { errands, progress }));
            serve(inbox).inspect_err(|_| raised.store(true, Ordering::Relaxed))
        })
    });
    idle(py).get_or_insert((std::process::id(), pool));
    served?;
    result.map_err(refusal)
}
