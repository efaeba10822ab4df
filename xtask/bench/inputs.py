"""Synthetic data sets."""

import numpy as np
from peers import Array


def additive(rows: int, noise: float) -> tuple[Array, Array]:
    """Ten features, and a smooth function of them whose standard deviation is near 0.3."""
    generator = np.random.default_rng(rows)
    x = generator.standard_normal((rows, 10))
    a = x.T
    first = 0.5 * a[0] + 0.8 * np.tanh(a[1]) + np.sin(a[2]) + 0.6 * a[3] + 0.3 * a[4] ** 2
    second = 0.05 * np.exp(a[5]) + np.cos(a[6]) + 0.5 * abs(a[7]) + 0.4 * a[8] + 0.7 * np.sin(a[9])
    return x, 0.2 * (first + second) + noise * generator.standard_normal(rows)


def correlated(rows: int, columns: int) -> tuple[Array, Array]:
    """Features with a power-law covariance, and a linear target that is half noise."""
    generator = np.random.default_rng(rows)
    rotation = np.linalg.qr(generator.standard_normal((columns, columns)))[0]
    x = generator.standard_normal((rows, columns)) @ (
        np.arange(1, columns + 1)[:, None] ** -0.5 * rotation
    )
    signal = x @ generator.standard_normal(columns)
    return x, signal / signal.std() + generator.standard_normal(rows)
