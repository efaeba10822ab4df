//! The runs that share each pass over the kernel.

use eigenflow_filters::Eigenbasis;
use eigenflow_numerics::dense::{View, ViewMut, on_one_thread, product, transposed, zeros};
use eigenflow_numerics::{Krylov, Moments, Nodes, Operator, Probes, Ritz, Span, round_off};
use nalgebra::DMatrix;
use rayon::prelude::*;

use super::run::Run;
use crate::Error;

/// With the response and ten folds these fill 24 columns, a whole number of vector registers.
const PROBES: usize = 13;
/// Enough block steps for the test, and for the df of all but very long training.
const PROBE_STEPS: usize = 24;
/// Half as many are enough if no eigenvalue is over this multiple of their mean, as among unrelated people.
const NARROW: f64 = 5.0;

/// The kernel beside a span, and the probes that estimate its spectrum there.
pub struct Survey {
    pub span: Span,
    /// H U, for the basis U of the span.
    pub image: DMatrix<f64>,
    pub moments: Moments,
    pub probes: Probes,
    /// The probes take part in passes until they have made this many steps.
    pub wanted_steps: usize,
    /// The probes' latest Ritz pairs, which cost an eigenproblem.
    ritz: Ritz,
    /// The steps that they take unless more are asked for.
    least_steps: usize,
}

impl Survey {
    pub fn new(kernel: &dyn Operator, span: Span, seed: u64) -> Result<Self, Error> {
        let rows = span.rows() as f64;
        let image = if span.rank() > 0 {
            kernel.apply_scaled(span.basis())?
        } else {
            zeros(span.rows(), 0)
        };
        let inside = product(transposed(span.basis()), &image);
        let moments = Moments {
            directions: span.directions() as f64,
            trace: kernel.trace().map(|trace| trace / rows - inside.trace()),
            trace_of_square: kernel.trace_of_square().map(|trace| {
                trace / (rows * rows) - 2.0 * image.norm_squared() + inside.norm_squared()
            }),
            rounding: kernel.rounding(),
        };
        let probes = Probes::new(&span, PROBES, image.norm(), seed);
        Ok(Self {
            span,
            image,
            moments,
            ritz: probes.krylov.ritz()?,
            probes,
            wanted_steps: 0,
            least_steps: PROBE_STEPS,
        })
    }

    /// The mean and the standard deviation of the eigenvalues, if both traces are known.
    pub fn mean_and_deviation(&self) -> Option<(f64, f64)> {
        let Moments { directions, trace, trace_of_square, .. } = self.moments;
        let mean = trace? / directions;
        let spread = trace_of_square? - directions * mean * mean;
        // The traces were taken before the projection, and carry the round-off of that size.
        let floor = round_off(self.span.rows()) * (self.image.norm_squared() + trace_of_square?);
        Some((mean, if spread > floor { (spread / directions).sqrt() } else { 0.0 }))
    }

    /// Lets the probes join the passes from now on.
    pub fn start(&mut self) {
        self.wanted_steps = self.wanted_steps.max(self.least_steps);
    }

    /// Halfway through their steps, lets the probes stop if the spectrum is narrow.
    pub fn review(&mut self) -> Result<(), Error> {
        if (self.probes.steps(), self.wanted_steps) == (PROBE_STEPS / 2, PROBE_STEPS)
            && let Some(trace) = self.moments.trace
        {
            self.refresh()?;
            if self.ritz.values[0] <= NARROW * trace / self.moments.directions {
                (self.least_steps, self.wanted_steps) = (PROBE_STEPS / 2, PROBE_STEPS / 2);
            }
        }
        Ok(())
    }

    pub fn is_ready(&self) -> bool {
        self.probes.steps() >= self.wanted_steps || self.probes.krylov.is_exhausted()
    }

    pub fn spectrum(&mut self) -> Result<Nodes, Error> {
        if let Some((mean, 0.0)) = self.mean_and_deviation()
            && self.probes.krylov.is_exhausted()
        {
            return Ok([(mean, self.moments.directions)].into_iter().collect());
        }
        self.refresh()?;
        Ok(self.probes.spectrum_of(&self.ritz, &self.moments)?)
    }

    /// Asks for more steps if the probes have found nearly all of the trace. Such a kernel has
    /// directions that are far weaker still, and yet few enough to be learned.
    pub fn deepen(&mut self) -> Result<(), Error> {
        const FOUND: f64 = 0.99;
        const MOST_DIRECTIONS: usize = 1000;
        self.refresh()?;
        let found: f64 = self.ritz.values.iter().sum();
        if self.moments.trace.is_some_and(|trace| found >= FOUND * trace) {
            let directions = MOST_DIRECTIONS.min(self.span.rows() / 2);
            self.wanted_steps = self.wanted_steps.max(directions / PROBES);
        }
        Ok(())
    }

    /// The kernel along the directions that the probes have found.
    pub fn leading_part(&mut self) -> Result<Eigenbasis, Error> {
        self.refresh()?;
        let Ritz { values, vectors, .. } = &self.ritz;
        let rank = values.partition_point(|&value| value > 0.0);
        let vectors = product(self.probes.krylov.basis(), View::from(vectors).columns(0..rank));
        Ok(Eigenbasis::of_pairs(values[..rank].to_vec(), vectors, self.span.clone())?)
    }

    fn refresh(&mut self) -> Result<(), Error> {
        if self.ritz.values.len() != self.probes.krylov.dimension() {
            self.ritz = self.probes.krylov.ritz()?;
        }
        Ok(())
    }
}

/// One participant in a pass.
pub enum Job<'a> {
    Run(&'a mut Run, &'a Span),
    Probes(&'a mut Probes, &'a Span),
}

impl Job<'_> {
    fn krylov(&self) -> &Krylov {
        match self {
            Self::Run(run, _) => &run.krylov,
            Self::Probes(probes, _) => &probes.krylov,
        }
    }
}

/// Advances every job by one step, with a single product by the kernel.
pub fn pass(kernel: &dyn Operator, mut jobs: Vec<Job<'_>>) -> Result<(), Error> {
    jobs.retain(|job| !job.krylov().is_exhausted());
    if jobs.is_empty() {
        return Ok(());
    }
    let mut columns = Vec::new();
    let mut width = 0;
    for job in &jobs {
        columns.push(width..width + job.krylov().pending().shape().1);
        width += job.krylov().pending().shape().1;
    }
    let mut block = zeros(kernel.size(), width);
    for (job, columns) in jobs.iter().zip(&columns) {
        ViewMut::from(&mut block).columns(columns.clone()).assign(job.krylov().pending());
    }
    let images = kernel.apply_scaled(&block)?;
    jobs.into_par_iter().zip(columns).with_max_len(1).for_each(|(job, columns)| {
        let image = View::from(&images).columns(columns).to_matrix();
        on_one_thread(|| match job {
            Job::Run(run, span) => run.absorb(span, image),
            Job::Probes(probes, span) => {
                probes.krylov.absorb(image, &|vectors| drop(span.remove_from(vectors)))
            }
        })
    });
    Ok(())
}
