"""Gradient flow on a data set, in NumPy and SciPy: mpmath cannot decompose 1797 rows."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import integrate, linalg, optimize
from scipy.spatial.distance import cdist

Array = NDArray[Any]


def kernel(name: str, x: Array) -> Array:
    if name == "linear":
        return x @ x.T
    if name == "rbf":
        return np.exp(-cdist(x, x, "sqeuclidean") / x.shape[1])
    covariance = tangent = 2 * x @ x.T / x.shape[1] + 0.1
    for _ in range(2):
        lengths = np.sqrt(np.outer(np.diag(covariance), np.diag(covariance)))
        angle = np.arccos(np.clip(covariance / lengths, -1, 1))
        np.fill_diagonal(angle, 0)
        covariance = lengths * (np.sin(angle) + (np.pi - angle) * np.cos(angle)) / np.pi + 0.1
        tangent = tangent * (1 - angle / np.pi) + covariance
    return tangent


def log10_tail(weights: Array) -> float:
    """log₁₀ P(Σ w z² > 0), by the inversion integral up a vertical line."""

    def log_integrand(s: complex) -> complex:
        return -0.5 * np.log(1 - s * weights / weights.max()).sum() - np.log(s)

    lowest = optimize.minimize_scalar(log_integrand, bounds=(0, 1), options={"xatol": 1e-9})
    area = sum(
        integrate.quad(lambda y: np.exp(log_integrand(lowest.x + 1j * y) - lowest.fun).real, *ends)[
            0
        ]
        for ends in zip([0, *np.logspace(-3, 2, 20)], np.logspace(-3, 2, 20), strict=False)
    )
    return (lowest.fun + np.log(area / np.pi)) / np.log(10)


def fit(data: str, name: str) -> dict[str, float]:
    table = np.loadtxt(Path(__file__).parents[1] / f"{data}.csv", delimiter=",", skiprows=1)
    x, y = table[:, :-1], table[:, -1]
    x = x[:, x.std(axis=0) > 0]
    contrasts = linalg.helmert(len(y)).T
    matrix = kernel(name, (x - x.mean(axis=0)) / x.std(axis=0))
    h, vectors = linalg.eigh(contrasts.T @ matrix @ contrasts / len(y))
    h[h < 1e-12 * h.max()] = 0
    vectors = contrasts @ vectors
    c, squares = vectors.T @ y, vectors**2
    time = optimize.brentq(lambda t: (h - h.mean()) * c**2 @ np.exp(-t * h), 0, 1e4, xtol=1e-13)

    # The parabola of Weideman and Trefethen (2007), whose error falls like 2.85^-32.
    angle = (np.arange(16) + 0.5) * np.pi / 16
    nodes = 32 * (0.1309 - 0.1194 * angle**2 + 0.25j * angle)
    weights = 2 * np.exp(nodes) * (0.25j - 0.2388 * angle) / (1j * nodes)

    def left_out(log_time: float) -> float:
        inverse = 1 / (h[:, None] + nodes / np.exp(log_time))
        above, below = c[:, None] * inverse, inverse
        ratios = (vectors @ above.view(float)).view(complex) / (squares @ below.view(float)).view(
            complex
        )
        return np.mean((ratios @ weights).real ** 2)

    scan = np.log(time) + np.arange(-2, 8, 0.5)
    near = min(scan, key=left_out)
    best = optimize.minimize_scalar(left_out, bounds=(near - 0.5, near + 0.5))
    return {
        "reml_time": time,
        "noise_variance": c**2 @ np.exp(-time * h) / len(h),
        "df": -np.expm1(-time * h).sum(),
        "log10_p_value": log10_tail(h - h @ c**2 / (c @ c)),
        "loo_mse_at_reml_time": left_out(np.log(time)),
        "best_loo_mse": best.fun,
    }
