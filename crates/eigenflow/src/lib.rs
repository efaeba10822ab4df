//! Test for signal, choose a stopping time and predict learning curves, from a spectrum.
