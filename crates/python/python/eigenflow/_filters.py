"""Ridge and gradient flow as filters."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from . import _eigenflow
from ._arrays import Floats, vector
from ._eigenflow import DEFAULTS
from ._results import Drawn


@dataclass(frozen=True, eq=False)
class Filters(Drawn):
    """A ridge beside a flow. Each pair has ridge's value first.

    Attributes:
        lambda_, time: Their parameters.
        alpha: The exponent of the spectrum k^-alpha.
        half_points: The eigenvalues of which they keep one half.
        df: Their degrees of freedom over that spectrum.
        largest_difference, largest_difference_at: How much they differ at most, and where.
    """

    lambda_: float
    time: float
    alpha: float
    half_points: tuple[float, float]
    df: tuple[float, float]
    largest_difference: float
    largest_difference_at: float

    def kept(self, eigenvalues: ArrayLike) -> tuple[Floats, Floats]:
        """The shares that ridge and flow keep along each of the `eigenvalues`."""
        ridge, flow = _eigenflow.kept(vars(self), vector(eigenvalues, "eigenvalues").tolist())
        return np.array(ridge), np.array(flow)


def filters(
    lambda_: float, time: float | None = None, *, alpha: float = DEFAULTS["alpha"]
) -> Filters:
    """Compare ridge with flow, by default at the time that matches their half-points.

    Raises:
        ValueError: For a penalty or a time that is not positive, or an alpha outside (1, 10].
    """
    return Filters(**_eigenflow.filters({"lambda_": lambda_, "time": time, "alpha": alpha}))
