//! Deterministic equivalents for the learning curves of ridge and gradient flow.
