//! The rbf and neural tangent kernels, and a finite ReLU network.
