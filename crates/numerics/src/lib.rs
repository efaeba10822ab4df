//! Linear algebra, Lanczos runs, quadrature and root finding for eigenflow.
