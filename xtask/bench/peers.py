"""The same work as eigenflow's, written as a practised NumPy or PyTorch user would."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import optimize, special

Array = NDArray[Any]
ALPHA, ALPHA_PRIME, NOISE = 1.5, 2.0, 0.01


def standardized(x: Array) -> Array:
    return np.asarray((x - x.mean(0)) / x.std(0))


def kernel(name: str, x: Array) -> Array:
    """The rbf or ntk kernel at its defaults, in place where NumPy allows."""
    k: Array = x @ x.T
    own = np.diag(k).copy()
    if name == "rbf":
        k *= 2
        k -= own
        k -= own[:, None]
        k /= x.shape[1]
        return np.asarray(np.exp(k, out=k))
    k *= 2 / x.shape[1]
    k += 0.1
    own = own * 2 / x.shape[1] + 0.1
    tangent = k.copy()
    for _ in range(2):
        scale = np.outer(np.sqrt(own), np.sqrt(own))
        cosine = np.clip(k / scale, -1, 1)
        np.fill_diagonal(cosine, 1)
        rest = np.arccos(-cosine) / np.pi
        k = scale * (np.sqrt(1 - cosine**2) / np.pi + rest * cosine) + 0.1
        tangent *= rest
        tangent += k
        own = own + 0.1
    return tangent


def decompose(k: Array) -> tuple[Array, Array]:
    """The eigenpairs of K/n beside an intercept."""
    means = k.mean(0)
    # The shift puts the intercept's direction first, at the eigenvalue -1.
    values, vectors = np.linalg.eigh((k - means - (means - means.mean() + 1)[:, None]) / len(k))
    return np.maximum(values[1:], 0), vectors[:, 1:]


def reml_time(values: Array, losses: Array) -> float:
    centred = values - values.mean()
    shifted = values - values.min()

    def covariance(log_time: float) -> float:
        return float((centred * losses) @ np.exp(-np.exp(log_time) * shifted))

    return float(np.exp(optimize.brentq(covariance, -20, 30, xtol=1e-12)))


def flow_fit(values: Array, vectors: Array, y: Array) -> tuple[float, Array]:
    """REML's time, and the fit there."""
    along = vectors.T @ y
    time = reml_time(values, along**2)
    return time, y.mean() + vectors @ (-np.expm1(-time * values) * along)


def whole_fit(name: str, x: Array, y: Array) -> tuple[float, float]:
    """REML's time and the lowest leave-one-out error. The score test is left out."""
    values, vectors = decompose(kernel(name, standardized(x)))
    time, _ = flow_fit(values, vectors, y)
    along, squares = vectors.T @ y, vectors**2
    angle = (np.arange(12) + 0.5) * np.pi / 12
    cotangent = 1 / np.tan(0.6407 * angle)
    point = 24 * (-0.6122 + 0.5017 * angle * cotangent + 0.2645j * angle)
    slope = 0.5017 * (cotangent - 0.6407 * angle * (1 + cotangent**2)) + 0.2645j
    weights = 2 * np.exp(point) * slope / (1j * point)

    def errors(log_times: Array) -> Array:
        inverse = 1 / (values[:, None] + np.outer(np.exp(-log_times), point).ravel())
        # Viewed as reals, the complex products need no complex copy of the eigenvectors.
        above = (vectors @ (along[:, None] * inverse).view(float)).view(complex)
        below = (squares @ inverse.view(float)).view(complex)
        return np.asarray((((above / below).reshape(len(y), -1, 12) @ weights).real ** 2).mean(0))

    scan = np.append(np.arange(np.log(0.1 / values[-1]), np.log(10 / values[0]), 1.0), np.log(time))
    best = scan[errors(scan).argmin()]
    refined = optimize.minimize_scalar(
        lambda at: errors(np.array([at]))[0], bounds=(best - 1, best + 1), options={"xatol": 1e-3}
    )
    return time, float(refined.fun)


