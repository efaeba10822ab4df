//! Ridge, gradient flow and gradient descent as filters on a spectrum.
