//! REML stopping times, the score test and cross-validation for gradient flow.