def best_ridge(sizes: Array) -> tuple[Array, Array]:
    """The best penalty and its risk at each size, summing the infinite spectrum to 1e-10."""
    head = np.arange(1.0, 402.0)
    weights = np.ones(401)
    weights[-2:] = 1 - 1 / 24, 1 / 24
    nodes, steps = np.polynomial.legendre.leggauss(12)
    tail = 400.5 * np.exp((2 * np.arange(28)[:, None] + nodes + 1).ravel())
    k, weights = np.append(head, tail), np.append(weights, np.tile(steps, 28) * tail)
    values, powers = k**-ALPHA, weights * k**-ALPHA_PRIME / special.zeta(ALPHA_PRIME)
    beyond = (400.5 * np.exp(56)) ** (1 - ALPHA) / (ALPHA - 1)

    def df1(kappa: float) -> float:
        return float(weights @ (values / (values + kappa)) + beyond / kappa)

    def risk(log_kappa: float, n: float) -> float:
        inverse = (values + np.exp(log_kappa)) ** -2
        used = weights @ (values**2 * inverse) / n
        return float((np.exp(2 * log_kappa) * (powers @ inverse) + NOISE * used) / (1 - used))

    def best(n: float) -> tuple[float, float]:
        least = optimize.brentq(lambda at: df1(np.exp(at)) - n, -ALPHA * np.log(2 * n), 5)
        found = optimize.minimize_scalar(
            risk, bounds=(least, 3), args=(n,), options={"xatol": 1e-5}
        )
        lowest, at = min((found.fun, found.x), (risk(least, n), least))
        return max(np.exp(at) * (1 - df1(np.exp(at)) / n), 0), lowest

    penalties, risks = np.array([best(n) for n in sizes]).T
    return penalties, risks


def simulate(sizes: Array, precision: float | None) -> Array:
    """Each size's mean risk and its standard error, from 16 draws or until `precision`."""
    k = np.arange(1.0, 50_001.0)
    values = k**-ALPHA
    truth = np.sqrt(k**-ALPHA_PRIME / special.zeta(ALPHA_PRIME) / values)
    generator = np.random.default_rng(0)
    results = []
    for n, penalty in zip(sizes, best_ridge(sizes)[0], strict=True):
        x = np.empty((n, len(k)))
        risks: list[float] = []
        while len(risks) < 16 or (
            precision and np.std(risks, ddof=1) > precision * np.mean(risks) * len(risks) ** 0.5
        ):
            generator.standard_normal(out=x)
            x *= np.sqrt(values)
            y = x @ truth + NOISE**0.5 * generator.standard_normal(n)
            dual = np.linalg.solve(x @ x.T + n * penalty * np.eye(n), y)
            risks.append(values @ (dual @ x - truth) ** 2)
        results.append((np.mean(risks), np.std(risks, ddof=1) / len(risks) ** 0.5))
    return np.array(results).T


def network(weights: Array) -> torch.nn.Sequential:
    """The 10-500-500-1 network in float64, from each layer's rows of weights and then a bias."""
    layers: list[torch.nn.Module] = []
    for inputs, outputs in [(10, 500), (500, 500), (500, 1)]:
        own, weights = np.split(weights, [outputs * (inputs + 1)])
        joined = torch.from_numpy(own.reshape(outputs, inputs + 1))
        layer = torch.nn.Linear(inputs, outputs, dtype=torch.float64)
        layer.load_state_dict({"weight": joined[:, :-1], "bias": joined[:, -1]})
        layers += [layer, torch.nn.ReLU()]
    return torch.nn.Sequential(*layers[:-1])


def tangent_kernel(model: torch.nn.Module, x: torch.Tensor) -> Array:
    def output(parameters: dict[str, torch.Tensor], row: torch.Tensor) -> Any:
        return torch.func.functional_call(model, parameters, (row,))[0]

    parameters = {name: value.detach() for name, value in model.named_parameters()}
    parts = torch.func.vmap(torch.func.grad(output), (None, 0))(parameters, x).values()
    return np.asarray(sum(part.flatten(1) @ part.flatten(1).T for part in parts))
