"""Learning curves on an infinite power law, in mpmath at 40 digits.

Sums use Gregory's formula and a hypergeometric integral, and flow uses the fixed Talbot contour of
Abate and Valkó (2004). The solvers use none of those.
"""

from typing import Any

import mpmath as mp

Number = Any
mp.mp.dps = 40

HEAD, DIFFERENCES = 100, 14


def gregory_weights() -> list[Number]:
    """Weights w for f(1), f(2), …, such that Σ f(k) = Σ w f + the integral from HEAD on."""
    series = mp.taylor(lambda x: 1 / mp.log(1 + x) - 1 / x, 0, DIFFERENCES, singular=True)
    weights = [mp.mpf(k < HEAD) for k in range(1, HEAD + DIFFERENCES + 1)]
    for order, coefficient in enumerate(series):
        for at in range(order + 1):
            weights[HEAD - 1 + at] += coefficient * (-1) ** (order - at) * mp.binomial(order, at)
    return weights


WEIGHTS = gregory_weights()


class Task:
    """Eigenvalues k^-alpha, powers k^-alpha_prime that sum to 1, noise, and n rows."""

    def __init__(self, alpha: str, alpha_prime: str, noise: str, n: str) -> None:
        self.alpha, self.alpha_prime, self.noise, self.n = map(
            mp.mpf, (alpha, alpha_prime, noise, n)
        )
        self.values = [mp.mpf(k) ** -self.alpha for k in range(1, len(WEIGHTS) + 1)]
        self.numerators = {
            exponent: [weight * mp.mpf(k) ** -exponent for k, weight in enumerate(WEIGHTS, 1)]
            for exponent in (self.alpha, 2 * self.alpha, self.alpha_prime)
        }
        self.total_power = mp.zeta(self.alpha_prime)

    def sum(self, exponent: Number, kappa: Number, power: int) -> Number:
        """Σ k^-exponent / (k^-alpha + kappa)^power over all k."""
        head = mp.fdot(self.numerators[exponent], [(h + kappa) ** -power for h in self.values])
        c = (exponent - 1) / self.alpha
        series = mp.hyp2f1(power, c, c + 1, -self.values[HEAD - 1] / kappa)
        return head + series * HEAD ** (1 - exponent) / (exponent - 1) / kappa**power

    def df1(self, kappa: Number) -> Number:
        return self.sum(self.alpha, kappa, 1)

    def df2(self, kappa: Number) -> Number:
        return self.sum(2 * self.alpha, kappa, 2)

    def kappa(self, penalty: Number) -> Number:
        """The root of kappa (1 − df1/n) = penalty."""

        def excess(log_kappa: Number) -> Number:
            kappa = mp.exp(log_kappa)
            return mp.log(self.df1(kappa) / self.n + penalty / kappa)

        return mp.exp(mp.findroot(excess, (-100, 10), solver="anderson"))

    def ridge(self, kappa: Number) -> Number:
        """Ridge's excess risk."""
        bias = kappa**2 * self.sum(self.alpha_prime, kappa, 2) / self.total_power
        used = self.df2(kappa) / self.n
        return (bias + self.noise * used) / (1 - used)

    def best_ridge(self) -> Number:
        """The least risk over penalties from 0 up, by golden sections in ln kappa."""
        low, high = mp.log(self.kappa(0)), mp.mpf(3)
        ridgeless = self.ridge(mp.exp(low))
        inner = high - (high - low) / mp.phi
        least = self.ridge(mp.exp(inner))
        while high - low > 1e-7:
            other = low + high - inner
            risk = self.ridge(mp.exp(other))
            if risk < least:
                inner, other, least = other, inner, risk
            low, high = (other, high) if other < inner else (low, other)
        return min(least, ridgeless)

    def _contour(self, time: Number, count: int) -> list[tuple[Number, ...]]:
        """For each node z: its weight over z, kappa, kappa df1, and Σ c²/(k^-alpha + kappa)."""
        radius = 2 * count / (5 * time)
        kappa, nodes = self.kappa(radius), []
        for step in range(count):
            angle = mp.pi * step / count
            z = radius * angle * (mp.cot(angle) + 1j) if step else radius
            turn = angle + (angle * mp.cot(angle) - 1) * mp.cot(angle) if step else 0
            if mp.re(z * time) < -50:
                break
            # Each root starts from the last, which keeps it on the branch that is real at z > 0.
            kappa = mp.findroot(
                lambda at, z=z: 1 - self.df1(at) / self.n - z / at, (kappa, kappa * (1 + 0.01j))
            )
            weight = radius / (2 * count) * mp.exp(z * time) * (1 + 1j * turn) / z
            signal = self.sum(self.alpha_prime, kappa, 1) / self.total_power
            nodes.append((weight, kappa, kappa * self.df1(kappa), signal))
        return nodes + [tuple(map(mp.conj, node)) for node in nodes[1:]]

    def flow(self, time: Number) -> Number:
        """Flow's excess risk: ridge's at two penalties, with Laplace's transform undone in both."""
        # Two contours, so that the partial fractions never divide by zero.
        first, second = self._contour(time, 20), self._contour(time, 22)
        total = 0
        for weight, kappa, spent, signal in first:
            for other_weight, other, other_spent, other_signal in second:
                bias = kappa * other * (signal - other_signal) / (other - kappa)
                used = (spent - other_spent) / (kappa - other) / self.n
                total += weight * other_weight * (bias + self.noise * used) / (1 - used)
        return mp.re(total)
