//! Runs the library's work on other threads, without the GIL.
//!
//! The calling thread stays behind for what only it can do: Python handles signals on the main
//! thread alone, and a callback may rely on thread-local state such as PyTorch's gradient mode.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use eigenflow::numerics::Step;
use eigenflow::{Error, Progress, numerics};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::refusal;

/// How often to look for Ctrl-C: soon enough for a person, and too rarely to slow other threads.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// A pool for a forked child, which rayon's global pool would leave waiting for threads that only
/// the parent has.
fn pool_after_fork() -> PyResult<Option<ThreadPool>> {
    static FIRST_PROCESS: OnceLock<u32> = OnceLock::new();
    let forked = *FIRST_PROCESS.get_or_init(std::process::id) != std::process::id();
    let pool = forked.then(|| ThreadPoolBuilder::new().build()).transpose();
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

/// Writes to Python's own standard error, which a notebook shows.
fn say(py: Python<'_>, text: &str) -> PyResult<()> {
    let stream = py.import("sys")?.getattr("stderr")?;
    stream.call_method1("write", (text,))?;
    stream.call_method0("flush").map(drop)
}

/// Runs errands and signal handlers until the job hangs up or one of them raises. Meanwhile it
/// shows the `latest` step, which only a verbose job reports.
fn serve(errands: Receiver<Errand>, latest: &Mutex<Option<Step>>) -> PyResult<()> {
    let mut shown = String::new();
    loop {
        match errands.recv_timeout(SIGNAL_INTERVAL) {
            Ok(errand) => Python::attach(|py| py.check_signals().and_then(|()| errand(py)))?,
            Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())?,
            Err(RecvTimeoutError::Disconnected) if shown.is_empty() => return Ok(()),
            Err(RecvTimeoutError::Disconnected) => return Python::attach(|py| say(py, "\n")),
        }
        let line = match latest.lock().ok().and_then(|step| *step) {
            Some(Step { stage, done, total: Some(total) }) => format!("{stage}: {done} of {total}"),
            Some(Step { stage, done: 0, total: None }) => stage.into(),
            Some(Step { stage, done, total: None }) => format!("{stage}: {done}"),
            None => continue,
        };
        if line != shown {
            Python::attach(|py| say(py, &format!("\r{line:<50}")))?;
            shown = line;
        }
    }
}

/// A table within both of these sizes is small.
const SMALL_ROWS: usize = 256;
const SMALL_COLUMNS: usize = 1000;

/// [`run`] for a job on a table of this `shape`. A small one stays on the calling thread: starting
/// another would take a good part of its time, and it ends before anyone could interrupt it.
pub fn run_on_table<T: Send>(
    py: Python<'_>,
    (rows, columns): (usize, usize),
    verbose: bool,
    job: impl FnOnce(&Progress) -> Result<T, Error> + Send,
) -> PyResult<T> {
    if rows > SMALL_ROWS || columns > SMALL_COLUMNS {
        return run_showing(py, verbose, |caller| job(&caller.progress));
    }
    let pool = pool_after_fork()?;
    py.detach(|| within(&pool, || job(&Progress::default()))).map_err(refusal)
}

fn within<T: Send>(pool: &Option<ThreadPool>, work: impl FnOnce() -> T + Send) -> T {
    match pool {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

/// Runs `job` to its end, or until Ctrl-C or a callback raises an exception.
pub fn run<T: Send>(
    py: Python<'_>,
    job: impl FnOnce(&Caller) -> Result<T, Error> + Send,
) -> PyResult<T> {
    run_showing(py, false, job)
}

/// [`run`], which if `verbose` shows how far the job is.
pub fn run_showing<T: Send>(
    py: Python<'_>,
    verbose: bool,
    job: impl FnOnce(&Caller) -> Result<T, Error> + Send,
) -> PyResult<T> {
    let (raised, latest) = (Arc::new(AtomicBool::new(false)), Arc::new(Mutex::new(None)));
    let (watched, reported) = (raised.clone(), latest.clone());
    let progress = Progress::new(move |step| {
        if verbose && let Ok(mut reported) = reported.lock() {
            *reported = Some(step);
        }
        match watched.load(Ordering::Relaxed) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    });
    let pool = pool_after_fork()?;
    let mut result = Err(numerics::Error::Cancelled.into());
    py.detach(|| {
        let (errands, inbox) = mpsc::channel();
        let work = || result = job(&Caller { errands, progress });
        std::thread::scope(|scope| {
            scope.spawn(|| within(&pool, work));
            serve(inbox, &latest).inspect_err(|_| raised.store(true, Ordering::Relaxed))
        })
    })?;
    result.map_err(refusal)
}
