//! The Monte Carlo, sent as lines of JSON while it runs.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use eigenflow::montecarlo::{Case, Simulation};
use eigenflow::{CurvePoint, Progress};
use rayon::ThreadPool;
use serde_json::{Value, json};

use crate::Refusal;
use crate::curves::Scene;

/// The sizes to simulate, each with its draws. A draw costs n³, and scatters less as n grows.
const DRAWS: [(usize, usize); 6] = [(10, 64), (20, 64), (50, 32), (100, 16), (200, 16), (500, 8)];

/// Only a write can tell that the page has hung up, so an empty line is sent this often.
const HEARTBEAT: Duration = Duration::from_millis(50);

/// Writes `{"answer", "done", "total"}` as each size is ready, or `{"error"}` and no more. A failed
/// write cancels the draws that have not begun.
pub fn stream(scene: Scene, pool: &ThreadPool, output: &mut impl Write) -> io::Result<()> {
    let (sender, lines) = mpsc::channel();
    let cancelled = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&cancelled);
    let progress = Progress::new(move |_| {
        if flag.load(Ordering::Relaxed) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    pool.spawn(move || {
        if let Err(refusal) = simulate(scene, progress, &sender) {
            // After a cancellation nobody is listening.
            let _ = sender.send(json!({"error": refusal.to_string()}));
        }
    });
    loop {
        let line = match lines.recv_timeout(HEARTBEAT) {
            Ok(line) => format!("{line}\n"),
            Err(RecvTimeoutError::Timeout) => "\n".into(),
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        };
        let sent = output.write_all(line.as_bytes()).and_then(|()| output.flush());
        sent.inspect_err(|_| cancelled.store(true, Ordering::Relaxed))?;
    }
}

fn simulate(mut scene: Scene, progress: Progress, lines: &Sender<Value>) -> Result<(), Refusal> {
    let task = scene.current.law.curve(&[])?;
    for (done, (size, draws)) in (1..).zip(DRAWS) {
        let curves = &mut scene.current.curves;
        let both = curves.ridge.points.iter_mut().chain(&mut curves.flow.points);
        let points: Vec<&mut CurvePoint> = both.filter(|point| point.size == size).collect();
        let cases: Vec<Case> =
            points.iter().map(|point| Case { size, filter: point.filter, draws }).collect();
        // Each size has draws of its own, so that the error bars are independent along the curve.
        let seed = size as u64;
        let estimates = Simulation { seed, progress: progress.clone(), ..Simulation::default() }
            .run(&task.spectrum, task.noise_variance, &cases)
            .map_err(eigenflow::Error::from)?;
        for (point, estimate) in points.into_iter().zip(estimates) {
            point.simulated = Some(estimate);
        }
        let line = json!({"answer": scene.answer()?, "done": done, "total": DRAWS.len()});
        if lines.send(line).is_err() {
            break;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use eigenflow::Error::Numerics;
    use eigenflow::numerics::Error::Cancelled;

    use super::*;
    use crate::curves::LastPinned;
    use crate::settings::Query;

    fn scene() -> Scene {
        Scene::new(Query::parse("").unwrap(), &LastPinned::default()).unwrap()
    }

    #[test]
    fn a_cancelled_simulation_draws_no_further() {
        let (sender, lines) = mpsc::channel();
        let stopped = simulate(scene(), Progress::new(|_| ControlFlow::Break(())), &sender);
        assert!(matches!(stopped, Err(Refusal::Solver(Numerics(Cancelled)))));
        assert!(lines.try_recv().is_err());
    }

    #[test]
    fn a_failed_write_ends_the_stream() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let mut full: &mut [u8] = &mut [];
        assert_eq!(stream(scene(), &pool, &mut full).unwrap_err().kind(), io::ErrorKind::WriteZero);
    }
}
