//! Simulated risk of ridge and gradient flow, with standard errors.
